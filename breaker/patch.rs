//! Patches, in the form that `git apply` takes.

use camino::Utf8Path;
use similar::TextDiff;

/// `old` is `None` for a new file. Line ends are kept as they are.
pub(crate) fn of_file(path: &Utf8Path, old: Option<&str>, new: &str) -> String {
    let [before, after] = [old.unwrap_or_default(), new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let [a, b] = ["a", "b"].map(|side| quoted(&format!("{side}/{}", path.as_str().trim_start_matches('/'))));
    let (mode, from) = if old.is_some() { ("", a.as_str()) } else { ("new file mode 100644\n", "/dev/null") };
    let diff = TextDiff::configure().newline_terminated(true).diff_slices(&before, &after);
    match diff.unified_diff().header(from, &b).to_string() {
        hunks if hunks.is_empty() && old.is_some() => hunks,
        hunks => format!("diff --git {a} {b}\n{mode}{hunks}"),
    }
}

fn quoted(name: &str) -> String {
    if name.contains([' ', '"', '\\']) {
        format!("\"{}\"", name.replace('\\', r"\\").replace('"', "\\\""))
    } else {
        name.to_owned()
    }
}
