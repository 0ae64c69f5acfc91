//! The two sides of a change, as a run record stores them.

use serde::{Deserialize, Serialize};

use crate::git::UncommittedFiles;
use crate::terminal;

/// How a pull request's line of work starts. It has a space, which no branch's name has.
pub(crate) const PULL_REQUEST: &str = "pull request ";

/// The two sides, by object id, so that a resumed run sees exactly what the first one saw.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub description: String,
    /// The merge base.
    pub base: String,
    /// A commit, or a tree for uncommitted work.
    pub head: String,
    /// The only path whose changes count.
    pub path: Option<String>,
    pub pull_request: Option<u64>,
    /// The pull request's repository on GitHub, as `owner/name`.
    pub slug: Option<String>,
    /// Whether the user chose the base, so that this may not be all of a pull request.
    pub has_own_base: bool,
    /// The branch as its remote would name it, if the target is a whole branch.
    pub branch: Option<String>,
    /// What stays the same from one push to the next: the pull request, the branch or the range.
    pub line_of_work: String,
    /// The commit under `head`, where that is uncommitted work.
    pub commit: Option<String>,
    /// The tip of the branch that the change is meant for.
    pub destination: Option<String>,
    #[serde(default)]
    pub uncommitted: UncommittedFiles,
}

impl Snapshot {
    /// Whether the review guards a branch, and so must take its settings from that and not from the change.
    pub(crate) fn is_gate(&self) -> bool {
        self.pull_request.is_some() || terminal::is_ci()
    }

    /// They become arguments to git, and a saved run may be anybody's. Documents in no repository have none.
    pub(crate) fn has_plain_ids(&self) -> bool {
        [&self.base, &self.head]
            .into_iter()
            .chain(&self.commit)
            .chain(&self.destination)
            .all(|id| id.chars().all(|digit| digit.is_ascii_hexdigit()))
    }
}
