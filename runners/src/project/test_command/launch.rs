//! How a project starts its runner.

use camino::{Utf8Path, Utf8PathBuf};

use super::TestCommand;
use super::scripts::{ScriptCommand, launcher_in};
use crate::ecosystem::{Ecosystem, ShellStep};
use crate::files::{Tree, files_in};
use crate::languages::javascript::package_json::PackageJson;
use crate::languages::{all_runners, is_test_file};
use crate::runner::{KeptOptions, Runner, is_listed};
use crate::words::{Argv, Env};

/// Node refuses these in `NODE_OPTIONS`, or would wait for a debugger.
const UNWANTED_NODE_OPTIONS: &str = "--inspect* --watch* --harmony* --stack-size* --stack_size*";

#[derive(Clone)]
pub(crate) struct Launch {
    pub runner: &'static dyn Runner,
    /// The runner's. A wrapper's is not that of the project which it tests.
    pub ecosystem: &'static dyn Ecosystem,
    /// The words that stand before the runner in a package's script, such as `dotenv -e .env.test --`.
    pub launcher: Argv,
    pub argv: Argv,
    /// `argv` without the options that breaker does not know, and with those that make the runner lenient.
    pub plain_argv: Argv,
    /// The files, folders and patterns that the command names as its tests.
    pub chosen: Vec<String>,
    pub env: Env,
    pub typed_in: Utf8PathBuf,
    /// The command that it comes from, and the package whose scripts that may call.
    pub origin: Option<(TestCommand, Utf8PathBuf)>,
}

impl Launch {
    pub(crate) fn new(runner: &'static dyn Runner, ecosystem: &'static dyn Ecosystem, argv: Argv) -> Self {
        Self {
            runner,
            ecosystem,
            launcher: Argv::new(),
            plain_argv: argv.clone(),
            argv,
            chosen: Vec::new(),
            env: Env::new(),
            typed_in: Utf8PathBuf::new(),
            origin: None,
        }
    }

    /// If the command starts a runner, or has a quoted word that does.
    pub(super) fn of(command: &ScriptCommand, tree: &Tree, dir: &Utf8Path) -> Option<Self> {
        let quoted = || command.quoted(&PackageJson::read(tree, dir).scripts);
        Self::directly(command, tree, dir).or_else(|| quoted().iter().find_map(|it| Self::directly(it, tree, dir)))
    }

    fn directly(command: &ScriptCommand, tree: &Tree, dir: &Utf8Path) -> Option<Self> {
        let ((runner, ecosystem), words) =
            command.words.split(|word| word == "|").find_map(|words| Some((runner_in(words)?, words)))?;
        let typed = runner.recognise(words)?;
        let chooses_tests = |word: &str| {
            let place = dir.join(word.split("::").next().unwrap_or(word).trim_start_matches("./"));
            let is_a_pattern = word.contains('*') || word.ends_with("...") || word == ".";
            is_a_pattern || files_in(tree, &place).any(|file| is_test_file(tree, &file))
        };
        let KeptOptions { all, known, chosen } = typed.sort(chooses_tests);
        let is_the_runner = |word: &String| {
            Utf8Path::new(word).file_stem().is_some_and(|it| it.trim_start_matches('_') == typed.start[0])
        };
        let before = &words[..words.iter().position(is_the_runner).unwrap_or(0)];
        let own = launcher_in(before).iter().filter(|_| command.script.is_some());
        Some(Self {
            launcher: launcher_in(&command.launcher).iter().chain(own).cloned().collect(),
            plain_argv: known,
            chosen,
            env: command.env().into_iter().chain(node_options(before)).collect(),
            ..Self::new(runner, ecosystem, all)
        })
    }

    /// Whether `tree` starts the runner with the same words.
    pub(crate) fn is_the_same_in(&self, tree: &Tree) -> bool {
        self.origin.as_ref().is_none_or(|(command, dir)| {
            let theirs = command.resolve(tree, dir, &self.typed_in);
            theirs.is_some_and(|theirs| (&theirs.launcher, &theirs.argv) == (&self.launcher, &self.argv))
        })
    }

    /// Each side goes by its own scripts, since a change may alter how the project is built.
    pub(crate) fn preparation(&self, tree: &Tree) -> Vec<ShellStep> {
        self.origin.iter().flat_map(|(command, dir)| command.preparation(tree, dir, &self.typed_in)).collect()
    }
}

/// The first that is named, since a later word may be a path that only looks like a runner.
fn runner_in(words: &[String]) -> Option<(&'static dyn Runner, &'static dyn Ecosystem)> {
    let named_in = |start: &[String]| all_runners().find(|(runner, _)| runner.recognise(start).is_some());
    (1..=words.len()).find_map(|count| named_in(&words[..count]))
}

/// What is installed as a runner may be a shell script, which passes only the environment on to Node.
fn node_options(before_the_runner: &[String]) -> Option<(String, String)> {
    let options = before_the_runner.iter().skip_while(|word| *word != "node").skip(1);
    let options: Vec<_> = options.filter(|word| !is_listed(word, UNWANTED_NODE_OPTIONS)).map(String::as_str).collect();
    options.first().filter(|first| first.starts_with('-')).map(|_| ("NODE_OPTIONS".to_owned(), options.join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn a_launcher_is_kept_wherever_it_stands_and_belongs_to_its_side() {
        let (_scratch, tree) = scratch_folder(&[]);
        let launch = |test: &str| {
            tree.write("package.json", serde_json::json!({"scripts": {"test": test, "unit": "jest"}}).to_string())
                .unwrap();
            "npm test".parse::<TestCommand>().unwrap().resolve(&tree, "".into(), "".into()).unwrap()
        };
        for test in ["npx -y dotenv -e ci -- c8 jest", "dotenv -e ci -- npm run unit"] {
            assert_eq!(
                (launch(test).launcher.join(" "), launch(test).argv.join(" ")),
                ("dotenv -e ci --".into(), "jest".into())
            );
        }
        let with_a_launcher = launch("dotenv -- jest");
        assert!(with_a_launcher.is_the_same_in(&tree));
        let with_options = launch("node -r ./setup-jest.js node_modules/.bin/jest");
        assert_eq!(with_options.env, [("NODE_OPTIONS".into(), "-r ./setup-jest.js".into())]);
        assert!(!with_a_launcher.is_the_same_in(&tree));
    }
}
