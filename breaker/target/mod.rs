//! What the user asked to review, resolved to the two sides of a change.

mod ancestry;
mod secrets;
mod snapshot;

use breaker_change::Document;
use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;
use serde::{Deserialize, Serialize};

pub(crate) use self::ancestry::{HistoryPosition, WorkAncestry};
pub(crate) use self::secrets::learn_secrets;
use self::snapshot::PULL_REQUEST;
pub(crate) use self::snapshot::Snapshot;
use crate::exit::{Fatal, usage};
use crate::git::Repository;
use crate::github::{GitHub, PullRequest, RemoteAddress, queued_pull_request};
use crate::terminal;

const FORMS: &str = "A target is an existing path, a pull request (42, #42, PR-42 or its URL), a range (A..B or A...B), \
                     or a local or origin/ branch. With none, breaker reviews your work on this branch";

/// What the user named, and said that it is for.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct TargetChoice {
    pub target: Option<String>,
    pub base: Option<String>,
    pub uncommitted: bool,
    pub why: Option<String>,
    pub spec: Vec<Utf8PathBuf>,
}

/// A snapshot, with what its author says of it.
pub(crate) struct Target {
    pub snapshot: Snapshot,
    /// The tip of the branch that the change is meant for. Its settings are the ones to trust.
    pub destination: String,
    pub commit_messages: Vec<String>,
    /// The pull request's title and description.
    pub pull_request_text: Option<String>,
    pub issues: Vec<Document>,
}

/// A revision as it was named, and its commit.
type NamedCommit = (String, String);

impl Target {
    /// `dir` is where the user stands.
    pub(crate) async fn resolve(
        repository: &Repository,
        dir: &Utf8Path,
        arguments: &TargetChoice,
    ) -> Result<Self, Fatal> {
        let base = arguments.base.as_deref().map(|name| named(repository, name)).transpose()?;
        let Some(text) = arguments.target.as_deref() else {
            let mut target = Self::of_worktree(repository, None, base, arguments.uncommitted)?;
            target.snapshot.branch = repository.current_branch();
            return Ok(target);
        };
        if let Some(path) = dir.join(text).canonicalize_utf8().ok().filter(|_| !text.is_empty()) {
            let Ok(inside) = path.strip_prefix(&repository.root) else {
                usage!("{text} is outside the repository at {}", repository.root)
            };
            return Self::of_worktree(
                repository,
                Some(inside.as_str()).filter(|path| !path.is_empty()),
                base,
                arguments.uncommitted,
            );
        }
        if arguments.uncommitted {
            usage!("--uncommitted goes with a path or with no target, and {text:?} is not a path");
        }
        if let Some((address, number)) = pull_request_in(text) {
            let mut target = Self::of_pull_request(repository, address.as_ref(), number, base).await?;
            target.snapshot.has_own_base = arguments.base.is_some();
            return Ok(target);
        }
        if let Some((from, to)) =
            text.split_once("...").or(text.split_once("..")).filter(|(_, to)| !to.starts_with('/'))
        {
            if base.is_some() {
                usage!("a range names its own base; leave out --base");
            }
            let [from, to] = [from, to].map(|end| named(repository, if end.is_empty() { "HEAD" } else { end }));
            let (from, (name, to)) = (from?, to?);
            let mut target = Self::between(repository, text.to_owned(), &from, &to)?;
            // A hook names the commit that it pushes, which is another each time.
            let current = repository.current_branch().filter(|_| repository.commit("HEAD").as_ref() == Some(&to));
            let named = Some(name).filter(|name| repository.commit(&format!("refs/heads/{name}")) == Some(to));
            if let Some(branch) = named.or(current) {
                target.snapshot.line_of_work = branch;
            }
            if let Some(number) = queued_pull_request() {
                // Without its author's words, the Judge would take a deliberate change for a defect.
                let github = GitHub::locate(repository, None)?;
                target.take_intent_from(&github, github.pull_request(number).await?).await;
            }
            return Ok(target);
        }
        Self::of_branch(repository, text, base)
    }

    /// A commit against its first parent, which for a merge is all that it brought in.
    pub(crate) fn of_merged_change(repository: &Repository, commit: &str) -> Result<Self, Fatal> {
        let parent = named(repository, &format!("{commit}^"))?;
        let mut target = Self::between(repository, format!("the merged change {commit:.8}"), &parent, commit)?;
        // A merge's own message most often has the title of its pull request.
        target.commit_messages.extend(repository.merge_message(commit));
        Ok(target)
    }

    fn of_worktree(
        repository: &Repository,
        path: Option<&str>,
        base: Option<NamedCommit>,
        uncommitted: bool,
    ) -> Result<Self, Fatal> {
        let Some(head) = repository.commit("HEAD") else {
            usage!("this repository has no commit yet, so there is nothing to compare with; make one first")
        };
        let base = if uncommitted { ("HEAD".to_owned(), head.clone()) } else { or_default_branch(repository, base)? };
        let (tree, mut files) = repository.read_worktree()?;
        let path = path.map(|path| repository.up_to_submodule(&tree, path.into()).as_str());
        let changed_tree = Some(tree).filter(|tree| repository.tree(&head).as_ref() != Some(tree));
        let branch = repository.current_branch().unwrap_or("HEAD".to_owned());
        let work = match changed_tree {
            _ if uncommitted => "uncommitted work".to_owned(),
            Some(_) => format!("{branch} with uncommitted work, against {}", base.0),
            None => format!("{branch}, against {}", base.0),
        };
        let mut target =
            Self::between(repository, path.map_or(work.clone(), |path| format!("{path} in {work}")), &base, &head)?;
        if let Some(tree) = changed_tree {
            repository.keep(&tree, &head)?;
            files.release_those_named(repository, &target.snapshot.base, &tree)?;
            (target.snapshot.head, target.snapshot.commit) = (tree, Some(head));
        }
        target.snapshot.uncommitted = files;
        target.snapshot.path = path.map(str::to_owned);
        target.snapshot.line_of_work = branch;
        Ok(target)
    }

    fn of_branch(repository: &Repository, name: &str, base: Option<NamedCommit>) -> Result<Self, Fatal> {
        let is_plain_name = !name.contains(['~', '^', ':', '{']);
        let mut places = ["refs/heads", "refs/remotes", "refs/remotes/origin"].into_iter().filter(|_| is_plain_name);
        let Some(head) = places.find_map(|place| repository.commit(&format!("{place}/{name}"))) else {
            usage!("{name:?} is not a target. {FORMS}")
        };
        if repository.has_uncommitted_work() {
            terminal::warning("uncommitted work is left out; run breaker with no target to include it");
        }
        let base = or_default_branch(repository, base)?;
        let mut target = Self::between(repository, format!("{name}, against {}", base.0), &base, &head)?;
        let mut remotes = repository.remotes().into_iter();
        let on_remote = remotes.find_map(|(remote, _)| name.strip_prefix(&format!("{remote}/")));
        target.snapshot.branch = Some(on_remote.unwrap_or(name).to_owned());
        target.snapshot.line_of_work = on_remote.unwrap_or(name).to_owned();
        Ok(target)
    }

    pub(crate) async fn of_pull_request(
        repository: &Repository,
        address: Option<&RemoteAddress>,
        number: u64,
        base: Option<NamedCommit>,
    ) -> Result<Self, Fatal> {
        let github = GitHub::locate(repository, address)?;
        let pull = github.pull_request(number).await?;
        let (head_ref, base_ref) = (format!("refs/pull/{number}/head"), format!("refs/heads/{}", pull.base.r#ref));
        let [head, tip] = repository.fetch(&github.remote, [&head_ref, &base_ref])?;
        let Some(head) = head.filter(|head| *head == pull.head.sha) else {
            let problem =
                format!("GitHub says that it is at {}, and the remote {} does not", pull.head.sha, github.remote);
            return Err(Fatal::cannot(
                format!("fetch pull request {number}"),
                format!("{problem}. If it was just pushed to, try again"),
            ));
        };
        // Once it is merged, the branch contains the head, and only GitHub remembers where the branch was.
        let unmerged_tip = tip.filter(|tip| repository.merge_base(tip, &head).as_ref() != Some(&head));
        let Some(base) = base
            .or(unmerged_tip.or_else(|| repository.commit(&pull.base.sha)).map(|tip| (pull.base.r#ref.clone(), tip)))
        else {
            usage!(
                "the base of pull request {number}, {}, is not here; fetch it with `git fetch {} {}`",
                pull.base.r#ref,
                github.remote,
                pull.base.sha
            );
        };
        let mut target =
            Self::between(repository, format!("PR-{number} {:?}, against {}", pull.title, base.0), &base, &head)?;
        (target.snapshot.pull_request, target.snapshot.slug) = (Some(number), Some(github.slug().to_owned()));
        target.snapshot.line_of_work = format!("{PULL_REQUEST}{number}");
        target.take_intent_from(&github, pull).await;
        Ok(target)
    }

    async fn take_intent_from(&mut self, github: &GitHub, pull: PullRequest) {
        let text = format!("{}\n\n{}", pull.title, pull.body.unwrap_or_default());
        for issue in github.linked_issues(&format!("{text}\n{}", self.commit_messages.join("\n")), pull.number).await {
            match issue {
                Ok(issue) => self.issues.push(issue),
                Err(problem) => terminal::warning(&format!("a linked issue is left out: {problem}")),
            }
        }
        self.pull_request_text = Some(text);
    }

    fn between(
        repository: &Repository,
        description: String,
        (base_name, destination): &NamedCommit,
        head: &str,
    ) -> Result<Self, Fatal> {
        let Some(base) = repository.merge_base(destination, head) else {
            usage!(
                "the change has no commit in common with {base_name}. {}",
                remedy(repository, "Name another base with --base")
            );
        };
        Ok(Self {
            commit_messages: repository.commit_messages(&base, head),
            snapshot: Snapshot {
                line_of_work: description.clone(),
                description,
                base,
                head: head.to_owned(),
                destination: Some(destination.clone()),
                ..Default::default()
            },
            destination: destination.clone(),
            pull_request_text: None,
            issues: Vec::new(),
        })
    }
}

fn pull_request_in(text: &str) -> Option<(Option<RemoteAddress>, u64)> {
    let form_pattern = regex!(r"(?i)^(?:(?:#|pr-)?([0-9]+)|(https?://[^/]+/[^/]+/[^/]+)/pull/([0-9]+)(?:[/?#].*)?)$");
    let found = form_pattern.captures(text)?;
    let number = found.get(1).or(found.get(3))?.as_str().parse().ok()?;
    Some((found.get(2).and_then(|url| RemoteAddress::of_remote(url.as_str())), number))
}

fn named(repository: &Repository, name: &str) -> Result<NamedCommit, Fatal> {
    match repository.commit(name).or_else(|| repository.commit(&format!("refs/remotes/origin/{name}"))) {
        Some(commit) => Ok((name.to_owned(), commit)),
        None => usage!(
            "{name:?} is not a commit in this repository. {}",
            remedy(repository, "Check its spelling, or fetch it")
        ),
    }
}

/// A branch's name and its commit.
pub(crate) fn default_or_named(repository: &Repository, name: Option<&str>) -> Result<NamedCommit, Fatal> {
    match name.map(|name| named(repository, name)).transpose()?.or_else(|| repository.default_branch()) {
        Some(branch) => Ok(branch),
        None => usage!("there is no origin/HEAD, main or master; name the branch"),
    }
}

fn or_default_branch(repository: &Repository, base: Option<NamedCommit>) -> Result<NamedCommit, Fatal> {
    match base.or_else(|| repository.default_branch()) {
        Some(base) => Ok(base),
        None => usage!(
            "there is no origin/HEAD, main or master to compare with. {}",
            remedy(repository, "Name the base with --base, or use --uncommitted")
        ),
    }
}

/// Deepening the clone ourselves would change the user's repository.
fn remedy(repository: &Repository, otherwise: &'static str) -> &'static str {
    if repository.is_shallow() {
        "This clone is shallow; mend that with `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`"
    } else {
        otherwise
    }
}
