//! What a candidate is about, read from its test's syntax tree and from what that test entered.

use std::collections::BTreeSet;

use breaker_runners::{Language, Place, Project, Test, Trace, is_test_path};
use camino::{Utf8Path, Utf8PathBuf};

use super::surroundings::identifiers;
use super::{Change, ChangeKind, ChangedSymbol, QuoteOrigin};
use crate::syntax::{self, SymbolKind};
use crate::{Candidate, Oracle};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CandidateFacts {
    pub uses_project: bool,
    /// Whether the code under test is absent from base.
    pub is_new: bool,
    /// `Missing` too when the oracle is not a quote.
    pub quote: QuoteOrigin,
}

#[derive(Default)]
struct Words {
    identifiers: BTreeSet<String>,
    strings: Vec<String>,
}

impl Words {
    fn of(path: &Utf8Path, code: &str) -> Self {
        let mut words = Self::default();
        if !syntax::has_grammar(path) {
            words.identifiers = identifiers(code).map(str::to_owned).collect();
            words.strings = code.split(['"', '\'']).map(str::to_owned).collect();
        }
        for symbol in Language::of(path).map_or_else(Vec::new, |language| syntax::symbols(language, code)) {
            words.identifiers.extend(symbol.mentions);
            words.strings.extend(symbol.strings);
        }
        words
    }

    /// By its name in a string or, where a file holds the class or module of its name, by that.
    fn name_file(&self, file: &Utf8Path) -> bool {
        let holds_its_namesake = Language::of(file).is_some() && !syntax::has_grammar(file);
        self.strings.iter().any(|text| Utf8Path::new(text).file_name() == file.file_name())
            || holds_its_namesake && self.name_stem_of(file)
    }

    fn name_stem_of(&self, file: &Utf8Path) -> bool {
        let plain = |word: &str| word.replace(['_', '-'], "").to_lowercase();
        let stem = plain(file.file_stem().unwrap_or_default());
        self.identifiers.iter().any(|word| plain(word) == stem)
    }
}

impl Change {
    pub fn facts_of(
        &self,
        candidate: &Candidate,
        project: Option<&Project>,
        trace: Option<&Trace<String>>,
        origin: Option<&Place>,
    ) -> CandidateFacts {
        let quote = match &candidate.oracle {
            Some(Oracle::Quote { quote, source }) => self.origin_of(quote, source),
            _ => QuoteOrigin::Missing,
        };
        let (Some(test), Some(project)) = (&candidate.test, project) else {
            return CandidateFacts { uses_project: false, is_new: false, quote };
        };
        let words = Words::of(&test.path, &test.code);
        let entered_any = trace.is_some_and(|trace| !trace.entered.is_empty());
        CandidateFacts {
            uses_project: entered_any || test.own.is_some() || self.is_named_by(test, &words, project),
            is_new: self.is_new(&words, trace, origin),
            quote,
        }
    }

    /// Naming something new is not enough: the test must have entered it, or at least not have failed in old code.
    fn is_new(&self, words: &Words, trace: Option<&Trace<String>>, origin: Option<&Place>) -> bool {
        let failed_in_old_code = origin.is_some_and(|place| {
            let is_old_file = syntax::has_grammar(&place.file) || self.base.exists(&place.file);
            self.symbol_at(&place.file, place.line)
                .map_or(is_old_file, |changed| changed.change_kind != ChangeKind::Added)
        });
        let added = || {
            self.symbols
                .iter()
                .filter(|changed| changed.change_kind == ChangeKind::Added && changed.symbol.kind != SymbolKind::Impl)
        };
        let was_entered = |changed: &ChangedSymbol| trace.is_some_and(|trace| trace.entered.contains(&changed.key()));
        let is_named = |changed: &ChangedSymbol| {
            // An operator or a conversion is called without naming the trait's function.
            let symbol = &changed.symbol;
            let by_its_type = symbol.implements.is_some() && was_entered(changed);
            by_its_type || words.identifiers.contains(&symbol.name) || symbol.name == "default" && was_entered(changed)
        };
        let names_new_symbol = added().any(|changed| {
            is_named(changed)
                && (was_entered(changed) || (trace.is_none() || !changed.can_be_entered()) && !failed_in_old_code)
        });
        let mut new_data = self
            .files
            .iter()
            .filter(|file| !syntax::has_grammar(&file.path) && !file.paths().any(|path| self.base.exists(path)));
        names_new_symbol || !failed_in_old_code && new_data.any(|file| words.name_file(&file.path))
    }

    /// Generous on purpose: a test that is wrongly let through here still has to pass on base or enter new code.
    fn is_named_by(&self, test: &Test, words: &Words, project: &Project) -> bool {
        let files: Vec<Utf8PathBuf> = self.head.files().into_iter().chain(self.base.files()).collect();
        let says = |word: &str| words.identifiers.contains(word);
        let imports = |file: &Utf8PathBuf| {
            let name =
                [&self.head, &self.base].into_iter().find_map(|tree| project.import_name(tree, file, &test.path));
            name.is_some_and(|name| name.split('.').next().is_some_and(says))
        };
        let is_package = |file: &Utf8PathBuf| {
            let manifest: serde_json::Value =
                self.head.text(file).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
            manifest["name"]
                .as_str()
                .is_some_and(|name| words.strings.iter().any(|text| Utf8Path::new(text).starts_with(name)))
        };
        let is_fixture = |file: &Utf8PathBuf| {
            let fixtures = syntax::symbols(Language::Python, &self.head.text(file).unwrap_or_default());
            fixtures.iter().any(|symbol| symbol.kind == SymbolKind::Function && says(&symbol.name))
        };
        let by_path = |text: &String| {
            ["./", "../", "@/", "~/", "CARGO_BIN_EXE_"].iter().any(|start| text.starts_with(start)) || text == ".."
        };
        // Go's tests are part of the package that they test.
        let is_beside = |file: &Utf8PathBuf| project.language() == Language::Go && file.parent() == test.path.parent();
        let is_product = |file: &&Utf8PathBuf| {
            file.starts_with(project.dir()) && !is_test_path(file) && !breaker_runners::is_manifest_or_lock(file)
        };
        let is_loosely_read = !syntax::has_grammar(&test.path) || project.language() == Language::Go;
        words.strings.iter().any(by_path)
            || is_loosely_read
                && files.iter().filter(is_product).any(|file| is_beside(file) || words.name_stem_of(file))
            || test.attach.is_some() && (says("super") || says("crate"))
            || project.language() == Language::Rust && imports(&project.dir().to_owned())
            || self.files.iter().any(|file| words.name_file(&file.path))
            || files.iter().any(|file| match file.file_name() {
                Some("package.json") => is_package(file),
                Some("conftest.py") => is_fixture(file),
                _ => {
                    project.language() == Language::Python
                        && Language::of(file) == Some(Language::Python)
                        && !is_test_path(file)
                        && imports(file)
                }
            })
    }
}
