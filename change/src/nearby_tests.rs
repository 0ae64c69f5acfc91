//! The project's tests that lie nearest to a change, going by their text, and the helpers that a test uses.

use std::cmp::Reverse;
use std::collections::HashSet;

use breaker_runners::{Language, Project, is_test_path};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use crate::change::Change;
use crate::imports::{Imports, import_statements};
use crate::intent::Document;
use crate::nearby_code::{NearbyCode, SourceFile, declares_a_route, is_built_or_foreign};
use crate::secrecy::looks_secret;
use crate::symbols::ChangedSymbol;
use crate::syntax::{self, Symbol, SymbolKind};
use crate::words::identifiers;

const MAX_FILES_READ: usize = 2000;
/// A fixture may use a base class, and that a class of settings.
const MAX_HELPER_DEPTH: usize = 3;
/// One that is no longer is given whole, since what it exports may have no name.
const SMALL_FILE_BYTES: usize = 1200;

impl Change {
    /// The files that hold tests, the likeliest to run these symbols first. It is for when nothing has been run.
    pub fn nearest_test_files(
        &self,
        project: &Project,
        nearby_code: &NearbyCode,
        symbols: &[&ChangedSymbol],
    ) -> Vec<Utf8PathBuf> {
        let files = symbols.iter().map(|changed| changed.file.as_path()).unique().collect_vec();
        let names = symbols.iter().flat_map(|changed| changed.symbol.owner.iter().chain([&changed.symbol.name]));
        let names: HashSet<_> = names.map(String::as_str).filter(|name| !name.starts_with("__")).collect();
        let paths = symbols.iter().flat_map(|changed| route_words(nearby_code, changed)).unique().collect_vec();
        let is_a_candidate = |path: &Utf8PathBuf| {
            path.starts_with(project.dir())
                && Language::of(path).is_some_and(|language| language.mixes_with(project.language()))
                && (is_test_path(path) && !is_built_or_foreign(path) || files.contains(&path.as_path()))
        };
        let texts = self.head.texts(self.head.files().into_iter().filter(is_a_candidate).take(MAX_FILES_READ));
        let test_pattern = regex!(
            r"(?-u)\b(it|test|tape|specify)(\.\w+)?[ (]+['\x22`]|\b(def|func|void) [tT]est|[#@]\[?(\w+::)?(test|Test|Fact)\b"
        );
        let tests = texts.filter(|(path, text)| test_pattern.is_match(text) && !looks_secret(path, text));
        let likeness = |(path, text): &(Utf8PathBuf, String)| {
            let (imports, own_name) = (Imports::of(path, text), path.file_stem().unwrap_or_default());
            let is_named_for = |name: &str| own_name.to_lowercase().contains(&name.to_lowercase());
            let of_file = |file: &&Utf8Path| {
                let shared_folders = file.iter().zip(path.iter()).take_while(|(one, other)| one == other).count();
                3 * usize::from(imports.reach(file))
                    + 3 * usize::from(file.file_stem().is_some_and(is_named_for))
                    + shared_folders
            };
            let mentioned = identifiers(text).filter(|word| names.contains(word)).unique().count();
            let requested = paths.iter().filter(|word| text.contains(*word)).count();
            let named = names.iter().filter(|name| is_named_for(name)).count();
            Reverse(files.iter().map(of_file).max().unwrap_or(0) + 2 * mentioned + 4 * (requested + named))
        };
        tests.sorted_by_cached_key(likeness).map(|(path, _)| path).collect()
    }

    /// The fixtures, base classes and other helpers that this code of a file of tests uses, and does not itself hold.
    pub fn helpers_of_tests(&self, path: &Utf8Path, code: &str) -> Vec<Document> {
        let is_for_tests = |other: &Utf8PathBuf| is_test_path(other) && Language::of(other) == Language::of(path);
        let others = self.head.files().into_iter().filter(is_for_tests).collect_vec();
        let whole = self.head.text(path).unwrap_or_default();
        let (mut helpers, mut users) = (Vec::<Document>::new(), vec![(path.to_owned(), whole, code.to_owned())]);
        for _ in 0..MAX_HELPER_DEPTH {
            for (user, whole, part) in std::mem::take(&mut users) {
                // A name may be imported only for the tests that were left out.
                let body = import_statements(&part).fold(part.clone(), |body, statement| body.replace(statement, ""));
                let (imports, words) = (Imports::of(&user, &whole), identifiers(&body).collect::<HashSet<_>>());
                // Only in Go does a copy of a file leave out the helpers of its own.
                let is_elsewhere = |other: &&Utf8PathBuf| *other != path || other.extension() == Some("go");
                let reached = others.iter().filter(is_elsewhere).filter(|other| imports.reach(other));
                let reached = self.head.texts(reached.cloned());
                for (other, text) in reached.filter(|(other, text)| !looks_secret(other, text)) {
                    let is_new =
                        |it: &String| !code.contains(it) && helpers.iter().all(|known| !known.text.contains(it));
                    let is_imported = other != user && other.extension() != Some("go");
                    let pieces =
                        pieces_named(&other, &text, &words, is_imported).into_iter().filter(is_new).join("\n\n");
                    if !pieces.is_empty() {
                        users.push((other.clone(), text, pieces.clone()));
                        helpers.push(Document { name: other.into(), text: pieces });
                    }
                }
            }
        }
        helpers
    }
}

/// The declarations that `words` name, and the fixtures that every test gets.
fn pieces_named(path: &Utf8Path, text: &str, words: &HashSet<&str>, is_imported: bool) -> Vec<String> {
    let Some(language) = Language::of(path) else { return Vec::new() };
    if is_imported && text.len() <= SMALL_FILE_BYTES && !regex!(r"(?-u)\b(def test|it\(|test\()").is_match(text) {
        return Vec::from_iter(Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
    }
    let file = SourceFile::new(path.into(), language, text.into(), syntax::symbols(language, text));
    let outermost = file.symbols.iter().filter(|it| it.owner.is_none() && it.kind != SymbolKind::TopLevel);
    let with_code = outermost.map(|it: &Symbol| (it, file.lines_of(it).into_iter().map(|(_, line)| line).join("\n")));
    let used = with_code.filter(|(it, code)| words.contains(it.name.as_str()) || code.contains("autouse=True"));
    used.filter(|(it, _)| !regex!("^(test_|Test[A-Z])").is_match(&it.name) || it.kind == SymbolKind::Type)
        .map(|it| it.1)
        .collect()
}

/// The fixed parts of the paths, and the names, of the routes that lead to a function.
fn route_words(nearby_code: &NearbyCode, changed: &ChangedSymbol) -> Vec<String> {
    let own = nearby_code.file(&changed.file).filter(|_| changed.is_placed()).map(|it| it.lines_of(&changed.symbol));
    let decorators =
        own.into_iter().flatten().map(|(_, line)| line).take_while(|line| line.trim_start().starts_with('@'));
    let lines =
        decorators.chain(nearby_code.callers(changed).map(|caller| caller.code)).filter(|it| declares_a_route(it));
    let words = lines.flat_map(|line| regex!(r#"["'`/]([a-z][\w-]{2,})\b[^:]"#).captures_iter(line));
    words.map(|word| word[1].to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::change;

    #[test]
    fn a_views_test_is_found_by_its_route_and_brings_its_base_class_and_that_ones_settings() {
        let padding = format!("\n\ndef unused():\n    return '{}'\n", "x".repeat(SMALL_FILE_BYTES));
        let base = format!("class Settings:\n    AUTH = False\n\n\nclass Base:\n    settings = Settings\n{padding}");
        let test =
            "from tests.base import Base\n\n\nclass Page(Base):\n    def test_a(self):\n        get('/receipts/1')\n";
        let around = [
            ("pyproject.toml", ""),
            ("shop/urls.py", "from shop import views\nurls = [path('receipts/<id>', views.delete)]\n"),
            ("tests/base.py", &base),
            ("tests/test_pager.py", "def test_b():\n    pager.delete()\n"),
            ("tests/test_page.py", test),
        ];
        let [old, new] = ["1", "2"].map(|value| format!("def delete():\n    return {value}\n"));
        let side = |view| [&around[..], &[("shop/views.py", view)]].concat();
        let (change, _scratch) = change(&side(&old), &side(&new));
        let project = Project::owning(&change.head, "shop/views.py".into(), Default::default()).unwrap();
        let nearby_code = NearbyCode::of(&change, std::slice::from_ref(&project));
        let files = change.nearest_test_files(&project, &nearby_code, &[&change.symbols[0]]);
        assert_eq!(files, ["tests/test_page.py", "tests/test_pager.py"]);
        let helpers = change.helpers_of_tests(&files[0], test).into_iter().map(|helper| helper.text).collect_vec();
        assert_eq!(helpers, ["class Base:\n    settings = Settings", "class Settings:\n    AUTH = False"]);
    }
}
