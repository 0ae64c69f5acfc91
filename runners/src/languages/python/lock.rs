//! The versions in `uv.lock`, `poetry.lock` or `pdm.lock`.

use camino::Utf8Path;
use itertools::Itertools;
use toml::Value;

use super::need::only_if;
use crate::files::{Tree, nearest};

/// A package that is locked at several versions is left to the installer, unless the file says where each holds.
pub(super) fn pins(tree: &Tree, dir: &Utf8Path) -> Vec<String> {
    let lock = nearest(tree, dir, &["uv.lock", "poetry.lock", "pdm.lock"]).and_then(|path| tree.toml::<Value>(path));
    let packages = lock.iter().filter_map(|lock| lock.get("package")?.as_array()).flatten();
    let is_from_an_index = |package: &&Value| {
        package.get("source").is_none_or(|source| {
            source.get("registry").is_some() || source.get("type").and_then(Value::as_str) == Some("legacy")
        })
    };
    let entries = packages.filter(is_from_an_index).filter_map(|package| {
        let markers = package.get("resolution-markers").and_then(Value::as_array).into_iter().flatten();
        let marker = markers.filter_map(Value::as_str).join(" or ");
        Some((package.get("name")?.as_str()?, (package.get("version")?.as_str()?, marker)))
    });
    let mut pins = Vec::new();
    for (name, versions) in entries.unique().into_group_map() {
        let known = versions.iter().filter(|(_, marker)| versions.len() == 1 || !marker.is_empty());
        pins.extend(known.map(|(version, marker)| only_if(&format!("{name}=={version}"), marker)));
    }
    pins.into_iter().sorted().collect()
}
