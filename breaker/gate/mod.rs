//! A review's dealings with its pull request: finding it, reading what its people have accepted, and posting to it.

mod acceptance;
mod comments;
mod line_comments;
mod permitted_request;
mod posting;
mod seen_failures;
mod stored_acceptances;

use std::cell::RefCell;

use itertools::Itertools;

pub(crate) use self::posting::NotPosted;
use self::seen_failures::SeenFailures;
use crate::git::Repository;
use crate::github::{GitHub, PullRequest, RemoteAddress, queued_pull_request};
use crate::record::Record;
use crate::settings::config;
use crate::target::Snapshot;
use crate::{questions, terminal};

#[derive(Clone, Copy)]
pub(crate) struct Posting {
    pub when: WhenToPost,
    /// Whether findings are also put on their lines.
    pub is_inline: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WhenToPost {
    Always,
    IfAgreed,
    Never,
}

pub(crate) struct Gate {
    posting: Posting,
    /// The pull request, or why there is none.
    pull: Result<LinkedPullRequest, String>,
    /// Whether a record from elsewhere has been held against the pull request.
    pub has_checked_copy: bool,
}

struct LinkedPullRequest {
    github: GitHub,
    number: u64,
    /// Why a report on this snapshot does not belong on it.
    mismatch: Option<&'static str>,
    /// In a merge queue, its own head, which the commit under review only contains.
    queued_head: Option<String>,
    /// What its review is to remember, once the comments have been read.
    seen_failures: RefCell<SeenFailures>,
}

impl Gate {
    pub(crate) async fn open(repository: &Repository, record: &Record, posting: Posting) -> Self {
        let snapshot = &record.header.snapshot;
        let may_ask = posting.when != WhenToPost::Never && obstacle_in(record).is_none();
        let pull = match (snapshot.pull_request, &snapshot.branch, queued_pull_request()) {
            (Some(number), ..) => locate(repository, snapshot)
                .map(|github| LinkedPullRequest::new(github, number, snapshot.has_own_base.then_some(OTHER_BASE))),
            (.., Some(number)) => LinkedPullRequest::in_queue(repository, snapshot, number).await,
            (_, Some(branch), _) => LinkedPullRequest::of_branch(repository, snapshot, branch, may_ask).await,
            _ => Err("a path, a range or a detached HEAD has no pull request".to_owned()),
        };
        Self { posting, pull, has_checked_copy: false }
    }

    /// One that asks GitHub nothing.
    pub(crate) fn closed(why: &str) -> Self {
        let posting = Posting { when: WhenToPost::IfAgreed, is_inline: false };
        Self { posting, pull: Err(why.to_owned()), has_checked_copy: false }
    }

    pub(crate) fn number(&self) -> Option<u64> {
        self.pull.as_ref().ok().map(|pull| pull.number)
    }

    /// For the opening summary.
    pub(crate) fn plan(&self, record: &Record) -> String {
        match self.destination(record) {
            Ok(pull) if self.posting.when == WhenToPost::Always => format!("to {pull}"),
            Ok(pull) => format!("to {pull}, if you agree"),
            Err(why) => format!("nowhere: {why}"),
        }
    }

    /// The pull request that a report may go to, or why there is none.
    fn destination(&self, record: &Record) -> Result<&LinkedPullRequest, String> {
        if self.posting.when == WhenToPost::Never {
            return Err("--no-post was given".to_owned());
        }
        let pull = self.pull.as_ref()?;
        match obstacle_in(record).or(pull.mismatch) {
            Some(obstacle) => Err(obstacle.to_owned()),
            None if !record.made_here && !self.has_checked_copy => {
                Err("this record is a copy, which only `breaker post` checks".to_owned())
            }
            None if !pull.github.has_token() => Err(NO_TOKEN.to_owned()),
            None if self.posting.when != WhenToPost::Always && !terminal::is_attended() => {
                Err(format!("without a terminal, {pull} gets it only with --post"))
            }
            None => Ok(pull),
        }
    }
}

const OTHER_BASE: &str = "the pull request has another base";
const NO_TOKEN: &str = "there is no token for GitHub; set GITHUB_TOKEN or run `gh auth login`";

fn obstacle_in(record: &Record) -> Option<&'static str> {
    if record.journal.settings.write_only {
        Some("tests that were only written prove nothing")
    } else {
        record.header.shard.map(|_| "a shard is not the whole review; post what `breaker merge` makes")
    }
}

fn locate(repository: &Repository, snapshot: &Snapshot) -> Result<GitHub, String> {
    let asked = snapshot.slug.clone().map(|slug| RemoteAddress { host: String::new(), slug });
    GitHub::locate(repository, asked.as_ref()).map_err(|_| "no remote is on GitHub".to_owned())
}

impl LinkedPullRequest {
    fn new(github: GitHub, number: u64, mismatch: Option<&'static str>) -> Self {
        Self { github, number, mismatch, queued_head: None, seen_failures: RefCell::default() }
    }

    async fn in_queue(repository: &Repository, snapshot: &Snapshot, number: u64) -> Result<Self, String> {
        let github = locate(repository, snapshot)?;
        let queued_head = github.pull_request(number).await.ok().map(|pull| pull.head.sha);
        Ok(Self { queued_head, ..Self::new(github, number, Some("this is a merge queue's commit")) })
    }

    async fn of_branch(
        repository: &Repository,
        snapshot: &Snapshot,
        branch: &str,
        may_ask: bool,
    ) -> Result<Self, String> {
        let github = locate(repository, snapshot)?;
        if !github.has_token() {
            return Err(NO_TOKEN.to_owned());
        } else if !github.is_certain() {
            return Err("the remote may not be GitHub; if it is, set GITHUB_API_URL".to_owned());
        }
        let pulls = github.pull_requests_of(repository, branch).await;
        let pulls = pulls.map_err(|error| format!("the pull requests of {branch} could not be listed: {error}"))?;
        let chosen = match &pulls[..] {
            [] => Err(format!("{branch} has no open pull request")),
            [only] => Ok(only),
            several => if may_ask { choose(several).await } else { None }.ok_or_else(|| {
                let names = several.iter().map(|pull| format!("PR-{}", pull.number)).join(", ");
                format!("{branch} has several open pull requests ({names}), and none was chosen")
            }),
        };
        chosen.map(|pull| Self::new(github, pull.number, mismatch(repository, snapshot, pull)))
    }
}

/// Why the review of a branch is not the review of its pull request.
fn mismatch(repository: &Repository, snapshot: &Snapshot, pull: &PullRequest) -> Option<&'static str> {
    let Snapshot { base, head, .. } = snapshot;
    let tips = [pull.base.sha.clone(), format!("refs/remotes/origin/{}", pull.base.r#ref)];
    let is_its_base =
        |tip: &String| repository.commit(tip).and_then(|tip| repository.merge_base(&tip, head)).as_ref() == Some(base);
    let [old_config, new_config] = [base, head].map(|side| repository.file(side, config::FILE_NAME));
    if repository.commit(head).is_none() {
        Some("the pull request does not hold your uncommitted work")
    } else if *head != pull.head.sha {
        Some("the pull request is at another commit; push, or pull")
    } else if !tips.iter().any(is_its_base) {
        Some(OTHER_BASE)
    } else {
        let is_own_judge = old_config != new_config && !snapshot.is_gate();
        is_own_judge.then_some("this branch changes breaker.toml; name the pull request, so that base's is used")
    }
}

async fn choose(pulls: &[PullRequest]) -> Option<&PullRequest> {
    let offers = pulls.iter().map(|pull| (pull.number.to_string(), Some(pull)));
    let offers = offers.chain([("none".to_owned(), None)]).collect_vec();
    let list = pulls.iter().map(|pull| format!("PR-{} {:?}, into {}", pull.number, pull.title, pull.base.r#ref));
    let question = format!("This branch has several pull requests: {}. Post to which?", list.format("; "));
    questions::choose(&question, &offers).await.flatten()
}

impl std::fmt::Display for LinkedPullRequest {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "PR-{} of {}", self.number, self.github.slug())
    }
}
