//! Reads from a stack where a failure arose: in the test, or in the project.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use super::reading::RunnerOutput;
use crate::files::is_test_path;
use crate::outcome::{Failure, FailureKind, Place, colour, excerpt};
use crate::sandbox::inside;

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

/// A failure from a stack in which each frame gives `FILE:LINE`, innermost first. Some give only the file's name.
pub(crate) fn from_text(error: &str, message: &str, stack: &str, output: &RunnerOutput) -> Failure {
    let RunnerOutput { test_path, dir, tree, .. } = *output;
    let (files, stack) = (tree.files(), &colour::stripped(stack));
    let locate = |path: &Utf8Path| {
        let known = files.iter().map(Utf8PathBuf::as_path).chain([test_path]);
        let alike = known.filter(|file| file.starts_with(dir) && file.ends_with(path));
        let exact = alike.clone().find(|file| *file == dir.join(path) || *file == test_path);
        let found = exact.or_else(|| alike.exactly_one().ok());
        found.or(path.is_absolute().then_some(path)).map(Utf8Path::to_owned)
    };
    let frames = regex!(r"([\w@+./-]+\.\w+)(?::line |:| line )(\d+)")
        .captures_iter(stack)
        .filter_map(|frame| Some((locate(frame[1].trim_start_matches("./").into())?, frame[2].parse().ok()?)));
    raised(error, message.trim(), frames, test_path)
}
