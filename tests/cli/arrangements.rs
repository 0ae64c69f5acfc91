//! Tests are run as the project runs them: with its options, its steps, its features and its git.

use serde_json::{Value, json};

use crate::own_tests::{edit, project, review};
use crate::support::Repo;

const CRATE: &str = "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n";
const HALF: &str = "pub fn half(n: u32) -> u32 {\n    n / 2\n}\n";

fn reasons(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["reason"].as_str().unwrap()).collect()
}

fn with_features(lib: &str) -> Repo {
    project(&[
        ("Cargo.toml", &format!("{CRATE}[features]\nmaths = []\nunstable = []\n")),
        ("src/lib.rs", lib),
        ("src/maths.rs", HALF),
        (
            "tests/maths.rs",
            "#![cfg(feature = \"maths\")]\n#[test]\nfn halves() { assert_eq!(shop::maths::half(4), 2); }",
        ),
    ])
}

#[test]
fn the_feature_that_changed_code_stands_behind_is_turned_on() {
    let repo = with_features("#[cfg(feature = \"maths\")]\npub mod maths;\n");
    edit(&repo, "src/maths.rs", "/ 2", "/ 3");
    let (outcome, report) = review(&repo, "");
    outcome.exits(3).says("ran with the features that the change needs: maths");
    assert_eq!(reasons(&report), ["regression"]);
}

#[test]
fn a_feature_that_does_not_build_on_base_costs_only_its_own_lines() {
    let repo =
        with_features("pub mod maths;\n#[cfg(feature = \"unstable\")]\npub fn odd() -> u32 {\n    nowhere(1)\n}\n");
    edit(&repo, "src/lib.rs", "(1)", "(2)");
    let (outcome, report) = review(&repo, "");
    outcome.exits(4).says("so it ran without: unstable");
    assert!(report["gap_details"].as_array().unwrap().iter().all(|gap| gap["kind"] == "unchecked"), "{report:#}");
}

#[test]
fn a_build_can_ask_git_and_gets_one_answer_on_both_sides_and_nothing_of_the_users() {
    let script = r#"fn git(words: &str) -> String {
        let output = std::process::Command::new("git").args(words.split(' ')).output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    }
    fn main() {
        assert_eq!(git("describe --dirty"), "v1.2.0\n");
        assert_eq!(git("log --all --format=%an"), "breaker\n");
        assert!(!git("config --list").contains("example.invalid"));
    }"#;
    let test = "#[test]\nfn halves() { assert_eq!(shop::half(4), 2); }";
    let repo = project(&[("Cargo.toml", CRATE), ("build.rs", script), ("src/lib.rs", HALF), ("tests/half.rs", test)]);
    repo.git("remote add origin https://ann:secret@example.invalid/shop");
    repo.git("tag v1.2.0");
    edit(&repo, "src/lib.rs", "/ 2", ">> 1");
    repo.commit("shift");
    repo.git("tag v1.3.0");
    review(&repo, "").0.exits(0);
}

#[test]
fn an_unknown_option_is_kept_unless_the_runner_refuses_it() {
    let repo = Repo::with_regression();
    let review = |option: &str| {
        let test = format!("--test 'cargo test {option} --workspace -j2'");
        repo.breaker(&format!("--no-probes --no-own-tests --candidates ../candidates.json --format json {test}"))
            .exits(3)
    };
    assert!(review("--future-incompat-report").stdout.contains("--ignore-rust-version --future-incompat-report "));
    review("--no-such-option").says("did not work as it is written, so it ran as `cargo test`");
}

#[test]
fn a_record_that_names_a_project_by_an_older_command_still_proves_what_it_did() {
    let repo = Repo::with_regression();
    let test = "--test 'cargo test --future-incompat-report'";
    repo.breaker(&format!("--no-probes --no-own-tests --candidates ../candidates.json --out ../run {test}")).exits(3);
    let older = |line: &str| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        if event.as_object_mut().unwrap().remove("arrangement").is_some() {
            event["project"] = json!("cargo test");
        }
        format!("{event}\n")
    };
    let journal = repo.read("../run/journal.jsonl").lines().map(older).collect::<String>();
    assert!(journal.contains(r#""project":"cargo test""#));
    repo.write("../run/journal.jsonl", journal);
    assert_eq!(reasons(&repo.breaker("resume ../run --format json").exits(3).json()), ["regression"]);
}

#[test]
fn a_failed_set_up_gives_one_cause_and_its_setting_and_the_record_has_the_log() {
    let script = "fn main() {\n    println!(\"looking around\");\n    eprintln!(\"error: SHOP_URL must be set\");\n    std::process::exit(1)\n}";
    let repo = project(&[("Cargo.toml", CRATE), ("build.rs", script), ("src/lib.rs", HALF)]);
    edit(&repo, "src/lib.rs", "/ 2", ">> 1");
    let (outcome, report) = review(&repo, "");
    assert_eq!(
        report["gaps"][0],
        "`cargo test` does not work on head: SHOP_URL must be set. \
         Set it in breaker.toml, with `env = { SHOP_URL = \"...\" }` under `[[project]]`"
    );
    assert!(!outcome.exits(4).says("set-up.log").stdout.contains("looking around"));
    assert!(repo.read("../run/set-up.log").contains("looking around"));
    assert!(report["gap_details"][0]["log"].as_str().unwrap().contains("$ cargo test"));
}

/// Its build copies `src/*.ts`, which Node cannot load, to `dist/*.js`.
fn built_package(test_script: &str, test: (&str, &str)) -> Repo {
    let scripts = json!({"pretest": "eslint . && npm run build", "build": "sh build.sh", "test": test_script});
    let build = "mkdir dist || exit; for file in */*.ts; do mkdir -p dist/${file%/*}; sed 's/: number//' $file >dist/${file%.ts}.js; done";
    let repo = project(&[
        ("package.json", &json!({"name": "shop", "type": "module", "scripts": scripts}).to_string()),
        ("build.sh", build),
        ("with-rate", "RATE=2 exec \"$@\""),
        ("src/half.ts", "export function half(n: number) {\n  return n / process.env.RATE;\n}\n"),
        (
            test.0,
            &format!(
                "import assert from 'node:assert';\nimport {{ test }} from 'node:test';\nimport {{ half }} from '{}';\n\
             test('halves', () => assert.equal(half(4), 2));\n",
                test.1
            ),
        ),
    ]);
    edit(&repo, "src/half.ts", "n / process", "(n + 0) / process");
    repo
}

#[test]
#[ignore = "needs Node"]
fn a_build_before_the_tests_is_run_and_renewed_so_that_its_lines_count() {
    let repo = built_package("sh with-rate node --test", ("test/half.test.js", "../dist/src/half.js"));
    let (outcome, report) = review(&repo, "");
    outcome.exits(0);
    assert_eq!(report["checked"]["lines"], report["checked"]["of"]);
    let settings = repo.breaker("doctor").exits(0).stdout;
    assert!(settings.contains("[[project]]\ntest = \"sh build.sh && sh with-rate node --test\"\n"), "{settings}");
}

#[test]
#[ignore = "needs Node"]
fn tests_that_are_built_too_are_run_from_their_copies() {
    let repo = built_package("RATE=2 node --test dist/test", ("test/half.test.ts", "../src/half.js"));
    edit(&repo, "src/half.ts", "+ 0", "+ 1");
    let (outcome, report) = review(&repo, "");
    outcome.exits(3);
    assert_eq!(report["findings"][0]["test"]["path"], "test/half.test.ts");
}

#[test]
#[ignore = "needs Go"]
fn the_build_tag_that_changed_code_stands_behind_is_turned_on() {
    let test = "//go:build fast\n\npackage shop\n\nimport \"testing\"\n\n\
                func TestHalf(t *testing.T) {\n\tif Half(4) != 2 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n";
    let repo = project(&[
        ("go.mod", "module shop\n\ngo 1.19\n"),
        ("shop.go", "package shop\n"),
        ("fast.go", "//go:build fast && linux\n\npackage shop\n\nfunc Half(n int) int {\n\treturn n >> 1\n}\n"),
        ("fast_test.go", test),
    ]);
    edit(&repo, "fast.go", ">> 1", ">> 2");
    let (outcome, report) = review(&repo, "--test 'go test -tags other ./...'");
    outcome.exits(3).says("ran with the build tags that the change needs: fast");
    assert_eq!(reasons(&report), ["regression"]);
}

#[test]
#[ignore = "needs Python and PyPI"]
fn an_old_change_gets_the_releases_of_its_time_and_a_deprecation_stops_nothing() {
    let test =
        "import six\nimport shop\n\ndef test_half():\n    assert (shop.half(4), six.__version__) == (2, '1.16.0')\n";
    let repo = project(&[
        ("requirements.txt", "six"),
        ("shop.py", "def half(n):\n    return n // 2\n"),
        ("test_shop.py", test),
    ]);
    repo.write("pytest.ini", "[pytest]\nfilterwarnings = error");
    repo.write("conftest.py", "import warnings\nwarnings.warn('going', DeprecationWarning)");
    repo.commit("Be strict");
    repo.git("branch --force main");
    edit(&repo, "shop.py", "// 2", ">> 1");
    assert_eq!(review(&repo, "").1["own_tests"]["passed"], 1);
}

#[test]
#[ignore = "needs Python and PyPI"]
fn a_version_from_git_a_coverage_threshold_and_a_folder_that_needs_a_server_stop_nothing() {
    let pyproject = "[build-system]\nrequires = ['hatchling', 'hatch-vcs']\nbuild-backend = 'hatchling.build'\n\
        [project]\nname = 'shop'\ndynamic = ['version']\n[dependency-groups]\ntest = ['pytest-cov']\n\
        [tool.hatch]\nversion.source = 'vcs'\nbuild.hooks.vcs.version-file = 'shop/_version.py'\n\
        [tool.pytest.ini_options]\naddopts = '--cov=shop --cov-fail-under=100 -k quick'\n";
    let repo = project(&[
        ("pyproject.toml", pyproject),
        (
            "shop/__init__.py",
            "from ._version import version\n\ndef half(n):\n    return n // 2\n\ndef other():\n    pass\n",
        ),
        (
            "shop/tests/conftest.py",
            "import pytest\n\n@pytest.fixture(autouse=True)\ndef server():\n    raise OSError\n",
        ),
        ("shop/tests/test_served.py", "def test_quick():\n    pass\n"),
        (
            "tests/half_test.py",
            "import shop\n\ndef test_quick():\n    assert (shop.half(4), shop.version) == (2, '1.2.0')\n",
        ),
    ]);
    repo.git("tag v1.2.0");
    edit(&repo, "shop/__init__.py", "// 2", "// 3");
    let (outcome, report) = review(&repo, "");
    outcome.exits(3);
    assert_eq!(reasons(&report), ["regression"]);
    assert!(repo.read("../run/journal.jsonl").contains(r#""neighbour":"tests/half_test.py""#));
}
