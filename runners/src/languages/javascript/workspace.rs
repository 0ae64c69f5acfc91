//! Which packages are installed together, and which of them one package needs.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::package_json::PackageJson;
use crate::files::Tree;

#[derive(Default, Deserialize)]
#[serde(default)]
struct PnpmWorkspace {
    packages: Vec<String>,
}

/// The folder in which the package's dependencies are installed.
pub(super) fn root_of(tree: &Tree, dir: &Utf8Path) -> Utf8PathBuf {
    let workspace = dir.ancestors().skip(1).find(|root| is_member(&patterns(tree, root), root, dir));
    let installer = || dir.ancestors().find(|dir| PackageJson::read(tree, dir).has_dependencies());
    workspace.or_else(installer).unwrap_or(dir).to_owned()
}

/// The members that the package depends on, directly or not, each after those that it depends on.
pub(super) fn siblings_needed_by(tree: &Tree, root: &Utf8Path, dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    let members = members(tree, root).into_iter().filter(|member| member != dir);
    let mut unvisited = members.filter_map(|member| Some((PackageJson::read(tree, &member).name?, member))).collect();
    let mut order = Vec::new();
    visit(tree, dir, &mut unvisited, &mut order);
    order
}

pub(super) fn members(tree: &Tree, root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let patterns = patterns(tree, root);
    let files = if patterns.is_empty() { Vec::new() } else { tree.files() };
    let dirs = files.iter().filter(|file| file.file_name() == Some("package.json")).filter_map(|file| file.parent());
    dirs.filter(|dir| is_member(&patterns, root, dir)).map(Utf8Path::to_owned).collect()
}

fn visit(tree: &Tree, dir: &Utf8Path, unvisited: &mut BTreeMap<String, Utf8PathBuf>, order: &mut Vec<Utf8PathBuf>) {
    for name in PackageJson::read(tree, dir).dependency_names() {
        if let Some(sibling) = unvisited.remove(name) {
            visit(tree, &sibling, unvisited, order);
            order.push(sibling);
        }
    }
}

fn patterns(tree: &Tree, root: &Utf8Path) -> Vec<String> {
    let yaml = tree.text(root.join("pnpm-workspace.yaml"));
    let listed: PnpmWorkspace = yaml.and_then(|yaml| serde_saphyr::from_str(&yaml).ok()).unwrap_or_default();
    let declared = PackageJson::read(tree, root).workspaces;
    let declared = declared.get("packages").unwrap_or(&declared).as_array().into_iter().flatten();
    let all = listed.packages.into_iter().chain(declared.filter_map(|pattern| pattern.as_str().map(str::to_owned)));
    all.filter(|pattern| !pattern.is_empty()).collect()
}

fn is_member(patterns: &[String], root: &Utf8Path, dir: &Utf8Path) -> bool {
    let matches = |pattern: &str| {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        let glob = globset::GlobBuilder::new(pattern).literal_separator(true).build();
        glob.is_ok_and(|glob| dir.strip_prefix(root).is_ok_and(|inner| glob.compile_matcher().is_match(inner)))
    };
    patterns.iter().any(|pattern| matches(pattern))
        && !patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(matches)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn siblings_come_after_what_they_need_even_in_a_circle() {
        let (_scratch, tree) = scratch_folder(&[]);
        tree.write(
            "pnpm-workspace.yaml",
            "packages:\r\n  - 'libs/*' # ours\r\n  - '!libs/old'\r\ncatalog:\r\n  a: 1\r\n",
        )
        .unwrap();
        for (name, needs) in [("app", "mid"), ("mid", "low"), ("low", "app"), ("idle", "low"), ("old", "low")] {
            let manifest = format!(r#"{{"name": "{name}", "dependencies": {{"{needs}": "*"}}}}"#);
            tree.write(format!("libs/{name}/package.json"), manifest).unwrap();
        }
        assert_eq!(siblings_needed_by(&tree, "".into(), "libs/app".into()), ["libs/low", "libs/mid"]);
        assert_eq!(["libs/app", "libs/old"].map(|dir| root_of(&tree, dir.into())), ["", "libs/old"]);
    }

    #[test]
    fn pnpm_may_list_its_packages_in_any_way_that_yaml_allows() {
        let (_scratch, tree) = scratch_folder(&[]);
        for yaml in [
            "packages: ['a/*','{b, c}#']",
            "\u{feff}packages: [\r\n  a/*,\r\n  \"{b, c}#\"\r\n]\r\n",
            "---\n\"packages\":\n- a/* # ours\n- '{b, c}#'\ncatalog:\n  a: 1",
        ] {
            tree.write("pnpm-workspace.yaml", yaml).unwrap();
            assert_eq!(patterns(&tree, "".into()), ["a/*", "{b, c}#"], "{yaml}");
        }
    }
}
