//! What a Python function takes, from the parameters and annotations that the worker reports.

use breaker_change::syntax::{SymbolKind, syntax_tree};
use breaker_runners::Language;
use itertools::Itertools;

use crate::engine::generation::values::is_secret;
use crate::engine::program::Parameter;
use crate::engine::value::Type;
use crate::languages::common::parameters::{
    BaseSignature, MAX_TYPE_DEPTH, last_name, literal_type, on_both_sides, parameter, standard_type, union,
};
use crate::source::node::SyntaxNode;
use crate::source::project::ProjectSource;
use crate::worker::{DeclaredParameter, RuntimeMember};

const MAX_EXTRA_KEYWORDS: usize = 8;

/// Those that it has on both sides.
pub(crate) fn parameters(member: &RuntimeMember, on_base: &[RuntimeMember], source: &ProjectSource) -> Vec<Parameter> {
    let typed = |it: &DeclaredParameter| parameter(it, annotated(&it.annotation, source).unwrap_or(Type::Any), source);
    let named =
        |of: &RuntimeMember| of.parameters.iter().filter(|it| !it.name.starts_with('*')).map(typed).collect_vec();
    let has_stars = |of: &RuntimeMember, count| of.parameters.iter().any(|it| it.name.matches('*').count() == count);
    let mut parameters = named(member);
    if has_stars(member, 2) {
        // What `**kwargs` takes is seen in the project's own calls, and a secret may be passed on to anything.
        let calls = source.facts.seeds.calls.get(&member.name).into_iter().flatten();
        let secrets = source.symbols().flat_map(|(_, symbol)| &symbol.mentions).filter(|name| is_secret(name));
        let names = secrets.min_by_key(|name| name.len()).into_iter();
        let names = names.chain(calls.flat_map(|call| &call.keywords).map(|(name, _)| name)).unique();
        let extra = names.filter(|name| parameters.iter().all(|known| known.name != **name)).take(MAX_EXTRA_KEYWORDS);
        let optional = DeclaredParameter { default: Some("?".to_owned()), keyword: true, ..Default::default() };
        parameters.extend(
            extra.map(|name| typed(&DeclaredParameter { name: name.clone(), ..optional.clone() })).collect_vec(),
        );
    }
    let Some(old) = member.among(on_base) else { return parameters };
    let [takes_more_by_position, takes_more_by_keyword] = [1, 2].map(|count| has_stars(old, count));
    on_both_sides(
        parameters,
        &BaseSignature { parameters: named(old), takes_more_by_position, takes_more_by_keyword },
        source,
    )
}

/// The worker gives an annotation as Python prints it, which is an expression but for the odd `<class 'A'>`.
fn annotated(annotation: &str, source: &ProjectSource) -> Option<Type> {
    let tree = syntax_tree(Language::Python, annotation)?;
    let statement = SyntaxNode(tree.root_node(), annotation).child("expression_statement")?;
    Some(read(statement.children().next()?, source, 0))
}

fn read(node: SyntaxNode, source: &ProjectSource, depth: usize) -> Type {
    let inner = |node| read(node, source, depth + 1);
    let named = |path, arguments| standard_type(path, arguments).or_else(|| defined(last_name(path), source, depth));
    let ty = match node.kind() {
        _ if depth > MAX_TYPE_DEPTH => None,
        "binary_operator" => {
            Some(union(node.operands(node.kind()).into_iter().map(|it| read(it, source, depth)).collect()))
        }
        "parenthesized_expression" => node.children().next().map(inner),
        "list" => Some(Type::Tuple(node.children().map(inner).collect())),
        "subscript" => node.field("value").and_then(|generic| {
            let ty = named(generic.text(), node.children().skip(1).map(inner).collect());
            ty.filter(|ty| !matches!(ty, Type::Tuple(_)) || node.child("ellipsis").is_none())
        }),
        // As in `TypeVar("F", bound=Callable[..., Any])`.
        "call" => {
            node.list("arguments").find_map(|it| it.field("value").filter(|it| it.kind() == "subscript")).map(inner)
        }
        "identifier" | "attribute" | "none" => named(node.text(), Vec::new()),
        _ => literal_type(node.text()),
    };
    ty.unwrap_or(Type::Any)
}

/// A class or an alias of the project's own.
fn defined(name: &str, source: &ProjectSource, depth: usize) -> Option<Type> {
    source.named(name).find_map(|(file, symbol)| match symbol.kind {
        SymbolKind::Type => Some(Type::Object(name.to_owned())),
        SymbolKind::Constant => Some(read(file.node_of(symbol)?.field("right")?, source, depth + 1)),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::value::{IntegerType, Value};

    #[test]
    fn annotations_are_read_as_python_prints_them() {
        let code = "class Cart: pass\nKey = Union[str, bytes]\nNested = list[Nested]\nF = TypeVar('F', bound=Callable[..., int])";
        let (change, _scratch) = breaker_change::testing::change(&[], &[("shop.py", code)]);
        let source = ProjectSource::read(&change, "".into(), Language::Python);
        let (int, list) = (Type::Int(IntegerType::DYNAMIC), |item: Type| Type::List(item.into()));
        for (annotation, expected) in [
            ("typing.Optional[typing.List[int]]", list(int.clone())),
            ("str | None | int", Type::Union(vec![Type::Text, int.clone()])),
            ("Literal['a, b', -1]", Type::Union([Value::text("a, b"), Value::Int(-1)].map(Type::Exactly).into())),
            ("tuple[int, str]", Type::Tuple(vec![int, Type::Text])),
            ("tuple[int, ...]", Type::Any),
            ("Callable[[int], str]", Type::Function),
            ("shop.Cart | None", Type::Object("Cart".to_owned())),
            ("Key", Type::Union(vec![Type::Text, Type::Bytes])),
            ("Nested", list(list(Type::Any))),
            ("F", Type::Function),
            ("list[~T]", list(Type::Any)),
            ("<enum 'Colour'>", Type::Any),
            ("", Type::Any),
        ] {
            assert_eq!(annotated(annotation, &source).unwrap_or(Type::Any), expected, "{annotation}");
        }
    }
}
