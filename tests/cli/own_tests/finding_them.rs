//! Tests that reach a change from where they are easily missed.

use super::{PACKAGE, edit, project, review};

const CODE: (&str, &str) = ("shop/fee.js", "export function fee(n) {\n  return n * 2;\n}\n");

fn test_of(import: &str, tests: &str) -> String {
    format!("import {{ it, describe }} from 'node:test';\nimport assert from 'node:assert';\n{import}\n{tests}\n")
}

/// Triples the fee, beside a test that runs the line and does not notice.
fn tripling(more: &[(&str, &str)]) -> crate::support::Outcome {
    let blind = test_of("import { fee } from '../fee.js';", "it('is free', () => assert.equal(fee(0), 0));");
    let repo = project(&[&[("shop/package.json", PACKAGE.1), CODE, ("shop/test/zero.test.js", &blind)], more].concat());
    edit(&repo, CODE.0, "n * 2", "n * 3");
    review(&repo, "").0
}

#[test]
#[ignore = "needs Node"]
fn in_a_package_that_uses_the_changed_one() {
    let test = test_of("import { fee } from '../../shop/fee.js';", "it('doubles', () => assert.equal(fee(1), 2));");
    tripling(&[("till/package.json", r#"{"name": "till", "type": "module"}"#), ("till/test/a.test.js", &test)])
        .exits(3);
}

#[test]
#[ignore = "needs Node"]
fn through_a_program_that_has_no_markers() {
    let test = test_of(
        "import { execFileSync } from 'node:child_process';",
        "it('prints', () => assert.equal(`${execFileSync(process.execPath, ['cli.js'], { env: {} })}`, '2\\n'));",
    );
    let program = "import { fee } from './fee.js';\nconsole.log(fee(1));\n";
    tripling(&[("shop/cli.js", program), ("shop/test/examples/cli.test.js", &test)]).exits(3);
}

#[test]
#[ignore = "needs Node"]
fn behind_a_namesake_that_already_fails() {
    let tests = "describe('a', () => it('works', () => assert.fail()));\ndescribe('b', () => it('works', () => assert.equal(fee(1), 2)));";
    tripling(&[("shop/test/two.test.js", &test_of("import { fee } from '../fee.js';", tests))])
        .exits(4)
        .says("more that fail on head");
}

#[test]
#[ignore = "needs Node"]
fn through_prose_that_the_code_reads() {
    let test = test_of(
        "import fs from 'node:fs';",
        "it('greets', () => assert.match(fs.readFileSync('mail.md', 'utf8'), /{name}/));",
    );
    let repo = project(&[PACKAGE, ("mail.md", "Dear {name}"), ("test/mail.test.js", &test)]);
    edit(&repo, "mail.md", "name", "nam");
    review(&repo, "").0.exits(3);
}

#[test]
#[ignore = "needs Python and its package index"]
fn in_a_docstring() {
    let code =
        "def fee(n):\n    '''\n    >>> fee(1)\n    2\n    '''\n    return dict(locals())['n'] * len(locals()) * 2\n";
    let repo = project(&[("pytest.ini", "[pytest]\naddopts = --doctest-modules\n"), ("shop.py", code)]);
    edit(&repo, "shop.py", "* 2", "* 1 * 2");
    review(&repo, "").0.exits(0).says("2 of 2 changed lines checked");
    edit(&repo, "shop.py", "* 1", "* 3");
    review(&repo, "").0.exits(4).says("the example `shop.fee` fails on head");
}
