//! Gathers the literals and the calls that are written in a project's source, docs and tests.

use itertools::Itertools;
use regex::regex;

use super::literals::{literal, split};
use crate::engine::context::{SeedCall, SeedLiterals, Seeds};
use crate::engine::value::Value;

const MAX_TEXT_BYTES: usize = 600;
const MAX_CALL_BYTES: usize = 1500;
const MAX_CALLS_PER_NAME: usize = 200;

/// Each file comes with whether all of it is an example. `is_wanted` knows the project's functions and types.
pub(crate) fn gather<'a>(
    changed_code: &str,
    files: impl Iterator<Item = (&'a str, bool)>,
    is_wanted: impl Fn(&str) -> bool,
) -> Seeds {
    let mut seeds = Seeds::default();
    add_literals(&mut seeds.in_change, changed_code);
    for (text, is_example) in files {
        let uncommented = regex!(r"(?m)^[ \t]*(//[/!]|\* |\.\.\. ) ?").replace_all(text, "");
        let lines = text.lines().map(str::trim_start);
        let mut docs = lines.filter_map(|line| line.strip_prefix("///").or(line.strip_prefix("//!")));
        add_literals(&mut seeds.examples, &if is_example { uncommented.to_string() } else { docs.join("\n") });
        for found in
            regex!(r"([A-Za-z_$][A-Za-z0-9_$]*)\(").captures_iter(&uncommented).filter(|found| is_wanted(&found[1]))
        {
            let rest = &uncommented[found.get_match().end()..];
            let call = call(&rest[..rest.floor_char_boundary(MAX_CALL_BYTES)]);
            let known = seeds.calls.entry(found[1].to_owned()).or_default();
            let has_literal = call.positional.iter().any(Option::is_some) || !call.keywords.is_empty();
            if has_literal && known.len() < MAX_CALLS_PER_NAME && !known.contains(&call) {
                known.push(call);
            }
        }
    }
    for literals in [&mut seeds.in_change, &mut seeds.examples] {
        literals.texts = std::mem::take(&mut literals.texts).into_iter().unique().collect();
    }
    seeds
}

fn call(after_bracket: &str) -> SeedCall {
    let mut call = SeedCall::default();
    for argument in split(after_bracket, ',') {
        match regex!(r"(?s)^(\w+) ?= ?([^=>].*)").captures(argument).map(|found| found.extract().1) {
            Some([name, value]) => call.keywords.extend(literal(value).map(|value| (name.to_owned(), value))),
            None => call.positional.push(literal(argument)),
        }
    }
    call
}

pub(crate) fn add_literals(literals: &mut SeedLiterals, code: &str) {
    let literal_pattern =
        regex!(r#"(?s)"(?:[^"\\]|\\.)*"|(?-u:\B)'(?:[^'\\\n]|\\.)*'|b'\\?.'|(?-u:\b)[0-9][0-9a-fx_]*(?:\.[0-9]+)?"#);
    for found in literal_pattern.find_iter(code).filter(|found| found.len() <= MAX_TEXT_BYTES) {
        match literal(found.as_str()) {
            Some(Value::Text(text)) => literals.texts.push(text),
            number => literals.numbers.extend(number),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_calls_are_found_in_doc_comments() {
        let source = "/// ```\n/// pad(\"a\",\n///     width, fill='-');\n/// other(1);\nfn pad() {}";
        let seeds = gather("if c == '*' { 0x10 }", [(source, false)].into_iter(), |name| name == "pad");
        let call = SeedCall {
            positional: vec![Some(Value::text("a")), None],
            keywords: vec![("fill".to_owned(), Value::text("-"))],
        };
        assert_eq!(seeds.calls, [("pad".to_owned(), vec![call])].into());
        assert_eq!((seeds.in_change.texts, seeds.in_change.numbers), (vec!["*".to_owned()], vec![Value::Int(16)]));
    }
}
