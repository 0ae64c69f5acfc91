//! On a critical path every line must run, every other file must be read, and the rest is for a person.

use super::{PACKAGE, edit, gap_kinds, project, review};
use crate::support::Repo;

const TESTS: &str = "import { it } from 'node:test';\nimport assert from 'node:assert';\nimport fs from 'node:fs';\n\
                     import { fee } from '../api/shop.js';\n\
                     it('doubles', () => { assert.equal(fee(2), 4); });\n\
                     it('has rates', () => { assert.ok(JSON.parse(fs.readFileSync('api/rates.json')).low); });\n";

fn service() -> Repo {
    project(&[
        PACKAGE,
        ("breaker.toml", "critical = ['api']"),
        ("yarn.lock", "# yarn lockfile v1\n"),
        ("api/shop.js", "export function fee(n) {\n  return n * 2;\n}\nexport { fee as charge };\n"),
        ("api/names.js", "export const name = 'shop';\n"),
        ("api/report.js", "import { name } from './names.js';\nexport const title = () => name;\n"),
        ("api/rates.json", r#"{"low": 1}"#),
        ("test/shop.test.js", TESTS),
    ])
}

#[test]
#[ignore = "needs Node"]
fn one_line_that_no_test_ran_is_a_gap_of_its_own() {
    let repo = service();
    let steps = "  n += 0;\n".repeat(9);
    edit(
        &repo,
        "api/shop.js",
        "  return",
        &format!("{steps}  if (process.platform === 'win32')\n    n = 1;\n  return"),
    );
    let (outcome, report) = review(&repo, "");
    outcome.exits(4).says("10 of 11 changed lines checked");
    assert_eq!(
        (&report["gap_details"][0]["file"], &report["gap_details"][0]["line"]),
        (&"api/shop.js".into(), &12.into())
    );
    review(&repo, &format!("--accept {}=Windows", report["gap_details"][0]["id"].as_str().unwrap())).0.exits(0);
    edit(&repo, "api/shop.js", "n * 2", "n + n");
    review(&repo, "").0.exits(0).says("1 gap accepted");
}

#[test]
#[ignore = "needs Node"]
fn a_file_that_a_test_reads_is_checked() {
    let repo = service();
    edit(&repo, "api/rates.json", "1", "2");
    review(&repo, "").0.exits(0);
}

#[test]
#[ignore = "needs Node"]
fn what_no_test_checks_is_a_gap() {
    type Edit = fn(&Repo);
    let changes: [(Edit, &str, &str); 5] = [
        (|repo| drop(repo.git("rm api/names.js")), "needs-approval", "no longer offers `name`"),
        (
            |repo| edit(repo, "api/shop.js", "export { fee as charge };\n", ""),
            "needs-approval",
            "no longer offers `charge`",
        ),
        (
            |repo| repo.write("api/migrations/2.sql", "CREATE TABEL"),
            "unchecked",
            "no test of the project's own read it",
        ),
        (
            |repo| repo.write("yarn.lock", "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"),
            "needs-approval",
            "merge conflict",
        ),
        (|repo| drop(repo.git("rm breaker.toml")), "needs-approval", "alters breaker.toml"),
    ];
    for (change, kind, words) in changes {
        let repo = service();
        change(&repo);
        let (outcome, report) = review(&repo, "");
        assert!(gap_kinds(&report).contains(&kind), "{outcome}");
        outcome.exits(4).says(words);
    }
}
