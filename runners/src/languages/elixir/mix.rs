//! `mix test`, which has no report but what it prints.

use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;

use crate::files::Tree;
use crate::runner::{
    CanaryNames, ProjectView, Reading, Runner, RunnerCommand, RunnerOptions, RunnerOutput, RunnerSpec, Selection,
    SuiteCommand, arguments_of, stack,
};
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "--cover --export-coverage --formatter --color --no-color --trace --slowest* --only --include \
        --exclude --failed --stale --listen-on-stdin --max-cases --max-failures --partitions --no-deps-check \
        --force --seed",
    with_value: "",
    flags: "",
};

pub(crate) struct MixTest;

impl Runner for MixTest {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec::new("mix", "mix test", OPTIONS)
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        let arguments = arguments_of("mix", words)?;
        arguments.iter().any(|word| word == "test").then(|| self.spec().with(arguments))
    }

    fn test_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        dir.join(format!("test/{stem}_test.exs"))
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, _: &[String]) -> String {
        let test = |name: &str, body: &str| format!("  test \"{name}\", do: {body}\n");
        let tests = names.declared(":ok", "raise(\"as it should\")", test);
        format!("defmodule CanariesTest do\n  use ExUnit.Case\n{tests}end\n")
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        let only = format!("test:test {}", selection.name);
        argv![project.launch, "--no-color", "--no-deps-check", "--trace", "--only", only, selection.target]
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        Some((argv![project.launch, "--no-color", "--no-deps-check"], None))
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        let raised_pattern = regex!(r"\*\* \(([\w.]+)\)");
        let (stdout, succeeded) = (&output.finished.stdout, output.finished.succeeded());
        let Some((before, summary)) = stdout.rsplit_once("\nFinished in ") else { return Reading::Silent };
        let counts = || summary.split([',', '\n']).map(str::trim);
        let count = |noun| counts().find_map(|it| it.split_once(&format!(" {noun}"))?.0.parse().ok()).unwrap_or(0_u32);
        // The line that `--trace` prints for a test that ran ends with its time.
        let start = format!("* test {} (", output.name);
        let has_run = before.split(['\r', '\n']).any(|line| line.contains(&start) && line.contains("ms)"));
        match before.rsplit_once(&format!("1) test {} (", output.name)) {
            Some((_, details)) if count("failure") == 1 => {
                let (message, stack) = details.split_once("stacktrace:").unwrap_or((details, ""));
                let error =
                    raised_pattern.captures(message).map_or("ExUnit.AssertionError", |found| found.extract::<1>().1[0]);
                let message = message.lines().skip(2).map(str::trim).collect::<Vec<_>>().join("\n");
                Reading::failed(stack::from_text(error, &message, stack, output), !succeeded)
            }
            _ if count("skipped") + count("invalid") > 0 => Reading::skipped(),
            _ if has_run => Reading::passed(succeeded && count("failure") == 0, None),
            _ => Reading::NoSuchTest,
        }
    }
}
