//! Patches, in the form that `git apply` takes.

use std::ops::RangeInclusive;

use camino::Utf8Path;
use similar::{DiffTag, TextDiff};

/// `None` is a file that does not exist. Line ends are kept as they are.
pub(crate) fn of_file(path: &Utf8Path, old: Option<&str>, new: Option<&str>) -> String {
    let [before, after] = [old, new].map(|text| text.unwrap_or_default().split_inclusive('\n').collect::<Vec<_>>());
    let [a, b] = ["a", "b"].map(|side| quoted(&format!("{side}/{}", path.as_str().trim_start_matches('/'))));
    let (mode, from, to) = match (old, new) {
        _ if old == new => return String::new(),
        (None, _) => ("new file mode 100644\n", "/dev/null", b.as_str()),
        (_, None) => ("deleted file mode 100644\n", a.as_str(), "/dev/null"),
        _ => ("", a.as_str(), b.as_str()),
    };
    let diff = TextDiff::configure().newline_terminated(true).diff_slices(&before, &after);
    format!("diff --git {a} {b}\n{mode}{}", diff.unified_diff().header(from, to))
}

/// Where some lines of `old` are in `new`. An edited line goes to all that took its place.
pub(crate) fn follow(lines: &RangeInclusive<u32>, old: &str, new: &str) -> RangeInclusive<u32> {
    let diff = TextDiff::from_lines(old, new);
    let [start, end] = [*lines.start(), *lines.end()].map(|line| {
        let index = (line as usize).saturating_sub(1);
        match diff.ops().iter().map(|edit| edit.as_tag_tuple()).find(|(_, old, _)| old.contains(&index)) {
            Some((DiffTag::Equal, old, new)) => [(new.start + index - old.start + 1) as u32; 2],
            Some((_, _, new)) => [new.start as u32 + 1, new.end.max(new.start + 1) as u32],
            None => [line; 2],
        }
    });
    start[0]..=end[1].max(start[0])
}

fn quoted(name: &str) -> String {
    if name.contains([' ', '"', '\\', '\n', '\t']) {
        format!("\"{}\"", name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\t', r"\t"))
    } else {
        name.to_owned()
    }
}
