//! Any runner at all, behind a command that is given `{file}` and `{name}` and writes JUnit XML to `{report}`.

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::{Captures, regex};

use super::{
    BuildFailure, CanaryCode, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, Selection, SuiteCommand,
    junit,
};
use crate::bench::Station;
use crate::canary::CanaryNames;
use crate::ecosystem::bare::Bare;
use crate::ecosystem::{Argv, Ecosystem, argv, files_in, relative};
use crate::sandbox::inside;
use crate::test_command::assignment;
use crate::{Error, Project, Test, Tree, is_test_path};

pub(crate) struct Wrapper;

#[async_trait]
impl Runner for Wrapper {
    fn name(&self) -> &'static str {
        "wrapper"
    }

    fn ecosystem(&self) -> &'static dyn Ecosystem {
        &Bare
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        words.iter().any(|word| word.contains("{report}")).then(|| RunnerCommand::new(&[], words, &RunnerOptions::NONE))
    }

    fn detect(&self, _: &Tree, _: &Utf8Path) -> Option<Argv> {
        None
    }

    /// Named like the nearest of the project's own tests.
    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        let tests = files_in(tree, dir).filter(|file| is_test_path(file) && file.extension().is_some());
        let like = tests
            .min_by_key(|file| (!file.file_name().unwrap_or_default().contains("test"), file.iter().count()))
            .unwrap_or_else(|| dir.join("tests/test.txt"));
        let name = like.file_name().unwrap_or_default();
        let ending = name
            .find(['.', '_'])
            .filter(|_| !name.starts_with("test_"))
            .or(name.rfind('.'))
            .map_or("", |at| &name[at..]);
        like.with_file_name(format!("{}{stem}{ending}", if name.starts_with("test_") { "test_" } else { "" }))
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, _: &CanaryNames, _: &[String]) -> CanaryCode {
        (String::new(), None)
    }

    async fn build(&self, station: &mut Station<'_>, test: &Test) -> Result<Result<Selection, BuildFailure>, Error> {
        Ok(Ok(Selection { target: vec![relative(station.project.launch_dir(), &test.path)], name: test.name.clone() }))
    }

    /// What is filled in stays within its word, so a name cannot become a command.
    fn command(&self, _: &Tree, project: &Project, selection: &Selection) -> Argv {
        let place_pattern = regex!(r"\{(file|name|report)\}");
        let value = |place: &Captures| match &place[1] {
            "file" => &selection.target[0],
            "name" => &selection.name,
            _ => inside::REPORT,
        };
        let word = |word: &String| {
            let is_syntax = matches!(word.as_str(), "&&" | "||" | ";" | "|" | ">" | "2>&1");
            let (variable, text) = word.split_at(assignment(word).map_or(0, |(name, _)| name.len() + 1));
            if is_syntax {
                word.clone()
            } else {
                format!("{variable}{}", shell_words::quote(&place_pattern.replace_all(text, value)))
            }
        };
        let folder = inside::repo(project.launch_dir());
        argv([
            "sh",
            "-c",
            &format!("cd {} && {}", shell_words::quote(folder.as_str()), project.launch().iter().map(word).join(" ")),
        ])
    }

    fn suite(&self, _: &Tree, _: &Project) -> Option<SuiteCommand> {
        None
    }

    fn read(&self, attempt: &RunnerOutput) -> Reading {
        junit::read(attempt)
    }
}
