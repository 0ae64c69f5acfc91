//! Everything that is shown to the user. The report goes to standard output and the rest to standard error.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::time::Duration;

use breaker_runners::ImageDownload;
use console::style;
use indicatif::{HumanBytes, ProgressBar, ProgressDrawTarget, ProgressStyle};
use itertools::Itertools;

use crate::exit::Stop;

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

pub(crate) fn print(text: &str) -> Result<(), Stop> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Stop::cannot("write the report", error)),
        _ => Ok(()),
    }
}

/// For foreign text that a program needs unaltered, and that must still not drive a terminal.
pub(crate) fn print_verbatim(text: &str) -> Result<(), Stop> {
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

/// `None` if nobody is there to ask.
pub(crate) fn ask(question: &str) -> Result<Option<String>, Stop> {
    if !is_attended() {
        return Ok(None);
    }
    let answer = dialoguer::Input::<String>::new().with_prompt(question).allow_empty(true).interact_text();
    answer.map(Some).map_err(|error| Stop::cannot("read the answer", error))
}

/// `None` if nobody is there to ask.
pub(crate) fn confirm(question: &str) -> Result<Option<bool>, Stop> {
    Ok(ask(&format!("{question} [y/N]"))?.map(|answer| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")))
}

/// Asks until the answer is one of the offers, or starts only one. No answer is the last. `None` if nobody is there.
pub(crate) fn choose<T: Copy>(question: &str, offers: &[(impl AsRef<str>, T)]) -> Result<Option<T>, Stop> {
    let words: Vec<&str> = offers.iter().map(|(word, _)| word.as_ref()).collect();
    while let Some(answer) = ask(&one_line(&format!("{question} [{}]", words.join(", "))))? {
        let answer = Some(answer.trim().to_lowercase()).filter(|answer| !answer.is_empty());
        let Some(answer) = answer else { return Ok(offers.last().map(|(_, choice)| *choice)) };
        let started = words.iter().positions(|word| word.starts_with(&answer)).exactly_one().ok();
        if let Some(position) = words.iter().position(|word| *word == answer).or(started) {
            return Ok(Some(offers[position].1));
        }
    }
    Ok(None)
}

pub(crate) fn is_ci() -> bool {
    std::env::var("CI").is_ok_and(|ci| !matches!(ci.as_str(), "" | "0" | "false"))
}

pub(crate) fn is_attended() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// A spinner on a terminal, and one plain line for each step anywhere else.
#[derive(Default)]
pub(crate) struct Progress {
    spinner: Option<ProgressBar>,
    pulling: RefCell<String>,
}

impl Progress {
    pub(crate) fn start() -> Self {
        let spinner = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
        if spinner.is_hidden() || is_ci() {
            return Self::default();
        }
        spinner.set_style(
            ProgressStyle::with_template("{spinner} {elapsed:>4} {wide_msg}").expect("the template is valid"),
        );
        spinner.enable_steady_tick(Duration::from_millis(100));
        Self { spinner: Some(spinner), ..Self::default() }
    }

    /// Shows that a long step is getting on, and is left out of a log.
    pub(crate) fn detail(&self, message: String) {
        if let Some(spinner) = &self.spinner {
            spinner.set_message(message);
        }
    }

    /// A bar on a terminal. A log gets a line only when the download starts.
    pub(crate) fn pull(&self, ImageDownload { image, done, total }: &ImageDownload) {
        const WIDTH: u64 = 24;
        if self.pulling.replace(image.to_string()) != *image {
            self.step(format!("pulling {image}"));
        }
        let filled = (done * WIDTH / total.max(&1)).min(WIDTH) as usize;
        let bar = format!("{:#<filled$}{:.<rest$}", "", "", rest = WIDTH as usize - filled);
        self.detail(one_line(&format!("pulling {image} [{bar}] {} of {}", HumanBytes(*done), HumanBytes(*total))));
    }

    /// Keeps the spinner out of the way of what `print` prints.
    pub(crate) fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.spinner {
            Some(spinner) => spinner.suspend(print),
            None => print(),
        }
    }

    /// `None` at the end of standard input. It waits on a thread of its own, so that Ctrl-C still works.
    pub(crate) async fn read_line(&self) -> Option<String> {
        let ((sender, receiver), spinner) = (tokio::sync::oneshot::channel(), self.spinner.clone());
        spinner.iter().for_each(|spinner| spinner.set_draw_target(ProgressDrawTarget::hidden()));
        std::thread::spawn(move || sender.send(std::io::stdin().lines().next().and_then(Result::ok)));
        let line = receiver.await.ok().flatten();
        spinner.iter().for_each(|spinner| spinner.set_draw_target(ProgressDrawTarget::stderr()));
        line
    }

    pub(crate) fn step(&self, message: impl Display) {
        let message = one_line(&message.to_string());
        match &self.spinner {
            Some(spinner) => spinner.set_message(message),
            None => status(&message),
        }
    }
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
