//! What a repository's CI workflows say about how it is tested. They are read as hints.

use itertools::Itertools;
use serde_json::Value;

use super::tree::Tree;

const GITHUB: &str = ".github/workflows";
const OTHERS: &[&str] = &[".gitlab-ci.yml", ".circleci/config.yml"];

/// Each job of each workflow.
pub(crate) fn jobs(tree: &Tree) -> Vec<CiJob> {
    let github = tree.names(GITHUB).into_iter().map(|name| format!("{GITHUB}/{name}"));
    let texts = github.chain(OTHERS.iter().map(ToString::to_string)).filter_map(|path| tree.text(path));
    let workflows = texts.filter_map(|text| serde_saphyr::from_str::<Value>(&text).ok());
    let jobs = workflows.filter_map(|workflow| workflow.get("jobs").unwrap_or(&workflow).as_object().cloned());
    jobs.flatten().map(|(_, job)| CiJob(job)).collect()
}

/// What the first job that runs `runner` does beforehand to make folders and files, such as `cp .env.example .env`.
pub(crate) fn file_commands(tree: &Tree, runner: &[String]) -> Vec<String> {
    let is_plain = |word: &String| !word.starts_with(['/', '~']) && !word.contains(['$', '`', '>', '<', '*']);
    let makes_files = |words: &&Vec<String>| {
        words.first().is_some_and(|program| matches!(program.as_str(), "mkdir" | "cp" | "touch"))
            && words.iter().all(is_plain)
    };
    let name = runner.iter().find(|word| *word != "python" && !word.starts_with('-'));
    let runs_tests = |words: &Vec<String>| {
        words.iter().any(|word| word == "test" || Some(word) == name) && !words.iter().any(|word| word == "install")
    };
    // A job that checks another repository out has this one in a folder.
    let is_at_the_root = |job: &CiJob| ["working-directory", "repository"].iter().all(|key| job.values(key).is_empty());
    let before = jobs(tree).into_iter().filter(is_at_the_root).find_map(|job| {
        let commands = job.commands();
        Some(commands[..commands.iter().position(runs_tests)?].to_vec())
    });
    let before = before.iter().flatten().take_while(|words| words.first().is_none_or(|program| program != "cd"));
    before.filter(makes_files).map(shell_words::join).collect()
}

pub(crate) struct CiJob(Value);

impl CiJob {
    /// Every text or number that stands under `key`, however deep.
    pub(crate) fn values(&self, key: &str) -> Vec<String> {
        let mut found = Vec::new();
        collect(&self.0, Some(key), &mut found);
        found
    }

    /// The words of each simple command in its scripts.
    pub(crate) fn commands(&self) -> Vec<Vec<String>> {
        let scripts = ["before_script", "script", "run"].into_iter().flat_map(|key| self.values(key));
        let lines = scripts.flat_map(|script| script.replace("\\\n", " ").lines().map(str::to_owned).collect_vec());
        let commands = |words: Vec<String>| {
            words.split(|word| matches!(word.as_str(), "&&" | "||" | ";" | "|")).map(<[_]>::to_vec).collect_vec()
        };
        lines.filter_map(|line| shell_words::split(&line).ok()).flat_map(commands).collect()
    }
}

/// With no key to look for, everything counts.
fn collect(value: &Value, key: Option<&str>, found: &mut Vec<String>) {
    match value {
        Value::Object(entries) => {
            entries.iter().for_each(|(name, value)| collect(value, key.filter(|key| key != name), found));
        }
        Value::Array(items) => items.iter().for_each(|item| collect(item, key, found)),
        Value::String(text) if key.is_none() => found.push(text.clone()),
        Value::Number(number) if key.is_none() => found.push(number.to_string()),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::tree::folder::scratch_folder;

    #[test]
    fn only_files_that_are_made_in_the_repository_before_the_tests_count() {
        let (_scratch, tree) = scratch_folder(&[]);
        let script = "[pip install pytest, mkdir data, cp a $HOME, mkdir /data, cp .env.ci .env, pytest, mkdir late]";
        tree.write(".gitlab-ci.yml", format!("other:\n  repository: a/b\n  script: [cp a b, pytest]\ndocs:\n  script: [mkdir site]\nunit:\n  script: {script}")).unwrap();
        assert_eq!(file_commands(&tree, &["pytest".to_owned()]), ["mkdir data", "cp .env.ci .env"]);
    }

    #[test]
    fn commands_and_values_are_found_in_each_job() {
        let (_scratch, tree) = scratch_folder(&[]);
        let workflow = "\u{feff}on: push\r\njobs:\r\n  test:\r\n    strategy: { matrix: { version: ['3.10', 22] } }\r\n    \
                        steps:\r\n      - run: |\r\n          pip install \\\r\n            'a b' && pytest\r\n";
        tree.write(".github/workflows/ci.yml", workflow).unwrap();
        tree.write(".github/workflows/broken.yml", "jobs: [").unwrap();
        let [job] = &jobs(&tree)[..] else { panic!("one job is readable") };
        assert_eq!(job.values("version"), ["3.10", "22"]);
        assert_eq!(job.commands(), [vec!["pip", "install", "a b"], vec!["pytest"]]);
    }
}
