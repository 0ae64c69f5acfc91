//! One change under every runner. It drops a guard and the guard's test, edits a line that a passing test runs, and
//! edits one that only a test which already fails runs.

use serde_json::json;

use super::{edit, project, review};
use crate::support::Repo;

struct Shop<'a> {
    others: &'a [(&'a str, &'a str)],
    /// The path and the text of the code, and of the tests. `GUARD` and `ITS_TEST` are on base only.
    code: (&'a str, &'a str),
    tests: (&'a str, &'a str),
    guard: &'a str,
    its_test: &'a str,
}

fn check(Shop { others, code, tests, guard, its_test }: &Shop) -> Repo {
    let on_base = |text: &str| text.replace("GUARD", guard).replace("ITS_TEST", its_test);
    let repo = project(&[*others, &[(code.0, &on_base(code.1)), (tests.0, &on_base(tests.1))]].concat());
    edit(&repo, code.0, guard, "");
    edit(&repo, tests.0, its_test, "");
    edit(&repo, code.0, "n * 2", "n + n");
    edit(&repo, code.0, "n * 3", "n + n + n");
    let (outcome, report) = review(&repo, "");
    let outcome = outcome.exits(3);

    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{outcome}") };
    assert_eq!((&finding["reason"], &finding["author"]), (&json!("regression"), &json!("own-tests")), "{outcome}");
    assert!(finding["symbol"].as_str().unwrap().eq_ignore_ascii_case("remove"), "{outcome}");
    assert_eq!(report["own_tests"], json!({"passed": 1, "left_out": 1, "unaffected": 0}), "{outcome}");
    let line = |text: &str, part| text.lines().position(|line| line.contains(part)).unwrap() + 1;
    let unchecked = json!([
        {"file": code.0, "side": "base", "lines": [line(&repo.git(&format!("show main:{}", code.0)), "n * 3")]},
        {"file": code.0, "side": "head", "lines": [line(&repo.read(code.0), "n + n + n")]},
    ]);
    assert_eq!(report["checked"]["unchecked"], unchecked, "{outcome}");
    repo
}

/// The report's test is a candidate like any other, can be replayed, and comes back with `export`.
fn check_its_test(repo: &Repo) {
    let report: serde_json::Value = serde_json::from_str(&repo.read("../run/report.json")).unwrap();
    let finding = &report["findings"][0];
    repo.write("../candidates.json", json!({"candidates": [{"title": "again", "test": finding["test"]}]}).to_string());
    let again = repo.breaker("main..change --no-probes --no-own-tests --candidates ../candidates.json --format json");
    assert_eq!(again.exits(3).json()["findings"][0]["reason"], "regression");
    repo.breaker(&format!("replay ../run {}", finding["id"].as_str().unwrap())).exits(1).says("STILL FAILS");
    repo.write("../tests.patch", repo.breaker("export ../run").exits(0).stdout);
    repo.git("apply ../tests.patch");
    let (outcome, report) = review(repo, "");
    let outcome = outcome.exits(3);
    assert!(repo.git("show --format= HEAD").to_lowercase().contains("stranger"), "{outcome}");
    assert_eq!(report["findings"][0]["reason"], "regression", "{outcome}");
}

fn rust(others: &[(&str, &str)], tests_path: &str) -> Repo {
    let functions = "pub fn remove(owner: bool) -> u32 {\nGUARD    204\n}\n\npub fn fee(n: u32) -> u32 {\n    n * 2\n}\n\n\
                     pub fn spare(n: u32) -> u32 {\n    n * 3\n}\n";
    let tests =
        "#[test]\nfn fees() { assert_eq!(fee(2), 4); }\n#[test]\nfn broken() { assert_eq!(spare(1), 0); }\nITS_TEST";
    let (inline, apart) = (
        format!("{functions}#[cfg(test)]\nmod tests {{\nuse super::*;\n{tests}}}\n"),
        format!("use shop::*;\n{tests}"),
    );
    let is_inline = tests_path == "src/lib.rs";
    check(&Shop {
        others: &[
            others,
            &[("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'"), (".gitignore", "Cargo.lock")],
        ]
        .concat(),
        code: ("src/lib.rs", if is_inline { &inline } else { functions }),
        tests: (tests_path, if is_inline { &inline } else { &apart }),
        guard: "    if !owner {\n        return 403;\n    }\n",
        its_test: "#[test]\nfn stranger() { assert_eq!(remove(false), 403); }\n",
    })
}

#[test]
fn cargo_with_tests_among_the_code() {
    check_its_test(&rust(&[], "src/lib.rs"));
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_with_tests_apart() {
    rust(&[(".config/nextest.toml", "")], "tests/shop.rs");
}

fn python(marker: &str) -> Repo {
    check(&Shop {
        others: &[(marker, "")],
        code: (
            "shop.py",
            "def remove(owner):\nGUARD    return 204\n\ndef fee(n):\n    return n * 2\n\ndef spare(n):\n    return n * 3\n",
        ),
        tests: (
            "tests/test_shop.py",
            "import unittest\nfrom shop import *\n\nclass Shop(unittest.TestCase):\n    def test_fees(self):\n        \
             self.assertEqual(fee(2), 4)\n    def test_broken(self):\n        self.assertEqual(spare(1), 0)\nITS_TEST",
        ),
        guard: "    if not owner:\n        return 403\n",
        its_test: "    def test_stranger(self):\n        self.assertEqual(remove(False), 403)\n",
    })
}

#[test]
#[ignore = "needs Python and its package index"]
fn pytest() {
    check_its_test(&python("pytest.ini"));
}

#[test]
#[ignore = "needs Python and its package index"]
fn unittest() {
    python("setup.py");
}

fn javascript(manifest: &str, prelude: &str) {
    let is_module = manifest.contains("module");
    let code = "function remove(owner) {\nGUARD  return 204;\n}\nfunction fee(n) {\n  return n * 2;\n}\nfunction spare(n) {\n  return n * 3;\n}\n";
    let (exporting, importing) = match is_module {
        true => ("export", "import assert from 'node:assert';\nimport { remove, fee, spare } from '../shop.js';"),
        false => (
            "module.exports =",
            "const assert = require('node:assert');\nconst { remove, fee, spare } = require('../shop.js');",
        ),
    };
    let tests = "describe('the shop', () => {\n  it('takes fees', () => { assert.equal(fee(2), 4); });\n  \
                 it('is broken', () => { assert.equal(spare(1), 0); });\nITS_TEST});\n";
    check(&Shop {
        others: &[("package.json", manifest)],
        code: ("shop.js", &format!("{code}{exporting} {{ remove, fee, spare }};\n")),
        tests: ("test/shop.test.js", &format!("{prelude}\n{importing}\n{tests}")),
        guard: "  if (!owner) return 403;\n",
        its_test: "  it('stops a stranger', () => { assert.equal(remove(false), 403); });\n",
    });
}

#[test]
#[ignore = "needs Node"]
fn node_test() {
    javascript(r#"{"name": "shop", "type": "module"}"#, "import { describe, it } from 'node:test';");
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn jest() {
    javascript(r#"{"name": "shop", "devDependencies": {"jest": "^30"}}"#, "");
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn vitest() {
    javascript(
        r#"{"name": "shop", "type": "module", "devDependencies": {"vitest": "^3"}}"#,
        "import { describe, it } from 'vitest';",
    );
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn mocha() {
    javascript(r#"{"name": "shop", "type": "module", "devDependencies": {"mocha": "11"}}"#, "");
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn an_old_mocha() {
    javascript(r#"{"name": "shop", "devDependencies": {"mocha": "6"}}"#, "");
}

#[test]
#[ignore = "needs Bun"]
fn bun() {
    javascript(
        r#"{"name": "shop", "type": "module", "scripts": {"test": "bun test"}}"#,
        "import { describe, it } from 'bun:test';",
    );
}

#[test]
#[ignore = "needs Go"]
fn go() {
    check_its_test(&check(&Shop {
        others: &[("go.mod", "module example.com/shop\n\ngo 1.11\n")],
        code: (
            "shop.go",
            "package shop\n\nfunc Remove(owner bool) int {\nGUARD\treturn 204\n}\n\nfunc Fee(n int) int {\n\treturn n * 2\n}\n\n\
             func Spare(n int) int {\n\treturn n * 3\n}\n",
        ),
        tests: (
            "shop_test.go",
            "package shop\n\nimport \"testing\"\n\nfunc TestFees(t *testing.T) {\n\tif Fee(2) != 4 { t.Fail() }\n\
             \tfor range [900]int{} { t.Run(\"case\", func(*testing.T) {}) }\n}\n\n\
             func TestBroken(t *testing.T) {\n\tif Spare(1) != 0 { t.Fail() }\n}\nITS_TEST",
        ),
        guard: "\tif !owner {\n\t\treturn 403\n\t}\n",
        its_test: "\nfunc TestStranger(t *testing.T) {\n\tif Remove(false) != 403 { t.Fatal(\"let in\") }\n}\n",
    }));
}

#[test]
#[ignore = "needs Bundler and RSpec"]
fn in_another_language_the_suite_runs_and_lines_are_not_measured() {
    let repo = project(&[
        ("Gemfile", "gem 'rspec'\n"),
        ("lib/shop.rb", "def fee(n)\n  n * 2\nend\n"),
        (
            "spec/shop_spec.rb",
            "require 'shop'\ndescribe 'shop' do\n  it 'takes fees' do\n    expect(fee(2)).to eq(4)\n  end\nend\n",
        ),
    ]);
    edit(&repo, "lib/shop.rb", "n * 2", "n + n");
    review(&repo, "").0.exits(0).says("Lines were not measured in lib/shop.rb");
    edit(&repo, "lib/shop.rb", "n + n", "n");
    repo.git("rm spec/shop_spec.rb");
    review(&repo, "").0.exits(3).says("`takes fees` in spec/shop_spec.rb");
}

#[test]
fn a_documentation_test_checks_lines_and_its_failure_is_no_pass() {
    let code = "/// ```\n/// assert_eq!(shop::fee(2), 4);\n/// ```\npub fn fee(n: u32) -> u32 {\n    n * 2\n}\n";
    let repo = project(&[("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'"), ("src/lib.rs", code)]);
    edit(&repo, "src/lib.rs", "n * 2", "n + n");
    review(&repo, "").0.exits(0).says("2 of 2 changed lines checked");
    edit(&repo, "src/lib.rs", "n + n", "n");
    review(&repo, "").0.exits(4).says("the example `src/lib.rs - fee` fails on head");
}
