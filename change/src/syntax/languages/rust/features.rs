//! The code that is compiled only if a Cargo feature is on.

use breaker_runners::Tree;
use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;
use tree_sitter::Node;

use super::parse;
use crate::syntax::rules::BuildCondition;
use crate::syntax::tree::{SourceText, children};

/// The features on the `mod` lines that lead to a file.
pub(super) fn on_the_way_to(tree: &Tree, file: &Utf8Path) -> Vec<String> {
    let module = file.with_extension("");
    let modules = module.ancestors().filter(|module| module.file_name().is_some_and(|name| name != "mod"));
    let declaring =
        modules.filter_map(|module| Some((module.file_name()?, module.parent()?))).flat_map(|(name, folder)| {
            let files = ["mod.rs", "lib.rs", "main.rs"].map(|root| folder.join(root));
            files.into_iter().chain([folder.with_extension("rs")]).map(move |parent| (name, parent))
        });
    let leading = |(name, parent): (&str, Utf8PathBuf)| {
        let all = conditions(&tree.text(parent).unwrap_or_default()).into_iter();
        all.filter(|it| it.module.as_deref() == Some(name)).flat_map(|it| it.needs).collect::<Vec<_>>()
    };
    declaring.flat_map(leading).collect()
}

pub(super) fn conditions(source: &str) -> Vec<BuildCondition> {
    let Some(Some(tree)) = source.contains("feature").then(|| parse(source)) else { return Vec::new() };
    let (mut pending, mut found) = (vec![tree.root_node()], Vec::new());
    while let Some(node) = pending.pop() {
        pending.extend(children(node));
        found.extend(condition_of(node, SourceText(source)));
    }
    found
}

fn condition_of(node: Node, source: SourceText) -> Option<BuildCondition> {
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
    Some(BuildCondition {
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
    // Each open bracket with its word, and how many features were needed before it.
    let (mut open, mut needs, mut forbids) = (Vec::<(&str, usize)>::new(), Vec::new(), Vec::new());
    for token in regex!(r#"feature\s*=\s*"([\w+.-]+)"|(\w*)\(|\)"#).captures_iter(predicate) {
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
    }
}
