//! The edit that gives a text which the project wrote back to the function that reads such texts.

use breaker_change::identifiers;
use regex::regex;

use super::examples::{Example, Place};
use super::{Edit, EditSources, NEAR};
use crate::variations::code::checks::checks_in;
use crate::variations::code::grammar::Call;
use crate::variations::code::splice::Splice;
use crate::variations::code::test_file::TestFile;

pub(super) fn reads_a_text(call: &Call) -> bool {
    call.arguments.len() == 1 && regex!(r"(?i)(^|_)(parse|loads?|from_?str(ing)?)$").is_match(call.name)
}

impl EditSources<'_> {
    /// `check` is the number of one in the test, and `subject` a position among its subjects.
    pub(crate) fn reading_back(&self, file: &TestFile, code: &str, check: usize, subject: usize) -> Option<Edit> {
        // The readers of Rust and Go return their errors, and the test would have to be written to look at those.
        let parsed = file.parse(code.to_owned()).filter(|_| !file.syntax.grammar().is_compiled)?;
        let checks = checks_in(file.syntax, file.test_in(&parsed)?.body);
        let text = checks.get(check)?.subjects.get(subject)?.node;
        // A message may well be no longer valid input. Only what is written as the project's notation must be.
        let writer_pattern = regex!(r"(?i)(as|to)_?str|stringify|seriali[sz]e|dumps|unparse|marshal");
        let grammar = file.syntax.grammar();
        let assignments = parsed.root().descendants().filter_map(|node| grammar.assignment(node));
        let mut sources =
            assignments.filter(|(target, _)| target.text() == text.text()).map(|(_, value)| value).chain([text]);
        sources.find(|source| grammar.call(*source).is_some_and(|call| writer_pattern.is_match(call.name)))?;

        let is_shared = |name: &String| self.examples.shared_words(file).contains(name);
        // They read their own notations, even where the project has a function of the same name.
        let standard_pattern = regex!(r"(?i)^(json|ast|date|url|path|querystring|pickle)\.");
        let is_the_projects = |reader: &Example| {
            let name = identifiers(&reader.code).last().unwrap_or_default().to_lowercase();
            self.hints.signatures.contains_key(&name) && !standard_pattern.is_match(&reader.code)
        };
        let readers = self.examples.at(&Place::Reader).iter();
        let readers = readers.filter(|reader| reader.names.iter().all(is_shared) && is_the_projects(reader));
        let uses = |reader: &&Example| {
            let name = identifiers(&reader.code).last().unwrap_or_default();
            (code.contains(&reader.code), identifiers(&file.parsed.text).filter(|word| *word == name).count())
        };
        let reader = &readers.max_by_key(uses)?.code;
        Some(Edit::new(NEAR, Splice::replacing(text, format!("{reader}({})", text.text()))))
    }
}
