//! Packages whose tests import what a build makes of the source, such as `dist/`.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use super::package_json::{PackageJson, depends_on};
use crate::files::{Language, Tree, files_in, is_test_path};

/// Enough of a package's tests to see what they import.
const MAX_TESTS_READ: usize = 500;

/// Whether its tests import from a folder that only its `build` script makes.
pub(crate) fn needs_build(tree: &Tree, dir: &Utf8Path) -> bool {
    let import_pattern = regex!(r#"(?:from |require\(|import\()["']([^"']+)"#);
    let manifest = PackageJson::read(tree, dir);
    if !manifest.scripts.contains_key("build") {
        return false;
    }
    let is_missing = |path: &str| {
        let top =
            path.trim_start_matches("./").split_once('/').map(|(top, _)| top).or((path == "dist").then_some(path));
        top.is_some_and(|top| !tree.exists(dir.join(top)))
    };
    // Where one of these runs the tests, the package's own name most often leads to its source.
    let has_aliases = ["vitest", "jest"].iter().any(|runner| depends_on(tree, dir, runner));
    let exports = manifest.exports.to_string();
    let lacks_main = manifest.main.as_deref().is_some_and(is_missing);
    let lacks_an_export = exports.split('"').skip(1).any(|path| path.ends_with("js") && is_missing(path));
    let needs_it = |test: &Utf8Path, import: &str| {
        let (steps_up, rest) = (import.matches("..").count(), import.trim_start_matches(['.', '/']));
        match rest {
            _ if !import.starts_with('.') => {
                manifest.name.as_deref() == Some(import) && !has_aliases && (lacks_main || lacks_an_export)
            }
            _ if test.ancestors().nth(1 + steps_up) != Some(dir) => false,
            "" => lacks_main,
            rest => is_missing(rest),
        }
    };
    let tests = files_in(tree, dir).filter(|file| is_test_path(file) && Language::of(file).is_some());
    let mut tests = tree.texts(tests.take(MAX_TESTS_READ));
    tests.any(|(test, code)| import_pattern.captures_iter(&code).any(|found| needs_it(&test, &found[1])))
}

/// Each source file that has a copy among the `generated` files, with the copy whose path ends most like its own.
pub(crate) fn built_copies(tree: &Tree, generated: &[Utf8PathBuf]) -> Vec<(Utf8PathBuf, Utf8PathBuf)> {
    let runnable = generated.iter().filter(|file| matches!(file.extension(), Some("js" | "mjs" | "cjs")));
    let by_stem = runnable.into_group_map_by(|file| file.file_stem());
    let is_source = |file: &Utf8PathBuf| match Language::of(file) {
        Some(Language::JavaScript) => !is_test_path(file),
        language => matches!(language, Some(Language::TypeScript | Language::Tsx)),
    };
    let copy_of = |source: &Utf8PathBuf| {
        let likeness = |copy: &Utf8Path| {
            let [own, theirs] = [source.as_path(), copy].map(|path| path.iter().rev().skip(1));
            let shared = own.zip(theirs).take_while(|(one, other)| one == other).count();
            // A build keeps the folders below the top one, so a namesake elsewhere is another file's copy.
            let below_the_package = source.iter().zip(copy).take_while(|(one, other)| one == other).count();
            let is_near = shared + below_the_package + 2 >= source.iter().count();
            (is_near && is_test_path(source) == is_test_path(copy)).then_some(shared)
        };
        let copies = by_stem.get(&source.file_stem())?.iter().filter_map(|copy| Some((likeness(copy)?, *copy)));
        let best = copies.min_by_key(|(shared, copy)| (std::cmp::Reverse(*shared), copy.iter().count()))?;
        Some((source.clone(), best.1.clone()))
    };
    tree.files().iter().filter(|file| is_source(file)).filter_map(copy_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn a_build_is_run_only_for_tests_that_import_what_it_makes() {
        for (import, is_needed) in [
            ("../dist/a.js", true),
            ("..", true),
            ("app", true),
            ("other", false),
            ("../src/a.js", false),
            ("./a/b", false),
        ] {
            let (_scratch, tree) = scratch_folder(&[
                ("app/package.json", r#"{"name": "app", "main": "./out/a.js", "scripts": {"build": "tsc"}}"#),
                ("app/src/a.js", ""),
            ]);
            tree.write("app/test/a.js", format!("import a from '{import}';")).unwrap();
            assert_eq!(needs_build(&tree, "app".into()), is_needed, "{import}");
        }
    }

    #[test]
    fn a_copy_is_found_by_the_end_of_its_path() {
        let (_scratch, tree) = scratch_folder(&[]);
        for source in ["src/index.ts", "src/cart/index.ts", "src/bundled/index.ts"] {
            tree.write(source, "").unwrap();
        }
        let generated = ["dist/cart/index.js", "dist/index.d.ts", "dist/index.js"].map(Into::into);
        let copies = built_copies(&tree, &generated).into_iter().map(|(source, copy)| format!("{source} {copy}"));
        assert_eq!(copies.collect_vec(), ["src/cart/index.ts dist/cart/index.js", "src/index.ts dist/index.js"]);
    }
}
