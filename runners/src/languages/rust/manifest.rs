//! What `Cargo.toml` says of a package's targets, and the edits that one test is built with.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Deserialize;
use toml::{Table, Value};

use crate::files::Tree;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct CargoManifest {
    package: Package,
    lib: Option<Target>,
    bin: Vec<Target>,
    test: Vec<Target>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Package {
    name: String,
    autotests: Option<bool>,
}

#[derive(Deserialize)]
struct Target {
    name: Option<String>,
    path: Option<Utf8PathBuf>,
}

impl CargoManifest {
    pub(super) fn read(tree: &Tree, dir: &Utf8Path) -> Self {
        tree.toml(dir.join("Cargo.toml")).unwrap_or_default()
    }

    /// The library's name as Rust code spells it, if the package has one.
    pub(super) fn library(&self, tree: &Tree, dir: &Utf8Path) -> Option<String> {
        let name = self.lib.as_ref().and_then(|lib| lib.name.as_ref()).unwrap_or(&self.package.name);
        (self.lib.is_some() || tree.is_file(dir.join("src/lib.rs"))).then(|| name.replace('-', "_"))
    }

    /// Each binary's name and root file.
    pub(super) fn binaries(&self, tree: &Tree, dir: &Utf8Path) -> Vec<(String, Utf8PathBuf)> {
        let mut binaries: Vec<_> =
            self.bin.iter().filter_map(|bin| Some((bin.name.clone()?, dir.join(bin.path.as_ref()?)))).collect();
        let folder = dir.join("src/bin");
        let discovered = tree.files().into_iter().filter_map(|file| {
            let name = match file.strip_prefix(&folder).ok()?.iter().collect::<Vec<_>>()[..] {
                [name] => name.strip_suffix(".rs")?,
                [name, "main.rs"] => name,
                _ => return None,
            };
            Some((name.to_owned(), file))
        });
        for (name, file) in [(self.package.name.clone(), dir.join("src/main.rs"))].into_iter().chain(discovered) {
            if tree.is_file(&file) && !binaries.iter().any(|(_, known)| *known == file) {
                binaries.push((name, file));
            }
        }
        binaries
    }

    /// Cargo's options for the targets that may compile the tests in `file`.
    pub(super) fn test_targets_of(&self, tree: &Tree, dir: &Utf8Path, file: &Utf8Path) -> Vec<String> {
        let declared =
            self.test.iter().filter_map(|test| Some((test.name.clone()?, dir.join(test.path.as_ref()?)))).collect_vec();
        let discovered = tree.names(dir.join("tests")).into_iter().map(|name| match name.strip_suffix(".rs") {
            Some(stem) => (stem.to_owned(), dir.join("tests").join(&name)),
            None => (name.clone(), dir.join("tests").join(name).join("main.rs")),
        });
        let is_listed =
            |name: &String| self.discovers_tests() || self.test.iter().any(|test| test.name.as_ref() == Some(name));
        let discovered = discovered.filter(|(name, root)| {
            is_listed(name) && tree.is_file(root) && declared.iter().all(|(_, known)| known != root)
        });
        let option = |kind: &str, (name, root): (String, Utf8PathBuf)| (format!("--{kind}={name}"), root);
        let library_root =
            dir.join(self.lib.as_ref().and_then(|lib| lib.path.as_deref()).unwrap_or("src/lib.rs".into()));
        let roots = (declared.iter().cloned().chain(discovered).map(|test| option("test", test)))
            .chain(self.binaries(tree, dir).into_iter().map(|binary| option("bin", binary)))
            .chain(self.library(tree, dir).map(|_| ("--lib".to_owned(), library_root)))
            .collect_vec();
        if let Some((target, _)) = roots.iter().find(|(_, root)| root == file) {
            return vec![target.clone()];
        } else if file.parent() == Some(&dir.join("tests")) && !tree.exists(file) {
            return vec![format!("--test={}", file.file_stem().unwrap_or_default())];
        }
        // Otherwise it is a module of each root above it that names its first step down.
        let declares = |root: &Utf8PathBuf| {
            let step = root.parent().and_then(|folder| file.strip_prefix(folder).ok()?.iter().next());
            step.is_some_and(|step| {
                tree.text(root).unwrap_or_default().contains(&format!("mod {}", step.trim_end_matches(".rs")))
            })
        };
        let named = roots.iter().filter(|(_, root)| declares(root)).map(|(target, _)| target.clone()).collect_vec();
        let is_in_library = |(target, root): &&(String, Utf8PathBuf)| {
            target == "--lib" && root.parent().is_some_and(|folder| file.starts_with(folder))
        };
        let library = roots.iter().filter(is_in_library).map(|(target, _)| target.clone());
        if named.is_empty() { library.collect() } else { named }
    }

    pub(super) fn discovers_tests(&self) -> bool {
        self.package.autotests != Some(false)
    }
}

/// Drops the development dependencies that `code` does not name. Cargo builds them all for any test, and a benchmark
/// framework takes longer than most projects do. Returns `None` if nothing needs to change.
pub(crate) fn without_unused_dev_dependencies(manifest: &str, code: &str) -> Option<String> {
    let original: Table = manifest.parse().ok()?;
    let mut manifest = original.clone();
    // What the manifest mentions elsewhere may be there to switch on a feature, of ours or of a real dependency.
    let mut rest = original.clone();
    each_section(&mut rest, |section| section.clear());
    let rest = rest.to_string();
    each_section(&mut manifest, |section| {
        section.retain(|name, entry| {
            entry.get("path").is_some() || names(&rest, name) || names(code, &name.replace('-', "_"))
        });
    });
    (manifest != original).then(|| manifest.to_string())
}

/// No attribute can lift a lint that the manifest forbids, and one that it denies would have to be named.
pub(crate) fn without_lints(manifest: &str) -> Option<String> {
    let mut manifest: Table = manifest.parse().ok()?;
    manifest.remove("lints").map(|_| manifest.to_string())
}

fn names(text: &str, name: &str) -> bool {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_' && letter != '-').any(|word| word == name)
}

fn each_section(manifest: &mut Table, mut edit: impl FnMut(&mut Table)) {
    let mut edit_in =
        |table: &mut Table| table.get_mut("dev-dependencies").and_then(Value::as_table_mut).map(&mut edit);
    edit_in(manifest);
    let targets = manifest.get_mut("target").and_then(Value::as_table_mut).into_iter().flatten();
    for target in targets.filter_map(|(_, target)| target.as_table_mut()) {
        edit_in(target);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_nothing_names_is_dropped() {
        let manifest = "[dependencies]\nserde = '1'\n[features]\nslow = ['rand/std']\n\
                        [dev-dependencies]\nserde = { version = '1', features = ['derive'] }\nrand = '1'\nserde-test = '1'\n\
                        helpers = { path = 'helpers' }\ncriterion = '1'\n[target.'cfg(unix)'.dev-dependencies]\nnix = '1'";
        let pruned = without_unused_dev_dependencies(manifest, "use serde_test::Token; // unix").unwrap();
        let kept: Table = pruned.parse().unwrap();
        assert_eq!(
            kept["dev-dependencies"].as_table().unwrap().keys().collect::<Vec<_>>(),
            ["helpers", "rand", "serde", "serde-test"]
        );
        assert!(!pruned.contains("nix = "));
    }
}
