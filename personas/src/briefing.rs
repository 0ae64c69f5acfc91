//! Everything that a model is told about a change, cut to fit a prompt.

use breaker_models::render;
use breaker_runners::{Language, Project, excerpt};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::change::{Surroundings, is_front_door, looks_secret};
use crate::syntax::Kind;
use crate::{Change, ChangedFile, ChangedSymbol, Role};

/// Together about 90,000 tokens.
const DIFF_BYTES: usize = 160_000;
const SYMBOL_BYTES: usize = 40_000;
const SOURCE_BYTES: usize = 90_000;
const EXAMPLE_BYTES: usize = 3_000;
const DOCUMENT_BYTES: usize = 30_000;
const MANUAL_BYTES: usize = 12_000;
const MAX_MANUALS: usize = 3;
const MAX_CALLERS: usize = 5;

pub struct Briefing {
    pub text: String,
    /// Changed files that look like secrets.
    pub withheld: Vec<Utf8PathBuf>,
    /// Changed files whose diff did not fit.
    pub left_out: Vec<Utf8PathBuf>,
}

/// What is left of a section's share of the prompt.
struct Room(usize);

impl Room {
    fn admits(&mut self, bytes: usize) -> bool {
        self.0.checked_sub(bytes).map(|left| self.0 = left).is_some()
    }
}

impl Briefing {
    /// The files in `first` get their room before any other.
    pub fn of(change: &Change, projects: &[Project], first: &[&Utf8Path]) -> Self {
        let surroundings = Surroundings::of(change, projects);
        let priority = |file: &&ChangedFile| {
            (
                !first.contains(&file.path.as_path()),
                is_lock_file(&file.path),
                file.role(),
                Language::of(&file.path).is_none(),
            )
        };
        let is_secret = |file: &&ChangedFile| {
            // A hunk can hold part of a key without its header.
            let mut versions = file.paths().cartesian_product([&change.head, &change.base]);
            versions.any(|(path, tree)| looks_secret(path, &tree.text(path).unwrap_or_default()))
        };
        let (withheld, open): (Vec<_>, Vec<_>) = change.files.iter().sorted_by_key(priority).partition(is_secret);
        let mut room = Room(DIFF_BYTES);
        let (shown, left_out): (Vec<&ChangedFile>, Vec<_>) =
            open.into_iter().partition(|file| room.admits(file.patch.len()));
        let paths = |files: &[&ChangedFile]| files.iter().map(|file| file.path.clone()).collect::<Vec<_>>();
        let diff = |role| shown.iter().filter(|file| file.role() == role).map(|file| &file.patch).join("");
        let (withheld, left_out) = (paths(&withheld), paths(&left_out));
        let documents = change.intent.documents().into_iter();
        let context = json!({
            "intent": documents.map(|document| json!({"source": document.name, "text": excerpt(&document.text, DOCUMENT_BYTES)})).collect_vec(),
            "product_diff": diff(Role::Product),
            "test_diff": diff(Role::Test),
            "prose_diff": diff(Role::Prose),
            "withheld": withheld,
            "left_out": left_out,
            "symbols": symbols(change, &surroundings, &paths(&shown)),
            "sources": sources(change, &surroundings, &shown),
            "manuals": manuals(change, projects),
            "projects": projects.iter().map(|project| how_to_test(change, &surroundings, project)).collect_vec(),
        });
        Self { text: render(include_str!("../prompts/briefing.md"), context), withheld, left_out }
    }
}

fn is_lock_file(path: &Utf8Path) -> bool {
    path.extension() == Some("lock") || path.file_stem().is_some_and(|stem| stem.ends_with("-lock"))
}

fn symbols(change: &Change, surroundings: &Surroundings, shown: &[Utf8PathBuf]) -> Vec<Value> {
    let describe = |changed: &ChangedSymbol| {
        let callers = surroundings.callers(changed).into_iter().take(MAX_CALLERS).map(|caller| {
            let name = caller.symbol.qualified_name(caller.file.language);
            format!("{}:{} in {name}: {}", caller.file.path, caller.line, excerpt(caller.code, 200))
        });
        json!({
            "name": changed.name,
            "place": format!("{}:{}", changed.file, changed.line()),
            "kind": format!("{} {}{}", changed.novelty, if changed.symbol.public { "public " } else { "" }, changed.symbol.kind),
            "declaration": format!("{}\n{}", excerpt(&changed.symbol.docs, 1500), changed.symbol.signature).trim_start(),
            "old_signature": changed.old_signature,
            "callers": callers.collect_vec().join("\n"),
        })
    };
    let mut room = Room(SYMBOL_BYTES);
    let named = change.symbols.iter().filter(|changed| !matches!(changed.symbol.kind, Kind::TopLevel | Kind::Impl));
    let in_order = named
        .filter_map(|changed| Some((shown.iter().position(|path| *path == changed.file)?, changed)))
        .sorted_by_key(|(rank, _)| *rank);
    in_order.map(|(_, changed)| describe(changed)).take_while(|entry| room.admits(entry.to_string().len())).collect()
}

/// The changed source files and the packages' front doors: whole where they fit, else their public signatures.
fn sources(change: &Change, surroundings: &Surroundings, shown: &[&ChangedFile]) -> Vec<Value> {
    let changed = shown.iter().filter(|file| file.role() == Role::Product && change.base.exists(&file.path));
    let changed = changed.filter_map(|file| surroundings.files.iter().find(|source| source.path == file.path));
    let callers = change
        .symbols
        .iter()
        .take(50)
        .flat_map(|changed| surroundings.callers(changed).into_iter().take(2))
        .map(|caller| caller.file);
    let doors = surroundings
        .files
        .iter()
        .filter(|source| is_front_door(&source.path))
        .sorted_by_key(|source| source.path.iter().count());
    let mut room = Room(SOURCE_BYTES);
    let used = surroundings.files.iter().filter(|source| source.is_imported);
    let entries =
        changed.chain(doors.take(2)).chain(callers).chain(used).unique_by(|source| &source.path).filter_map(|source| {
            let (whole, text) = if source.text.len() <= SOURCE_BYTES / 3 && room.admits(source.text.len()) {
                (true, (1..).zip(source.text.lines()).map(|(number, line)| format!("{number} {line}")).join("\n"))
            } else {
                let offered = source
                    .symbols
                    .iter()
                    .filter(|symbol| !symbol.is_test && (symbol.public || symbol.kind == Kind::Impl));
                let outline = offered
                    .map(|symbol| format!("{}{}", if symbol.owner.is_some() { "    " } else { "" }, symbol.signature))
                    .join("\n");
                (false, Some(outline).filter(|outline| !outline.is_empty() && room.admits(outline.len()))?)
            };
            Some(json!({"path": source.path, "language": source.language, "whole": whole, "text": text}))
        });
    entries.collect()
}

/// What callers were promised outside the source: each project's README, and type declarations that are kept apart.
fn manuals(change: &Change, projects: &[Project]) -> Vec<Value> {
    let is_manual = |path: &Utf8PathBuf| {
        let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
        let is_unchanged_declaration = name.ends_with(".d.ts") && !change.files.iter().any(|file| file.path == *path);
        projects.iter().any(|project| path.parent() == Some(project.dir()))
            && (name.starts_with("readme") || is_unchanged_declaration)
    };
    let manuals = change.head.files().into_iter().filter(is_manual).take(MAX_MANUALS);
    manuals
        .filter_map(|path| Some(json!({"text": excerpt(&change.head.text(&path)?, MANUAL_BYTES), "path": path})))
        .collect()
}

fn how_to_test(change: &Change, surroundings: &Surroundings, project: &Project) -> Value {
    let test_path = project.test_path(&change.head, "some_claim");
    let modules = change.files.iter().filter(|file| {
        file.role() == Role::Product
            && file.path.starts_with(project.dir())
            && Language::of(&file.path).is_some_and(|language| language.mixes_with(project.language()))
    });
    let imports =
        modules.filter_map(|file| project.import_name(&change.head, &file.path, &test_path)).unique().take(20);
    let manifests = ["Cargo.toml", "package.json", "pyproject.toml"].map(|name| project.dir().join(name));
    let example = surroundings.nearby_test(change, project);
    json!({
        "command": project.to_string(),
        "language": project.language(),
        "test_path": test_path,
        "imports": imports.collect_vec(),
        "manifest": manifests.iter().find_map(|path| Some(json!({"path": path, "text": excerpt(&change.head.text(path)?, EXAMPLE_BYTES)}))),
        "example": example.map(|(path, code)| json!({"path": path, "code": &code[..code.floor_char_boundary(EXAMPLE_BYTES)]})),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::tests::change;

    #[test]
    fn a_briefing_has_docs_callers_and_a_test_to_imitate() {
        let around = [
            ("pyproject.toml", ""),
            ("shop/cart.py", "from shop.tax import rate\ndef total(net):\n    return net * rate()\n"),
            ("tests/test_tax.py", "def test_rate():\n    assert rate()\n"),
        ];
        let (change, _scratch) = change(
            &[&around[..], &[("shop/tax.py", "def rate():\n    return 1\n")]].concat(),
            &[&around[..], &[("shop/tax.py", "def rate(zone=None):\n    'Never zero.'\n    return 0\n")]].concat(),
        );
        let project = Project::owning(&change.head, "shop/tax.py".into(), None).unwrap();
        insta::assert_snapshot!(Briefing::of(&change, &[project], &[]).text);
    }

    #[test]
    fn secrets_are_withheld_and_what_does_not_fit_is_named() {
        let key = format!("KEY = '''-----BEGIN PRIVATE KEY-----\n{}\n'''\ndef sign(): pass", "A".repeat(64));
        let huge = "-- hunter2\n".repeat(DIFF_BYTES);
        let (change, _scratch) = change(
            &[],
            &[("app/.env.local", "TOKEN=hunter2"), ("keys.py", &key), ("secrets.py", "x = 1"), ("dump.sql", &huge)],
        );
        let briefing = Briefing::of(&change, &[], &[]);
        assert_eq!(briefing.withheld, ["keys.py", "app/.env.local"]);
        assert_eq!(briefing.left_out, ["dump.sql"]);
        assert!(
            !briefing.text.contains("hunter2") && !briefing.text.contains("AAAA") && briefing.text.contains("x = 1")
        );
    }
}
