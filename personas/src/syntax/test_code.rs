//! What a test does and what it asserts, so that two versions of it can be compared.
//!
//! It reads tokens, since a Rust macro's arguments have no tree. Wherever it is in doubt, two tests differ.

use std::sync::LazyLock;

use breaker_runners::Language;
use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use super::Statement;

type Tokens = Vec<String>;

const SEPARATORS: &[&str] = &[",", ";", ":=", "==", "!=", "===", "!==", "in", "is", "&&", "||", "assert", "if"];
/// Each lets more results through than an equality does.
const LOOSE: &[&str] =
    &["!=", "!==", "not", "in", "or", "||", "<", ">", "<=", ">=", "assert_ne", "assertNotEqual", "assertIn"];
const CONSTANTS: &[&str] = &["true", "false", "True", "False", "None", "null", "undefined", "nil"];

static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\bassert|\bexpect [(.]|\bshould|\brequire \. |\braises\b|^if |^t \. (?:is|ok|\w*equal|throws)")
        .unwrap()
});
/// The ways in which tests say that an input is turned down: an error, a status in the 400s, a program that fails, a no.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?i)raises|throw|reject|should_panic|_err\b|\berr \(|\berr (?:== nil|: true)|wanterr : true|\. error\w* \(|\b4\d\d\b",
        r"|forbidden|unauthori|denied|false|falsy|^assert not |^assert ! \( !|(?:exit_?|return)code\b\W*(?:!=|(?:==|,) [1-9])"
    ))
    .unwrap()
});

#[derive(Debug, PartialEq)]
pub struct TestCode {
    statements: Vec<Tokens>,
    is_go: bool,
}

impl TestCode {
    /// The test that a runner calls `name`. If its code cannot be told from the rest, this is the whole file.
    pub fn of(path: &Utf8Path, source: &str, name: Option<&str>) -> Self {
        let language = Language::of(path);
        let all = language.and_then(|language| super::statements(language, source)).unwrap_or_default();
        let own_name = |statement: &Statement| name.and_then(|name| position_of_name(&statement.tokens, name));
        let spans = all.iter().filter(|statement| own_name(statement).is_some()).map(|test| &test.span).collect_vec();
        let is_part = |statement: &&Statement| {
            let is_inside = spans.is_empty() || spans.iter().any(|span| span.contains(statement.span.start()));
            // A Go test's complaint words its expectation once more.
            let is_complaint = matches!(statement.tokens[..], ["t", ".", call, ..] if call.starts_with("Error") || call.starts_with("Fatal"));
            is_inside && !statement.is_import && !is_complaint
        };
        let tokens = |statement: &Statement| {
            let mut tokens = statement.tokens.iter().map(|token| token.to_string()).collect_vec();
            own_name(statement).map(|position| tokens.remove(position));
            tokens
        };
        Self { statements: all.iter().filter(is_part).map(tokens).collect(), is_go: language == Some(Language::Go) }
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.statements.iter().flatten().any(|token| token.split(['.', '/']).contains(&word))
    }

    /// Whether `newer` makes every call of this test, asserts as much of each, and turns down all that this does.
    pub fn is_updated_by(&self, newer: &Self) -> bool {
        let (mut dropped, mut added) = (Vec::new(), newer.statements.iter().collect_vec());
        for old in &self.statements {
            match added.iter().position(|new| *new == old) {
                Some(position) => drop(added.remove(position)),
                None => dropped.push(old),
            }
        }
        let refuses_more = newer.count(&REFUSAL) > self.count(&REFUSAL);
        let has_a_successor = |old: &&Tokens| {
            let succeeds = |new: &&Tokens| match (matches(&ASSERTION, old), matches(&REFUSAL, old)) {
                (_, true) if !matches(&REFUSAL, new) => false,
                (true, _) => self.looks_at_the_same(old, new) && (refuses_more || is_as_strict(old, new)),
                (false, _) => names_an_expectation(old, new) || has_the_same_rows(old, new),
            };
            added.iter().position(succeeds).map(|position| added.remove(position)).is_some()
        };
        dropped.iter().all(has_a_successor) && self.asserts_no_more_than(newer)
    }

    pub fn asserts_no_more_than(&self, newer: &Self) -> bool {
        [&ASSERTION, &REFUSAL].iter().all(|pattern| self.count(pattern) <= newer.count(pattern))
    }

    /// For what a failed test printed.
    pub fn speaks_of_a_refusal(message: &str) -> bool {
        REFUSAL.is_match(message)
    }

    /// Whether `newer` is this test with other arguments for `functions`, and no other edit.
    pub fn differs_only_in_calls_of(&self, newer: &Self, functions: &[&str]) -> bool {
        let without_arguments = |tokens: &Tokens| {
            let is_argument = |at: &usize| {
                let calls = (1..=*at).filter(|open| tokens[*open] == "(" && functions.contains(&&*tokens[open - 1]));
                calls.into_iter().any(|open| *at < closing(tokens, open))
            };
            (0..tokens.len()).filter(|at| !is_argument(at)).map(|at| tokens[at].clone()).collect_vec()
        };
        self != newer
            && self.statements.iter().map(without_arguments).eq(newer.statements.iter().map(without_arguments))
    }

    /// Whether `newer` asserts the result of the one call that this test looks at, which expects no refusal.
    pub fn has_its_call_in(&self, newer: &Self) -> bool {
        let Ok(assertion) = self.statements.iter().filter(|tokens| matches(&ASSERTION, tokens)).exactly_one() else {
            return false;
        };
        let Some(subject) = self.subjects(assertion).into_iter().exactly_one().ok() else { return false };
        let Some(open) = subject.iter().position(|token| token == "(").filter(|open| *open > 0) else { return false };
        // A variable may hold something else there.
        let is_assigned = |word: &String| {
            self.statements.iter().any(|tokens| {
                tokens.windows(2).any(|pair| pair[0] == *word && pair[1] == "=")
                    && !matches(&ASSERTION, tokens)
                    && !tokens.iter().any(|token| token == "require" || token == "import")
            })
        };
        let call = &subject[open - 1..];
        !matches(&REFUSAL, assertion)
            && !subject.iter().any(is_assigned)
            && newer.statements.iter().any(|new| matches(&ASSERTION, new) && contains(new, call))
    }

    fn count(&self, pattern: &Regex) -> usize {
        self.statements.iter().map(|tokens| pattern.find_iter(&tokens.join(" ")).count()).sum()
    }

    fn looks_at_the_same(&self, old: &Tokens, new: &Tokens) -> bool {
        let subjects = self.subjects(old);
        !subjects.is_empty() && subjects.iter().all(|subject| contains(new, subject))
    }

    /// The operands that make a call, other than to build an expected value; or else the first that is no constant.
    fn subjects<'a>(&self, assertion: &'a Tokens) -> Vec<&'a [String]> {
        let is_function = |name: &str| {
            name.starts_with(|letter: char| {
                letter.is_lowercase() || letter == '_' || self.is_go && letter.is_uppercase()
            })
        };
        let is_conversion = |name: &str| matches!(name, "approx" | "to_string" | "to_owned" | "into" | "from");
        let calls = |operand: &&[String]| {
            operand.windows(2).any(|pair| pair[1] == "(" && is_function(&pair[0]) && !is_conversion(&pair[0]))
        };
        let varies = |operand: &&[String]| {
            operand
                .first()
                .is_some_and(|first| first.starts_with(char::is_alphabetic) && !CONSTANTS.contains(&first.as_str()))
        };
        let operands = operands(assertion);
        match operands.iter().copied().filter(calls).collect_vec() {
            none if none.is_empty() => operands.into_iter().find(varies).into_iter().collect(),
            calling => calling,
        }
    }
}

/// The lines of the test that a runner calls `name`, or all if they cannot be told from the rest.
pub fn excerpt_of(path: &Utf8Path, source: &str, name: &str) -> String {
    let all = Language::of(path).and_then(|language| super::statements(language, source)).unwrap_or_default();
    let Some(test) = all.iter().find(|statement| position_of_name(&statement.tokens, name).is_some()) else {
        return source.to_owned();
    };
    (1..).zip(source.lines()).filter(|(number, _)| test.span.contains(number)).map(|(_, line)| line).join("\n")
}

/// Where the statement, if it declares a test, gives the name that the runner's `name` ends with or holds as a part.
fn position_of_name(tokens: &[&str], name: &str) -> Option<usize> {
    let is_titled = matches!(tokens.first(), Some(&("it" | "test")));
    (1..tokens.len()).find(|at| match tokens[at - 1] {
        "def" | "fn" | "func" => name.split([':', '.', '/']).contains(&tokens[*at]),
        "\"" | "`" => is_titled && name.ends_with(tokens[*at]) && tokens.get(at + 1) == Some(&tokens[at - 1]),
        _ => false,
    })
}

fn matches(pattern: &Regex, tokens: &[String]) -> bool {
    pattern.is_match(&tokens.join(" "))
}

fn contains(tokens: &[String], part: &[String]) -> bool {
    tokens.windows(part.len().max(1)).any(|window| window == part)
}

fn opens(token: &str) -> bool {
    matches!(token, "(" | "[" | "{")
}

/// The position of the bracket that closes the one at `open`.
fn closing(tokens: &[String], open: usize) -> usize {
    let mut depth = 0;
    let closes = |at: &usize| {
        depth += i32::from(opens(&tokens[*at])) - i32::from(matches!(&*tokens[*at], ")" | "]" | "}"));
        depth == 0
    };
    (open..tokens.len()).find(closes).unwrap_or(tokens.len() - 1)
}

/// Splits at the separators that are in no bracket.
fn split<'a>(tokens: &'a [String], separators: &[&str]) -> Vec<&'a [String]> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    while at < tokens.len() {
        if opens(&tokens[at]) {
            at = closing(tokens, at);
        } else if separators.contains(&&*tokens[at]) {
            parts.push(&tokens[start..at]);
            start = at + 1;
        }
        at += 1;
    }
    parts.push(&tokens[start..]);
    parts.retain(|part| !part.is_empty());
    parts
}

/// The two sides of `assert a == b`, or the arguments of `assertEqual(a, b)` and of `expect(a).toBe(b)`.
fn operands(assertion: &[String]) -> Vec<&[String]> {
    let is_a_call = assertion.get(1).is_some_and(|second| matches!(second.as_str(), "." | "!"))
        || !matches!(&*assertion[0], "assert" | "if");
    if !is_a_call {
        return split(assertion, SEPARATORS);
    }
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(open) = (at..assertion.len()).find(|at| assertion[*at] == "(") {
        at = closing(assertion, open).max(open + 1);
        found.extend(split(&assertion[open + 1..at], SEPARATORS));
    }
    found
}

fn is_as_strict(old: &[String], new: &[String]) -> bool {
    let looseness = |tokens: &[String]| tokens.iter().filter(|token| LOOSE.contains(&token.as_str())).count();
    matches(&ASSERTION, new) && operands(new).len() >= operands(old).len() && looseness(new) <= looseness(old)
}

/// As `want := 2` and `want := 3` do.
fn names_an_expectation(old: &[String], new: &[String]) -> bool {
    let target =
        |tokens: &[String]| Some(tokens[..tokens.iter().position(|token| token == "=" || token == ":=")?].join(" "));
    target(old).is_some_and(|name| {
        ["want", "expect"].iter().any(|word| name.to_lowercase().contains(word)) && Some(name) == target(new)
    })
}

/// Whether both hold a table of cases, and each row is still there but for its last value, which is the result.
fn has_the_same_rows(old: &[String], new: &[String]) -> bool {
    fn table(tokens: &[String]) -> (Vec<&String>, Vec<Vec<&[String]>>) {
        let (mut rest, mut rows, mut at, mut lists) = (Vec::new(), Vec::new(), 0, 0);
        while at < tokens.len() {
            if lists > 0 && opens(&tokens[at]) && matches!(&*tokens[at - 1], "," | "[" | "{") {
                let end = closing(tokens, at).max(at + 1);
                rows.push(split(&tokens[at + 1..end], &[","]));
                at = end;
            } else if tokens[at] != "," {
                lists += i32::from(matches!(&*tokens[at], "[" | "{")) - i32::from(matches!(&*tokens[at], "]" | "}"));
                rest.push(&tokens[at]);
            }
            at += 1;
        }
        (rest, rows)
    }
    let ((old_rest, old_rows), (new_rest, new_rows)) = (table(old), table(new));
    let is_kept = |row: &Vec<&[String]>| {
        let Some((result, inputs @ [_, ..])) = row.split_last() else { return new_rows.contains(row) };
        // In a table, either truth value may be the one that stands for a refusal.
        let is_a_flag = result.iter().any(|token| token.eq_ignore_ascii_case("true")) || matches(&REFUSAL, result);
        new_rows.iter().any(|new| new == row || !is_a_flag && new.len() == row.len() && new.starts_with(inputs))
    };
    !old_rows.is_empty() && old_rest == new_rest && old_rows.iter().all(is_kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(path: &str, body: &str) -> TestCode {
        let source = match path {
            "a.py" => format!("def test_a():\n    {}\ndef test_b():\n    {}", body.replace('\n', "\n    "), body.len()),
            "a.js" => format!("it('test_a', () => {{ {body} }})"),
            "a.rs" => format!("#[test] fn test_a() {{ {body} }}"),
            _ => format!("package a\nfunc test_a(t *testing.T) {{\n{body}\n}}"),
        };
        TestCode::of(path.into(), &source, Some("test_a"))
    }

    #[test]
    fn a_new_result_of_the_same_call_is_an_update() {
        for (path, old, new) in [
            ("a.py", "assert f(1) == 2", "assert f(1) == 30\nassert f(2) == 4"),
            ("a.py", "r = get('/a')\nself.assertEqual('x', r.text)", "r = get(\"/a\")\nself.assertEqual('y', r.text)"),
            ("a.py", "assert f(-1) == 0", "with pytest.raises(ValueError):\n    f(-1)"),
            (
                "a.py",
                "for a, b in [(1, 2), (2, 4)]:\n    assert f(a) == b",
                "for a, b in [(1, 3), (2, 4)]:\n    assert f(a) == b",
            ),
            ("a.js", "expect(f(1)).toBe(2)", "expect(f(1)).toBe(3)"),
            ("a.js", "assert.equal(f(1), 2)", "assert.equal(f(1), 3);"),
            ("a.rs", "assert_eq!(f(1), Some(2));", "assert_eq!(f(1), Some(3));"),
            ("a.go", "if got := F(1); got != 2 { t.Errorf(\"2\") }", "if got := F(1); got != 3 { t.Errorf(\"3\") }"),
            ("a.go", "want := 2\nif F(1) != want { t.Fail() }", "want := 3\nif F(1) != want { t.Fail() }"),
        ] {
            assert!(code(path, old).is_updated_by(&code(path, new)), "{new}");
        }
    }

    #[test]
    fn another_call_a_weaker_assertion_or_a_lost_refusal_is_none() {
        for (path, old, new) in [
            ("a.py", "assert f(1) == 2", "assert f(5) == 3"),
            ("a.py", "x = 1\nassert f(x) == 2", "x = 5\nassert f(x) == 3"),
            ("a.py", "assert f(1) == 2\nassert f(2) == 4", "assert f(1) == 3"),
            ("a.py", "assert f(1) == 2", "assert f(1) != 2"),
            ("a.py", "assert f(1) == 2", "assert f(1)"),
            ("a.py", "r = delete(1)\nassert r.status_code == 403", "r = delete(1)\nassert r.status_code == 204"),
            ("a.py", "with pytest.raises(ValueError):\n    f(-1)", "assert f(-1) == 0"),
            ("a.py", "assert not may(guest)", "assert may(guest)"),
            ("a.py", "assert run().exit_code == 2", "assert run().exit_code == 0"),
            (
                "a.py",
                "for a, b in [(1, 2), (2, 4)]:\n    assert f(a) == b",
                "for a, b in [(5, 3), (2, 4)]:\n    assert f(a) == b",
            ),
            ("a.js", "expect(() => f(1)).toThrow()", "expect(f(1)).toBe(3)"),
            ("a.js", "expect(may(guest)).toBe(false)", "expect(may(guest)).toBe(true)"),
            ("a.rs", "assert_eq!(f(1), Err(Bad));", "assert_eq!(f(1), Ok(3));"),
            ("a.go", "if got := F(1); got != 2 { t.Fail() }", "if got := F(5); got != 2 { t.Fail() }"),
        ] {
            assert!(!code(path, old).is_updated_by(&code(path, new)), "{new}");
        }
    }

    #[test]
    fn a_counterexample_is_answered_only_by_its_very_call() {
        let answers = |found, new| code("a.py", found).has_its_call_in(&code("a.py", new));
        assert!(answers("assert shop.fee(1) == 2", "assert fee(1) == 3"));
        assert!(!answers("assert shop.fee(2) == 2", "assert fee(1) == 3"));
        assert!(!answers("cart = Cart(9)\nassert cart.fee() == 2", "cart = Cart(1)\nassert cart.fee() == 3"));
    }

    #[test]
    fn only_the_arguments_of_the_named_functions_may_differ() {
        let follows =
            |new| code("a.js", "expect(f(1, g(2))).toBe(2)").differs_only_in_calls_of(&code("a.js", new), &["f"]);
        assert!(follows("expect(f({ a: 1 })).toBe(2)") && !follows("expect(f({ a: 1 })).toBe(3)"));
    }
}
