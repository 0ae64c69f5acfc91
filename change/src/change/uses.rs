//! Searches a side for the uses of changed names. Each search reads the repository once, however many names it has.

use std::collections::{BTreeSet, HashMap};

use breaker_runners::Language;
use camino::Utf8PathBuf;
use itertools::Itertools;

use super::Change;
use super::markers::StatementMarkers;
use super::versions::{FileVersion, is_interpreted};
use crate::file::{ChangedFile, Side};
use crate::symbols::ChangeKind;
use crate::syntax;
use crate::syntax::statement::RunCheck;
use crate::words::identifiers;

/// Of the statements that use a changed declaration, this many are marked.
const MAX_USES: usize = 30;

impl Change {
    /// Marks statements that name each declaration, and its methods. Those in the changed files' folders come first.
    pub(super) fn mark_uses(
        &self,
        side: Side,
        names: &BTreeSet<&str>,
        markers: &mut StatementMarkers,
    ) -> HashMap<String, Vec<String>> {
        let (tree, mut uses) = (self.tree(side), HashMap::<String, Vec<String>>::new());
        if names.is_empty() {
            return uses;
        }
        let folders: BTreeSet<_> = self.files.iter().map(|file| file.path.parent()).collect();
        let as_file = |path: &Utf8PathBuf| ChangedFile { path: path.clone(), ..Default::default() };
        let sources = tree.files().into_iter().filter(|path| !is_interpreted(path) && self.is_measured(&as_file(path)));
        for (path, text) in tree.texts(sources.sorted_by_key(|path| !folders.contains(&path.parent()))) {
            let is_wanted = |uses: &HashMap<String, Vec<String>>, word: &str| {
                names.contains(word) && uses.get(word).is_none_or(|known| known.len() < MAX_USES)
            };
            if !identifiers(&text).any(|word| is_wanted(&uses, word)) {
                continue;
            }
            let file = as_file(&path);
            let version = FileVersion::read(side, &file, &text);
            for statement in &version.statements {
                let RunCheck::Marker(marker) = &statement.run_check else { continue };
                let method = version.function_at(*statement.span.start()).filter(|it| it.lines == statement.span);
                let words = statement.tokens.iter().copied().chain(method.and_then(|method| method.owner.as_deref()));
                for name in words.filter(|word| is_wanted(&uses, word)).unique().collect_vec() {
                    uses.entry(name.to_owned()).or_default().push(markers.add(side, &path, marker));
                }
            }
        }
        uses
    }

    /// Of the private symbols that were removed, those that head's code nowhere names.
    pub(super) fn unused_private_names(&self) -> BTreeSet<&str> {
        let removed =
            self.symbols.iter().filter(|changed| changed.change_kind == ChangeKind::Removed && !changed.symbol.public);
        let languages = removed.clone().filter_map(|changed| Language::of(&changed.file)).unique().collect_vec();
        let mut names: BTreeSet<_> = removed.map(|changed| changed.symbol.name.as_str()).collect();
        let is_alike = |path: &Utf8PathBuf| {
            syntax::has_grammar(path)
                && Language::of(path).is_some_and(|own| languages.iter().any(|it| it.mixes_with(own)))
        };
        for (_, text) in self.head.texts(self.head.files().into_iter().filter(is_alike)) {
            identifiers(&text).for_each(|word| _ = names.remove(word));
            if names.is_empty() {
                break;
            }
        }
        names
    }
}
