//! CommonJS and ES modules. A new test must be of its neighbour's kind, since its file has the same extension.

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

pub(crate) fn uses_require(test: &Utf8Path, code: &str) -> bool {
    matches!(test.extension(), Some("js" | "cjs")) && !code.lines().any(|line| line.starts_with("import "))
}

/// Code of ours, whose imports each take one line, as CommonJS.
pub(crate) fn with_require(code: &str) -> String {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^import (?:\* as )?(.+) from (.+);$").unwrap());
    IMPORT.replace_all(code, "const $1 = require($2);").into_owned()
}
