//! Files as people save them give the same result as clean ones.

use serde_json::{Value, json};

use crate::support::{Fixture, Repo, verdict};

/// A review that needs its config, candidates, spec, source and both models' answers to be read rightly.
fn review(saved: fn(&str) -> String, name: fn(&str) -> String) -> Vec<Value> {
    let source = |body: &str| saved(&format!("pub fn share(total: u32, people: u32) -> u32 {{\n    {body}\n}}\n"));
    let (repo, module) = (Repo::empty(), name("bill") + ".rs");
    let write = |path: &str, text: &str| repo.write(path, saved(text));
    write("Cargo.toml", "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n");
    write("breaker.toml", &format!("critical = ['src/{module}']\nfail-on = 'low'\n"));
    write("src/lib.rs", &format!("#[path = \"{module}\"]\nmod bill;\npub use bill::share;\n"));
    repo.write(&format!("src/{module}"), source("total.checked_div(people).unwrap_or(0)"));
    repo.commit("Open the shop");
    repo.write(&format!("src/{module}"), source("total / people"));

    let [spec, candidates] = [name("spec") + ".md", name("candidates") + ".json"];
    write(&format!("../{spec}"), "# Bills\n\nA share is\nrounded up.\n");
    let code = saved("#[test]\nfn rounds_up() {\n    assert_eq!(shop::share(3, 2), 2);\n}\n");
    let unmet = json!({
        "title": "rounds down",
        "oracle": {"kind": "quote", "quote": "A share is rounded up.", "source": spec},
        "test": {"name": "rounds_up", "path": "tests/rounds_up.rs", "code": code},
    });
    write(&format!("../{candidates}"), &format!("{:#}\n", json!({"candidates": [unmet]})));
    write("../author", &format!("{:#}\n", Fixture::load("regression").candidates()));
    write("../judge", &format!("{:#}\n", verdict("defect", "low")));

    let files = format!("--spec '../{spec}' --candidates '../{candidates}'");
    let models = "--persona spec --breaker 'cmd:cat ../author' --judge 'cmd:cat ../judge'";
    let report = repo.breaker(&format!("--no-probes --format json {files} {models}")).exits(1).json();
    let essence = |finding: &Value| {
        let outcome = finding["head"]["outcome"].as_str().unwrap().replace(&module, "bill.rs");
        json!([finding["reason"], finding["symbol"], finding["input"], finding["blocks"], outcome])
    };
    let reach = json!([report["exercised"][0]["reach"], report["exercised"][0]["tests"], report["gaps"]]);
    report["findings"].as_array().unwrap().iter().map(essence).chain([reach]).collect()
}

#[test]
fn crlf_a_byte_order_mark_and_odd_names_make_no_difference() {
    let clean = review(str::to_owned, str::to_owned);
    assert_eq!([&clean[0][0], &clean[1][0], &clean[2][0]], ["unmet-claim", "regression", "entered"]);
    assert_eq!(
        review(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")), |stem| format!("{stem} né (1)")),
        clean
    );
}

#[test]
fn source_that_is_not_utf_8_is_read_and_a_binary_file_is_named() {
    let repo = Repo::with_regression();
    repo.write("legacy.py", b"# caf\xe9\ndef tip():\n    return 1\n");
    repo.write("logo.bin", [0, 159, 146, 150]);
    repo.breaker(&format!("--write-only --breaker {}", repo.author())).exits(0).says("tip").says("logo.bin");
    let prompt = repo.read("../author/persona:spec.prompt");
    assert!(prompt.contains("+def tip():") && prompt.contains("Binary files"), "{prompt}");
}
