//! What a `package.json` declares.

use std::collections::BTreeMap;

use camino::Utf8Path;
use serde::Deserialize;

use crate::files::Tree;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PackageJson {
    pub name: Option<String>,
    pub main: Option<String>,
    pub exports: serde_json::Value,
    package_manager: Option<String>,
    dev_engines: serde_json::Value,
    pub workspaces: serde_json::Value,
    pub scripts: BTreeMap<String, String>,
    dependencies: BTreeMap<String, String>,
    dev_dependencies: BTreeMap<String, String>,
    peer_dependencies: BTreeMap<String, String>,
}

impl PackageJson {
    pub(crate) fn read(tree: &Tree, dir: &Utf8Path) -> Self {
        tree.text(dir.join("package.json")).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// The name and the version of the package manager that it asks for. Of a range, the major version.
    pub(super) fn manager(&self) -> (String, String) {
        let wanted = &self.dev_engines["packageManager"];
        let [name, range] =
            ["name", "version"].map(|key| wanted.get(0).unwrap_or(wanted)[key].as_str().unwrap_or_default());
        let least = range.trim_start_matches(['^', '~', '>', '=', ' ']);
        let version = if least == range { range } else { least.split(['.', ' ']).next().unwrap_or_default() };
        let exact = self.package_manager.as_deref().and_then(|declared| declared.split('+').next()?.split_once('@'));
        // Yarn with no version is told by its files.
        let (name, version) =
            exact.or((name != "yarn" || !version.is_empty()).then_some((name, version))).unwrap_or_default();
        (name.to_owned(), version.to_owned())
    }

    pub(super) fn dependency_names(&self) -> impl Iterator<Item = &String> {
        self.dependencies.keys().chain(self.dev_dependencies.keys()).chain(self.peer_dependencies.keys())
    }

    pub(super) fn has_dependencies(&self) -> bool {
        self.dependency_names().next().is_some()
    }
}

pub(crate) fn depends_on(tree: &Tree, dir: &Utf8Path, package: &str) -> bool {
    dir.ancestors().any(|dir| PackageJson::read(tree, dir).dependency_names().any(|name| name == package))
}

pub(super) fn needs_packages(tree: &Tree, dir: &Utf8Path) -> bool {
    dir.ancestors().any(|dir| PackageJson::read(tree, dir).has_dependencies())
}
