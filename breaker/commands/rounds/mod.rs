//! Turns the command line of `review`, `fix` or `ask` into a record, with the rounds that it starts from.

mod inheritance;
mod named_files;

use breaker_change::{Document, FileRole, Intent, keep_private};
use breaker_personas::{ContextWindow, Question, ReviewMode};
use breaker_runners::{Folder, Tree, decode};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use self::named_files::NamedFileReader;
use super::inputs;
use crate::cli::{AskArguments, FixArguments, OpinionArguments, ResumeArguments};
use crate::exit::{Fatal, usage};
use crate::git::Repository;
use crate::record::{
    Event, NamedFile, Record, RecordHeader, ReviewSubject, Round, RoundEvent, RoundOptions, RoundsRequest,
};
use crate::report::Report;
use crate::rounds::{check_settings, role_of, run_rounds};
use crate::settings::{RepositoryConfig, Settings, user_config};
use crate::target::{Snapshot, Target};
use crate::terminal::some_of;

/// All that a run starts from.
struct RoundsStart {
    repository: Option<Repository>,
    header: RecordHeader,
    request: RoundsRequest,
    settings: Settings,
    rounds: Vec<Round>,
}

pub(crate) async fn review(arguments: &OpinionArguments) -> Result<Report, Fatal> {
    let settings = arguments.reviewers.added_to(&arguments.settings);
    RoundsStart::of(arguments, arguments.method.clone().into(), settings)
        .await?
        .run(arguments.output.out.as_deref())
        .await
}

pub(crate) async fn fix(FixArguments { fixer, from, step, apply, review }: &FixArguments) -> Result<Report, Fatal> {
    if *step && review.subject.file.iter().chain(&review.subject.plan).any(|path| path == "-") {
        usage!("--step reads your answers from standard input; name a file to review");
    }
    let method = RoundOptions { fixes: true, step: *step, ..review.method.clone().into() };
    let settings = Settings { fixer: fixer.clone(), apply: *apply, ..review.reviewers.added_to(&review.settings) };
    let start = match from {
        Some(run) => RoundsStart::from_open_items(&Record::open(&Record::find(run)?)?, &method, settings).await?,
        None => RoundsStart::of(review, method, settings).await?,
    };
    start.run(review.output.out.as_deref()).await
}

pub(crate) async fn ask(arguments: &AskArguments) -> Result<Report, Fatal> {
    if arguments.question.trim().is_empty() {
        usage!("the question is empty");
    }
    let subject = ReviewSubject { file: arguments.file.clone(), dir: here()?, ..Default::default() };
    let settings = Settings { reviewer: arguments.reviewer.clone(), ..arguments.settings.clone().into() };
    let mut start = RoundsStart::of_named_files(subject, ReviewMode::Ask, RoundOptions::default(), settings)?;
    let own = start.reader().read(arguments.against.as_slice())?;
    start.hide(&own)?;
    let against = arguments.against.is_some().then(|| own.iter().map(|file| decode(file.text.as_bytes())).join("\n"));
    start.request.question =
        Some(Question { words: arguments.question.clone(), constraints: arguments.constraint.clone(), against });
    start.header.snapshot.description = format!("the question {:?}", arguments.question);
    start.run(arguments.output.out.as_deref()).await
}

pub(crate) async fn resume(record: Record, arguments: &ResumeArguments) -> Result<Report, Fatal> {
    if arguments.candidates.is_some() || arguments.gate.post || !arguments.gate.accept.is_empty() {
        usage!("--candidates, --post and --accept are for a plain run, and this one gathers opinions");
    }
    let settings = Settings {
        fixer: arguments.fixer.clone(),
        apply: arguments.apply,
        ..arguments.reviewers.added_to(&arguments.settings)
    };
    let settings = user_config::under(settings.over(record.safe_settings()))?;
    let repository = record.repository_if_any().await?;
    run_rounds(record, repository, settings, arguments.then).await
}

fn here() -> Result<Utf8PathBuf, Fatal> {
    Utf8Path::new(".").canonicalize_utf8().map_err(|error| Fatal::cannot("find the current folder", error))
}

impl RoundsStart {
    async fn of(arguments: &OpinionArguments, method: RoundOptions, settings: Settings) -> Result<Self, Fatal> {
        let subject = ReviewSubject { dir: here()?, ..arguments.subject.clone().into() };
        match &arguments.after {
            Some(run) => Self::after(run, subject, &method, settings).await,
            None => Self::of_subject(subject, method, settings).await,
        }
    }

    async fn of_subject(subject: ReviewSubject, method: RoundOptions, settings: Settings) -> Result<Self, Fatal> {
        if !subject.file.is_empty() || subject.no_code {
            let mode = if subject.no_code { ReviewMode::Plan } else { ReviewMode::Content };
            return Self::of_named_files(subject, mode, method, settings);
        }
        let repository = Repository::discover(&subject.dir)?;
        let specs = specs_of(&subject)?;
        let mut target = Target::resolve(&repository, &subject.dir, &subject.change).await?;
        // These commands review prose as they do code, so here a new page is source.
        target.snapshot.uncommitted.private.retain(|path| role_of(path) != FileRole::Prose);
        let Snapshot { base, head, path, .. } = &target.snapshot;
        if subject.plan.is_some()
            && repository
                .diff(base, head, path.as_deref())?
                .files
                .iter()
                .all(|file| is_the_plan(&repository, &subject, &file.path))
        {
            return Self::of_named_files(subject, ReviewMode::Plan, method, settings);
        }
        let (config, intent) = (inputs::config(&repository, &target)?, inputs::intent(&subject.change, specs, &target));
        let config_origin = Some(inputs::config_origin(&repository, &target.snapshot));
        let header = RecordHeader {
            config_origin,
            ..RecordHeader::new(repository.root.clone(), target.snapshot, intent, config)
        };
        let mode = if subject.plan.is_some() { ReviewMode::CodeVsPlan } else { ReviewMode::Code };
        Self::new(Some(repository), header, subject, mode, method, settings)
    }

    /// Where there is a repository, models may read its working tree too.
    fn of_named_files(
        subject: ReviewSubject,
        mode: ReviewMode,
        method: RoundOptions,
        settings: Settings,
    ) -> Result<Self, Fatal> {
        let repository = Repository::discover(&subject.dir).ok();
        let (tree, uncommitted) = repository.as_ref().map(Repository::read_worktree).transpose()?.unwrap_or_default();
        let description = some_of(subject.plan.iter().chain(&subject.file));
        let snapshot = Snapshot { description, base: tree.clone(), head: tree, uncommitted, ..Default::default() };
        let intent = Intent { why: subject.change.why.clone(), specs: specs_of(&subject)?, ..Default::default() };
        let root = repository.as_ref().map_or(subject.dir.clone(), |repository| repository.root.clone());
        Self::new(
            repository,
            RecordHeader::new(root, snapshot, intent, RepositoryConfig::default()),
            subject,
            mode,
            method,
            settings,
        )
    }

    fn new(
        repository: Option<Repository>,
        header: RecordHeader,
        subject: ReviewSubject,
        mode: ReviewMode,
        method: RoundOptions,
        settings: Settings,
    ) -> Result<Self, Fatal> {
        let paths = subject.plan.iter().chain(&subject.file).cloned().collect_vec();
        let request = RoundsRequest {
            mode,
            subject,
            method,
            named_files: Vec::new(),
            conventions: Vec::new(),
            question: None,
            notes: Vec::new(),
        };
        keep_private(header.snapshot.uncommitted.private.iter().cloned());
        let mut start = Self { repository, header, request, settings, rounds: Vec::new() };
        let mut reader = start.reader();
        let named_files = reader.read(&paths)?;
        (start.request.notes, start.request.named_files) = (reader.notes, named_files);
        if mode != ReviewMode::Ask {
            start.read_conventions()?;
            let note = "Nothing says what this is for. Give --why, or a reviewer may object to what you meant";
            start.request.notes.extend(start.header.intent.documents().is_empty().then(|| note.to_owned()));
        }
        Ok(start)
    }

    fn reader(&self) -> NamedFileReader<'_> {
        let worktree = self.repository.as_ref().map(|repository| (repository, &self.header.snapshot));
        NamedFileReader { dir: &self.request.subject.dir, worktree, notes: Vec::new() }
    }

    /// Where the review is a gate they come from base, or a change could tell its reviewer what to think.
    fn read_conventions(&mut self) -> Result<(), Fatal> {
        let snapshot = &self.header.snapshot;
        let mut paths = self.request.named_files.iter().map(|file| file.name.clone()).collect_vec();
        let tree = match &self.repository {
            Some(repository) => {
                let changed = repository.diff(&snapshot.base, &snapshot.head, None)?.files;
                paths.extend(changed.into_iter().map(|file| file.path));
                repository.files(if snapshot.is_gate() { &snapshot.base } else { &snapshot.head })?.0
            }
            None => Folder::create(&self.request.subject.dir)
                .map(|folder| Tree::clone(&folder))
                .map_err(|error| Fatal::cannot("read the conventions", error))?,
        };
        let context = ContextWindow { tokens: self.settings.context.map_or(usize::MAX, |tokens| tokens as usize) };
        let (conventions, cut) = breaker_personas::conventions(&tree, &paths, context);
        self.request.conventions = conventions;
        self.request
            .notes
            .extend((!cut.is_empty()).then(|| format!("Conventions that did not fit whole: {}", some_of(cut))));
        Ok(())
    }

    /// Takes them out of all that a model is shown or can ask for.
    fn hide(&mut self, named_files: &[NamedFile]) -> Result<(), Fatal> {
        self.request.named_files.retain(|shown| named_files.iter().all(|hidden| hidden.name != shown.name));
        if let Some(repository) = &self.repository {
            let inside = named_files.iter().filter(|file| file.name.is_relative());
            let snapshot = &mut self.header.snapshot;
            snapshot.head =
                repository.with_files(&snapshot.head, &inside.map(|file| (file.name.clone(), None)).collect())?;
            snapshot.base = snapshot.head.clone();
        }
        Ok(())
    }

    async fn run(self, out: Option<&Utf8Path>) -> Result<Report, Fatal> {
        let Self { repository, header, request, settings, rounds } = self;
        let settings = user_config::under(settings)?;
        check_settings(&settings, &request, repository.as_ref(), &header.snapshot)?;
        let mut record = Record::start(repository.as_ref(), out, &RecordHeader { rounds: Some(request), ..header })?;
        rounds.into_iter().try_for_each(|round| record.append(Event::Round(RoundEvent::Opened(round.into()))))?;
        run_rounds(record, repository, settings, None).await
    }
}

fn specs_of(subject: &ReviewSubject) -> Result<Vec<Document>, Fatal> {
    inputs::specs(&subject.change.spec.iter().map(|spec| subject.dir.join(spec)).collect_vec())
}

/// A plan that has just been written is uncommitted work, but no code.
fn is_the_plan(repository: &Repository, subject: &ReviewSubject, changed: &Utf8Path) -> bool {
    let plan = subject.plan.as_ref().and_then(|plan| subject.dir.join(plan).canonicalize_utf8().ok());
    plan == Some(repository.root.join(changed))
}
