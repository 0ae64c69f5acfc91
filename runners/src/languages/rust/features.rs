//! Which of a Cargo package's features to turn on for a change.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use toml::{Table, Value};

use super::manifest::CargoManifest;
use crate::ecosystem::BuildSwitches;
use crate::files::Tree;

pub(crate) struct Features {
    manifest: Table,
    /// With what each turns on. An optional dependency is a feature too, unless one names it with `dep:`.
    all: BTreeMap<String, Vec<String>>,
}

impl Features {
    pub(crate) fn read(tree: &Tree, dir: &Utf8Path) -> Self {
        let manifest: Table = tree.toml(dir.join("Cargo.toml")).unwrap_or_default();
        let entries = |key| manifest.get(key).and_then(Value::as_table).into_iter().flatten();
        let mut all: BTreeMap<_, _> = entries("features").map(|(name, list)| (name.clone(), names(list))).collect();
        let explicit: BTreeSet<String> = all.values().flatten().cloned().collect();
        let optional = entries("dependencies").filter(|(name, entry)| {
            entry.get("optional").and_then(Value::as_bool) == Some(true) && !explicit.contains(&format!("dep:{name}"))
        });
        for (name, _) in optional {
            all.entry(name.clone()).or_default();
        }
        Self { manifest, all }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.all.contains_key(name)
    }

    /// `name`, and all that it turns on.
    fn implied_by<'a>(&'a self, name: &'a str) -> BTreeSet<&'a str> {
        let (mut pending, mut found) = (vec![name], BTreeSet::new());
        while let Some(name) = pending.pop() {
            if found.insert(name) {
                pending.extend(self.all.get(name).into_iter().flatten().map(String::as_str));
            }
        }
        found
    }

    /// Those without which a changed program is not built at all.
    fn required_by_programs(&self, tree: &Tree, dir: &Utf8Path, changed: &[Utf8PathBuf]) -> Vec<String> {
        let roots = CargoManifest::read(tree, dir).binaries(tree, dir);
        let declared = self.manifest.get("bin").and_then(Value::as_array).into_iter().flatten();
        let is_changed = |program: &&Value| {
            let name = program.get("name").and_then(Value::as_str);
            roots.iter().any(|(own, root)| Some(own.as_str()) == name && changed.contains(root))
        };
        declared.filter(is_changed).filter_map(|program| program.get("required-features")).flat_map(names).collect()
    }
}

fn names(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map_into().collect()
}

/// Those of `wanted` that are off by default. Both sides must be built alike, or a feature's own effect would look like the change's.
pub(super) fn to_turn_on(
    base: &Tree,
    head: &Tree,
    dir: &Utf8Path,
    changed: &[Utf8PathBuf],
    BuildSwitches { wanted, refused }: &BuildSwitches,
) -> Vec<String> {
    let (old, new) = (Features::read(base, dir), Features::read(head, dir));
    let wanted = wanted.iter().cloned().chain(new.required_by_programs(head, dir, changed)).collect_vec();
    let alters_a_dependency = |implied: &&str| {
        let dependency = implied.split_once('/').map(|(dependency, _)| dependency.trim_end_matches('?'));
        dependency.is_some_and(|name| old.manifest.get("dependencies").is_some_and(|all| all.get(name).is_some()))
    };
    let with_old_ones = |name: &String| match new.implied_by(name) {
        implied if implied.iter().any(|it| refused.contains(*it)) => Vec::new(),
        _ if old.has(name) => vec![name.clone()],
        implied if implied.iter().any(alters_a_dependency) => Vec::new(),
        implied => implied.into_iter().filter(|it| it == name || old.has(it)).map_into().collect(),
    };
    // One that head no longer has by default is a loss, which turning it on would hide.
    let by_default = &new.implied_by("default") | &old.implied_by("default");
    let all = wanted.iter().filter(|name| new.has(name)).flat_map(with_old_ones);
    all.filter(|name| !by_default.contains(name.as_str())).sorted().dedup().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Folder;

    #[test]
    fn a_feature_is_turned_on_only_where_both_sides_are_then_built_alike() {
        let scratch = tempfile::tempdir().unwrap();
        let [base, head] = ["base", "head"].map(|side| Folder::create(scratch.path().join(side)).unwrap());
        let old = "[package]\r\nname = 'a'\r\n[[bin]]\nname = 'a'\nrequired-features = ['cli']\n\
                   [dependencies]\njson = '1'\nrand = { version = '1', optional = true }\n\
                   [features]\ndefault = ['std']\nstd = ['alloc']\nalloc = []\nstrict = []\ncli = []\n";
        base.write("Cargo.toml", old).unwrap();
        head.write("Cargo.toml", format!("{old}full = ['strict']\nordered = ['json/order']")).unwrap();
        head.write("src/main.rs", "").unwrap();
        let names = |list: &str| list.split_whitespace().map(String::from).collect();
        let switches = |wanted, refused| BuildSwitches { wanted: names(wanted), refused: names(refused) };
        let on = |changed, wanted, refused| to_turn_on(&base, &head, "".into(), changed, &switches(wanted, refused));
        assert_eq!(on(&[], "alloc rand full ordered misspelt", ""), ["full", "rand", "strict"]);
        assert_eq!(on(&[], "rand full", "strict"), ["rand"]);
        let program = ["src/main.rs".into()];
        assert_eq!(on(&program, "", ""), ["cli"]);
        head.write("Cargo.toml", old.replace("['std']", "[]")).unwrap();
        assert_eq!(on(&[], "alloc", ""), [""; 0]);
    }
}
