//! What Cargo's manifests and settings mean for a test: the edition, the names of crates, and the lints that are errors.

use breaker_runners::Tree;
use camino::Utf8Path;
use itertools::Itertools;
use toml::Value;

fn setting(manifest: &str, keys: &[&str]) -> Option<Value> {
    keys.iter().try_fold(&Value::Table(manifest.parse().ok()?), |table, key| table.get(key)).cloned()
}

pub(crate) fn is_first_edition(tree: &Tree, dir: &Utf8Path) -> bool {
    let edition = setting(&tree.text(dir.join("Cargo.toml")).unwrap_or_default(), &["package", "edition"]);
    edition.is_none_or(|edition| edition.as_str() == Some("2015"))
}

/// Those of the whole repository, as paths spell them.
pub(crate) fn crate_names(tree: &Tree) -> impl Iterator<Item = String> {
    let manifests = tree.texts(tree.files().into_iter().filter(|path| path.file_name() == Some("Cargo.toml")));
    let names = manifests.flat_map(|(_, text)| ["package", "lib"].map(|table| setting(&text, &[table, "name"])));
    names.filter_map(|name| Some(name?.as_str()?.replace('-', "_")))
}

/// What a test starts with, if the project denies or forbids any lint.
pub(crate) fn lint_header(tree: &Tree, dir: &Utf8Path) -> Option<String> {
    let texts = |name: &str| dir.ancestors().filter_map(|dir| tree.text(dir.join(name))).collect_vec();
    header_for(&texts("Cargo.toml"), &[texts(".cargo/config.toml"), texts(".cargo/config")].concat().join("\n"))
}

/// A lint that is denied by name must be allowed by name, and to allow one that is forbidden is itself an error.
fn header_for(manifests: &[String], configs: &str) -> Option<String> {
    let tables = manifests.iter().cartesian_product([&["lints", "rust"][..], &["workspace", "lints", "rust"]]);
    let tables = tables.filter_map(|(text, keys)| setting(text, keys)?.as_table().cloned()).collect_vec();
    let lints =
        tables.iter().flatten().filter_map(|(lint, it)| Some((&**lint, it.get("level").unwrap_or(it).as_str()?)));
    let mut levels = lints.collect_vec();
    let flags = configs.lines().filter(|line| !line.trim_start().starts_with('#'));
    let flags = flags.flat_map(|line| line.split([' ', ',', '"', '\'', '[', ']', '='])).filter(|word| !word.is_empty());
    for (flag, next) in flags.chain([""]).tuple_windows() {
        for (level, short) in [("deny", "-D"), ("forbid", "-F")] {
            let joined = flag.strip_prefix(short).or((flag.strip_prefix("--") == Some(level)).then_some(""));
            levels.extend(joined.map(|lint| (if lint.is_empty() { next } else { lint }, level)));
        }
    }
    let at = |wanted: &str| {
        let lints = levels.iter().filter(|(_, level)| *level == wanted).map(|(lint, _)| lint.replace('-', "_"));
        lints.filter(|lint| lint.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')).collect_vec()
    };
    let (denied, forbidden) = (at("deny"), at("forbid"));
    let allowed = denied.iter().filter(|lint| !forbidden.contains(lint)).sorted().dedup().join(", ");
    let attribute = if allowed.is_empty() { String::new() } else { format!("#![allow({allowed})]\n") };
    (denied.len() + forbidden.len() > 0).then(|| format!("//! A regression test.\n{attribute}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn denied_lints_are_allowed_by_name_and_forbidden_ones_never() {
        let manifest = "[workspace.lints.rust]\nunsafe_code = \"forbid\"\nunused = { level = \"deny\", priority = -1 }\n\
                        dead_code = \"warn\"\n[lints.clippy]\nall = \"deny\"";
        let config = "[build]\nrustflags = [\"-D\", \"warnings\", \"-Dtrivial-casts\"]";
        let expected = "//! A regression test.\n#![allow(trivial_casts, unused, warnings)]\n";
        assert_eq!(header_for(&[manifest.to_owned()], config).as_deref(), Some(expected));
        assert_eq!(header_for(&["[package]\nname = \"deny\"".to_owned()], ""), None);
    }
}
