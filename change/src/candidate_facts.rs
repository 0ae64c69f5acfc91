//! What a candidate is about, read from its test's syntax tree and from what that test entered.

use breaker_runners::{Place, Project, Test, Trace};

use crate::change::Change;
use crate::claims::{Candidate, Oracle};
use crate::quote::QuoteOrigin;
use crate::symbols::{ChangeKind, ChangedSymbol};
use crate::syntax::test_words::{TestInProject, WordsInTests};
use crate::syntax::{self, LANGUAGES, SymbolKind};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CandidateFacts {
    pub uses_project: bool,
    /// Whether the code under test is absent from base.
    pub is_new: bool,
    /// `Missing` too when the oracle is not a quote.
    pub quote: QuoteOrigin,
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
        let words = WordsInTests::of(&test.path, &test.code);
        let entered_any = trace.is_some_and(|trace| !trace.entered.is_empty());
        CandidateFacts {
            uses_project: entered_any || test.own.is_some() || self.is_named_by(test, &words, project),
            is_new: self.is_new(&words, trace, origin),
            quote,
        }
    }

    /// Naming something new is not enough: the test must have entered it, or at least not have failed in old code.
    fn is_new(&self, words: &WordsInTests, trace: Option<&Trace<String>>, origin: Option<&Place>) -> bool {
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
            by_its_type || words.say(&symbol.name) || symbol.name == "default" && was_entered(changed)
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
    fn is_named_by(&self, test: &Test, words: &WordsInTests, project: &Project) -> bool {
        let (Self { head, base, .. }, path, is_attached) = (self, &test.path, test.attach.is_some());
        let files = [head.files(), base.files()].concat();
        let test = TestInProject { path, is_attached, words, project, head, base, files };
        let by_path = |text: &String| {
            ["./", "../", "@/", "~/", "CARGO_BIN_EXE_"].iter().any(|start| text.starts_with(start)) || text == ".."
        };
        words.strings.iter().any(by_path)
            || !syntax::has_grammar(path) && test.product_files().any(|file| words.name_stem_of(file))
            || self.files.iter().any(|file| words.name_file(&file.path))
            || LANGUAGES.iter().any(|rules| rules.leads_to_project(&test))
    }
}
