//! How each runner wants a test to be written.

use serde_json::json;

const WORKER_MILLIS: u32 = 600_000;

pub(crate) struct RunnerStyle {
    /// The line that defines `test`.
    pub import: Option<&'static str>,
    /// What a test must call last, on the `t` that it is given.
    ending: Option<&'static str>,
}

impl RunnerStyle {
    pub(crate) fn of(runner: &str) -> Self {
        let (import, ending) = match runner {
            "jest" => return Self { import: None, ending: None },
            "vitest" => ("import { test } from \"vitest\";", None),
            "bun" => ("import { test } from \"bun:test\";", None),
            "mocha" => ("const test = globalThis.it ?? globalThis.test;", None),
            "tape" => ("import test from \"tape\";", Some("t.end()")),
            "tap" => ("import { test } from \"tap\";", Some("t.end()")),
            // AVA fails a test that makes none of its own assertions.
            "ava" => ("import test from \"ava\";", Some("t.pass()")),
            _ => ("import { test } from \"node:test\";", None),
        };
        Self { import: Some(import), ending }
    }

    /// `body` is indented, and ends with a line break.
    pub(crate) fn test(&self, name: &str, body: &str) -> String {
        let keyword = if body.contains("await ") { "async " } else { "" };
        let (context, ending) = self.ending.map_or(("", String::new()), |call| ("t", format!("  {call};\n")));
        format!("test({}, {keyword}({context}) => {{\n{body}{ending}}});\n", json!(name))
    }

    /// A test that awaits `call`, for as long as that takes.
    pub(crate) fn endless_test(&self, name: &str, call: &str) -> String {
        match self.ending {
            // These runners set no limit, and would hand a third argument to the test.
            Some(_) => self.test(name, &format!("  await {call};\n")),
            None => format!("test({}, () => {call}, {WORKER_MILLIS});\n", json!(name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_ends_as_its_runner_wants() {
        assert_eq!(RunnerStyle::of("jest").test("a", "  f();\n"), "test(\"a\", () => {\n  f();\n});\n");
        assert_eq!(RunnerStyle::of("tape").test("a", "  f();\n"), "test(\"a\", (t) => {\n  f();\n  t.end();\n});\n");
        assert_eq!(
            RunnerStyle::of("ava").endless_test("a", "f()"),
            "test(\"a\", async (t) => {\n  await f();\n  t.pass();\n});\n"
        );
    }
}
