//! The index that a Python project names in place of PyPI, where a stranger may own its private packages' names.

use camino::Utf8Path;
use regex::regex;
use toml::Value;

use crate::files::Tree;

/// From a requirements file, or from the settings of uv or Poetry.
pub(super) fn named_by(tree: &Tree, dir: &Utf8Path) -> Option<String> {
    let option_pattern = regex!(r"(?m)^(?:--index-url[ =]+|-i +)(\S+)");
    let public_pattern = regex!(r"://pypi\.(python\.)?org\b");
    let in_requirements = || {
        let files = [dir.to_owned(), dir.join("requirements")].into_iter();
        let files = files.flat_map(|folder| tree.names(&folder).into_iter().map(move |name| folder.join(name)));
        let files = files.filter(|file| file.as_str().contains("requirements") && file.extension() == Some("txt"));
        tree.texts(files).find_map(|(_, text)| Some(option_pattern.captures(&text)?[1].to_owned()))
    };
    let in_pyproject = |dir: &Utf8Path| {
        let pyproject: toml::Table = tree.toml(dir.join("pyproject.toml"))?;
        let setting = |tool: &str, key: &str| pyproject.get("tool")?.get(tool)?.get(key);
        let list = |tool, key| setting(tool, key).and_then(Value::as_array).into_iter().flatten();
        let is_default = |index: &&Value| index.get("default").and_then(Value::as_bool) == Some(true);
        let is_primary = |source: &&Value| {
            source.get("priority").is_none_or(|it| matches!(it.as_str(), Some("primary" | "default")))
        };
        let index = list("uv", "index").find(is_default).or(list("poetry", "source").find(is_primary));
        index.and_then(|index| index.get("url")).or(setting("uv", "index-url"))?.as_str().map(str::to_owned)
    };
    // This machine may reach PyPI through a mirror.
    in_requirements().or_else(|| dir.ancestors().find_map(in_pyproject)).filter(|url| !public_pattern.is_match(url))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn only_an_index_that_replaces_the_public_one_is_taken() {
        let ours = Some("https://ours.invalid/simple");
        for (file, text, expected) in [
            ("requirements/base.txt", "--index-url https://ours.invalid/simple\r\nflask", ours),
            ("pyproject.toml", "[[tool.uv.index]]\nurl = 'https://ours.invalid/simple'\ndefault = true", ours),
            ("pyproject.toml", "[[tool.poetry.source]]\nurl = 'https://ours.invalid/simple'", ours),
            (
                "pyproject.toml",
                "[[tool.poetry.source]]\nurl = 'https://ours.invalid/simple'\npriority = 'explicit'",
                None,
            ),
            ("requirements.txt", "--extra-index-url https://ours.invalid/simple", None),
        ] {
            let (_scratch, tree) = scratch_folder(&[(file, text)]);
            assert_eq!(named_by(&tree, "".into()).as_deref(), expected, "{text}");
        }
    }
}
