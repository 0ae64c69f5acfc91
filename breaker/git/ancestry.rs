//! Which commits a piece of work has grown from, those that were amended or rebased away included.

use std::collections::HashSet;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Repository;

const MAX_REWRITES: usize = 200;

impl Repository {
    /// The first day of the month after the latest of these commits, if that is well past. Uncommitted work has none.
    ///
    /// Going by whole months, and leaving recent work out, lets reviews share what they install.
    pub(crate) fn day_after(&self, commits: &[&str]) -> Option<String> {
        let latest = commits.iter().map(|id| self.commit_time(id)).collect::<Option<Vec<_>>>()?.into_iter().max()?;
        let day = |moment: Timestamp| TimeZone::UTC.to_datetime(moment).date();
        let after = day(latest).last_of_month().tomorrow().ok()?;
        (after < day(Timestamp::now()).first_of_month()).then(|| after.to_string())
    }

    pub(crate) fn is_ancestor(&self, old: &str, new: &str) -> bool {
        self.query(&["merge-base", "--is-ancestor", "--end-of-options", old, new]).is_some()
    }

    pub(crate) fn commit_time(&self, commit: &str) -> Option<Timestamp> {
        let seconds =
            self.query(&["log", "-1", "--no-show-signature", "--format=%ct", "--end-of-options", commit, "--"]);
        jiff::Timestamp::from_second(seconds?.parse().ok()?).ok()
    }

    /// The ids of the commits that `commit` has beyond `base`, and of their trees. `name` is the ref that is at `commit`.
    pub(crate) fn history_since(&self, base: &str, commit: &str, name: &str) -> HashSet<String> {
        let (versions, end) = (self.earlier_versions(commit, name), format!("^{base}"));
        let options = ["log", "--no-show-signature", "--ignore-missing", "--format=%H %T", commit, &end];
        let arguments = options.into_iter().chain(versions.iter().map(String::as_str)).chain(["--"]).collect_vec();
        self.query(&arguments).unwrap_or_default().split_whitespace().map_into().collect()
    }

    /// Where the ref has been since it was last pointed at other work.
    fn earlier_versions(&self, commit: &str, name: &str) -> Vec<String> {
        let limit = format!("--max-count={MAX_REWRITES}");
        let log = self.query(&["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", &limit, name, "--"]);
        let log = log.filter(|log| log.starts_with(commit)).unwrap_or_default();
        let is_a_jump = |action: &str| ["checkout:", "reset:", "branch:"].iter().any(|jump| action.starts_with(jump));
        let moves = log.lines().filter_map(|line| line.split_once(' '));
        moves.take_while_inclusive(|(_, action)| !is_a_jump(action)).map(|(commit, _)| commit.to_owned()).collect()
    }
}
