//! Throwaway repositories, and `breaker` run in them with a cleaned environment.

mod fixture;
mod forge;
mod machine;
mod outcome;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

pub(crate) use fixture::Fixture;
pub(crate) use forge::{Fault, Forge, refusal, remark};
pub(crate) use machine::{Disk, Server, signal, soon, succeeds};
pub(crate) use outcome::Outcome;

/// A folder that holds the repository as `repo`, with room beside it for whatever else a test needs.
pub(crate) struct Repo {
    home: tempfile::TempDir,
}

impl Repo {
    pub(crate) fn empty() -> Self {
        let repo = Self { home: tempfile::tempdir().unwrap() };
        fs::create_dir(repo.path()).unwrap();
        fs::create_dir(repo.beside("tmp")).unwrap();
        repo.git("init --initial-branch=main");
        repo
    }

    /// The `regression` fixture, with its branch `change` checked out.
    pub(crate) fn with_regression() -> Self {
        Fixture::load("regression").repo()
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.home.path().join("repo")
    }

    pub(crate) fn beside(&self, name: &str) -> String {
        self.home.path().join(name).to_str().unwrap().to_owned()
    }

    /// `path` is taken from the repository; `../name` is beside it.
    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path().join(path)).unwrap()
    }

    #[track_caller]
    pub(crate) fn git(&self, arguments: &str) -> String {
        let output = self.program("git").args(shell_words::split(arguments).unwrap()).output().unwrap();
        assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    pub(crate) fn commit(&self, message: &str) {
        self.git("add --all");
        self.git(&format!("commit --allow-empty --message '{message}'"));
    }

    /// Everything that a review must leave alone: the files, the index and the refs.
    pub(crate) fn state(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(self.path()).sort_by_file_name().into_iter();
        let theirs = entries.filter_entry(|entry| !entry.path().ends_with(".git/breaker")).map(Result::unwrap);
        theirs
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap()))
            .collect()
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_breaker"));
        command.args(shell_words::split(arguments).unwrap());
        command
    }

    /// As an ordinary user, who owns what root does.
    pub(crate) fn command_without_root(&self, arguments: &str) -> Command {
        let mut command = self.program("unshare");
        command.args(["--map-user=1000", "--map-group=1000", env!("CARGO_BIN_EXE_breaker")]);
        command.args(shell_words::split(arguments).unwrap()).env("XDG_CACHE_HOME", self.beside("cache"));
        command
    }

    /// With `../home` as its home folder and `../cache` for its cache, and the same toolchains.
    pub(crate) fn in_a_home_of_its_own<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let rustup =
            std::env::var_os("RUSTUP_HOME").map_or(std::env::home_dir().unwrap().join(".rustup"), PathBuf::from);
        command.env("HOME", self.beside("home")).env("RUSTUP_HOME", rustup).env("XDG_CACHE_HOME", self.beside("cache"))
    }

    pub(crate) fn breaker(&self, arguments: &str) -> Outcome {
        self.run(&mut self.command(arguments))
    }

    /// With this on standard input.
    pub(crate) fn typing(&self, arguments: &str, input: &str) -> Outcome {
        self.write("../input", input);
        let output = self.command(arguments).stdin(fs::File::open(self.beside("input")).unwrap()).output().unwrap();
        Outcome::new(&output, self.home.path())
    }

    /// For a run that is meant to change the user's files.
    pub(crate) fn writing(&self, arguments: &str) -> Outcome {
        self.typing(arguments, "")
    }

    /// Also checks that the run left the repository as it was, and no temporary file behind.
    #[track_caller]
    pub(crate) fn run(&self, command: &mut Command) -> Outcome {
        let before = self.state();
        let outcome = Outcome::new(&command.stdin(Stdio::null()).output().unwrap(), self.home.path());
        assert!(before == self.state(), "the repository was changed\n{outcome}");
        assert_eq!(self.leftovers(), [""; 0], "{outcome}");
        outcome
    }

    pub(crate) fn leftovers(&self) -> Vec<String> {
        let names =
            fs::read_dir(self.beside("tmp")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| !name.starts_with("breaker-demo-")).collect()
    }

    /// A `cmd:` model that saves each prompt as `../NAME/ROLE.prompt` and gives the answer for its role, or `others`.
    pub(crate) fn model(&self, name: &str, answers: &[(&str, &Value)], others: &Value) -> String {
        for (role, answer) in answers.iter().chain([&("others", others)]) {
            self.write(&format!("../{name}/{role}"), answer.to_string());
        }
        let script =
            r#"cd "$(dirname "$0")"; cat >> "$BREAKER_ROLE.prompt"; cat "$BREAKER_ROLE" 2>/dev/null || cat others"#;
        // With other answers it is another model, whose answers are not remembered.
        self.write(&format!("../{name}/model.sh"), format!("{script}\n# {}", json!([answers, others])));
        format!("'cmd:sh {}/model.sh'", self.beside(name))
    }

    /// How often the `cmd:` model called `name` was asked in this role.
    pub(crate) fn times_asked(&self, name: &str, role: &str) -> usize {
        let prompts = fs::read_to_string(self.beside(&format!("{name}/{role}.prompt"))).unwrap_or_default();
        prompts.matches("\n# The change\n").count()
    }

    /// A Breaker whose spec persona finds the `regression` fixture's bug.
    pub(crate) fn author(&self) -> String {
        self.model("author", &[("persona:spec", &Fixture::load("regression").candidates())], &json!({"candidates": []}))
    }

    pub(crate) fn judge(&self, category: &str, severity: &str) -> String {
        self.model("judge", &[], &verdict(category, severity))
    }

    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let is_personal = |name: &str| {
            ["BREAKER_", "GIT_", "GITHUB_", "GH_", "CLICOLOR", "ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_", "OLLAMA_"]
                .iter()
                .any(|start| name.starts_with(start))
                || matches!(name, "CI" | "NO_COLOR")
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_personal)) {
            command.env_remove(name);
        }
        // Fixed names and dates give fixed commit ids, which snapshots can hold.
        for role in ["AUTHOR", "COMMITTER"] {
            let identity = [("NAME", "Ann"), ("EMAIL", "ann@example.invalid"), ("DATE", "2020-01-01T00:00:00Z")];
            command.envs(identity.map(|(part, value)| (format!("GIT_{role}_{part}"), value)));
        }
        command.current_dir(self.path()).envs([
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("BREAKER_SANDBOX", "local"),
        ]);
        command
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .env("XDG_CONFIG_HOME", self.beside("config"))
            .env("XDG_DATA_HOME", self.beside("data"))
            .env("TMPDIR", self.beside("tmp"));
        command
    }
}

pub(crate) fn verdict(category: &str, severity: &str) -> Value {
    json!({"category": category, "severity": severity, "cost": "S", "reason": "The docs promise 0 for nobody.", "same_as": null})
}
