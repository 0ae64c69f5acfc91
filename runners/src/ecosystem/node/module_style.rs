//! CommonJS and ES modules. A new test must be of its neighbour's kind, since its file has the same extension.

use camino::Utf8Path;
use regex::regex;

pub(crate) fn uses_require(test: &Utf8Path, code: &str) -> bool {
    matches!(test.extension(), Some("js" | "cjs")) && !code.lines().any(|line| line.starts_with("import "))
}

/// Code of ours, whose imports each take one line, as CommonJS.
pub(crate) fn with_require(code: &str) -> String {
    regex!(r"(?m)^import (?:\* as )?(.+) from (.+);$").replace_all(code, "const $1 = require($2);").into_owned()
}
