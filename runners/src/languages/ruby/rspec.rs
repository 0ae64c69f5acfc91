//! RSpec.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::requiring;
use crate::files::Tree;
use crate::outcome::Outcome;
use crate::runner::{
    CanaryNames, ProjectView, Reading, Runner, RunnerOptions, RunnerOutput, RunnerSpec, Selection, stack,
};
use crate::sandbox::inside;
use crate::words::Argv;

const OPTIONS: RunnerOptions = RunnerOptions {
    in_the_way: "-f* --format -o --out --color --colour --no-color --force-color -p --profile --fail-fast \
        --only-failures -n --next-failure -e --example* -E -t --tag -P --pattern --exclude-pattern --order \
        --seed --bisect --dry-run",
    with_value: "--require -r -I --options",
    flags: "",
};

#[derive(Deserialize)]
struct Report {
    examples: Vec<Example>,
    summary: Summary,
}

#[derive(Deserialize)]
struct Summary {
    example_count: usize,
    errors_outside_of_examples_count: usize,
}

#[derive(Deserialize)]
struct Example {
    description: String,
    full_description: String,
    status: String,
    run_time: Option<f64>,
    exception: Option<Exception>,
}

#[derive(Deserialize)]
struct Exception {
    class: String,
    message: String,
    backtrace: Option<Vec<String>>,
}

pub(crate) struct RSpec;

impl Runner for RSpec {
    fn spec(&self) -> RunnerSpec {
        RunnerSpec::new("rspec", "bundle exec rspec", OPTIONS)
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        let mut manifests = tree.texts(["Gemfile", "Gemfile.lock"].map(|name| dir.join(name)));
        let is_named = manifests.any(|(_, text)| text.contains("rspec"));
        (is_named || tree.is_file(dir.join(".rspec"))).then(|| self.spec().argv())
    }

    fn test_path(&self, _: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        dir.join(format!("spec/{stem}_spec.rb"))
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        let CanaryNames { passes, fails, loads, .. } = names;
        let loading = requiring(imports);
        format!(
            "RSpec.describe 'canaries' do\n  it('{passes}') {{}}\n  it('{fails}') {{ raise 'as it should' }}\n  it('{loads}') {{ {loading} }}\nend\n"
        )
    }

    fn command(&self, project: &ProjectView, selection: &Selection) -> Argv {
        let reports = argv!["--format=progress", "--format=json", "--out", inside::REPORT];
        argv![project.launch, reports, "--backtrace", "--example", selection.name, selection.target]
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        let Ok(Report { examples, summary }) = serde_json::from_str(output.report) else { return Reading::Silent };
        let named = examples.iter().filter(|it| it.description == output.name || it.full_description == output.name);
        match named.max_by_key(|example| example.status == "failed") {
            None if summary.errors_outside_of_examples_count > 0 => Reading::Clear(Outcome::NotBuilt),
            // It writes its report even when the test ends the process.
            None if summary.example_count == 0 && output.finished.succeeded() => Reading::NoSuchTest,
            None => Reading::Silent,
            Some(Example { status, exception: Some(Exception { class, message, backtrace }), .. })
                if status == "failed" =>
            {
                let stack = backtrace.iter().flatten().cloned().collect::<Vec<_>>().join("\n");
                Reading::failed(stack::from_text(class, message, &stack, output), !output.finished.succeeded())
            }
            Some(example) if example.status == "passed" => {
                Reading::passed(output.finished.succeeded(), example.run_time.map(|seconds| (seconds * 1000.0) as u64))
            }
            Some(_) => Reading::skipped(),
        }
    }
}
