//! Takes a review from the command line to its report, and to its pull request.

mod merging;
mod reopening;
mod replay;

use camino::Utf8Path;
use itertools::Itertools;

pub(crate) use self::merging::merge;
pub(crate) use self::reopening::{post, resume};
pub(crate) use self::replay::replay;
use crate::cli::ReviewArguments;
use crate::exit::{Exit, Stop};
use crate::gap::{Gap, GapKind};
use crate::gate::{Failing, Gate, GateArguments, Plea};
use crate::git::Repository;
use crate::record::{Event, Header, Record, Shortfalls};
use crate::report::{Format, Report};
use crate::review::{Review, Scope, history, inputs};
use crate::settings::Settings;
use crate::target::Target;
use crate::terminal::{self, Progress};
use crate::{cache, secrets, user_config};

/// A review whose report is saved, and not yet shown.
pub(crate) struct Finished {
    pub report: Report,
    record: Record,
    gate: Gate,
}

impl Finished {
    fn saving(report: Report, record: Record, gate: Gate) -> Result<Self, Stop> {
        let report = secrets::masked(report);
        report.save_in(&record).map(|()| Self { report, record, gate })
    }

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
    settings.loans.environment_settings(&repository.root, settings.test_time_limit())?;
    let candidates = arguments.candidates.as_deref().map(|path| inputs::candidates(path, shard)).transpose()?;
    let specs = inputs::specs(&arguments.change.spec)?;
    let target = Target::resolve(&repository, dir, &arguments.change).await?;
    let (intent, config) = (inputs::intent(&arguments.change, specs, &target), inputs::config(&repository, &target)?);
    Plea::complete_old_ones(&repository, &target.snapshot)?;
    let header = Header {
        earlier: history::earlier(&repository, &target.snapshot, shard),
        config_origin: Some(inputs::config_origin(&repository, &target.snapshot)),
        shard,
        ..Header::new(repository.root.clone(), target.snapshot, intent, config)
    };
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
    Plea::keep_all(&arguments.accept, repository, &record)?;
    record.append(Event::Configured { settings: settings.into() })?;
    if let Some(candidates) = candidates {
        record.append(candidates)?;
    }
    let scope = Scope::of(repository, &record.header)?;
    let skip = scope.reason_to_skip(&record.header.config).filter(|_| scope.omissions.gaps.is_empty());
    let gate = match skip {
        // Only --post is worth a skip's time, since an earlier review may need bringing up to date.
        Some(reason) if !arguments.post => Gate::closed(reason),
        _ => Gate::open(repository, &record, arguments).await?,
    };
    let posting = skip.map_or_else(|| gate.plan(&record), |_| "nothing new: the review is skipped".to_owned());
    if let Some(report) = without_a_review(repository, &record, &scope, &gate).await? {
        terminal::table(&[
            ("target", record.header.snapshot.description.clone()),
            ("size", scope.size),
            record.header.config_row(),
            ("post", posting),
        ]);
        return Finished::saving(report, record, gate);
    }
    let mut review = Review::open(repository, record, scope)?;
    let progress = review.investigate(posting).await?;
    conclude(repository, review, gate, &progress).await
}

/// The report on a change that needs no review, or is too large for one.
async fn without_a_review(
    repository: &Repository,
    record: &Record,
    scope: &Scope,
    gate: &Gate,
) -> Result<Option<Report>, Stop> {
    let Shortfalls { mut gaps, mut notes } = scope.omissions.clone();
    let skip = scope.reason_to_skip(&record.header.config);
    match (skip, &scope.excess) {
        (Some(_), _) => {}
        (None, Some(excess)) => gaps.push(Gap::new(GapKind::Unread, excess)),
        (None, None) => return Ok(None),
    }
    let accepted = if gaps.is_empty() {
        Vec::new()
    } else {
        gate.acceptances(repository, &record.header, &[], &mut notes).await?
    };
    Ok(Some(Report::unreviewed(record, skip.unwrap_or_default(), Shortfalls { gaps, notes }, accepted)))
}

/// From the evidence to the report.
async fn conclude(
    repository: &Repository,
    mut review: Review,
    gate: Gate,
    progress: &Progress,
) -> Result<Finished, Stop> {
    let assessments = review.have_judged(repository, progress).await?;
    let Shortfalls { gaps, mut notes } = review.scope.omissions.clone();
    let failures = assessments.iter().map(|assessment| Failing::of(assessment, &review.record)).collect_vec();
    let accepted = gate.acceptances(repository, &review.record.header, &failures, &mut notes).await?;
    review.gaps.extend(gaps);
    review.notes.extend(notes);
    Finished::saving(Report::of(&review, &assessments, accepted), review.record, gate)
}
