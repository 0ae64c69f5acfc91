//! Works through a round's open items, one at a time.

use std::cmp::Reverse;

use breaker_change::{Finder, Severity};
use breaker_personas::{FixAction, FixerAnswer, ReviewPrompt};
use breaker_runners::{Run, Test, excerpt};
use futures_util::future::join_all;
use itertools::Itertools;
use serde_json::json;

use super::checking::Check;
use super::desk::Desk;
use super::stepping::Order;
use super::{Consultation, Halt};
use crate::exit::Stop;
use crate::finding::Finding;
use crate::record::{Files, Minute, Outcome, PROBES, Treatment};

/// A true defect or an opinion that is open.
#[derive(Clone)]
pub(super) struct Item {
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

pub(super) enum Ending {
    /// The copy has changed, and is to be reviewed again.
    Edited,
    Halted(Halt),
    /// A model did not answer, or the sandbox gave out.
    Interrupted,
}

impl Item {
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

    pub(super) fn treated(&self, outcome: Outcome, reason: impl Into<String>) -> Treatment {
        let (id, title) = (self.id.clone(), self.title.clone());
        Treatment { id, title, outcome, layer: None, reason: reason.into(), files: Files::new(), tests: Vec::new() }
    }
}

impl Consultation {
    pub(super) async fn fix_round(&mut self) -> Result<Ending, Stop> {
        let mut asks = self.brief.method.step;
        if asks && !self.queue().is_empty() {
            self.show_items();
        }
        while !self.queue().is_empty() {
            let desk = self.desk(&self.minutes().files())?;
            if self.round().needs_recheck {
                if self.recheck(&desk).await? { continue } else { return Ok(Ending::Interrupted) }
            }
            let given = self.round().order.clone().and_then(|(id, guidance)| {
                Some(Order::Fix { item: self.queue().into_iter().find(|item| item.id == id)?, guidance })
            });
            let order = match given {
                Some(order) => order,
                None if asks => self.take_order(&desk).await?,
                None => Order::All,
            };
            asks &= !matches!(order, Order::All);
            let (item, guidance, ready) = match order {
                Order::Quit => return Ok(Ending::Halted(Halt::Quit)),
                Order::Skip(item) => {
                    self.minute(Minute::Treated(item.treated(Outcome::Skipped, "you skipped it")))?;
                    continue;
                }
                Order::All => (self.queue().remove(0), None, None),
                Order::Fix { item, guidance } => (item, guidance, None),
                Order::Ready(item, fix) => (item, None, Some(fix)),
            };
            if self.brief.method.step {
                // The user is not asked twice, though the fixer's answer may only come after `resume`.
                self.minute(Minute::Ordered { id: item.id.clone(), guidance: guidance.clone() })?;
            }
            let fix = if ready.is_some() { ready } else { self.ask_fixer(&item, guidance.as_deref(), &desk).await };
            let Some(fix) = fix else { return Ok(Ending::Interrupted) };
            let Some(treatment) = self.try_out(&item, &fix, &desk).await? else { return Ok(Ending::Interrupted) };
            self.progress.step(format!(
                "{} {}: {}",
                item.id,
                treatment.outcome,
                treatment.reason.lines().next().unwrap_or_default()
            ));
            self.minute(Minute::Treated(treatment))?;
            self.save_patches()?;
        }
        let has_edits = self.round().treatments.iter().any(|treatment| !treatment.files.is_empty());
        Ok(if has_edits { Ending::Edited } else { Ending::Halted(Halt::Stalled) })
    }

    /// What is proven comes before what is thought.
    pub(super) fn open_items(&self) -> Vec<Item> {
        let defects = self.round().findings.iter().filter(|finding| finding.blocks);
        let defects = defects.sorted_by_key(|finding| (Reverse(finding.severity), finding.same_as.is_some()));
        let opinions =
            self.round().opinions().iter().filter(|opinion| opinion.is_open(self.fail_on())).map(|opinion| Item {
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
        defects.map(Item::of_defect).chain(opinions).collect()
    }

    /// The open items that are still to be dealt with in this round.
    pub(super) fn queue(&self) -> Vec<Item> {
        let round = self.round();
        let settles = |(position, done): &(usize, &Treatment)| {
            !done.outcome.leaves_it_open() || Some(*position) >= round.continued_at
        };
        let settled = round.treatments.iter().enumerate().filter(settles).map(|(_, done)| &done.id).collect_vec();
        self.open_items().into_iter().filter(|item| !settled.contains(&&item.id)).collect()
    }

    pub(super) fn review_prompt_for(&self, item: &Item, desk: &Desk) -> ReviewPrompt {
        self.review_prompt_builder(desk).around(item.file.as_deref(), item.line)
    }

    /// Notes the gap if there is no answer.
    pub(super) async fn ask_fixer(&mut self, item: &Item, guidance: Option<&str>, desk: &Desk) -> Option<FixerAnswer> {
        self.progress.step(format!("fixing {}: {}", item.id, item.title));
        let earlier = self.minutes().rounds.iter().flat_map(|round| &round.treatments);
        let failed = earlier.filter(|done| done.id == item.id && done.outcome.leaves_it_open());
        let attempts = failed.map(|done| format!("{}: {}", done.outcome, done.reason)).collect_vec();
        let request = self.review_prompt_for(item, desk).fix(&item.claim, &attempts, guidance);
        let answer = self.consult(&self.settings().fixers(), &request, &desk.file_lookup).await;
        answer.map_err(|failure| self.note_unanswered(&format!("no fix for {}", item.id), &failure, "--fixer")).ok()
    }

    /// Notes the gap if the check is cut short.
    async fn try_out(&mut self, item: &Item, fix: &FixerAnswer, desk: &Desk) -> Result<Option<Treatment>, Stop> {
        let with_layer = |treatment| Some(Treatment { layer: fix.layer, ..treatment });
        let edited = match self.edited(fix, desk) {
            _ if fix.action == FixAction::Skipped => return Ok(with_layer(item.treated(Outcome::Skipped, &fix.note))),
            Ok(edited) => edited,
            Err(why) => return Ok(with_layer(item.treated(Outcome::Undone, why))),
        };
        let (files, tests) = self.with_its_test(item, &edited, desk);
        let (outcome, reason) = match self.check(item, fix.layer, &edited, &files).await? {
            Check::Failed(why) => return Ok(with_layer(item.treated(Outcome::Undone, why))),
            Check::Interrupted(why) => {
                self.gaps.push(format!(
                    "the edit for {} is not checked yet. Run `{}` once this is mended: {why}",
                    item.id,
                    self.record.resume_command()
                ));
                return Ok(None);
            }
            Check::Impossible(why) => (Outcome::Untested, why),
            Check::Passed => (Outcome::Fixed, fix.note.clone()),
        };
        Ok(with_layer(Treatment { files, tests, ..item.treated(outcome, reason) }))
    }

    /// One fix often does away with other items. Returns whether every one was checked.
    async fn recheck(&mut self, desk: &Desk) -> Result<bool, Stop> {
        let (files, chain) = (self.minutes().files(), self.settings().reviewers());
        let (defects, opinions): (Vec<_>, Vec<_>) = self.queue().into_iter().partition(|item| item.test.is_some());
        if !defects.is_empty() {
            let examination = self.examine(&files, &self.counterexamples(), &[]).await?;
            let passes =
                |item: &&Item| item.test.as_ref().and_then(|test| examination.run_of(test)).is_some_and(Run::passed);
            for item in defects.iter().filter(passes) {
                self.minute(Minute::Treated(item.treated(Outcome::Resolved, "its test passes now")))?;
            }
        }
        let edits = excerpt(&self.patch(&self.round().files, &files), self.context.extra_bytes());
        let ask = async |item: &Item| {
            self.consult(&chain, &self.review_prompt_for(item, desk).recheck(&item.claim, &edits), &desk.file_lookup)
                .await
        };
        for (item, answer) in opinions.iter().zip(join_all(opinions.iter().map(ask)).await) {
            match answer {
                Ok(answer) if answer.holds => {}
                Ok(answer) => self.minute(Minute::Treated(item.treated(Outcome::Resolved, answer.reason)))?,
                Err(failure) if failure.is_pending() => {
                    self.note_unanswered("an item was not checked again", &failure, "--reviewer")
                }
                Err(failure) => self.notes.push(format!("{} was not checked again after a fix: {failure}", item.id)),
            }
        }
        if self.gaps.is_empty() { self.minute(Minute::Rechecked).map(|()| true) } else { Ok(false) }
    }
}
