//! How many groups of a project's tests run at a time, and when a long suite makes way for the other stages.

use std::time::Duration;

/// Base is this many groups ahead of head, which then runs only those that can meet the change.
pub(super) const GROUPS_PER_STEP: usize = 8;
/// Until a large suite has shown itself to be quick.
const GROUPS_PER_SLOW_STEP: usize = 2;
const SLOW_GROUP: Duration = Duration::from_secs(5);
/// The nearest tests have had their turn by then.
const MIN_TIME_BEFORE_A_PAUSE: Duration = Duration::from_secs(40);
/// The same, while none of them has met the change.
const MIN_TIME_OF_LOOKING: Duration = Duration::from_secs(180);
/// Going on later costs a second set-up, so a suite that is nearly done is finished at once.
const MIN_TIME_LEFT_FOR_A_PAUSE: Duration = Duration::from_secs(240);

/// How far a run of a suite has come.
#[derive(Default)]
pub(super) struct SuiteProgress {
    pub done: usize,
    pub total: usize,
    /// Of the tests themselves, without their builds.
    pub time: Duration,
    pub has_met_the_change: bool,
}

impl SuiteProgress {
    fn time_per_group(&self) -> Option<Duration> {
        self.time.checked_div(self.done as u32)
    }

    pub(super) fn next_step(&self) -> usize {
        let is_quick = self.total <= 2 * GROUPS_PER_STEP || self.time_per_group().is_some_and(|time| time < SLOW_GROUP);
        if is_quick { GROUPS_PER_STEP } else { GROUPS_PER_SLOW_STEP }.min(self.total - self.done)
    }

    pub(super) fn is_worth_a_pause(&self) -> bool {
        let left = self.time_per_group().unwrap_or_default() * (self.total - self.done) as u32;
        let least = if self.has_met_the_change { MIN_TIME_BEFORE_A_PAUSE } else { MIN_TIME_OF_LOOKING };
        self.time >= least && left >= MIN_TIME_LEFT_FOR_A_PAUSE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_suite_with_minutes_to_go_pauses_and_only_after_its_nearest_tests() {
        for (done, total, seconds, step, pauses) in [
            (0, 5, 0, 5, false),
            (0, 100, 0, 2, false),
            (2, 100, 1, 8, false),
            (2, 100, 30, 2, false),
            (4, 100, 60, 2, true),
            (90, 100, 300, 8, false),
            (100, 100, 9000, 0, false),
        ] {
            let progress = SuiteProgress { done, total, time: Duration::from_secs(seconds), has_met_the_change: true };
            assert_eq!((progress.next_step(), progress.is_worth_a_pause()), (step, pauses), "{done} of {total}");
        }
        let looking = |seconds| SuiteProgress {
            done: 4,
            total: 100,
            time: Duration::from_secs(seconds),
            has_met_the_change: false,
        };
        assert_eq!([60, 200].map(|seconds| looking(seconds).is_worth_a_pause()), [false, true]);
    }
}
