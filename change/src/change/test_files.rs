//! Each side's copy of the project's own tests, and the names that a change takes away from them.

use std::collections::{BTreeMap, BTreeSet};

use breaker_runners::{Language, OwnTest, RepoPath, Test, is_test_setup};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::{Change, ChangeKind, ChangedFile, FileRole, Side, identifiers};
use crate::syntax::{self, InlineTests, SymbolKind, TestCode};

/// The keys of `package.json` that hold a runner's settings.
const RUNNER_KEYS: &[&str] = &["jest", "mocha", "ava", "tap"];
/// Once a project is installed, only the runner reads these.
const PYTHON_SETTINGS: &[&str] = &["pyproject.toml", "setup.cfg"];

impl Change {
    /// Whether the tests that stand among the code of this Rust file differ between the sides.
    pub fn alters_tests_in(&self, file: &ChangedFile) -> bool {
        let tests = |side| {
            let text = self.tree(side).text(file.path_on(side)).unwrap_or_default();
            syntax::inline_tests(&text).into_iter().map(|tests| text[tests.bytes].to_owned()).collect_vec()
        };
        file.role() == FileRole::Product
            && Language::of(&file.path) == Some(Language::Rust)
            && tests(Side::Base) != tests(Side::Head)
    }

    /// The side's version of each changed test, helper, snapshot and runner's setting. `None` is a file that it lacks.
    pub fn test_files_of(&self, side: Side) -> BTreeMap<Utf8PathBuf, Option<Vec<u8>>> {
        let mut files = BTreeMap::new();
        for (file, path) in self.files.iter().flat_map(|file| file.paths().map(move |path| (file, path))) {
            if file.role() == FileRole::Test || is_test_setup(path) {
                files.insert(path.to_owned(), self.tree(side).bytes(path));
            } else if let Some(settings) = self.runner_settings_in(path, side) {
                files.insert(path.to_owned(), Some(settings));
            }
        }
        // Nothing loads a Rust file that is not declared, and the other side may declare this one.
        files.retain(|path, bytes| bytes.is_some() || Language::of(path) != Some(Language::Rust));
        files
    }

    /// A manifest with the side's settings for the runner, if those differ between the sides.
    fn runner_settings_in(&self, path: &Utf8Path, side: Side) -> Option<Vec<u8>> {
        let other = side.other();
        if PYTHON_SETTINGS.contains(&path.file_name()?) {
            let settings = |side| {
                let text = self.tree(side).text(path).unwrap_or_default();
                format!("\n{text}")
                    .split("\n[")
                    .filter(|table| table.lines().next().is_some_and(|name| name.contains("pytest")))
                    .join("")
            };
            return (settings(side) != settings(other)).then(|| self.tree(side).bytes(path).unwrap_or_default());
        }
        let manifest = |side| serde_json::from_str::<serde_json::Map<_, _>>(&self.tree(side).text(path)?).ok();
        let (wanted, mut merged) = path.ends_with("package.json").then(|| manifest(side).zip(manifest(other)))??;
        let differing = RUNNER_KEYS.iter().filter(|key| wanted.get(**key) != merged.get(**key)).collect_vec();
        for key in &differing {
            merged.remove(**key);
            merged.extend(wanted.get(**key).map(|value| (key.to_string(), value.clone())));
        }
        (!differing.is_empty()).then(|| serde_json::to_vec_pretty(&merged).ok())?
    }

    /// The side's copy of a test, in a form that runs on either side. `support` is what it needs besides its own file.
    pub fn own_test(
        &self,
        side: Side,
        file: &Utf8Path,
        name: &str,
        support: &BTreeMap<Utf8PathBuf, Option<Vec<u8>>>,
    ) -> Option<Test> {
        let text = self.tree(side).text(file)?;
        let as_text = |(path, bytes): (&Utf8PathBuf, &Option<Vec<u8>>)| {
            let text = bytes.clone().map(String::from_utf8).transpose().ok()?;
            Some((path.as_str().parse().ok()?, text))
        };
        let support = support.iter().filter(|(path, _)| *path != file).filter_map(as_text).collect();
        let path: RepoPath = file.as_str().parse().ok()?;
        let inline = if Language::of(file) == Some(Language::Rust) && !breaker_runners::is_test_path(file) {
            syntax::inline_tests(&text)
        } else {
            Vec::new()
        };
        let holds_it = |tests: &&InlineTests| {
            name.split("::").any(|part| text[tests.bytes.clone()].contains(&format!("fn {part}(")))
        };
        let Some(tests) = inline.iter().find(holds_it).or(inline.iter().find(|tests| tests.module.is_some())) else {
            return Some(Test {
                name: name.to_owned(),
                path,
                code: text,
                attach: None,
                own: Some(OwnTest { support, module: None }),
            });
        };
        // Beside its parent, so that snapshots and included files are found where they were.
        let beside = |module: &str| {
            file.with_file_name(format!("{}_{module}.rs", file.file_stem().unwrap_or_default())).as_str().parse().ok()
        };
        let on_head =
            self.files.iter().find(|changed| changed.old_path.as_deref() == Some(file)).map(|changed| &changed.path);
        let attach = on_head.and_then(|path| path.as_str().parse().ok()).or(Some(path));
        let (name, code, module) = match &tests.module {
            Some((module, body)) => (name, unindented(&text[body.clone()]), Some(module.clone())),
            None => (name.rsplit("::").next()?, format!("use super::*;\n\n{}\n", &text[tests.bytes.clone()]), None),
        };
        Some(Test {
            name: name.to_owned(),
            path: beside(module.as_deref().unwrap_or("tests"))?,
            code,
            attach,
            own: Some(OwnTest { support, module }),
        })
    }

    pub fn test_code(&self, side: Side, file: &Utf8Path, name: Option<&str>) -> TestCode {
        TestCode::of(file, &self.tree(side).text(file).unwrap_or_default(), name)
    }

    /// The names that other code could use from this file on base, and cannot on head.
    pub fn lost_exports(&self, file: &ChangedFile) -> Vec<String> {
        let exports = |side| {
            let text = self.tree(side).text(file.path_on(side)).unwrap_or_default();
            syntax::exports(file.path_on(side), &text)
        };
        let kept = if file.old_path.is_some() { BTreeSet::new() } else { exports(Side::Head) };
        exports(Side::Base).difference(&kept).cloned().collect()
    }

    /// The names of what was removed or renamed: symbols, modules, and whatever a changed file no longer says at all.
    pub fn lost_names(&self) -> BTreeSet<String> {
        let removed = self.symbols.iter().filter(|changed| changed.change_kind == ChangeKind::Removed);
        let removed = removed.map(|changed| changed.symbol.name.clone());
        removed.chain(self.names_only_on(Side::Base)).chain(self.lost_public_names()).collect()
    }

    /// The words that a changed source file has on this side, and not on the other.
    pub fn names_only_on(&self, side: Side) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for file in self.files.iter().filter(|file| self.is_measured(file)) {
            let [own, other] =
                [side, side.other()].map(|side| self.tree(side).text(file.path_on(side)).unwrap_or_default());
            let shared: BTreeSet<_> = identifiers(&other).collect();
            let is_a_name = |word: &&str| word.starts_with(|letter: char| !letter.is_numeric());
            names.extend(identifiers(&own).filter(|word| is_a_name(word) && !shared.contains(word)).map(str::to_owned));
        }
        names
    }

    /// Of those, the names of the public items that are gone.
    pub fn lost_public_names(&self) -> BTreeSet<String> {
        self.files
            .iter()
            .filter(|file| self.is_measured(file))
            .flat_map(|file| self.lost_public_names_in(file))
            .collect()
    }

    fn lost_public_names_in(&self, file: &ChangedFile) -> Vec<String> {
        self.lost_exports(file).iter().filter_map(|name| name.rsplit(['.', ':']).next()).map(str::to_owned).collect()
    }

    /// The functions that are called in another way than before. A class stands for its constructor.
    pub fn new_signatures(&self) -> Vec<&str> {
        let parameters = |signature: &str| {
            signature.split_once('(').map_or("", |(_, rest)| rest).split(')').next().unwrap_or_default().to_owned()
        };
        let changed =
            self.symbols.iter().filter(|changed| changed.symbol.kind == SymbolKind::Function).filter(|changed| {
                changed
                    .old_signature
                    .as_ref()
                    .is_some_and(|old| parameters(old) != parameters(&changed.symbol.signature))
            });
        let names = changed.map(|changed| match (&*changed.symbol.name, &changed.symbol.owner) {
            ("__init__" | "constructor", Some(class)) => class.as_str(),
            (name, _) => name,
        });
        names.collect()
    }
}

/// A module's body, moved to the margin unless a line there shows that a string would change.
fn unindented(body: &str) -> String {
    let lines =
        body.trim_start_matches('\n').lines().map(|line| line.strip_prefix("    ").or(line.is_empty().then_some(line)));
    let has_long_strings = body.lines().any(|line| line.matches('"').count() % 2 == 1);
    let lines = lines.collect::<Option<Vec<_>>>().filter(|_| !has_long_strings);
    lines.map_or_else(|| body.to_owned(), |lines| lines.join("\n") + "\n")
}
