//! Understands a test command, from `--test` or from a package's scripts.
//!
//! A command is not a prefix that a test's path can be appended to. It gives the runner, its options, the variables
//! and the steps that come first; the command for one test is built from those.

pub(crate) mod launch;
mod scripts;

use std::str::FromStr;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use self::launch::Launch;
use crate::ecosystem::ShellStep;
use crate::files::Tree;
use crate::languages::javascript::package_json::PackageJson;
use crate::languages::other::Other;
use crate::languages::other::wrapper::Wrapper;
use crate::runner::Runner;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TestCommand {
    text: String,
    words: Vec<String>,
}

impl TestCommand {
    /// The runner that this command starts, going by the scripts of the package in `dir`.
    pub(crate) fn resolve(&self, tree: &Tree, dir: &Utf8Path, typed_in: &Utf8Path) -> Option<Launch> {
        let launch = match Wrapper.recognise(&self.words) {
            Some(_) => Launch::new(&Wrapper, &Other, self.words.clone()),
            None => self.commands(tree, dir).iter().find_map(|command| Launch::of(command, tree, dir))?,
        };
        Some(Launch { typed_in: typed_in.to_owned(), origin: Some((self.clone(), dir.to_owned())), ..launch })
    }

    /// What it runs before the runner, other than what is in the way.
    fn preparation(&self, tree: &Tree, dir: &Utf8Path, typed_in: &Utf8Path) -> Vec<ShellStep> {
        let commands = self.commands(tree, dir);
        let runner = commands.iter().position(|command| Launch::of(command, tree, dir).is_some());
        scripts::steps(&commands[..runner.unwrap_or(0)], dir, typed_in)
    }

    fn commands(&self, tree: &Tree, dir: &Utf8Path) -> Vec<scripts::ScriptCommand> {
        scripts::expand(&self.text, &PackageJson::read(tree, dir).scripts)
    }
}

/// What a package's script runs, other than what is in the way.
pub(crate) fn steps_of_script(tree: &Tree, dir: &Utf8Path, name: &str) -> Vec<ShellStep> {
    let commands = scripts::expand(&format!("npm run {name}"), &PackageJson::read(tree, dir).scripts);
    scripts::steps(&commands, dir, dir)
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
