//! The code that is compiled only if a Cargo feature or a Go build tag is on.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use breaker_runners::Language;
use regex::Regex;
use tree_sitter::Node;

use super::{Source, children, parse};

/// The machine and the compiler set these, and `ignore` and `tools` mark files that are never built.
const NOT_SWITCHES: &str = "ignore tools generate cgo gc gccgo race msan asan unix aix android darwin dragonfly freebsd \
    hurd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows zos 386 amd64 arm arm64 loong64 mips mipsle \
    mips64 mips64le ppc64 ppc64le riscv64 s390x wasm appengine tinygo";

#[derive(Debug, PartialEq)]
pub(crate) struct Condition {
    /// The switches that make it true. Of alternatives, it has the first.
    pub needs: Vec<String>,
    /// Those that make it false.
    pub forbids: Vec<String>,
    /// Where it is written.
    pub line: u32,
    pub covers: RangeInclusive<u32>,
    /// The module, if it covers the declaration of one.
    pub module: Option<String>,
    /// Whether it covers whole declarations, and so can only add to what is there without it.
    pub only_adds: bool,
}

pub(crate) fn conditions(language: Language, source: &str) -> Vec<Condition> {
    match language {
        Language::Go => build_line(source).into_iter().collect(),
        Language::Rust if source.contains("feature") => attributes(source),
        _ => Vec::new(),
    }
}

fn build_line(source: &str) -> Option<Condition> {
    let mut lines = (1..).zip(source.lines().take_while(|line| !line.starts_with("package ")));
    let (line, expression) = lines.find_map(|(number, line)| Some((number, line.strip_prefix("//go:build ")?)))?;
    let tags = |text: &str, is_negated: bool| {
        let words = text.split([' ', '(', ')', '&', '|']).filter(|word| word.starts_with('!') == is_negated);
        let is_switch = |tag: &&str| {
            !tag.is_empty()
                && tag.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
                && NOT_SWITCHES.split(' ').all(|known| known != *tag)
        };
        words.map(|word| word.trim_start_matches('!')).filter(is_switch).map(str::to_owned).collect()
    };
    let first = expression.split("||").next()?.split("!(").next()?;
    Some(Condition {
        needs: tags(first, false),
        forbids: tags(expression, true),
        line,
        covers: 1..=source.lines().count() as u32,
        module: None,
        only_adds: !source.contains("func init()"),
    })
}

fn attributes(source: &str) -> Vec<Condition> {
    let Some((_, tree)) = parse(Language::Rust, source) else { return Vec::new() };
    let (mut pending, mut found) = (vec![tree.root_node()], Vec::new());
    while let Some(node) = pending.pop() {
        pending.extend(children(node));
        found.extend(condition_of(node, Source(source)));
    }
    found
}

fn condition_of(node: Node, source: Source) -> Option<Condition> {
    let (text, is_attribute) = (source.text(node), |node: &Node| node.kind().ends_with("attribute_item"));
    let covered = match node.kind() {
        "attribute_item" if text.starts_with("#[cfg(") => {
            let mut following = std::iter::successors(node.next_named_sibling(), Node::next_named_sibling);
            following.find(|next| !is_attribute(next) && !next.is_extra())?
        }
        "inner_attribute_item" if text.starts_with("#![cfg(") => node.parent()?,
        "macro_invocation" if text.starts_with("cfg!") => node,
        _ => return None,
    };
    let (needs, forbids) = features_in(text);
    let is_a_list = |node: Node| matches!(node.kind(), "source_file" | "declaration_list");
    let [line, start, end] =
        [node.start_position(), covered.start_position(), covered.end_position()].map(|at| at.row as u32 + 1);
    Some(Condition {
        needs,
        forbids,
        line,
        covers: line.min(start)..=end,
        module: source.field(covered, "name").filter(|_| covered.kind() == "mod_item").map(str::to_owned),
        only_adds: is_a_list(covered) || covered.parent().is_some_and(is_a_list),
    })
}

/// Those that a predicate needs, and those that it negates.
fn features_in(predicate: &str) -> (Vec<String>, Vec<String>) {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"feature\s*=\s*"([\w+.-]+)"|(\w*)\(|\)"#).unwrap());
    // Each open bracket with its word, and how many features were needed before it.
    let (mut open, mut needs, mut forbids) = (Vec::<(&str, usize)>::new(), Vec::new(), Vec::new());
    for token in TOKEN.captures_iter(predicate) {
        match (token.get(1), token.get(2)) {
            (Some(name), _) if open.iter().filter(|(word, _)| *word == "not").count() % 2 == 1 => {
                forbids.push(name.as_str().to_owned());
            }
            (Some(_), _) if open.last().is_some_and(|(word, before)| *word == "any" && needs.len() > *before) => {}
            (Some(name), _) => needs.push(name.as_str().to_owned()),
            (_, Some(word)) => open.push((word.as_str(), needs.len())),
            _ => drop(open.pop()),
        }
    }
    (needs, forbids)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_predicate_gives_what_it_needs_and_what_it_forbids() {
        let predicate = r#"#[cfg(all(unix, feature = "a", any(feature = "b", feature = "c"), not(feature = "d")))]"#;
        assert_eq!(features_in(predicate), (vec!["a".to_owned(), "b".to_owned()], vec!["d".to_owned()]));
        let go = build_line("// Notice.\n//go:build go1.21 && linux && (a || b) && !d\n\npackage p").unwrap();
        assert_eq!((go.needs, go.forbids), (vec!["a".to_owned()], vec!["d".to_owned()]));
    }
}
