//! Where Node's versions are, and which of them a project asks for.

use camino::Utf8Path;
use serde_json::Value;

use crate::files::Tree;
use crate::toolchain::{ReleaseScheme, ToolchainSpec, VersionRange, WantedVersions};

pub(super) const TOOLCHAIN: ToolchainSpec = ToolchainSpec {
    locating_arguments: &["--print", "process.execPath"],
    image: Some("node:lts"),
    releases: Some(ReleaseScheme { name: "node", oldest: "18", known: "24" }),
    other_versions: &[
        "~/.nvm/versions/node/*/bin/node",
        "~/.local/share/fnm/node-versions/*/installation/bin/node",
        "~/.volta/tools/image/node/*/bin/node",
        "~/.local/share/mise/installs/node/*/bin/node",
        "~/.asdf/installs/nodejs/*/bin/node",
        "/opt/hostedtoolcache/node/*/x64/bin/node",
    ],
    ..ToolchainSpec::of("node")
};

/// A package says what its users need, and its workspace what the tools do.
pub(super) fn wanted_versions(tree: &Tree, dir: &Utf8Path) -> Option<WantedVersions> {
    let stated_in = |dir: &Utf8Path| {
        let manifest: Value = serde_json::from_str(&tree.text(dir.join("package.json"))?).ok()?;
        VersionRange::parse(manifest["engines"]["node"].as_str()?)
    };
    dir.ancestors().filter_map(stated_in).reduce(|all, one| all.and(&one)).map(WantedVersions::from)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn a_package_and_its_workspace_both_count() {
        let (_scratch, tree) = scratch_folder(&[("lib/package.json", r#"{"engines": ["node"]}"#)]);
        assert_eq!(wanted_versions(&tree, "lib".into()), None);
        tree.write("package.json", "\u{feff}{\r\n\"engines\": {\"node\": \">=22\"}}").unwrap();
        tree.write("lib/package.json", r#"{"engines": {"node": "<25"}}"#).unwrap();
        assert_eq!(wanted_versions(&tree, "lib".into()).unwrap().required.to_string(), "<25 and >=22");
    }
}
