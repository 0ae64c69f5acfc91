//! What a file's name says about it.

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    Rust,
    TypeScript,
    Tsx,
    JavaScript,
    Python,
    Go,
    Ruby,
    Php,
    Elixir,
    /// And the other languages of its virtual machine.
    Java,
    CSharp,
    /// That of a project which is known only by its test command. No file is in it.
    Other,
}

impl Language {
    pub fn of(path: &Utf8Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().as_str() {
            "rs" => Some(Self::Rust),
            "ts" | "mts" | "cts" => Some(Self::TypeScript),
            "tsx" => Some(Self::Tsx),
            "js" | "mjs" | "cjs" | "jsx" => Some(Self::JavaScript),
            "py" => Some(Self::Python),
            "go" => Some(Self::Go),
            "rb" => Some(Self::Ruby),
            "php" => Some(Self::Php),
            "ex" | "exs" => Some(Self::Elixir),
            "java" | "kt" | "scala" | "groovy" => Some(Self::Java),
            "cs" => Some(Self::CSharp),
            _ => None,
        }
    }

    /// Whether code in this language can be part of a project in the other.
    pub fn mixes_with(self, other: Self) -> bool {
        let on_node = |language| matches!(language, Self::TypeScript | Self::Tsx | Self::JavaScript);
        self == other || other == Self::Other || (on_node(self) && on_node(other))
    }
}

/// Whether the file is, by the usual names, a test, an example or a benchmark rather than the product.
///
/// This guesses wrong for a product whose own modules are called `tests` or `examples`.
pub fn is_test_path(path: &Utf8Path) -> bool {
    const FOLDERS: &[&str] =
        &["test", "tests", "__tests__", "__mocks__", "benches", "benchmarks", "examples", "_examples"];
    const ENDINGS: &[&str] = &[".test", ".tests", ".spec", ".bench", ".test-d", "_tests"];
    let stem = path.file_stem().unwrap_or_default();
    let by_its_runner = match Language::of(path) {
        // No name makes a test of a file in `src`.
        Some(Language::Rust) => false,
        Some(Language::Ruby | Language::JavaScript) if stem.ends_with("_spec") => true,
        _ => stem == "test" || stem.starts_with("test_") || stem.starts_with("tests_") || stem.ends_with("_test"),
    };
    path.parent()
        .is_some_and(|parent| parent.iter().any(|folder| FOLDERS.contains(&folder) || folder.ends_with(".Tests")))
        || matches!(stem, "tests" | "conftest" | "spec_helper")
        || ENDINGS.iter().any(|ending| stem.ends_with(ending))
        || by_its_runner
}

/// The same, going only by the part of its path below the project's folder.
pub(crate) fn is_test_path_in(dir: &Utf8Path, path: &Utf8Path) -> bool {
    is_test_path(path.strip_prefix(dir).unwrap_or(path))
}

/// Whether the file is a snapshot, or tells a runner how to run the tests.
pub fn is_test_setup(path: &Utf8Path) -> bool {
    static SET_UP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"(?i)(^|/)(__snapshots__/|tap-snapshots/|testdata/|\.mocharc|\.taprc|(jest|vitest|ava)\.(config|workspace)\.|phpunit\.xml",
            r"|((jest|vitest|mocha|tests?)[._-]?setup|setup[._-]?(jest|vitest|tests?))\.[cm]?[jt]sx?$",
            r"|(\.?pytest\.(ini|toml)|tox\.ini|bunfig\.toml|nextest\.toml|\.rspec)$)|\.(snap|ambr|golden)$"
        ))
        .unwrap()
    });
    SET_UP.is_match(path.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_told_from_the_product() {
        for path in ["tests/cut.rs", "src/a.test.ts", "pkg/test_a.py", "src/__tests__/a.js", "test.js", "a_spec.rb"] {
            assert!(is_test_path(path.into()), "{path}");
        }
        for path in
            ["src/latest.rs", "contest.py", "src/testing.ts", "spec.py", "openapi_spec.py", "src/test_command.rs"]
        {
            assert!(!is_test_path(path.into()), "{path}");
        }
    }
}
