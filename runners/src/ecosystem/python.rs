//! Python projects. Each gets a virtual environment, so that nothing installed on the host can stand in for its code.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::{Argv, Ecosystem, Env, Installation, argv, env};
use crate::sandbox::inside;
use crate::toolchain::Toolchain;
use crate::{Error, Folder, Language};

const MARKERS: &[&str] = &["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "setup.py", "requirements.txt"];
/// The usual names for what the tests need, most exact first. Only the first that exists is installed, because
/// `dev` tends to bring linters and documentation builders as well.
const TEST_GROUPS: &[&str] = &["test", "tests", "testing", "dev"];

pub(crate) struct Python;

impl Ecosystem for Python {
    fn language(&self) -> Language {
        Language::Python
    }

    fn dependency_files(&self) -> &'static [&'static str] {
        &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "uv.lock", "poetry.lock"]
    }

    fn has_project(&self, tree: &Folder, dir: &Utf8Path) -> bool {
        MARKERS.iter().any(|marker| tree.is_file(dir.join(marker)))
    }

    fn toolchain(&self) -> Result<Toolchain, Error> {
        Toolchain::locate("python3", &["-I", "-c", "import sys; print(sys._base_executable)"], None)
    }

    fn env(&self, _: &Folder, dir: &Utf8Path) -> Env {
        let project = Utf8Path::new(inside::REPO).join(dir);
        env([
            ("PYTHONPATH", &format!("{}:{}:{project}", inside::HARNESS, project.join("src"))),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
        ])
    }

    /// `-I` keeps a `pip.py` in the project from being run, and wheels need no `setup.py`.
    fn fetch(&self, tree: &Folder, dir: &Utf8Path) -> Vec<Argv> {
        let cache = format!("--cache-dir={}/pip", inside::DOWNLOADS);
        let mut install = pip_install(dir, &[&cache, "--only-binary=:all:", "--", "pytest"]);
        install.extend(requirements(tree, dir));
        vec![argv(["python3", "-I", "-m", "venv", "--without-pip", environment(dir).as_str()]), install]
    }

    fn installation(&self, _: &Folder, dir: &Utf8Path) -> Option<Installation> {
        let environment = environment(dir).strip_prefix(inside::BUILD).ok()?.into();
        Some(Installation { in_build: vec![environment], ..Default::default() })
    }

    /// Gives the project its metadata, its entry points and its compiled extensions.
    fn install(&self, tree: &Folder, dir: &Utf8Path) -> Vec<Argv> {
        let editable = || {
            pip_install(dir, &["--no-cache-dir", "--no-index", "--no-deps", "--no-build-isolation", "--editable", "."])
        };
        pyproject(tree, dir).contains_key("build-system").then(editable).into_iter().collect()
    }

    fn import_name(&self, tree: &Folder, dir: &Utf8Path, file: &Utf8Path, _: &Utf8Path) -> Option<String> {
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

pub(crate) fn interpreter(dir: &Utf8Path) -> String {
    environment(dir).join("bin/python").into()
}

fn pip_install(dir: &Utf8Path, arguments: &[&str]) -> Argv {
    let python = interpreter(dir);
    argv(["python3", "-I", "-m", "pip", "--python", &python, "install"].into_iter().chain(arguments.iter().copied()))
}

fn pyproject(tree: &Folder, dir: &Utf8Path) -> toml::Table {
    tree.text(dir.join("pyproject.toml")).and_then(|text| text.parse().ok()).unwrap_or_default()
}

fn requirements(tree: &Folder, dir: &Utf8Path) -> Vec<String> {
    let pyproject = toml::Value::Table(pyproject(tree, dir));
    let list = |keys: &[&str]| -> Option<Vec<String>> {
        let items = keys.iter().try_fold(&pyproject, |value, key| value.get(key))?.as_array()?;
        Some(items.iter().filter_map(|item| item.as_str().map(str::to_owned)).collect())
    };
    let file = |name: &str| -> Option<Vec<String>> {
        let requirement =
            |line: &str| line.split(['#', '\\']).next().and_then(|line| line.split(" --").next()).map(str::to_owned);
        Some(tree.text(dir.join(name))?.lines().filter_map(requirement).collect())
    };
    let for_tests = TEST_GROUPS.iter().find_map(|group| {
        list(&["dependency-groups", group])
            .or_else(|| list(&["project", "optional-dependencies", group]))
            .or_else(|| file(&format!("requirements-{group}.txt")))
            .or_else(|| file(&format!("{group}-requirements.txt")))
    });
    let all =
        [list(&["project", "dependencies"]), list(&["build-system", "requires"]), file("requirements.txt"), for_tests];
    all.into_iter().flatten().flatten().map(|line| line.trim().to_owned()).filter(|line| is_published(line)).collect()
}

/// A path, an address or an option would have pip build something, with the network on.
fn is_published(requirement: &str) -> bool {
    const ARCHIVES: &[&str] = &[".zip", ".tar", ".tgz", ".tbz", ".txz", ".tlz", ".whl"];
    let wanted = requirement.split(';').next().unwrap_or_default().to_ascii_lowercase();
    wanted.starts_with(char::is_alphanumeric)
        && !wanted.contains(['/', '@', ':'])
        && !ARCHIVES.iter().any(|archive| wanted.contains(archive))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_published_packages_are_fetched() {
        let scratch = tempfile::tempdir().unwrap();
        let tree = Folder::create(scratch.path()).unwrap();
        let pyproject = "[project]\ndependencies = ['attrs>=22', 'own @ file:///own']\n\
                         [dependency-groups]\ndev = ['sphinx']\ntest = ['freezegun']";
        tree.write("pyproject.toml", pyproject).unwrap();
        tree.write(
            "requirements.txt",
            "\u{feff}six==1.16.0 \\\r\n  --hash=sha256:0\r\n-e .\r\n./vendored\r\nown.tar.gz\r\n# note",
        )
        .unwrap();
        assert_eq!(requirements(&tree, "".into()), ["attrs>=22", "six==1.16.0", "freezegun"]);
    }
}
