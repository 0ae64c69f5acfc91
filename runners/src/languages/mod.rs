//! One folder for each language: its `Ecosystem`, its runners and the readers of their reports.
//!
//! A language is registered in `ECOSYSTEMS`, and a runner in the `runners` of its ecosystem's `SPEC`.

mod dotnet;
mod elixir;
mod go;
pub(crate) mod javascript;
mod jvm;
pub(crate) mod other;
mod php;
mod python;
mod ruby;
mod rust;

use camino::Utf8Path;

pub use self::python::uses_pytest_django;
use crate::ecosystem::Ecosystem;
use crate::files::{Language, Tree, is_test_path};
use crate::runner::Runner;

/// Where a folder has the manifests of several, the first wins. `other` has no manifest, and so is not here.
pub(crate) const ECOSYSTEMS: &[&dyn Ecosystem] = &[
    &rust::Rust,
    &javascript::Node,
    &python::Python,
    &go::Go,
    &jvm::Jvm,
    &ruby::Ruby,
    &php::Php,
    &dotnet::Dotnet,
    &elixir::Elixir,
];

pub(crate) fn ecosystem_of(language: Language) -> &'static dyn Ecosystem {
    ECOSYSTEMS.iter().copied().find(|it| language.mixes_with(it.spec().language)).unwrap_or(&other::Other)
}

/// Every runner that a command can name, with its ecosystem.
pub(crate) fn all_runners() -> impl Iterator<Item = (&'static dyn Runner, &'static dyn Ecosystem)> {
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.spec().runners.iter().map(|runner| (*runner, *ecosystem)))
}

pub fn is_manifest_or_lock(path: &Utf8Path) -> bool {
    let mut known = ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.spec().dependency_files);
    path.file_name().is_some_and(|name| {
        known.any(|known| known.strip_prefix('*').map_or(name == *known, |end| name.ends_with(end)))
    })
}

/// As opposed to a helper, a setting or the product.
pub(crate) fn is_test_file(tree: &Tree, file: &Utf8Path) -> bool {
    let holds_tests = |language| ecosystem_of(language).holds_tests(file, &tree.text(file).unwrap_or_default());
    is_test_path(file) && Language::of(file).is_some_and(holds_tests)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Folder;
    use crate::outcome::Outcome;
    use crate::runner::{Reading, RunnerOutput};
    use crate::sandbox::{FinishedJob, JobEnding};

    /// Pieces of what the runners print, which chance puts together.
    const PIECES: &[&str] = &[
        "test cuts ... ok\n",
        "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n",
        "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured\n",
        "---- cuts stdout ----\nthread 'cuts' panicked at é:99999999999:1:\n",
        "\nstack backtrace:\n   at ../../x:0\n",
        r#"<testsuite><testcase name="cuts" time="1e99"/></testsuite>"#,
        r#"<testcase name="cuts"><failure>é:1</failure></testcase>"#,
        "{\"phase\":\"call\",\"outcome\":\"passed\",\"seconds\":-1}\n",
        "{\"name\":\"cuts\",\"suite\":false,\"skipped\":false,\"millis\":1}\n",
        "{\"name\":\"cuts\",\"event\":\"started\"}\n{\"name\":\"cuts\",\"event\":\"ended\",\"millis\":1}\n",
        "{\"Action\":\"pass\",\"Test\":\"cuts\"}\n{\"Action\":\"pass\"}\n",
        r#"{"success":true,"testResults":[{"name":"","status":"passed","assertionResults":[{"title":"cuts","fullName":"cuts","status":"passed"}]}]}"#,
        "1 runs, 1 assertions, 0 failures, 0 errors, 0 skips\n",
        "1 test, 0 failures\n",
        "\u{feff}\0\r\n",
    ];

    #[test]
    fn no_output_makes_a_reader_panic_or_take_a_failed_process_for_a_pass() {
        let (mut random, scratch, mut passes) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap(), 0);
        let tree = &Folder::create(scratch.path()).unwrap();
        for _ in 0..2000 {
            let text: String = (0..random.usize(1..4)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            let text = &text[..text.floor_char_boundary(random.usize(..text.len() * 3))];
            let status = [0, 1, 101][random.usize(..3)];
            let (stdout, stderr) = (text.to_owned(), text.to_owned());
            let finished =
                &FinishedJob { ending: JobEnding::Exited(status), stdout, stderr, duration: Default::default() };
            for (runner, _) in all_runners() {
                let output = RunnerOutput {
                    finished,
                    report: text,
                    name: "cuts",
                    test_path: "t.x".into(),
                    dir: "".into(),
                    tree,
                };
                if let Reading::Clear(Outcome::Passed { .. }) = runner.read(&output) {
                    assert_eq!(status, 0, "{} on {text:?}", runner.spec().name);
                    passes += 1;
                }
            }
        }
        assert!(passes > 100, "{passes}");
    }
}
