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
use super::{Ecosystem, Env, Installation, Step, argv, env, version_in};
use crate::bench::DependencyBuild;
use crate::sandbox::inside;
use crate::toolchain::{ToolchainSpec, WantedVersions};
use crate::{Language, Tree};

pub(crate) const MARKERS: &[&str] =
    &["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "setup.py", "requirements.txt"];

pub(crate) struct Python;

impl Ecosystem for Python {
    fn language(&self) -> Language {
        Language::Python
    }

    fn dependency_files(&self) -> &'static [&'static str] {
        &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "uv.lock", "poetry.lock"]
    }

    fn has_project(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        MARKERS.iter().any(|marker| tree.is_file(dir.join(marker)))
            || tree.is_file(dir.join("manage.py")) && for_tests::main_file(tree, dir).is_some()
    }

    fn spec(&self) -> ToolchainSpec {
        version::spec()
    }

    fn wanted_versions(&self, tree: &Tree, dir: &Utf8Path) -> Option<WantedVersions> {
        version::wanted_versions(tree, dir)
    }

    fn pin(&self, tree: &Tree, dir: &Utf8Path) -> Option<String> {
        version_in(tree, dir, &[".python-version"], 2)
    }

    fn env(&self, _: &Tree, dir: &Utf8Path) -> Env {
        let project = inside::repo(dir);
        env([
            ("BREAKER_PATH", environment(dir).join("bin").as_str()),
            ("PYTHONPATH", &format!("{}:{}:{project}", inside::HARNESS, project.join("src"))),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
        ])
    }

    fn test_env(&self, tree: &Tree, dir: &Utf8Path) -> Env {
        variables::for_tests(tree, dir)
    }

    /// `-E` keeps the project's folders off the path, where a `pip.py` or a `sitecustomize.py` would be run.
    fn fetch(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let Requirements { published, pins, unobtainable, .. } = Requirements::of(tree, dir);
        let request = serde_json::json!({"requirements": published, "pins": pins, "addresses": unobtainable});
        let script = format!("{}/breaker_fetch.py", inside::HARNESS);
        let fetch = Step::new(dir, ["python3", "-EsB", &script, environment(dir).as_str(), inside::DOWNLOADS]);
        vec![fetch.with([("BREAKER_REQUEST", &request.to_string()), ("PYTHONPATH", "")])]
    }

    fn fetches_by_date(&self) -> bool {
        true
    }

    fn registry(&self, tree: &Tree, dir: &Utf8Path) -> Option<(&'static str, String)> {
        Some(("PIP_INDEX_URL", index::named_by(tree, dir)?))
    }

    fn installation(&self, _: &Tree, dir: &Utf8Path) -> Option<Installation> {
        let environment: PathBuf = environment(dir).strip_prefix(inside::BUILD).ok()?.into();
        let incomplete_mark = Some(environment.join("breaker/incomplete"));
        Some(Installation { in_build: vec![environment], incomplete_mark, ..Default::default() })
    }

    fn dependency_build(&self, build: &Tree, dir: &Utf8Path) -> Option<DependencyBuild> {
        let notes = environment(dir).strip_prefix(inside::BUILD).ok()?.join("breaker");
        Some(DependencyBuild {
            manifests: vec![(dir.join("sources.json"), build.text(notes.join("sources.json"))?)],
            narrowed: Vec::new(),
            stubs: Vec::new(),
            fetched: Some(notes),
            command: argv(["python3", "-EsB", &format!("{}/breaker_build.py", inside::HARNESS), inside::FETCHED]),
        })
    }

    /// Installs the packages that came as source. Then gives the project, and its siblings, their metadata, their entry
    /// points and their compiled extensions.
    fn install(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let python = environment(dir).join("bin/python");
        let script =
            |dir: &Utf8Path, name| Step::new(dir, [python.as_str(), "-EsB", &format!("{}/{name}", inside::HARNESS)]);
        let editable = |package: &Utf8PathBuf| {
            let mut step = script(package, "breaker_install.py");
            step.argv.extend(Package::read(tree, package).build_backend());
            step
        };
        [script(dir, "breaker_build.py")]
            .into_iter()
            .chain(Requirements::of(tree, dir).local.iter().map(editable))
            .collect()
    }

    fn missing_packages(&self, output: &str) -> Vec<(String, String)> {
        output.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("missing ")?).ok()).collect()
    }

    fn import_name(&self, tree: &Tree, dir: &Utf8Path, file: &Utf8Path, _: &Utf8Path) -> Option<String> {
        let source = dir.join("src");
        let is_package = |folder: &Utf8Path| tree.is_file(folder.join("__init__.py"));
        let root = if file.starts_with(&source) && !is_package(&source) { &source } else { dir };
        let module = file.strip_prefix(root).ok()?.with_extension("");
        let is_program =
            matches!(module.file_name()?, "__main__") || matches!(module.as_str(), "setup" | "noxfile" | "manage");
        let is_name = |part: &str| part.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        (!is_program && module.iter().all(is_name)).then(|| module.iter().filter(|part| *part != "__init__").join("."))
    }
}

/// Whether the project names the plug-in with which pytest runs Django's tests. It is asked for each of the project's
/// files, so it only searches the text.
pub fn uses_pytest_django(tree: &Tree, dir: &Utf8Path) -> bool {
    let files = MARKERS.iter().map(|name| dir.join(name)).chain(for_tests::requirements_files(tree, dir));
    tree.texts(files).any(|(file, text)| {
        let is_named =
            |line: &str| line.split('#').next().is_some_and(|code| code.replace('_', "-").contains("pytest-django"));
        text.lines().any(is_named) || file.ends_with("pytest.ini") && text.contains("DJANGO_SETTINGS_MODULE")
    })
}

fn environment(dir: &Utf8Path) -> Utf8PathBuf {
    Utf8Path::new(inside::BUILD).join("python").join(dir).join("venv")
}
