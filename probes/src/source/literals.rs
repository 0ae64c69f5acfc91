//! Reads literals and splits lists the way that Rust, JavaScript and Python all write them.
//!
//! It works on text and not on syntax trees, because the best examples are in docs and comments.

use regex::{Captures, regex};

use crate::engine::value::Value;

const MAX_DEPTH: usize = 8;

/// Splits at the separators that are outside all brackets and quotes, up to the first bracket that was never opened.
pub(crate) fn split(text: &str, separator: char) -> Vec<&str> {
    let (mut parts, mut start, mut depth, mut end) = (Vec::new(), 0, 0usize, text.len());
    let mut skip_to = 0;
    for (at, letter) in text.char_indices() {
        match letter {
            _ if at < skip_to => {}
            '"' | '\'' | '`' => skip_to = quoted_length(&text[at..]).map_or(0, |length| at + length),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth > 0 => depth -= 1,
            ')' | ']' | '}' => {
                end = at;
                break;
            }
            _ if letter == separator && depth == 0 => {
                parts.push(text[start..at].trim());
                start = at + letter.len_utf8();
            }
            _ => {}
        }
    }
    parts.push(text[start..end].trim());
    parts.retain(|part| !part.is_empty());
    parts
}

fn quoted_length(text: &str) -> Option<usize> {
    let quote = text.chars().next()?;
    let mut is_escaped = false;
    for (at, letter) in text.char_indices().skip(1) {
        match letter {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            _ if letter == quote => return Some(at + 1),
            '\n' if quote == '\'' => return None,
            _ => {}
        }
    }
    None
}

/// `None` unless the whole text is one literal.
pub(crate) fn literal(text: &str) -> Option<Value> {
    nested_literal(text, 0)
}

fn nested_literal(text: &str, depth: usize) -> Option<Value> {
    let text = text.trim().trim_start_matches('&').trim_start_matches("vec!");
    let parts =
        |open, close| Some(split(text.strip_prefix(open)?.strip_suffix(close)?, ',')).filter(|_| depth < MAX_DEPTH);
    if let Some(items) = parts('[', ']').or_else(|| parts('(', ')')) {
        return items.iter().map(|item| nested_literal(item, depth + 1)).collect::<Option<_>>().map(Value::List);
    }
    if let Some(fields) = parts('{', '}') {
        let field = |field: &&str| {
            let (key, value) = field.split_once(':')?;
            let key = key.trim().trim_matches(['"', '\'']);
            key.chars()
                .all(|letter| letter.is_alphanumeric() || letter == '_')
                .then_some((key.to_owned(), nested_literal(value, depth + 1)?))
        };
        return Some(Value::Dict(fields.iter().filter_map(field).collect()));
    }
    match text {
        "true" | "True" => Some(Value::Bool(true)),
        "false" | "False" => Some(Value::Bool(false)),
        "null" | "None" => Some(Value::Null),
        _ => number(text).or_else(|| string(text).map(Value::Text)),
    }
}

fn number(text: &str) -> Option<Value> {
    let text = text.replace('_', "");
    let digits = text
        .split(['u', 'i'])
        .next()
        .filter(|digits| digits.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit()))?;
    let integer =
        digits.strip_prefix("0x").map_or_else(|| digits.parse().ok(), |hex| i128::from_str_radix(hex, 16).ok());
    integer.map(Value::Int).or_else(|| digits.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::Float))
}

fn string(text: &str) -> Option<String> {
    let quoted = text.trim_start_matches(['b', 'r', '#']).trim_end_matches('#');
    let is_raw = text[..text.find(quoted)?].contains('r');
    let body = quoted.get(1..quoted.len().checked_sub(1)?).filter(|_| quoted.starts_with(['"', '\'', '`']))?;
    if is_raw { Some(body.to_owned()) } else { (quoted_length(quoted)? == quoted.len()).then(|| unescaped(body)) }
}

pub(crate) fn unescaped(text: &str) -> String {
    let escape_pattern = regex!(r"(?s)\\(u\{[^}]*\}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|\n\s*|.)");
    let plain = |escape: &Captures| match &escape[1] {
        "n" => "\n".to_owned(),
        "r" => "\r".to_owned(),
        "t" => "\t".to_owned(),
        "0" => "\0".to_owned(),
        code if let Some(digits) = code.strip_prefix(['u', 'x', 'U']) => {
            String::from_iter(u32::from_str_radix(digits.trim_matches(['{', '}']), 16).ok().and_then(char::from_u32))
        }
        other if other.starts_with('\n') => String::new(),
        other => other.to_owned(),
    };
    escape_pattern.replace_all(text, plain).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_split_outside_brackets_and_quotes() {
        assert_eq!(split("a, f(b, c), 'd,e') + g, h", ','), ["a", "f(b, c)", "'d,e'"]);
    }

    #[test]
    fn literals_of_every_language() {
        let dict =
            Value::Dict(vec![("a".to_owned(), Value::List(vec![Value::Int(1000), Value::Float(-0.5), Value::Null]))]);
        assert_eq!(literal("{'a': [1_000, -0.5, None], b: call()}"), Some(dict));
        assert_eq!(literal("b\"\\u{e9}\\u00e9\\x41\\n\\\n   z\""), Some(Value::text("ééA\nz")));
        assert_eq!(literal("0xffu8"), Some(Value::Int(255)));
        for not_one in ["name", "'a' + 'b'", "", "\"", "r", "é"] {
            assert_eq!(literal(not_one), None, "{not_one}");
        }
    }
}
