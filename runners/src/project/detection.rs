//! Which project a file belongs to, and which runner tests it.

use std::sync::Arc;

use camino::Utf8Path;

use super::Project;
use super::settings::ProjectOverrides;
use super::test_command::TestCommand;
use super::test_command::launch::Launch;
use crate::ecosystem::Ecosystem;
use crate::files::{Language, Tree};
use crate::languages::ECOSYSTEMS;
use crate::runner::Runner;

impl Project {
    /// The project with the manifest nearest to `file`, among those that can hold its language.
    /// A command overrides detection for the projects that its runner can test.
    pub fn owning(tree: &Tree, file: &Utf8Path, overrides: ProjectOverrides) -> Option<Self> {
        let language = Language::of(file);
        let can_hold =
            |ecosystem: &dyn Ecosystem| language.is_none_or(|language| language.mixes_with(ecosystem.spec().language));
        file.ancestors().skip(1).find_map(|dir| {
            let settings = overrides.for_dir(dir);
            let asked = match overrides.command {
                Some(command) => Some((command, Utf8Path::new(""))),
                None => settings.test.as_ref().map(|command| (command, settings.dir.as_path())),
            };
            let project = |ecosystem, mut launch: Launch| {
                launch.plain_argv.extend(launch.runner.leniency(tree, dir));
                Self { dir: dir.to_owned(), ecosystem, launch, settings: settings.clone(), arrangement: Arc::default() }
            };
            let ecosystems =
                ECOSYSTEMS.iter().filter(|ecosystem| can_hold(**ecosystem) && ecosystem.has_project(tree, dir));
            let launches =
                ecosystems.filter_map(|ecosystem| Some((*ecosystem, launch_at(tree, dir, *ecosystem, asked)?)));
            if let Some((ecosystem, (launch, _))) = launches.min_by_key(|(_, (_, asked_for))| !asked_for) {
                return Some(project(ecosystem, launch));
            }
            // A command needs no manifest: loose scripts can be tested from where it is typed.
            let launch = asked.filter(|(_, typed_in)| *typed_in == dir)?.0.resolve(tree, dir, dir)?;
            let ecosystem = launch.ecosystem;
            (can_hold(ecosystem) && (language.is_some() || ecosystem.spec().language == Language::Other))
                .then(|| project(ecosystem, launch))
        })
    }
}

/// How the project in `dir` is tested, and whether that is what was asked for. With a command comes where it is typed.
fn launch_at(
    tree: &Tree,
    dir: &Utf8Path,
    ecosystem: &'static dyn Ecosystem,
    asked: Option<(&TestCommand, &Utf8Path)>,
) -> Option<(Launch, bool)> {
    let is_native = |launch: &Launch| launch.ecosystem.spec().language == ecosystem.spec().language;
    let asked = match asked {
        // Running something other than what the user asked for would be a silent substitution.
        Some((command, typed_in)) => Some(dir.ancestors().find_map(|dir| command.resolve(tree, dir, typed_in))?),
        None => None,
    };
    let asked = asked.filter(|launch| ecosystem.spec().language.mixes_with(launch.ecosystem.spec().language));
    let asked_for = asked.is_some();
    let scripted = || "npm test".parse::<TestCommand>().ok()?.resolve(tree, dir, dir).filter(is_native);
    let detect = |runner: &&'static dyn Runner| Some(Launch::new(*runner, ecosystem, runner.detect(tree, dir)?));
    let detected = || ecosystem.spec().runners.iter().find_map(detect);
    Some((asked.or_else(scripted).or_else(detected)?, asked_for))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[track_caller]
    fn check(files: &[(&str, &str)], file: &str, command: Option<&str>, expected: Option<&str>) {
        let (_scratch, tree) = scratch_folder(files);
        let command = command.map(|command| command.parse().unwrap());
        let project =
            Project::owning(&tree, file.into(), ProjectOverrides { command: command.as_ref(), projects: &[] });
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
