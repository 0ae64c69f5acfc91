//! A review from start to report: propose, run, classify, judge.
//!
//! Every stage does only what the journal lacks, so resuming a run is the same as starting one.

mod assessment;
mod commission;
mod experiments;
mod hearings;
mod history;
mod inputs;
mod laboratory;
mod opening;
mod probing;
mod proposals;
mod repairs;
mod scope;
mod site;

use std::cell::OnceCell;
use std::os::unix::fs::PermissionsExt;
use std::rc::Rc;
use std::sync::Arc;

use breaker_models::{Memory, Switchboard};
use breaker_personas::{Briefer, Candidate, Change};
use breaker_runners::{Cache, Folder, Instructions, Project, Terms};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

pub(crate) use assessment::Assessment;
pub(crate) use scope::Scope;
use site::Site;

use crate::cli::{ResumeArguments, ReviewArguments};
use crate::exit::{Stop, usage};
use crate::git::Repository;
use crate::record::{Entry, Event, Header, Record};
use crate::report::Report;
use crate::settings::Settings;
use crate::target::Target;
use crate::terminal::{self, Progress};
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
    switchboard: Rc<Switchboard>,
    briefer: OnceCell<Rc<Briefer>>,
    terms: Terms,
    cache: Arc<Cache>,
    scratch: tempfile::TempDir,
}

pub(crate) async fn start(dir: &Utf8Path, arguments: &ReviewArguments) -> Result<Report, Stop> {
    let settings = user_config::under(arguments.settings.clone())?;
    settings.check(&[])?;
    let repository = Repository::discover(dir)?;
    cache::limit_bytes()?;
    settings.loans.terms(&repository.root, settings.test_time_limit())?;
    let candidates = arguments.candidates.as_deref().map(inputs::candidates).transpose()?;
    let specs = inputs::specs(&arguments.spec)?;
    let target = Target::resolve(&repository, dir, arguments).await?;
    let header = Header {
        repository: repository.root.clone(),
        config: inputs::config(&repository, &target)?,
        intent: inputs::intent(arguments, specs, &target),
        earlier: history::earlier(&history::memory(&repository), &target.snapshot),
        snapshot: target.snapshot,
    };
    let dir = arguments.out.clone().unwrap_or_else(|| repository.private.join("runs").join(Record::fresh_name()));
    conduct(&repository, Record::create(&dir, &header)?, settings, candidates).await
}

pub(crate) async fn resume(arguments: &ResumeArguments) -> Result<Report, Stop> {
    let mut record = Record::open(&arguments.run)?;
    let mut earlier = record.journal.settings.clone();
    let names_a_model = !earlier.breaker.is_empty() || !earlier.judge.is_empty() || earlier.last_resort.is_some();
    if names_a_model && !record.made_here {
        terminal::warning(
            "this record is a copy, so the models that it names are not used; name yours with --breaker and --judge",
        );
        (earlier.breaker, earlier.judge, earlier.last_resort) = (Vec::new(), Vec::new(), None);
    }
    if !record.made_here {
        // Nor may it help itself to the user's credentials, or choose the image that would see them.
        (earlier.loans, earlier.image) = Default::default();
        record.header.config.take_images_from(&Default::default());
    }
    let settings = user_config::under(arguments.settings.clone().over(earlier))?;
    settings.check(&record.journal.entries.iter().flat_map(Entry::authors).collect_vec())?;
    let candidates = arguments.candidates.as_deref().map(inputs::candidates).transpose()?;

    let home = Some(record.header.repository.as_path()).filter(|home| record.made_here && home.is_dir());
    let repository = Repository::discover(home.unwrap_or(".".into()))?;
    let snapshot = &record.header.snapshot;
    if let Some(missing) = [&snapshot.base, &snapshot.head]
        .into_iter()
        .find(|id| !id.chars().all(|digit| digit.is_ascii_hexdigit()) || repository.tree(id).is_none())
    {
        usage!(
            "the run reviewed {missing}, which {} does not have; resume in the repository that has it, or start a new run",
            repository.root
        );
    }
    conduct(&repository, record, settings, candidates).await
}

async fn conduct(
    repository: &Repository,
    mut record: Record,
    settings: Settings,
    candidates: Option<Event>,
) -> Result<Report, Stop> {
    record.append(Event::Configured { settings: settings.into() })?;
    if let Some(candidates) = candidates {
        record.append(candidates)?;
    }
    let scope = Scope::of(repository, &record.header)?;
    if let Some(reason) = scope.reason_to_skip(&record.header.config) {
        opening::announce_skip(&record, &scope);
        return Report::skipped(&record, reason).saved_in(&record);
    }
    let mut review = Review::open(repository, record, scope)?;
    let mut site = Site::new(review.begin().await?, review.stale_candidates());
    let progress = Progress::start();
    review.gather_evidence(&mut site, &progress).await?;
    site.close().await;
    cache::keep_within_limit(&review.cache)?;
    review.save_tests()?;
    let assessments = review.assess();
    review.hold_hearings(&assessments, &progress).await?;
    review.settle_accounts()?;
    // A copied record's tests are somebody else's, and must not turn up in the user's own reviews.
    if review.record.made_here && !review.settings().write_only {
        review.bequeath(&history::memory(repository), &assessments);
    }
    Report::of(&review, &assessments).saved_in(&review.record)
}

fn no_room(error: std::io::Error) -> Stop {
    Stop::cannot("make a temporary folder (see TMPDIR)", error)
}

/// A private folder, which goes when it is dropped.
pub(crate) fn scratch() -> Result<tempfile::TempDir, Stop> {
    tempfile::Builder::new().prefix("breaker-").permissions(PermissionsExt::from_mode(0o700)).tempdir().map_err(no_room)
}

impl Review {
    fn open(repository: &Repository, record: Record, mut scope: Scope) -> Result<Self, Stop> {
        let (scratch, mut absent_submodules) = (scratch()?, Vec::new());
        let mut export = |name: &str, tree: &str| {
            let folder = Folder::create(scratch.path().join(name)).map_err(no_room)?;
            absent_submodules.extend(repository.export(tree, &folder)?);
            Ok::<_, Stop>(Arc::new(folder))
        };
        let Header { snapshot, intent, .. } = &record.header;
        let (head, base) = (export("head-snapshot", &snapshot.head)?, export("base-snapshot", &snapshot.base)?);
        let absence = |path: Utf8PathBuf| {
            let words = format!(
                "the submodule {path} is not here at the commit that a side needs. Run `git submodule update --init`, and `git fetch` in it"
            );
            if scope.files.iter().any(|file| file.path == path) { Ok(words) } else { Err(words) }
        };
        let (gaps, notes) = absent_submodules.into_iter().unique().map(absence).partition_result();
        let change = Change::read(head, base, std::mem::take(&mut scope.files), intent.clone());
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
            scratch,
        })
    }

    /// The probes come first, because what they find gives the personas their leads.
    async fn gather_evidence(&mut self, site: &mut Site, progress: &Progress) -> Result<(), Stop> {
        if !self.projects_to_retry().is_empty() {
            self.work_on(site, self.projects.clone(), progress, async |_, _| Ok(())).await?;
        }
        self.run_probes(site, progress).await?;
        self.gather_proposals(site, progress).await?;
        self.settle_accounts()?;
        self.run_experiments(site, progress).await?;
        let mut unanswered = Vec::new();
        while self.repair(&mut unanswered, progress).await? {
            self.run_experiments(site, progress).await?;
        }
        if !self.settings().write_only {
            self.inherit()?;
        }
        self.run_experiments(site, progress).await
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

    fn briefer(&self) -> Rc<Briefer> {
        self.briefer
            .get_or_init(|| Briefer::new(self.change.clone(), &self.projects, &self.scope.critical).into())
            .clone()
    }

    fn project_of(&self, candidate: &Candidate) -> Option<Project> {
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
