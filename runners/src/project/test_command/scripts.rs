//! Follows a line of shell through a package's scripts, down to the simple commands that it runs.

use std::collections::BTreeMap;

use camino::Utf8Path;
use itertools::Itertools;
use regex::regex;

use crate::ecosystem::ShellStep;
use crate::runner::is_listed;
use crate::words::{Argv, Env, assignment};

const SCRIPT_STARTERS: &str = "npm pnpm yarn turbo lerna bun";
/// Each takes the names of several scripts.
const SCRIPT_LISTS: &str = "npm-run-all* run-s run-p";
/// Each is followed by the name of a package, which is no script's.
const PACKAGE_OPTIONS: &str = "--filter -F --workspace workspace --scope --dir -C";
/// They check style or types, install, or wait for something outside the sandbox. None makes what a test needs.
const NEEDLESS: &str = "eslint prettier xo standard semistandard ts-standard biome oxlint tslint jshint stylelint tsd \
    dtslint knip publint attw ruff flake8 mypy pylint pyright black isort pre-commit golangci-lint clippy fmt vet \
    docker docker-compose wait-on playwright";
const INSTALLERS: &str = "npm pnpm yarn bun pip pip3 uv poetry";

/// They find a program, measure coverage or watch. Any other that stands before a runner may give it what it needs.
const NEEDLESS_LAUNCHERS: &str = "npx npm pnpm pnpx yarn bun bunx turbo lerna node c8 nyc istanbul nodemon glob time";
/// These, with their options, only find the program that follows.
const FINDERS: &str = "npx npm pnpm pnpx yarn bunx exec dlx -*";
/// Scripts can call each other in a circle.
const MAX_SCRIPTS_FOLLOWED: usize = 100;

#[derive(Debug, Clone, Default)]
pub(super) struct ScriptCommand {
    /// Without the variables before it.
    pub words: Argv,
    /// As it is written, for the shell to expand.
    text: String,
    /// The `&&`, `||` or `;` before it.
    operator: String,
    /// The variables that earlier commands, and those that led to it, have set.
    inherited: Env,
    own_env: Env,
    /// The words before the package manager, in the script that led to it.
    pub launcher: Argv,
    /// The script that it stands in, if it was not typed.
    pub script: Option<String>,
}

struct ScriptExpansion<'a> {
    scripts: &'a BTreeMap<String, String>,
    followed: usize,
    found: Vec<ScriptCommand>,
}

/// In the order in which they run.
pub(super) fn expand(line: &str, scripts: &BTreeMap<String, String>) -> Vec<ScriptCommand> {
    let mut expansion = ScriptExpansion { scripts, followed: 0, found: Vec::new() };
    expansion.line(line, &ScriptCommand::default());
    expansion.found
}

impl ScriptExpansion<'_> {
    /// The words of `caller` are added to the line's last command, as a package manager adds them.
    fn line(&mut self, line: &str, caller: &ScriptCommand) {
        self.followed += 1;
        if self.followed > MAX_SCRIPTS_FOLLOWED {
            return;
        }
        let mut inherited = caller.env();
        for (operator, text) in simple_commands(format!("{line} {}", shell_words::join(&caller.words)).trim()) {
            let words = shell_words::split(&text).unwrap_or_default();
            let rest = words.iter().skip_while(|word| matches!(word.as_str(), "env" | "cross-env" | "export"));
            let own_env: Env = rest.clone().map_while(|word| assignment(word)).collect();
            let words = rest.skip(own_env.len()).cloned().collect_vec();
            if words.is_empty() {
                inherited.extend(own_env);
            } else {
                let inherited = inherited.clone();
                self.command(ScriptCommand { words, text, operator, inherited, own_env, ..caller.clone() });
            }
        }
    }

    fn command(&mut self, command: ScriptCommand) {
        let names = self.scripts_named(&command.words);
        let start = command.words.iter().position(|word| is_listed(word, SCRIPT_STARTERS)).unwrap_or(0);
        let added = command.words[start..].iter().skip_while(|word| *word != "--").skip(1).cloned().collect_vec();
        let before = command.words[..start].iter().filter(|_| command.script.is_some());
        let launcher = command.launcher.iter().chain(before).cloned().collect_vec();
        for name in &names {
            for (script, words) in [("pre", Vec::new()), ("", added.clone()), ("post", Vec::new())] {
                if let Some((script, line)) = self.scripts.get_key_value(&format!("{script}{name}")) {
                    let (script, launcher) = (Some(script.clone()), launcher.clone());
                    self.line(line, &ScriptCommand { words, script, launcher, ..command.clone() });
                }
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

/// Each with the operator before it. What stands in quotes or brackets is not split.
fn simple_commands(line: &str) -> Vec<(String, String)> {
    let operator_pattern = regex!(r#"\\.|'[^']*'|"[^"]*"|\([^()]*\)|(&&|\|\||;)"#);
    let (mut found, mut operator, mut start) = (Vec::new(), "", 0);
    for end in operator_pattern.captures_iter(line).filter_map(|found| found.get(1)).map(Some).chain([None]) {
        found.push((operator.to_owned(), line[start..end.map_or(line.len(), |it| it.start())].trim().to_owned()));
        (operator, start) = end.map_or(("", 0), |it| (it.as_str(), it.end()));
    }
    found
}

impl ScriptCommand {
    pub(super) fn env(&self) -> Env {
        [&self.inherited[..], &self.own_env].concat()
    }

    /// The commands in its quoted words, which a program such as `concurrently` or `sh -c` would start.
    pub(super) fn quoted(&self, scripts: &BTreeMap<String, String>) -> Vec<Self> {
        let mut expansion = ScriptExpansion { scripts, followed: 0, found: Vec::new() };
        for line in self.words.iter().filter(|word| word.contains(' ')) {
            expansion.line(line, &Self { words: Vec::new(), ..self.clone() });
        }
        expansion.found
    }

    fn is_in_the_way(&self) -> bool {
        // The program, or the one that it starts. What its output is piped to may only be tidying that.
        let start = self.words.iter().take(3).take_while(|word| *word != "|");
        let says = |list| start.clone().any(|word| is_listed(word.rsplit('/').next().unwrap_or(word), list));
        let installs =
            is_listed(&self.words[0], INSTALLERS) && (self.words.len() == 1 || says("install ci sync audit"));
        let is_a_check = self.words.iter().any(|word| word == "--noEmit")
            || self.script.as_ref().is_some_and(|name| name.split(':').any(|part| part.ends_with("lint")));
        says(NEEDLESS) || installs || is_a_check || self.words.last().is_some_and(|word| word == "&")
    }
}

/// The commands of one script share a shell, since one may change its folder for the next.
pub(super) fn steps(commands: &[ScriptCommand], package: &Utf8Path, typed_in: &Utf8Path) -> Vec<ShellStep> {
    let wanted = commands.iter().filter(|command| !command.is_in_the_way());
    let by_script = wanted.chunk_by(|command| (&command.script, &command.inherited));
    let steps = by_script.into_iter().filter_map(|((script, env), commands)| {
        // At the start, a fallback is one for a command that is not here.
        let mut commands = commands.skip_while(|command| command.operator == "||");
        let first = commands.next()?;
        let line = commands.fold(first.text.clone(), |line, next| match next.operator.as_str() {
            "" => format!("{line}; {}", next.text),
            operator => format!("{line} {operator} {}", next.text),
        });
        let line = match launcher_in(&first.launcher) {
            [] => line,
            launcher => format!("{} sh -c {}", shell_words::join(launcher), shell_words::quote(&line)),
        };
        let dir = if script.is_some() { package } else { typed_in }.to_owned();
        Some(ShellStep { dir, line, env: env.clone() })
    });
    steps.collect()
}

/// Of the words before a runner or a script, those that it needs.
pub(super) fn launcher_in(before: &[String]) -> &[String] {
    let found = &before[before.iter().take_while(|word| is_listed(word, FINDERS)).count()..];
    &found[..found.iter().take_while(|word| !is_listed(word, NEEDLESS_LAUNCHERS)).count()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_that_multiply_come_to_an_end() {
        let scripts = [("test".to_owned(), "run-s test -- run-s test test --".to_owned())].into();
        assert!(expand("npm test", &scripts).len() < MAX_SCRIPTS_FOLLOWED);
    }

    #[test]
    fn steps_are_followed_through_hooks_and_lists_and_checks_are_left_out() {
        let scripts = [
            ("pretest", "npm ci&&run-s lint build:*"),
            ("lint", "our-own-checker ."),
            ("build:css", "(cd web && sass '**/*.scss' | prettier >$OUT); [ -f a ] || touch a"),
            ("prebuild:js", "npx eslint .; tsc --noEmit; rm -rf dist"),
            ("build:js", "export MODE=test && tsc"),
            ("test", "runner"),
        ];
        let scripts = scripts.map(|(name, line)| (name.to_owned(), line.to_owned())).into();
        let steps = steps(&expand("make data && npm test -- -x", &scripts), "app".into(), "".into());
        let steps = steps.iter().map(|step| format!("{}: {} {}", step.dir, step.env.len(), step.line));
        assert_eq!(
            steps.collect_vec(),
            [
                ": 0 make data",
                "app: 0 (cd web && sass '**/*.scss' | prettier >$OUT) ; [ -f a ] || touch a",
                "app: 0 rm -rf dist",
                "app: 1 tsc",
                "app: 0 runner -x"
            ]
        );
    }
}
