//! Reads from a stack where a failure arose: in the test, or in the project.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use crate::runner::RunnerOutput;
use crate::sandbox::inside;
use crate::{Failure, FailureKind, Place, colour, excerpt, is_test_path};

const MAX_MESSAGE_BYTES: usize = 600;

/// A failure from its frames, innermost first. Relative paths start at the repository's root.
pub(crate) fn raised(
    error: &str,
    message: &str,
    frames: impl IntoIterator<Item = (Utf8PathBuf, u32)>,
    test_path: &Utf8Path,
) -> Failure {
    let ours: Vec<Place> = frames.into_iter().filter_map(|(file, line)| in_repository(&file, line)).collect();
    Failure {
        kind: FailureKind::Raised { error: error.to_owned() },
        message: excerpt(&colour::stripped(message), MAX_MESSAGE_BYTES),
        test_lines: ours.iter().filter(|place| place.file == test_path).map(|place| place.line).unique().collect(),
        origin: ours.into_iter().next().filter(|place| place.file != test_path && !is_test_path(&place.file)),
    }
}

fn in_repository(file: &Utf8Path, line: u32) -> Option<Place> {
    let file = if file.is_absolute() { file.strip_prefix(inside::REPO).ok()? } else { file };
    let file: Utf8PathBuf = file.iter().filter(|part| *part != ".").collect();
    let installed = file.iter().any(|part| matches!(part, "node_modules" | "vendor"));
    (!installed).then_some(Place { file, line })
}

/// A failure from the `stack` of a JavaScript error.
pub(crate) fn from_v8(stack: &str, test_path: &Utf8Path) -> Failure {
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
    raised(error, message, frames, test_path)
}

/// A failure from a stack in which each frame gives `FILE:LINE`, innermost first. Some give only the file's name.
pub(crate) fn from_text(error: &str, message: &str, stack: &str, attempt: &RunnerOutput) -> Failure {
    let RunnerOutput { test_path, dir, tree, .. } = *attempt;
    let (files, stack) = (tree.files(), &colour::stripped(stack));
    let locate = |path: &Utf8Path| {
        let known = files.iter().map(Utf8PathBuf::as_path).chain([test_path]);
        let mut alike = known.filter(|file| file.starts_with(dir) && file.ends_with(path));
        let found = alike
            .clone()
            .find(|file| *file == dir.join(path) || *file == test_path)
            .or_else(|| alike.next().filter(|_| alike.next().is_none()));
        found.or(path.is_absolute().then_some(path)).map(Utf8Path::to_owned)
    };
    let frames = regex!(r"([\w@+./-]+\.\w+)(?::line |:| line )(\d+)")
        .captures_iter(stack)
        .filter_map(|frame| Some((locate(frame[1].trim_start_matches("./").into())?, frame[2].parse().ok()?)));
    raised(error, message.trim(), frames, test_path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_frame_in_the_repository_is_the_origin() {
        let stack = "TypeError: b is undefined\n    at get (/breaker/repo/node_modules/dep/index.js:9:1)\n    \
                     at f (file:///breaker/repo/my%20lib.js:3:34)\n    at /breaker/repo/test/a.test.js:7:39\n    \
                     at Test.run (node:internal/test_runner/test:796:25)";
        let failure = from_v8(stack, "test/a.test.js".into());
        assert_eq!(failure.kind, FailureKind::Raised { error: "TypeError".to_owned() });
        assert_eq!(failure.message, "TypeError: b is undefined");
        assert_eq!(failure.origin, Some(Place { file: "my lib.js".into(), line: 3 }));
        assert_eq!(failure.test_lines, [7]);
    }

    #[test]
    fn colour_changes_nothing() {
        let plain = "TypeError: no\n    at f (/breaker/repo/lib.js:3:4)";
        let coloured = "\x1b[31mTypeError\x1b[39m: no\n\x1b[90m    at f (/breaker/repo/lib.js:3:4)\x1b[39m";
        assert_eq!(from_v8(coloured, "t.js".into()), from_v8(plain, "t.js".into()));
        assert_eq!(raised("E", "\x1b[1mno\x1b[0m", [], "t.py".into()).message, "no");
    }

    #[test]
    fn a_callback_or_a_test_helper_is_not_the_project() {
        for innermost in ["check.js", "test/helpers.js"] {
            let stack =
                format!("Error: no\n    at /breaker/repo/{innermost}:2:1\n    at each (/breaker/repo/lib.js:3:1)");
            assert_eq!(from_v8(&stack, "check.js".into()).origin, None);
        }
    }
}
