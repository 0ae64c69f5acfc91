//! Edits of a request's address: another route, or an id that nothing has.

use itertools::Itertools;
use regex::{Captures, regex};

use super::{Editor, NEAR};
use crate::source::node::SyntaxNode;
use crate::variations::code::grammar::Call;
use crate::variations::code::routes::request;
use crate::variations::code::splice::Splice;

/// One for each usual form of id, since a router refuses the other form before any of the project's code runs.
const UNKNOWN_IDS: [&str; 2] = ["999999", "00000000-0000-4000-8000-000000000000"];

impl Editor<'_> {
    pub(super) fn edit_request(&mut self, call: &Call) {
        let Some((_, path)) = request(self.grammar, call.node) else { return };
        self.send_to_changed_routes(call, path);
        let ids = regex!(r"/(\$?\{[^{}]+\}|\d+\b)").captures_iter(path.text()).filter_map(|found| found.get(1));
        let (start, ids) = (path.range().start, ids.filter(|_| path.is(self.grammar.strings)));
        let edits = ids
            .cartesian_product(UNKNOWN_IDS)
            .map(|(old, new)| (NEAR, Splice { range: start + old.start()..start + old.end(), code: new.to_owned() }));
        self.add(edits.collect_vec());
    }

    /// With the log-in and the ids that the request has.
    fn send_to_changed_routes(&mut self, call: &Call, path: SyntaxNode) {
        let (code, start) = (call.node.1, call.callee.last().unwrap_or(call.callee).range().start);
        let literal = if path.is(self.grammar.strings) { path.text() } else { "\"/\"" };
        let (opening, rest) = literal.split_at(literal.find('/').unwrap_or_default());
        let (old, closing) = rest.split_at(rest.len() - 1);
        for route in &self.hints.routes {
            let in_its_case = |old: &Captures| match &route.method {
                Some(method) if old[0].chars().all(char::is_uppercase) => method.to_uppercase(),
                Some(method) if old[0].starts_with(char::is_uppercase) => method[..1].to_uppercase() + &method[1..],
                method => method.clone().unwrap_or(old[0].to_owned()),
            };
            let before = regex!("(?i)get|post|put|patch|delete").replace(&code[start..path.range().start], in_its_case);
            let splice =
                |new| Splice { range: start..path.range().end, code: format!("{before}{opening}{new}{closing}") };
            route.paths_like(old).into_iter().for_each(|new| self.add([(NEAR, splice(new))]));
        }
    }
}
