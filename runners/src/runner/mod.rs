//! The test runners: how each is recognised, asked for one test, and understood.

mod cargo;
mod jest;
mod jest_report;
mod libtest;
mod node_test;
mod pytest;
mod vitest;

use std::collections::BTreeSet;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::bench::Station;
use crate::canary::CanaryNames;
use crate::checkout::Layer;
use crate::ecosystem::{Argv, Ecosystem, relative};
use crate::sandbox::Finished;
use crate::{Error, Folder, Outcome, Project, Run, Test};

/// Within an ecosystem, detection takes the first that suits.
pub(crate) const ALL: &[&dyn Runner] =
    &[&cargo::Cargo, &vitest::Vitest, &jest::Jest, &node_test::NodeTest, &pytest::Pytest];

#[async_trait]
pub(crate) trait Runner: Sync {
    fn ecosystem(&self) -> &'static dyn Ecosystem;

    /// If the words of a command start this runner: the start of that command, with the options worth keeping.
    fn recognise(&self, words: &[String]) -> Option<Argv>;

    /// The same, for a project that gives no command but looks as if it uses this runner.
    fn detect(&self, tree: &Folder, dir: &Utf8Path) -> Option<Argv>;

    /// Where a new test file called `stem` belongs.
    fn test_path(&self, tree: &Folder, dir: &Utf8Path, stem: &str) -> Utf8PathBuf;

    /// The code of the three canaries, and the file to attach it to. `imports` are what the third one loads.
    fn canary(
        &self,
        tree: &Folder,
        dir: &Utf8Path,
        names: &CanaryNames,
        imports: &[String],
    ) -> (String, Option<Utf8PathBuf>);

    /// Edits to other files without which the runner would not see the test, or why it never will.
    fn register(&self, _tree: &Folder, _dir: &Utf8Path, _test: &Test) -> Result<Layer, String> {
        Ok(Layer::new())
    }

    /// Compiles the test where that is a step of its own.
    async fn build(&self, station: &mut Station<'_>, test: &Test) -> Result<Result<Selection, Refusal>, Error> {
        let file = format!("./{}", relative(station.project.dir(), &test.path));
        Ok(Ok(Selection { target: vec![file], name: test.name.clone() }))
    }

    fn command(&self, tree: &Folder, project: &Project, selection: &Selection) -> Argv;

    /// Interprets a process that ended by itself.
    fn read(&self, attempt: &Attempt) -> Reading;
}

/// The arguments that pick a test's file, and the test's name as the runner spells it.
#[derive(Clone)]
pub(crate) struct Selection {
    pub target: Argv,
    pub name: String,
}

/// A run that got no further than the build.
pub struct Refusal {
    pub run: Run,
    /// The lines of the test's file that compile errors point at.
    pub blamed_lines: BTreeSet<u32>,
}

pub(crate) struct Attempt<'a> {
    pub finished: &'a Finished,
    /// What the runner wrote to `inside::REPORT`.
    pub report: &'a str,
    pub name: &'a str,
    pub test_path: &'a Utf8Path,
    /// The project's folder.
    pub dir: &'a Utf8Path,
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
fn javascript_canary(prelude: &str, names: &CanaryNames, imports: &[String]) -> (String, Option<Utf8PathBuf>) {
    let CanaryNames { passes, fails, loads } = names;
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
