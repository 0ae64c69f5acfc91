//! Works through a round's open items, one at a time.

use std::cmp::Reverse;

use breaker_change::{Finder, Severity};
use breaker_personas::{FixAction, FixerAnswer, ReviewPrompt};
use breaker_runners::{Run, Test, excerpt};
use futures_util::future::join_all;
use itertools::Itertools;
use serde_json::json;

use super::Consultation;
use super::checking::EditCheck;
use super::private_copy::CopyView;
use super::stepping::StepChoice;
use crate::exit::Fatal;
use crate::findings::Finding;
use crate::git::FileEdits;
use crate::progress;
use crate::record::{FixAttempt, FixOutcome, PROBES, RoundEvent, StopReason};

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

pub(super) enum FixingResult {
    /// The copy has changed, and is to be reviewed again.
    Edited,
    Stopped(StopReason),
    /// A model did not answer, or the sandbox gave out.
    Interrupted,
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

impl Consultation {
    pub(super) async fn fix_round(&mut self) -> Result<FixingResult, Fatal> {
        let mut asks = self.request.method.step;
        if asks && !self.queue().is_empty() {
            self.show_items();
        }
        while !self.queue().is_empty() {
            let view = self.view(&self.rounds_journal().files())?;
            if self.round().needs_recheck {
                if self.recheck(&view).await? { continue } else { return Ok(FixingResult::Interrupted) }
            }
            let given = self.round().order.clone().and_then(|(id, guidance)| {
                Some(StepChoice::Fix { item: self.queue().into_iter().find(|item| item.id == id)?, guidance })
            });
            let order = match given {
                Some(order) => order,
                None if asks => self.take_order(&view).await?,
                None => StepChoice::All,
            };
            asks &= !matches!(order, StepChoice::All);
            let (item, guidance, ready) = match order {
                StepChoice::Quit => return Ok(FixingResult::Stopped(StopReason::Quit)),
                StepChoice::Skip(item) => {
                    self.minute(RoundEvent::FixAttempted(item.attempt(FixOutcome::Skipped, "you skipped it")))?;
                    continue;
                }
                StepChoice::All => (self.queue().remove(0), None, None),
                StepChoice::Fix { item, guidance } => (item, guidance, None),
                StepChoice::Ready(item, fix) => (item, None, Some(fix)),
            };
            if self.request.method.step {
                // The user is not asked twice, though the fixer's answer may only come after `resume`.
                self.minute(RoundEvent::FixRequested { id: item.id.clone(), guidance: guidance.clone() })?;
            }
            let fix = if ready.is_some() { ready } else { self.ask_fixer(&item, guidance.as_deref(), &view).await };
            let Some(fix) = fix else { return Ok(FixingResult::Interrupted) };
            let Some(attempt) = self.try_out(&item, &fix, &view).await? else { return Ok(FixingResult::Interrupted) };
            progress::step(format!(
                "{} {}: {}",
                item.id,
                attempt.outcome,
                attempt.reason.lines().next().unwrap_or_default()
            ));
            self.minute(RoundEvent::FixAttempted(attempt))?;
            self.save_patches()?;
        }
        let has_edits = self.round().attempts.iter().any(|attempt| !attempt.files.is_empty());
        Ok(if has_edits { FixingResult::Edited } else { FixingResult::Stopped(StopReason::Stalled) })
    }

    /// What is proven comes before what is thought.
    pub(super) fn open_items(&self) -> Vec<OpenItem> {
        let defects = self.round().findings.iter().filter(|finding| finding.blocks);
        let defects = defects.sorted_by_key(|finding| (Reverse(finding.severity), finding.same_as.is_some()));
        let opinions =
            self.round().opinions().iter().filter(|opinion| opinion.is_open(self.fail_on())).map(|opinion| OpenItem {
                id: opinion.id.clone(),
                title: opinion.text.title.clone(),
                severity: Some(opinion.text.severity),
                file: opinion.text.file.clone(),
                line: opinion.text.line,
                claim: opinion.claim(),
                test: None,
                is_by_probes: false,
                is_only_about_docs: opinion.by == [Finder::Docs],
            });
        defects.map(OpenItem::of_defect).chain(opinions).collect()
    }

    /// The open items that are still to be dealt with in this round.
    pub(super) fn queue(&self) -> Vec<OpenItem> {
        let round = self.round();
        let settles = |(position, done): &(usize, &FixAttempt)| {
            !done.outcome.leaves_it_open() || Some(*position) >= round.continued_at
        };
        let settled = round.attempts.iter().enumerate().filter(settles).map(|(_, done)| &done.id).collect_vec();
        self.open_items().into_iter().filter(|item| !settled.contains(&&item.id)).collect()
    }

    pub(super) fn review_prompt_for(&self, item: &OpenItem, view: &CopyView) -> ReviewPrompt {
        self.review_prompt_builder(view).around(item.file.as_deref(), item.line)
    }

    /// Notes the gap if there is no answer.
    pub(super) async fn ask_fixer(
        &mut self,
        item: &OpenItem,
        guidance: Option<&str>,
        view: &CopyView,
    ) -> Option<FixerAnswer> {
        progress::step(format!("fixing {}: {}", item.id, item.title));
        let earlier = self.rounds_journal().rounds.iter().flat_map(|round| &round.attempts);
        let failed = earlier.filter(|done| done.id == item.id && done.outcome.leaves_it_open());
        let attempts = failed.map(|done| format!("{}: {}", done.outcome, done.reason)).collect_vec();
        let request = self.review_prompt_for(item, view).fix(&item.claim, &attempts, guidance);
        let answer = self.consult(&self.settings().fixers(), &request, &view.file_lookup).await;
        answer.map_err(|failure| self.note_unanswered(&format!("no fix for {}", item.id), &failure, "--fixer")).ok()
    }

    /// Notes the gap if the check is cut short.
    async fn try_out(
        &mut self,
        item: &OpenItem,
        fix: &FixerAnswer,
        view: &CopyView,
    ) -> Result<Option<FixAttempt>, Fatal> {
        let with_layer = |attempt| Some(FixAttempt { layer: fix.layer, ..attempt });
        let edited = match self.edited(fix, view) {
            _ if fix.action == FixAction::Skipped => {
                return Ok(with_layer(item.attempt(FixOutcome::Skipped, &fix.note)));
            }
            Ok(edited) => edited,
            Err(why) => return Ok(with_layer(item.attempt(FixOutcome::Undone, why))),
        };
        let (files, tests) = self.with_its_test(item, &edited, view);
        let (outcome, reason) = match self.check(item, fix.layer, &edited, &files).await? {
            EditCheck::Failed(why) => return Ok(with_layer(item.attempt(FixOutcome::Undone, why))),
            EditCheck::Interrupted(why) => {
                self.gaps.push(format!(
                    "the edit for {} is not checked yet. Run `{}` once this is mended: {why}",
                    item.id,
                    self.record.resume_command()
                ));
                return Ok(None);
            }
            EditCheck::Impossible(why) => (FixOutcome::Untested, why),
            EditCheck::Passed => (FixOutcome::Fixed, fix.note.clone()),
        };
        Ok(with_layer(FixAttempt { files, tests, ..item.attempt(outcome, reason) }))
    }

    /// One fix often does away with other items. Returns whether every one was checked.
    async fn recheck(&mut self, view: &CopyView) -> Result<bool, Fatal> {
        let (files, chain) = (self.rounds_journal().files(), self.settings().reviewers());
        let (defects, opinions): (Vec<_>, Vec<_>) = self.queue().into_iter().partition(|item| item.test.is_some());
        if !defects.is_empty() {
            let runs = self.examine(&files, &self.counterexamples(), &[]).await?;
            let passes =
                |item: &&OpenItem| item.test.as_ref().and_then(|test| runs.run_of(test)).is_some_and(Run::passed);
            for item in defects.iter().filter(passes) {
                self.minute(RoundEvent::FixAttempted(item.attempt(FixOutcome::Resolved, "its test passes now")))?;
            }
        }
        let edits = excerpt(&self.patch(&self.round().files, &files), self.context.extra_bytes());
        let ask = async |item: &OpenItem| {
            self.consult(&chain, &self.review_prompt_for(item, view).recheck(&item.claim, &edits), &view.file_lookup)
                .await
        };
        for (item, answer) in opinions.iter().zip(join_all(opinions.iter().map(ask)).await) {
            match answer {
                Ok(answer) if answer.holds => {}
                Ok(answer) => {
                    self.minute(RoundEvent::FixAttempted(item.attempt(FixOutcome::Resolved, answer.reason)))?
                }
                Err(failure) if failure.is_pending() => {
                    self.note_unanswered("an item was not checked again", &failure, "--reviewer")
                }
                Err(failure) => self.notes.push(format!("{} was not checked again after a fix: {failure}", item.id)),
            }
        }
        if self.gaps.is_empty() { self.minute(RoundEvent::Rechecked).map(|()| true) } else { Ok(false) }
    }
}
