//! `review`, `fix` and `ask`: opinions, what is done about them, and independent answers.
//!
//! Whatever needs a sandbox is an ordinary `Review` of the private copy. As there, every stage does only what the
//! record lacks, so resuming is the same as starting.

mod applying;
mod arguments;
mod asking;
mod brief;
mod checking;
mod desk;
mod edits;
mod finding;
mod fixing;
mod halting;
mod papers;
mod proving;
mod stepping;
mod voting;

use std::cell::RefCell;
use std::rc::Rc;

use breaker_change::Severity;
use breaker_models::{ChainFailure, Effort, LookupRequest, Model, ModelAnswer, ModelChain, ModelClient};
use breaker_personas::{ContextWindow, FileLookup, ReviewMode};
use itertools::Itertools;
use serde::de::DeserializeOwned;

pub(crate) use self::arguments::{AskArguments, Cast, FixArguments, Method, OpinionArguments, Subject};
pub(crate) use self::brief::{ask, fix, review};
pub(crate) use self::halting::Halt;
use crate::cli::ResumeArguments;
use crate::exit::{Stop, usage};
use crate::git::Repository;
use crate::record::{Brief, Choice, Event, Minute, Minutes, Record, Round};
use crate::report::Report;
use crate::settings::Settings;
use crate::target::Snapshot;
use crate::terminal::{self, Progress};
use crate::{secrets, user_config};

pub(crate) struct Consultation {
    pub record: Record,
    pub brief: Rc<Brief>,
    /// What was asked for and could not be done, each with its remedy.
    pub gaps: Vec<String>,
    pub notes: Vec<String>,
    /// Why the rounds ended. `None` if they were cut short, or the next is the user's to start.
    pub halt: Option<Halt>,
    pub has_nothing_to_review: bool,
    /// `None` for documents that lie in none.
    repository: Option<Repository>,
    model_client: Rc<ModelClient>,
    context: ContextWindow,
    /// A choice from the command line, until it is used.
    then: Option<Choice>,
    /// Who has answered since the record was last told.
    heard: RefCell<Vec<Minute>>,
    examinations: checking::Examinations,
    progress: Progress,
}

pub(crate) async fn resume(record: Record, arguments: &ResumeArguments) -> Result<Report, Stop> {
    if arguments.candidates.is_some() || arguments.gate.post || !arguments.gate.accept.is_empty() {
        usage!("--candidates, --post and --accept are for a plain run, and this one gathers opinions");
    }
    let settings = Settings {
        fixer: arguments.fixer.clone(),
        apply: arguments.apply,
        ..arguments.cast.added_to(&arguments.settings)
    };
    let settings = user_config::under(settings.over(record.safe_settings()))?;
    let repository = record.repository_if_any().await?;
    Consultation::hold(record, repository, settings, arguments.then).await
}

impl Consultation {
    async fn hold(
        mut record: Record,
        repository: Option<Repository>,
        settings: Settings,
        then: Option<Choice>,
    ) -> Result<Report, Stop> {
        let brief = Rc::new(record.header.brief.clone().expect("only a consultation's record comes here"));
        check(&settings, &brief, repository.as_ref(), &record.header.snapshot)?;
        repository.iter().try_for_each(|repository| secrets::protect(repository, &record.header.snapshot))?;
        if settings.apply && !record.made_here {
            usage!("this record is a copy, so it may not choose files to write; read its fix.patch, and apply that");
        }
        let answer_cache = crate::record::answers(repository.as_ref(), settings.no_cache)?;
        let model_client = Settings { effort: settings.effort.or(Some(Effort::High)), ..settings.clone() }
            .model_client(Some(answer_cache));
        let everyone = ModelChain { models: settings.models().cloned().collect(), last_resort: None };
        record.append(Event::Configured { settings: settings.into() })?;
        // The threshold may have been another when they were found.
        let fail_on = record.fail_on();
        let findings = record.journal.minutes.rounds.iter_mut().flat_map(|round| &mut round.findings);
        findings.for_each(|finding| finding.hold_to(fail_on));
        let mut consultation = Self {
            context: ContextWindow { tokens: model_client.context_tokens(&everyone).await },
            model_client: model_client.into(),
            notes: brief.notes.clone(),
            gaps: Vec::new(),
            halt: None,
            has_nothing_to_review: false,
            heard: RefCell::default(),
            examinations: Default::default(),
            progress: Progress::default(),
            record,
            brief,
            repository,
            then,
        };
        consultation.announce();
        consultation.progress = Progress::start();
        consultation.proceed().await?;
        let report = secrets::masked(Report::of_consultation(&consultation));
        report.save_in(&consultation.record).map(|()| report)
    }

    async fn proceed(&mut self) -> Result<(), Stop> {
        if self.brief.mode == ReviewMode::Ask {
            self.answer().await?;
        } else {
            self.halt = self.go_round().await?;
        }
        self.settle_accounts()?;
        if self.then.is_some() && self.gaps.is_empty() {
            usage!("--then goes with a run that has tripped, reached its cap or stalled, and this one has not");
        } else if self.brief.mode != ReviewMode::Ask {
            self.save_patches()?;
            self.apply()?;
        }
        Ok(())
    }

    async fn go_round(&mut self) -> Result<Option<Halt>, Stop> {
        if self.minutes().rounds.last().is_none_or(|round| round.is_inherited) {
            self.minute(Minute::Opened(Box::default()))?;
        }
        loop {
            self.model_client.round.set(Some(self.minutes().rounds.len()));
            if self.round().score.is_none() && !self.review_round().await? {
                return Ok(None);
            }
            let halt = match self.halt_after_review() {
                Some(halt) => halt,
                None if !self.brief.method.fixes => return Ok(None),
                None => match self.fix_round().await? {
                    fixing::Ending::Interrupted => return Ok(None),
                    fixing::Ending::Halted(halt) => halt,
                    fixing::Ending::Edited => {
                        self.model_client.end_round();
                        self.minute(Minute::Opened(
                            Round { files: self.minutes().files(), ..Default::default() }.into(),
                        ))?;
                        continue;
                    }
                },
            };
            if !self.is_to_go_on(halt).await? {
                return Ok(Some(halt));
            }
        }
    }

    /// Returns whether the round is complete, and so has a score.
    async fn review_round(&mut self) -> Result<bool, Stop> {
        let mut desk = self.desk_for_round()?;
        if self.round().opinions.is_none() && !self.find(&desk).await? {
            return Ok(false);
        }
        if self.round().is_proved || self.prove(&mut desk).await? {
            self.vote(&desk).await?;
        }
        let is_complete = self.gaps.is_empty() && self.round().is_proved;
        if is_complete {
            self.minute(Minute::Scored(self.score()))?;
        }
        Ok(is_complete)
    }

    fn announce(&self) {
        let (settings, method) = (self.settings(), &self.brief.method);
        let chain = |chain: ModelChain| chain.models.iter().join(", then ");
        let mut rows = vec![
            ("target", self.record.header.snapshot.description.clone()),
            ("mode", self.brief.mode.to_string()),
            ("reviewer", chain(settings.reviewers())),
        ];
        let votes = self.brief.mode != ReviewMode::Ask && !method.no_vote;
        rows.extend(votes.then(|| ("sceptic", chain(settings.sceptics()))));
        rows.extend(method.fixes.then(|| ("fixer", chain(settings.fixers()))));
        rows.extend(self.brief.mode.is_about_code().then(|| self.record.header.config_row()));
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
        self.heard.borrow_mut().push(Minute::Heard { role: role.to_owned(), model, last_resort });
    }

    /// `option` names the models that failed.
    fn note_unanswered(&mut self, what: &str, failure: &ChainFailure, option: &str) {
        self.gaps.push(format!("{what}: {}, then run `{}`", failure.advice(option), self.record.resume_command()));
    }

    /// What it cost is recorded with it, in case this is the last thing that is.
    fn minute(&mut self, minute: Minute) -> Result<(), Stop> {
        self.settle_accounts()?;
        self.record.append(Event::Minuted(minute))
    }

    fn settle_accounts(&mut self) -> Result<(), Stop> {
        self.heard.take().into_iter().try_for_each(|heard| self.record.append(Event::Minuted(heard)))?;
        self.record.settle_accounts(&self.model_client, &mut self.notes)
    }

    pub(crate) fn minutes(&self) -> &Minutes {
        &self.record.journal.minutes
    }

    fn round(&self) -> &Round {
        self.minutes().rounds.last().expect("a round is opened before any work")
    }

    fn settings(&self) -> &Settings {
        &self.record.journal.settings
    }

    fn fail_on(&self) -> Severity {
        self.record.fail_on()
    }
}

/// What can be refused before any work.
fn check(settings: &Settings, brief: &Brief, repository: Option<&Repository>, snapshot: &Snapshot) -> Result<(), Stop> {
    let is_checked_out = |repository: &Repository| {
        repository.commit("HEAD").as_ref() == Some(&snapshot.head)
            || repository.current_branch().as_deref().unwrap_or("HEAD") == snapshot.line_of_work
    };
    if settings.reviewers().models.is_empty() {
        usage!("name the model that gives opinions with --reviewer or --breaker, or run `breaker init`");
    } else if brief.method.fixes && settings.fixer.is_empty() {
        usage!("name the model that edits with --fixer");
    } else if settings.write_only {
        usage!("--write-only is for a plain run");
    } else if brief.method.prove && !brief.mode.is_about_code() {
        usage!("--prove needs a change to test, and this review is of documents");
    } else if settings.apply && brief.mode.is_about_code() && !repository.is_some_and(is_checked_out) {
        usage!("--apply writes to your working tree, which is not at this change; check it out, or leave out --apply");
    } else if settings.apply && !brief.mode.is_about_code() && brief.papers.iter().any(|paper| paper.home.is_none()) {
        usage!("--apply cannot write to standard input; name a file, or leave out --apply");
    }
    if brief.method.prove { settings.for_proofs().check(&[]) } else { Ok(()) }
}
