//! Edits of a test's steps: one left out, repeated, moved, or taken from another test.

use itertools::Itertools;
use regex::regex;

use super::examples::{Place, object_of_step};
use super::{Edit, Editor, NEAR, USUAL};
use crate::source::node::SyntaxNode;
use crate::variations::code::routes::request;
use crate::variations::code::splice::{Splice, removing, spliced};
use crate::variations::code::syntax::{Check, CheckForm, MORE_ROWS};

/// How many places in a test are tried for each step of another.
const MAX_PLACES: usize = 3;

/// Whether the code logs in, or carries credentials. A request without it is the first to try.
pub(crate) fn is_about_access(code: &str) -> bool {
    regex!(r"(?i)log_?in|sign_?in|auth|token|credential|api.?key|cookie|session|headers").is_match(code)
}

impl Editor<'_> {
    pub(super) fn edit_steps(&mut self, body: SyntaxNode, checks: &[Check]) {
        let grammar = self.grammar;
        let is_run = |node: &SyntaxNode| {
            let mut around = checks.iter().filter(|check| check.node.contains(*node));
            around.all(|check| check.always_run.iter().any(|kept| kept.contains(*node)))
        };
        let holders = body.descendants().filter(|node| node.is(grammar.blocks) || node.is("decorated_definition"));
        let blocks = holders.filter(is_run).map(|holder| holder.children().collect_vec()).collect_vec();
        let is_a_step = |statement: &SyntaxNode| {
            let inner = statement.first().filter(|_| statement.is("expression_statement"));
            let is_a_call = inner.is_some_and(|inner| grammar.unwrapped(inner).is(grammar.calls));
            (is_a_call || statement.is("decorator") || object_of_step(grammar, *statement).is_some())
                && !checks.iter().any(|check| statement.contains(check.node))
                && !regex!(r"^(\w+\.)?(done|end|plan|skip|Helper|Parallel|expect\w*|assert\w*)\b")
                    .is_match(statement.text())
        };
        for statements in &blocks {
            for (at, statement) in statements.iter().enumerate() {
                let next = statements.get(at + 1).filter(|next| is_a_step(next));
                if is_a_step(statement) {
                    self.edit_step(*statement, next.copied());
                } else if statement.first().is_some_and(|inner| inner.is("assignment") && grammar.has_a_call(inner)) {
                    // A second call may find what the first left behind.
                    self.repeat(*statement);
                }
            }
        }
        self.borrow_steps(&blocks.concat());
        let request =
            checks.iter().rfind(|check| check.form == CheckForm::CallCount).map(|check| check.node.range().start);
        let earlier = blocks.concat().into_iter().filter(|statement| {
            Some(statement.range().end) < request && !checks.iter().any(|it| it.node == *statement)
        });
        earlier
            .filter(|it| it.is("expression_statement") && it.indent().is_some())
            .for_each(|step| self.add_rows(step));
    }

    /// Each row gets a name of its own too, since a table may want that.
    fn add_rows(&mut self, step: SyntaxNode) {
        if !regex!(r"(?i)create|add|save|make|gen_|new_|setup_|factory|insert|\.post\(").is_match(step.text()) {
            return;
        }
        let numbered =
            regex!(r#"(name|title|slug|email)["']?(=|: )(["'])"#).replace_all(step.text(), "$1${2}str(row) + $3");
        self.add([step.text(), &numbered].map(|code| (NEAR, Splice::replacing(step, format!("{MORE_ROWS}{code}")))));
    }

    /// Clients send requests twice all the time.
    fn repeat(&mut self, statement: SyntaxNode) {
        let mut requests = statement.descendants().filter_map(|node| request(self.grammar, node));
        let rank = if requests.any(|(call, _)| !call.name.eq_ignore_ascii_case("get")) { NEAR } else { USUAL };
        self.add(Splice::before(statement, statement.text()).map(|splice| (rank, splice)));
    }

    fn edit_step(&mut self, step: SyntaxNode, next: Option<SyntaxNode>) {
        let rank = if is_about_access(step.text()) { NEAR } else { self.hints.rank_of(step.text()).max(NEAR + 1) };
        let removal = match step.0.next_named_sibling().filter(|_| step.is("decorator")) {
            Some(next) => vec![Splice { range: step.range().start..next.start_byte(), code: String::new() }],
            None => removing(self.grammar, &[step]),
        };
        self.add(removal.into_iter().map(|splice| (rank, splice)));
        self.repeat(step);
        let swapped = next.map(|next| {
            let between = &step.1[step.range().end..next.range().start];
            Splice { range: step.range().start..next.range().end, code: [next.text(), between, step.text()].concat() }
        });
        self.add(swapped.map(|splice| (USUAL, splice)));
        // Once as it is and once with another argument, which is how most objects come by their state.
        let start = step.range().start;
        let inside = self
            .groups
            .iter()
            .flatten()
            .filter(|it| start < it.splice.range.start && it.splice.range.end < step.range().end);
        let again = inside.map(|Edit { splice: Splice { range, code }, rank, .. }| {
            let copy =
                spliced(step.text(), [Splice { range: range.start - start..range.end - start, code: code.clone() }]);
            Some((*rank.max(&(NEAR + 1)), Splice::before(step, &copy)?))
        });
        self.add(again.flatten().collect_vec());
    }

    /// Each goes before a statement that uses its object, once the object exists.
    fn borrow_steps(&mut self, statements: &[SyntaxNode]) {
        let grammar = self.grammar;
        let statements = statements.iter().filter(|it| !it.is("decorator") && it.indent().is_some());
        let statements = statements.filter(|it| it.parent().is_some_and(|parent| parent.is(grammar.blocks)));
        let statements = statements.sorted_by_key(|statement| statement.range().start).collect_vec();
        let nodes = statements.iter().flat_map(|statement| statement.descendants());
        let objects = nodes.filter(|node| node.is("identifier") || node.is(grammar.members)).map(SyntaxNode::text);
        for object in objects.unique() {
            let steps = self.usable(self.examples.at(&Place::Step(object.to_owned())));
            if steps.is_empty() {
                continue;
            }
            let declares = |it: &SyntaxNode| {
                it.descendants().filter_map(|node| grammar.assignment(node)).any(|(target, _)| target.text() == object)
            };
            let uses = |it: &&&SyntaxNode| it.descendants().any(|node| node.text() == object);
            let users = statements.iter().filter(uses).skip_while(|it| declares(it)).collect_vec();
            let places =
                users.iter().take(MAX_PLACES - 1).chain(users.last()).dedup_by(|one, other| one == other).collect_vec();
            let edits = steps.iter().cartesian_product(places);
            self.add(
                edits
                    .filter_map(|((rank, step), place)| Some((*rank, Splice::before(***place, &step.code)?)))
                    .collect_vec(),
            );
        }
    }
}
