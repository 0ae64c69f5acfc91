//! The requirements that are written out in `setup.py` or `setup.cfg`. The script is read, and never run.

use camino::Utf8Path;
use itertools::Itertools;
use regex::regex;

use super::ini::Ini;
use crate::files::Tree;

/// Variables can refer to each other in a circle.
const MAX_VARIABLES_FOLLOWED: usize = 3;

pub(super) struct Setuptools {
    tokens: Vec<String>,
    settings: Ini,
}

impl Setuptools {
    pub(super) fn read(tree: &Tree, dir: &Utf8Path) -> Self {
        let token_pattern =
            regex!(r#"(?s:""".*?"""|'''.*?''')|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*|\w+|[=!<>]=|\S"#);
        let [script, settings] = ["setup.py", "setup.cfg"].map(|name| tree.text(dir.join(name)).unwrap_or_default());
        let tokens =
            token_pattern.find_iter(&script).map(|token| token.as_str()).filter(|token| !token.starts_with('#'));
        Self { tokens: tokens.map(str::to_owned).collect(), settings: Ini::parse(&settings) }
    }

    pub(super) fn name(&self) -> Option<&str> {
        let call = self.tokens.windows(2).rposition(|pair| pair == ["setup", "("]).unwrap_or_default();
        let in_script = || values_of(&self.tokens[call..], "name").find_map(|value| text_of(value.first()?));
        self.settings.get("metadata", "name").and_then(<[_]>::first).map(String::as_str).or_else(in_script)
    }

    /// As the lines of a requirements file. `key` is such as `install_requires`.
    pub(super) fn list(&self, key: &str) -> Vec<String> {
        let in_script = values_of(&self.tokens, key).flat_map(|value| self.lines_in(value, MAX_VARIABLES_FOLLOWED));
        in_script.chain(in_settings(self.settings.get("options", key).unwrap_or_default())).collect()
    }

    pub(super) fn extras(&self) -> Vec<(String, Vec<String>)> {
        let direct = values_of(&self.tokens, "extras_require").collect_vec();
        let by_name = direct.iter().filter(|value| value.len() == 1).flat_map(|name| values_of(&self.tokens, &name[0]));
        let mut extras = Vec::new();
        for table in direct.iter().copied().chain(by_name) {
            let mut rest = table.get(if table.first().is_some_and(|start| start == "dict") { 2 } else { 1 }..);
            while let Some([key, sign, after @ ..]) = rest
                && (sign == ":" || sign == "=")
            {
                let value = expression(after);
                extras.push((text_of(key).unwrap_or(key).to_owned(), self.lines_in(value, MAX_VARIABLES_FOLLOWED)));
                rest = after.get(value.len() + 1..);
            }
        }
        let listed = self.settings.section("options.extras_require");
        extras.into_iter().chain(listed.map(|(name, lines)| (name.to_owned(), in_settings(lines)))).collect()
    }

    /// Only the items of a list count, and the names of files: a stranger may own a package called `utf-8`.
    fn lines_in(&self, value: &[String], depth: usize) -> Vec<String> {
        let (mut lines, mut in_list) = (Vec::new(), Vec::new());
        for (at, token) in value.iter().enumerate() {
            let before = at.checked_sub(1).map_or("", |at| value[at].as_str());
            let is_item = in_list.last() == Some(&true) && matches!(before, "[" | "(" | ",");
            match (token.as_str(), text_of(token)) {
                ("[" | "(" | "{", _) => in_list.push(token != "{" && matches!(before, "" | "+" | "*")),
                ("]" | ")" | "}", _) => _ = in_list.pop(),
                (_, Some(file)) if file.ends_with(".txt") => lines.push(format!("-r {file}")),
                (_, Some(requirement)) if is_item => lines.push(requirement.to_owned()),
                (name, None) if depth > 0 && is_name(name) && (in_list.is_empty() || is_item || before == "*") => {
                    let values = values_of(&self.tokens, name).filter(|value| value.len() > 1).take(1);
                    lines.extend(values.flat_map(|value| self.lines_in(value, depth - 1)));
                }
                _ => {}
            }
        }
        lines
    }
}

fn in_settings(lines: &[String]) -> Vec<String> {
    let as_for_pip = |line: &String| match line.strip_prefix("file:") {
        Some(files) => files.split(',').map(|file| format!("-r {}", file.trim())).join(" "),
        None => line.clone(),
    };
    lines.iter().map(as_for_pip).collect()
}

/// What is given for `name` as a variable, an argument or a key.
fn values_of<'a>(tokens: &'a [String], name: &'a str) -> impl Iterator<Item = &'a [String]> {
    let gives =
        move |pair: &[String]| pair[0] == name && pair[1] == "=" || text_of(&pair[0]) == Some(name) && pair[1] == ":";
    tokens.windows(2).positions(gives).map(|at| expression(&tokens[at + 2..]))
}

/// The start of `tokens`, as far as operators and brackets hold it together.
fn expression(tokens: &[String]) -> &[String] {
    let (mut depth, mut is_whole) = (0, false);
    let length = tokens.iter().position(|token| {
        match token.as_str() {
            "[" | "(" | "{" => depth += 1,
            "]" | ")" | "}" if depth > 0 => (depth, is_whole) = (depth - 1, true),
            _ if depth > 0 => {}
            "+" | "." => is_whole = false,
            _ if is_whole || !is_name(token) && text_of(token).is_none() => return true,
            _ => is_whole = true,
        }
        false
    });
    &tokens[..length.unwrap_or(tokens.len())]
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

fn text_of(token: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| token.strip_prefix(quote)?.strip_suffix(quote))
}
