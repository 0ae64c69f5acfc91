//! `--timings`: where a review's time went.

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::terminal;

/// Each step's name, and when it began. It lasts until the next one begins.
static STEPS: Mutex<Vec<(String, Instant)>> = Mutex::new(Vec::new());

pub(crate) fn begin(step: &str) {
    STEPS.lock().unwrap().push((step.to_owned(), Instant::now()));
}

/// When it is dropped, the step that was under way goes on.
pub(crate) struct Interruption(String);

#[must_use]
pub(crate) fn interrupt() -> Interruption {
    Interruption(STEPS.lock().unwrap().last().map(|(name, _)| name.clone()).unwrap_or_default())
}

impl Drop for Interruption {
    fn drop(&mut self) {
        begin(&self.0);
    }
}

pub(crate) fn print() {
    begin("");
    table(&STEPS.lock().unwrap(), &breaker_runners::job_times()).into_iter().for_each(terminal::say);
}

/// Steps of one name are added up, and those that took no time are left out.
fn table(steps: &[(String, Instant)], jobs: &[Range<Instant>]) -> Vec<String> {
    let spans = steps.iter().tuple_windows().map(|((name, start), (_, end))| (name.as_str(), *start..*end));
    let spans = spans.collect_vec();
    let row = |name: &str, spans: Vec<&Range<Instant>>| {
        let all: Duration = spans.iter().map(|span| span.end - span.start).sum();
        let with_jobs: Duration = spans.iter().map(|span| time_with_a_job(span, jobs)).sum();
        let count = jobs.iter().filter(|job| spans.iter().any(|span| span.contains(&job.start))).count();
        let [all, with_jobs, without] = [all, with_jobs, all - with_jobs].map(|time| time.as_secs_f64());
        (all >= 0.05).then(|| format!("{all:8.1} {with_jobs:8.1} {without:8.1} {count:5}  {name}"))
    };
    let of_step = |name| row(name, spans.iter().filter(|(own, _)| *own == name).map(|(_, span)| span).collect());
    let heading = " seconds  sandbox  outside  jobs  step".to_owned();
    let total = row("in all", spans.iter().map(|(_, span)| span).collect());
    [heading].into_iter().chain(spans.iter().map(|(name, _)| *name).unique().filter_map(of_step)).chain(total).collect()
}

/// Jobs that ran side by side count once.
fn time_with_a_job(span: &Range<Instant>, jobs: &[Range<Instant>]) -> Duration {
    let (mut total, mut reached) = (Duration::ZERO, span.start);
    for job in jobs.iter().sorted_by_key(|job| job.start) {
        let (start, end) = (job.start.max(reached), job.end.min(span.end));
        total += end.saturating_duration_since(start);
        reached = reached.max(end);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_that_overlap_count_once_and_a_step_that_comes_again_is_added_up() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let steps =
            [("build", 0), ("idle", 4), ("run", 4), ("build", 9), ("", 10)].map(|(name, s)| (name.into(), at(s)));
        let expected = [
            " seconds  sandbox  outside  jobs  step",
            "     5.0      3.0      2.0     2  build",
            "     5.0      2.0      3.0     1  run",
            "    10.0      5.0      5.0     3  in all",
        ];
        assert_eq!(table(&steps, &[at(1)..at(3), at(2)..at(5), at(7)..at(8)]), expected);
    }
}
