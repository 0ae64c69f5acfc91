//! The commits of a branch's history.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::Repository;
use crate::exit::Fatal;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CommitFacts {
    pub commit: String,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    /// The same, as a day in UTC.
    pub date: String,
    pub subject: String,
}

impl Repository {
    /// The latest changes to a branch, newest first. A merge is one change. A commit with no parent here is none.
    pub(crate) fn merged_changes(&self, tip: &str, count: usize) -> Vec<String> {
        self.commits(&["--first-parent", "--min-parents=1", &format!("--max-count={count}"), tip])
    }

    /// The commits that descend from one of `after` and lead to `up_to`, which comes first, but to none of `after`.
    pub(crate) fn commits_between(&self, after: &[String], up_to: &str) -> Vec<String> {
        let after = after.iter().map(String::as_str);
        self.commits(&["--ancestry-path", "--topo-order", up_to, "--not"].into_iter().chain(after).collect::<Vec<_>>())
    }

    /// `None` unless it is a merge.
    pub(crate) fn merge_message(&self, commit: &str) -> Option<String> {
        let options = ["log", "--no-walk", "--merges", "--no-show-signature", "--format=%B", commit, "--"];
        self.query(&options).filter(|message| !message.is_empty())
    }

    fn commits(&self, options: &[&str]) -> Vec<String> {
        self.query(&[&["rev-list"], options, &["--"]].concat()).unwrap_or_default().lines().map(Into::into).collect()
    }

    pub(crate) fn commit_facts(&self, commit: &str) -> Result<CommitFacts, Fatal> {
        let subject =
            self.query(&["log", "-1", "--no-show-signature", "--format=%s", "--end-of-options", commit, "--"]);
        let facts = |(subject, time): (String, Timestamp)| CommitFacts {
            commit: commit.to_owned(),
            time: time.as_second(),
            date: TimeZone::UTC.to_datetime(time).date().to_string(),
            subject,
        };
        subject.zip(self.commit_time(commit)).map(facts).ok_or_else(|| Fatal::cannot("read a commit", commit))
    }
}
