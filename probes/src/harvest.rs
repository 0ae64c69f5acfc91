//! Inputs that the project's own source, docs and tests show to be meaningful.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::notation;
use super::value::Value;

const MAX_TEXT_BYTES: usize = 600;
const MAX_CALL_BYTES: usize = 1500;
const MAX_CALLS_PER_NAME: usize = 200;

/// The arguments of one call that was written somewhere. One that is not a literal is `None`.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Call {
    pub positional: Vec<Option<Value>>,
    pub keywords: Vec<(String, Value)>,
}

#[derive(Default)]
pub(super) struct Literals {
    pub texts: Vec<String>,
    pub numbers: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Harvest {
    pub calls: BTreeMap<String, Vec<Call>>,
    /// From the changed code, on both sides.
    pub near: Literals,
    /// From the arguments of calls in docs and tests, and from the rest of those files.
    pub examples: Literals,
}

impl Harvest {
    /// `is_wanted` says whether a name is one of the project's functions or types.
    pub(super) fn gather<'a>(
        changed_code: &str,
        files: impl Iterator<Item = (&'a str, bool)>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Self {
        static CALL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([A-Za-z_$][A-Za-z0-9_$]*)\(").unwrap());
        static DOC_MARKS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^[ \t]*(//[/!]|\* |\.\.\. ) ?").unwrap());
        let mut harvest = Self::default();
        harvest.near.add(changed_code);
        for (text, is_example) in files {
            let uncommented = DOC_MARKS.replace_all(text, "");
            if is_example {
                harvest.examples.add(&uncommented);
            } else {
                harvest.examples.add(
                    &text
                        .lines()
                        .filter_map(|line| {
                            line.trim_start().strip_prefix("///").or(line.trim_start().strip_prefix("//!"))
                        })
                        .join("\n"),
                );
            }
            for found in CALL.captures_iter(&uncommented).filter(|found| is_wanted(&found[1])) {
                let rest = &uncommented[found.get_match().end()..];
                let call = Call::parse(&rest[..rest.floor_char_boundary(MAX_CALL_BYTES)]);
                let known = harvest.calls.entry(found[1].to_owned()).or_default();
                let has_literal = call.positional.iter().any(Option::is_some) || !call.keywords.is_empty();
                if has_literal && known.len() < MAX_CALLS_PER_NAME && !known.contains(&call) {
                    known.push(call);
                }
            }
        }
        for literals in [&mut harvest.near, &mut harvest.examples] {
            literals.texts = std::mem::take(&mut literals.texts).into_iter().unique().collect();
        }
        harvest
    }
}

impl Call {
    fn parse(after_bracket: &str) -> Self {
        static KEYWORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)^(\w+) ?= ?([^=>].*)").unwrap());
        let mut call = Self::default();
        for argument in notation::split(after_bracket, ',', false) {
            match KEYWORD.captures(argument).map(|found| found.extract().1) {
                Some([name, value]) => {
                    call.keywords.extend(notation::literal(value).map(|value| (name.to_owned(), value)))
                }
                None => call.positional.push(notation::literal(argument)),
            }
        }
        call
    }
}

impl Literals {
    fn add(&mut self, code: &str) {
        static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r#"(?s)"(?:[^"\\]|\\.)*"|(?-u:\B)'(?:[^'\\\n]|\\.)*'|b'\\?.'|(?-u:\b)[0-9][0-9a-fx_]*(?:\.[0-9]+)?"#,
            )
            .unwrap()
        });
        for found in LITERAL.find_iter(code).filter(|found| found.len() <= MAX_TEXT_BYTES) {
            match notation::literal(found.as_str()) {
                Some(Value::Text(text)) => self.texts.push(text),
                Some(number) => self.numbers.push(number),
                None => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_calls_are_found_in_doc_comments() {
        let source = "/// ```\n/// pad(\"a\",\n///     width, fill='-');\n/// other(1);\nfn pad() {}";
        let harvest = Harvest::gather("if c == '*' { 0x10 }", [(source, false)].into_iter(), |name| name == "pad");
        let call = Call {
            positional: vec![Some(Value::text("a")), None],
            keywords: vec![("fill".to_owned(), Value::text("-"))],
        };
        assert_eq!(harvest.calls, [("pad".to_owned(), vec![call])].into());
        assert_eq!((harvest.near.texts, harvest.near.numbers), (vec!["*".to_owned()], vec![Value::Int(16)]));
    }
}
