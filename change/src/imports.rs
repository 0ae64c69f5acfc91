//! Whether one source file can name what another declares, going by its imports.

use std::collections::HashSet;

use breaker_runners::Language;
use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;

use crate::words::identifiers;

pub(crate) struct Imports {
    path: Utf8PathBuf,
    words: HashSet<String>,
}

impl Imports {
    pub(crate) fn of(path: &Utf8Path, text: &str) -> Self {
        Self { path: path.into(), words: import_statements(text).flat_map(identifiers).map(str::to_owned).collect() }
    }

    pub(crate) fn names(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// Whether it is that file, is of one package with it, or imports it.
    pub(crate) fn reach(&self, other: &Utf8Path) -> bool {
        let (language, folder) = (Language::of(&self.path), other.parent().unwrap_or(other));
        let shares_a_folders_names = matches!(language, Some(Language::Go | Language::Java));
        let is_named_for_its_folder =
            shares_a_folders_names || matches!(other.file_stem(), Some("__init__" | "index" | "mod"));
        let names = [other.file_stem(), folder.file_name().filter(|_| is_named_for_its_folder)];
        self.path == other
            || shares_a_folders_names && self.path.parent() == Some(folder)
            || other.file_name() == Some("conftest.py") && self.path.starts_with(folder)
            || names.into_iter().flatten().any(|name| identifiers(name).all(|word| self.names(word)))
    }
}

pub(crate) fn import_statements(text: &str) -> impl Iterator<Item = &str> {
    let pattern = regex!(
        r"(?m)^[ \t]*(?:(?:from \S+ )?import \([^)]*\)|(?:import|(?:pub )?use) [^;\n{]*\{[^}]*\}.*|(?:from \S+ import|import|(?:pub )?(?:use|mod)|using|require\w*) .*|.*(?-u:\b)require\(.*)"
    );
    pattern.find_iter(text).map(|statement| statement.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reaches_what_it_imports_and_its_own_package() {
        for (path, text, reached, other) in [
            ("a/b.py", "from shop import (\n    tax,\n)\nfee = 1", "shop/tax.py", "shop/fee.py"),
            ("tests/unit/b.py", "", "tests/conftest.py", "tests/other/conftest.py"),
            ("b.js", "import {\n  a\n} from './tax-rate.js';\nconst fee = 1;", "tax-rate.js", "fee.js"),
            ("b.js", "const tax = require('./tax');", "tax/index.js", "fee/index.js"),
            ("shop/b.go", "", "shop/tax.go", "till/tax.go"),
        ] {
            let imports = Imports::of(path.into(), text);
            assert!(imports.reach(reached.into()) && !imports.reach(other.into()), "{path}");
        }
    }
}
