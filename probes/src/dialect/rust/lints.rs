//! Lets a written test build in a project that turns lints into errors.

use breaker_runners::Tree;
use camino::Utf8Path;
use itertools::Itertools;

/// What a test starts with, if the project denies or forbids any lint.
pub(super) fn header(tree: &Tree, dir: &Utf8Path) -> Option<String> {
    let texts = |name: &str| dir.ancestors().filter_map(|dir| tree.text(dir.join(name))).join("\n");
    header_for(&texts("Cargo.toml"), &(texts(".cargo/config.toml") + &texts(".cargo/config")))
}

/// A lint that is denied by name must be allowed by name, and to allow one that is forbidden is itself an error.
fn header_for(manifests: &str, configs: &str) -> Option<String> {
    let (mut levels, mut section) = (Vec::new(), "");
    for line in manifests.lines().map(str::trim) {
        match line.split_once('=') {
            _ if line.starts_with('[') => section = line,
            Some((lint, level)) if section.contains("lints.rust]") && !line.starts_with('#') => {
                levels.push((lint.trim(), level));
            }
            _ => {}
        }
    }
    let flags = configs.lines().filter(|line| !line.trim_start().starts_with('#'));
    let flags = flags.flat_map(|line| line.split([' ', ',', '"', '\'', '[', ']', '='])).filter(|word| !word.is_empty());
    for (flag, next) in flags.chain([""]).tuple_windows() {
        for (level, short) in [("deny", "-D"), ("forbid", "-F")] {
            let joined = flag.strip_prefix(short).or((flag.strip_prefix("--") == Some(level)).then_some(""));
            levels.extend(joined.map(|lint| (if lint.is_empty() { next } else { lint }, level)));
        }
    }
    let at = |wanted: &str| {
        let lints = levels.iter().filter(|(_, level)| level.contains(wanted)).map(|(lint, _)| lint.replace('-', "_"));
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
        assert_eq!(header_for(manifest, config).as_deref(), Some(expected));
        assert_eq!(header_for("[package]\nname = \"deny\"", ""), None);
    }
}
