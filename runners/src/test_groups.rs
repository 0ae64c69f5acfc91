//! Finds a project's own tests, in the groups that its runner builds and loads together.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;

use crate::ecosystem::rust::CargoManifest;
use crate::ecosystem::{files_in, python, relative};
use crate::{Language, Project, Tree, is_test_path};

/// At the top of a project, these hold programs of their own.
const SHOWN: &[&str] = &["benches", "benchmarks", "examples"];
/// What stands in these folders is read, and not run as a test.
const NOT_RUN: &[&str] = &["fixtures", "__fixtures__", "testdata", "node_modules", "vendor"];

/// A file, a Go package or a Cargo target.
#[derive(Debug, Clone, PartialEq)]
pub struct TestGroup {
    /// The argument that picks it.
    pub target: String,
    /// Those of its files that hold tests.
    pub files: Vec<Utf8PathBuf>,
    /// Such tests are part of the product's source, so no other version of them can be run, and none by itself.
    pub is_documentation: bool,
}

impl TestGroup {
    /// For a runner that does not say where a test is. Of the files that declare it, that with most of its path wins.
    pub(crate) fn file_of(&self, name: &str, texts: &[(Utf8PathBuf, String)]) -> Utf8PathBuf {
        let parts = name.split([':', ' ']).filter(|part| !part.is_empty()).collect_vec();
        let likeness = |(path, text): &&(Utf8PathBuf, String)| {
            let declares = |part: &&str| ["fn", "func"].iter().any(|word| text.contains(&format!("{word} {part}(")));
            let stem = path.with_extension("");
            let shared = parts
                .iter()
                .filter(|part| {
                    stem.iter().contains(*part) || text.contains(&format!("mod {part} {{")) || path.ends_with(part)
                })
                .count();
            (parts.iter().any(declares), shared, is_test_path(path), std::cmp::Reverse(path.iter().count()))
        };
        texts.iter().max_by_key(likeness).map_or_else(|| self.files[0].clone(), |(path, _)| path.clone())
    }
}

impl Project {
    /// `None` if its runner's results cannot be read test by test. `is_own` leaves out the files of nested projects.
    pub fn test_groups(&self, tree: &Tree, is_own: impl Fn(&Utf8Path) -> bool) -> Option<Vec<TestGroup>> {
        self.runner().groups_at_once()?;
        let (dir, language) = (self.dir(), self.language());
        let has_doctests = self.runner_name() == "pytest"
            && python::MARKERS
                .iter()
                .filter_map(|name| tree.text(dir.join(name)))
                .any(|text| text.contains("--doctest-modules"));
        let is_for_tests =
            |file: &Utf8Path| language == Language::Rust || is_test_path(file.strip_prefix(dir).unwrap_or(file));
        let may_hold_tests =
            |file: &Utf8PathBuf| is_run_by(self, file) && (has_doctests || is_for_tests(file)) && is_own(file);
        let (manifest, mut targets) = (CargoManifest::read(tree, dir), Vec::new());
        for (file, text) in tree.texts(files_in(tree, dir).filter(may_hold_tests)) {
            let own = match language {
                _ if !is_for_tests(&file) || !holds_tests(&file, &text) => Vec::new(),
                Language::Rust => manifest.test_targets_of(tree, dir, &file),
                Language::Go => vec![format!("./{}", relative(dir, file.parent().unwrap_or(dir)))],
                _ => vec![format!("./{}", relative(dir, &file))],
            };
            let examples = match language {
                Language::Rust if EXAMPLE.is_match(&text) => manifest.library(tree, dir).map(|_| "--doc".to_owned()),
                _ => (has_doctests && own.is_empty() && text.contains(">>> "))
                    .then(|| format!("./{}", relative(dir, &file))),
            };
            let all = own.into_iter().map(|target| (target, false)).chain(examples.map(|target| (target, true)));
            targets.extend(all.map(|group| (group, file.clone())));
        }
        let groups = targets.into_iter().into_group_map().into_iter().sorted();
        Some(groups.map(|((target, is_documentation), files)| TestGroup { target, files, is_documentation }).collect())
    }
}

fn is_run_by(project: &Project, file: &Utf8Path) -> bool {
    let inner = file.strip_prefix(project.dir()).unwrap_or(file);
    Language::of(file).is_some_and(|own| own.mixes_with(project.language()))
        && !SHOWN.iter().any(|folder| inner.starts_with(folder))
        && !inner.iter().any(|folder| NOT_RUN.contains(&folder))
}

/// By its path alone.
pub(crate) fn is_among_tests(project: &Project, file: &Utf8Path) -> bool {
    is_run_by(project, file) && is_test_path(file.strip_prefix(project.dir()).unwrap_or(file))
}

/// As opposed to a helper, a setting or the product.
pub(crate) fn is_test_file(tree: &Tree, file: &Utf8Path) -> bool {
    is_test_path(file) && Language::of(file).is_some() && holds_tests(file, &tree.text(file).unwrap_or_default())
}

static EXAMPLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(//[/!] *```|#!?\[doc *= *include_str)").unwrap());

fn holds_tests(file: &Utf8Path, text: &str) -> bool {
    static SIGNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r"#\[[\w:]*(test\w*|quickcheck)\b|#\[cfg\(test\)\]\s*mod \w+ *\{",
            r"(?m)^func (Test|Example|Fuzz)",
            r"def test",
            r#"\b(it|test|describe)\s*[.(]|['"](tape?|ava)['"]"#,
        ]
        .map(|sign| Regex::new(sign).unwrap())
    });
    let [rust, go, python, javascript] = &*SIGNS;
    match Language::of(file) {
        Some(Language::Rust) => rust.is_match(text),
        Some(Language::Go) => file.as_str().ends_with("_test.go") && go.is_match(text),
        Some(Language::Python) => file
            .file_stem()
            .is_some_and(|stem| stem.starts_with("test_") || stem != "conftest" && python.is_match(text)),
        _ => javascript.is_match(text) && !crate::is_test_setup(file),
    }
}
