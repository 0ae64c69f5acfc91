//! What head's fetch is shown of the package managers' settings.

use std::path::Path;

use itertools::Itertools;

use crate::files::Tree;

/// The keys of `pnpm-workspace.yaml` that say what is installed. The rest may say from where, or with which plug-ins.
const PNPM_MANIFEST_KEYS: &[&str] =
    &["packages", "catalog", "catalogs", "overrides", "packageExtensions", "patchedDependencies"];

/// Base's file, but for what in it belongs to the manifest or would load head's code.
pub(super) fn setting_for_head(path: &Path, base: &Tree, head: &Tree) -> Option<Vec<u8>> {
    let blocks = |text: Option<String>, wanted: &dyn Fn(&str, &str) -> bool| {
        Some(yaml_blocks(&text?).into_iter().filter(|(key, block)| wanted(key, block)).map(|(_, block)| block).join(""))
    };
    let text = match path.file_name()?.to_str()? {
        // A file that is as base has it must stay so, or head could not be given base's installation.
        "pnpm-workspace.yaml" if head.bytes(path) != base.bytes(path) => {
            let steering = blocks(base.text(path), &|key, _| !PNPM_MANIFEST_KEYS.contains(&key));
            // A variable could carry a credential off in an address.
            let manifest =
                blocks(head.text(path), &|key, block| PNPM_MANIFEST_KEYS.contains(&key) && !block.contains("${"))?;
            steering.unwrap_or_default() + &manifest
        }
        ".yarnrc.yml" => blocks(base.text(path), &|key, _| key != "plugins")?,
        _ => return base.bytes(path),
    };
    Some(text.into_bytes())
}

/// Each top-level key, with all its lines.
fn yaml_blocks(text: &str) -> Vec<(&str, String)> {
    let mut blocks = Vec::<(&str, String)>::new();
    for line in text.split(['\n', '\r']) {
        if !line.is_empty() && !line.starts_with([' ', '#']) && !line.starts_with("- ") {
            blocks.push((line.split(':').next().unwrap_or_default(), String::new()));
        }
        if let Some((_, block)) = blocks.last_mut() {
            block.extend([line, "\n"]);
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::{Folder, decode};

    #[test]
    fn head_chooses_versions_but_not_where_they_come_from() {
        let scratch = tempfile::tempdir().unwrap();
        let [base, head] = ["base", "head"].map(|side| Folder::create(scratch.path().join(side)).unwrap());
        let path = Path::new("pnpm-workspace.yaml");
        base.write(path, "registry: ours\ncatalog:\n  a: 1").unwrap();
        head.write(path, "catalog:\n  a: 2\rregistry: theirs\noverrides:\n  b: theirs/${TOKEN}").unwrap();
        assert_eq!(decode(&setting_for_head(path, &base, &head).unwrap()), "registry: ours\ncatalog:\n  a: 2\n");
        head.write(path, base.bytes(path).unwrap()).unwrap();
        assert_eq!(setting_for_head(path, &base, &head), base.bytes(path));
    }
}
