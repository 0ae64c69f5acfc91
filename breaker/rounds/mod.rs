//! `review`, `fix` and `ask`: opinions, what is done about them, and independent answers.
//!
//! Whatever needs a sandbox is an ordinary `Review` of the private copy. As there, every stage does only what the
//! record lacks, so resuming is the same as starting.

mod applying;
mod asking;
mod checking;
mod edits;
mod finders;
mod fixing;
mod private_copy;
mod proving;
mod stepping;
mod stopping;
mod voting;

use std::cell::RefCell;
use std::rc::Rc;

use breaker_change::Severity;
use breaker_models::{ChainFailure, Effort, LookupRequest, Model, ModelAnswer, ModelChain, ModelClient};
use breaker_personas::{ContextWindow, FileLookup, ReviewMode};
use itertools::Itertools;
use serde::de::DeserializeOwned;

use self::checking::KnownTestRuns;
pub(crate) use self::edits::role_of;
use self::fixing::FixingResult;
pub(crate) use self::private_copy::original;
pub(crate) use self::stopping::stop_after;
use crate::exit::{Fatal, usage};
use crate::git::Repository;
use crate::progress::Spinner;
use crate::record::{
    ChoiceAfterStop, Event, Record, Round, RoundEvent, RoundsJournal, RoundsRequest, StopReason, answers,
};
use crate::report::Report;
use crate::settings::Settings;
use crate::target::{Snapshot, learn_secrets};
use crate::{secrets, terminal};

pub(crate) struct Consultation {
    pub record: Record,
    pub request: Rc<RoundsRequest>,
    /// What was asked for and could not be done, each with its remedy.
    pub gaps: Vec<String>,
    pub notes: Vec<String>,
    /// Why the rounds ended. `None` if they were cut short, or the next is the user's to start.
    pub stop: Option<StopReason>,
    pub has_nothing_to_review: bool,
    /// `None` for documents that lie in none.
    repository: Option<Repository>,
    model_client: Rc<ModelClient>,
    context: ContextWindow,
    /// A choice from the command line, until it is used.
    then: Option<ChoiceAfterStop>,
    /// Who has answered since the record was last told.
    heard: RefCell<Vec<RoundEvent>>,
    known_runs: KnownTestRuns,
}

impl Consultation {
    pub(crate) async fn hold(
        mut record: Record,
        repository: Option<Repository>,
        settings: Settings,
        then: Option<ChoiceAfterStop>,
    ) -> Result<Report, Fatal> {
        let request = Rc::new(record.header.rounds.clone().expect("only a consultation's record comes here"));
        check(&settings, &request, repository.as_ref(), &record.header.snapshot)?;
        repository.iter().try_for_each(|repository| learn_secrets(repository, &record.header.snapshot))?;
        if settings.apply && !record.made_here {
            usage!("this record is a copy, so it may not choose files to write; read its fix.patch, and apply that");
        }
        let answer_cache = answers(repository.as_ref(), settings.no_cache)?;
        let model_client = Settings { effort: settings.effort.or(Some(Effort::High)), ..settings.clone() }
            .model_client(Some(answer_cache));
        let everyone = ModelChain { models: settings.models().cloned().collect(), last_resort: None };
        record.append(Event::Configured { settings: settings.into() })?;
        // The threshold may have been another when they were found.
        let fail_on = record.fail_on();
        let findings = record.journal.rounds_journal.rounds.iter_mut().flat_map(|round| &mut round.findings);
        findings.for_each(|finding| finding.apply_threshold(fail_on));
        let mut consultation = Self {
            context: ContextWindow { tokens: model_client.context_tokens(&everyone).await },
            model_client: model_client.into(),
            notes: request.notes.clone(),
            gaps: Vec::new(),
            stop: None,
            has_nothing_to_review: false,
            heard: RefCell::default(),
            known_runs: Default::default(),

            record,
            request,
            repository,
            then,
        };
        consultation.announce();
        let _spinner = Spinner::start();
        consultation.proceed().await?;
        let report = secrets::masked(Report::of_consultation(&consultation));
        report.save_in(&consultation.record).map(|()| report)
    }

    async fn proceed(&mut self) -> Result<(), Fatal> {
        if self.request.mode == ReviewMode::Ask {
            self.answer().await?;
        } else {
            self.stop = self.go_round().await?;
        }
        self.record_usage()?;
        if self.then.is_some() && self.gaps.is_empty() {
            usage!("--then goes with a run that has tripped, reached its cap or stalled, and this one has not");
        } else if self.request.mode != ReviewMode::Ask {
            self.save_patches()?;
            self.apply()?;
        }
        Ok(())
    }

    async fn go_round(&mut self) -> Result<Option<StopReason>, Fatal> {
        if self.rounds_journal().rounds.last().is_none_or(|round| round.is_inherited) {
            self.minute(RoundEvent::Opened(Box::default()))?;
        }
        loop {
            self.model_client.round.set(Some(self.rounds_journal().rounds.len()));
            if self.round().score.is_none() && !self.review_round().await? {
                return Ok(None);
            }
            let stop = match self.stop_after_review() {
                Some(stop) => stop,
                None if !self.request.method.fixes => return Ok(None),
                None => match self.fix_round().await? {
                    FixingResult::Interrupted => return Ok(None),
                    FixingResult::Stopped(stop) => stop,
                    FixingResult::Edited => {
                        self.model_client.end_round();
                        self.minute(RoundEvent::Opened(
                            Round { files: self.rounds_journal().files(), ..Default::default() }.into(),
                        ))?;
                        continue;
                    }
                },
            };
            if !self.is_to_go_on(stop).await? {
                return Ok(Some(stop));
            }
        }
    }

    /// Returns whether the round is complete, and so has a score.
    async fn review_round(&mut self) -> Result<bool, Fatal> {
        let mut view = self.desk_for_round()?;
        if self.round().opinions.is_none() && !self.find(&view).await? {
            return Ok(false);
        }
        if self.round().is_proved || self.prove(&mut view).await? {
            self.vote(&view).await?;
        }
        let is_complete = self.gaps.is_empty() && self.round().is_proved;
        if is_complete {
            self.minute(RoundEvent::Scored(self.score()))?;
        }
        Ok(is_complete)
    }

    fn announce(&self) {
        let (settings, method) = (self.settings(), &self.request.method);
        let chain = |chain: ModelChain| chain.models.iter().join(", then ");
        let mut rows = vec![
            ("target", self.record.header.snapshot.description.clone()),
            ("mode", self.request.mode.to_string()),
            ("reviewer", chain(settings.reviewers())),
        ];
        let votes = self.request.mode != ReviewMode::Ask && !method.no_vote;
        rows.extend(votes.then(|| ("sceptic", chain(settings.sceptics()))));
        rows.extend(method.fixes.then(|| ("fixer", chain(settings.fixers()))));
        rows.extend(self.request.mode.is_about_code().then(|| self.record.header.config_row()));
        rows.push(("record", self.record.dir.to_string()));
        terminal::table(&rows);
        if votes && settings.sceptic.is_empty() && settings.judge.is_empty() {
            terminal::warning("the reviewer checks itself; name another model with --sceptic");
        }
    }

    async fn consult<T: DeserializeOwned>(
        &self,
        chain: &ModelChain,
        request: &LookupRequest<T>,
        file_lookup: &FileLookup,
    ) -> Result<T, ChainFailure> {
        let ModelAnswer { value, model, is_last_resort } =
            file_lookup.ask(&self.model_client, chain, request, self.context).await?;
        self.hear(&request.request.role, model, is_last_resort);
        Ok(value)
    }

    fn hear(&self, role: &str, model: Model, last_resort: bool) {
        self.heard.borrow_mut().push(RoundEvent::ModelAnswered { role: role.to_owned(), model, last_resort });
    }

    /// `option` names the models that failed.
    fn note_unanswered(&mut self, what: &str, failure: &ChainFailure, option: &str) {
        self.gaps.push(format!("{what}: {}, then run `{}`", failure.advice(option), self.record.resume_command()));
    }

    /// What it cost is recorded with it, in case this is the last thing that is.
    fn minute(&mut self, minute: RoundEvent) -> Result<(), Fatal> {
        self.record_usage()?;
        self.record.append(Event::Round(minute))
    }

    fn record_usage(&mut self) -> Result<(), Fatal> {
        self.heard.take().into_iter().try_for_each(|heard| self.record.append(Event::Round(heard)))?;
        self.record.record_usage(&self.model_client, &mut self.notes)
    }

    pub(crate) fn rounds_journal(&self) -> &RoundsJournal {
        &self.record.journal.rounds_journal
    }

    fn round(&self) -> &Round {
        self.rounds_journal().rounds.last().expect("a round is opened before any work")
    }

    fn settings(&self) -> &Settings {
        &self.record.journal.settings
    }

    fn fail_on(&self) -> Severity {
        self.record.fail_on()
    }
}

/// What can be refused before any work.
pub(crate) fn check(
    settings: &Settings,
    request: &RoundsRequest,
    repository: Option<&Repository>,
    snapshot: &Snapshot,
) -> Result<(), Fatal> {
    let is_checked_out = |repository: &Repository| {
        repository.commit("HEAD").as_ref() == Some(&snapshot.head)
            || repository.current_branch().as_deref().unwrap_or("HEAD") == snapshot.line_of_work
    };
    if settings.reviewers().models.is_empty() {
        usage!("name the model that gives opinions with --reviewer or --breaker, or run `breaker init`");
    } else if request.method.fixes && settings.fixer.is_empty() {
        usage!("name the model that edits with --fixer");
    } else if settings.write_only {
        usage!("--write-only is for a plain run");
    } else if request.method.prove && !request.mode.is_about_code() {
        usage!("--prove needs a change to test, and this review is of documents");
    } else if settings.apply && request.mode.is_about_code() && !repository.is_some_and(is_checked_out) {
        usage!("--apply writes to your working tree, which is not at this change; check it out, or leave out --apply");
    } else if settings.apply
        && !request.mode.is_about_code()
        && request.named_files.iter().any(|file| file.home.is_none())
    {
        usage!("--apply cannot write to standard input; name a file, or leave out --apply");
    }
    if request.method.prove { settings.for_proofs().check(&[]) } else { Ok(()) }
}
