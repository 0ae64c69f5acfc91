//! Reads the `stack` of a JavaScript error.

use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;

use crate::outcome::{Failure, colour};
use crate::runner::stack;

pub(super) fn failure(stack: &str, test_path: &Utf8Path) -> Failure {
    let frame_pattern = regex!(r"(?m)^ +at (?:async )?(?:.*? \()?(file://)?(/.*?):(\d+):\d+\)?$");
    let error_type_pattern = regex!(r"^(\w+)(?: \[\w+\])?(?::|$)");

    let stack = &colour::stripped(stack);
    let message = stack.split("\n    at ").next().unwrap_or_default();
    let error = error_type_pattern.captures(message).map_or("Error", |found| found.extract::<1>().1[0]);
    let frames = frame_pattern.captures_iter(stack).filter_map(|frame| {
        let file = match frame.get(1) {
            Some(_) => percent_encoding::percent_decode_str(&frame[2]).decode_utf8_lossy(),
            None => frame[2].into(),
        };
        Some((Utf8PathBuf::from(&*file), frame[3].parse().ok()?))
    });
    stack::raised(error, message, frames, test_path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outcome::{FailureKind, Place};

    #[test]
    fn the_innermost_frame_in_the_repository_is_the_origin() {
        let stack = "TypeError: b is undefined\n    at get (/breaker/repo/node_modules/dep/index.js:9:1)\n    \
                     at f (file:///breaker/repo/my%20lib.js:3:34)\n    at /breaker/repo/test/a.test.js:7:39\n    \
                     at Test.run (node:internal/test_runner/test:796:25)";
        let failure = failure(stack, "test/a.test.js".into());
        assert_eq!(failure.kind, FailureKind::Raised { error: "TypeError".to_owned() });
        assert_eq!(failure.message, "TypeError: b is undefined");
        assert_eq!(failure.origin, Some(Place { file: "my lib.js".into(), line: 3 }));
        assert_eq!(failure.test_lines, [7]);
    }

    #[test]
    fn colour_changes_nothing() {
        let plain = "TypeError: no\n    at f (/breaker/repo/lib.js:3:4)";
        let coloured = "\x1b[31mTypeError\x1b[39m: no\n\x1b[90m    at f (/breaker/repo/lib.js:3:4)\x1b[39m";
        assert_eq!(failure(coloured, "t.js".into()), failure(plain, "t.js".into()));
        assert_eq!(stack::raised("E", "\x1b[1mno\x1b[0m", [], "t.py".into()).message, "no");
    }

    #[test]
    fn a_callback_or_a_test_helper_is_not_the_project() {
        for innermost in ["check.js", "test/helpers.js"] {
            let stack =
                format!("Error: no\n    at /breaker/repo/{innermost}:2:1\n    at each (/breaker/repo/lib.js:3:1)");
            assert_eq!(failure(&stack, "check.js".into()).origin, None);
        }
    }
}
