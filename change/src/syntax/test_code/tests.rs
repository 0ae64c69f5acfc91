use super::*;

fn code(path: &str, body: &str) -> TestCode {
    let source = match path {
        "a.py" => format!("def test_a():\n    {}\ndef test_b():\n    {}", body.replace('\n', "\n    "), body.len()),
        "a.js" => format!("it('test_a', () => {{ {body} }})"),
        "a.rs" => format!("#[test] fn test_a() {{ {body} }}"),
        _ => format!("package a\nfunc test_a(t *testing.T) {{\n{body}\n}}"),
    };
    TestCode::of(path.into(), &source, Some("test_a"))
}

#[test]
fn a_new_result_of_the_same_call_is_an_update() {
    for (path, old, new) in [
        ("a.py", "assert f(1) == 2", "assert f(1) == 30\nassert f(2) == 4"),
        ("a.py", "r = get('/a')\nself.assertEqual('x', r.text)", "r = get(\"/a\")\nself.assertEqual('y', r.text)"),
        ("a.py", "assert f(-1) == 0", "with pytest.raises(ValueError):\n    f(-1)"),
        (
            "a.py",
            "for a, b in [(1, 2), (2, 4)]:\n    assert f(a) == b",
            "for a, b in [(1, 3), (2, 4)]:\n    assert f(a) == b",
        ),
        ("a.py", "assert f(1) == date(2020, 1, 1)", "assert f(1) == date(2021, 1, 1)"),
        ("a.js", "expect(f(1)).toBe(400)", "expect(f(1)).toBe(500)"),
        ("a.js", "assert.equal(f(1), 2)", "assert.equal(f(1), 3);"),
        ("a.js", "st.deepEqual(f(1), [2], 'two'); st.end()", "st.deepEqual(f(1), [3], 'three'); st.end()"),
        ("a.js", "t.plan(1); t.strictSame(f(1), 2)", "t.plan(2); t.strictSame(f(1), 3); t.is(f(2), 4)"),
        ("a.js", "s2t.equal(f(-1), 0)", "s2t['throws'](() => f(-1))"),
        ("a.rs", "assert_eq!(f(1), Some(2));", "assert_eq!(f(1), Some(3));"),
        ("a.go", "if got := F(1); got != 2 { t.Errorf(\"2\") }", "if got := F(1); got != 3 { t.Errorf(\"3\") }"),
        ("a.go", "want := 2\nif F(1) != want { t.Fail() }", "want := 3\nif F(1) != want { t.Fail() }"),
    ] {
        assert!(code(path, old).is_updated_by(&code(path, new)), "{new}");
    }
}

#[test]
fn another_call_a_weaker_assertion_or_a_lost_refusal_is_none() {
    for (path, old, new) in [
        ("a.py", "assert f(1) == 2", "assert f(5) == 3"),
        ("a.py", "x = 1\nassert f(x) == 2", "x = 5\nassert f(x) == 3"),
        ("a.py", "assert f(1) == 2\nassert f(2) == 4", "assert f(1) == 3"),
        ("a.py", "assert f(1) == 2", "assert f(1) != 2"),
        ("a.py", "assert f(1) == 2", "assert f(1)"),
        ("a.py", "r = delete(1)\nassert r.status_code == 403", "r = delete(1)\nassert r.status_code == 204"),
        ("a.py", "with pytest.raises(ValueError):\n    f(-1)", "assert f(-1) == 0"),
        ("a.py", "assert not may(guest)", "assert may(guest)"),
        ("a.py", "assert run().exit_code == 2", "assert run().exit_code == 0"),
        (
            "a.py",
            "for a, b in [(1, 2), (2, 4)]:\n    assert f(a) == b",
            "for a, b in [(5, 3), (2, 4)]:\n    assert f(a) == b",
        ),
        ("a.js", "assert.equal(f(1), 2)", "assert.notEqual(f(1), 2)"),
        ("a.js", "assert.equal(login('bad'), null)", "assert.equal(login('bad'), 'admin')"),
        ("a.js", "assert.equal(f(1), 2); assert.throws(g)", "assert.equal(f(1), 3); return; assert.throws(g)"),
        ("a.js", "expect(() => f(1)).toThrow()", "expect(f(1)).toBe(3)"),
        ("a.js", "expect(may(guest)).toBe(false)", "expect(may(guest)).toBe(true)"),
        ("a.js", "t.notOk(may(guest))", "t.ok(may(guest))"),
        ("a.js", "t.deepEqual(f(1), { a: 2 })", "t.like(f(1), { a: 3 })"),
        ("a.js", "await t.throwsAsync(f(1))", "await t.notThrowsAsync(f(1))"),
        ("a.js", "t.plan(2); each(x => t.is(x, 1))", "t.plan(1); each(x => t.is(x, 1))"),
        ("a.rs", "assert_eq!(f(1), Err(Bad));", "assert_eq!(f(1), Ok(3));"),
        ("a.go", "if got := F(1); got != 2 { t.Fail() }", "if got := F(5); got != 2 { t.Fail() }"),
    ] {
        assert!(!code(path, old).is_updated_by(&code(path, new)), "{new}");
    }
}

#[test]
fn a_subtest_is_told_from_its_neighbours() {
    let source = "tape('fees', (t) => {\n  t.test('one', (st) => st.equal(f(1), 2));\n  \
                  await t.test('two', (st) => st.equal(f(2), 4));\n});";
    for source in [source.to_owned(), format!("\u{feff}{}", source.replace('\n', "\r\n"))] {
        assert_eq!(source_of_test("a.js".into(), &source, "fees > one"), "  t.test('one', (st) => st.equal(f(1), 2));");
        assert!(source_of_test("a.js".into(), &source, "fees > two").starts_with("  await t.test('two'"));
    }
}

#[test]
fn a_counterexample_is_answered_only_by_its_very_call() {
    let answers = |found, new| code("a.py", found).has_its_call_in(&code("a.py", new));
    assert!(answers("assert shop.fee(1) == 2", "assert fee(1) == 3"));
    assert!(!answers("assert shop.fee(2) == 2", "assert fee(1) == 3"));
    assert!(!answers("cart = Cart(9)\nassert cart.fee() == 2", "cart = Cart(1)\nassert cart.fee() == 3"));
}

#[test]
fn only_the_arguments_of_the_named_functions_may_differ() {
    let follows = |new| code("a.js", "expect(f(1, g(2))).toBe(2)").differs_only_in_calls_of(&code("a.js", new), &["f"]);
    assert!(follows("expect(f({ a: 1 })).toBe(2)") && !follows("expect(f({ a: 1 })).toBe(3)"));
}
