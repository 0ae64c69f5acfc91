//! Python projects. Each gets a virtual environment, so that nothing installed on the host can stand in for its code.

mod for_tests;
mod hatch;
mod index;
mod ini;
mod lock;
mod need;
mod package;
mod pip;
mod poetry;
mod requirements;
mod runners;
mod setuptools;
#[cfg(test)]
mod tests;
mod tox;
mod variables;
mod version;
mod workflow;

use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use self::package::Package;
use self::requirements::Requirements;
use crate::ecosystem::{Ecosystem, EcosystemSpec, Installation, Step};
use crate::files::{Language, Tree, dot_relative, is_test_path_in};
use crate::runner::{DependencyBuild, TestGroup, loadable_files};
use crate::sandbox::inside;
use crate::toolchain::WantedVersions;
use crate::words::{Env, env};

const PROJECT_FILES: &[&str] =
    &["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "setup.py", "requirements.txt"];

const SPEC: EcosystemSpec = EcosystemSpec {
    language: Language::Python,
    toolchain: version::TOOLCHAIN,
    version_files: (&[".python-version"], 2),
    runners: &[&runners::django::Django, &runners::unittest::Unittest, &runners::pytest::Pytest],
    dependency_files: &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "uv.lock", "poetry.lock"],
    fetches_by_date: true,
    harness: harness! {
        "breaker_build.py", "breaker_django.py", "breaker_events.py", "breaker_fetch.py", "breaker_index.py",
        "breaker_install.py", "breaker_installers.py", "breaker_mark.py", "breaker_migrations.py",
        "breaker_pytest.py", "breaker_pytest_batch.py", "breaker_sources.py", "breaker_unittest.py"
    },
    list_variable: Some(("PYTHONPATH", ":")),
    has_neighbouring_tests: true,
    has_applications: true,
    formatters: &["ruff format -", "black --quiet -"],
    formatter_settings: &["pyproject.toml", "ruff.toml", ".ruff.toml"],
    ..EcosystemSpec::DEFAULT
};

pub(crate) struct Python;

impl Ecosystem for Python {
    fn spec(&self) -> &'static EcosystemSpec {
        &SPEC
    }

    fn has_project(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        PROJECT_FILES.iter().any(|name| tree.is_file(dir.join(name)))
            || tree.is_file(dir.join("manage.py")) && for_tests::main_file(tree, dir).is_some()
    }

    fn wanted_versions(&self, tree: &Tree, dir: &Utf8Path) -> Option<WantedVersions> {
        version::wanted_versions(tree, dir)
    }

    fn env(&self, _: &Tree, dir: &Utf8Path) -> Env {
        let project = inside::repo(dir);
        env([
            ("BREAKER_PATH", venv(dir).join("bin").as_str()),
            ("PYTHONPATH", &format!("{}:{}:{project}", inside::HARNESS, project.join("src"))),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
        ])
    }

    fn inventory_command(&self) -> String {
        let packages =
            "sorted({f'{it.metadata[\"Name\"]} {it.version}' for it in metadata.distributions()}, key=str.lower)";
        let code = format!("from importlib import metadata; print(*{packages}, sep=', ')");
        format!("python --version; python -c {}", shell_words::quote(&code))
    }

    fn test_env(&self, tree: &Tree, dir: &Utf8Path) -> Env {
        runners::django::settings_variable(tree, dir).into_iter().chain(variables::for_tests(tree, dir)).collect()
    }

    /// `-E` keeps the project's folders off the path, where a `pip.py` or a `sitecustomize.py` would be run.
    fn fetch(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let Requirements { published, pins, unobtainable, .. } = Requirements::of(tree, dir);
        let request = serde_json::json!({"requirements": published, "pins": pins, "addresses": unobtainable});
        let script = inside::harness("breaker_fetch.py");
        let fetch = Step::new(dir, argv!["python3", "-EsB", &script, venv(dir).as_str(), inside::DOWNLOADS]);
        vec![fetch.with([("BREAKER_REQUEST", &request.to_string()), ("PYTHONPATH", "")])]
    }

    fn registry(&self, tree: &Tree, dir: &Utf8Path) -> Option<(&'static str, String)> {
        Some(("PIP_INDEX_URL", index::named_by(tree, dir)?))
    }

    fn installation(&self, _: &Tree, dir: &Utf8Path) -> Option<Installation> {
        let environment: PathBuf = venv(dir).strip_prefix(inside::BUILD).ok()?.into();
        let incomplete_mark = Some(environment.join("breaker/incomplete"));
        Some(Installation { in_build: vec![environment], incomplete_mark, ..Default::default() })
    }

    fn dependency_build(&self, build: &Tree, dir: &Utf8Path) -> Option<DependencyBuild> {
        let notes = venv(dir).strip_prefix(inside::BUILD).ok()?.join("breaker");
        Some(DependencyBuild {
            manifests: vec![(dir.join("sources.json"), build.text(notes.join("sources.json"))?)],
            fetched: Some(notes),
            command: argv!["python3", "-EsB", inside::harness("breaker_build.py"), inside::FETCHED],
            ..Default::default()
        })
    }

    /// Installs the packages that came as source. Then gives the project, and its siblings, their metadata, their entry
    /// points and their compiled extensions.
    fn install(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let python = venv(dir).join("bin/python");
        let script = |name| argv![python.as_str(), "-EsB", inside::harness(name)];
        let editable = |package: Utf8PathBuf| {
            Step::new(&package, argv![script("breaker_install.py"), Package::read(tree, &package).build_backend()])
        };
        let local = Requirements::of(tree, dir).local.into_iter().map(editable);
        [Step::new(dir, script("breaker_build.py"))].into_iter().chain(local).collect()
    }

    fn import_name(&self, tree: &Tree, dir: &Utf8Path, file: &Utf8Path, _: &Utf8Path) -> Option<String> {
        let source = dir.join("src");
        let is_package = |folder: &Utf8Path| tree.is_file(folder.join("__init__.py"));
        let root = if file.starts_with(&source) && !is_package(&source) { &source } else { dir };
        let module = file.strip_prefix(root).ok()?.with_extension("");
        let is_program = matches!(module.file_name()?, "__main__")
            || matches!(module.as_str(), "setup" | "noxfile" | "manage")
            || module.ends_with("conf") && module.iter().any(|folder| matches!(folder, "doc" | "docs"));
        let is_name = |part: &str| part.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        (!is_program && module.iter().all(is_name)).then(|| module.iter().filter(|part| *part != "__init__").join("."))
    }

    fn holds_tests(&self, file: &Utf8Path, text: &str) -> bool {
        file.file_stem()
            .is_some_and(|stem| stem.starts_with("test_") || stem != "conftest" && text.contains("def test"))
    }

    fn test_groups(
        &self,
        tree: &Tree,
        dir: &Utf8Path,
        is_own: &dyn Fn(&Utf8Path) -> bool,
        runner: &str,
    ) -> Vec<TestGroup> {
        let has_doctests = runner == "pytest" && settings_mention(tree, dir, &["--doctest-modules"]);
        let files = loadable_files(tree, dir, Language::Python);
        let files = files.filter(|file| (has_doctests || is_test_path_in(dir, file)) && is_own(file));
        TestGroup::gather(tree, files, |file, text| {
            let has_tests = is_test_path_in(dir, file) && self.holds_tests(file, text);
            (has_tests || has_doctests && text.contains(">>> ")).then(|| (dot_relative(dir, file), !has_tests))
        })
    }
}

/// Whether the project names the plug-in with which pytest runs Django's tests. It is asked for each of the project's
/// files, so it only searches the text.
pub fn uses_pytest_django(tree: &Tree, dir: &Utf8Path) -> bool {
    let files = PROJECT_FILES.iter().map(|name| dir.join(name)).chain(for_tests::requirements_files(tree, dir));
    tree.texts(files).any(|(file, text)| {
        let is_named =
            |line: &str| line.split('#').next().is_some_and(|code| code.replace('_', "-").contains("pytest-django"));
        text.lines().any(is_named) || file.ends_with("pytest.ini") && text.contains("DJANGO_SETTINGS_MODULE")
    })
}

fn venv(dir: &Utf8Path) -> Utf8PathBuf {
    Utf8Path::new(inside::BUILD).join("python").join(dir).join("venv")
}

fn settings_mention(tree: &Tree, dir: &Utf8Path, words: &[&str]) -> bool {
    let mut settings = tree.texts(PROJECT_FILES.iter().map(|name| dir.join(name)));
    settings.any(|(_, text)| words.iter().any(|word| text.contains(word)))
}
