//! What a Python project depends on, whether it tells pip, uv or Poetry. None of its files is executed to learn that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;
use toml::Value;

use crate::Tree;
use crate::ecosystem::nearest;

/// The usual names for what the tests need, most exact first. Only the first that exists is installed, because
/// `dev` tends to bring linters and documentation builders as well.
const TEST_GROUPS: &[&str] = &["test", "tests", "testing", "dev"];

#[derive(Default)]
pub(super) struct Requirements {
    pub published: Vec<String>,
    /// The folders of the repository's packages that are to be installed, the project's own included.
    pub local: Vec<Utf8PathBuf>,
    /// Those that are given by an address.
    pub unobtainable: Vec<String>,
    /// The lock file's versions.
    pub pins: Vec<String>,
}

struct Package<'a> {
    tree: &'a Tree,
    dir: Utf8PathBuf,
    pyproject: Value,
}

impl Requirements {
    pub(super) fn of(tree: &Tree, dir: &Utf8Path) -> Self {
        let own = Package::read(tree, dir);
        let mut found = Self { pins: pins(tree, dir), ..Default::default() };
        let for_tests = dir.ancestors().find_map(|dir| Package::read(tree, dir).for_tests());
        let mut wanted = [own.dependencies(), for_tests.unwrap_or_default()].concat();
        if own.at(&["build-system"]).is_some() {
            wanted.extend(own.build_tools());
            found.local.push(dir.to_owned());
        }
        let manifests = tree.files().into_iter().filter(|file| file.file_name() == Some("pyproject.toml"));
        let packages = manifests.filter_map(|file| Some(Package::read(tree, file.parent()?))).collect_vec();
        // The index may well have a stranger's package of such a name.
        let from_an_address = sourced(&packages, ["git", "url"]);
        let (mut siblings, mut own_extras) = (siblings(packages), BTreeSet::new());
        while let Some(requirement) = wanted.pop() {
            match siblings.get_mut(&name_of(&requirement)) {
                _ if Some(name_of(&requirement)) == own.name() => {
                    let extras = requirement.split(['[', ']']).nth(1).unwrap_or_default().split(',').map(str::trim);
                    let new = extras.filter(|extra| own_extras.insert(extra.to_string()));
                    wanted.extend(
                        new.filter_map(|extra| own.list(&["project", "optional-dependencies", extra])).flatten(),
                    );
                }
                Some(sibling) => {
                    if let Some(sibling) = sibling.take() {
                        wanted.extend([sibling.dependencies(), sibling.build_tools()].concat());
                        found.local.push(sibling.dir);
                    }
                }
                None if !requirement.starts_with("--") && requirement.contains("://")
                    || from_an_address.contains(&name_of(&requirement)) =>
                {
                    found.unobtainable.push(requirement)
                }
                None => found.published.extend(Some(requirement).filter(|requirement| is_published(requirement))),
            }
        }
        found.published = found.published.into_iter().sorted().dedup().collect();
        found
    }
}

impl<'a> Package<'a> {
    fn read(tree: &'a Tree, dir: &Utf8Path) -> Self {
        let table = tree.text(dir.join("pyproject.toml")).and_then(|text| text.parse().ok()).unwrap_or_default();
        Self { tree, dir: dir.to_owned(), pyproject: Value::Table(table) }
    }

    fn at(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().try_fold(&self.pyproject, |value, key| value.get(key))
    }

    fn name(&self) -> Option<String> {
        self.at(&["project", "name"]).or(self.at(&["tool", "poetry", "name"]))?.as_str().map(name_of)
    }

    fn dependencies(&self) -> Vec<String> {
        let poetry = self.poetry(&["tool", "poetry", "dependencies"]);
        let all =
            [self.list(&["project", "dependencies"]), poetry, self.file("requirements.txt"), self.in_setup_script()];
        all.into_iter().flatten().flatten().collect()
    }

    /// Hatchling asks for `editables` only once it runs, and by then there is no network.
    fn build_tools(&self) -> Vec<String> {
        let tools = self.list(&["build-system", "requires"]).unwrap_or_else(|| vec!["setuptools".to_owned()]);
        let editables = tools.iter().any(|tool| matches!(name_of(tool).as_str(), "hatchling" | "pdm-backend"));
        tools.into_iter().chain(editables.then(|| "editables".to_owned())).collect()
    }

    fn for_tests(&self) -> Option<Vec<String>> {
        let named = TEST_GROUPS.iter().find_map(|group| {
            self.list(&["dependency-groups", group])
                .or_else(|| self.list(&["project", "optional-dependencies", group]))
                .or_else(|| self.poetry(&["tool", "poetry", "group", group, "dependencies"]))
                .or_else(|| {
                    ["requirements-{}.txt", "{}-requirements.txt", "requirements/{}.txt"]
                        .iter()
                        .find_map(|name| self.file(&name.replace("{}", group)))
                })
        });
        named
            .or_else(|| self.list(&["tool", "uv", "dev-dependencies"]))
            .or_else(|| self.poetry(&["tool", "poetry", "dev-dependencies"]))
    }

    fn list(&self, keys: &[&str]) -> Option<Vec<String>> {
        let (mut pending, mut included, mut all) = (vec![self.at(keys)?.as_array()?], BTreeSet::new(), Vec::new());
        while let Some(items) = pending.pop() {
            all.extend(items.iter().filter_map(Value::as_str).map(|requirement| requirement.trim().to_owned()));
            let groups = items.iter().filter_map(|item| item.get("include-group")?.as_str());
            let new = groups.filter(|group| included.insert(*group));
            pending.extend(new.filter_map(|group| self.at(&["dependency-groups", group])?.as_array()));
        }
        Some(all)
    }

    fn file(&self, name: &str) -> Option<Vec<String>> {
        let read = |path: Utf8PathBuf| self.tree.text(&path).map(|text| (path, text));
        let (mut pending, mut included, mut all) = (vec![read(self.dir.join(name))?], BTreeSet::new(), Vec::new());
        while let Some((path, text)) = pending.pop() {
            // By its text, since a file that includes itself can spell its path in endless ways.
            for line in text.lines().filter(|_| !included.contains(&text)) {
                let requirement = line.split(['#', '\\']).next()?.split(" --").next()?.trim();
                match requirement.strip_prefix("-r ") {
                    Some(other) => pending.extend(read(path.with_file_name(other.trim()))),
                    None => all.push(requirement.to_owned()),
                }
            }
            included.insert(text);
        }
        Some(all)
    }

    /// Only a lower bound is kept of Poetry's ranges; its lock file has the exact versions.
    fn poetry(&self, keys: &[&str]) -> Option<Vec<String>> {
        let requirement = |(name, entry): (&String, &Value)| {
            let range = entry.get("version").unwrap_or(entry).as_str().unwrap_or("*");
            let range = match range.trim_start_matches(['^', '~']) {
                _ if range.contains(['|', '*']) => String::new(),
                lowest if lowest.starts_with(char::is_numeric) => {
                    format!("{}{lowest}", if lowest == range { "==" } else { ">=" })
                }
                _ => range.to_owned(),
            };
            let extras =
                entry.get("extras").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).join(",");
            let text = |key| entry.get(key).and_then(Value::as_str);
            let range = text("markers").map_or(range.clone(), |markers| format!("{range}; {markers}"));
            let is_wanted = name != "python"
                && text("platform").is_none_or(|platform| platform == "linux")
                && entry.get("optional").and_then(Value::as_bool) != Some(true);
            is_wanted
                .then(|| if extras.is_empty() { format!("{name}{range}") } else { format!("{name}[{extras}]{range}") })
        };
        Some(self.at(keys)?.as_table()?.iter().filter_map(requirement).collect())
    }

    /// Where they are written out in `setup.py` or `setup.cfg`.
    fn in_setup_script(&self) -> Option<Vec<String>> {
        static IN_SCRIPT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"install_requires\s*=\s*\[((?:\s*(?:"[^"]*"|'[^']*'),?)*)"#).unwrap());
        static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""([^"]*)"|'([^']*)'"#).unwrap());
        static IN_SETTINGS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^install_requires *=(.*(?:\n[ \t]+.*)*)").unwrap());
        let listed =
            |name: &str, pattern: &Regex| Some(pattern.captures(&self.tree.text(self.dir.join(name))?)?[1].to_owned());
        match listed("setup.py", &IN_SCRIPT) {
            Some(list) => Some(QUOTED.captures_iter(&list).map(|found| found.extract::<1>().1[0].to_owned()).collect()),
            None => Some(listed("setup.cfg", &IN_SETTINGS)?.lines().map(|line| line.trim().to_owned()).collect()),
        }
    }
}

/// Its name, and then the folders that it may be in.
pub(super) fn build_backend(tree: &Tree, dir: &Utf8Path) -> Vec<String> {
    let package = Package::read(tree, dir);
    let name = package.at(&["build-system", "build-backend"]).and_then(Value::as_str);
    let folders = package.list(&["build-system", "backend-path"]).unwrap_or_default();
    [name.unwrap_or("setuptools.build_meta:__legacy__").to_owned()].into_iter().chain(folders).collect()
}

/// The names that some manifest gives a source of one of these kinds.
fn sourced(packages: &[Package], kinds: [&str; 2]) -> BTreeSet<String> {
    let tables = packages.iter().flat_map(|package| {
        [["tool", "uv", "sources"], ["tool", "poetry", "dependencies"]].map(|keys| package.at(&keys))
    });
    let entries = tables.flatten().filter_map(Value::as_table).flatten();
    entries
        .filter(|(_, entry)| kinds.iter().any(|kind| entry.get(kind).is_some()))
        .map(|(name, _)| name_of(name))
        .collect()
}

/// The repository's packages that some manifest takes from the repository, by name.
fn siblings(packages: Vec<Package<'_>>) -> BTreeMap<String, Option<Package<'_>>> {
    let local = sourced(&packages, ["workspace", "path"]);
    packages
        .into_iter()
        .filter_map(|package| Some((package.name().filter(|name| local.contains(name))?, Some(package))))
        .collect()
}

/// A package that is locked at several versions, for different Pythons, is left to pip.
fn pins(tree: &Tree, dir: &Utf8Path) -> Vec<String> {
    let lock =
        nearest(tree, dir, &["uv.lock", "poetry.lock"]).and_then(|path| tree.text(path)?.parse::<toml::Table>().ok());
    let packages = lock.iter().filter_map(|lock| lock.get("package")?.as_array()).flatten();
    let versions =
        packages.filter_map(|package| Some((package.get("name")?.as_str()?, package.get("version")?.as_str()?)));
    let single = versions.into_group_map().into_iter().filter(|(_, versions)| versions.len() == 1);
    single
        .map(|(name, versions)| format!("{name}=={}", versions[0]))
        .filter(|pin| is_published(pin) && !pin.contains(char::is_whitespace))
        .sorted()
        .collect()
}

fn name_of(requirement: &str) -> String {
    let name = requirement.split(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter)).next();
    name.unwrap_or_default().to_ascii_lowercase().replace(['_', '.'], "-")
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
        let tree = crate::Folder::create(scratch.path()).unwrap();
        let pyproject = "[project]\ndependencies = ['attrs>=22', 'own @ file:///own']\n\
                         [dependency-groups]\ndev = ['sphinx']\ntest = ['freezegun']";
        tree.write("pyproject.toml", pyproject).unwrap();
        tree.write(
            "requirements.txt",
            "\u{feff}six==1.16.0 \\\r\n  --hash=sha256:0\r\n-e .\r\n./vendored\r\nown.tar.gz\r\n# note",
        )
        .unwrap();
        assert_eq!(Requirements::of(&tree, "".into()).published, ["attrs>=22", "freezegun", "six==1.16.0"]);
    }

    #[test]
    fn circles_end_and_a_workspaces_git_source_is_not_looked_for_in_the_index() {
        let scratch = tempfile::tempdir().unwrap();
        let tree = crate::Folder::create(scratch.path()).unwrap();
        tree.write("pyproject.toml", "tool.uv.sources.ours.git = 'https://example.invalid'").unwrap();
        tree.write("app/pyproject.toml", "dependency-groups.test = ['a', { include-group = 'test' }]").unwrap();
        tree.write("app/requirements.txt", "ours\n".to_owned() + &"-r ../app/requirements.txt\n".repeat(100)).unwrap();
        let Requirements { published, unobtainable, .. } = Requirements::of(&tree, "app".into());
        assert_eq!([published, unobtainable], [["a"], ["ours"]]);
    }

    #[test]
    fn poetry_and_setuptools_are_read_too() {
        let scratch = tempfile::tempdir().unwrap();
        let tree = crate::Folder::create(scratch.path()).unwrap();
        let pyproject = "[tool.poetry.dependencies]\npython = '^3.9'\na = '^1.2'\nb = { version = '2', extras = ['x'] }\n\
                         c = { version = '*', optional = true }\n[tool.poetry.group.test.dependencies]\nd = '*'";
        tree.write("pyproject.toml", pyproject).unwrap();
        tree.write("setup.py", "setup(install_requires=[\n 'e[y]>1',\n \"f\"], name='g')").unwrap();
        tree.write(
            "poetry.lock",
            "package = [{ name = 'a', version = '1.3' }, { name = 'b', version = '1' }, { name = 'b', version = '2' }]",
        )
        .unwrap();
        let Requirements { published, pins, .. } = Requirements::of(&tree, "".into());
        assert_eq!(published, ["a>=1.2", "b[x]==2", "d", "e[y]>1", "f"]);
        assert_eq!(pins, ["a==1.3"]);
    }
}
