//! Edits of the fixtures that a test asks for by the names of its parameters.

use breaker_change::identifiers;
use itertools::Itertools;
use regex::regex;

use super::examples::Place;
use super::steps::is_about_access;
use super::{Edit, Editor, NEAR, USUAL};
use crate::source::node::SyntaxNode;
use crate::variations::code::grammar::Grammar;
use crate::variations::code::splice::Splice;
use crate::variations::code::syntax::DeclaredTest;

/// Each with its family, which is the last word of its name: `admin_client` can stand where `client` does.
pub(super) fn fixtures_of<'a>(grammar: &Grammar, test: &DeclaredTest<'a>) -> Vec<(SyntaxNode<'a>, &'a str)> {
    // Its decorators may fill some of its parameters.
    let decorators = &test.node.1[test.start..test.function.range().start];
    let parameters = test.function.list("parameters").filter(|_| grammar.has_keyword_arguments);
    let names = parameters.filter_map(|parameter| parameter.descendants().find(|node| node.is("identifier")));
    let names = names.filter(|name| !decorators.contains("patch") && !identifiers(decorators).contains(&name.text()));
    names.filter_map(|name| Some((name, name.text().rsplit('_').next()?))).collect()
}

impl Editor<'_> {
    /// In a service, this is how a request comes to be another user's.
    pub(super) fn edit_fixtures(&mut self, test: &DeclaredTest) {
        for (name, family) in fixtures_of(self.grammar, test) {
            let is_a_label = |node: &SyntaxNode| {
                let outer = node.parent();
                outer.and_then(|it| it.field("attribute").or(it.field("name"))) == Some(*node)
            };
            let uses = test.body.descendants().filter(|node| node.is("identifier") && node.text() == name.text());
            let uses = uses.filter(|node| !is_a_label(node)).collect_vec();
            let is_of_a_user = is_about_access(name.text()) || regex!("client|user").is_match(name.text());
            let others = self.examples.at(&Place::Fixture(family.to_owned())).iter();
            let edits =
                others.filter(|other| !identifiers(test.node.text()).contains(&&*other.code)).map(|other| Edit {
                    splice: Splice::replacing(name, &other.code),
                    elsewhere: uses.iter().map(|node| Splice::replacing(*node, &other.code)).collect(),
                    rank: if is_of_a_user { NEAR } else { USUAL },
                });
            self.groups.push(edits.collect());
        }
    }
}
