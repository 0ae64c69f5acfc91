//! Any runner at all, behind a command that is given `{file}` and `{name}` and writes JUnit XML to `{report}`.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::{Captures, regex};

use crate::files::{Tree, files_in, is_test_path, relative};
use crate::runner::{
    CanaryNames, ProjectView, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, RunnerSpec, Selection,
    SuiteCommand, Test, TestTarget, junit,
};
use crate::sandbox::inside;
use crate::words::{Argv, assignment};

pub(crate) struct Wrapper;

impl Runner for Wrapper {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec::new("wrapper", "", RunnerOptions::NONE)
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        words.iter().any(|word| word.contains("{report}")).then(|| self.spec().with(words))
    }

    /// Named like the nearest of the project's own tests.
    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let tests = files_in(tree, dir).filter(|file| is_test_path(file) && file.extension().is_some());
        let nearest =
            tests.min_by_key(|file| (!file.file_name().unwrap_or_default().contains("test"), file.iter().count()));
        let like = nearest.unwrap_or_else(|| dir.join("tests/test.txt"));
        let name = like.file_name().unwrap_or_default();
        let (start, ending) =
            if name.starts_with("test_") { ("test_", name.rfind('.')) } else { ("", name.find(['.', '_'])) };
        like.with_file_name(format!("{start}{stem}{}", ending.map_or("", |at| &name[at..])))
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, _: &CanaryNames, _: &[String]) -> String {
        String::new()
    }

    fn targets(&self, project: &ProjectView, _: &Tree, test: &Test) -> Vec<TestTarget> {
        vec![TestTarget { argument: relative(project.typed_in, &test.path), compile: None }]
    }

    /// What is filled in stays within its word, so a name cannot become a command.
    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        let place_pattern = regex!(r"\{(file|name|report)\}");
        let value = |place: &Captures| match &place[1] {
            "file" => &selection.target,
            "name" => &selection.name,
            _ => inside::REPORT,
        };
        let word = |word: &String| {
            let is_syntax = matches!(word.as_str(), "&&" | "||" | ";" | "|" | ">" | "2>&1");
            let (variable, text) = word.split_at(assignment(word).map_or(0, |(name, _)| name.len() + 1));
            let filled = place_pattern.replace_all(text, value);
            if is_syntax { word.clone() } else { format!("{variable}{}", shell_words::quote(&filled)) }
        };
        let (folder, line) = (inside::repo(project.typed_in), project.launch.iter().map(word).join(" "));
        argv!["sh", "-c", format!("cd {} && {line}", shell_words::quote(folder.as_str()))]
    }

    fn suite(&self, _: &ProjectView) -> Option<SuiteCommand> {
        None
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        junit::read(output)
    }
}
