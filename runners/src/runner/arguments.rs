//! Reads the words of a command that starts a runner.
//!
//! Every option is kept unless it is known to be in the way, since only the project knows what its tests need.

use camino::Utf8Path;

use crate::words::Argv;

/// What must be known of a runner's options. Each is a list of names with spaces between. `*` ends a prefix.
#[derive(Clone, Copy)]
pub(crate) struct RunnerOptions {
    /// They choose tests or output, watch, measure coverage or start workers, and so would fight with our own.
    pub in_the_way: &'static str,
    /// Known to be needed. The next word is the value, even if it looks like a choice of tests.
    pub with_value: &'static str,
    /// Known to be needed, and followed by no value. With `*`, no unknown option takes one either.
    pub flags: &'static str,
}

impl RunnerOptions {
    /// For a runner that is started through a harness of ours, or whose options all choose tests.
    pub(crate) const NONE: Self = Self { in_the_way: "*", with_value: "", flags: "" };
}

/// The words that start a runner, in their usual spelling, and those that followed.
pub(crate) struct RunnerCommand {
    pub start: Argv,
    pub arguments: Argv,
    pub options: RunnerOptions,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct KeptOptions {
    /// The start, and every option that is not in the way.
    pub all: Argv,
    /// The start, and only the options that are known to be needed.
    pub known: Argv,
    /// The files, folders and patterns that it names as its tests.
    pub chosen: Vec<String>,
}

impl RunnerCommand {
    /// `chooses_tests` tells a choice of tests from the value of an unknown option.
    pub(crate) fn sort(&self, chooses_tests: impl Fn(&str) -> bool) -> KeptOptions {
        let RunnerOptions { in_the_way, with_value, flags } = self.options;
        let mut sorted = KeptOptions { all: self.start.clone(), known: self.start.clone(), chosen: Vec::new() };
        let mut words = self.arguments.iter().take_while(|word| !ends_the_options(word)).peekable();
        while let Some(word) = words.next() {
            let (name, has_value) = word.split_once('=').map_or((word.as_str(), false), |(name, _)| (name, true));
            let is_in = |list: &str| list.split(' ').any(|known| known != "*" && is_named(name, known));
            let may_be_a_value =
                |next: &&String| !next.starts_with('-') && !self.start.contains(next) && !is_listed(next, in_the_way);
            if !word.starts_with('-') {
                sorted.chosen.extend(chooses_tests(word).then(|| word.clone()));
            } else if is_in(with_value) || is_in(flags) {
                let value = words.next_if(|_| !has_value && is_in(with_value));
                sorted.all.extend([word].into_iter().chain(value).cloned());
                sorted.known.extend([word].into_iter().chain(value).cloned());
            } else if !is_listed(name, in_the_way) {
                let takes_one = !has_value && !is_listed(name, flags) && !name.starts_with("--no-");
                let value = words.next_if(|next| takes_one && may_be_a_value(next) && !chooses_tests(next));
                sorted.all.extend([word].into_iter().chain(value).cloned());
            }
        }
        sorted
    }
}

/// What follows is for the tests' own program, or is the shell's.
fn ends_the_options(word: &str) -> bool {
    matches!(word, "--" | "-args" | "&") || word.trim_start_matches(['1', '2', '&']).starts_with(['>', '<'])
}

pub(crate) fn is_listed(name: &str, list: &str) -> bool {
    list.split(' ').any(|known| is_named(name, known))
}

fn is_named(name: &str, known: &str) -> bool {
    known.strip_suffix('*').map_or(name == known, |start| name.starts_with(start))
}

/// The words after the first that names `program`, whatever launcher (`npx`, `uv run`, `python -m`) comes before it.
pub(crate) fn arguments_of<'a>(program: &str, words: &'a [String]) -> Option<&'a [String]> {
    let position = words.iter().position(|word| Utf8Path::new(word).file_stem() == Some(program))?;
    Some(&words[position + 1..])
}

/// The words after `program test`.
pub(crate) fn arguments_of_test<'a>(program: &str, words: &'a [String]) -> Option<&'a [String]> {
    arguments_of(program, words)?.split_first().filter(|(first, _)| *first == "test").map(|(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPTIONS: RunnerOptions =
        RunnerOptions { in_the_way: "--cov* -n* watch", with_value: "--require", flags: "--fast" };

    #[track_caller]
    fn check(typed: &str, all: &str, known: &str, chosen: &str) {
        let words = |text: &str| text.split_whitespace().map(String::from).collect();
        let sorted = RunnerCommand { start: words("run"), arguments: words(typed), options: OPTIONS }
            .sort(|word| word.starts_with("test"));
        assert_eq!(sorted, KeptOptions { all: words(all), known: words(known), chosen: words(chosen) });
    }

    #[test]
    fn only_what_is_in_the_way_is_dropped() {
        check("--cov src -n4 --odd 3 --new=x filter", "run --odd 3 --new=x", "run", "");
        check("--odd watch --other run --no-cache filter", "run --odd --other --no-cache", "run", "");
        check("--odd -- --more", "run --odd", "run", "");
        check("--odd >log 2>&1", "run --odd", "run", "");
    }

    #[test]
    fn a_choice_of_tests_is_told_from_a_value() {
        let needed = "run --require test/env --fast";
        check("--require test/env --fast filter --odd test/unit", &format!("{needed} --odd"), needed, "test/unit");
    }
}
