//! A backtest's result: one row for each commit, and what became of each failure.

use itertools::Itertools;
use serde::Serialize;

use super::{BacktestEntry, FORMAT, LaterState};
use crate::exit::ReviewResult;
use crate::git::CommitFacts;
use crate::report::Report;
use crate::terminal::{counted, one_line};

const MAX_SUBJECT_WIDTH: usize = 50;
const MAX_LINE_WIDTH: usize = 160;
const SECONDS_PER_DAY: i64 = 24 * 60 * 60;

#[derive(Serialize)]
pub(crate) struct BacktestSummary {
    format: u32,
    /// The newest first.
    commits: Vec<BacktestRow>,
    /// The folder that holds each commit's run record, under the commit's id.
    records: String,
}

#[derive(Serialize)]
pub(crate) struct BacktestRow {
    #[serde(flatten)]
    commit: CommitFacts,
    /// `None` if it was not reviewed.
    result: Option<ReviewResult>,
    /// Why it was not reviewed, or the first thing that could not be checked.
    why: Option<String>,
    /// Whether a budget or a model left some of its review undone.
    cut_short: bool,
    checked_lines: usize,
    changed_lines: usize,
    seconds: f64,
    tokens: u64,
    failures: Vec<PastFailure>,
}

/// One that would have stopped its commit.
#[derive(Serialize)]
struct PastFailure {
    id: String,
    title: String,
    input: Option<String>,
    /// `None` if that has not been looked for.
    later: Option<LaterState>,
}

impl BacktestRow {
    pub(crate) fn of(commit: CommitFacts, report: &Report, entry: &BacktestEntry) -> Self {
        let failures = report.stopping_findings().into_iter().map(|finding| PastFailure {
            id: finding.id.clone(),
            title: finding.title.clone(),
            input: finding.input.clone(),
            later: entry.later.iter().find(|(id, _)| *id == finding.id).map(|(_, state)| state.clone()),
        });
        let (checked_lines, changed_lines) = report.checked_lines();
        Self {
            commit,
            result: Some(report.result),
            why: report.gaps.first().cloned(),
            cut_short: report.was_cut_short(),
            checked_lines,
            changed_lines,
            seconds: entry.seconds,
            tokens: report.usage.tokens,
            failures: failures.collect(),
        }
    }

    pub(crate) fn unreviewed(commit: CommitFacts, why: String) -> Self {
        let (result, why, failures) = (None, Some(why), Vec::new());
        Self {
            commit,
            result,
            why,
            cut_short: true,
            checked_lines: 0,
            changed_lines: 0,
            seconds: 0.0,
            tokens: 0,
            failures,
        }
    }

    /// What a gate would have done.
    fn outcome(&self) -> &'static str {
        match self.result {
            Some(ReviewResult::Blocked | ReviewResult::Unjudged) => "stopped",
            Some(ReviewResult::Pass | ReviewResult::Accepted) => "passed",
            Some(ReviewResult::Skipped) => "skipped",
            Some(_) => "unchecked",
            None => "not run",
        }
    }

    fn in_the_table(&self) -> String {
        let Self { commit: CommitFacts { commit, date, subject, .. }, seconds, tokens, .. } = self;
        let (outcome, lines) = (self.outcome(), share(self.checked_lines, self.changed_lines));
        format!(
            "{commit:.8}  {date}  {outcome:9} {lines:>14} {seconds:5.0} s {tokens:8}  {}",
            cut(subject, MAX_SUBJECT_WIDTH)
        )
    }

    /// The probes give several examples of one difference under one title, and a reader needs one.
    fn distinct_failures(&self) -> impl Iterator<Item = &PastFailure> {
        let is_first = |(position, failure): &(usize, &PastFailure)| {
            self.failures[..*position].iter().all(|it| (&it.title, &it.later) != (&failure.title, &failure.later))
        };
        self.failures.iter().enumerate().filter(is_first).map(|(_, failure)| failure)
    }

    fn about(&self, failure: &PastFailure) -> String {
        let input = failure.input.as_ref().map_or(String::new(), |input| format!(": {input}"));
        format!(
            "  {:.8}  {} ({})",
            self.commit.commit,
            cut(&(failure.title.clone() + &input), MAX_LINE_WIDTH),
            failure.id
        )
    }
}

impl BacktestSummary {
    pub(crate) fn new(commits: Vec<BacktestRow>, records: String) -> Self {
        Self { format: FORMAT, commits, records }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.commits.iter().all(|row| !row.cut_short && row.failures.iter().all(|it| it.later.is_some()))
    }

    pub(crate) fn in_words(&self) -> String {
        let failures = |words: &dyn Fn(&BacktestRow, Option<&LaterState>) -> Option<String>| {
            let all = self.commits.iter().flat_map(|row| row.distinct_failures().map(move |failure| (row, failure)));
            all.filter_map(|(row, it)| Some(row.about(it) + &words(row, it.later.as_ref())?)).collect_vec()
        };
        let fixed = |row: &BacktestRow, later: Option<&LaterState>| {
            let (by, place) = match later? {
                LaterState::Fixed { by } => (by, "in"),
                LaterState::FixedAtTheLatest { by } => (by, "in or before"),
                _ => return None,
            };
            let when = match (by.time - row.commit.time).max(0) / SECONDS_PER_DAY {
                0 => "within a day".to_owned(),
                days => format!("{} later", counted(days as usize, "day")),
            };
            Some(format!(
                "\n            You fixed this {when}, {place} {:.8}: {}",
                by.commit,
                cut(&by.subject, MAX_LINE_WIDTH)
            ))
        };
        let those = |wanted: Option<&LaterState>| failures(&|_, later| (later == wanted).then(String::new));
        let unchecked = self.commits.iter().filter(|row| matches!(row.outcome(), "unchecked" | "not run"));
        let unchecked = unchecked.filter_map(|row| Some((cut(row.why.as_ref()?, MAX_LINE_WIDTH), &row.commit.commit)));
        let heading = "commit    date        result     lines checked    time   tokens  subject".to_owned();
        let sections = [
            (
                "These tests still fail today, so each difference is either meant or a bug that you have",
                those(Some(&LaterState::StillFailing)),
            ),
            ("", [heading].into_iter().chain(self.commits.iter().map(BacktestRow::in_the_table)).collect()),
            ("Fixed since", failures(&fixed)),
            ("These tests cannot be run today, or fail in another way", those(Some(&LaterState::Unknown))),
            ("These tests have not yet been tried on later commits", those(None)),
            ("Why commits were not checked", unchecked.map(|(why, commit)| format!("  {commit:.8}  {why}")).collect()),
            ("", self.totals()),
        ];
        let present = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
        let titled = |(title, lines): (&str, Vec<String>)| {
            (!title.is_empty()).then(|| format!("{title}:")).into_iter().chain(lines).join("\n")
        };
        present.map(titled).join("\n\n") + "\n"
    }

    fn totals(&self) -> Vec<String> {
        let (rows, counts) = (&self.commits, self.commits.iter().map(BacktestRow::outcome).counts());
        let outcomes = ["stopped", "passed", "unchecked", "skipped", "not run"].into_iter();
        let outcomes = outcomes.filter_map(|outcome| Some(format!("{} {outcome}", counts.get(outcome)?)));
        let lines =
            share(rows.iter().map(|row| row.checked_lines).sum(), rows.iter().map(|row| row.changed_lines).sum());
        let (seconds, tokens) = rows.iter().fold((0.0, 0), |sum, row| (sum.0 + row.seconds, sum.1 + row.tokens));
        let next = match self.is_complete() {
            true => format!("To read a report, run `breaker show {}/COMMIT`.", one_line(&self.records)),
            false => "It is not finished. Run the same command again to go on.".to_owned(),
        };
        let commits = counted(rows.len(), "commit");
        vec![
            format!("{commits}: {}. Lines checked: {lines}. {seconds:.0} s, {tokens} tokens.", outcomes.format(", ")),
            next,
        ]
    }
}

fn share(part: usize, whole: usize) -> String {
    (part * 100).checked_div(whole).map_or("-".to_owned(), |percent| format!("{part}/{whole} {percent:3}%"))
}

fn cut(text: &str, width: usize) -> String {
    console::truncate_str(&one_line(text), width, "...").into_owned()
}
