//! Finds credentials in a text, by their own form or by the name that they are given.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Anything shorter turns up by chance in other text.
const SHORTEST_VALUE: usize = 6;
/// A shorter word or number, such as `production` or `127.0.0.1`, is a secret only if its name says so.
const SHORTEST_PLAIN_VALUE: usize = 12;

/// The forms that issuers give their tokens so that scanners can find them.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        "(?:AKIA|ASIA)[0-9A-Z]{16}",
        "(?:gh[pousr]|npm|hf|[sr]k_live|whsec)_[0-9A-Za-z]{20,}",
        r"(?:github_pat_|glpat-|xox[abeprs]-|sk-|pypi-|AIza|GOCSPX-|ya29\.)[0-9A-Za-z_-]{20,}",
        r"eyJ[0-9A-Za-z_-]{10,}\.eyJ[0-9A-Za-z_-]{10,}\.[0-9A-Za-z_-]{10,}",
    ];
    Regex::new(&format!(r"(?-u:\b)(?:{})", forms.join("|"))).unwrap()
});

/// A name and its value, as settings files and most languages write them.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#""(?<double>(?:[^"\\\n]|\\.)*)"|'(?<single>[^'\n]*)'|(?<bare>[^\s"'{\[(=][^,"'\n]*)"#;
    Regex::new(&format!(r#"(?<name>[A-Za-z_][0-9A-Za-z_.-]*)["']?[ \t]*(?::=|=>|[:=])[ \t]*(?:{value})"#)).unwrap()
});

/// In an address, or in a `.netrc`.
static PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://[^\s/:@]*:([^\s/@]+)@|(?m:^|login +\S+) *password +([^\s=:]\S*)").unwrap());

struct NamedValue<'a> {
    value: &'a str,
    is_quoted: bool,
    has_secret_name: bool,
}

fn settings_in(text: &str) -> impl Iterator<Item = NamedValue<'_>> {
    static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
        let endings = "secret|passw(?:or)?d|pass(?:phrase)?|pwd|token|credentials?|auth(?:orization)?";
        Regex::new(&format!("(?i)(?:{endings}|(?:api|access|secret|private|signing|client)[_.-]?key(?:-data)?)$"))
            .unwrap()
    });
    let settings = SETTING.captures_iter(text).map(|found| {
        let quoted = found.name("double").or(found.name("single")).map(|value| value.as_str());
        let bare = || found.name("bare")?.as_str().split(" #").next().map(str::trim);
        let value = quoted.or_else(bare).unwrap_or_default();
        NamedValue { value, is_quoted: quoted.is_some(), has_secret_name: SECRET_NAME.is_match(&found["name"]) }
    });
    settings.filter(|setting| is_a_value(setting.value))
}

fn passwords_in(text: &str) -> impl Iterator<Item = &str> {
    fn password<'a>(found: &Captures<'a>) -> Option<&'a str> {
        found.get(1).or(found.get(2)).map(|password| password.as_str())
    }
    PASSWORD.captures_iter(text).filter_map(|found| password(&found)).filter(|password| is_a_value(password))
}

/// Not a reference to a variable, nor a template's blank.
fn is_a_value(text: &str) -> bool {
    text.len() >= SHORTEST_VALUE && !text.starts_with('<') && !text.contains(['{', '}']) && !is_a_variable(text)
}

fn is_a_variable(text: &str) -> bool {
    text.strip_prefix('$').is_some_and(|name| name.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_'))
}

pub fn looks_random(word: &str) -> bool {
    word.contains(|letter: char| letter.is_ascii_digit()) && word.contains(|letter: char| letter.is_ascii_alphabetic())
}

/// Tokens in a form that nothing else has.
pub fn credential_tokens_in(text: &str) -> impl Iterator<Item = &str> {
    TOKEN.find_iter(text).map(|token| token.as_str()).filter(|token| looks_random(token))
}

/// What a file of settings gives as a password, a key or a token.
pub fn credentials_in_settings(text: &str) -> Vec<&str> {
    let named = settings_in(text).filter(|setting| setting.has_secret_name).map(|setting| setting.value);
    credential_tokens_in(text).chain(passwords_in(text)).chain(named).collect()
}

/// The same for code, where `token = next_word` and `password = "password"` are none. So it misses a weak password.
pub fn credentials_in_code(text: &str) -> Vec<&str> {
    let literals = settings_in(text).filter(|setting| setting.has_secret_name && setting.is_quoted);
    let guesses = literals.map(|setting| setting.value).chain(passwords_in(text));
    let is_strong = |value: &&str| value.len() >= SHORTEST_PLAIN_VALUE && looks_random(value);
    credential_tokens_in(text).chain(guesses.filter(is_strong)).collect()
}

/// Every value in a file that is a secret as a whole, whatever its format.
pub fn values_in_secret_file(text: &str) -> Vec<&str> {
    let is_plain = |value: &str| {
        let is_number = value.chars().all(|letter| letter.is_ascii_digit() || letter == '.');
        value.len() < SHORTEST_PLAIN_VALUE && (is_number || value.chars().all(char::is_alphabetic))
    };
    let settings = settings_in(text).map(|setting| setting.value).filter(|value| !is_plain(value));
    let words = text.split(|letter: char| letter.is_whitespace() || "=:@\\\"',;".contains(letter));
    let words = words.filter(|word| word.len() >= SHORTEST_PLAIN_VALUE && looks_random(word));
    let lone = Some(text.trim()).filter(|all| is_a_value(all) && !all.contains(['\n', '=', ':']));
    settings.chain(words).chain(lone).chain(credentials_in_settings(text)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_file_gives_its_values_but_not_its_everyday_words() {
        let values = values_in_secret_file(
            "MODE=production\nDB_PASS=swordfish # ours\nURL=db://ann:letmein@host\nA=${OTHER_ONE}",
        );
        assert!(values.contains(&"swordfish") && values.contains(&"letmein"), "{values:?}");
        assert!(!values.iter().any(|value| value.contains("production") || value.contains("OTHER")), "{values:?}");
    }

    #[test]
    fn code_that_only_handles_credentials_holds_none() {
        let code = "token = sha256_of_the_word\npassword = 'password'\napi_key = \"f00dfeed1234abcd\"";
        assert_eq!(credentials_in_code(code), ["f00dfeed1234abcd"]);
    }
}
