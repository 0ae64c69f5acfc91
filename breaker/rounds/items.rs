//! What a round leaves open: its true defects, and the opinions that stand.

use std::cmp::Reverse;

use breaker_change::{Finder, Severity};
use breaker_personas::{FixerAnswer, ReviewPrompt};
use breaker_runners::Test;
use itertools::Itertools;
use serde_json::json;

use super::models::RoundModels;
use super::private_copy::{CopyView, PrivateCopy};
use crate::findings::Finding;
use crate::git::FileEdits;
use crate::progress;
use crate::record::{FixAttempt, FixOutcome, PROBES, Record};

/// A true defect or an opinion that is open.
#[derive(Clone)]
pub(super) struct OpenItem {
    pub id: String,
    pub title: String,
    pub severity: Option<Severity>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// As a model is told it.
    pub claim: String,
    pub test: Option<Test>,
    pub is_by_probes: bool,
    pub is_only_about_docs: bool,
}

impl OpenItem {
    fn of_defect(finding: &Finding) -> Self {
        let Finding { id, title, file, line, conditions, fix, test, head, verdict, severity, .. } = finding.clone();
        let claim = json!({
            "title": title, "file": file, "line": line, "conditions": conditions, "fix": fix,
            "judge": verdict.map(|verdict| verdict.reason), "failing_test": test, "on_head_it": head.map(|head| head.outcome),
        });
        let is_by_probes = finding.author == PROBES;
        Self {
            id,
            title,
            severity,
            file,
            line,
            claim: format!("{claim:#}"),
            test,
            is_by_probes,
            is_only_about_docs: false,
        }
    }

    /// An opinion's is tagged as one.
    pub(super) fn label(&self) -> String {
        format!("{}{}", if self.test.is_some() { "" } else { "[UNVERIFIED] " }, self.title)
    }

    pub(super) fn attempt(&self, outcome: FixOutcome, reason: impl Into<String>) -> FixAttempt {
        let (id, title) = (self.id.clone(), self.title.clone());
        FixAttempt {
            id,
            title,
            outcome,
            layer: None,
            reason: reason.into(),
            files: FileEdits::new(),
            tests: Vec::new(),
        }
    }
}

/// What is proven comes before what is thought.
pub(super) fn open_items(record: &Record) -> Vec<OpenItem> {
    let defects = record.journal.rounds.current().findings.iter().filter(|finding| finding.blocks);
    let defects = defects.sorted_by_key(|finding| (Reverse(finding.severity), finding.same_as.is_some()));
    let opinions =
        record.journal.rounds.current().opinions().iter().filter(|opinion| opinion.is_open(record.fail_on())).map(
            |opinion| OpenItem {
                id: opinion.id.clone(),
                title: opinion.text.title.clone(),
                severity: Some(opinion.text.severity),
                file: opinion.text.file.clone(),
                line: opinion.text.line,
                claim: opinion.claim(),
                test: None,
                is_by_probes: false,
                is_only_about_docs: opinion.by == [Finder::Docs],
            },
        );
    defects.map(OpenItem::of_defect).chain(opinions).collect()
}

/// The open items that are still to be dealt with in this round.
pub(super) fn queue(record: &Record) -> Vec<OpenItem> {
    let round = record.journal.rounds.current();
    let settles = |(position, done): &(usize, &FixAttempt)| {
        !done.outcome.leaves_it_open() || Some(*position) >= round.continued_at
    };
    let settled = round.attempts.iter().enumerate().filter(settles).map(|(_, done)| &done.id).collect_vec();
    open_items(record).into_iter().filter(|item| !settled.contains(&&item.id)).collect()
}

pub(super) fn review_prompt_for(copy: &PrivateCopy, item: &OpenItem, view: &CopyView) -> ReviewPrompt {
    copy.review_prompt_builder(view).around(item.file.as_deref(), item.line)
}

/// Notes the gap if there is no answer.
pub(super) async fn ask_fixer(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    item: &OpenItem,
    guidance: Option<&str>,
    view: &CopyView,
) -> Option<FixerAnswer> {
    progress::step(format!("fixing {}: {}", item.id, item.title));
    let earlier = record.journal.rounds.all.iter().flat_map(|round| &round.attempts);
    let failed = earlier.filter(|done| done.id == item.id && done.outcome.leaves_it_open());
    let attempts = failed.map(|done| format!("{}: {}", done.outcome, done.reason)).collect_vec();
    let request = review_prompt_for(copy, item, view).fix(&item.claim, &attempts, guidance);
    let answer = models.ask(&copy.settings.fixers(), &request, view).await;
    answer.map_err(|failure| record.add_unanswered(&format!("no fix for {}", item.id), &failure, "--fixer")).ok()
}

pub(super) fn counterexamples(record: &Record) -> Vec<Test> {
    let findings = record.journal.rounds.all.iter().flat_map(|round| &round.findings);
    let tests = findings.filter(|finding| finding.is_defect()).filter_map(|finding| finding.test.clone());
    tests.unique_by(|test| (test.name.clone(), test.code.clone())).collect()
}
