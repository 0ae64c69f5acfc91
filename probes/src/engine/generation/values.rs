//! Chooses values: boundaries, what the project itself uses, and small changes to both.

use fastrand::Rng;
use itertools::Itertools;
use regex::regex;

use crate::engine::context::Seeds;
use crate::engine::program::{Parameter, Program};
use crate::engine::value::{Callback, IntegerType, MARKUP, PLANTED, SECRET, Type, Value, Wrapper};

/// A letter, a repeat, words, lines, paths, a name in each usual style, and numbers.
const PLAIN_TEXTS: &[&str] = &["a", "b", "ab", "aa", "abc", "a b", "a\nb", "a/b", "/a/b", "Ab_c-d", "1", "1.5"];
/// Nothing, blanks, numbers that are false or negative, a character of each length in UTF-8, a combining mark, a letter
/// whose capital is two letters, and the characters that end a line or a string, or start an escape.
pub(crate) const ODD_TEXTS: &[&str] =
    &["", " ", "\t", "0", "-1", "é", "€", "😀", "e\u{301}", "ß", "\r\n", "\0", "%", "\\", "'", "\""];
/// One for each common injection: into HTML, a path, a header, SQL, a shell, a JavaScript object and a URL.
pub(crate) const HOSTILE_TEXTS: &[&str] =
    &["<b>x</b>", "../a", "a\r\nb: c", "' OR '1'='1", "$(a)", "__proto__", "constructor", "%2e%2e"];
const PUNCTUATION: &str = " .,-_/:;!?*+=@#&%|^~()[]{}<>\n019";
/// Both sides of the places where a number needs another sign, digit or byte, and the first that a float cannot hold.
#[rustfmt::skip]
const NUMBERS: &[i128] = &[
    -1, 0, 1, 2, 9, 10, 99, 100, 999, 1000, 127, 128, 255, 256, 65_535, 65_536,
    (1 << 31) - 1, 1 << 31, (1 << 32) - 1, 1 << 32, (1 << 53) + 1,
];
/// Zero, the ties of rounding, a fraction that binary cannot hold, and sizes that are printed with an exponent.
const FRACTIONS: &[f64] = &[0.0, 0.5, -0.5, 1.5, 2.5, 0.1, 1e-7, 1e21];
pub(crate) const WRAPPERS: [Wrapper; 3] = [Wrapper::Error, Wrapper::Map, Wrapper::Set];
/// The size of a page, and of many a buffer.
const LONG_TEXT_BYTES: usize = 4096;
const MAX_WORD_BOUNDARIES: usize = 200;
const MAX_DEPTH: usize = 3;

pub(crate) struct ValueGenerator<'a> {
    pub rng: &'a mut Rng,
    seeds: &'a Seeds,
    alphabet: Vec<char>,
    /// Only a few small values, so that the calls of one program meet: the same key, neighbouring ranges.
    pub is_tiny: bool,
    /// The texts of the program so far.
    pub related: Vec<String>,
}

impl<'a> ValueGenerator<'a> {
    pub(crate) fn new(rng: &'a mut Rng, seeds: &'a Seeds) -> Self {
        Self { rng, seeds, alphabet: seeds.alphabet(), is_tiny: false, related: Vec::new() }
    }

    pub(crate) fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub(crate) fn relate_to(&mut self, program: &Program) {
        let text = |value: &Value| if let Value::Text(text) = value { Some(text.clone()) } else { None };
        self.related.extend(program.values().filter_map(text));
    }

    pub(crate) fn argument(&mut self, Parameter { ty, name, default, .. }: &Parameter) -> Value {
        match default {
            Some(default @ (Value::Text(_) | Value::Int(_))) if self.chance(60) => self.changed(default, ty, name),
            _ => self.value(ty, name, 0),
        }
    }

    /// `name` is the parameter's or the key's.
    fn value(&mut self, ty: &Type, name: &str, depth: usize) -> Value {
        let count = if depth >= MAX_DEPTH { 0 } else { [0, 1, 1, 2, 2, 3, 3, 5][self.rng.usize(..8)] };
        match ty {
            Type::Any => self.anything(name, depth),
            Type::Null | Type::Object(_) => Value::Null,
            Type::Bool => Value::Bool(self.rng.bool()),
            Type::Int(integer) => Value::Int(self.integer(*integer)),
            Type::Float if self.is_tiny || self.chance(50) => Value::Int(self.integer(IntegerType::DYNAMIC)),
            Type::Float => Value::Float(self.rng.choice(FRACTIONS).copied().unwrap_or_default()),
            Type::Char => Value::text(self.letter()),
            Type::Text | Type::Bytes if is_secret(name) && self.chance(70) => Value::text(SECRET),
            Type::Text | Type::Bytes => Value::Text(self.text()),
            Type::List(item) => self.list(item, name, count, depth),
            Type::Tuple(types) => Value::List(types.iter().map(|ty| self.value(ty, name, depth + 1)).collect()),
            Type::Range { of, .. } => self.range(of, name),
            Type::Dict(known) => self.dict(known, count, depth),
            Type::Function => Value::Callback(self.callback(depth)),
            Type::Exactly(value) => value.clone(),
            Type::Optional(_) if self.chance(25) => Value::Null,
            Type::Optional(inner) | Type::Borrowed(inner) => self.value(inner, name, depth),
            Type::Union(types) => self.rng.choice(types).map_or(Value::Null, |ty| self.value(ty, name, depth)),
        }
    }

    fn anything(&mut self, name: &str, depth: usize) -> Value {
        let ty = match self.rng.u32(..if self.is_tiny { 60 } else { 100 }) {
            _ if is_secret(name) => Type::Text,
            0..20 => Type::Text,
            20..52 => Type::Int(IntegerType::DYNAMIC),
            52..60 => Type::List(Type::Int(IntegerType::DYNAMIC).into()),
            60..72 => Type::Text,
            72..76 => Type::Float,
            76..80 => Type::List(Type::Any.into()),
            80..90 => Type::Dict(Vec::new()),
            90..93 => Type::Bool,
            _ => {
                let wrapper = self.rng.choice(WRAPPERS);
                return Value::Wrapped(wrapper.unwrap_or(Wrapper::Error), MARKUP.to_owned());
            }
        };
        self.value(&ty, name, depth)
    }

    fn list(&mut self, item: &Type, name: &str, count: usize, depth: usize) -> Value {
        let mut items = (0..count).map(|_| self.value(item, name, depth + 1)).collect_vec();
        if self.chance(40) {
            items.sort_by_key(|item| if let Value::Int(number) = item { *number } else { 0 });
        }
        Value::List(items)
    }

    fn range(&mut self, of: &Type, name: &str) -> Value {
        let mut ends = [self.value(of, name, 1), self.value(of, name, 1)];
        if let [Value::Int(start), Value::Int(end)] = &mut ends {
            (*start, *end) = (*start.min(end), (*end).max(*start) + i128::from(start == end && *end < 100));
        }
        Value::List(ends.into())
    }

    fn dict(&mut self, known: &[(String, Type)], count: usize, depth: usize) -> Value {
        if !known.is_empty() {
            let share = [15, 40, 90][self.rng.usize(..3)];
            let chosen = known.iter().filter(|_| self.chance(share)).collect_vec();
            let fields = chosen.into_iter().map(|(key, ty)| (key.clone(), self.value(ty, key, depth + 1)));
            return Value::Dict(fields.collect());
        }
        let mut fields = Vec::<(String, Value)>::new();
        for _ in 0..count.min(3) {
            let word = self.rng.choice(&self.seeds.in_change.texts);
            let word = word.filter(|text| !text.is_empty() && text.chars().all(char::is_alphanumeric));
            let field = match word {
                _ if self.chance(15) => {
                    ("__proto__".to_owned(), Value::Dict(vec![(PLANTED.to_owned(), Value::Bool(true))]))
                }
                Some(word) if self.chance(50) => (word.clone(), self.anything(word, depth + 1)),
                _ => (["a", "b", "id"][self.rng.usize(..3)].to_owned(), self.anything("", depth + 1)),
            };
            fields.push(field);
        }
        Value::Dict(fields.into_iter().unique_by(|(key, _)| key.clone()).collect())
    }

    fn callback(&mut self, depth: usize) -> Callback {
        match self.rng.u32(..10) {
            0..3 => Callback::Picks(self.rng.usize(..3)),
            3..5 => Callback::Completes,
            5..7 => Callback::Returns(Value::Int(self.rng.i128(0..3)).into()),
            _ => Callback::Returns(self.anything("", depth + 1).into()),
        }
    }

    fn integer(&mut self, IntegerType { min, max, .. }: IntegerType) -> i128 {
        let literals = [&self.seeds.in_change, &self.seeds.examples][self.rng.usize(..2)];
        let number = match (self.rng.u32(..100), self.rng.choice(&literals.numbers)) {
            _ if self.is_tiny => self.rng.i128(0..4),
            (0..35, _) => self.rng.i128(0..12),
            (35..55, Some(Value::Int(number))) => number.saturating_add(self.rng.i128(-1..=1)),
            (55..61, _) => self.rng.choice([min, max]).unwrap_or_default(),
            (61..70, _) => self.rng.i128(-20..3000),
            _ => self.rng.choice(NUMBERS).copied().unwrap_or_default(),
        };
        number.clamp(min, max)
    }

    fn letter(&mut self) -> char {
        match (self.rng.u32(..10), self.rng.choice(&self.alphabet).copied()) {
            (0..3, Some(letter)) => letter,
            (..7, _) => self.rng.choice(['a', 'a', 'b']).unwrap_or('a'),
            (7, _) => self.rng.choice(ODD_TEXTS).and_then(|text| text.chars().next()).unwrap_or('é'),
            _ => self.rng.choice(PUNCTUATION.chars().collect_vec()).unwrap_or(' '),
        }
    }

    fn text(&mut self) -> String {
        let related = self.rng.choice(&self.related).cloned();
        let text = match (self.rng.u32(..100), related) {
            (..12, Some(related)) => related,
            (..35, Some(related)) => self.changed_text(&related),
            _ if self.is_tiny => (0..self.rng.usize(1..5)).map(|_| self.letter()).collect(),
            (..64, _) => self.known_text(),
            _ => {
                let known = self.known_text();
                (0..self.rng.usize(1..3)).fold(known, |text, _| self.changed_text(&text))
            }
        };
        self.related.push(text.clone());
        text
    }

    fn known_text(&mut self) -> String {
        let (near, example) =
            (self.rng.choice(&self.seeds.in_change.texts), self.rng.choice(&self.seeds.examples.texts));
        let texts = match (self.rng.u32(..100), near, example) {
            (..15, Some(text), _) | (..55, _, Some(text)) => return text.clone(),
            (..80, ..) => PLAIN_TEXTS,
            (..93, ..) => ODD_TEXTS,
            _ => HOSTILE_TEXTS,
        };
        self.rng.choice(texts).map_or(String::new(), ToString::to_string)
    }

    fn changed_text(&mut self, text: &str) -> String {
        // Code that reads a text mostly decides where a word starts or ends.
        let word_boundaries =
            regex!(r"(?-u:\b)").find_iter(text).take(MAX_WORD_BOUNDARIES).map(|it| it.start()).collect_vec();
        let mut boundary = || match self.rng.choice(&word_boundaries) {
            Some(at) if self.rng.bool() => *at,
            _ => text.floor_char_boundary(self.rng.usize(..=text.len())),
        };
        let (one, other) = (boundary(), boundary());
        let (start, end) = (one.min(other), one.max(other));
        let next = text.ceil_char_boundary((one + 1).min(text.len()));
        let edge = if self.rng.bool() { 0 } else { text.len() };
        let number = self.rng.choice(regex!("[0-9]+").find_iter(text).collect_vec());
        let (range, with) = match (self.rng.u32(..100), number) {
            (..25, Some(digits)) => {
                let number = match (self.rng.u32(..100), digits.as_str().parse::<i64>()) {
                    (..40, Ok(known)) => i128::from(known) + self.rng.i128(-2..=2),
                    (..55, _) => self.rng.i128(0..12),
                    (..70, _) => (1 << self.rng.u32(8..=64)) + self.rng.i128(-1..=1),
                    _ => self.rng.choice(NUMBERS).copied().unwrap_or_default(),
                };
                (digits.range(), number.abs().to_string())
            }
            (..35, _) => (one..one, self.letter().to_string()),
            (..44, _) => (one..next, self.letter().to_string()),
            (..54, _) => (edge..edge, self.letter().to_string()),
            (..60, _) => (one..next, String::new()),
            (..66, _) => (one..one, text[one..next].to_owned()),
            (..71, _) => (start..start, text[start..end].to_owned()),
            (..77, _) => (one..text.len(), String::new()),
            (..81, _) => (start..end, String::new()),
            (..88, _) => (edge..edge, self.known_text()),
            (..97, _) => (start..end, self.known_text()),
            _ => return text.repeat(LONG_TEXT_BYTES / text.len().max(1) + 1),
        };
        format!("{}{with}{}", &text[..range.start], &text[range.end..])
    }

    /// A value near `value` that `ty` still admits.
    pub(crate) fn changed(&mut self, value: &Value, ty: &Type, name: &str) -> Value {
        let narrowed = ty.narrowed(value);
        let mut changed = value.clone();
        match &mut changed {
            Value::Result(_) | Value::Callback(Callback::Logs(_)) => {}
            Value::Text(text) if self.chance(85) => *text = self.changed_text(text),
            Value::Int(number) if self.chance(60) => *number = number.saturating_add(self.rng.i128(-2..=2)),
            Value::List(items) if !items.is_empty() && self.chance(80) => {
                let at = self.rng.usize(..items.len());
                match self.rng.u32(..6) {
                    0 => drop(items.remove(at)),
                    1 => items.push(items[at].clone()),
                    _ => items[at] = self.changed(&items[at], narrowed.part(at), name),
                }
            }
            Value::Dict(fields) if !fields.is_empty() && self.chance(80) => {
                let at = self.rng.usize(..fields.len());
                fields[at].1 = self.changed(&fields[at].1, &Type::Any, &fields[at].0);
            }
            _ if *narrowed == Type::Any => changed = self.value(&value.ty(), name, 0),
            _ => changed = self.value(ty, name, 0),
        }
        if ty.admits(&changed) { changed } else { value.clone() }
    }
}

pub(crate) fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('_', "");
    ["password", "passwd", "passphrase", "secret", "apikey", "accesstoken", "privatekey"]
        .iter()
        .any(|word| name.ends_with(word))
}
