//! Where a new test of a project goes, and how it must be written there.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Project, placement};
use crate::ecosystem::Arrangement;
use crate::files::{Tree, is_test_path, is_test_setup};
use crate::languages::is_manifest_or_lock;
use crate::runner::Test;

impl Project {
    /// A path at which the runner will find a new test file called `stem`.
    pub fn test_path(&self, tree: &Tree, stem: &str) -> Utf8PathBuf {
        self.test_path_under(&self.arrangement(), tree, stem)
    }

    pub(super) fn test_path_under(&self, arrangement: &Arrangement, tree: &Tree, stem: &str) -> Utf8PathBuf {
        match &arrangement.neighbour {
            Some(neighbour) => placement::named_like(neighbour, stem),
            None => self.runner().test_path(tree, &self.dir, stem),
        }
    }

    /// Whether a new test must be CommonJS.
    pub fn tests_use_require(&self) -> bool {
        self.arranged().uses_require
    }

    /// A test of ours, whose imports each take one line, as its file must be written.
    pub fn in_test_style(&self, code: String) -> String {
        self.ecosystem.in_test_style(code, &self.arranged(), self.runner_name())
    }

    /// What a test at `from` writes to import `file`.
    pub fn import_name(&self, tree: &Tree, file: &Utf8Path, from: &Utf8Path) -> Option<String> {
        let name = self.ecosystem().import_name(tree, &self.dir, file, from)?;
        let built = &self.arranged().built;
        if built.is_empty() { Some(name) } else { self.ecosystem.import_of_copy(built.get(file)?, from) }
    }
}

impl Test {
    /// Why it may not be put into `tree`. With the product replaced on both sides, a result would say nothing.
    pub fn why_not_allowed(&self, tree: &Tree) -> Option<String> {
        let is_for_tests = |path: &Utf8Path| is_test_path(path) || is_test_setup(path);
        if tree.exists(&*self.path) && !(self.own.is_some() && is_for_tests(&self.path)) {
            return Some(format!("{} exists already, and a test must be a new file", self.path.as_str()));
        }
        let (path, _) = self.support().find(|(path, _)| !is_for_tests(path) && !is_manifest_or_lock(path))?;
        Some(format!("{} is no helper, snapshot or setting of the tests", path.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn a_new_test_is_written_as_its_neighbour_is() {
        for (name, code, expected) in [
            ("a.test.js", "require('a'); it('works')", "const a = require('a');"),
            ("a.test.js", "import 'a'; it('works')", "import a from 'a';"),
            ("a.test.ts", "it('works')", "// @ts-nocheck\nimport a from 'a';"),
        ] {
            let (_scratch, tree) =
                scratch_folder(&[("package.json", r#"{"scripts": {"test": "jest"}}"#), (name, code)]);
            let project = Project::owning(&tree, name.into(), Default::default()).unwrap();
            project.arrange(project.likeliest_arrangement(&tree, &tree, &[], &Default::default()));
            assert_eq!(project.in_test_style("import a from 'a';".to_owned()), expected);
        }
    }
}
