//! Follows a line of shell through a package's scripts, down to the simple commands that it runs.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use crate::ecosystem::{Argv, Env, Step, argv};
use crate::runner::is_listed;

const SCRIPT_STARTERS: &str = "npm pnpm yarn turbo lerna bun";
/// Each takes the names of several scripts.
const SCRIPT_LISTS: &str = "npm-run-all* run-s run-p";
/// Each is followed by the name of a package, which is no script's.
const PACKAGE_OPTIONS: &str = "--filter -F --workspace workspace --scope --dir -C";
/// They check style or types, install, or wait for something outside the sandbox. None makes what a test needs.
const NEEDLESS: &str = "eslint prettier xo standard semistandard ts-standard biome oxlint tslint jshint stylelint tsd \
    dtslint knip publint attw ruff flake8 mypy pylint pyright black isort pre-commit golangci-lint clippy fmt vet \
    --noEmit docker docker-compose wait-on playwright";
const INSTALLERS: &str = "npm pnpm yarn bun pip pip3 uv poetry";
/// Scripts can call each other in a circle.
const MAX_SCRIPTS_FOLLOWED: usize = 100;

#[derive(Debug, Clone, Default)]
pub(super) struct Command {
    pub words: Argv,
    /// With those of the commands that led to it.
    pub env: Env,
    /// The script that it stands in, if it was not typed.
    pub script: Option<String>,
}

struct Expansion<'a> {
    scripts: &'a BTreeMap<String, String>,
    followed: usize,
    found: Vec<Command>,
}

/// In the order in which they run.
pub(super) fn expand(line: &str, scripts: &BTreeMap<String, String>) -> Vec<Command> {
    let mut expansion = Expansion { scripts, followed: 0, found: Vec::new() };
    expansion.line(line, &Command::default());
    expansion.found
}

impl Expansion<'_> {
    /// The words of `caller` are added to the line's last command, as a package manager adds them.
    fn line(&mut self, line: &str, caller: &Command) {
        static OPERATOR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"'[^']*'|"[^"]*"|(&&|\|\||;)"#).unwrap());
        self.followed += 1;
        let spaced = OPERATOR.replace_all(line, |found: &regex::Captures| match found.get(1) {
            Some(operator) => format!(" {} ", operator.as_str()),
            None => found[0].to_owned(),
        });
        let words = shell_words::split(&spaced).ok().filter(|_| self.followed <= MAX_SCRIPTS_FOLLOWED);
        let (words, mut exported) = ([words.unwrap_or_default(), caller.words.clone()].concat(), caller.env.clone());
        for words in words.split(|word| matches!(word.as_str(), "&&" | "||" | ";")) {
            let rest = words.iter().skip_while(|word| matches!(word.as_str(), "env" | "cross-env" | "export"));
            let own: Env = rest.clone().map_while(|word| assignment(word)).collect();
            match rest.skip(own.len()).cloned().collect_vec() {
                words if words.is_empty() => exported.extend(own),
                words => self.command(Command { words, env: [exported.clone(), own].concat(), ..caller.clone() }),
            }
        }
    }

    fn command(&mut self, command: Command) {
        let names = self.scripts_named(&command.words);
        let added = command.words.iter().skip_while(|word| *word != "--").skip(1).cloned().collect_vec();
        for name in &names {
            for (script, words) in [(format!("pre{name}"), Vec::new()), (name.clone(), added.clone())] {
                if let Some(line) = self.scripts.get(&script) {
                    self.line(line, &Command { words, env: command.env.clone(), script: Some(script) });
                }
            }
            let post = format!("post{name}");
            if let Some(line) = self.scripts.get(&post) {
                self.line(line, &Command { words: Vec::new(), env: command.env.clone(), script: Some(post) });
            }
        }
        if names.is_empty() {
            self.found.push(command);
        }
    }

    fn scripts_named(&self, words: &[String]) -> Vec<String> {
        if let Some(at) = words.iter().position(|word| is_listed(word, SCRIPT_LISTS)) {
            let matching = |pattern| self.scripts.keys().filter(move |name| is_listed(name, pattern)).cloned();
            return words[at + 1..].iter().map(String::as_str).flat_map(matching).collect();
        }
        let words = &words[words.iter().position(|word| is_listed(word, SCRIPT_STARTERS)).unwrap_or(words.len())..];
        let is_name = |pair: &&[String]| {
            !is_listed(&pair[0], PACKAGE_OPTIONS) && !is_listed(&pair[1], "-* run run-script workspace")
        };
        // `bun test` is a runner, whatever script has that name.
        let pair = words.windows(2).find(is_name).filter(|pair| *pair != ["bun", "test"]);
        pair.map(|pair| pair[1].clone()).filter(|name| self.scripts.contains_key(name)).into_iter().collect()
    }
}

impl Command {
    /// The commands in its quoted words, which a program such as `concurrently` or `sh -c` would start.
    pub(super) fn quoted(&self, scripts: &BTreeMap<String, String>) -> Vec<Self> {
        let mut expansion = Expansion { scripts, followed: 0, found: Vec::new() };
        for line in self.words.iter().filter(|word| word.contains(' ')) {
            expansion.line(line, &Self { words: Vec::new(), ..self.clone() });
        }
        expansion.found
    }

    fn is_in_the_way(&self) -> bool {
        let says = |list| self.words.iter().any(|word| is_listed(word.rsplit('/').next().unwrap_or(word), list));
        let installs =
            is_listed(&self.words[0], INSTALLERS) && (self.words.len() == 1 || says("install ci sync audit"));
        let is_a_check = self.script.as_ref().is_some_and(|name| name.split(':').any(|part| part.ends_with("lint")));
        says(NEEDLESS) || installs || is_a_check || self.words.last().is_some_and(|word| word == "&")
    }

    /// Variables, patterns and redirections stay the shell's to expand.
    fn as_shell(&self) -> String {
        let word = |word: &String| match word.contains([' ', '\'', '"', '(', ';', '\\']) || word.is_empty() {
            true => shell_words::quote(word).into_owned(),
            false => word.clone(),
        };
        self.words.iter().map(word).join(" ")
    }
}

/// The commands of one script share a shell, since one may change its folder for the next.
pub(super) fn steps(commands: &[Command], package: &Utf8Path, typed_in: &Utf8Path) -> Vec<Step> {
    let wanted = commands.iter().filter(|command| !command.is_in_the_way());
    let by_script = wanted.chunk_by(|command| (&command.script, &command.env));
    let steps = by_script.into_iter().map(|((script, env), commands)| Step {
        dir: if script.is_some() { package } else { typed_in }.to_owned(),
        argv: argv(["sh", "-c", &commands.map(Command::as_shell).join(" && ")]),
        env: env.clone(),
    });
    steps.collect()
}

pub(crate) fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_name.then(|| (name.to_owned(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_followed_through_hooks_and_lists_and_checks_are_left_out() {
        let scripts = [
            ("pretest", "npm ci&&run-s lint build:*"),
            ("lint", "our-own-checker ."),
            ("build:css", "cd web && sass 'a b.scss' >$OUT"),
            ("prebuild:js", "npx eslint .; tsc --noEmit; rm -rf dist"),
            ("build:js", "export MODE=test && tsc"),
            ("test", "runner"),
        ];
        let scripts = scripts.map(|(name, line)| (name.to_owned(), line.to_owned())).into();
        let steps = steps(&expand("make data && npm test -- -x", &scripts), "app".into(), "".into());
        let steps = steps.iter().map(|step| format!("{}: {} {}", step.dir, step.env.len(), step.argv[2]));
        assert_eq!(
            steps.collect_vec(),
            [
                ": 0 make data",
                "app: 0 cd web && sass 'a b.scss' >$OUT",
                "app: 0 rm -rf dist",
                "app: 1 tsc",
                "app: 0 runner -x"
            ]
        );
    }
}
