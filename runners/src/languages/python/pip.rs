//! Reads what is written for pip: requirements files, and the arguments of `pip install`.

use camino::Utf8Path;
use regex::regex;

use super::need::{Need, extras_of, name_of, path_from};
use crate::files::Tree;

/// Each is followed by a word that is no requirement.
const OPTIONS_WITH_A_VALUE: &str = "-i --index-url --extra-index-url -f --find-links --no-binary --only-binary -t \
    --target --prefix --root --src --python -p --upgrade-strategy --progress-bar --cache-dir --timeout --retries \
    --trusted-host --resolution --prerelease -C --config-settings --index --default-index --index-strategy \
    --use-feature --use-deprecated --exists-action --platform --python-version --upgrade-package -P --log --report";

/// `dir` is where pip would be run. Folders start there, and other files start beside this one.
pub(super) fn in_file(tree: &Tree, dir: &Utf8Path, file: &Utf8Path) -> Vec<Need> {
    let text = tree.text(file).unwrap_or_default().replace("\\\n", " ");
    text.lines().flat_map(|line| in_line(line, dir, file.parent().unwrap_or(dir))).collect()
}

pub(super) fn in_line(line: &str, dir: &Utf8Path, files_dir: &Utf8Path) -> Vec<Need> {
    let line = regex!(r"(^|\s)#.*").replace(line, "");
    match line.trim() {
        options if options.starts_with('-') => {
            in_arguments(&shell_words::split(options).unwrap_or_default(), dir, files_dir)
        }
        requirement => in_requirement(requirement.split(" --").next().unwrap_or_default().trim(), dir),
    }
}

pub(super) fn in_arguments(words: &[String], dir: &Utf8Path, files_dir: &Utf8Path) -> Vec<Need> {
    let (mut words, mut needs) = (words.iter().map(String::as_str), Vec::new());
    while let Some(word) = words.next() {
        let (option, attached) = match word.split_once('=') {
            Some((option, value)) if word.starts_with("--") => (option, value),
            // `-Ur FILE` is two options.
            _ if word.starts_with('-') && !word.starts_with("--") => {
                let letters = word[1..].trim_start_matches(['U', 'q', 'v']);
                let (letter, value) = letters.split_at_checked(1).unwrap_or_default();
                (["-r", "-c", "-e"].into_iter().find(|option| option[1..] == *letter).unwrap_or(word), value)
            }
            _ => (word, ""),
        };
        let mut value =
            || Some(attached).filter(|value| !value.is_empty()).or_else(|| words.next()).unwrap_or_default();
        match option {
            "-r" | "--requirement" | "--requirements" => needs.extend(path_from(files_dir, value()).map(Need::File)),
            "-c" | "--constraint" => needs.extend(path_from(files_dir, value()).map(Need::Constraints)),
            "-e" | "--editable" => needs.extend(in_requirement(value(), dir)),
            "--group" => needs.push(Need::Group(dir.to_owned(), name_of(value()))),
            _ if OPTIONS_WITH_A_VALUE.split(' ').any(|known| known == option) => _ = value(),
            _ if option.starts_with('-') => {}
            _ => needs.extend(in_requirement(word, dir)),
        }
    }
    needs
}

fn in_requirement(text: &str, dir: &Utf8Path) -> Vec<Need> {
    let path = text.split(['[', ';', '#']).next().unwrap_or_default().trim();
    let path = path.strip_prefix("file:").filter(|path| !path.starts_with('/')).unwrap_or(path);
    let is_folder = (path.starts_with('.') || path.contains('/')) && !path.contains([':', '@']);
    match path_from(dir, path).filter(|_| is_folder) {
        Some(folder) => {
            let extras = extras_of(text).map(|extra| Need::Extra(folder.clone(), extra));
            [Need::Folder(folder.clone())].into_iter().chain(extras).collect()
        }
        None if text.is_empty() => Vec::new(),
        None => vec![Need::Package(text.to_owned())],
    }
}
