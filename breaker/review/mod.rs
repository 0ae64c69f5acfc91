//! A review from start to report: propose, run, classify, judge.
//!
//! Every stage does only what the journal lacks, so resuming a run is the same as starting one.

mod assessment;
mod experiments;
mod hearings;
mod inputs;
mod laboratory;
mod opening;
mod probing;
mod proposals;
mod scope;

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use breaker_personas::Change;
use breaker_runners::{Folder, Project};
use camino::Utf8Path;

pub(crate) use assessment::Assessment;
pub(crate) use scope::Scope;

use crate::cli::{ResumeArguments, ReviewArguments, Settings};
use crate::exit::{Stop, usage};
use crate::git::Repository;
use crate::record::{Event, Header, Record};
use crate::report::Report;
use crate::target::Target;
use crate::terminal::{self, Progress};

pub(crate) struct Review {
    pub record: Record,
    pub change: Change,
    pub scope: Scope,
    /// The projects that the changed files belong to.
    pub projects: Vec<Project>,
    pub sandbox: Option<String>,
    /// What was asked for and could not be done, each with its remedy. Any gap keeps a review from passing.
    pub gaps: Vec<String>,
    /// What the reader should know, though it does not change the result.
    pub notes: Vec<String>,
    scratch: tempfile::TempDir,
}

pub(crate) async fn start(dir: &Utf8Path, arguments: &ReviewArguments) -> Result<Report, Stop> {
    arguments.settings.check()?;
    let repository = Repository::discover(dir)?;
    let candidates = arguments.candidates.as_deref().map(inputs::candidates).transpose()?;
    let specs = inputs::specs(&arguments.spec)?;
    let target = Target::resolve(&repository, dir, arguments).await?;
    let header = Header {
        repository: repository.root.clone(),
        config: inputs::config(&repository, &target)?,
        intent: inputs::intent(arguments, specs, &target),
        snapshot: target.snapshot,
    };
    let dir = arguments.out.clone().unwrap_or_else(|| repository.private.join("runs").join(Record::fresh_name()));
    conduct(&repository, Record::create(&dir, &header)?, arguments.settings.clone(), candidates).await
}

pub(crate) async fn resume(arguments: &ResumeArguments) -> Result<Report, Stop> {
    let record = Record::open(&arguments.run)?;
    let mut earlier = record.journal.settings.clone();
    let names_a_model = !earlier.breaker.is_empty() || !earlier.judge.is_empty();
    if names_a_model && !record.made_here {
        terminal::warning(
            "this record is a copy, so the models that it names are not used; name yours with --breaker and --judge",
        );
        (earlier.breaker, earlier.judge) = (Vec::new(), Vec::new());
    }
    let settings = arguments.settings.clone().over(earlier);
    let authors = settings.personas().filter_map(|persona| record.journal.author_of(persona).cloned());
    Settings { breaker: authors.chain(settings.breaker.clone()).collect(), ..settings.clone() }.check()?;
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
    record.append(Event::Configured { settings })?;
    if let Some(candidates) = candidates {
        record.append(candidates)?;
    }
    let scope = Scope::of(repository, &record.header)?;
    if let Some(reason) = scope.reason_to_skip(&record.header.config) {
        opening::announce_skip(&record, &scope);
        return Report::skipped(&record, reason).saved_in(&record);
    }
    let mut review = Review::open(repository, record, scope)?;
    let sandbox = review.begin().await?;
    let progress = Progress::start();
    review.gather_proposals(&progress).await?;
    if let Some(sandbox) = &sandbox {
        review.run_experiments(sandbox, &progress).await?;
    }
    let assessments = review.assess();
    review.hold_hearings(&assessments, &progress).await?;
    Report::of(&review, &assessments).saved_in(&review.record)
}

impl Review {
    fn open(repository: &Repository, record: Record, mut scope: Scope) -> Result<Self, Stop> {
        let no_room = |error| Stop::cannot("make a temporary folder (see TMPDIR)", error);
        let scratch = tempfile::Builder::new()
            .prefix("breaker-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()
            .map_err(no_room)?;
        let export = |name: &str, tree: &str| {
            let folder = Folder::create(scratch.path().join(name)).map_err(no_room)?;
            repository.export(tree, &folder).map(|()| Arc::new(folder))
        };
        let Header { snapshot, intent, .. } = &record.header;
        let (head, base) = (export("head-snapshot", &snapshot.head)?, export("base-snapshot", &snapshot.base)?);
        let change = Change::read(head, base, std::mem::take(&mut scope.files), intent.clone());
        Ok(Self {
            record,
            change,
            scope,
            projects: Vec::new(),
            sandbox: None,
            gaps: Vec::new(),
            notes: Vec::new(),
            scratch,
        })
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.record.journal.settings
    }

    pub(crate) fn project_owning(&self, file: &Utf8Path) -> Option<Project> {
        Project::owning(&self.change.head, file, self.settings().test.as_ref())
    }
}
