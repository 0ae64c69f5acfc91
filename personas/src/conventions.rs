//! What a project says about how it wants things done.

use breaker_change::{Document, looks_secret};
use breaker_models::BYTES_PER_TOKEN;
use breaker_runners::Tree;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::context::ContextWindow;

const MAX_TOKENS: usize = 5000;
/// In the order in which they get room: instructions for agents, editor rules and style guides, and lint settings. A
/// folder stands for the files in it. Letter case is ignored.
const KINDS: [&str; 3] = [
    "CLAUDE.md AGENTS.md",
    ".cursorrules .cursor/rules .windsurfrules .github/copilot-instructions.md STYLE.md STYLEGUIDE.md \
     STYLE_GUIDE.md docs/style.md CONTRIBUTING.md .editorconfig",
    "clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml ruff.toml .ruff.toml .flake8 biome.json \
     eslint.config.js eslint.config.mjs .eslintrc.json .prettierrc .golangci.yml .rubocop.yml",
];

/// Those in the folders that hold `paths`, and above. Also names the ones that did not fit whole.
pub fn conventions(tree: &Tree, paths: &[Utf8PathBuf], context: ContextWindow) -> (Vec<Document>, Vec<String>) {
    let dirs = paths.iter().filter(|path| path.is_relative()).flat_map(|path| path.ancestors().skip(1));
    let dirs = dirs.chain([Utf8Path::new("")]).unique().sorted_by_key(|dir| dir.iter().count()).collect_vec();
    let places = KINDS.iter().flat_map(|kind| dirs.iter().cartesian_product(kind.split(' ')));
    // Not through a link, which could give a secret a harmless name.
    let files = places.flat_map(|(dir, name)| files_at(tree, &dir.join(name)));
    let files = files.filter(|path| !path.ancestors().any(|part| tree.is_link(part)));
    let texts = tree.texts(files).filter(|(path, text)| !looks_secret(path, text));
    let (mut room, mut shown, mut cut) = (MAX_TOKENS.min(context.tokens / 8) * BYTES_PER_TOKEN, Vec::new(), Vec::new());
    // One is often a copy of another.
    for (path, text) in texts.unique_by(|(_, text)| text.clone()) {
        let start = &text[..text.floor_char_boundary(room)];
        room -= start.len();
        cut.extend((start.len() < text.len()).then(|| path.to_string()));
        shown.extend((!start.trim().is_empty()).then(|| Document { name: path.into(), text: start.to_owned() }));
    }
    (shown, cut)
}

fn files_at(tree: &Tree, wanted: &Utf8Path) -> Vec<Utf8PathBuf> {
    let (dir, name) = (wanted.parent().unwrap_or(wanted), wanted.file_name().unwrap_or_default());
    let found = tree.names(dir).into_iter().filter(|other| other.eq_ignore_ascii_case(name)).map(|name| dir.join(name));
    let with_contents = |path: Utf8PathBuf| {
        tree.names(&path).into_iter().map(|name| path.join(name)).chain([path.clone()]).collect_vec()
    };
    found.flat_map(with_contents).collect()
}
