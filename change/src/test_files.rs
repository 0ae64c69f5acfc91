//! Each side's copy of the project's own tests.

use std::collections::BTreeMap;

use breaker_runners::{OwnTest, RepoPath, Test, is_test_setup};
use camino::{Utf8Path, Utf8PathBuf};

use crate::change::Change;
use crate::file::{FileRole, Side};
use crate::syntax::rules::ExtractedTest;
use crate::syntax::{LANGUAGES, TestCode, rules_for};

impl Change {
    /// The side's version of each changed test, helper, snapshot and runner's setting. `None` is a file that it lacks.
    pub fn test_files_of(&self, side: Side) -> BTreeMap<Utf8PathBuf, Option<Vec<u8>>> {
        let (mut files, wanted, other) = (BTreeMap::new(), self.tree(side), self.tree(side.other()));
        for (file, path) in self.files.iter().flat_map(|file| file.paths().map(move |path| (file, path))) {
            if file.role() == FileRole::Test || is_test_setup(path) {
                files.insert(path.to_owned(), wanted.bytes(path));
            } else {
                let settings = LANGUAGES.iter().find_map(|rules| rules.with_runner_settings(path, wanted, other));
                files.extend(settings.map(|settings| (path.to_owned(), Some(settings))));
            }
        }
        // Nothing loads such a file unless it is declared, and the other side may declare this one.
        files.retain(|path, bytes| bytes.is_some() || !rules_for(path).traits().declares_its_files);
        files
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
        let Some(ExtractedTest { name, path: own_path, code, module }) =
            rules_for(file).extract_test(file, &text, name)
        else {
            let own = Some(OwnTest { support, module: None });
            return Some(Test { name: name.to_owned(), path, code: text, attach: None, own });
        };
        let renamed = self.files.iter().find(|changed| changed.old_path.as_deref() == Some(file));
        let attach = renamed.and_then(|renamed| renamed.path.as_str().parse().ok()).or(Some(path));
        Some(Test { name, path: own_path.as_str().parse().ok()?, code, attach, own: Some(OwnTest { support, module }) })
    }

    pub fn test_code(&self, side: Side, file: &Utf8Path, name: Option<&str>) -> TestCode {
        TestCode::of(file, &self.tree(side).text(file).unwrap_or_default(), name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::change;

    #[test]
    fn a_test_among_rust_code_gets_a_file_beside_it() {
        let code = "fn f() {}\n#[cfg(test)]\nmod checks {\n    #[test]\n    fn t() {}\n}";
        let (change, _scratch) = change(&[], &[("src/a.rs", code)]);
        let test = change.own_test(Side::Head, "src/a.rs".into(), "checks::t", &BTreeMap::new()).unwrap();
        let places = [test.path.as_str(), test.attach.as_ref().unwrap().as_str()];
        assert_eq!((places, &*test.code), (["src/a_checks.rs", "src/a.rs"], "#[test]\nfn t() {}\n"));
    }

    #[test]
    fn a_manifest_goes_with_the_tests_only_for_its_runners_settings() {
        let (change, _scratch) = change(
            &[("package.json", r#"{"jest": 1, "main": 1}"#), ("setup.cfg", "[metadata]\na"), ("pyproject.toml", "")],
            &[("package.json", r#"{"main": 2}"#), ("setup.cfg", "[metadata]\nb"), ("pyproject.toml", "[tool.pytest]")],
        );
        let merged = "{\n  \"main\": 2,\n  \"jest\": 1\n}";
        let expected = [("package.json", merged), ("pyproject.toml", "")];
        assert_eq!(
            change.test_files_of(Side::Base),
            expected.map(|(path, text)| (path.into(), Some(text.into()))).into()
        );
    }
}
