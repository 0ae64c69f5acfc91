//! Which project a file belongs to, and how that project's tests are run.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::ecosystem::{self, Ecosystem, Env};
use crate::runner::{self, Runner};
use crate::test_command::Launch;
use crate::{Folder, Language, TestCommand};

#[derive(Clone)]
pub struct Project {
    dir: Utf8PathBuf,
    launch: Launch,
}

impl Project {
    /// The project with the manifest nearest to `file`, among those that can hold its language.
    /// `command` overrides detection for the projects that its runner can test.
    pub fn owning(tree: &Folder, file: &Utf8Path, command: Option<&TestCommand>) -> Option<Self> {
        let language = Language::of(file);
        let can_hold =
            |ecosystem: &dyn Ecosystem| language.is_none_or(|language| language.mixes_with(ecosystem.language()));
        let nearest = file.ancestors().skip(1).find_map(|dir| {
            let ecosystems =
                ecosystem::ALL.iter().filter(|ecosystem| can_hold(**ecosystem) && ecosystem.has_project(tree, dir));
            let projects = ecosystems.filter_map(|ecosystem| Self::at(tree, dir, *ecosystem, command));
            projects.min_by_key(|(_, asked_for)| !asked_for).map(|(project, _)| project)
        });
        // A command needs no manifest: loose scripts can be tested from the root.
        nearest.or_else(|| {
            let launch = command?.resolve(tree, "".into())?;
            let loose = language.is_some() && can_hold(launch.runner.ecosystem());
            loose.then(|| Self { dir: Utf8PathBuf::new(), launch })
        })
    }

    /// The project, and whether its runner is the one that `command` asks for.
    fn at(
        tree: &Folder,
        dir: &Utf8Path,
        ecosystem: &dyn Ecosystem,
        command: Option<&TestCommand>,
    ) -> Option<(Self, bool)> {
        let fits = |runner: &dyn Runner| runner.ecosystem().language() == ecosystem.language();
        let resolve = |command: &TestCommand| dir.ancestors().find_map(|dir| command.resolve(tree, dir));
        let asked = match command {
            // Running something other than what the user asked for would be a silent substitution.
            Some(command) => Some(resolve(command)?).filter(|launch| fits(launch.runner)),
            None => None,
        };
        let asked_for = asked.is_some();
        let scripted =
            || "npm test".parse::<TestCommand>().ok()?.resolve(tree, dir).filter(|launch| fits(launch.runner));
        let detected = || {
            let mut runners = runner::ALL.iter().filter(|runner| fits(**runner));
            runners
                .find_map(|runner| Some(Launch { runner: *runner, argv: runner.detect(tree, dir)?, env: Env::new() }))
        };
        Some((Self { dir: dir.to_owned(), launch: asked.or_else(scripted).or_else(detected)? }, asked_for))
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
        shell_words::join(self.launch())
    }

    /// A path at which the runner will find a new test file called `stem`.
    pub fn test_path(&self, tree: &Folder, stem: &str) -> Utf8PathBuf {
        self.runner().test_path(tree, &self.dir, stem)
    }

    /// What a test at `from` writes to import `file`.
    pub fn import_name(&self, tree: &Folder, file: &Utf8Path, from: &Utf8Path) -> Option<String> {
        self.ecosystem().import_name(tree, &self.dir, file, from)
    }

    pub(crate) fn runner(&self) -> &'static dyn Runner {
        self.launch.runner
    }

    pub(crate) fn ecosystem(&self) -> &'static dyn Ecosystem {
        self.launch.runner.ecosystem()
    }

    pub(crate) fn launch(&self) -> &[String] {
        &self.launch.argv
    }

    /// The ecosystem's variables, then the command's. Node's options add up, because the markers need ours.
    pub(crate) fn env(&self, tree: &Folder) -> Env {
        let all = self.ecosystem().env(tree, &self.dir).into_iter().chain(self.launch.env.iter().cloned());
        let merged = all.into_group_map().into_iter().map(|(name, values)| {
            let value = match name.as_str() {
                "NODE_OPTIONS" => values.join(" "),
                "PYTHONPATH" => values.join(":"),
                _ => values.last().cloned().unwrap_or_default(),
            };
            (name, value)
        });
        merged.collect()
    }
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
        match self.dir.as_str() {
            "" => write!(out, "{}", self.command()),
            dir => write!(out, "{} in {dir}", self.command()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(files: &[(&str, &str)], file: &str, command: Option<&str>, expected: Option<&str>) {
        let scratch = tempfile::tempdir().unwrap();
        let tree = Folder::create(scratch.path()).unwrap();
        files.iter().for_each(|(path, content)| tree.write(path, content).unwrap());
        let command = command.map(|command| command.parse().unwrap());
        let project = Project::owning(&tree, file.into(), command.as_ref());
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
        check(
            &[("package.json", r#"{"scripts": {"test": "jest"}}"#)],
            "a.js",
            Some("npx tsx --test test/"),
            Some("tsx --test"),
        );
        check(&[], "a.py", Some("uv run python -m pytest -x tests"), Some("pytest"));
    }

    #[test]
    fn an_unknown_command_is_not_replaced_by_a_guess() {
        check(&[("Cargo.toml", CRATE)], "src/lib.rs", Some("make check"), None);
    }
}
