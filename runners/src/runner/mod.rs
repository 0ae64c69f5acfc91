//! The test runners: how each is recognised, asked for one test, and understood.

mod bun;
mod cargo;
mod cargo_stock;
mod dotnet;
mod go;
mod gradle;
mod jest;
mod jest_report;
mod junit;
mod libtest;
mod maven;
mod mix;
mod mocha;
mod nextest;
mod node_test;
mod phpunit;
mod pytest;
mod python_report;
mod rake;
mod rspec;
mod unittest;
mod vitest;
mod wrapper;

use std::collections::BTreeSet;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

pub(crate) use self::wrapper::Wrapper;
use crate::bench::Station;
use crate::canary::CanaryNames;
use crate::checkout::Layer;
use crate::ecosystem::{Argv, Ecosystem, relative};
use crate::sandbox::Finished;
use crate::{Error, Failure, Folder, Outcome, Project, Run, Test};

/// Within an ecosystem, detection takes the first that suits.
pub(crate) const ALL: &[&dyn Runner] = &[
    &nextest::Nextest,
    &cargo::Cargo,
    &vitest::Vitest,
    &jest::Jest,
    &mocha::Mocha,
    &bun::Bun,
    &node_test::NodeTest,
    &unittest::Unittest,
    &pytest::Pytest,
    &go::GoTest,
    &maven::Maven,
    &gradle::Gradle,
    &rspec::RSpec,
    &rake::Rake,
    &phpunit::PhpUnit,
    &dotnet::DotnetTest,
    &mix::MixTest,
];

/// A test's code, and the file to attach it to.
type Code = (String, Option<Utf8PathBuf>);

/// A command, and a pattern whose group is the name on each line that reports a pass.
type WholeSuite = (Argv, Option<&'static str>);

/// A pass in the Test Anything Protocol. A skipped test is `ok` too, with a note.
const TAP_PASS: &str = r"^\s*ok \d+ (?:- )?((?:[^#\n]|\\#)+?)(?: # time=.*)?$";

#[async_trait]
pub(crate) trait Runner: Sync {
    fn name(&self) -> &'static str;

    /// Programs of the host's that it needs beyond its ecosystem's.
    fn programs(&self) -> &'static [&'static str] {
        &[]
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem;

    /// If the words of a command start this runner: the start of that command, with the options worth keeping.
    fn recognise(&self, words: &[String]) -> Option<Argv>;

    /// The same, for a project that gives no command but looks as if it uses this runner.
    fn detect(&self, tree: &Folder, dir: &Utf8Path) -> Option<Argv>;

    /// Where a new test file called `stem` belongs.
    fn test_path(&self, tree: &Folder, dir: &Utf8Path, stem: &str) -> Utf8PathBuf;

    fn canary_path(&self, tree: &Folder, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        self.test_path(tree, dir, stem)
    }

    /// A name that starts with `test_`, as the runner wants it.
    fn test_name(&self, name: String) -> String {
        name
    }

    /// The three canaries. `imports` are what the third one loads.
    fn canary(&self, tree: &Folder, dir: &Utf8Path, names: &CanaryNames, imports: &[String]) -> Code;

    /// Edits to other files without which the runner would not see the test, or why it never will.
    fn register(&self, _tree: &Folder, _dir: &Utf8Path, _test: &Test) -> Result<Layer, String> {
        Ok(Layer::new())
    }

    /// Compiles the test where that is a step of its own.
    async fn build(&self, station: &mut Station<'_>, test: &Test) -> Result<Result<Selection, Refusal>, Error> {
        Ok(Ok(Selection::of_file(station.project, test)))
    }

    fn command(&self, tree: &Folder, project: &Project, selection: &Selection) -> Argv;

    /// Interprets a process that ended by itself.
    fn read(&self, attempt: &Attempt) -> Reading;

    /// How to run all of the project's own tests. By default only the exit status is known.
    fn suite(&self, _tree: &Folder, project: &Project) -> Option<WholeSuite> {
        Some((project.launch().to_vec(), None))
    }

    /// Where the report is in the repository, for a runner that cannot be told where to write it.
    fn report_file(&self, _dir: &Utf8Path, _selection: &Selection) -> Option<Utf8PathBuf> {
        None
    }

    /// A way to run these tests, which are in place, that is quicker than one by one.
    fn batch(&self, _tree: &Folder, _project: &Project, _tests: &[&Test]) -> Option<Batch> {
        None
    }

    /// The test's outcome in a `Batch::OneProcess`, if that is a pass.
    fn pass_among_others(&self, _attempt: &Attempt) -> Option<Outcome> {
        None
    }
}

pub(crate) enum Batch {
    /// The command keeps the tests apart by itself.
    OneProcess(Argv),
    /// A file that takes them all in, and their names there.
    OneBuild { whole: Test, names: Vec<String> },
}

/// The arguments that pick a test's file, and the test's name as the runner spells it.
#[derive(Clone)]
pub(crate) struct Selection {
    pub target: Argv,
    pub name: String,
}

impl Selection {
    fn of_file(project: &Project, test: &Test) -> Self {
        Self { target: vec![format!("./{}", relative(project.dir(), &test.path))], name: test.name.clone() }
    }

    /// The selection, if `command` compiles the test.
    async fn after(self, station: &mut Station<'_>, command: &[String]) -> Result<Result<Self, Refusal>, Error> {
        let finished = station.build(command).await?;
        let refusal = || Refusal { run: Run::of(command, &finished, Outcome::NotBuilt), blamed_lines: BTreeSet::new() };
        Ok(if finished.succeeded() { Ok(self) } else { Err(refusal()) })
    }
}

/// A run that got no further than the build.
pub struct Refusal {
    pub run: Run,
    /// The lines of the test's file that compile errors point at.
    pub blamed_lines: BTreeSet<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub finished: &'a Finished,
    /// What the runner wrote to `inside::REPORT`.
    pub report: &'a str,
    pub name: &'a str,
    pub test_path: &'a Utf8Path,
    /// The project's folder.
    pub dir: &'a Utf8Path,
    pub tree: &'a Folder,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Reading {
    Clear(Outcome),
    /// The file loaded and has no test of that name.
    NoSuchTest,
    /// The process ended without a word on the test, either while loading it or while running it.
    Silent,
}

impl Reading {
    /// A pass counts only when the summary and the exit status say the same.
    fn passed(all_agree: bool, test_millis: Option<u64>) -> Self {
        Self::Clear(if all_agree {
            Outcome::Passed { test_millis }
        } else {
            Outcome::no_result("the test is reported as passed, but the run as a whole failed")
        })
    }

    fn failed(failure: Failure, all_agree: bool) -> Self {
        Self::Clear(if all_agree {
            Outcome::Failed(failure)
        } else {
            Outcome::no_result("the test is reported as failed, but the run as a whole passed")
        })
    }

    fn skipped() -> Self {
        Self::Clear(Outcome::no_result("the test was skipped"))
    }
}

/// The words after the first that names `program`, whatever launcher (`npx`, `uv run`, `python -m`) comes before it.
fn arguments_of<'a>(program: &str, words: &'a [String]) -> Option<&'a [String]> {
    let position = words.iter().position(|word| Utf8Path::new(word).file_stem() == Some(program))?;
    Some(&words[position + 1..])
}

/// `start`, then those arguments that change how a test behaves. The rest choose tests or output, and would fight
/// with our own. A listed option that ends in `=` takes a value; one that ends in `*` is a prefix.
fn keeping(start: &[&str], arguments: &[String], options: &[&str]) -> Argv {
    let mut kept: Argv = start.iter().map(|word| word.to_string()).collect();
    let mut arguments = arguments.iter().take_while(|word| *word != "--");
    while let Some(word) = arguments.next() {
        let as_prefix = |option: &&str| option.ends_with(['=', '*']) && word.starts_with(option.trim_end_matches('*'));
        if options.contains(&format!("{word}=").as_str()) {
            kept.extend([word].into_iter().chain(arguments.next()).cloned());
        } else if options.contains(&word.as_str()) || options.iter().any(as_prefix) {
            kept.push(word.clone());
        }
    }
    kept
}

/// The canaries for a JavaScript runner. `prelude` must define `test` and `load`.
fn javascript_canary(prelude: &str, names: &CanaryNames, imports: &[String]) -> Code {
    let CanaryNames { passes, fails, loads, .. } = names;
    let imports = serde_json::json!(imports);
    let code = format!(
        "// @ts-nocheck\n{prelude}\n\
         test('{passes}', () => {{}});\n\
         test('{fails}', () => {{ throw new Error('as it should'); }});\n\
         test('{loads}', async () => {{ for (const path of {imports}) await load(path); }});\n"
    );
    (code, None)
}

/// The titles that a name may stand for: itself, or what follows the groups that some reporters print before a title.
fn titles(name: &str) -> [&str; 2] {
    [name, name.rsplit(" > ").next().unwrap_or(name)]
}

fn titles_pattern(name: &str) -> String {
    format!("({})", titles(name).into_iter().dedup().map(escape_pattern).join("|"))
}

/// Escapes only what is special in a JavaScript pattern; in its Unicode mode any other escape is an error.
fn escape_pattern(text: &str) -> String {
    text.chars()
        .flat_map(|letter| r"\^$.*+?()[]{}|/".contains(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::Ending;

    /// Pieces of what the runners print, which chance puts together.
    const PIECES: &[&str] = &[
        "test cuts ... ok\n",
        "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n",
        "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured\n",
        "---- cuts stdout ----\nthread 'cuts' panicked at é:99999999999:1:\n",
        "\nstack backtrace:\n   at ../../x:0\n",
        r#"<testsuite><testcase name="cuts" time="1e99"/></testsuite>"#,
        r#"<testcase name="cuts"><failure>é:1</failure></testcase>"#,
        "{\"phase\":\"call\",\"outcome\":\"passed\",\"seconds\":-1}\n",
        "{\"name\":\"cuts\",\"suite\":false,\"skipped\":false,\"millis\":1}\n",
        "{\"Action\":\"pass\",\"Test\":\"cuts\"}\n{\"Action\":\"pass\"}\n",
        r#"{"success":true,"testResults":[{"name":"","status":"passed","assertionResults":[{"title":"cuts","fullName":"cuts","status":"passed"}]}]}"#,
        "1 runs, 1 assertions, 0 failures, 0 errors, 0 skips\n",
        "1 test, 0 failures\n",
        "\u{feff}\0\r\n",
    ];

    #[test]
    fn no_output_makes_a_reader_panic_or_take_a_failed_process_for_a_pass() {
        let (mut random, scratch, mut passes) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap(), 0);
        let tree = &Folder::create(scratch.path()).unwrap();
        for _ in 0..2000 {
            let text: String = (0..random.usize(1..4)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            let text = &text[..text.floor_char_boundary(random.usize(..text.len() * 3))];
            let status = [0, 1, 101][random.usize(..3)];
            let (stdout, stderr) = (text.to_owned(), text.to_owned());
            let finished = &Finished { ending: Ending::Exited(status), stdout, stderr, duration: Default::default() };
            for runner in ALL {
                let attempt =
                    Attempt { finished, report: text, name: "cuts", test_path: "t.x".into(), dir: "".into(), tree };
                if let Reading::Clear(Outcome::Passed { .. }) = runner.read(&attempt) {
                    assert_eq!(status, 0, "{} on {text:?}", runner.name());
                    passes += 1;
                }
            }
        }
        assert!(passes > 100, "{passes}");
    }

    /// What `read` makes of a run of the test `cuts`.
    pub(super) fn reading(read: impl Fn(&Attempt) -> Reading, status: i32, report: &str) -> Reading {
        let finished = &Finished {
            ending: Ending::Exited(status),
            stdout: String::new(),
            stderr: String::new(),
            duration: Default::default(),
        };
        let scratch = tempfile::tempdir().unwrap();
        let tree = &Folder::create(scratch.path()).unwrap();
        read(&Attempt { finished, report, name: "cuts", test_path: "tests/cut.x".into(), dir: "".into(), tree })
    }
}
