//! Where a new test of a project goes, and how it must be written there.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Arrangement, Project, placement};
use crate::ecosystem::node;
use crate::{Language, Tree};

const UNCHECKED: &str = "// @ts-nocheck\n";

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
        let arrangement = self.arrangement();
        let is_typescript = arrangement
            .neighbour
            .and_then(|test| Language::of(&test))
            .is_some_and(|language| matches!(language, Language::TypeScript | Language::Tsx));
        // These only strip types. Under any other, the project's own strictness may refuse a file.
        let is_checked =
            is_typescript && !matches!(self.runner_name(), "vitest" | "bun") && !code.starts_with(UNCHECKED);
        match code {
            code if arrangement.uses_require => node::with_require(&code),
            code if is_checked => format!("{UNCHECKED}{code}"),
            code => code,
        }
    }

    /// What a test at `from` writes to import `file`.
    pub fn import_name(&self, tree: &Tree, file: &Utf8Path, from: &Utf8Path) -> Option<String> {
        let name = self.ecosystem().import_name(tree, &self.dir, file, from)?;
        let built = &self.arranged().built;
        if built.is_empty() { Some(name) } else { built.get(file).map(|copy| node::import_path(copy, from)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_test_is_written_as_its_neighbour_is() {
        for (name, code, expected) in [
            ("a.test.js", "require('a'); it('works')", "const a = require('a');"),
            ("a.test.js", "import 'a'; it('works')", "import a from 'a';"),
            ("a.test.ts", "it('works')", "// @ts-nocheck\nimport a from 'a';"),
        ] {
            let scratch = tempfile::tempdir().unwrap();
            let tree = crate::Folder::create(scratch.path()).unwrap();
            tree.write("package.json", r#"{"scripts": {"test": "jest"}}"#).unwrap();
            tree.write(name, code).unwrap();
            let project = Project::owning(&tree, name.into(), Default::default()).unwrap();
            project.arrange(project.likeliest_arrangement(&tree, &tree, &[], &Default::default()));
            assert_eq!(project.in_test_style("import a from 'a';".to_owned()), expected);
        }
    }
}
