//! Python projects. Each gets a virtual environment, so that nothing installed on the host can stand in for its code.

mod index;
mod requirements;
mod version;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use self::requirements::Requirements;
use super::{Ecosystem, Env, Installation, Step, env, version_in};
use crate::sandbox::inside;
use crate::toolchain::{Demand, Kit};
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
    }

    fn kit(&self) -> Kit {
        version::kit()
    }

    fn demand(&self, tree: &Tree, dir: &Utf8Path) -> Option<Demand> {
        version::demand(tree, dir)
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

    /// `-I` keeps a `pip.py` in the project from being run, and wheels need no `setup.py`.
    fn fetch(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let Requirements { published, pins, .. } = Requirements::of(tree, dir);
        let cache = format!("--cache-dir={}/pip", inside::DOWNLOADS);
        let mut install =
            pip_install(dir, [&cache, "--only-binary=:all:", "--constraint=/tmp/pins", "--", "pytest", "installer"]);
        install.argv.splice(0..0, ["sh", "-c", r#"printenv PINS >/tmp/pins; exec "$@""#, "sh"].map(String::from));
        install.argv.extend(published);
        vec![
            Step::new(dir, ["python3", "-I", "-m", "venv", "--without-pip", environment(dir).as_str()]),
            // pip starts itself again without `-I`, and would then load a `sitecustomize.py` from the project.
            install.with([("PINS", &pins.join("\n")), ("PYTHONPATH", "")]),
        ]
    }

    fn registry(&self, tree: &Tree, dir: &Utf8Path) -> Option<(&'static str, String)> {
        Some(("PIP_INDEX_URL", index::named_by(tree, dir)?))
    }

    fn installation(&self, _: &Tree, dir: &Utf8Path) -> Option<Installation> {
        let environment = environment(dir).strip_prefix(inside::BUILD).ok()?.into();
        Some(Installation { in_build: vec![environment], ..Default::default() })
    }

    /// Gives the project, and its siblings, their metadata, their entry points and their compiled extensions.
    fn install(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let editable = |package: &Utf8PathBuf| {
            let mut step = Step::new(
                package,
                [
                    environment(dir).join("bin/python").as_str(),
                    "-I",
                    &format!("{}/breaker_install.py", inside::HARNESS),
                ],
            );
            step.argv.extend(requirements::build_backend(tree, package));
            step
        };
        let Requirements { local, unobtainable, .. } = Requirements::of(tree, dir);
        let complaint = r#"echo "$0 is not installed: only a package from an index can be"; exit 1"#;
        let complaints = unobtainable.iter().map(|requirement| Step::new(dir, ["sh", "-c", complaint, requirement]));
        local.iter().map(editable).chain(complaints).collect()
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

fn environment(dir: &Utf8Path) -> Utf8PathBuf {
    Utf8Path::new(inside::BUILD).join("python").join(dir).join("venv")
}

fn pip_install<'a>(dir: &Utf8Path, arguments: impl IntoIterator<Item = &'a str>) -> Step {
    let mut step = Step::new(
        dir,
        ["python3", "-I", "-m", "pip", "--python", environment(dir).join("bin/python").as_str(), "install"],
    );
    step.argv.extend(arguments.into_iter().map(str::to_owned));
    step
}
