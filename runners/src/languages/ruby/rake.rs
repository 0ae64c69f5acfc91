//! `rake test`, with Minitest, which has no report but what it prints.

use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;

use super::requiring;
use crate::files::Tree;
use crate::runner::{
    CanaryNames, ProjectView, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, RunnerSpec, Selection,
    arguments_of, stack,
};
use crate::words::Argv;

pub(crate) struct Rake;

impl Runner for Rake {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec::new("rake", "bundle exec rake test", RunnerOptions::NONE)
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(self.spec().with(arguments_of("rake", words).or(arguments_of("rails", words))?))
    }

    fn test_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        dir.join(format!("test/{stem}_test.rb"))
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        let CanaryNames { passes, fails, loads, .. } = names;
        format!(
            "require 'minitest/autorun'\nclass Canaries < Minitest::Test\n  def {passes}; end\n  def {fails}; raise 'as it should'; end\n  def {loads}; {}; end\nend\n",
            requiring(imports)
        )
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        let options = shell_words::join(["--verbose", &format!("--name={}", selection.name)]);
        argv![project.launch, format!("TEST={}", selection.target), format!("TESTOPTS={options}")]
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        let summary_pattern = regex!(r"(?m)^(\d+) runs, \d+ assertions, (\d+) failures, (\d+) errors, (\d+) skips");
        let (stdout, succeeded) = (&output.finished.stdout, output.finished.succeeded());
        let Some(summary) = summary_pattern.captures_iter(stdout).last() else { return Reading::Silent };
        let named = stdout.contains(&format!("#{} = ", output.name));
        let under = |heading: &str| stdout[..summary.get_match().start()].rsplit_once(heading).unwrap_or_default().1;
        let failed =
            |error, message, details| Reading::failed(stack::from_text(error, message, details, output), !succeeded);
        match summary.extract::<4>().1 {
            ["0", ..] => Reading::NoSuchTest,
            ["1", "0", "0", "0"] => Reading::passed(named && succeeded, None),
            ["1", "0", "0", "1"] => Reading::skipped(),
            ["1", "1", "0", "0"] if named => {
                let details = under(") Failure:\n");
                failed("Minitest::Assertion", details.split_once('\n').unwrap_or_default().1, details)
            }
            ["1", "0", "1", "0"] if named => {
                let details = under(") Error:\n");
                let message = details.lines().nth(1).unwrap_or_default();
                failed(message.split(": ").next().unwrap_or_default(), message, details)
            }
            _ => Reading::no_result("the test's result and the summary disagree"),
        }
    }
}
