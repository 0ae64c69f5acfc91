//! Asks the user, who answers with a line on standard input.

use std::io::Write;

use itertools::Itertools;

use crate::progress::PausedSpinner;
use crate::terminal::{is_attended, one_line};

/// `None` at the end of standard input. It waits on a thread of its own, so that Ctrl-C still works.
pub(crate) async fn read_line() -> Option<String> {
    let _paused = PausedSpinner::new();
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next().and_then(Result::ok)));
    receiver.await.ok().flatten()
}

/// `None` if nobody is there to answer.
pub(crate) async fn ask(question: &str) -> Option<String> {
    if !is_attended() {
        return None;
    }
    let _paused = PausedSpinner::new();
    write!(std::io::stderr(), "{}: ", one_line(question)).ok()?;
    read_line().await
}

/// `None` if nobody is there to answer.
pub(crate) async fn confirm(question: &str) -> Option<bool> {
    let answer = ask(&format!("{question} [y/N]")).await?;
    Some(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Asks until the answer is one of the offers, or starts only one. No answer is the last. `None` if nobody is there.
pub(crate) async fn choose<T: Copy>(question: &str, offers: &[(impl AsRef<str>, T)]) -> Option<T> {
    let words: Vec<&str> = offers.iter().map(|(word, _)| word.as_ref()).collect();
    loop {
        let answer = ask(&format!("{question} [{}]", words.join(", "))).await?.trim().to_lowercase();
        if answer.is_empty() {
            return offers.last().map(|(_, choice)| *choice);
        }
        let started = words.iter().positions(|word| word.starts_with(&answer)).exactly_one().ok();
        if let Some(position) = words.iter().position(|word| *word == answer).or(started) {
            return Some(offers[position].1);
        }
    }
}
