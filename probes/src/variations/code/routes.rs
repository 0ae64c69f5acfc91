//! The routes of a service that lead to changed code, and the requests that its tests send.

use breaker_change::syntax::SymbolKind;
use breaker_change::{Change, ChangeKind, identifiers};
use camino::Utf8Path;
use itertools::Itertools;
use regex::regex;

use super::grammar::{Call, Grammar};
use crate::source::file::SourceFile;
use crate::source::node::SyntaxNode;
use crate::source::project::ProjectSource;

/// A route's decorator may stand this far above its function.
const MAX_DECORATOR_LINES: u32 = 8;
const MAX_ROUTES: usize = 8;
const MAX_MOUNT_POINTS: usize = 2;
/// A router is often mounted under a prefix, which only the tests' own addresses show.
const MAX_PREFIX_SEGMENTS: usize = 3;

#[derive(Debug, PartialEq, Eq, Hash, Clone)]
pub(crate) struct Route {
    /// In lower case. `None` if its declaration does not say.
    pub method: Option<String>,
    /// `None` stands for a parameter. A path that ends with a slash has an empty one last.
    pub segments: Vec<Option<String>>,
    /// The key of the changed function. `None` if the change is to its declaration, as when that loses a guard.
    pub function: Option<String>,
}

/// A route leads to a function if its declaration names that, stands just above it, or holds it.
pub(crate) fn changed_routes(change: &Change, source: &ProjectSource) -> Vec<Route> {
    let declaration_pattern = regex!(
        r#"(?i)(?:\.(get|post|put|patch|delete)|\b(?:route|path|handlefunc|handle))(\()\s*["'`]([\w/:<>{}.-]*/[\w/:<>{}.-]*)["'`]"#
    );
    let functions = change.symbols.iter().filter(|it| it.symbol.kind == SymbolKind::Function).collect_vec();
    let (hunks, mut routes) = (change.hunks(), Vec::new());
    let may_declare_one =
        |file: &&SourceFile| file.is_changed || functions.iter().any(|it| file.text.contains(&it.symbol.name));
    for file in source.files.iter().filter(may_declare_one) {
        for found in declaration_pattern.captures_iter(&file.text) {
            let bracket = found.get(2).and_then(|bracket| file.node_at(bracket.range()));
            let Some(list) = bracket.filter(|node| node.is("(")).and_then(SyntaxNode::parent) else { continue };
            let [first, last] = [list.0.start_position(), list.0.end_position()].map(|it| it.row as u32 + 1);
            let is_between = |end: u32| {
                file.symbols.iter().any(|it| it.kind == SymbolKind::Function && (first..end).contains(it.lines.end()))
            };
            let is_a_decorator = list.ancestors().any(|outer| outer.is("decorator"));
            let leading = functions.iter().filter(|changed| {
                let start = *changed.symbol.lines.start();
                let is_above = (first..=last + MAX_DECORATOR_LINES).contains(&start) && !is_between(start);
                changed.file == file.path && (is_above || is_a_decorator && changed.symbol.lines.contains(&first))
                    || list.children().skip(1).any(|it| identifiers(it.text()).contains(&&*changed.symbol.name))
            });
            let mut keys = leading.map(|it| Some(it.key())).collect_vec();
            if keys.is_empty() && hunks.iter().any(|it| it.file == file.path && it.meets(first..=last)) {
                keys.push(None);
            }
            let listed = regex!(r#"methods=\[["'](\w+)"#).captures(list.text()).map(|list| list[1].to_lowercase());
            let method = found.get(1).map(|method| method.as_str().to_lowercase()).or(listed);
            let segments = segments_of(found[3].trim_start_matches('/'));
            let route = |function| (file, Route { method: method.clone(), segments: segments.clone(), function });
            routes.extend(keys.into_iter().map(route));
        }
    }
    let mounted = |(file, route): (_, Route)| {
        let prefixes = mount_points(source, file).into_iter().map(|prefix| segments_of(prefix.trim_matches('/')));
        let under = |prefix| Route { segments: [prefix, route.segments.clone()].concat(), ..route.clone() };
        prefixes.chain([Vec::new()]).map(under).collect_vec()
    };
    routes.into_iter().unique_by(|(_, route)| route.clone()).take(MAX_ROUTES).flat_map(mounted).collect()
}

fn segments_of(path: &str) -> Vec<Option<String>> {
    path.split('/').map(|segment| (!segment.contains([':', '<', '{'])).then(|| segment.to_owned())).collect()
}

/// The prefixes that a file's routes may be served under: those that it declares, and those that are declared on a
/// line which names it or its folder.
fn mount_points<'a>(source: &'a ProjectSource, file: &SourceFile) -> Vec<&'a str> {
    let mount_pattern = regex!(
        r#"(?i)(?:prefix ?[=:] ?|\.(?:use|mount|group|nest)\()["'`](/[\w/:<>{}.-]+)["'`]|\bpath\(["']([\w/:<>.-]+/)["'], (?:include\(|[\w.]+\.urls\b)"#
    );
    let names = file.path.file_stem().into_iter().chain(file.path.parent().and_then(Utf8Path::file_name));
    // Such a name is that of every file of routes.
    let names =
        names.filter(|name| !regex!("^(urls|routes?|routers?|index|src|app|__init__)$").is_match(name)).collect_vec();
    let lines = source.files.iter().sorted_by_key(|other| other.path != file.path).flat_map(|other| {
        let is_near = |line: &&str| other.path == file.path || names.iter().any(|name| line.contains(name));
        other.text.lines().filter(is_near).collect_vec()
    });
    let prefixes = lines.filter_map(|line| mount_pattern.captures(line)?.iter().skip(1).flatten().next());
    prefixes.map(|prefix| prefix.as_str()).unique().take(MAX_MOUNT_POINTS).collect()
}

impl Route {
    /// If the change adds its function: the position of that, and the last fixed part of its path.
    pub(crate) fn if_new(&self, change: &Change) -> Option<(usize, String)> {
        let function =
            change.symbols.iter().position(|it| it.change_kind == ChangeKind::Added && Some(it.key()) == self.function);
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

/// A call such as `client.get("/orders")`: it, and the argument that gives its path. That is a string, unless the
/// receiver is called a client.
pub(crate) fn request<'a>(grammar: &Grammar, node: SyntaxNode<'a>) -> Option<(Call<'a>, SyntaxNode<'a>)> {
    let call = grammar.call(node)?;
    let is_a_path =
        |it: &SyntaxNode| it.is(grammar.strings) && regex!(r#"^f?["'`](\$?\{[\w.]+\})?/"#).is_match(it.text());
    let is_of_a_client = call.receiver.is_some_and(|it| it.text().to_lowercase().ends_with("client"));
    let computed =
        call.arguments.first().filter(|it| is_of_a_client && !it.is(grammar.strings) && !it.is(grammar.pairs));
    let (position, path) = call.arguments.iter().copied().find_position(is_a_path).or(computed.map(|it| (0, *it)))?;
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

    #[test]
    fn a_declaration_that_loses_its_guard_is_a_changed_route_under_the_prefix_where_its_file_is_mounted() {
        let paths = |language, [file, main]: [&str; 2], [old, new, mounting]: [&str; 3]| {
            let (change, _scratch) = change(&[(file, old), (main, mounting)], &[(file, new), (main, mounting)]);
            let routes = changed_routes(&change, &ProjectSource::read(&change, "".into(), language));
            routes.iter().flat_map(|route| route.paths_like("/")).collect_vec()
        };
        let django = [
            "urlpatterns = [\n    path(\n        'all/',\n        staff_only(every),\n    ),\n    path('own/', own),\n]\n",
            "urlpatterns = [\n    path(\n        'all/',\n        every,\n    ),\n    path('own/', own),\n]\n",
            "urlpatterns = [\n    path('v1/', include('orders.urls')),\n    path('b/', include('blog.urls')),\n]\n",
        ];
        assert_eq!(paths(Language::Python, ["orders/urls.py", "urls.py"], django), ["/v1/all/", "/all/"]);
        let express =
            ["router.get('/:id', signedIn, show);\n", "router.get('/:id', show);\n", "app.use('/v1', ordersRouter);\n"];
        assert_eq!(paths(Language::JavaScript, ["routes/orders.js", "app.js"], express), ["/v1/1", "/1"]);
    }
}
