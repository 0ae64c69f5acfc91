//! Which project a file belongs to, and how that project's tests are run.

use std::sync::{Arc, RwLock};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::ecosystem::bare::Bare;
use crate::ecosystem::{self, Ecosystem, Env, Step, node};
use crate::runner::{self, Runner};
use crate::test_command::Launch;
use crate::{Arrangement, Instructions, Language, ProjectSettings, TestCommand, Tree, placement};

const UNCHECKED: &str = "// @ts-nocheck\n";

#[derive(Clone)]
pub struct Project {
    dir: Utf8PathBuf,
    ecosystem: &'static dyn Ecosystem,
    launch: Launch,
    settings: ProjectSettings,
    /// Its clones share this, so that what the canaries settle holds for all.
    arrangement: Arc<RwLock<Arrangement>>,
}

impl Project {
    /// The project with the manifest nearest to `file`, among those that can hold its language.
    /// A command overrides detection for the projects that its runner can test.
    pub fn owning(tree: &Tree, file: &Utf8Path, instructions: Instructions) -> Option<Self> {
        let language = Language::of(file);
        let can_hold =
            |ecosystem: &dyn Ecosystem| language.is_none_or(|language| language.mixes_with(ecosystem.language()));
        file.ancestors().skip(1).find_map(|dir| {
            let settings = instructions.for_dir(dir);
            let asked = match instructions.command {
                Some(command) => Some((command, Utf8Path::new(""))),
                None => settings.test.as_ref().map(|command| (command, settings.dir.as_path())),
            };
            let project = |ecosystem, launch| Self {
                dir: dir.to_owned(),
                ecosystem,
                launch,
                settings: settings.clone(),
                arrangement: Arc::default(),
            };
            let ecosystems =
                ecosystem::ALL.iter().filter(|ecosystem| can_hold(**ecosystem) && ecosystem.has_project(tree, dir));
            let launches =
                ecosystems.filter_map(|ecosystem| Some((*ecosystem, launch_at(tree, dir, *ecosystem, asked)?)));
            if let Some((ecosystem, (launch, _))) = launches.min_by_key(|(_, (_, asked_for))| !asked_for) {
                return Some(project(ecosystem, launch));
            }
            // A command needs no manifest: loose scripts can be tested from where it is typed.
            let launch = asked.filter(|(_, typed_in)| *typed_in == dir)?.0.resolve(tree, dir, dir)?;
            let ecosystem = launch.runner.ecosystem();
            (can_hold(ecosystem) && (language.is_some() || ecosystem.language() == Bare.language()))
                .then(|| project(ecosystem, launch))
        })
    }

    /// From the repository's root; empty for the root itself.
    pub fn dir(&self) -> &Utf8Path {
        &self.dir
    }

    pub fn language(&self) -> Language {
        self.ecosystem().language()
    }

    /// The command as a person would type it, without the variables, which may be secret.
    pub fn command(&self) -> String {
        shell_words::join(&self.launch.argv)
    }

    /// A path at which the runner will find a new test file called `stem`.
    pub fn test_path(&self, tree: &Tree, stem: &str) -> Utf8PathBuf {
        self.test_path_under(&self.arrangement(), tree, stem)
    }

    pub(crate) fn test_path_under(&self, arrangement: &Arrangement, tree: &Tree, stem: &str) -> Utf8PathBuf {
        match &arrangement.neighbour {
            Some(neighbour) => placement::named_like(neighbour, stem),
            None => self.runner().test_path(tree, &self.dir, stem),
        }
    }

    /// Whether a new test must be CommonJS.
    pub fn tests_use_require(&self) -> bool {
        self.arrangement.read().expect("nothing panics while it is held").uses_require
    }

    /// A test of ours, whose imports each take one line, as its file must be written.
    pub fn in_test_style(&self, code: String) -> String {
        let arrangement = self.arrangement();
        let is_typescript = arrangement
            .neighbour
            .and_then(|test| Language::of(&test))
            .is_some_and(|language| matches!(language, Language::TypeScript | Language::Tsx));
        // These only strip types. Under any other, the project's own strictness may refuse a file.
        let is_checked =
            is_typescript && !matches!(self.runner_name(), "vitest" | "bun") && !code.starts_with(UNCHECKED);
        match code {
            code if arrangement.uses_require => node::with_require(&code),
            code if is_checked => format!("{UNCHECKED}{code}"),
            code => code,
        }
    }

    /// What a test at `from` writes to import `file`.
    pub fn import_name(&self, tree: &Tree, file: &Utf8Path, from: &Utf8Path) -> Option<String> {
        let name = self.ecosystem().import_name(tree, &self.dir, file, from)?;
        let built = &self.arrangement.read().expect("nothing panics while it is held").built;
        if built.is_empty() { Some(name) } else { built.get(file).map(|copy| node::import_path(copy, from)) }
    }

    pub fn arrangement(&self) -> Arrangement {
        self.arrangement.read().expect("nothing panics while it is held").clone()
    }

    pub fn arrange(&self, arrangement: Arrangement) {
        *self.arrangement.write().expect("nothing panics while it is held") = arrangement;
    }

    /// Whether a record that calls a project `name` means this one. Releases differ in the command that they arrive at.
    pub fn was_called(&self, name: &str) -> bool {
        let (command, dir) = name.rsplit_once(" in ").unwrap_or((name, ""));
        let words = shell_words::split(command).unwrap_or_default();
        let mut runners = runner::ALL.iter().filter(|runner| runner.ecosystem().language() == self.language());
        dir == self.dir && runners.any(|runner| runner.recognise(&words).is_some())
    }

    /// Settings that would lead to it with no detection. Its variables are those of the test command.
    pub fn as_settings(&self, tree: &Tree) -> ProjectSettings {
        let in_place = |step: Step| match ecosystem::relative(&self.dir, &step.dir) {
            way if way.is_empty() => step.argv[2].clone(),
            way => format!("cd {} && {}", shell_words::quote(&way), step.argv[2]),
        };
        let features = self.arrangement().switches.into_iter().map(|name| format!("--features={name}"));
        let runner = shell_words::join([self.launcher(), self.launch(), &features.collect_vec()].concat());
        let test = self.preparation(tree).into_iter().map(in_place).chain([runner]).join(" && ");
        let env = self.settings.env.clone().into_iter().chain(self.launch.env.iter().cloned()).collect();
        ProjectSettings { dir: self.dir.clone(), test: test.parse().ok(), env, ..self.settings.clone() }
    }

    /// Such as `vitest`.
    pub fn runner_name(&self) -> &'static str {
        self.runner().name()
    }

    /// The file that declares its dependencies.
    pub fn manifest(&self, tree: &Tree) -> Option<Utf8PathBuf> {
        self.ecosystem.dependency_files().iter().map(|name| self.dir.join(name)).find(|path| tree.is_file(path))
    }

    /// Only what can be no more than a version is taken, since it becomes part of an image's name.
    pub(crate) fn pin(&self, tree: &Tree) -> Option<String> {
        let is_plain = |pin: &String| {
            !pin.is_empty() && pin.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-".contains(letter))
        };
        self.ecosystem.pin(tree, &self.dir).filter(is_plain)
    }

    pub(crate) fn settings(&self) -> &ProjectSettings {
        &self.settings
    }

    pub(crate) fn runner(&self) -> &'static dyn Runner {
        self.launch.runner
    }

    pub(crate) fn ecosystem(&self) -> &'static dyn Ecosystem {
        self.ecosystem
    }

    /// The folder in which the command that gave the runner is typed.
    pub(crate) fn launch_dir(&self) -> &Utf8Path {
        &self.launch.typed_in
    }

    pub(crate) fn launch(&self) -> &[String] {
        if self.is_plain() { &self.launch.plain_argv } else { &self.launch.argv }
    }

    /// The words that go before any command that starts the runner.
    pub(crate) fn launcher(&self) -> &[String] {
        if self.is_plain() { &[] } else { &self.launch.launcher }
    }

    fn is_plain(&self) -> bool {
        self.arrangement.read().expect("nothing panics while it is held").is_plain
    }

    pub(crate) fn has_unknown_words(&self) -> bool {
        !self.launch.launcher.is_empty() || self.launch.argv != self.launch.plain_argv
    }

    pub(crate) fn chosen_tests(&self) -> &[String] {
        &self.launch.chosen
    }

    /// What one side runs before its tests. A `setup` is the user's own word on that.
    pub(crate) fn preparation(&self, tree: &Tree) -> Vec<Step> {
        match self.launch.preparation(tree) {
            steps if steps.is_empty() && self.settings.setup.is_empty() => {
                self.ecosystem.missing_build(tree, &self.dir)
            }
            steps => steps,
        }
    }

    /// The ecosystem's variables, then the repository's, then the command's. Node's options add up, because the markers need ours.
    pub(crate) fn env(&self, tree: &Tree) -> Env {
        let all = self
            .ecosystem()
            .env(tree, &self.dir)
            .into_iter()
            .chain(self.ecosystem().test_env(tree, &self.dir))
            .chain(self.settings.env.clone())
            .chain(self.launch.env.iter().cloned());
        let merged = all.into_group_map().into_iter().map(|(name, values)| {
            let value = match name.as_str() {
                "NODE_OPTIONS" => values.join(" "),
                "PYTHONPATH" => values.join(":"),
                _ => values.last().cloned().unwrap_or_default(),
            };
            (name, value)
        });
        merged.sorted().collect()
    }
}

/// How the project in `dir` is tested, and whether that is what was asked for. With a command comes where it is typed.
fn launch_at(
    tree: &Tree,
    dir: &Utf8Path,
    ecosystem: &dyn Ecosystem,
    asked: Option<(&TestCommand, &Utf8Path)>,
) -> Option<(Launch, bool)> {
    let is_native = |runner: &dyn Runner| runner.ecosystem().language() == ecosystem.language();
    let asked = match asked {
        // Running something other than what the user asked for would be a silent substitution.
        Some((command, typed_in)) => Some(dir.ancestors().find_map(|dir| command.resolve(tree, dir, typed_in))?),
        None => None,
    };
    let asked = asked.filter(|launch| ecosystem.language().mixes_with(launch.runner.ecosystem().language()));
    let asked_for = asked.is_some();
    let scripted =
        || "npm test".parse::<TestCommand>().ok()?.resolve(tree, dir, dir).filter(|launch| is_native(launch.runner));
    let detected = || {
        let mut runners = runner::ALL.iter().filter(|runner| is_native(**runner));
        runners.find_map(|runner| Some(Launch::new(*runner, runner.detect(tree, dir)?)))
    };
    Some((asked.or_else(scripted).or_else(detected)?, asked_for))
}

impl PartialEq for Project {
    fn eq(&self, other: &Self) -> bool {
        self.dir == other.dir && self.language() == other.language()
    }
}

impl Eq for Project {}

impl std::hash::Hash for Project {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        (&self.dir, self.language()).hash(hasher);
    }
}

impl std::fmt::Display for Project {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.command())?;
        // One command may serve two languages in one folder, and a run record must tell them apart.
        if self.language() != self.runner().ecosystem().language() {
            write!(out, " for {}", self.language())?;
        }
        if self.dir.as_str().is_empty() { Ok(()) } else { write!(out, " in {}", self.dir) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(files: &[(&str, &str)], file: &str, command: Option<&str>, expected: Option<&str>) {
        let scratch = tempfile::tempdir().unwrap();
        let tree = crate::Folder::create(scratch.path()).unwrap();
        files.iter().for_each(|(path, content)| tree.write(path, content).unwrap());
        let command = command.map(|command| command.parse().unwrap());
        let project = Project::owning(&tree, file.into(), Instructions { command: command.as_ref(), projects: &[] });
        assert_eq!(project.map(|project| project.to_string()).as_deref(), expected);
    }

    const CRATE: &str = "[package]\nname = 'a'";

    #[test]
    fn the_nearest_manifest_of_the_right_language_wins() {
        let files = [("package.json", r#"{"devDependencies": {"jest": "30"}}"#), ("core/Cargo.toml", CRATE)];
        check(&files, "core/src/lib.rs", None, Some("cargo test in core"));
        check(&files, "core/schema.sql", None, Some("cargo test in core"));
        check(&files, "core/web/app.ts", None, Some("jest"));
        check(&files, "tools/release.py", None, None);
    }

    #[test]
    fn a_module_type_marker_is_not_a_package() {
        let files = [("package.json", "{}"), ("esm/package.json", r#"{"type": "module"}"#)];
        check(&files, "esm/index.js", None, Some("node --test"));
    }

    #[test]
    fn scripts_are_followed_to_the_runner() {
        let scripts = r#"{"scripts": {"test": "eslint . && npm run unit", "unit": "TZ=UTC vitest -c unit.ts --coverage", "loop": "npm run loop"}}"#;
        check(&[("package.json", scripts)], "a.ts", None, Some("vitest run -c unit.ts"));
        check(&[("package.json", scripts)], "a.ts", Some("npm run loop"), None);
    }

    #[test]
    fn a_command_gives_the_runner_and_its_features_but_not_its_selection() {
        let command = Some("cargo +stable test --workspace --features a,b --no-default-features -p x -- --nocapture");
        check(&[("Cargo.toml", CRATE)], "src/lib.rs", command, Some("cargo test --features a,b --no-default-features"));
        let script = r#"{"scripts": {"test": "mocha --check-leaks test/ -r test/env --slow 5 -R dot"}}"#;
        let files = [("package.json", script), ("test/a.js", "it('works')")];
        check(&files, "a.js", None, Some("mocha --check-leaks -r test/env --slow 5"));
        check(
            &[("package.json", r#"{"scripts": {"test": "jest"}}"#)],
            "a.js",
            Some("npx tsx --test test/"),
            Some("tsx --test"),
        );
        check(&[], "a.py", Some("uv run python -m pytest -x tests"), Some("pytest"));
        check(&[], "a.py", Some("pytest -c ci.ini tests/unittest"), Some("pytest -c ci.ini"));
    }

    #[test]
    fn every_marker_leads_to_its_runner() {
        for (marker, content, file, runner) in [
            (".config/nextest.toml", "", "src/lib.rs", "cargo nextest run"),
            ("package.json", r#"{"devDependencies": {"mocha": "11"}}"#, "a.js", "mocha"),
            ("package.json", r#"{"scripts": {"test": "bun test"}}"#, "a.ts", "bun test"),
            ("tox.ini", "", "a.py", "pytest"),
            ("setup.py", "", "a.py", "python -m unittest"),
            ("go.mod", "", "a.go", "go test"),
            ("pom.xml", "", "A.java", "mvn test"),
            ("settings.gradle.kts", "", "A.kt", "gradle test"),
            ("Gemfile", "gem 'rspec'", "a.rb", "bundle exec rspec"),
            ("Gemfile", "", "a.rb", "bundle exec rake test"),
            ("composer.json", "", "a.php", "phpunit"),
            ("Shop.sln", "", "Shop/A.cs", "dotnet test"),
            ("mix.exs", "", "lib/a.ex", "mix test"),
        ] {
            check(&[("Cargo.toml", CRATE), (marker, content)], file, None, Some(runner));
        }
    }

    #[test]
    fn a_root_script_leads_to_each_package_and_its_own_runner() {
        let files = [
            ("package.json", r#"{"scripts": {"test": "turbo run test --continue"}}"#),
            (
                "web/package.json",
                r#"{"scripts": {"test": "npm run seed && c8 npm run unit", "seed": "tsx seed.ts", "unit": "glob -c 'tsx --test' *.ts"}}"#,
            ),
        ];
        for command in ["pnpm --filter web test", "turbo test", "bun run test"] {
            check(&files, "web/a.ts", Some(command), Some("tsx --test in web"));
        }
    }

    #[test]
    fn an_unknown_command_is_not_replaced_by_a_guess() {
        check(&[("Cargo.toml", CRATE)], "src/lib.rs", Some("make check"), None);
    }
}
