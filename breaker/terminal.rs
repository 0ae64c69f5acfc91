//! Everything that is shown to the user. The report goes to standard output and the rest to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};

use console::style;

use crate::exit::Fatal;

/// Makes control characters visible, so that text from a change or a model can neither drive the terminal nor
/// reorder what it shows. Secret values are masked.
pub(crate) fn harmless(text: &str) -> String {
    let is_active = |letter: char| {
        letter.is_control() && letter != '\n' || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut shown = String::with_capacity(text.len());
    for letter in breaker_models::masked(text).replace("\r\n", "\n").chars() {
        match letter {
            '\t' => shown.push_str("    "),
            _ if is_active(letter) => shown.extend(letter.escape_default()),
            _ => shown.push(letter),
        }
    }
    shown
}

pub(crate) fn one_line(text: &str) -> String {
    harmless(text).lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Later lines get a gutter. CI systems obey commands at the start of a line, and so must never see foreign text there.
pub(crate) fn hanging(text: &str, indent: usize) -> String {
    harmless(text.trim_end()).replace('\n', &format!("\n{:indent$}| ", ""))
}

pub(crate) fn print(text: &str) -> Result<(), Fatal> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Fatal::cannot("write the report", error)),
        _ => Ok(()),
    }
}

/// For foreign text that a program needs unaltered, and that must still not drive a terminal.
pub(crate) fn print_verbatim(text: &str) -> Result<(), Fatal> {
    if std::io::stdout().is_terminal() { print(&harmless(text)) } else { print(text) }
}

/// A closed standard error is no reason to lose a review.
pub(crate) fn say(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub(crate) fn error(message: &impl Display) {
    say(format_args!("{} {}", style("error:").red().bold().for_stderr(), hanging(&message.to_string(), 2)));
}

pub(crate) fn warning(message: &str) {
    say(format_args!("{} {}", style("warning:").yellow().bold().for_stderr(), hanging(message, 2)));
}

pub(crate) fn status(message: &str) {
    say(format_args!("breaker: {}", one_line(message)));
}

pub(crate) fn hint(message: &str) {
    say(format_args!("{} {}", style("hint:").cyan().bold().for_stderr(), hanging(message, 2)));
}

pub(crate) fn table(rows: &[(&str, String)]) {
    for (label, value) in rows {
        say(format_args!("{:>8}  {}", style(label).bold().for_stderr(), one_line(value)));
    }
    say("");
}

pub(crate) fn is_ci() -> bool {
    std::env::var("CI").is_ok_and(|ci| !matches!(ci.as_str(), "" | "0" | "false"))
}

pub(crate) fn is_attended() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// The first few names, and how many more there are.
pub(crate) fn some_of(names: impl IntoIterator<Item = impl Display>) -> String {
    const MOST: usize = 12;
    let mut names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    if names.len() > MOST {
        let more = names.split_off(MOST).len();
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}

/// `1 test`, `2 tests`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_cannot_drive_a_terminal_or_a_ci_log() {
        assert_eq!(hanging("a\x1b[2J\rb\u{202e}\r\n::error::c\n", 2), "a\\u{1b}[2J\\rb\\u{202e}\n  | ::error::c");
    }
}
