//! Understands a test command, from `--test` or from a package's scripts.
//!
//! A command is not a prefix that a test's path can be appended to. It gives the runner, the options that matter and
//! the variables; the command for one test is built from those.

use std::str::FromStr;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use crate::Folder;
use crate::ecosystem::{Argv, Env, node};
use crate::runner::{self, Runner};

const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn"];
/// Scripts can call each other in a circle.
const MAX_SCRIPT_DEPTH: usize = 4;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TestCommand {
    text: String,
    words: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Launch {
    pub runner: &'static dyn Runner,
    pub argv: Argv,
    pub env: Env,
}

impl TestCommand {
    /// The runner that this command starts when it is typed in `dir`.
    pub(crate) fn resolve(&self, tree: &Folder, dir: &Utf8Path) -> Option<Launch> {
        resolve(&self.words, &node::Manifest::read(tree, dir), 0)
    }
}

fn resolve(words: &[String], package: &node::Manifest, depth: usize) -> Option<Launch> {
    words.split(|word| matches!(word.as_str(), "&&" | "||" | ";" | "|")).find_map(|words| {
        let words = words.iter().skip_while(|word| matches!(word.as_str(), "env" | "cross-env"));
        let env: Env = words.clone().map_while(|word| assignment(word)).collect();
        let words: Vec<String> = words.skip(env.len()).cloned().collect();
        let mut launch = match script(&words, package) {
            Some(script) if depth < MAX_SCRIPT_DEPTH => resolve(&shell_words::split(script).ok()?, package, depth + 1)?,
            _ => runner::ALL.iter().find_map(|runner| {
                Some(Launch { runner: *runner, argv: runner.recognise(&words)?, env: Env::new() })
            })?,
        };
        launch.env.splice(0..0, env);
        Some(launch)
    })
}

fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_name.then(|| (name.to_owned(), value.to_owned()))
}

fn script<'a>(words: &[String], package: &'a node::Manifest) -> Option<&'a String> {
    let (program, arguments) = words.split_first()?;
    let name = arguments.iter().find(|word| *word != "run" && !word.starts_with('-'))?;
    package.scripts.get(name).filter(|_| PACKAGE_MANAGERS.contains(&program.as_str()))
}

impl FromStr for TestCommand {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match shell_words::split(text) {
            Ok(words) if words.is_empty() => Err("the command is empty; give one such as \"cargo test\"".to_owned()),
            Ok(words) => Ok(Self { text: text.trim().to_owned(), words }),
            Err(error) => Err(error.to_string()),
        }
    }
}

impl TryFrom<String> for TestCommand {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<TestCommand> for String {
    fn from(command: TestCommand) -> Self {
        command.text
    }
}

impl std::fmt::Display for TestCommand {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.text)
    }
}
