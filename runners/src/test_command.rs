//! Understands a test command, from `--test` or from a package's scripts.
//!
//! A command is not a prefix that a test's path can be appended to. It gives the runner, the options that matter and
//! the variables; the command for one test is built from those.

use std::cell::Cell;
use std::str::FromStr;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::Tree;
use crate::ecosystem::{Argv, Env, node};
use crate::runner::{self, Runner};

const SCRIPT_STARTERS: &[&str] = &["npm", "pnpm", "yarn", "turbo", "lerna", "bun"];
/// Each is followed by the name of a package, which is no script's.
const PACKAGE_OPTIONS: &[&str] = &["--filter", "-F", "--workspace", "workspace", "--scope", "--dir", "-C"];
/// Scripts can call each other in a circle.
const MAX_SCRIPTS_FOLLOWED: usize = 50;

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
    pub typed_in: Utf8PathBuf,
}

impl Launch {
    pub(crate) fn new(runner: &'static dyn Runner, argv: Argv) -> Self {
        Self { runner, argv, env: Env::new(), typed_in: Utf8PathBuf::new() }
    }
}

impl TestCommand {
    /// The runner that this command starts, going by the scripts of the package in `dir`.
    pub(crate) fn resolve(&self, tree: &Tree, dir: &Utf8Path, typed_in: &Utf8Path) -> Option<Launch> {
        match runner::Wrapper.recognise(&self.words) {
            Some(argv) => Some(Launch { typed_in: typed_in.to_owned(), ..Launch::new(&runner::Wrapper, argv) }),
            None => resolve(&self.words, &node::Manifest::read(tree, dir), &Cell::new(0)),
        }
    }
}

fn resolve(words: &[String], package: &node::Manifest, followed: &Cell<usize>) -> Option<Launch> {
    let nested = |line: &String| {
        let line = Some(line).filter(|_| followed.replace(followed.get() + 1) < MAX_SCRIPTS_FOLLOWED)?;
        resolve(&shell_words::split(line).ok()?, package, followed)
    };
    words.split(|word| matches!(word.as_str(), "&&" | "||" | ";" | "|")).find_map(|words| {
        let words = words.iter().skip_while(|word| matches!(word.as_str(), "env" | "cross-env"));
        let env: Env = words.clone().map_while(|word| assignment(word)).collect();
        let words: Vec<String> = words.skip(env.len()).cloned().collect();
        let mut launch = match script(&words, package) {
            Some(script) => nested(script)?,
            None => {
                first_runner_in(&words).or_else(|| words.iter().filter(|word| word.contains(' ')).find_map(nested))?
            }
        };
        launch.env.splice(0..0, env);
        Some(launch)
    })
}

/// A later word may be a path that only looks like a runner.
fn first_runner_in(words: &[String]) -> Option<Launch> {
    let named_in = |start: &[String]| runner::ALL.iter().find(|runner| runner.recognise(start).is_some());
    let runner = (1..=words.len()).find_map(|count| named_in(&words[..count]))?;
    Some(Launch::new(*runner, runner.recognise(words)?))
}

pub(crate) fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_name.then(|| (name.to_owned(), value.to_owned()))
}

fn script<'a>(words: &[String], package: &'a node::Manifest) -> Option<&'a String> {
    let words = &words[words.iter().position(|word| SCRIPT_STARTERS.contains(&word.as_str()))?..];
    let is_name = |pair: &&[String]| {
        !PACKAGE_OPTIONS.contains(&pair[0].as_str())
            && !pair[1].starts_with('-')
            && !matches!(pair[1].as_str(), "run" | "workspace")
    };
    // `bun test` is a runner, whatever script has that name.
    let pair = words.windows(2).find(is_name).filter(|pair| *pair != ["bun", "test"])?;
    package.scripts.get(&pair[1])
}

impl FromStr for TestCommand {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match shell_words::split(text) {
            Ok(words) if words.is_empty() => Err("the command is empty; give one such as \"cargo test\"".to_owned()),
            Ok(_) if (text.contains("{file}") || text.contains("{name}")) && !text.contains("{report}") => {
                Err("a command with {file} or {name} needs {report} too, the path at which it writes JUnit XML"
                    .to_owned())
            }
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
