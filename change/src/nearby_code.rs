//! The unchanged code around a change: what calls it, what it calls, and the routes that lead to it.

use std::collections::{HashMap, HashSet};

use aho_corasick::AhoCorasick;
use breaker_runners::{Language, Project, is_test_path};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use crate::change::Change;
use crate::imports::{Imports, import_statements};
use crate::secrecy::looks_secret;
use crate::symbols::ChangedSymbol;
use crate::syntax::{self, Symbol, SymbolKind};
use crate::words::identifiers;

/// Parsing stops here, so that a common name in a huge repository costs seconds at most.
const MAX_PARSED_FILES: usize = 1000;
/// A name with more declarations than this cannot be told from its namesakes.
const MAX_NAMESAKES: usize = 2;

pub struct SourceFile {
    pub path: Utf8PathBuf,
    pub language: Language,
    pub text: String,
    pub symbols: Vec<Symbol>,
    imported: Imports,
}

/// Head's product files that mention a changed symbol, are imported by a changed file, or are the root of a package.
pub struct NearbyCode {
    pub files: Vec<SourceFile>,
    /// By name, the functions that declare it, and the symbols that mention it: a file's position, and theirs in it.
    declarations: HashMap<String, Vec<(usize, usize)>>,
    users: HashMap<String, Vec<(usize, usize)>>,
}

pub struct Caller<'a> {
    pub file: &'a SourceFile,
    pub symbol: &'a Symbol,
    pub line: u32,
    pub code: &'a str,
}

impl SourceFile {
    pub(crate) fn new(path: Utf8PathBuf, language: Language, text: String, symbols: Vec<Symbol>) -> Self {
        Self { imported: Imports::of(&path, &text), path, language, text, symbols }
    }

    /// The signatures of what it offers.
    pub fn outline(&self) -> String {
        let offered = self.symbols.iter().filter(|it| !it.is_test && (it.public || it.kind == SymbolKind::Impl));
        offered.map(|it| format!("{}{}", if it.owner.is_some() { "    " } else { "" }, it.signature)).join("\n")
    }

    /// Those inside a function, or a module of tests, are shown with it or not at all.
    pub fn imports(&self) -> String {
        import_statements(&self.text).filter(|statement| !regex!(r"^(\s|mod )").is_match(statement)).join("\n")
    }

    /// Its lines, each with its number, from the decorators above it.
    pub fn lines_of(&self, symbol: &Symbol) -> Vec<(u32, &str)> {
        let mut lines = (1..).zip(self.text.lines()).take(*symbol.lines.end() as usize).collect_vec();
        let start = (*symbol.lines.start() as usize - 1).min(lines.len());
        let decorators = lines[..start].iter().rev().take_while(|(_, line)| line.trim_start().starts_with('@')).count();
        lines.split_off(start - decorators)
    }
}

impl NearbyCode {
    pub fn of(change: &Change, projects: &[Project]) -> Self {
        let names = change.symbols.iter().flat_map(|changed| changed.symbol.owner.iter().chain([&changed.symbol.name]));
        let names: HashSet<&str> = names.map(String::as_str).collect();
        let in_a_project = |path: &Utf8Path| projects.iter().any(|project| path.starts_with(project.dir()));
        let changed: HashSet<_> = change.symbols.iter().map(|changed| &changed.file).collect();
        let is_wanted = |path: &Utf8PathBuf| {
            Language::of(path).is_some()
                && (changed.contains(path) || !is_test_path(path) && !is_built_or_foreign(path))
        };
        let paths = change.head.files().into_iter().filter(is_wanted);
        let paths = paths.sorted_by_cached_key(|path| (!changed.contains(path), !in_a_project(path)));
        let changed_code = change.head.texts(changed.iter().copied().cloned()).collect_vec();
        let imports = changed_code.iter().take(MAX_PARSED_FILES / 20).map(|(path, text)| Imports::of(path, text));
        let imports = imports.collect_vec();
        // Most files of a large repository hold none of the names, and this sees that without splitting them into words.
        let finder = AhoCorasick::new(&names).ok();
        let files = change.head.texts(paths).filter_map(|(path, text)| {
            let language = Language::of(&path)?;
            let mentions_change = finder.as_ref().is_none_or(|finder| finder.is_match(&text))
                && identifiers(&text).any(|word| names.contains(word));
            let is_used =
                || in_a_project(&path) && (is_package_root(&path) || imports.iter().any(|it| it.reach(&path)));
            let is_near = changed.contains(&path) || mentions_change || is_used();
            (is_near && !looks_secret(&path, &text)).then(|| {
                let symbols = change.parsed.get(&path).cloned().unwrap_or_else(|| syntax::symbols(language, &text));
                SourceFile::new(path, language, text, symbols)
            })
        });
        let files = files.take(MAX_PARSED_FILES).collect_vec();
        let (mut declarations, mut users) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (position, file) in files.iter().enumerate() {
            for (own, symbol) in file.symbols.iter().enumerate().filter(|(_, symbol)| !symbol.is_test) {
                if symbol.kind == SymbolKind::Function {
                    declarations.entry(symbol.name.clone()).or_default().push((position, own));
                }
                for name in symbol.mentions.iter().filter(|name| names.contains(name.as_str())) {
                    users.entry(name.clone()).or_default().push((position, own));
                }
            }
        }
        Self { files, declarations, users }
    }

    pub fn file(&self, path: &Utf8Path) -> Option<&SourceFile> {
        self.files.iter().find(|file| file.path == path)
    }

    /// The functions that mention the symbol, in files that import it, and the declarations of the routes that do.
    pub fn callers<'a>(&'a self, changed: &'a ChangedSymbol) -> impl Iterator<Item = Caller<'a>> {
        let Symbol { name, owner, lines, .. } = &changed.symbol;
        let is_called_by_its_type = regex!(r"^(__init__|constructor|get|post|put|patch|delete)$").is_match(name);
        let has_namesakes = self.declarations.get(name).is_some_and(|all| all.len() > 1);
        let by_name = self.at(&self.users, name).filter(move |(_, user)| {
            let knows = |owner: &String| user.owner.as_ref() == Some(owner) || user.mentions.contains(owner);
            !name.starts_with("__")
                && owner.as_ref().is_none_or(|it| knows(it) || !has_namesakes && !is_called_by_its_type)
        });
        let by_type = owner.iter().filter(move |_| is_called_by_its_type);
        let by_type = by_type.flat_map(|owner| self.at(&self.users, owner).map(move |user| (owner, user)));
        by_name.map(move |user| (name, user)).chain(by_type).filter_map(move |(word, (file, symbol))| {
            let imports = &file.imported;
            let can_call = Language::of(&changed.file).is_some_and(|own| own.mixes_with(file.language))
                && (imports.reach(&changed.file) || imports.names(owner.as_ref().unwrap_or(name)))
                && !(file.path == changed.file && symbol.lines == *lines);
            let is_a_use = |code: &str| {
                identifiers(code).any(|it| it == word)
                    && !regex!(r"^\s*(//|/\*|[#*] )").is_match(code)
                    && (symbol.kind == SymbolKind::Function || declares_a_route(code))
            };
            let body = (1..).zip(file.text.lines()).filter(|(line, _)| symbol.lines.contains(line));
            let (line, code) =
                body.skip(usize::from(symbol.name == *word)).find(|(_, code)| can_call && is_a_use(code))?;
            Some(Caller { file, symbol, line, code: code.trim() })
        })
    }

    /// The functions that this code of `file` calls, where its imports leave little doubt which they are.
    pub fn callees<'a>(&'a self, file: &'a SourceFile, code: &str) -> Vec<(&'a SourceFile, &'a Symbol)> {
        let imports = &file.imported;
        let names = regex!(r"(\w+)\(").captures_iter(code).map(|call| call.extract::<1>().1[0]).unique();
        let declarations = names.map(|name| {
            let is_in_reach = |(other, symbol): &(&SourceFile, &Symbol)| match &symbol.owner {
                Some(owner) => other.path == file.path || imports.names(owner),
                None => imports.reach(&other.path) || imports.names(name),
            };
            self.at(&self.declarations, name).filter(is_in_reach).collect_vec()
        });
        declarations.filter(|all| all.len() <= MAX_NAMESAKES).flatten().collect()
    }

    fn at<'a>(
        &'a self,
        places: &'a HashMap<String, Vec<(usize, usize)>>,
        name: &str,
    ) -> impl Iterator<Item = (&'a SourceFile, &'a Symbol)> + use<'a> {
        places.get(name).into_iter().flatten().map(|&(file, own)| (&self.files[file], &self.files[file].symbols[own]))
    }
}

pub(crate) fn declares_a_route(line: &str) -> bool {
    regex!(r#"(?i)(\.(get|post|put|patch|delete|use|all|register)|route|rule|path|url|handle(func)?)\(\s*r?["'`]"#)
        .is_match(line)
}

/// Such code repeats the project's own, or is somebody else's.
pub(crate) fn is_built_or_foreign(path: &Utf8Path) -> bool {
    regex!(r"(^|/)(dist|build|vendor|node_modules|coverage|bench|(tap-)?snapshots|__snapshots__)/|\.(min|bundle)\.")
        .is_match(path.as_str())
}

pub fn is_package_root(path: &Utf8Path) -> bool {
    matches!(path.file_stem(), Some("lib" | "index" | "__init__")) && !is_test_path(path)
}
