//! The tests that stand among the code of a Rust file.

use breaker_runners::is_test_path;
use camino::Utf8Path;
use tree_sitter::Node;

use super::{PREAMBLE, attributes_of, marks_a_test, parse};
use crate::syntax::rules::{ExtractedTest, InlineTests};
use crate::syntax::tree::{SourceText, children, rows};

pub(super) fn all(text: &str) -> Vec<InlineTests> {
    let (Some(tree), source) = (parse(text), SourceText(text)) else { return Vec::new() };
    let for_tests = |item: Node| {
        let attributes = attributes_of(item);
        let first =
            attributes.last().filter(|_| attributes.iter().any(|attribute| marks_a_test(source.text(*attribute))))?;
        let body = item.child_by_field_name("body").filter(|_| item.kind() == "mod_item");
        let inside = body.map(|body| body.start_byte() + 1..body.end_byte() - 1);
        Some(InlineTests {
            bytes: first.start_byte()..item.end_byte(),
            lines: *rows(*first).start()..=*rows(item).end(),
            switch_off: "#[cfg(any())] ",
            module: source.field(item, "name").map(str::to_owned).zip(inside),
        })
    };
    children(tree.root_node()).filter(|item| !PREAMBLE.contains(&item.kind())).filter_map(for_tests).collect()
}

pub(super) fn extract(file: &Utf8Path, text: &str, name: &str) -> Option<ExtractedTest> {
    let inline = (!is_test_path(file)).then(|| all(text))?;
    let holds_it =
        |tests: &&InlineTests| name.split("::").any(|part| text[tests.bytes.clone()].contains(&format!("fn {part}(")));
    let tests = inline.iter().find(holds_it).or(inline.iter().find(|tests| tests.module.is_some()))?;
    let (name, code, module) = match &tests.module {
        Some((module, body)) => (name, unindented(&text[body.clone()]), Some(module.clone())),
        None => (name.rsplit("::").next()?, format!("use super::*;\n\n{}\n", &text[tests.bytes.clone()]), None),
    };
    // Beside its parent, so that snapshots and included files are found where they were.
    let path = file.with_file_name(format!("{}_{}.rs", file.file_stem()?, module.as_deref().unwrap_or("tests")));
    Some(ExtractedTest { name: name.to_owned(), path, code, module })
}

/// A module's body, moved to the margin unless a line there shows that a string would change.
fn unindented(body: &str) -> String {
    let lines =
        body.trim_start_matches('\n').lines().map(|line| line.strip_prefix("    ").or(line.is_empty().then_some(line)));
    let has_long_strings = body.lines().any(|line| line.matches('"').count() % 2 == 1);
    let lines = lines.collect::<Option<Vec<_>>>().filter(|_| !has_long_strings);
    lines.map_or_else(|| body.to_owned(), |lines| lines.join("\n") + "\n")
}
