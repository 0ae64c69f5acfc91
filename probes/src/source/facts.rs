//! Works out what the engine is told of a change, and how far each name is from it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use breaker_change::syntax::{Symbol, SymbolKind};
use breaker_change::{Change, ChangeKind, ChangedSymbol};
use itertools::Itertools;
use regex::regex;

use super::file::SourceFile;
use super::seeds;
use crate::engine::context::ChangeFacts;

/// Beyond this many calls, a name is as likely to be a namesake as a way to the change.
const MAX_DISTANCE: usize = 6;

/// `examples` are the texts of docs and tests. `is_new` says whether base's changed code never names a word.
pub(crate) fn read(
    change: &Change,
    files: &[SourceFile],
    examples: &[String],
    is_new: impl Fn(&String) -> bool,
) -> ChangeFacts {
    let names: HashSet<_> = files.iter().flat_map(|file| &file.symbols).map(|symbol| symbol.name.as_str()).collect();
    let texts = files.iter().map(|file| (file.text.as_str(), file.symbols.iter().any(|symbol| symbol.is_test)));
    let texts = examples.iter().map(|text| (text.as_str(), true)).chain(texts);
    let by_path: HashMap<_, _> = files.iter().map(|file| (&file.path, file)).collect();
    let on_head = change.symbols.iter().filter(|changed| changed.change_kind != ChangeKind::Removed);
    let on_head = on_head.filter(|changed| changed.symbol.kind != SymbolKind::TopLevel);
    let sources =
        on_head.filter_map(|it| Some((&it.symbol, by_path.get(&it.file)?.source_of(&it.symbol)))).collect_vec();

    // The changed functions whole, and the lines that the change removed.
    let functions = sources.iter().filter(|(symbol, _)| symbol.kind == SymbolKind::Function);
    let patches = change.files.iter().filter(|file| by_path.get(&file.path).is_some_and(|file| file.is_changed));
    let hunks = patches.flat_map(|file| file.patch.lines().skip_while(|line| !line.starts_with("@@")));
    let code =
        functions.flat_map(|(_, code)| code.lines()).chain(hunks.filter_map(|line| line.strip_prefix(['-', '+'])));
    let code = code.filter(|line| !line.trim_start().starts_with(['/', '#', '*'])).join("\n");

    let patches: HashMap<_, _> = change.files.iter().map(|file| (&file.path, file.patch.as_str())).collect();
    let gains_warning = |changed: &ChangedSymbol| {
        let added = patches.get(&changed.file).unwrap_or(&"").lines().filter_map(|line| line.strip_prefix('+'));
        changed.symbol.docs.lines().any(|line| warns(line) && added.clone().any(|added| added.trim() == line.trim()))
    };
    let names_of = |is_wanted: &dyn Fn(&ChangedSymbol) -> bool| -> BTreeSet<_> {
        change.symbols.iter().filter(|changed| is_wanted(changed)).map(|changed| changed.symbol.name.clone()).collect()
    };
    ChangeFacts {
        seeds: seeds::gather(&code, texts, |name| names.contains(name)),
        distances: distances(change.symbols_in_shard(), files),
        leading_to_any_shard: distances(change.symbols.iter(), files).into_keys().collect(),
        added: names_of(&|changed| changed.change_kind == ChangeKind::Added),
        newly_warning: names_of(&gains_warning),
        new_keys: sources.iter().flat_map(|(symbol, code)| keys_read(symbol, code)).filter(is_new).collect(),
        versions: versions(change),
        function_markers: change.symbols.len(),
    }
}

/// Whether docs own up to a panic or an exception.
pub(crate) fn warns(docs: &str) -> bool {
    let docs = docs.to_lowercase();
    ["panic", "raise", "throw"].iter().any(|word| {
        docs.contains(word) && !docs.contains(&format!("never {word}")) && !docs.contains(&format!("not {word}"))
    })
}

fn versions(change: &Change) -> Vec<(String, String)> {
    let declared_pattern = regex!(r#"(?m)^([-+])\s*(version|"version"|__version__)\s*[=:]\s*["'](\d+\.[^"']+)"#);
    let pairs = change.files.iter().filter_map(|file| {
        let is_manifest = matches!(file.path.file_name(), Some("Cargo.toml" | "package.json" | "pyproject.toml"));
        let lines = declared_pattern.captures_iter(&file.patch).filter(|line| is_manifest || &line[2] == "__version__");
        let lines = lines.collect_vec();
        let on = |sign: &str| lines.iter().find(|line| &line[1] == sign).map(|line| line[3].to_owned());
        on("-").zip(on("+"))
    });
    pairs.collect()
}

/// Names are all that is followed, which is enough to weigh entry points: the markers then tell what really got there.
fn distances<'a>(changed: impl Iterator<Item = &'a ChangedSymbol>, files: &[SourceFile]) -> BTreeMap<String, usize> {
    let symbols = files.iter().flat_map(|file| &file.symbols);
    let symbols = symbols.filter(|symbol| !symbol.is_test && symbol.kind != SymbolKind::TopLevel).collect_vec();
    let paths: HashSet<_> = files.iter().map(|file| &file.path).collect();
    let changed = changed.filter(|changed| paths.contains(&changed.file));
    let mut reached = changed.map(|changed| &changed.symbol).collect_vec();
    let mut distances = BTreeMap::new();
    for distance in 0..=MAX_DISTANCE {
        // A method is reached by making its owner, and a closure by calling it.
        let names =
            reached.iter().flat_map(|symbol| [(Some(&symbol.name), distance), (symbol.owner.as_ref(), distance + 1)]);
        for (name, distance) in names.filter_map(|(name, distance)| Some((name?, distance))) {
            let known = distances.entry(name.clone()).or_insert(distance);
            *known = distance.min(*known);
        }
        let is_next = |symbol: &&Symbol| symbol.mentions.iter().any(|name| distances.get(name) == Some(&distance));
        reached = symbols.iter().copied().filter(is_next).collect();
    }
    distances
}

/// The words that a function takes from an object or a dictionary, in its signature or in its code.
fn keys_read(symbol: &Symbol, source: &str) -> Vec<String> {
    let read_pattern = regex!(r#"\.(?:get|pop)\(\s*["']\w+|\.\w+|\[["']\w+|["']\w+["'] in |\{[^{}]*\}\s*=[^=>]"#);
    let destructured = symbol.signature.split('{').skip(1).filter_map(|rest| rest.split('}').next());
    read_pattern.find_iter(source).map(|place| place.as_str()).chain(destructured).flat_map(words).collect()
}

pub(crate) fn words(code: &str) -> impl Iterator<Item = String> {
    let parts = code.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    parts.filter(|word| !word.is_empty()).map(str::to_owned)
}
