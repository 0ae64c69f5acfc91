//! `review`, `fix` and `ask`, with scripted models.

mod applying;
mod asking;
mod checking;
mod converging;
mod opinions;
mod proving;
mod stepping;
mod unread;

use serde_json::{Value, json};

use crate::support::{Outcome, Repo};

const NOTES: &str = "Heading\none\ntwo\nthree\nfour\n";
/// Words that `NOTES` has, and the `regression` fixture too.
const QUOTES: [(&str, &str); 2] = [("Heading", "notes.txt"), ("pub fn share", "src/lib.rs")];

/// A `cmd:` model. The first rule that fits gives the answer.
#[derive(Default, Clone)]
struct Script(Vec<(String, String)>);

impl Script {
    /// `when` is a shell pattern for `ROLE ROUND TASK`, where the task is the prompt without the material.
    fn on(self, when: &str, answer: &Value) -> Self {
        self.doing(when, &format!("printf %s {}", shell_words::quote(&answer.to_string())))
    }

    fn doing(mut self, when: &str, command: &str) -> Self {
        self.0.push((when.replace(' ', "\\ ").replace('"', "\\\"") + "*", command.to_owned()));
        self
    }

    fn finds(self, round: usize, opinions: &[Value]) -> Self {
        self.on(&format!("finder:* {round} "), &json!({"summary": "Some doubts.", "opinions": opinions}))
    }

    /// Whatever no rule covers is found sound, held to be valid, and skipped.
    fn save(self, repo: &Repo) -> String {
        let is_code = repo.path().join("src").exists();
        let retro =
            json!({"cause": "weak-fixes", "rating": "partly", "ids": ["O1"], "reason": "It keeps coming back."});
        let explanation = json!({"background": "Long ago", "timeline": ["T0 it starts"], "expected": "a", "actual": "b", "direction": "c"});
        let all = self
            .on("finder:", &json!({"summary": "Sound.", "opinions": []}))
            .on("lens:", &vote(true, QUOTES[usize::from(is_code)]))
            .on("fixer", &json!({"action": "skipped", "note": "It is meant so."}))
            .on("recheck", &json!({"holds": true, "reason": "Still so."}))
            .on("retro", &retro)
            .on("explain", &explanation);
        let rules: String = all.0.iter().map(|(when, command)| format!("{when}) {command} ;;\n")).collect();
        let start = r#"cd "$(dirname "$0")"; prompt=$(cat); printf '%s\n' "$prompt" >>"$BREAKER_ROLE.$BREAKER_ROUND"
echo "$BREAKER_ROLE $BREAKER_ROUND $BREAKER_EFFORT" >>log
task=$(printf %s "$prompt" | sed -n '/^# \(Your task\|A question\|Two answers\)/,$p')"#;
        repo.write(
            "../model/model.sh",
            format!("{start}\ncase \"$BREAKER_ROLE $BREAKER_ROUND $task\" in\n{rules}*) exit 9 ;;\nesac\n"),
        );
        format!("'cmd:sh {}'", repo.beside("model/model.sh"))
    }
}

/// A folder with `notes.txt`, and no git.
fn notes() -> Repo {
    let repo = Repo::empty();
    std::fs::remove_dir_all(repo.path().join(".git")).unwrap();
    repo.write("notes.txt", NOTES);
    repo
}

fn opinion(title: &str, line: u32, severity: &str) -> Value {
    json!({"title": title, "file": "notes.txt", "line": line, "severity": severity, "cause": "Haste."})
}

fn about_share(title: &str) -> Value {
    json!({"title": title, "file": "src/lib.rs", "line": 3, "severity": "high", "testable": "spec"})
}

fn vote(valid: bool, (quote, source): (&str, &str)) -> Value {
    json!({"valid": valid, "reason": if valid { "It is so." } else { "Nobody does that." }, "quote": quote, "source": source})
}

fn edits(edits: &[(&str, Option<&str>, &str)]) -> Value {
    let edits: Vec<_> = edits.iter().map(|(file, old, new)| json!({"file": file, "old": old, "new": new})).collect();
    json!({"action": "fixed", "layer": "code", "note": "Mended.", "edits": edits})
}

fn replace(old: &str, new: &str) -> Value {
    edits(&[("notes.txt", Some(old), new)])
}

/// Every prompt that the role was given in that round.
fn prompts(repo: &Repo, role: &str, round: usize) -> String {
    std::fs::read_to_string(repo.beside(&format!("model/{role}.{round}"))).unwrap_or_default()
}

fn times_asked(repo: &Repo, role: &str) -> usize {
    repo.read("../model/log").lines().filter(|line| line.starts_with(role)).count()
}

/// `fix`, with the one script in every role and its record in `../run`.
fn fix_command(repo: &Repo, script: Script, options: &str) -> String {
    let model = script.save(repo);
    format!("fix --reviewer {model} --fixer {model} --out ../run --format json {options}")
}

fn fix(repo: &Repo, script: Script, options: &str) -> Outcome {
    let command = fix_command(repo, script, options);
    if options.contains("--apply") { repo.writing(&command) } else { repo.breaker(&command) }
}

/// The values of one key in a list of the report, such as `"O1 O2"`.
fn column(report: &Value, list: &str, key: &str) -> String {
    let cell = |item: &Value| item[key].as_str().map_or(item[key].to_string(), str::to_owned);
    report[list].as_array().unwrap().iter().map(cell).collect::<Vec<_>>().join(" ")
}
