//! Edits of a string: to its pieces, to its lines, and with what the changed code and other tests hold.

use fastrand::Rng;
use itertools::Itertools;
use regex::regex;

use super::hints::ChangeHints;
use super::{NEAR, ODD, USUAL};
use crate::engine::value::MARKUP;
use crate::source::literals::unescaped;
use crate::variations::code::grammar::Grammar;

/// How many places in a text each kind of edit is tried at.
const MAX_PLACES: usize = 8;
const MAX_OTHERS: usize = 12;
/// It takes four bytes in UTF-8, and two units in UTF-16.
const WIDE_LETTER: char = '𠮷';

/// A string literal.
pub(super) struct Quoted<'a> {
    pub text: String,
    is_bytes: bool,
    quote: &'a str,
    has_lines: bool,
}

impl<'a> Quoted<'a> {
    /// `None` if it has an expression inside.
    pub(super) fn read(grammar: &Grammar, code: &'a str) -> Option<Self> {
        let (prefix, rest) = code.split_at(code.find(['"', '\'', '`'])?);
        let quote = ["\"\"\"", "'''"].into_iter().find(|quote| rest.starts_with(quote)).unwrap_or(&rest[..1]);
        let body = rest.trim_end_matches('#').strip_prefix(quote)?.strip_suffix(quote)?;
        let is_raw = prefix.contains(['r', 'R']) || quote == "`" && grammar.is_compiled;
        let is_plain =
            prefix.chars().all(|letter| "bBrRu#".contains(letter)) && (is_raw || quote != "`" || !body.contains("${"));
        is_plain.then(|| Self {
            text: if is_raw { body.to_owned() } else { unescaped(body) },
            is_bytes: prefix.contains(['b', 'B']),
            quote: if quote == "'" { quote } else { "\"" },
            has_lines: body.contains('\n'),
        })
    }

    /// Another text, written as this one is. `None` if not every language could spell it so.
    pub(super) fn with_text(&self, grammar: &Grammar, text: &str) -> Option<String> {
        let ([open, close], prefix) = (grammar.long_quotes, if self.is_bytes { "b" } else { "" });
        let needs_escapes = text.contains(|letter: char| letter == '\\' || letter.is_control() && letter != '\n')
            || [close, "${"].iter().any(|sign| text.contains(sign))
            || text.ends_with(&close[..1]);
        if self.is_bytes && !text.is_ascii() || regex!(r"[\p{Cf}\p{Zl}\p{Zp}\x80-\x9f]").is_match(text) {
            return None;
        } else if self.has_lines && !needs_escapes {
            return Some(format!("{prefix}{open}{text}{close}"));
        }
        let escaped = text.chars().map(|letter| match letter {
            '\n' | '\r' | '\t' | '\\' => letter.escape_default().to_string(),
            _ if self.quote.starts_with(letter) => format!("\\{letter}"),
            _ if letter.is_control() => format!("\\x{:02x}", letter as u32),
            _ => letter.to_string(),
        });
        Some(format!("{prefix}{quote}{}{quote}", escaped.format(""), quote = self.quote))
    }
}

type Group = Vec<(u32, String)>;

/// `others` are the texts that other tests give in its place.
pub(super) fn edits(text: &str, others: &[String], hints: &ChangeHints, rng: &mut Rng) -> Vec<Group> {
    let others = rng.choose_multiple(others.iter().map(String::as_str).filter(|other| *other != text), MAX_OTHERS);
    let mut groups =
        vec![whole(text), of_pieces(text, rng), of_numbers(text, hints, rng), with_literals(text, hints, rng)];
    groups.extend([with_others(text, &others, rng), of_lines(text, &others, rng), with_a_stray_sign(text, rng)]);
    groups.push(with_wide_characters(text, rng));
    groups
}

/// Of the texts that have several.
pub(super) fn words_of<'a>(texts: impl Iterator<Item = Quoted<'a>>) -> Vec<String> {
    let words = |text: Quoted| {
        regex!(r"\p{Alphabetic}\w*").find_iter(&text.text).map(|it| it.as_str().to_owned()).collect_vec()
    };
    texts.map(words).filter(|words| words.len() > 1).flatten().unique().take(MAX_OTHERS).collect()
}

/// Words, numbers and single signs.
fn pieces(text: &str) -> Vec<&str> {
    regex!(r"(?s)\p{Alphabetic}+|\d+|.").find_iter(text).map(|piece| piece.as_str()).collect()
}

fn is_a_word(piece: &str) -> bool {
    piece.starts_with(char::is_alphanumeric)
}

/// The pieces, with `count` of them from `at` replaced.
fn replaced(pieces: &[&str], at: usize, count: usize, new: &str) -> String {
    [&pieces[..at], &[new], &pieces[at + count..]].concat().concat()
}

fn places(pieces: &[&str], is_wanted: impl Fn(&str) -> bool, rng: &mut Rng) -> Vec<usize> {
    rng.choose_multiple(pieces.iter().positions(|piece| is_wanted(piece)), MAX_PLACES)
}

fn whole(text: &str) -> Group {
    let usual = [String::new(), text.to_uppercase(), text.to_lowercase(), text.trim().to_owned(), text.repeat(2)];
    let odd =
        [format!(" {text}"), format!("{text} "), format!("{text}\n"), format!("{text}é"), format!("{text}{MARKUP}")];
    let long = [text, "word"].join(" ").repeat(100 / (text.len() + 5) + 1);
    usual.map(|it| (USUAL, it)).into_iter().chain(odd.into_iter().chain([long]).map(|it| (ODD, it))).collect()
}

fn of_pieces(text: &str, rng: &mut Rng) -> Group {
    let (pieces, mut edits) = (pieces(text), Vec::new());
    for at in places(&pieces, |piece| !is_a_word(piece) && piece != " ", rng) {
        edits.extend([replaced(&pieces, at, 1, ""), replaced(&pieces, at, 1, &pieces[at].repeat(2))]);
        edits.extend([pieces[..=at].concat(), pieces[at..].concat(), text.to_owned() + &pieces[at..].concat()]);
    }
    let words = places(&pieces, is_a_word, rng);
    for at in &words {
        let other = pieces[words[rng.usize(..words.len())]];
        let new = ["", other, &pieces[*at].to_uppercase(), &format!("{}é", pieces[*at]), &format!("{} x", pieces[*at])];
        edits.extend(new.map(|new| replaced(&pieces, *at, 1, new)));
    }
    edits.into_iter().map(|edit| (USUAL, edit)).collect()
}

/// Each opens, escapes or ends something in some notation, and a text that has signs is most often in one.
fn with_a_stray_sign(text: &str, rng: &mut Rng) -> Group {
    let pieces = pieces(text);
    let words =
        if pieces.iter().all(|it| is_a_word(it) || *it == " ") { Vec::new() } else { places(&pieces, is_a_word, rng) };
    let placed = words.into_iter().take(3).cartesian_product(["[", "(", "{", "<", "%", "\\", "\"", "'", "#", "\0"]);
    placed.map(|(at, sign)| (USUAL, replaced(&pieces, at, 0, sign))).collect()
}

/// Code that counts bytes, or units of UTF-16, may cut such a character in two. With its first character kept, a word
/// has its breaks at other offsets.
fn with_wide_characters(text: &str, rng: &mut Rng) -> Group {
    let pieces = pieces(text);
    let words = places(&pieces, |piece| piece.starts_with(char::is_alphabetic), rng);
    let widened = |(at, (rank, kept)): (usize, (u32, usize))| {
        let word: String = pieces[at].chars().take(kept).chain(pieces[at].chars().map(|_| WIDE_LETTER)).collect();
        (rank, replaced(&pieces, at, 1, &word))
    };
    words.into_iter().cartesian_product([(USUAL, 0), (ODD, 1)]).map(widened).collect()
}

fn of_numbers(text: &str, hints: &ChangeHints, rng: &mut Rng) -> Group {
    let pieces = pieces(text);
    let numbers = places(&pieces, |piece| piece.parse::<u64>().is_ok(), rng).into_iter().flat_map(|at| {
        let near = super::values::numbers_near(pieces[at].parse().unwrap_or_default(), hints);
        near.into_iter().map(move |(rank, number)| (rank, at, number))
    });
    numbers.map(|(rank, at, number)| (rank, replaced(&pieces, at, 1, &number.to_string()))).collect()
}

fn with_literals(text: &str, hints: &ChangeHints, rng: &mut Rng) -> Group {
    let (pieces, mut edits) = (pieces(text), Vec::new());
    for (rank, literal) in &hints.texts {
        let mut own = vec![literal.clone(), format!("{text}{literal}"), format!("{literal}{text}")];
        let like = places(&pieces, |piece| is_a_word(piece) == is_a_word(literal), rng);
        own.extend(like.into_iter().take(3).map(|at| replaced(&pieces, at, 1, literal)));
        let any = places(&pieces, |_| !is_a_word(literal), rng);
        own.extend(any.into_iter().take(3).map(|at| replaced(&pieces, at, 0, literal)));
        edits.extend(own.into_iter().map(|edit| (*rank, edit)));
    }
    edits
}

/// One text goes on as another does, where both have the same sign. Or it is followed by the other, after a sign.
fn with_others(text: &str, others: &[&str], rng: &mut Rng) -> Group {
    let (own, mut edits) = (pieces(text), Vec::new());
    let signs = others.iter().chain([&text]).flat_map(|other| pieces(other)).filter(|piece| !is_a_word(piece));
    let signs = signs.counts().into_iter().sorted_by_key(|(sign, count)| (std::cmp::Reverse(*count), *sign));
    let signs = signs.map(|(sign, _)| sign).take(MAX_PLACES).collect_vec();
    edits.extend(signs.iter().flat_map(|sign| [format!("{text}{sign}"), format!("{text}{sign}{text}")]));
    for other in others {
        let theirs = pieces(other);
        edits.extend(rng.choice(&signs).map(|sign| format!("{text}{sign}{other}")));
        for at in places(&own, |piece| !is_a_word(piece) && theirs.contains(&piece), rng).into_iter().take(2) {
            let from = rng.choice(theirs.iter().positions(|piece| *piece == own[at]).collect_vec()).unwrap_or(0);
            edits
                .extend([own[..at].concat() + &theirs[from..].concat(), theirs[..from].concat() + &own[at..].concat()]);
        }
    }
    edits.into_iter().map(|edit| (USUAL, edit)).collect()
}

fn of_lines(text: &str, others: &[&str], rng: &mut Rng) -> Group {
    let (lines, mut edits) = (text.split_inclusive('\n').collect_vec(), Vec::new());
    if lines.len() < 2 {
        return Vec::new();
    }
    let is_whole = |line: &str| line.ends_with('\n') && !line.trim().is_empty();
    let foreign =
        others.iter().flat_map(|other| other.split_inclusive('\n')).filter(|line| is_whole(line)).collect_vec();
    for at in places(&lines, is_whole, rng) {
        let (line, without) = (lines[at], [&lines[..at], &lines[at + 1..]].concat());
        edits.extend([
            without.concat(),
            lines[..at].concat(),
            lines[at..].concat(),
            lines[at..].concat() + &lines[..at].concat(),
        ]);
        edits.extend([0, at.saturating_sub(1), rng.usize(..lines.len())].map(|to| replaced(&without, to, 0, line)));
        let new = [line, "\n", "  "].into_iter().chain(rng.choose_multiple(foreign.iter().copied(), 2));
        edits.extend(new.map(|new| replaced(&lines, at, 0, new)));
    }
    edits.extend(others.iter().flat_map(|other| [format!("{text}{other}"), format!("{other}{text}")]));
    edits.push(text.replace('\n', "\r\n"));
    edits.into_iter().map(|edit| (NEAR + 1, edit)).collect()
}
