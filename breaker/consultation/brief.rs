//! Turns the command line of `review`, `fix` or `ask` into a record, with the rounds that it starts from.

use breaker_personas::{Context, Intent, Mode, Question, looks_secret};
use breaker_runners::{Folder, decode};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::desk::original;
use super::halting::halt_after;
use super::papers::Reader;
use super::{AskArguments, Consultation, FixArguments, Halt, Method, OpinionArguments, Subject, check};
use crate::config::Config;
use crate::exit::{Stop, usage};
use crate::git::Repository;
use crate::record::{Brief, Event, Header, Minute, Paper, Record, Round};
use crate::report::Report;
use crate::review::{self, inputs};
use crate::scratch::Scratch;
use crate::settings::Settings;
use crate::target::{Snapshot, Target};
use crate::terminal::some_of;
use crate::user_config;

/// All that a run starts from.
struct Start {
    repository: Option<Repository>,
    header: Header,
    brief: Brief,
    settings: Settings,
    rounds: Vec<Round>,
}

pub(crate) async fn review(arguments: &OpinionArguments) -> Result<Report, Stop> {
    let settings = arguments.cast.added_to(&arguments.settings);
    Start::of(arguments, arguments.method.clone(), settings).await?.hold(arguments.output.out.as_deref()).await
}

pub(crate) async fn fix(FixArguments { fixer, from, step, apply, review }: &FixArguments) -> Result<Report, Stop> {
    if *step && review.subject.file.iter().chain(&review.subject.plan).any(|path| path == "-") {
        usage!("--step reads your answers from standard input; name a file to review");
    }
    let method = Method { fixes: true, step: *step, ..review.method.clone() };
    let settings = Settings { fixer: fixer.clone(), apply: *apply, ..review.cast.added_to(&review.settings) };
    let start = match from {
        Some(run) => Start::from_open_items(&Record::open(&Record::find(run)?)?, &method, settings).await?,
        None => Start::of(review, method, settings).await?,
    };
    start.hold(review.output.out.as_deref()).await
}

pub(crate) async fn ask(arguments: &AskArguments) -> Result<Report, Stop> {
    if arguments.question.trim().is_empty() {
        usage!("the question is empty");
    }
    let subject = Subject { file: arguments.file.clone(), dir: here()?, ..Default::default() };
    let settings = Settings { reviewer: arguments.reviewer.clone(), ..arguments.settings.clone() };
    let mut start = Start::of_papers(subject, Mode::Ask, Method::default(), settings)?;
    let own = start.reader().read(arguments.against.as_slice())?;
    start.hide(&own)?;
    let against = arguments.against.is_some().then(|| own.iter().map(|paper| decode(paper.text.as_bytes())).join("\n"));
    start.brief.question =
        Some(Question { words: arguments.question.clone(), constraints: arguments.constraint.clone(), against });
    start.header.snapshot.description = format!("the question {:?}", arguments.question);
    start.hold(arguments.output.out.as_deref()).await
}

fn here() -> Result<Utf8PathBuf, Stop> {
    Utf8Path::new(".").canonicalize_utf8().map_err(|error| Stop::cannot("find the current folder", error))
}

impl Start {
    async fn of(arguments: &OpinionArguments, method: Method, settings: Settings) -> Result<Self, Stop> {
        let subject = Subject { dir: here()?, ..arguments.subject.clone() };
        let Some(run) = &arguments.after else { return Self::of_subject(subject, method, settings).await };
        let earlier = Record::open(&Record::find(run)?)?;
        let Some(brief) = earlier.header.brief.as_ref().filter(|brief| brief.mode != Mode::Ask && earlier.made_here)
        else {
            usage!("--after takes a run of `breaker review` or `breaker fix` that was made here, and {run} is not one")
        };
        let method = method.over(&brief.method);
        // One that is incomplete is replaced.
        let rounds = earlier.journal.minutes.rounds.iter().filter(|round| round.score.is_some()).cloned().collect_vec();
        if let Some(halt @ (Halt::Tripped | Halt::Cap)) = halt_after(&rounds, &method, earlier.fail_on()) {
            usage!(
                "{run} has stopped ({halt}). Start a new review, or first run `{} --then continue`",
                earlier.resume_command()
            );
        }
        let (mut same, snapshot) = (brief.subject.clone(), &earlier.header.snapshot);
        same.change.why = subject.change.why.clone().or(same.change.why);
        if same.change.target.as_ref().is_none_or(|target| same.dir.join(target).exists()) && brief.mode.is_about_code()
        {
            // The work may have been committed since, even to the default branch.
            (same.change.base, same.change.uncommitted) = (Some(snapshot.base.clone()), false);
        }
        let settings = settings.over(Settings { apply: false, ..earlier.safe_settings() });
        let mut start =
            Self::of_subject(if subject.names_nothing() { same } else { subject }, method, settings).await?;
        if start.brief.mode.is_about_code() != brief.mode.is_about_code() {
            usage!("{run} reviewed in {} mode, and this would be {}; start a new review", brief.mode, start.brief.mode);
        }
        start.rounds = rounds.iter().map(|round| start.inherit(round, &earlier)).try_collect()?;
        Ok(start)
    }

    async fn of_subject(subject: Subject, method: Method, settings: Settings) -> Result<Self, Stop> {
        if !subject.file.is_empty() || subject.no_code {
            let mode = if subject.no_code { Mode::Plan } else { Mode::Content };
            return Self::of_papers(subject, mode, method, settings);
        }
        let repository = Repository::discover(&subject.dir)?;
        let specs = inputs::specs(&subject.change.spec.iter().map(|spec| subject.dir.join(spec)).collect_vec())?;
        let target = Target::resolve(&repository, &subject.dir, &subject.change).await?;
        let Snapshot { base, head, path, .. } = &target.snapshot;
        if subject.plan.is_some()
            && repository
                .diff(base, head, path.as_deref())?
                .iter()
                .all(|file| is_the_plan(&repository, &subject, &file.path))
        {
            return Self::of_papers(subject, Mode::Plan, method, settings);
        }
        let (config, intent) = (inputs::config(&repository, &target)?, inputs::intent(&subject.change, specs, &target));
        let header = Header::new(repository.root.clone(), target.snapshot, intent, config);
        let mode = if subject.plan.is_some() { Mode::CodeVsPlan } else { Mode::Code };
        Self::new(Some(repository), header, subject, mode, method, settings)
    }

    /// Where there is a repository, models may read its working tree too.
    fn of_papers(subject: Subject, mode: Mode, method: Method, settings: Settings) -> Result<Self, Stop> {
        let repository = Repository::discover(&subject.dir).ok();
        let tree = repository.as_ref().map(Repository::snapshot_worktree).transpose()?.unwrap_or_default();
        let description = some_of(subject.plan.iter().chain(&subject.file));
        let snapshot = Snapshot { description, base: tree.clone(), head: tree, ..Default::default() };
        let intent = Intent { why: subject.change.why.clone(), ..Default::default() };
        let root = repository.as_ref().map_or(subject.dir.clone(), |repository| repository.root.clone());
        Self::new(repository, Header::new(root, snapshot, intent, Config::default()), subject, mode, method, settings)
    }

    async fn from_open_items(earlier: &Record, method: &Method, settings: Settings) -> Result<Self, Stop> {
        let settings = settings.over(Settings { apply: false, ..earlier.safe_settings() });
        let has_snapshot = !earlier.header.snapshot.head.is_empty();
        let repository = if has_snapshot { Some(review::repository_of(earlier).await?) } else { None };
        let Header { repository: root, snapshot, intent, config, brief, .. } = earlier.header.clone();
        let root = repository.as_ref().map_or(root, |repository| repository.root.clone());
        let (header, fail_on) =
            (Header::new(root, snapshot, intent, config), settings.fail_on.unwrap_or(earlier.fail_on()));
        let (mut start, mut first) = match brief {
            None => {
                let (subject, findings) =
                    (Subject { dir: here()?, ..Default::default() }, Report::saved_in(&earlier.dir)?.findings);
                (
                    Self::new(repository, header, subject, Mode::Code, method.clone(), settings)?,
                    Round { findings, ..Default::default() },
                )
            }
            Some(_) if !earlier.journal.minutes.files().is_empty() => {
                usage!("{} has fixes of its own; go on with it by `{}`", earlier.dir, earlier.resume_command())
            }
            Some(brief) if earlier.made_here => {
                let brief = Brief { method: method.over(&brief.method), ..brief };
                let last = earlier.journal.minutes.standing_rounds().last().cloned().unwrap_or_default();
                let first =
                    Round { files: last.files, opinions: last.opinions, findings: last.findings, ..Default::default() };
                (Self { repository, header, brief, settings, rounds: Vec::new() }, first)
            }
            Some(_) => usage!("{} is a copy; from a copy, only a plain run's true defects can be taken", earlier.dir),
        };
        first.opinions.get_or_insert_default().retain(|opinion| opinion.is_open(fail_on));
        first.findings.retain(|finding| {
            !finding.accepted && finding.verdict.as_ref().is_some_and(|verdict| verdict.blocks(fail_on))
        });
        first.findings.iter_mut().for_each(|finding| finding.blocks = true);
        if first.opinions().is_empty() && first.findings.is_empty() {
            usage!("{} has no open opinion, and no defect that a Judge has confirmed", earlier.dir);
        }
        start.rounds = vec![Round { is_proved: true, ..first }];
        Ok(start)
    }

    fn new(
        repository: Option<Repository>,
        header: Header,
        subject: Subject,
        mode: Mode,
        method: Method,
        settings: Settings,
    ) -> Result<Self, Stop> {
        let paths = subject.plan.iter().chain(&subject.file).cloned().collect_vec();
        let brief = Brief {
            mode,
            subject,
            method,
            papers: Vec::new(),
            conventions: Vec::new(),
            question: None,
            notes: Vec::new(),
        };
        let mut start = Self { repository, header, brief, settings, rounds: Vec::new() };
        let mut reader = start.reader();
        let papers = reader.read(&paths)?;
        (start.brief.notes, start.brief.papers) = (reader.notes, papers);
        if mode != Mode::Ask {
            start.read_conventions()?;
            let note = "Nothing says what this is for. Give --why, or a reviewer may object to what you meant";
            start.brief.notes.extend(start.header.intent.documents().is_empty().then(|| note.to_owned()));
        }
        Ok(start)
    }

    fn reader(&self) -> Reader<'_> {
        let worktree = self.repository.as_ref().map(|repository| (repository, self.header.snapshot.head.as_str()));
        Reader { dir: &self.brief.subject.dir, worktree, notes: Vec::new() }
    }

    /// Where the review is a gate they come from base, or a change could tell its reviewer what to think.
    fn read_conventions(&mut self) -> Result<(), Stop> {
        let (scratch, snapshot) = (Scratch::new()?, &self.header.snapshot);
        let mut paths = self.brief.papers.iter().map(|paper| paper.name.clone()).collect_vec();
        let place = if self.repository.is_some() { scratch.path() } else { self.brief.subject.dir.as_std_path() };
        let tree = Folder::create(place).map_err(|error| Stop::cannot("read the conventions", error))?;
        if let Some(repository) = &self.repository {
            paths.extend(repository.diff(&snapshot.base, &snapshot.head, None)?.into_iter().map(|file| file.path));
            repository.export(if inputs::is_gate(snapshot) { &snapshot.base } else { &snapshot.head }, &tree)?;
        }
        let context = Context { tokens: self.settings.context.map_or(usize::MAX, |tokens| tokens as usize) };
        let (conventions, cut) = breaker_personas::conventions(&tree, &paths, context);
        self.brief.conventions = conventions;
        self.brief
            .notes
            .extend((!cut.is_empty()).then(|| format!("Conventions that did not fit whole: {}", some_of(cut))));
        Ok(())
    }

    /// Takes them out of all that a model is shown or can ask for.
    fn hide(&mut self, papers: &[Paper]) -> Result<(), Stop> {
        self.brief.papers.retain(|shown| papers.iter().all(|hidden| hidden.name != shown.name));
        if let Some(repository) = &self.repository {
            let inside = papers.iter().filter(|paper| paper.name.is_relative());
            let snapshot = &mut self.header.snapshot;
            snapshot.head =
                repository.with_files(&snapshot.head, &inside.map(|paper| (paper.name.clone(), None)).collect())?;
            snapshot.base = snapshot.head.clone();
        }
        Ok(())
    }

    /// An earlier run's round, with its copy told as a difference from this run's start.
    fn inherit(&self, round: &Round, earlier: &Record) -> Result<Round, Stop> {
        let (then, repository) = (earlier.header.brief.as_ref().unwrap_or(&self.brief), self.repository.as_ref());
        let mut paths = self.brief.papers.iter().chain(&then.papers).map(|paper| paper.name.clone()).collect_vec();
        if let Some(repository) = repository.filter(|_| self.brief.mode.is_about_code()) {
            let differing = repository.diff(&earlier.header.snapshot.head, &self.header.snapshot.head, None)?;
            paths = differing.iter().flat_map(|file| file.paths().map(Into::into)).collect();
        }
        let at_its_start = |path: Utf8PathBuf| {
            let text = original(then, repository, &earlier.header.snapshot, &path).ok()?;
            let now = original(&self.brief, repository, &self.header.snapshot, &path).ok()?;
            // The difference is shown to the reviewer.
            let is_secret = [&text, &now].iter().any(|text| looks_secret(&path, text.as_deref().unwrap_or_default()));
            (text != now && !is_secret).then_some((path, text))
        };
        let files = paths.into_iter().filter_map(at_its_start).chain(round.files.clone()).collect();
        Ok(Round { files, is_inherited: true, ..round.clone() })
    }

    async fn hold(self, out: Option<&Utf8Path>) -> Result<Report, Stop> {
        let Self { repository, header, brief, settings, rounds } = self;
        let settings = user_config::under(settings)?;
        check(&settings, &brief, repository.as_ref(), &header.snapshot)?;
        let mut record = Record::start(repository.as_ref(), out, &Header { brief: Some(brief), ..header })?;
        rounds.into_iter().try_for_each(|round| record.append(Event::Minuted(Minute::Opened(round.into()))))?;
        Consultation::hold(record, repository, settings, None).await
    }
}

/// A plan that has just been written is uncommitted work, but no code.
fn is_the_plan(repository: &Repository, subject: &Subject, changed: &Utf8Path) -> bool {
    let plan = subject.plan.as_ref().and_then(|plan| subject.dir.join(plan).canonicalize_utf8().ok());
    plan == Some(repository.root.join(changed))
}
