//! The routes of a service that lead to changed code, and the requests that its tests send.

use breaker_change::syntax::SymbolKind;
use breaker_change::{Change, ChangeKind};
use itertools::Itertools;
use regex::regex;

use super::grammar::{Call, Grammar};
use crate::source::node::SyntaxNode;
use crate::source::project::ProjectSource;

/// A route's decorator may stand this far above its function.
const MAX_DECORATOR_LINES: u32 = 8;
const MAX_ROUTES: usize = 8;
/// A router is often mounted under a prefix, which only the tests' own addresses show.
const MAX_PREFIX_SEGMENTS: usize = 3;

#[derive(Debug, PartialEq, Eq, Hash, Clone)]
pub(crate) struct Route {
    /// In lower case. `None` if its declaration does not say.
    pub method: Option<String>,
    /// `None` stands for a parameter. A path that ends with a slash has an empty one last.
    pub segments: Vec<Option<String>>,
    /// The key of the changed function.
    pub function: String,
}

/// A route leads to a function if its declaration names that, stands just above it, or holds it.
pub(crate) fn changed_routes(change: &Change, source: &ProjectSource) -> Vec<Route> {
    let declaration_pattern = regex!(
        r#"(?i)(?:\.(get|post|put|patch|delete)|\b(?:route|path|handlefunc|handle))\(\s*["'`]([\w/:<>{}.-]*/[\w/:<>{}.-]*)["'`](.*)"#
    );
    let functions = change.symbols.iter().filter(|it| it.symbol.kind == SymbolKind::Function).collect_vec();
    let mut routes = Vec::new();
    for file in &source.files {
        for (number, line) in (1..).zip(file.text.lines()).filter(|(_, line)| line.contains('/')) {
            let Some(found) = declaration_pattern.captures(line) else { continue };
            let is_between = |end: u32| {
                file.symbols.iter().any(|it| it.kind == SymbolKind::Function && (number..end).contains(it.lines.end()))
            };
            let leading = functions.iter().filter(|changed| {
                let start = *changed.symbol.lines.start();
                let is_above = (number..=number + MAX_DECORATOR_LINES).contains(&start) && !is_between(start);
                let is_its_decorator = line.trim_start().starts_with('@') && changed.symbol.lines.contains(&number);
                changed.file == file.path && (is_above || is_its_decorator)
                    || breaker_change::identifiers(&found[3]).contains(&&*changed.symbol.name)
            });
            let listed = regex!(r#"methods=\[["'](\w+)"#).captures(line).map(|list| list[1].to_lowercase());
            let method = found.get(1).map(|method| method.as_str().to_lowercase()).or(listed);
            let segment = |segment: &str| (!segment.contains([':', '<', '{'])).then(|| segment.to_owned());
            let segments = found[2].trim_start_matches('/').split('/').map(segment).collect_vec();
            routes.extend(leading.map(|it| Route {
                method: method.clone(),
                segments: segments.clone(),
                function: it.key(),
            }));
        }
    }
    routes.into_iter().unique().take(MAX_ROUTES).collect()
}

impl Route {
    /// If the change adds its function: the position of that, and the last fixed part of its path.
    pub(crate) fn if_new(&self, change: &Change) -> Option<(usize, String)> {
        let function =
            change.symbols.iter().position(|it| it.change_kind == ChangeKind::Added && it.key() == self.function);
        function.zip(self.segments.iter().flatten().rfind(|segment| !segment.is_empty()).cloned())
    }

    /// Its paths under each prefix that `path` may have, with the ids that `path` has. The likeliest comes first.
    pub(crate) fn paths_like(&self, path: &str) -> Vec<String> {
        let theirs = path.split('?').next().unwrap_or_default().split('/').skip(1).collect_vec();
        let is_an_id =
            |segment: &&str| segment.contains(['{', '%']) || segment.starts_with(|it: char| it.is_ascii_digit());
        let mut ids = theirs.iter().copied().filter(is_an_id).chain(std::iter::repeat("1"));
        let own =
            self.segments.iter().map(|segment| segment.as_deref().or_else(|| ids.next()).unwrap_or_default()).join("/");
        let prefix = theirs.iter().copied().take_while(|segment| !is_an_id(segment) && !segment.is_empty());
        let prefix = prefix.take(MAX_PREFIX_SEGMENTS).collect_vec();
        let shared = prefix.iter().position(|segment| self.segments[0].as_deref() == Some(segment));
        let lengths = shared.map_or((0..=prefix.len()).collect(), |length| vec![length]);
        lengths
            .into_iter()
            .map(|length| prefix[..length].iter().map(|it| format!("/{it}")).join("") + "/" + &own)
            .collect()
    }
}

/// A call such as `client.get("/orders")`: it, and the string that holds its path.
pub(crate) fn request<'a>(grammar: &Grammar, node: SyntaxNode<'a>) -> Option<(Call<'a>, SyntaxNode<'a>)> {
    let call = grammar.call(node)?;
    let is_a_path =
        |it: &SyntaxNode| it.is(grammar.strings) && regex!(r#"^f?["'`](\$?\{[\w.]+\})?/"#).is_match(it.text());
    let (position, path) = call.arguments.iter().copied().find_position(is_a_path)?;
    // A route is declared in the same way, but with its handler.
    let is_a_request = position <= 2 && !call.arguments.iter().any(|argument| argument.is(grammar.functions));
    (is_a_request && regex!("(?i)^(get|post|put|patch|delete|\\w*request|inject)$").is_match(call.name))
        .then_some((call, path))
}

#[cfg(test)]
mod tests {
    use breaker_change::testing::change;
    use breaker_runners::Language;

    use super::*;

    #[test]
    fn a_changed_route_is_given_the_prefix_and_the_ids_of_a_tests_request() {
        let code = |total| {
            format!(
                "@app.get('/orders')\ndef all():\n    return 1\n\n@app.route('/orders/<int:id>/total', methods=['PUT'])\n\
                 @login\ndef total(id):\n    return {total}\n"
            )
        };
        let (change, _scratch) = change(&[("a.py", &code(1))], &[("a.py", &code(2))]);
        let routes = changed_routes(&change, &ProjectSource::read(&change, "".into(), Language::Python));
        let [route] = &routes[..] else { panic!("{routes:?}") };
        assert_eq!(route.method.as_deref(), Some("put"));
        assert_eq!(route.paths_like("/api/orders/{order.id}?full=1"), ["/api/orders/{order.id}/total"]);
        assert_eq!(route.paths_like("/me"), ["/orders/1/total", "/me/orders/1/total"]);
    }
}
