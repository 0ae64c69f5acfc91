//! The manifest that one test is built with.

use toml::{Table, Value};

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
