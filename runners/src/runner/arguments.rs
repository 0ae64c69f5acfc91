//! Reads the words of a command that starts a runner.

use camino::Utf8Path;

use crate::ecosystem::Argv;

/// The words after the first that names `program`, whatever launcher (`npx`, `uv run`, `python -m`) comes before it.
pub(super) fn arguments_of<'a>(program: &str, words: &'a [String]) -> Option<&'a [String]> {
    let position = words.iter().position(|word| Utf8Path::new(word).file_stem() == Some(program))?;
    Some(&words[position + 1..])
}

/// `start`, then those arguments that change how a test behaves. The rest choose tests or output, and would fight
/// with our own. A listed option that ends in `=` takes a value; one that ends in `*` is a prefix.
pub(super) fn keeping(start: &[&str], arguments: &[String], options: &[&str]) -> Argv {
    let mut kept: Argv = start.iter().map(|word| word.to_string()).collect();
    let mut arguments = arguments.iter().take_while(|word| *word != "--");
    while let Some(word) = arguments.next() {
        let as_prefix = |option: &&str| option.ends_with(['=', '*']) && word.starts_with(option.trim_end_matches('*'));
        if options.contains(&format!("{word}=").as_str()) {
            kept.extend([word].into_iter().chain(arguments.next()).cloned());
        } else if options.contains(&word.as_str()) || options.iter().any(as_prefix) {
            kept.push(word.clone());
        }
    }
    kept
}
