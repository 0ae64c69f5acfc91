//! How many groups of a project's tests run at a time, and when a long suite makes way for the other stages.

use std::time::Duration;

/// Base is this many groups ahead of head, which then runs only those that can meet the change.
pub(super) const GROUPS_PER_STEP: usize = 8;
/// Until a large suite has shown how quick it is.
const GROUPS_IN_FIRST_STEP: usize = 2;
/// The nearest tests have had their turn by then. No step is planned to take longer, unless one group does.
const MIN_TIME_BEFORE_A_PAUSE: Duration = Duration::from_secs(40);
/// The same, while none of them has met the change.
const MIN_TIME_OF_LOOKING: Duration = Duration::from_secs(180);
/// Going on later costs a second set-up, so a suite that is nearly done is finished at once.
const MIN_TIME_LEFT_FOR_A_PAUSE: Duration = Duration::from_secs(240);

/// How far a run of a suite has come.
#[derive(Default)]
pub(super) struct SuiteProgress {
    /// The bytes of each group's files, by which its time is estimated.
    pub sizes: Vec<usize>,
    pub done: usize,
    /// Of the tests themselves, without their builds.
    pub time: Duration,
    pub has_met_the_change: bool,
}

impl SuiteProgress {
    /// For so many of the groups that come next.
    fn estimate(&self, count: usize) -> Duration {
        let (done, left) = self.sizes.split_at(self.done);
        let [done, next] = [done, &left[..count.min(left.len())]].map(|sizes| sizes.iter().sum::<usize>());
        self.time.mul_f64(next as f64 / done.max(1) as f64)
    }

    pub(super) fn next_step(&self) -> usize {
        let fitting = (2..=GROUPS_PER_STEP).rfind(|count| self.estimate(*count) <= MIN_TIME_BEFORE_A_PAUSE);
        let most = match self.done {
            _ if self.sizes.len() <= 2 * GROUPS_PER_STEP => GROUPS_PER_STEP,
            0 => GROUPS_IN_FIRST_STEP,
            _ => fitting.unwrap_or(1),
        };
        most.min(self.sizes.len() - self.done)
    }

    pub(super) fn is_worth_a_pause(&self) -> bool {
        let least = if self.has_met_the_change { MIN_TIME_BEFORE_A_PAUSE } else { MIN_TIME_OF_LOOKING };
        let is_next_too_long = self.time + self.estimate(1) >= least * 3;
        (self.time >= least || is_next_too_long) && self.estimate(usize::MAX) >= MIN_TIME_LEFT_FOR_A_PAUSE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn progress(sizes: Vec<usize>, done: usize, seconds: u64) -> SuiteProgress {
        SuiteProgress { sizes, done, time: Duration::from_secs(seconds), has_met_the_change: true }
    }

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
            let progress = progress(vec![1; total], done, seconds);
            assert_eq!((progress.next_step(), progress.is_worth_a_pause()), (step, pauses), "{done} of {total}");
        }
        let looking = |seconds| SuiteProgress { has_met_the_change: false, ..progress(vec![1; 100], 4, seconds) };
        assert_eq!([60, 200].map(|seconds| looking(seconds).is_worth_a_pause()), [false, true]);
    }

    #[test]
    fn a_large_file_is_not_taken_to_be_as_quick_as_the_small_ones_before_it() {
        let sizes = [vec![1; 4], vec![100; 20]].concat();
        assert_eq!(progress(sizes.clone(), 2, 6).next_step(), 2);
        assert!(progress(sizes, 4, 12).is_worth_a_pause());
    }
}
