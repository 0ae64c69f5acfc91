//! A review from start to report: propose, run, classify, judge.
//!
//! Every stage does only what the journal lacks, so resuming a run is the same as starting one.

mod assessment;
mod commission;
mod examining;
mod experiments;
mod hearings;
mod history;
pub(crate) mod inputs;
mod laboratory;
mod merging;
mod opening;
mod probing;
mod proofs;
mod proposals;
mod reopening;
mod repairs;
mod replay;
mod scope;
mod site;

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use breaker_models::{Memory, Switchboard};
use breaker_personas::{Briefer, Candidate, Change};
use breaker_runners::{Cache, Folder, Instructions, Project, Terms};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

pub(crate) use assessment::Assessment;
pub(crate) use examining::{Examination, State};
pub(crate) use merging::merge;
pub(crate) use proofs::Proof;
pub(crate) use reopening::{post, repository_of, resume};
pub(crate) use replay::replay;
pub(crate) use scope::Scope;
use site::Site;

use crate::cli::ReviewArguments;
use crate::exit::{Exit, Stop};
use crate::gate::{Acceptance, Gate, GateArguments, Plea};
use crate::git::Repository;
use crate::record::{Event, Header, Record, Shortfalls};
use crate::report::{Format, Report, canary_gaps};
use crate::scratch::{Scratch, no_room};
use crate::settings::Settings;
use crate::target::Target;
use crate::terminal::Progress;
use crate::{cache, user_config};

pub(crate) struct Review {
    pub record: Record,
    pub change: Rc<Change>,
    pub scope: Scope,
    /// The projects that the changed files belong to.
    pub projects: Vec<Project>,
    pub sandbox: Option<String>,
    /// What was asked for and could not be done, each with its remedy. Any gap keeps a review from passing.
    pub gaps: Vec<String>,
    /// What the reader should know, though it does not change the result.
    pub notes: Vec<String>,
    pub acceptances: Vec<Acceptance>,
    /// Whether base is built and tested. It is fetched for even if not, since it says how head's fetch is done.
    compares: bool,
    switchboard: Rc<Switchboard>,
    briefer: OnceCell<Rc<Briefer>>,
    terms: Terms,
    cache: Arc<Cache>,
    scratch: Scratch,
}

/// A review whose report is saved, and not yet shown.
pub(crate) struct Finished {
    pub report: Report,
    record: Record,
    gate: Gate,
}

impl Finished {
    /// The report is printed first, so that the user has read what they are asked to post.
    pub(crate) async fn deliver(self, format: Format) -> Result<Exit, Stop> {
        let exit = self.report.print(format)?;
        self.gate.offer(&self.report, &self.record).await;
        Ok(exit)
    }
}

pub(crate) async fn start(dir: &Utf8Path, arguments: &ReviewArguments) -> Result<Finished, Stop> {
    let (settings, shard) = (user_config::under(arguments.settings.clone())?, arguments.shard);
    settings.check(&[])?;
    let repository = Repository::discover(dir)?;
    cache::limit_bytes()?;
    settings.loans.terms(&repository.root, settings.test_time_limit())?;
    let candidates = arguments.candidates.as_deref().map(|path| inputs::candidates(path, shard)).transpose()?;
    let specs = inputs::specs(&arguments.change.spec)?;
    let target = Target::resolve(&repository, dir, &arguments.change).await?;
    let (intent, config) = (inputs::intent(&arguments.change, specs, &target), inputs::config(&repository, &target)?);
    let earlier = history::earlier(&history::memory(&repository), &target.snapshot, shard);
    let header = Header { earlier, shard, ..Header::new(repository.root.clone(), target.snapshot, intent, config) };
    let record = Record::start(Some(&repository), arguments.output.out.as_deref(), &header)?;
    conduct(&repository, record, settings, candidates, &arguments.gate).await
}

async fn conduct(
    repository: &Repository,
    mut record: Record,
    settings: Settings,
    candidates: Option<Event>,
    arguments: &GateArguments,
) -> Result<Finished, Stop> {
    Plea::keep_all(&arguments.accept, repository, &record.header.snapshot)?;
    record.append(Event::Configured { settings: settings.into() })?;
    if let Some(candidates) = candidates {
        record.append(candidates)?;
    }
    let scope = Scope::of(repository, &record.header)?;
    if let Some(reason) = scope.reason_to_skip(&record.header.config) {
        opening::announce_skip(&record, &scope);
        // Only --post is worth a skip's time, since an earlier review may need bringing up to date.
        let gate =
            if arguments.post { Gate::open(repository, &record, arguments).await? } else { Gate::closed(reason) };
        return skip(record, reason, gate);
    }
    let gate = Gate::open(repository, &record, arguments).await?;
    let mut review = Review::open(repository, record, scope)?;
    let mut site = Site::new(review.begin(&gate).await?, review.stale_candidates());
    let progress = Progress::start();
    if !review.is_idle_shard() {
        review.gather_evidence(&mut site, &progress).await?;
    }
    site.close().await;
    cache::keep_within_limit(&review.cache)?;
    review.gaps.extend(canary_gaps(&review));
    review.record.append(Event::Finished(Shortfalls { gaps: review.gaps.clone(), notes: review.notes.clone() }))?;
    review.conclude(repository, gate, &progress).await
}

fn skip(record: Record, reason: &str, gate: Gate) -> Result<Finished, Stop> {
    let report = Report::skipped(&record, reason);
    report.save_in(&record).map(|()| Finished { report, record, gate })
}

impl Review {
    fn open(repository: &Repository, record: Record, mut scope: Scope) -> Result<Self, Stop> {
        let (scratch, mut absent_submodules) = (Scratch::new()?, Vec::new());
        let mut export = |name: &str, tree: &str| {
            let folder = Folder::create(scratch.path().join(name)).map_err(no_room)?;
            absent_submodules.extend(repository.export(tree, &folder)?);
            Ok::<_, Stop>(Arc::new(folder))
        };
        let Header { snapshot, intent, shard, .. } = &record.header;
        let (head, base) = (export("head-snapshot", &snapshot.head)?, export("base-snapshot", &snapshot.base)?);
        let absence = |path: Utf8PathBuf| {
            let words = format!(
                "the submodule {path} is not here at the commit that a side needs. Run `git submodule update --init`, and `git fetch` in it"
            );
            if scope.files.iter().any(|file| file.path == path) { Ok(words) } else { Err(words) }
        };
        let (gaps, notes) = absent_submodules.into_iter().unique().map(absence).partition_result();
        let mut change = Change::read(head, base, std::mem::take(&mut scope.files), intent.clone());
        if let Some(shard) = *shard {
            change.share = Box::new(move |position| shard.takes(position));
        }
        let settings = &record.journal.settings;
        let memory = Memory { dir: repository.private.join("answers"), recalls: !settings.no_cache };
        Ok(Self {
            switchboard: settings.switchboard(Some(memory)).into(),
            briefer: OnceCell::new(),
            terms: settings.loans.terms(&repository.root, settings.test_time_limit())?,
            cache: cache::open(scratch.path())?,
            record,
            change: change.into(),
            scope,
            projects: Vec::new(),
            sandbox: None,
            gaps,
            notes,
            acceptances: Vec::new(),
            compares: true,
            scratch,
        })
    }

    /// With more shards than there is work, some have none.
    fn is_idle_shard(&self) -> bool {
        self.record.header.shard.is_some_and(|shard| shard.number > 1)
            && self.change.own_symbols().next().is_none()
            && self.briefer().own_topics().next().is_none()
            && self.record.journal.entries.is_empty()
            && self.record.header.earlier.is_empty()
    }

    /// From the evidence to the report.
    async fn conclude(mut self, repository: &Repository, gate: Gate, progress: &Progress) -> Result<Finished, Stop> {
        self.save_tests()?;
        let assessments = self.assess();
        self.hold_hearings(&assessments, progress).await?;
        self.settle_accounts()?;
        // A copied record's tests are somebody else's, and must not turn up in the user's own reviews.
        if self.record.made_here && !self.settings().write_only {
            self.bequeath(&history::memory(repository), &assessments);
        }
        self.acceptances = gate.acceptances(repository, &self.record.header.snapshot, &mut self.notes).await?;
        let report = Report::of(&self, &assessments);
        report.save_in(&self.record)?;
        Ok(Finished { report, record: self.record, gate })
    }

    /// The probes come first, because what they find gives the personas their leads.
    async fn gather_evidence(&mut self, site: &mut Site, progress: &Progress) -> Result<(), Stop> {
        if !self.projects_to_retry().is_empty() {
            self.work_on(site, self.projects.clone(), progress, async |_, _| Ok(())).await?;
        }
        self.run_probes(site, progress).await?;
        self.gather_proposals(site, progress).await?;
        self.settle_accounts()?;
        self.run_and_repair(site, progress).await?;
        if !self.settings().write_only {
            self.inherit()?;
        }
        self.run_experiments(site, progress).await
    }

    async fn run_and_repair(&mut self, site: &mut Site, progress: &Progress) -> Result<(), Stop> {
        self.run_experiments(site, progress).await?;
        let mut unanswered = Vec::new();
        while self.repair(&mut unanswered, progress).await? {
            self.run_experiments(site, progress).await?;
        }
        Ok(())
    }

    fn settle_accounts(&mut self) -> Result<(), Stop> {
        let passed_over =
            self.switchboard.take_passed_over().into_iter().map(|failure| format!("Passed over: {failure}"));
        self.notes = self.notes.drain(..).chain(passed_over).unique().collect();
        let usage = self.switchboard.take_usage();
        if usage.is_empty() { Ok(()) } else { self.record.append(Event::Spent { usage }) }
    }

    /// Notes gaps that `resume` can close. Each problem ends with its remedy.
    fn note_resumable(&mut self, problems: impl IntoIterator<Item = String>) {
        let resume = self.record.resume_command();
        let gaps = problems.into_iter().sorted().map(|problem| format!("{problem}, then run `{resume}`"));
        self.gaps = self.gaps.drain(..).chain(gaps).unique().collect();
    }

    pub(crate) fn briefer(&self) -> Rc<Briefer> {
        self.briefer
            .get_or_init(|| Briefer::new(self.change.clone(), &self.projects, &self.scope.critical).into())
            .clone()
    }

    pub(crate) fn project_of(&self, candidate: &Candidate) -> Option<Project> {
        candidate.test.as_ref().and_then(|test| self.project_owning(test.attach.as_deref().unwrap_or(&test.path)))
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.record.journal.settings
    }

    pub(crate) fn project_owning(&self, file: &Utf8Path) -> Option<Project> {
        let instructions =
            Instructions { command: self.settings().test.as_ref(), projects: &self.record.header.config.projects };
        Project::owning(&self.change.head, file, instructions)
    }
}
