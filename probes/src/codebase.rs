//! One project's source on head, and how far each of its names is from the change.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use breaker_change::syntax::{self, Symbol, SymbolKind};
use breaker_change::{Change, ChangeKind, ChangedSymbol, looks_secret};
use breaker_runners::{Language, Project, is_test_path};
use camino::Utf8PathBuf;
use itertools::Itertools;
use regex::Regex;

use super::base_inputs::BaseInputs;
use super::harvest::Harvest;
use super::program::Program;

/// Beyond this many calls, a name is as likely to be a namesake as a way to the change.
const MAX_DISTANCE: usize = 6;
/// Larger files are tables or bundles.
const MAX_FILE_BYTES: usize = 400_000;
const MAX_FILES: usize = 1500;

pub(super) struct Module {
    pub path: Utf8PathBuf,
    pub text: String,
    pub symbols: Vec<Symbol>,
    pub is_changed: bool,
}

impl Module {
    pub(super) fn source_of(&self, symbol: &Symbol) -> String {
        self.text.lines().skip(*symbol.lines.start() as usize - 1).take(symbol.lines.clone().count()).join("\n")
    }
}

pub(super) struct Codebase {
    pub modules: Vec<Module>,
    pub harvest: Harvest,
    pub base_inputs: BaseInputs,
    /// The versions that the project declares for itself on base and on head, where they differ.
    versions: Vec<(String, String)>,
    /// By name, the position of each symbol's module, and its own there.
    places: HashMap<String, Vec<(usize, usize)>>,
    distances: BTreeMap<String, usize>,
    /// The same, to the changed code of every machine's share.
    all_distances: BTreeMap<String, usize>,
    added: BTreeSet<String>,
    /// What only base declares.
    pub removed: Vec<Symbol>,
    /// The functions whose docs gain a word about panics or exceptions with this change.
    warned: BTreeSet<String>,
}

impl Codebase {
    pub(super) fn read(change: &Change, project: &Project) -> Self {
        let changed: HashSet<_> = change.symbols.iter().map(|changed| &changed.file).collect();
        let is_changed = |path: &Utf8PathBuf| changed.contains(path);
        let is_code =
            |path: &Utf8PathBuf| Language::of(path).is_some_and(|language| language.mixes_with(project.language()));
        let paths = change.head.files().into_iter().filter(|path| {
            path.starts_with(project.dir()) && (is_code(path) || matches!(path.extension(), Some("md" | "rst")))
        });
        let files = change.head.texts(paths.sorted_by_cached_key(|path| !is_changed(path)).take(MAX_FILES));
        let files = files.filter(|(path, text)| text.len() <= MAX_FILE_BYTES && !looks_secret(path, text));
        let (product, examples): (Vec<_>, Vec<_>) = files.partition(|(path, _)| is_code(path) && !is_test_path(path));
        let modules = product.into_iter().filter_map(|(path, text)| {
            Some(Module {
                symbols: syntax::symbols(Language::of(&path)?, &text),
                is_changed: is_changed(&path),
                path,
                text,
            })
        });
        let modules = modules.collect_vec();

        let places = modules.iter().enumerate().flat_map(|(position, module)| {
            module.symbols.iter().enumerate().map(move |(own, symbol)| (symbol.name.clone(), (position, own)))
        });
        let places = places.into_group_map();
        let texts =
            modules.iter().map(|module| (module.text.as_str(), module.symbols.iter().any(|symbol| symbol.is_test)));
        let texts = examples.iter().map(|(_, text)| (text.as_str(), true)).chain(texts);
        let harvest = Harvest::gather(&changed_code(change, &modules), texts, |name| places.contains_key(name));
        let added = change
            .symbols
            .iter()
            .filter(|changed| changed.change_kind == ChangeKind::Added)
            .map(|changed| changed.symbol.name.clone());
        let patches: HashMap<_, _> = change.files.iter().map(|file| (&file.path, file.patch.as_str())).collect();
        let gains_warning = |changed: &&ChangedSymbol| {
            let patch = patches.get(&changed.file).unwrap_or(&"");
            let is_new = |line: &str| {
                patch.lines().filter_map(|added| added.strip_prefix('+')).any(|added| added.trim() == line.trim())
            };
            changed.symbol.docs.lines().any(|line| warns(line) && is_new(line))
        };
        let warned = change.symbols.iter().filter(gains_warning).map(|changed| changed.symbol.name.clone()).collect();
        let removed = change.symbols.iter().filter(|changed| changed.change_kind == ChangeKind::Removed);
        let removed = removed.map(|changed| changed.symbol.clone()).collect();
        let (distances, all_distances) =
            (distances(change.symbols_in_shard(), &modules), distances(change.symbols.iter(), &modules));
        let (base_inputs, versions) = (BaseInputs::read(change, &modules), versions(change));
        Self {
            base_inputs,
            versions,
            warned,
            removed,
            distances,
            all_distances,
            added: added.collect(),
            harvest,
            places,
            modules,
        }
    }

    pub(super) fn symbols(&self) -> impl Iterator<Item = (&Module, &Symbol)> {
        self.modules.iter().flat_map(|module| {
            module.symbols.iter().filter(|symbol| !symbol.is_test).map(move |symbol| (module, symbol))
        })
    }

    /// Those of `symbols` that have this name.
    pub(super) fn named(&self, name: &str) -> impl Iterator<Item = (&Module, &Symbol)> + use<'_> {
        let places = self.places.get(name).into_iter().flatten().map(|(module, own)| (&self.modules[*module], own));
        places.map(|(module, own)| (module, &module.symbols[*own])).filter(|(_, symbol)| !symbol.is_test)
    }

    /// The fewest calls from anything of one of these names to changed code.
    pub(super) fn distance(&self, names: &[String]) -> Option<usize> {
        names.iter().filter_map(|name| self.distances.get(name)).min().copied()
    }

    /// Whether they lead to changed code, but to none that is in this machine's share.
    pub(super) fn is_left_to_others(&self, names: &[String]) -> bool {
        self.distance(names).is_none() && names.iter().any(|name| self.all_distances.contains_key(name))
    }

    /// Whether two results differ in nothing but the project's own version.
    pub(super) fn is_version_bump(&self, before: &str, after: &str, program: &Program) -> bool {
        self.versions
            .iter()
            .any(|(old, new)| before.contains(old) && !program.mentions(old) && before.replace(old, new) == after)
    }

    pub(super) fn newly_warns(&self, name: &str) -> bool {
        self.warned.contains(name)
    }

    pub(super) fn is_added(&self, names: &[String]) -> bool {
        names.iter().any(|name| self.added.contains(name))
    }
}

/// Whether docs own up to a panic or an exception.
pub(super) fn warns(docs: &str) -> bool {
    let docs = docs.to_lowercase();
    ["panic", "raise", "throw"].iter().any(|word| {
        docs.contains(word) && !docs.contains(&format!("never {word}")) && !docs.contains(&format!("not {word}"))
    })
}

fn versions(change: &Change) -> Vec<(String, String)> {
    static DECLARED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^([-+])\s*(version|"version"|__version__)\s*[=:]\s*["'](\d+\.[^"']+)"#).unwrap()
    });
    let pairs = change.files.iter().filter_map(|file| {
        let is_manifest = matches!(file.path.file_name(), Some("Cargo.toml" | "package.json" | "pyproject.toml"));
        let on = |sign: &str| {
            let mut lines = DECLARED.captures_iter(&file.patch);
            lines
                .find(|line| &line[1] == sign && (is_manifest || &line[2] == "__version__"))
                .map(|line| line[3].to_owned())
        };
        on("-").zip(on("+"))
    });
    pairs.collect()
}

/// The changed functions whole, and the lines that the change removed.
fn changed_code(change: &Change, modules: &[Module]) -> String {
    let functions = change
        .symbols
        .iter()
        .filter(|changed| changed.symbol.kind == SymbolKind::Function && changed.change_kind != ChangeKind::Removed);
    let modules: HashMap<_, _> = modules.iter().map(|module| (&module.path, module)).collect();
    let bodies =
        functions.filter_map(|changed| Some(modules.get(&changed.file)?.source_of(&changed.symbol))).join("\n");
    let patches = change.files.iter().filter(|file| modules.get(&file.path).is_some_and(|module| module.is_changed));
    let edited = patches
        .flat_map(|file| file.patch.lines().skip_while(|line| !line.starts_with("@@")))
        .filter_map(|line| line.strip_prefix(['-', '+']));
    bodies.lines().chain(edited).filter(|line| !line.trim_start().starts_with(['/', '#', '*'])).join("\n")
}

/// Names are all that is followed, which is enough to weigh entry points: the markers then tell what really got there.
fn distances<'a>(changed: impl Iterator<Item = &'a ChangedSymbol>, modules: &[Module]) -> BTreeMap<String, usize> {
    let symbols = modules
        .iter()
        .flat_map(|module| &module.symbols)
        .filter(|symbol| !symbol.is_test && symbol.kind != SymbolKind::TopLevel)
        .collect_vec();
    let paths: HashSet<_> = modules.iter().map(|module| &module.path).collect();
    let changed = changed.filter(|changed| paths.contains(&changed.file));
    let mut reached = changed.map(|changed| &changed.symbol).collect_vec();
    let mut distances = BTreeMap::new();
    for distance in 0..=MAX_DISTANCE {
        // A method is reached by making its owner, and a closure by calling it.
        let names =
            reached.iter().flat_map(|symbol| [(Some(&symbol.name), distance), (symbol.owner.as_ref(), distance + 1)]);
        for (name, distance) in names.filter_map(|(name, distance)| Some((name?, distance))) {
            distances
                .entry(name.clone())
                .and_modify(|known: &mut usize| *known = distance.min(*known))
                .or_insert(distance);
        }
        let is_next = |symbol: &&Symbol| symbol.mentions.iter().any(|name| distances.get(name) == Some(&distance));
        reached = symbols.iter().copied().filter(is_next).collect();
    }
    distances
}
