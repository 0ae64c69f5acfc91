//! The unchanged code around a change: who calls it, what the project offers, and how it is tested.

use std::collections::{HashMap, HashSet};

use aho_corasick::AhoCorasick;
use breaker_runners::{Language, Project, is_test_path};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::change::Change;
use crate::secrecy::looks_secret;
use crate::symbols::ChangedSymbol;
use crate::syntax::{self, Symbol, SymbolKind};
use crate::words::identifiers;

/// Parsing stops here, so that a common name in a huge repository costs seconds at most.
const MAX_PARSED_FILES: usize = 1000;

pub struct SourceFile {
    pub path: Utf8PathBuf,
    pub language: Language,
    pub text: String,
    pub symbols: Vec<Symbol>,
    /// Whether a changed file seems to import it.
    pub is_imported: bool,
}

/// Head's source files that mention a changed symbol, are imported by a changed file, or are the root of a package.
pub struct NearbyCode {
    pub files: Vec<SourceFile>,
    /// How many changed symbols have each name.
    names: HashMap<String, usize>,
    /// For each of those names, the product's functions that mention it: a file's position, and theirs in it.
    users: HashMap<String, Vec<(usize, usize)>>,
}

pub struct Caller<'a> {
    pub file: &'a SourceFile,
    pub symbol: &'a Symbol,
    pub line: u32,
    pub code: &'a str,
}

impl SourceFile {
    /// The signatures of what it offers.
    pub fn outline(&self) -> String {
        let offered = self.symbols.iter().filter(|it| !it.is_test && (it.public || it.kind == SymbolKind::Impl));
        offered.map(|it| format!("{}{}", if it.owner.is_some() { "    " } else { "" }, it.signature)).join("\n")
    }
}

impl NearbyCode {
    pub fn of(change: &Change, projects: &[Project]) -> Self {
        let names = change.symbols.iter().flat_map(|changed| changed.symbol.owner.iter().chain([&changed.symbol.name]));
        let names: HashSet<&str> = names.map(String::as_str).collect();
        let in_a_project = |path: &Utf8Path| projects.iter().any(|project| path.starts_with(project.dir()));
        let changed: HashSet<_> = change.symbols.iter().map(|changed| &changed.file).collect();
        let paths = change.head.files().into_iter().filter(|path| Language::of(path).is_some());
        let paths = paths.sorted_by_cached_key(|path| (!changed.contains(path), !in_a_project(path)));
        let changed_code = change.head.texts(changed.into_iter().cloned()).map(|(_, text)| text).join("\n");
        let import_lines = changed_code
            .lines()
            .filter(|line| ["import", "from ", "require(", "use "].iter().any(|word| line.contains(word)));
        let imported: HashSet<&str> = import_lines.flat_map(identifiers).collect();
        // Most files of a large repository hold none of the names, and this sees that without splitting them into words.
        let finder = AhoCorasick::new(&names).ok();
        let mut spare_tests = 3;
        let files = change.head.texts(paths).filter_map(|(path, text)| {
            let language = Language::of(&path)?;
            let mentions_change = finder.as_ref().is_none_or(|finder| finder.is_match(&text))
                && identifiers(&text).any(|word| names.contains(word));
            // Any test is better to imitate than none.
            let is_spare = !mentions_change && spare_tests > 0 && is_test_path(&path) && in_a_project(&path);
            spare_tests -= usize::from(is_spare);
            let is_imported = path.file_stem().is_some_and(|stem| imported.contains(stem))
                && in_a_project(&path)
                && !is_test_path(&path);
            let is_near = mentions_change || is_spare || is_imported || is_package_root(&path) && in_a_project(&path);
            (is_near && !looks_secret(&path, &text)).then(|| SourceFile {
                symbols: change.parsed.get(&path).cloned().unwrap_or_else(|| syntax::symbols(language, &text)),
                path,
                language,
                text,
                is_imported,
            })
        });
        let files = files.take(MAX_PARSED_FILES).collect_vec();
        let names = change.symbols.iter().map(|changed| changed.symbol.name.clone()).counts();
        let mut users = HashMap::<_, Vec<_>>::new();
        for (position, file) in files.iter().enumerate().filter(|(_, file)| !is_test_path(&file.path)) {
            let functions =
                file.symbols.iter().enumerate().filter(|(_, it)| it.kind == SymbolKind::Function && !it.is_test);
            for (own, function) in functions {
                for name in function.mentions.iter().filter(|name| names.contains_key(*name)) {
                    users.entry(name.clone()).or_default().push((position, own));
                }
            }
        }
        Self { files, names, users }
    }

    /// The product's functions that mention the symbol. Names are all that is compared, so a namesake's callers
    /// come too; those that also mention its owner come first.
    pub fn callers<'a>(&'a self, changed: &'a ChangedSymbol) -> impl Iterator<Item = Caller<'a>> {
        let Symbol { name, owner, lines, .. } = &changed.symbol;
        let can_call = |file: &SourceFile| Language::of(&changed.file).is_some_and(|own| own.mixes_with(file.language));
        let knows_owner = |file: &SourceFile| owner.as_ref().is_none_or(|owner| file.text.contains(owner));
        let users = [true, false].into_iter().cartesian_product(self.users.get(name).into_iter().flatten());
        let others = users.filter_map(move |(knows, &(file, own))| {
            let (file, symbol) = (&self.files[file], &self.files[file].symbols[own]);
            let is_itself = file.path == changed.file && symbol.lines == *lines;
            (can_call(file) && knows_owner(file) == knows && !is_itself).then_some((file, symbol))
        });
        others.filter_map(move |(file, symbol)| {
            let own_name = usize::from(symbol.name == *name);
            let body = (1..).zip(file.text.lines()).skip(*symbol.lines.start() as usize - 1 + own_name);
            let mut body = body.take_while(|(line, _)| symbol.lines.contains(line));
            let (line, code) = body.find(|(_, code)| identifiers(code).any(|word| word == name))?;
            Some(Caller { file, symbol, line, code: code.trim() })
        })
    }

    /// The project's test that mentions most of what changed: a test file, or a Rust file's test module.
    pub fn nearby_test(&self, project: &Project) -> Option<(&Utf8Path, String)> {
        let ours = self
            .files
            .iter()
            .filter(|file| file.path.starts_with(project.dir()) && file.language.mixes_with(project.language()));
        let tests = ours.filter_map(|file| {
            let first_line = if is_test_path(&file.path) {
                1
            } else {
                *file.symbols.iter().find(|symbol| symbol.is_test)?.lines.start()
            };
            let code = file.text.lines().skip(first_line as usize - 1).collect::<Vec<_>>().join("\n");
            let words: HashSet<&str> = identifiers(&code).collect();
            let relevance: usize = words.iter().filter_map(|word| self.names.get(*word)).sum();
            let runs_as_a_test =
                ["test", "it", "tape", "tap", "Test", "TestCase"].iter().any(|word| words.contains(word))
                    || code.contains("def test_");
            Some(((runs_as_a_test, relevance), file.path.as_path(), code))
        });
        tests.max_by_key(|(score, ..)| *score).map(|(_, path, code)| (path, code))
    }
}

pub fn is_package_root(path: &Utf8Path) -> bool {
    matches!(path.file_stem(), Some("lib" | "index" | "__init__")) && !is_test_path(path)
}
