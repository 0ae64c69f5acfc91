//! A review: propose, run, classify, judge.
//!
//! Every stage does only what the journal lacks, so resuming a run is the same as starting one.

mod canaries;
mod change;
mod classification;
mod dependents;
mod findings;
pub(crate) mod history;
mod judging;
mod opening;
mod own_tests;
mod persona_requests;
mod personas;
mod probing;
mod proofs;
mod repairs;
mod runs;
mod sandboxes;
mod scope;
mod set_up;
mod tree_tests;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use breaker_change::{Candidate, Change, ChangedFile, FileRole};
use breaker_models::ModelClient;
use breaker_personas::ChangePromptBuilder;
use breaker_runners::{Cache, EnvironmentSettings, Project, is_manifest_or_lock};
use camino::Utf8PathBuf;
use itertools::Itertools;

use self::canaries::canary_gaps;
pub(crate) use self::canaries::{canary_trouble, settle_arrangement};
use self::change::Owners;
pub(crate) use self::classification::ClassifiedCandidate;
pub(crate) use self::findings::findings_of;
pub(crate) use self::proofs::TestedOpinions;
use self::sandboxes::Sandboxes;
pub(crate) use self::scope::ReviewScope;
pub(crate) use self::tree_tests::{NO_RUNNER, TreeState, TreeTestRuns};
use crate::cache;
use crate::exit::Fatal;
use crate::findings::{Gap, GapKind};
use crate::git::Repository;
use crate::progress::Spinner;
use crate::record::{Event, GapsAndNotes, Record, RecordHeader, answers};
use crate::scratch::ScratchFolder;
use crate::settings::{Settings, config};

pub(crate) struct Review {
    pub record: Record,
    pub change: Rc<Change>,
    pub scope: ReviewScope,
    /// The projects that the changed files belong to.
    pub projects: Vec<Project>,
    /// The others whose own tests may reach the change. One that works on neither side costs only a note.
    dependents: Vec<Project>,
    pub sandbox: Option<String>,
    pub gaps: Vec<Gap>,
    /// What the reader should know, though it does not change the result.
    pub notes: Vec<String>,
    /// Whether base is built and tested. It is fetched for even if not, since it says how head's fetch is done.
    compares: bool,
    model_client: Rc<ModelClient>,
    prompt_builder: OnceCell<Rc<ChangePromptBuilder>>,
    owners: RefCell<Owners>,
    environment_settings: EnvironmentSettings,
    cache: Arc<Cache>,
    scratch: ScratchFolder,
}

impl Review {
    pub(crate) fn open(repository: &Repository, record: Record, mut scope: ReviewScope) -> Result<Self, Fatal> {
        if let Some(excess) = scope.excess {
            return Err(Fatal::Unable(excess));
        }
        let RecordHeader { snapshot, intent, shard, .. } = &record.header;
        let ([head, base], absent) = repository.both_sides(&snapshot.head, &snapshot.base)?;
        let added_files = repository.stand_in(&snapshot.base)?;
        let as_of = repository.day_after(&[&snapshot.base, &snapshot.head]);
        let absence = |path: Utf8PathBuf| {
            let words = format!(
                "the submodule {path} is not here at the commit that a side needs. Run `git submodule update --init`, and `git fetch` in it"
            );
            if scope.files.iter().any(|file| file.path == path) {
                Ok(Gap::new(GapKind::Unread, words).at(path, None))
            } else {
                Err(words)
            }
        };
        let (gaps, notes) = absent.into_iter().map(absence).partition_result();
        let mut change = Change::read(head, base, std::mem::take(&mut scope.files), intent.clone());
        if let Some(shard) = *shard {
            change.is_in_shard = Box::new(move |position| shard.takes(position));
        }
        let (settings, scratch) = (&record.journal.settings, ScratchFolder::new()?);
        let answer_cache = answers(Some(repository), settings.no_cache)?;
        let review = Self {
            owners: RefCell::default(),
            model_client: settings.model_client(Some(answer_cache)).into(),
            prompt_builder: OnceCell::new(),
            environment_settings: EnvironmentSettings {
                added_files,
                as_of,
                ..settings.sandbox_inputs.environment_settings(&repository.root, settings.test_time_limit())?
            },
            cache: cache::open(scratch.path())?,
            record,
            change: change.into(),
            scope,
            projects: Vec::new(),
            dependents: Vec::new(),
            sandbox: None,
            gaps,
            notes,
            compares: true,
            scratch,
        };
        review.check_the_snapshots().map(|()| review)
    }

    /// With more shards than there is work, some have none. Each has a share of the project's own tests.
    fn is_idle_shard(&self) -> bool {
        self.record.header.shard.is_some_and(|shard| shard.number > 1)
            && self.settings().no_own_tests
            && self.change.symbols_in_shard().next().is_none()
            && self.prompt_builder().units_in_shard().next().is_none()
            && self.record.journal.candidates.is_empty()
            && self.record.header.earlier.is_empty()
    }

    /// Gathers all the evidence. `posting` is for the opening summary. The progress that it starts is handed on.
    pub(crate) async fn investigate(&mut self, posting: String) -> Result<Spinner, Fatal> {
        let mut sandboxes = Sandboxes::new(self.begin(posting).await?, self.stale_candidates());
        let spinner = Spinner::start();
        if !self.is_idle_shard() {
            self.gather_evidence(&mut sandboxes).await?;
        }
        sandboxes.close().await;
        cache::keep_within_limit(&self.cache)?;
        self.gaps.extend(canary_gaps(self));
        self.save_logs()?;
        self.record.append(Event::Finished(GapsAndNotes { gaps: self.gaps.clone(), notes: self.notes.clone() }))?;
        Ok(spinner)
    }

    /// The report gives each cause in one sentence, and this file has the rest.
    fn save_logs(&mut self) -> Result<(), Fatal> {
        let logs =
            self.gaps.iter().filter_map(|gap| Some(format!("{}\n\n{}\n", gap.cause, gap.log.as_ref()?))).join("\n");
        if !logs.is_empty() {
            let path = self.record.save("set-up.log", &breaker_models::masked(&logs))?;
            self.notes.push(format!("the commands that failed, and what they printed, are in {path}"));
        }
        Ok(())
    }

    /// In place of `investigate`, for a record that has all its evidence.
    pub(crate) fn take_as_finished(&mut self, GapsAndNotes { gaps, notes }: GapsAndNotes) {
        (self.projects, self.gaps, self.notes) = (self.find_projects(), gaps, notes);
    }

    pub(crate) async fn have_judged(&mut self, repository: &Repository) -> Result<Vec<ClassifiedCandidate>, Fatal> {
        self.save_tests()?;
        let classified = self.assess();
        self.check_the_snapshots()?;
        self.judge_failures(&classified).await?;
        self.record_usage()?;
        // A copied record's tests are somebody else's, and must not turn up in the user's own reviews.
        if self.record.made_here && !self.settings().write_only {
            self.save_history(&history::cache(repository), &classified);
        }
        Ok(classified)
    }

    /// A file that could not be read has been taken for missing, and old code would then look new.
    fn check_the_snapshots(&self) -> Result<(), Fatal> {
        let fault = self.change.head.read_error().or(self.change.base.read_error());
        fault.map_or(Ok(()), |fault| Err(Fatal::cannot("read the snapshot", fault)))
    }

    /// The project's own tests are never a guess, and so have the first claim on the time budget. The probes come
    /// next, because what they find gives the personas their leads.
    async fn gather_evidence(&mut self, sandboxes: &mut Sandboxes) -> Result<(), Fatal> {
        if !self.projects_to_retry().is_empty() {
            self.work_on(sandboxes, self.projects.clone(), async |_, _| Ok(())).await?;
        }
        if !self.settings().no_own_tests && !self.settings().write_only {
            self.dependents = self.find_dependents();
        }
        self.run_own_tests(sandboxes).await?;
        self.run_experiments(sandboxes).await?;
        self.run_probes(sandboxes).await?;
        self.gather_proposals(sandboxes).await?;
        self.record_usage()?;
        self.run_and_repair(sandboxes).await?;
        if !self.settings().write_only {
            self.inherit()?;
        }
        self.run_experiments(sandboxes).await
    }

    async fn run_and_repair(&mut self, sandboxes: &mut Sandboxes) -> Result<(), Fatal> {
        self.run_experiments(sandboxes).await?;
        let mut unanswered = Vec::new();
        while self.repair(&mut unanswered).await? {
            self.run_experiments(sandboxes).await?;
        }
        Ok(())
    }

    fn record_usage(&mut self) -> Result<(), Fatal> {
        self.record.record_usage(&self.model_client, &mut self.notes)
    }

    /// Notes gaps that `resume` can close. Each problem ends with its remedy.
    fn note_resumable(&mut self, kind: GapKind, problems: impl IntoIterator<Item = String>) {
        let resume = self.record.resume_command();
        let gaps =
            problems.into_iter().sorted().map(|problem| Gap::new(kind, format!("{problem}, then run `{resume}`")));
        self.gaps = self.gaps.drain(..).chain(gaps).unique().collect();
    }

    pub(crate) fn prompt_builder(&self) -> Rc<ChangePromptBuilder> {
        self.prompt_builder
            .get_or_init(|| ChangePromptBuilder::new(self.change.clone(), &self.projects, &self.scope.critical).into())
            .clone()
    }

    pub(crate) fn project_of(&self, candidate: &Candidate) -> Option<Project> {
        candidate.test.as_ref().and_then(|test| self.project_owning(test.anchor()))
    }

    /// Whether it is critical, and nothing but a test that reads it can check it.
    pub(crate) fn must_be_read(&self, file: &ChangedFile) -> bool {
        let is_checked_otherwise = self.change.is_measured(file)
            || file.role() == FileRole::Test
            || is_manifest_or_lock(&file.path)
            || file.path == config::FILE_NAME;
        self.scope.critical.contains(&file.path) && !is_checked_otherwise
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.record.journal.settings
    }
}
