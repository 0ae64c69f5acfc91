//! The tests that each language writes for one program.

use super::common::code::TestCase;
use super::{javascript, python, rust};
use crate::engine::assertion::Assertion;
use crate::engine::in_memory::function;
use crate::engine::observation::WHOLE;
use crate::engine::program::{Program, Step};
use crate::engine::value::{Type, Value};

/// In Python, JavaScript and Rust, a test that makes an object of this text and then calls its method.
fn bodies(text: Value, view: &str, assertion: Assertion) -> [String; 3] {
    let mut operations = [("cart", Type::Text), ("total", Type::Any)]
        .map(|(name, ty)| function(name, &[("", ty)], |_| Ok(Value::Null)).0);
    operations[1].template = "{0}.total()".to_owned();
    let program = &Program { steps: vec![Step::new(0, [text]), Step::new(1, [Value::Result(0)])] };
    let case = TestCase { name: String::new(), operations: &operations, program, view, assertion };
    [python::code::test_body, javascript::code::test_body, rust::code::test_body].map(|body| body(&case).join("\n"))
}

#[test]
fn a_test_has_the_calls_and_bases_result() {
    let expected = [
        "v0 = cart(\"it's\\n\")\nassert v0.total() == 7",
        "const v0 = cart(\"it's\\n\");\nassert.deepStrictEqual(v0.total(), 7);",
        "let v0 = cart(\"it's\\n\");\nassert_eq!(v0.total(), 7);",
    ];
    let assertion = Assertion::Equals { ty: "u8", literal: "7", is_strict: false };
    assert_eq!(bodies(Value::text("it's\n"), WHOLE, assertion), expected);
}

#[test]
fn a_test_reads_only_the_part_that_differs() {
    let expected = [
        "assert show(v0.total()[1]) == 'NaN'",
        "assert.strictEqual(show(v0.total()[1]), \"NaN\");",
        "assert_eq!(show(v0.total()[1]), \"NaN\");",
    ];
    let bodies = bodies(Value::text("a"), "{0}[1]", Assertion::Shows("show({0})", "NaN"));
    assert_eq!(bodies.each_ref().map(|body| body.lines().last().unwrap()), expected);
}

#[test]
fn a_growth_test_varies_the_size() {
    let bodies = bodies(Value::Repeated(Value::text("a").into(), 800), WHOLE, Assertion::GrowsGently);
    for (body, long_text) in bodies.iter().zip(["'a' * n", "\"a\".repeat(n)", "\"a\".repeat(n)"]) {
        assert!([long_text, "cost(100)", "cost(800)"].iter().all(|part| body.contains(part)), "{body}");
    }
}
