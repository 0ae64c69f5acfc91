//! One version of a file of the project's tests, and copies of it that hold other tests.

use std::collections::HashMap;
use std::ops::Range;

use breaker_change::identifiers;
use breaker_runners::{Language, Test};
use itertools::Itertools;

use super::checks::{checks_in, rewritten};
use super::splice::{Splice, removing, spliced};
use super::syntax::{Check, CheckPurpose, DeclaredTest, ParsedCode, TestSyntax};
use crate::source::node::SyntaxNode;

/// The checks of a file's helpers are numbered from here, and those of a test from zero.
pub(crate) const FIRST_HELPER_CHECK: usize = 1000;

pub(crate) struct TestFile<'a> {
    pub syntax: &'a dyn TestSyntax,
    /// Its path, and what it is attached to.
    pub original: Test,
    pub parsed: ParsedCode,
    language: Language,
    /// Of each test, and of each that only holds others.
    test_ranges: Vec<Range<usize>>,
}

impl<'a> TestFile<'a> {
    pub(crate) fn read(syntax: &'a dyn TestSyntax, mut original: Test) -> Option<Self> {
        let (language, code) = (Language::of(&original.path)?, std::mem::take(&mut original.code));
        let parsed = syntax.parse(language, code.replace("\r\n", "\n"))?;
        let tests = parsed.root().descendants().filter_map(|node| syntax.test(node));
        let test_ranges = tests.map(|test| test.node.range()).collect();
        Some(Self { syntax, original, parsed, language, test_ranges })
    }

    /// Some code that could stand in it. `None` if that has a syntax error.
    pub(crate) fn parse(&self, code: String) -> Option<ParsedCode> {
        self.syntax.parse(self.language, code).filter(|parsed| !parsed.tree.root_node().has_error())
    }

    /// The first that the code declares.
    pub(crate) fn test_in<'b>(&self, parsed: &'b ParsedCode) -> Option<DeclaredTest<'b>> {
        parsed.root().descendants().find_map(|node| self.syntax.test(node))
    }

    /// A test's code as the variant of this number, whose checks only record. `indent` will stand before it.
    pub(crate) fn recording(&self, code: &str, number: usize, indent: &str) -> Option<String> {
        let parsed = self.parse(code.to_owned())?;
        let checks = checks_in(self.syntax, self.test_in(&parsed)?.body);
        let purposes = checks.iter().zip((0..).map(CheckPurpose::Record));
        let recording = self.parse(rewritten(self.syntax, code, purposes, Vec::new()))?;
        Some(self.syntax.write_variant(&self.test_in(&recording)?, number, indent))
    }

    /// Those that hold no others.
    pub(crate) fn tests(&self) -> Vec<DeclaredTest<'_>> {
        let all = self.parsed.root().descendants().filter_map(|node| self.syntax.test(node)).collect_vec();
        let holds_others = |at: usize| all.get(at + 1).is_some_and(|next| all[at].node.contains(next.node));
        let holders = (0..all.len()).map(holds_others).collect_vec();
        all.into_iter().zip(holders).filter(|(_, holds_others)| !holds_others).map(|(test, _)| test).collect()
    }

    pub(crate) fn is_in_a_test(&self, node: SyntaxNode) -> bool {
        self.test_ranges.iter().any(|range| range.contains(&node.range().start))
    }

    /// The functions outside any test that hold checks, and that a copy of the file has to itself.
    pub(crate) fn helpers(&self) -> Vec<SyntaxNode<'_>> {
        let grammar = self.syntax.grammar();
        let (mut helpers, mut pending) = (Vec::new(), vec![self.parsed.root()]);
        while let Some(node) = pending.pop().filter(|_| !grammar.shares_declarations) {
            let starts = self.test_ranges.iter().map(|range| range.start);
            if starts.clone().any(|start| node.range().contains(&start)) || !node.is(grammar.functions) {
                let is_a_test = self.test_ranges.contains(&node.range());
                pending.extend(node.children().rev().filter(|_| !is_a_test));
            } else if node.descendants().any(|inner| self.syntax.check(inner).is_some()) {
                helpers.push(node);
            }
        }
        helpers
    }

    pub(crate) fn helper_checks(&self) -> Vec<Check<'_>> {
        self.helpers().into_iter().flat_map(|helper| checks_in(self.syntax, helper)).collect()
    }

    /// The file with other code in place of some tests, each known by where it starts, and without the others.
    ///
    /// `purpose` is given each check of a helper with its number. `None` leaves one as it is.
    pub(crate) fn with_tests(
        &self,
        codes: &HashMap<usize, Vec<String>>,
        purpose: impl Fn(usize, &Check) -> Option<CheckPurpose>,
    ) -> String {
        let (kept, others): (Vec<_>, Vec<_>) = self.tests().into_iter().partition(|it| codes.contains_key(&it.start));
        let replace = |test: &DeclaredTest| {
            let separator = format!("\n\n{}", test.node.indent().unwrap_or_default());
            Splice { range: test.start..test.node.range().end, code: codes[&test.start].join(&separator) }
        };
        let mut splices = removing(self.syntax.grammar(), &self.needless_parts(&kept, &others));
        splices.extend(kept.iter().map(replace));
        let checks = self.helper_checks();
        let purposes = (FIRST_HELPER_CHECK..).zip(&checks).filter_map(|(at, check)| Some((check, purpose(at, check)?)));
        self.without_unused_declarations(rewritten(self.syntax, &self.parsed.text, purposes, splices))
    }

    /// The other tests, each with the largest group around it that no kept test needs.
    fn needless_parts<'b>(&'b self, kept: &[DeclaredTest<'b>], others: &[DeclaredTest<'b>]) -> Vec<SyntaxNode<'b>> {
        let (grammar, root) = (self.syntax.grammar(), self.parsed.root());
        let holds_a_kept_test = |node: &SyntaxNode| kept.iter().any(|test| node.contains(test.node));
        if grammar.shares_declarations {
            let declarations = root.children().filter(|item| !item.is("package_clause import_declaration"));
            return declarations.filter(|item| !holds_a_kept_test(item)).collect();
        }
        let kept_groups = kept.iter().flat_map(|test| test.node.ancestors()).filter_map(name_of_group).collect_vec();
        let counts = identifiers(&self.parsed.text).counts();
        // A class may lend its methods to another, or run those of another as its own tests.
        let is_needed = |group: &SyntaxNode| {
            let mut parents = group.descendants().find_map(|node| node.field("superclasses")).into_iter();
            let is_named_outside =
                |name: &str| counts.get(name) > Some(&identifiers(group.text()).filter(|word| *word == name).count());
            name_of_group(*group).is_some_and(|name| !grammar.is_compiled && is_named_outside(name))
                || parents.any(|parents| identifiers(parents.text()).any(|word| kept_groups.contains(&word)))
        };
        let largest = |test: &DeclaredTest<'b>| {
            let groups = test.node.ancestors().take_while(|outer| !holds_a_kept_test(outer) && *outer != root);
            let group = groups.filter(|outer| outer.is(grammar.groups)).last();
            group.filter(|group| !is_needed(group)).unwrap_or(test.node)
        };
        others.iter().map(largest).dedup().collect()
    }

    /// Without the imports and helpers that only the tests which are gone used.
    fn without_unused_declarations(&self, text: String) -> String {
        let Some(copy) = self.syntax.parse(self.language, text.clone()) else { return text };
        let (before, mut counts) = (identifiers(&self.parsed.text).counts(), identifiers(&text).counts());
        let (mut left, mut unused) = (copy.root().children().collect_vec(), Vec::new());
        loop {
            let is_unused = |statement: &SyntaxNode| {
                let own = |name: &str| identifiers(statement.text()).filter(|word| *word == name).count();
                let names = self.syntax.declared_names(*statement);
                names.iter().all(|name| counts.get(name) == Some(&own(name)))
                    && names.iter().any(|name| before.get(name) > counts.get(name))
                    && !statement.descendants().any(|node| self.syntax.test(node).is_some())
            };
            let Some(position) = left.iter().rposition(is_unused) else { break };
            identifiers(left[position].text()).for_each(|word| *counts.entry(word).or_insert(1) -= 1);
            unused.push(left.remove(position));
        }
        spliced(&text, removing(self.syntax.grammar(), &unused)).trim().to_owned() + "\n"
    }
}

/// That of a class or a module, which may have decorators.
pub(crate) fn name_of_group(node: SyntaxNode<'_>) -> Option<&str> {
    Some(node.field("definition").unwrap_or(node).field("name")?.text())
}
