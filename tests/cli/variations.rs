//! Variations of a project's own tests, with no model.

use itertools::Itertools;
use serde_json::Value;

use crate::support::Fixture;

fn review(fixture: &str, options: &str) -> Value {
    Fixture::load(fixture).repo().breaker(&format!("--format json {options}")).exits(3).json()
}

/// Gives the finding of each cause as its title, its place, its input and its test. All must be verified regressions.
fn findings_in(report: &Value) -> String {
    let all = report["findings"].as_array().unwrap();
    assert!(all.iter().all(|finding| finding["reason"] == "regression"), "{report:#}");
    let words = |finding: &Value| {
        let [title, file, input] = ["title", "file", "input"].map(|key| finding[key].as_str().unwrap());
        format!("{title}\n{file}:{}\n{input}\n\n{}", finding["line"], finding["test"]["code"].as_str().unwrap())
    };
    all.iter().filter(|finding| finding["same_as"].is_null()).map(words).join("\n\n")
}

/// Without the check of growth, which is slow.
fn findings(fixture: &str) -> String {
    findings_in(&review(fixture, "--probe-time 1 --persona security,spec"))
}

#[test]
#[ignore = "needs Python and its package index"]
fn python() {
    insta::assert_snapshot!(findings("variations-python"));
}

#[test]
#[ignore = "needs Node"]
fn javascript() {
    insta::assert_snapshot!(findings("variations-javascript"));
}

#[test]
fn rust_and_the_one_command_that_accepts_its_differences() {
    let repo = Fixture::load("variations-rust").repo();
    let report = repo.breaker("--format json --probe-time 1 --persona security,spec --out ../run").exits(3).json();
    insta::assert_snapshot!("rust", findings_in(&report));
    let text = repo.breaker("resume ../run --format text").exits(3).to_string();
    let (_, rest) = text.split_once("If every difference is meant: `breaker ").unwrap();
    repo.breaker(rest.split('`').next().unwrap()).exits(0);
}

#[test]
#[ignore = "needs Go"]
fn go() {
    insta::assert_snapshot!(findings("variations-go"));
}

#[test]
#[ignore = "needs Python and its package index"]
fn a_service_shows_each_kind_of_harm_and_a_new_route_that_is_open_to_all() {
    let report = review("variations-service", "--probe-time 1");
    insta::assert_snapshot!("service", format!("{}\n{:#}", findings_in(&report), report["notes"]));
}

#[test]
fn a_change_that_mends_a_failing_test_is_not_accused_of_that() {
    let repo = Fixture::load("variations-rust").repo();
    let (broken, mended) = (repo.read("src/main.rs"), repo.git("show main:src/main.rs"));
    let test = "#[test]\nfn full() {\n    assert_eq!(rows(&[1, 2], 2).len(), 1);\n}\n";
    let with_test = |code: &str| format!("{}{test}", code.split("#[cfg(test)]").next().unwrap());
    repo.write("src/main.rs", with_test(&broken));
    repo.commit("Add a failing test");
    repo.write("src/main.rs", with_test(&mended));
    let report = repo.breaker("--uncommitted --probe-time 1 --format json").exits(0).json();
    assert_eq!((&report["findings"], &report["own_tests"]["passed"]), (&serde_json::json!([]), &Value::from(1)));
}

#[test]
#[ignore = "needs Python and its package index"]
fn an_error_that_a_test_expects_later_does_not_fail_its_copy_on_base() {
    let repo = Fixture::load("variations-python").repo();
    let code = "def _reader(is_strict):\n    return int\n";
    let test = "import pytest\nfrom _reading import _reader\n\ndef test_words():\n    read = _reader(False)\n    \
                with pytest.raises(ValueError):\n        read('x')\n";
    repo.write("_reading.py", code);
    repo.write("tests/test_reading.py", test);
    repo.commit("Add a reader");
    repo.write("_reading.py", code.replace("return", "if is_strict:\n        raise TypeError('no')\n    return"));
    let report = repo.breaker("--uncommitted --probe-time 1 --persona spec --format json").exits(3).json();
    assert!(findings_in(&report).contains("_reader(True)") && report["gaps"] == serde_json::json!([]), "{report:#}");
}

/// Reviews an edit of `_notes.py`, which has these tests on base and `more_tests` too on head.
fn review_of_notes([old, new]: [&str; 2], tests: &str, more_tests: &str, exit_code: i32) -> Value {
    let repo = Fixture::load("variations-python").repo();
    repo.write("_notes.py", old);
    repo.write("tests/test_notes.py", tests);
    repo.commit("Add notes");
    repo.write("_notes.py", new);
    repo.write("tests/test_notes.py", format!("{tests}{more_tests}"));
    repo.breaker("--uncommitted --probe-time 1 --persona security,spec --format json").exits(exit_code).json()
}

#[test]
#[ignore = "needs Python and its package index"]
fn a_text_that_is_meant_to_differ_must_still_be_one_that_the_project_can_read() {
    let code = |body: &str| {
        format!(
            "import json\n\ndef parse(text):\n    return json.loads(text)\n\ndef to_string(notes):\n    return {body}\n"
        )
    };
    let [old, new] = ["json.dumps(notes)", r#"'["' + '","'.join(notes).replace('\\', '') + '"]'"#].map(code);
    let tests = "from _notes import parse, to_string\n\ndef test_reads():\n    assert parse('[]') == []\n";
    let more = "\ndef test_is_compact():\n    assert to_string(['a.b', 'c']) == '[\"a.b\",\"c\"]'\n";
    let findings = findings_in(&review_of_notes([&old, &new], tests, more, 3));
    assert!(findings.contains("round trip") && findings.contains("parse(to_string("), "{findings}");
}

#[test]
#[ignore = "needs Python and its package index"]
fn a_word_that_asks_for_the_changes_new_feature_is_not_put_into_old_tests() {
    let old = "def _show(note, style):\n    return style + note\n";
    let new = old.replace("return", "if style == 'loud':\n        return note.upper()\n    return");
    let tests = "from _notes import _show\n\ndef test_plain():\n    assert _show('a', '-') == '-a'\n";
    review_of_notes([old, &new], tests, "\ndef test_loud():\n    assert _show('a', 'loud') == 'A'\n", 0);
    // With no test that asks for it, nothing says that it is meant.
    review_of_notes([old, &new], tests, "", 3);
}

#[test]
#[ignore = "needs Python and its package index"]
fn a_request_is_sent_as_another_user_and_with_an_unknown_id() {
    let old = "from flask import Flask, abort, request\n\napp = Flask(__name__)\n\n\
               @app.get('/orders/<int:id>')\ndef order(id):\n    if request.headers['User'] == 'guest':\n        \
               abort(403)\n    return {1: {'item': 'tea'}}.get(id) or abort(404)\n";
    let tests = "import pytest\nfrom shop import app\n\n@pytest.fixture\ndef ann_headers():\n    return {'User': 'ann'}\n\n\
                 @pytest.fixture\ndef guest_headers():\n    return {'User': 'guest'}\n\n\
                 def test_order(ann_headers):\n    reply = app.test_client().get(f'/orders/{1}', headers=ann_headers)\n    \
                 body = reply.get_json()\n    assert body\n\ndef test_guest(guest_headers):\n    assert guest_headers\n";
    let repo = Fixture::load("variations-service").repo();
    repo.write("shop.py", old);
    repo.write("tests/test_orders.py", tests);
    repo.commit("Guard the routes");
    repo.write("shop.py", old.replace("== 'guest'", "== ''").replace(".get(id) or abort(404)", "[id]"));
    let findings = findings_in(&repo.breaker("--uncommitted --probe-time 1 --format json").exits(3).json());
    for piece in ["now serves a request", "headers=guest_headers)", "crashes where base did not", "/orders/999999"] {
        assert!(findings.contains(piece), "{piece}: {findings}");
    }
}

#[test]
#[ignore = "needs Python and its package index"]
fn a_test_that_meets_removed_code_only_through_a_helper_is_valid() {
    let repo = Fixture::load("variations-python").repo();
    let check = "    def check_size(self, note):\n        return len(note) < 4\n\n";
    let code = format!(
        "class Rules:\n{check}    def allow(self, note):\n        \
         return all(getattr(self, name)(note) for name in dir(self) if name.startswith('check_'))\n"
    );
    let test = |note, verdict| {
        format!("from helper import allow\n\ndef test_note():\n    assert allow('{note}') is {verdict}\n")
    };
    repo.write("_rules.py", &code);
    repo.write("tests/helper.py", "from _rules import Rules\n\nallow = Rules().allow\n");
    repo.write("tests/test_rules.py", test("tea", "True"));
    repo.commit("Add rules");
    repo.write("_rules.py", code.replace(check, ""));
    let test = serde_json::json!({"name": "test_note", "path": "tests/test_long.py", "code": test("coffee", "False")});
    repo.write("../given.json", serde_json::json!({"candidates": [{"title": "long", "test": test}]}).to_string());
    let report = repo.breaker("--uncommitted --probe-time 1 --candidates ../given.json --format json").exits(3).json();
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.len() > 1 && findings.iter().all(|finding| finding["reason"] == "regression"), "{report:#}");
}

#[test]
#[ignore = "needs Python and its package index"]
fn a_finding_is_named_for_the_function_that_ran_and_not_for_its_neighbour_in_the_hunk() {
    let old = "def _twice(n):\n    return 2 * n\n\ndef _half(n):\n    return n // 2\n";
    let new = old.replace("2 * n", "n * 2").replace("n // 2", "(n + 1) // 2");
    let tests = "from _notes import _half\n\ndef test_half():\n    assert _half(4) == 2\n";
    let findings = findings_in(&review_of_notes([old, &new], tests, "", 3));
    assert!(findings.starts_with("_half gives another result"), "{findings}");
}

#[test]
#[ignore = "needs Python and its package index"]
fn differences_that_no_single_hunk_causes_are_still_one_finding() {
    let code = |first: &str, second: &str| {
        let between = "    size += 1\n    size -= 1\n".repeat(5);
        format!("def _pad(size):\n    size = {first}\n{between}    return {second}\n")
    };
    // Either edit is enough for the difference, so it outlasts the reversal of each.
    let [old, new] = [code("size", "size"), code("min(size, 5)", "min(5, size)")];
    let test = |size| format!("\ndef test_{size}():\n    assert _pad({size}) == {size}\n");
    let report = review_of_notes([&old, &new], &format!("from _notes import _pad\n{}{}", test(4), test(5)), "", 3);
    let findings = report["findings"].as_array().unwrap();
    let first = findings.iter().filter(|finding| finding["same_as"].is_null());
    assert_eq!((first.count(), findings.len() > 1), (1, true), "{report:#}");
}

/// The fault needs two edits, and so a second round, for which a wait on the first one would leave no time.
#[test]
#[ignore = "needs Node"]
fn an_edit_that_leaves_a_timer_running_does_not_end_the_search() {
    let repo = Fixture::load("variations-javascript").repo();
    repo.commit("Finish the query");
    let code =
        "exports._label = (isLoud, isShort) => {\n  if (!isLoud) return 'tea';\n  return isShort ? 'T' : 'TEA';\n};\n";
    let test = "const assert = require('node:assert');\nconst { test } = require('node:test');\n\
                const { _label } = require('../lib/label');\n\ntest('is quiet', () => {\n  \
                const timer = setInterval(() => {}, 1000);\n  const label = _label(false, false);\n  \
                clearInterval(timer);\n  assert.equal(label, 'tea');\n});\n";
    repo.write("lib/label.js", code);
    repo.write("test/label.test.js", test);
    repo.commit("Add a label");
    repo.write("lib/label.js", code.replace("'T'", "'t'"));
    let report = repo.breaker("--uncommitted --probe-time 1 --persona spec --format json").exits(3).json();
    assert!(findings_in(&report).contains("_label(true, true)"), "{report:#}");
}

#[test]
#[ignore = "needs Python and its package index"]
fn the_input_is_a_call_with_its_values_wherever_the_test_keeps_them() {
    let old = "import contextlib\n\n@contextlib.contextmanager\ndef _opened(n):\n    yield n // 2\n\n\
               def _check(is_strict):\n    return 1\n";
    let new = old.replace("n // 2", "(n + 1) // 2").replace("return 1", "assert not is_strict\n    return 1");
    let tests = "import pytest\nfrom _notes import _check, _opened\n\n\
                 @pytest.mark.parametrize('size', [4])\ndef test_half(size):\n    \
                 with _opened(size) as half:\n        pass\n    assert half == 2\n\n\
                 def test_check():\n    seen = []\n    _check(False)\n    assert seen == []\n";
    let report = review_of_notes([old, &new], tests, "", 3);
    let causes = report["findings"].as_array().unwrap().iter().filter(|finding| finding["same_as"].is_null());
    let inputs = causes.map(|finding| finding["input"].as_str().unwrap()).sorted().join(", ");
    assert!(regex::regex!(r"^_check\(True\), _opened\(-?\d+\)$").is_match(&inputs), "{inputs}");
}
