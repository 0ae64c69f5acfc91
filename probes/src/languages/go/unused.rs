//! Go refuses a variable or an import that nothing uses, and a rewritten test leaves some of both behind.

use std::collections::HashSet;

use itertools::Itertools;

use crate::source::node::SyntaxNode;
use crate::variations::code::grammar::Grammar;
use crate::variations::code::splice::{Splice, removing};

/// What makes the variables inside `scope` compile.
pub(super) fn unused_variables(grammar: &Grammar, scope: SyntaxNode) -> Vec<Splice> {
    let targets = scope.descendants().filter(|node| node.is("short_var_declaration assignment_statement range_clause"));
    let targets = targets
        .flat_map(|node| node.list("left"))
        .chain(scope.descendants().filter_map(|node| node.is("var_spec").then(|| node.field("name"))?));
    let targets: HashSet<_> = targets.map(|target| target.0.id()).collect();
    let uses = scope.descendants().filter(|node| node.is("identifier") && !targets.contains(&node.0.id()));
    let uses = uses.into_group_map_by(|node| node.text());
    let mend = |declaration: SyntaxNode| {
        let (declared, holder) = (declared_by(declaration), declaration.parent()?);
        // The variables of a loop's or a condition's heading live in that statement alone.
        let body = holder.field("body").or(holder.field("consequence")).filter(|_| !holder.is(grammar.blocks));
        let is_visible = |node: &SyntaxNode| holder.contains(*node) && node.range().start >= declaration.range().end;
        let is_used = |name: &&str| *name == "_" || uses.get(name).is_some_and(|all| all.iter().any(is_visible));
        let unused = declared.iter().copied().filter(|name| !is_used(name)).collect_vec();
        let lines = unused
            .iter()
            .map(|name| format!("\n{}_ = {name}", holder.indent().or(declaration.indent()).unwrap_or_default()))
            .join("");
        match body {
            _ if unused.is_empty() => None,
            Some(body) => Some(Splice::inserting(body.range().start + 1, lines + "\n")),
            None if unused.len() == declared.len()
                && !grammar.has_a_call(declaration)
                && grammar.names(declaration).len() == declared.len() =>
            {
                removing(grammar, &[declaration]).pop()
            }
            None => Some(Splice::inserting(declaration.range().end, lines)).filter(|_| holder.is(grammar.blocks)),
        }
    };
    scope
        .descendants()
        .filter(|node| node.is("short_var_declaration var_declaration range_clause"))
        .filter_map(mend)
        .collect()
}

fn declared_by(declaration: SyntaxNode<'_>) -> Vec<&str> {
    let specs = declaration.children().filter(|child| child.is("var_spec"));
    let names = specs.flat_map(|spec| spec.children().take_while(|child| child.is("identifier")));
    declaration.list("left").chain(names).map(SyntaxNode::text).collect()
}

/// What makes the imports of a file compile. A package's name is taken to be one of the last words of its path.
pub(super) fn unused_imports(grammar: &Grammar, file: SyntaxNode) -> Vec<Splice> {
    let qualifiers = file.descendants().filter(|node| node.is("selector_expression qualified_type"));
    let qualifiers: HashSet<_> = qualifiers.filter_map(|node| Some(node.first()?.text())).collect();
    let is_used = |import: &SyntaxNode| match import.field("name") {
        Some(name) => matches!(name.text(), "." | "_") || qualifiers.contains(name.text()),
        None => {
            let is_a_version = |part: &&str| regex::regex!(r"^v\d+$").is_match(part);
            let last = import.text().trim_matches('"').rsplit('/').find(|part| !is_a_version(part)).unwrap_or_default();
            last.split(['.', '-']).chain([&*last.replace('-', "")]).any(|word| qualifiers.contains(word))
        }
    };
    let declarations = file.children().filter(|item| item.is("import_declaration"));
    let unused = declarations.flat_map(SyntaxNode::descendants).filter(|node| node.is("import_spec") && !is_used(node));
    let whole = unused.map(|import| import.parent().filter(|outer| outer.is("import_declaration")).unwrap_or(import));
    removing(grammar, &whole.collect_vec())
}
