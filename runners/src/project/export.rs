//! Gives tests a lasting place in a project, as somebody would who means to commit them.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;

use super::Project;
use crate::files::{Language, Tree, decode, is_test_setup};
use crate::languages::{ecosystem_of, is_manifest_or_lock};
use crate::runner::Test;
use crate::words::Argv;

/// The edits that add tests to a tree.
pub struct TestExport<'a> {
    pub tree: &'a Tree,
    /// The whole text of each file that is new or edited.
    pub files: BTreeMap<Utf8PathBuf, String>,
}

impl TestExport<'_> {
    /// Returns the test's path. One that is there already adds nothing.
    /// `is_numbered` says that a number in its file's name means nothing.
    pub fn add(&mut self, project: &Project, test: &Test, is_numbered: bool) -> Result<Utf8PathBuf, String> {
        if test.own.is_some() && test.attach.is_none() {
            return Ok(self.restore(project, test));
        } else if let Some(parent) = test.attach.as_ref().filter(|_| test.own.is_some()) {
            let bare = |text: &str| text.split_whitespace().collect::<String>();
            if self.text(parent).is_some_and(|text| bare(&text).contains(&bare(&test.code))) {
                return Ok(parent.to_path_buf());
            }
        }
        let code = formatted(self.tree, project.dir(), &test.path, &test.code);
        // In the package's own `tests/`, Cargo would build an attached module as a test program too.
        let beside_parent = test.attach.as_ref().zip(test.path.file_name());
        let wanted =
            beside_parent.map_or(test.path.to_path_buf(), |(parent, name)| parent.with_file_name("tests").join(name));
        let is_free_or_ours = |path: &Utf8PathBuf| match self.text(path) {
            Some(text) => decode(text.as_bytes()) == code,
            None => !self.tree.exists(path),
        };
        let path = names_like(&wanted, is_numbered).find(is_free_or_ours).expect("the names have no end");
        if self.text(&path).is_some() {
            return Ok(path);
        }
        let (stem, name) = (path.file_stem().unwrap_or_default(), path.file_name().unwrap_or_default());
        if let Some(parent) = &test.attach {
            let module = stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            self.append(
                parent,
                &format!("#[cfg(test)]\n#[path = {:?}]\nmod {module}_tests;", format!("tests/{name}")),
            )?;
        } else if let Some((file, paragraph)) = project.ecosystem().test_declaration(self.tree, project.dir(), stem) {
            self.append(&file, &paragraph)?;
        }
        self.files.insert(path.clone(), code);
        Ok(path)
    }

    /// One of the project's own tests comes back as it was, with what it needs. It goes beside a version that has been
    /// edited since, unless it works only under its own name, as in a Go package or with snapshots.
    fn restore(&mut self, project: &Project, test: &Test) -> Utf8PathBuf {
        let needs_its_name = project.spec().has_clashing_copies || test.support().any(|(path, _)| is_test_setup(path));
        let is_free_or_ours = |path: &Utf8PathBuf| {
            needs_its_name || self.text(path).is_none_or(|text| decode(text.as_bytes()) == test.code)
        };
        let path = names_like(&test.path, false).find(is_free_or_ours).expect("the names have no end");
        let support = test.support().filter_map(|(path, text)| Some((path.to_path_buf(), text.clone()?)));
        // Other tests that it brings along have findings of their own, or none.
        let groups = project.test_groups(self.tree, |_| true).unwrap_or_default();
        let support = support
            .filter(|(path, _)| !is_manifest_or_lock(path) && !groups.iter().any(|group| group.files.contains(path)));
        for (path, text) in support.chain([(path.clone(), test.code.clone())]).collect::<Vec<_>>() {
            if self.text(&path).is_none_or(|own| decode(own.as_bytes()) != decode(text.as_bytes())) {
                self.files.insert(path, text);
            }
        }
        path
    }

    fn text(&self, path: &Utf8Path) -> Option<String> {
        self.files.get(path).cloned().or_else(|| String::from_utf8(self.tree.bytes(path)?).ok())
    }

    fn append(&mut self, path: &Utf8Path, paragraph: &str) -> Result<(), String> {
        let text = self.text(path).ok_or_else(|| format!("there is no {path} to declare it in"))?;
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        self.files.insert(path.to_owned(), text + &format!("\n{paragraph}\n").replace('\n', line_end));
        Ok(())
    }
}

/// The path, and then the same with a number, put where it keeps the ending by which runners know a test.
fn names_like(path: &Utf8Path, is_numbered: bool) -> impl Iterator<Item = Utf8PathBuf> {
    let name_pattern = regex!(r"^(.*?)(_\d+)?((?:_test|_spec)?(?:\..*)?)$");
    let parts = name_pattern.captures(path.file_name().unwrap_or_default()).expect("every part is optional");
    let number = parts.get(2).filter(|_| !is_numbered).map_or("", |number| number.as_str());
    let (start, end) = (format!("{}{number}", &parts[1]), parts[3].to_owned());
    let marks = [String::new()].into_iter().chain((2..).map(|number| format!("_{number}")));
    marks.map(move |mark| path.with_file_name(format!("{start}{mark}{end}")))
}

/// By the language's usual formatter, if this machine has it. That runs outside the sandbox, and so in an empty folder
/// with only such settings of the project's as cannot load code.
fn formatted(tree: &Tree, dir: &Utf8Path, path: &Utf8Path, code: &str) -> String {
    let name = format!("test.{}", path.extension().unwrap_or_default());
    let spec = ecosystem_of(Language::of(path).unwrap_or(Language::Other)).spec();
    let plain = format!("{}\n", decode(code.as_bytes()).trim_start_matches('\n').trim_end());
    let format = |command: &&str| {
        let command: Argv = command.split(' ').map(|word| word.replace("{name}", &name)).collect();
        let (scratch, mut input) = (tempfile::tempdir().ok()?, tempfile::tempfile().ok()?);
        for name in spec.formatter_settings {
            if let Some(content) = dir.ancestors().find_map(|dir| tree.bytes(dir.join(name))) {
                std::fs::write(scratch.path().join(name), content).ok()?;
            }
        }
        input.write_all(plain.as_bytes()).and_then(|()| input.rewind()).ok()?;
        let mut formatter = Command::new(&command[0]);
        let output =
            formatter.args(&command[1..]).current_dir(&scratch).stdin(input).stderr(Stdio::null()).output().ok()?;
        (output.status.success() && !output.stdout.is_empty()).then(|| decode(&output.stdout))
    };
    spec.formatters.iter().find_map(format).unwrap_or(plain.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_name_keeps_what_makes_the_file_a_test() {
        for (path, is_numbered, names) in [
            ("a/cut_3.test.ts", true, ["a/cut.test.ts", "a/cut_2.test.ts"]),
            ("cut_test.go", false, ["cut_test.go", "cut_2_test.go"]),
            ("test_rfc_822.py", false, ["test_rfc_822.py", "test_rfc_822_2.py"]),
        ] {
            assert_eq!(names_like(path.into(), is_numbered).take(2).collect::<Vec<_>>(), names);
        }
    }
}
