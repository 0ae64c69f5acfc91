//! The user's repository, through the `git` program, which already has their credentials.
//!
//! A review changes no file, index or ref of theirs. The objects that it needs to add, for uncommitted work and pull
//! requests, go to a store of breaker's own, which git's garbage collection leaves alone.

mod ancestry;
mod diff;
mod log;
mod overlay;
mod stand_in;
mod stream;
mod submodules;
mod trees;
mod uncommitted;
mod worktree;

use std::process::{Command, Stdio};

use breaker_runners::decode;
use camino::{Utf8Path, Utf8PathBuf};

pub(crate) use self::log::CommitFacts;
pub(crate) use self::overlay::FileEdits;
pub(crate) use self::uncommitted::UncommittedFiles;
use crate::exit::{Fatal, usage};

/// Nothing that we do is a reason to run the repository's programs or to tidy it.
const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.writeCommitGraph=false",
];
const MAX_COMMIT_MESSAGES: usize = 50;

pub(crate) struct Repository {
    pub root: Utf8PathBuf,
    /// Breaker's folder under the git directory.
    pub private: Utf8PathBuf,
    objects: Utf8PathBuf,
    index: Utf8PathBuf,
}

impl Repository {
    pub(crate) fn discover(dir: &Utf8Path) -> Result<Self, Fatal> {
        let mut command = Command::new("git");
        command.current_dir(dir).args(["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"]);
        let output = command.args(["--git-path", "objects", "--git-path", "index"]).output();
        let output = output.map_err(|error| Fatal::cannot("run git", format!("{error}. Install git 2.31 or later")))?;
        match decode(&output.stdout).lines().collect::<Vec<_>>()[..] {
            [root, git_dir, objects, index] if output.status.success() => Ok(Self {
                root: root.into(),
                private: Utf8Path::new(git_dir).join("breaker"),
                objects: objects.into(),
                index: index.into(),
            }),
            _ => usage!("run breaker inside a git working tree, or try `breaker demo` ({})", complaint(&output.stderr)),
        }
    }

    /// Git's name for this working tree, unless it is the repository's first.
    pub(crate) fn worktree_name(&self) -> Option<&str> {
        self.index.parent()?.strip_prefix(self.private.with_file_name("worktrees")).ok().map(Utf8Path::as_str)
    }

    fn store(&self) -> Utf8PathBuf {
        self.private.join("objects")
    }

    fn create_store(&self) -> Result<(), Fatal> {
        std::fs::create_dir_all(self.store()).map_err(|error| Fatal::cannot(format!("create {}", self.store()), error))
    }

    fn git(&self, arguments: &[&str]) -> Command {
        self.git_with(&[], arguments)
    }

    /// Git also finds the objects in `stores`.
    fn git_with(&self, stores: &[std::path::PathBuf], arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_LITERAL_PATHSPECS", "1");
        let mut alternates = stores.iter().map(|store| store.to_string_lossy()).collect::<Vec<_>>();
        if self.store().is_dir() {
            command.env("GIT_OBJECT_DIRECTORY", self.store());
            alternates.push(self.objects.as_str().into());
        }
        if !alternates.is_empty() {
            // Quoted, because a colon would split the path.
            let quoted =
                alternates.iter().map(|store| format!("\"{}\"", store.replace('\\', r"\\").replace('"', "\\\"")));
            command.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted.collect::<Vec<_>>().join(":"));
        }
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command
    }

    /// The trimmed answer, or `None` if git says no.
    fn query(&self, arguments: &[&str]) -> Option<String> {
        output(&mut self.git(arguments), "").ok().map(|bytes| decode(&bytes).trim().to_owned())
    }

    pub(crate) fn commit(&self, revision: &str) -> Option<String> {
        self.peeled(revision, "commit")
    }

    pub(crate) fn tree(&self, revision: &str) -> Option<String> {
        self.peeled(revision, "tree")
    }

    fn peeled(&self, revision: &str, kind: &str) -> Option<String> {
        self.query(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{{kind}}}")])
    }

    pub(crate) fn current_branch(&self) -> Option<String> {
        self.query(&["symbolic-ref", "--quiet", "--short", "HEAD"])
    }

    /// Its name and its commit. A checkout made by CI often has only the remote's copy of it.
    pub(crate) fn default_branch(&self) -> Option<(String, String)> {
        let announced = self.query(&["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]);
        let usual = ["heads/main", "heads/master", "remotes/origin/main", "remotes/origin/master"]
            .map(|name| format!("refs/{name}"));
        announced
            .into_iter()
            .chain(usual)
            .find_map(|name| Some((name.splitn(3, '/').last()?.to_owned(), self.commit(&name)?)))
    }

    /// Whoever is at work here.
    pub(crate) fn user_name(&self) -> String {
        let [actor, login] = ["GITHUB_ACTOR", "USER"].map(breaker_models::env_variable);
        let named =
            self.query(&["var", "GIT_AUTHOR_IDENT"]).and_then(|ident| Some(ident.split_once(" <")?.0.to_owned()));
        actor.or(named).or(login).unwrap_or("an unnamed user".to_owned())
    }

    pub(crate) fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.query(&["merge-base", one, other])
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.query(&["rev-parse", "--is-shallow-repository"]).as_deref() == Some("true")
    }

    /// The newest ones, oldest first.
    pub(crate) fn commit_messages(&self, base: &str, head: &str) -> Vec<String> {
        let (limit, range) = (format!("--max-count={MAX_COMMIT_MESSAGES}"), format!("{base}..{head}"));
        let log = self.query(&[
            "log",
            "-z",
            "--reverse",
            "--no-merges",
            "--no-show-signature",
            "--format=%B",
            &limit,
            &range,
            "--",
        ]);
        log.unwrap_or_default()
            .split('\0')
            .map(str::trim)
            .filter(|message| !message.is_empty())
            .map(str::to_owned)
            .collect()
    }

    pub(crate) fn file(&self, tree: &str, path: &str) -> Option<String> {
        self.bytes(tree, path).map(|bytes| decode(&bytes))
    }

    pub(crate) fn bytes(&self, tree: &str, path: &str) -> Option<Vec<u8>> {
        output(&mut self.git(&["cat-file", "blob", &format!("{tree}:{path}")]), "").ok()
    }

    /// Each remote's name and address, as the user wrote it.
    pub(crate) fn remotes(&self) -> Vec<(String, String)> {
        let settings = self.query(&["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
        let remote = |line: &str| {
            line.strip_prefix("remote.")?.split_once(".url ").map(|(name, url)| (name.to_owned(), url.to_owned()))
        };
        settings.lines().filter_map(remote).collect()
    }

    /// Fetches refs without naming them locally, and returns the commit that each is at on the remote.
    pub(crate) fn fetch<const N: usize>(&self, remote: &str, refs: [&str; N]) -> Result<[Option<String>; N], Fatal> {
        self.create_store()?;
        let action = format!("fetch from {remote}");
        let listing = decode(&output(self.git(&["ls-remote", "--", remote]).args(refs), &action)?);
        let find =
            |name: &str| listing.lines().filter_map(|line| line.split_once('\t')).find(|(_, listed)| *listed == name);
        let commits = refs.map(|name| find(name).map(|(commit, _)| commit.to_owned()));
        let missing: Vec<_> = refs
            .iter()
            .zip(&commits)
            .filter(|(_, commit)| commit.as_ref().is_some_and(|commit| self.commit(commit).is_none()))
            .collect();
        if !missing.is_empty() {
            let options = [
                "fetch",
                "--quiet",
                "--refmap=",
                "--no-tags",
                "--no-prune",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--",
                remote,
            ];
            output(self.git(&options).args(missing.iter().map(|(name, _)| name)), &action)?;
        }
        Ok(commits)
    }
}

fn output(command: &mut Command, action: &str) -> Result<Vec<u8>, Fatal> {
    match command.output() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(Fatal::cannot(action, complaint(&output.stderr))),
        Err(error) => Err(Fatal::cannot(action, error)),
    }
}

fn complaint(stderr: &[u8]) -> String {
    format!("git says: {}", decode(stderr).trim().trim_start_matches("fatal: "))
}
