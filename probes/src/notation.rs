//! Reads literals and splits lists the way that Rust, JavaScript and Python all write them.
//!
//! It works on text and not on syntax trees, because the best examples are in docs and comments.

use super::value::Value;

const MAX_DEPTH: usize = 8;

/// Splits at the separators that are outside all brackets and quotes, up to the first bracket that was never opened.
/// `<` counts as a bracket only `in_types`.
pub(super) fn split(text: &str, separator: char, in_types: bool) -> Vec<&str> {
    let (mut parts, mut start, mut depth, mut end) = (Vec::new(), 0, 0usize, text.len());
    let mut skip_to = 0;
    for (at, letter) in text.char_indices() {
        let is_arrow = letter == '>' && text[..at].ends_with(['-', '=']);
        match letter {
            _ if at < skip_to => {}
            '"' | '\'' | '`' => skip_to = quoted_length(&text[at..], in_types).map_or(0, |length| at + length),
            '(' | '[' | '{' => depth += 1,
            '<' if in_types => depth += 1,
            ')' | ']' | '}' | '>' if letter != '>' || in_types && !is_arrow => {
                let Some(outer) = depth.checked_sub(1) else {
                    end = at;
                    break;
                };
                depth = outer;
            }
            _ if letter == separator && depth == 0 && !(letter == '=' && text[at..].starts_with("=>")) => {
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

/// What is between the bracket that `text` starts with and its partner, and what follows that.
pub(super) fn bracketed(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix(['(', '[', '{', '<'])?;
    let content = split(inner, '\0', true).pop().unwrap_or_default();
    let after = inner.trim_start().strip_prefix(content)?.trim_start();
    Some((content, after.get(1..)?.trim_start()))
}

/// In a type, an apostrophe that is not closed at once starts a lifetime.
fn quoted_length(text: &str, in_types: bool) -> Option<usize> {
    let quote = text.chars().next()?;
    let mut is_escaped = false;
    for (at, letter) in text.char_indices().skip(1) {
        match letter {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            _ if letter == quote => return Some(at + 1),
            '\n' if quote == '\'' => return None,
            ' ' | ',' | '>' | ':' if quote == '\'' && in_types => return None,
            _ => {}
        }
    }
    None
}

/// `None` unless the whole text is one literal.
pub(super) fn literal(text: &str) -> Option<Value> {
    nested_literal(text, 0)
}

fn nested_literal(text: &str, depth: usize) -> Option<Value> {
    let text = text.trim().trim_start_matches('&').trim_start_matches("vec!");
    let parts = |open, close| {
        Some(split(text.strip_prefix(open)?.strip_suffix(close)?, ',', false)).filter(|_| depth < MAX_DEPTH)
    };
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
        return Some(Value::Record(fields.iter().filter_map(field).collect()));
    }
    match text {
        "true" | "True" => Some(Value::Bool(true)),
        "false" | "False" => Some(Value::Bool(false)),
        "null" | "None" => Some(Value::Null),
        _ => number(text).or_else(|| string(text).map(Value::Text)),
    }
}

pub(super) fn number(text: &str) -> Option<Value> {
    let text = text.replace('_', "");
    let digits = text
        .split(['u', 'i'])
        .next()
        .filter(|digits| digits.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit()))?;
    let integer =
        digits.strip_prefix("0x").map_or_else(|| digits.parse().ok(), |hex| i128::from_str_radix(hex, 16).ok());
    integer.map(Value::Int).or_else(|| digits.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::Float))
}

pub(super) fn string(text: &str) -> Option<String> {
    let quoted = text.trim_start_matches(['b', 'r', '#']).trim_end_matches('#');
    let is_raw = text[..text.find(quoted)?].contains('r');
    let body = quoted.get(1..quoted.len().checked_sub(1)?).filter(|_| quoted.starts_with(['"', '\'', '`']))?;
    if is_raw {
        Some(body.to_owned())
    } else {
        (quoted_length(quoted, false)? == quoted.len()).then(|| unescaped(body))
    }
}

fn unescaped(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once('\\') {
        plain += before;
        let mut rest = after.chars();
        let escape = rest.next().unwrap_or('\\');
        text = rest.as_str();
        let (digits, length) = match escape {
            'u' if text.starts_with('{') => {
                text[1..].split_once('}').map_or(("", 0), |(digits, _)| (digits, digits.len() + 2))
            }
            'u' | 'x' | 'U' => text
                .get(..[('x', 2), ('u', 4)].iter().find(|known| known.0 == escape).map_or(8, |known| known.1))
                .map_or(("", 0), |digits| (digits, digits.len())),
            _ => ("", 0),
        };
        text = &text[length..];
        match escape {
            '\n' => text = text.trim_start(),
            'u' | 'x' | 'U' => plain.extend(u32::from_str_radix(digits, 16).ok().and_then(char::from_u32)),
            _ => plain.push(
                [('n', '\n'), ('r', '\r'), ('t', '\t'), ('0', '\0')]
                    .iter()
                    .find(|known| known.0 == escape)
                    .map_or(escape, |known| known.1),
            ),
        }
    }
    plain + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_split_outside_brackets_quotes_and_arrows() {
        assert_eq!(split("a, f(b, c), 'd,e') + g, h", ',', false), ["a", "f(b, c)", "'d,e'"]);
        assert_eq!(
            split("&'a self, m: Map<K, V>, f: impl Fn(u8) -> &'a u8", ',', true),
            ["&'a self", "m: Map<K, V>", "f: impl Fn(u8) -> &'a u8"]
        );
        assert_eq!(bracketed("<T: Into<u8>>(a: T) -> u8"), Some(("T: Into<u8>", "(a: T) -> u8")));
        assert_eq!(bracketed("(é\0a)"), None);
    }

    #[test]
    fn literals_of_every_language() {
        let record =
            Value::Record(vec![("a".to_owned(), Value::List(vec![Value::Int(1000), Value::Float(-0.5), Value::Null]))]);
        assert_eq!(literal("{'a': [1_000, -0.5, None], b: call()}"), Some(record));
        assert_eq!(literal("b\"\\u{e9}\\u00e9\\x41\\n\\\n   z\""), Some(Value::text("ééA\nz")));
        assert_eq!(literal("0xffu8"), Some(Value::Int(255)));
        for not_one in ["name", "'a' + 'b'", "", "\"", "r", "é"] {
            assert_eq!(literal(not_one), None, "{not_one}");
        }
    }
}
