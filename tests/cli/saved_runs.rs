//! From a finding to its fix: `show`, `replay` and `export`.

use serde_json::{Value, json};

use crate::support::{Fixture, Outcome, Repo};

const VERIFY: &str = "--no-probes --candidates ../candidates.json";

fn apply_export(repo: &Repo) {
    repo.write("../tests.patch", repo.breaker("export last").exits(0).stdout);
    repo.git("apply ../tests.patch");
}

fn cargo_test(repo: &Repo) -> (bool, String) {
    let mut cargo = repo.program("cargo");
    let output = cargo
        .args(["test", "--offline", "--no-fail-fast"])
        .env("CARGO_TARGET_DIR", repo.beside("target"))
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

/// A blocked run that also has a guess, an odd file name and a gap.
fn sarif(repo: &Repo) -> Outcome {
    let mut all = Fixture::load("regression").candidates();
    all["candidates"][0]["title"] = json!("see [this](http://x) {0}, 100%\n::error::");
    all["candidates"][0]["file"] = json!("src/a b,é.rs");
    all["candidates"].as_array_mut().unwrap().push(json!({"title": "a guess"}));
    repo.write("../candidates.json", all.to_string());
    repo.breaker(&format!("{VERIFY} --breaker cmd:false --judge {} --format sarif", repo.judge("defect", "high")))
        .exits(1)
}

#[test]
fn a_saved_report_is_shown_in_any_format() {
    let repo = Repo::with_regression();
    repo.breaker("show last").exits(2).says("there is no last run");
    repo.breaker("show src").exits(2).says("is not a run record");
    let printed = repo.breaker(&format!("{VERIFY} --out ../run")).exits(3).stdout;
    assert_eq!(repo.breaker("show last").exits(0).stdout, printed);
    assert_eq!(repo.breaker("show ../run --format markdown").stdout, repo.read("../run/report.md"));
    assert_eq!(repo.breaker("show ../run --format json").stdout, repo.read("../run/report.json"));
}

#[test]
fn the_formats_for_tools_hold_what_was_verified_and_what_was_not_checked() {
    let repo = Repo::with_regression();
    let outcome = sarif(&repo);
    let run = outcome.json()["runs"][0].take();
    insta::assert_snapshot!("sarif", outcome.steady(&format!("{:#}", run["results"])));
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
    insta::assert_snapshot!("code_quality", repo.breaker("show last --format code-quality").report());
    insta::assert_snapshot!("junit", repo.breaker("show last --format junit").report());
    let annotations = repo.breaker("show last --format annotations").stdout;
    assert!(
        annotations.starts_with(
            "::notice title=breaker::2 of 2 changed lines checked\n::error file=src/a b%2Cé.rs,line=3,title=breaker "
        ) && annotations.contains("100%25 ::error::")
    );
    assert_eq!(annotations.lines().count(), 3);

    repo.write("src/lib.rs", format!("// Bills.\n{}", repo.read("src/lib.rs")));
    let probed = repo.breaker("--probe-time 1 --format sarif").exits(3).json();
    assert_eq!(probed["runs"][0]["results"][0]["partialFingerprints"], run["results"][0]["partialFingerprints"]);
}

#[test]
#[ignore = "needs check-jsonschema, and the path of SARIF's schema in SARIF_SCHEMA"]
fn sarif_is_valid_against_its_schema() {
    let repo = Repo::with_regression();
    let blocked = sarif(&repo).json();
    let id = blocked["runs"][0]["results"][0]["partialFingerprints"]["breakerFinding/v1"].as_str().unwrap();
    let accepted = repo.breaker(&format!("resume last --accept {id}=fine --format sarif")).json();
    assert!(accepted["runs"][0]["results"].as_array().unwrap().iter().all(|result| result["ruleId"] == "not-checked"));
    let skipped = repo.breaker("main..main --format sarif").json();
    let mut wrong = blocked.clone();
    wrong["runs"][0]["results"][0]["level"] = json!("fatal");
    for (log, is_valid) in [(blocked, true), (accepted, true), (skipped, true), (wrong, false)] {
        repo.write("../log.json", log.to_string());
        let mut check = repo.program("check-jsonschema");
        // One of the schema's own patterns is not valid in JavaScript's Unicode mode.
        check.args(["--regex-variant", "python"]);
        let output =
            check.args(["--schemafile", &std::env::var("SARIF_SCHEMA").unwrap(), "../log.json"]).output().unwrap();
        assert_eq!(output.status.success(), is_valid, "{}", String::from_utf8_lossy(&output.stdout));
    }
}

#[test]
#[ignore = "needs junitparser"]
fn a_reader_of_junit_fails_exactly_the_reviews_that_do_not_exit_0() {
    let repo = Repo::with_regression();
    let passes = |arguments: &str, exit| {
        repo.write("../report.xml", repo.breaker(&format!("{arguments} --format junit")).exits(exit).stdout);
        let output = repo.program("junitparser").args(["verify", "../report.xml"]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        output.status.success()
    };
    repo.write(
        "../candidates.json",
        repo.read("../candidates.json").replace("nobody to pay", r"]]> <a> \u0000 \uffff &"),
    );
    assert!(!passes(VERIFY, 3) && !passes("--write-only", 4) && passes("main..main", 0));
    assert!(passes(&format!("{VERIFY} --judge {}", repo.judge("noise", "low")), 0));
}

#[test]
fn replay_exits_0_only_once_the_counterexample_passes() {
    let repo = Repo::with_regression();
    let id = repo.breaker(&format!("{VERIFY} --format json")).exits(3).json()["findings"][0]["id"].take();
    let replay = || repo.breaker(&format!("replay last {}", id.as_str().unwrap()));
    repo.breaker("replay last 123").exits(2).says(id.as_str().unwrap());
    replay().exits(1).says("STILL FAILS").says("divide by zero");
    repo.write("src/lib.rs", "pub fn share(");
    replay().exits(4).says("COULD NOT RUN");
    repo.git("checkout main -- src/lib.rs");
    apply_export(&repo);
    replay().exits(0).says("PASSES");
}

#[test]
fn exported_tests_are_formatted_and_run_without_breaker() {
    let repo = Repo::with_regression();
    let test = |attach: Value, code: &str| json!({"title": "t", "test": {"name": "nobody", "path": "tests/no body.rs", "code": code, "attach": attach}});
    let mut all = [
        test(json!("src/lib.rs"), "#[test] fn nobody(){assert_eq!(super::share(1,0),0);}"),
        test(Value::Null, "#[test] fn nobody(){assert_eq!(shop::share(2,0),0);}"),
        test(Value::Null, "#[test] fn nobody(){assert_eq!(shop::share(3,0),0);}"),
        test(Value::Null, "#[test] fn nobody(){assert_eq!(shop::share(4,2),2);}"),
    ];
    all[1..].iter_mut().for_each(|candidate| candidate["test"]["path"] = json!("tests/nobody.rs"));
    repo.write("../candidates.json", json!({"candidates": all}).to_string());
    repo.write("rustfmt.toml", "tab_spaces = 2");
    repo.write("src/lib.rs", repo.read("src/lib.rs").replace('\n', "\r\n"));
    repo.breaker("--probe-time 1 --candidates ../candidates.json").exits(3);
    apply_export(&repo);
    assert_eq!(repo.read("tests/nobody_2.rs"), "#[test]\nfn nobody() {\n  assert_eq!(shop::share(3, 0), 0);\n}\n");
    assert!(repo.read("src/lib.rs").ends_with("mod no_body_tests;\r\n"));
    insta::assert_snapshot!(repo.git("ls-files --others"));
    repo.breaker("export last").exits(0).says("there is no verified test to add");

    let (passed, log) = cargo_test(&repo);
    assert!(!passed && log.matches("... FAILED").count() == 4, "{log}");
    repo.write(
        "src/lib.rs",
        repo.read("src/lib.rs").replace("total / people", "total.checked_div(people).unwrap_or(0)"),
    );
    assert!(cargo_test(&repo).0);
}

#[test]
fn a_test_that_nobody_will_make_pass_is_not_exported() {
    let repo = Repo::with_regression();
    repo.breaker(&format!("{VERIFY} --judge {}", repo.judge("noise", "low"))).exits(0);
    assert_eq!(repo.breaker("export last").exits(0).says("left out: the Judge found it to be noise").stdout, "");
}
