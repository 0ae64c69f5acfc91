//! What the JavaScript runners have in common.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde::de::DeserializeOwned;

use super::Code;
use crate::canary::CanaryNames;

/// The canaries for a JavaScript runner. `prelude` must define `test` and `load`.
pub(super) fn javascript_canary(prelude: &str, names: &CanaryNames, imports: &[String]) -> Code {
    let CanaryNames { passes, fails, loads, .. } = names;
    let imports = serde_json::json!(imports);
    let code = format!(
        "// @ts-nocheck\n{prelude}\n\
         test('{passes}', () => {{}});\n\
         test('{fails}', () => {{ throw new Error('as it should'); }});\n\
         test('{loads}', async () => {{ for (const path of {imports}) await load(path); }});\n"
    );
    (code, None)
}

/// The titles that a name may stand for: itself, or what follows the groups that some reporters print before a title.
pub(super) fn titles(name: &str) -> [&str; 2] {
    [name, name.rsplit(" > ").next().unwrap_or(name)]
}

pub(super) fn titles_pattern(name: &str) -> String {
    format!("({})", titles(name).into_iter().dedup().map(escape_pattern).join("|"))
}

/// Escapes only what is special in a JavaScript pattern; in its Unicode mode any other escape is an error.
fn escape_pattern(text: &str) -> String {
    text.chars()
        .flat_map(|letter| r"\^$.*+?()[]{}|/".contains(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}

/// A message may hold half a surrogate pair, which JavaScript writes and JSON readers refuse.
pub(super) fn parse_report<T: DeserializeOwned>(report: &str) -> Option<T> {
    static SURROGATE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\ud[89a-f][0-9a-f]{2}").unwrap());
    serde_json::from_str(&SURROGATE.replace_all(report, r"\ufffd")).ok()
}
