//! A project's own tests, in the groups that its runner builds and loads together.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::files::{Language, Tree, files_in, is_test_path};
use crate::words::Argv;

/// At the top of a project, these hold programs of their own.
const PROGRAM_FOLDERS: &[&str] = &["benches", "benchmarks", "examples"];
/// What stands in these folders is read, and not run as a test.
const DATA_FOLDERS: &[&str] = &["fixtures", "__fixtures__", "testdata", "node_modules", "vendor"];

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
    /// `targets` is given each file and its text, and gives each target that has tests of that file, and whether
    /// those are documentation.
    pub(crate) fn gather<Targets: IntoIterator<Item = (String, bool)>>(
        tree: &Tree,
        files: impl IntoIterator<Item = Utf8PathBuf>,
        targets: impl Fn(&Utf8Path, &str) -> Targets,
    ) -> Vec<Self> {
        let pairs =
            tree.texts(files).flat_map(|(file, text)| targets(&file, &text).into_iter().zip(std::iter::repeat(file)));
        let groups = pairs.into_group_map().into_iter().sorted();
        groups.map(|((target, is_documentation), files)| Self { target, files, is_documentation }).collect()
    }

    /// For a runner that does not say where a test is. Of the files that declare it, that with most of its path wins.
    pub(crate) fn file_of(&self, name: &str, texts: &[(Utf8PathBuf, String)]) -> Utf8PathBuf {
        let parts = name.split([':', ' ']).filter(|part| !part.is_empty()).collect_vec();
        let likeness = |(path, text): &&(Utf8PathBuf, String)| {
            let declares = |part: &&str| ["fn", "func"].iter().any(|word| text.contains(&format!("{word} {part}(")));
            let stem = path.with_extension("");
            let has = |part: &str| stem.iter().contains(part) || text.contains(&format!("mod {part} {{"));
            let shared = parts.iter().filter(|part| has(part) || path.ends_with(part)).count();
            (parts.iter().any(declares), shared, is_test_path(path), std::cmp::Reverse(path.iter().count()))
        };
        texts.iter().max_by_key(likeness).map_or_else(|| self.files[0].clone(), |(path, _)| path.clone())
    }
}

/// The files that a runner for the project in `dir` may load, going by their paths.
pub(crate) fn loadable_files(tree: &Tree, dir: &Utf8Path, language: Language) -> impl Iterator<Item = Utf8PathBuf> {
    files_in(tree, dir).filter(move |file| {
        let inner = file.strip_prefix(dir).unwrap_or(file);
        Language::of(file).is_some_and(|own| own.mixes_with(language))
            && !PROGRAM_FOLDERS.iter().any(|folder| inner.starts_with(folder))
            && !inner.iter().any(|folder| DATA_FOLDERS.contains(&folder))
    })
}

pub(crate) fn targets_of(groups: &[&TestGroup]) -> Argv {
    groups.iter().map(|group| group.target.clone()).collect()
}
