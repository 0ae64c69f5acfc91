//! `rake test`, with Minitest, which has no report but what it prints.

use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;

use super::{CanaryCode, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection, arguments_of};
use crate::canary::CanaryNames;
use crate::ecosystem::{Argv, Ecosystem, argv, ruby};
use crate::{Outcome, Project, Tree, stack};

const START: [&str; 4] = ["bundle", "exec", "rake", "test"];

pub(super) struct Rake;

impl Runner for Rake {
    fn name(&self) -> &'static str {
        "rake"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &ruby::Ruby
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(RunnerCommand::new(
            &START,
            arguments_of("rake", words).or(arguments_of("rails", words))?,
            &RunnerOptions::NONE,
        ))
    }

    fn detect(&self, _: &Tree, _: &Utf8Path) -> Option<Argv> {
        Some(argv(START))
    }

    fn test_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        dir.join(format!("test/{stem}_test.rb"))
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> CanaryCode {
        let CanaryNames { passes, fails, loads, .. } = names;
        let code = format!(
            "require 'minitest/autorun'\nclass Canaries < Minitest::Test\n  def {passes}; end\n  def {fails}; raise 'as it should'; end\n  def {loads}; {}; end\nend\n",
            requiring(imports)
        );
        (code, None)
    }

    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let options = shell_words::join(["--verbose", &format!("--name={}", selection.name)]);
        [project.launch(), &[format!("TEST={}", selection.target[0]), format!("TESTOPTS={options}")]].concat()
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        let summary_pattern = regex!(r"(?m)^(\d+) runs, \d+ assertions, (\d+) failures, (\d+) errors, (\d+) skips");
        let (stdout, succeeded) = (&attempt.finished.stdout, attempt.finished.succeeded());
        let Some(summary) = summary_pattern.captures_iter(stdout).last() else { return Reading::Silent };
        let named = stdout.contains(&format!("#{} = ", attempt.name));
        let details = |heading: &str| {
            let (_, details) = stdout[..summary.get_match().start()].rsplit_once(heading).unwrap_or_default();
            (details, details.lines().nth(1).unwrap_or_default())
        };
        match summary.extract::<4>().1 {
            ["0", ..] => Reading::NoSuchTest,
            ["1", "0", "0", "0"] => Reading::passed(named && succeeded, None),
            ["1", "0", "0", "1"] => Reading::skipped(),
            ["1", "1", "0", "0"] if named => {
                let (details, _) = details(") Failure:\n");
                Reading::failed(
                    stack::from_text(
                        "Minitest::Assertion",
                        details.split_once('\n').unwrap_or_default().1,
                        details,
                        attempt,
                    ),
                    !succeeded,
                )
            }
            ["1", "0", "1", "0"] if named => {
                let (details, message) = details(") Error:\n");
                Reading::failed(
                    stack::from_text(message.split(": ").next().unwrap_or_default(), message, details, attempt),
                    !succeeded,
                )
            }
            _ => Reading::Clear(Outcome::no_result("the test's result and the summary disagree")),
        }
    }
}

/// Ruby that loads those of the libraries that are files of their own.
pub(super) fn requiring(imports: &[String]) -> String {
    let quoted =
        imports.iter().map(|name| format!("'{}'", name.replace(['\\', '\''], ""))).collect::<Vec<_>>().join(", ");
    format!("[{quoted}].each {{ |name| require name if File.exist?(\"lib/#{{name}}.rb\") }}")
}
