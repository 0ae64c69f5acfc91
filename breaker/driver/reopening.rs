//! `resume` and `post`: taking a saved run up again, which may be somebody else's.

use breaker_models::env_variable;
use itertools::Itertools;
use serde_json::Value;

use super::{Finished, conclude, conduct, without_a_review};
use crate::cli::{PostArguments, ResumeArguments};
use crate::consultation::Cast;
use crate::exit::{Exit, Stop, usage};
use crate::gate::{Gate, GateArguments, Plea, Unposted};
use crate::git::Repository;
use crate::record::{Entry, Record};
use crate::review::{Review, Scope, inputs};
use crate::settings::Settings;
use crate::target::Target;
use crate::terminal::{self, Progress};
use crate::user_config;

pub(crate) async fn resume(mut record: Record, arguments: &ResumeArguments) -> Result<Finished, Stop> {
    if arguments.then.is_some() || arguments.apply {
        usage!("--then and --apply are for a run of `breaker fix`; start one with `breaker fix --from {}`", record.dir);
    }
    let Cast { reviewer, outside, sceptic } = &arguments.cast;
    if reviewer.iter().chain(outside).chain(sceptic).chain(&arguments.fixer).next().is_some() {
        usage!("--reviewer, --outside, --sceptic and --fixer are for a run of `breaker review`, `fix` or `ask`");
    }
    if !record.made_here && record.journal.settings.models().next().is_some() {
        terminal::warning(
            "this record is a copy, so the models that it names are not used; name yours with --breaker and --judge",
        );
    }
    let settings = user_config::under(arguments.settings.clone().over(record.safe_settings()))?;
    check(&settings, &record)?;
    let candidates = arguments.candidates.as_deref().map(|path| inputs::candidates(path, None)).transpose()?;
    let repository = record.repository().await?;
    if record.header.is_merged {
        // Only its shards know what they have left to do.
        if candidates.is_some() {
            usage!("a merged run can only be judged; give --candidates to one of its shards, and merge again");
        }
        record.journal.settings = settings;
        let gate = Gate::open(&repository, &record, &arguments.gate).await?;
        return conclude_saved(&repository, record, gate, &arguments.gate.accept).await;
    }
    conduct(&repository, record, settings, candidates, &arguments.gate).await
}

/// Nothing here builds or runs any code: the repository is only read.
pub(crate) async fn post(arguments: &PostArguments) -> Result<Exit, Stop> {
    let mut record = Record::open(&arguments.run.dir()?)?;
    if record.header.brief.is_some() {
        usage!("not posted: this run gathered opinions, which are never posted");
    }
    let repository = record.home()?;
    let gate = GateArguments { post: true, ..Default::default() };
    let mut gate = Gate::open(&repository, &record, &gate).await?;
    vet(&repository, &mut record, &mut gate, arguments.pull_request).await?;
    let mut settings = record.safe_settings();
    if !record.made_here {
        settings.fail_on = None;
        if !arguments.judge.is_empty() {
            record.journal.entries.iter_mut().for_each(|entry| entry.verdict = None);
        }
    }
    let settings = user_config::under(Settings { fail_on: arguments.fail_on, ..Default::default() }.over(settings))?;
    let settings = Settings { judge: arguments.judge.clone(), breaker: Vec::new(), last_resort: None, ..settings };
    check(&settings, &record)?;
    record.journal.settings = settings;
    let Finished { report, record, gate } = conclude_saved(&repository, record, gate, &arguments.accept).await?;
    report.print(arguments.format)?;
    match gate.post(&report, &record).await {
        Ok(()) => Ok(Exit::Success),
        Err(Unposted::Declined(why)) => {
            terminal::status(&format!("not posted: {why}"));
            Ok(Exit::Success)
        }
        Err(why @ Unposted::Unjudged) => {
            terminal::error(&format!("not posted: {why}. Name one with --judge"));
            Ok(Exit::Unjudged)
        }
        Err(why) => Err(refusal(why)),
    }
}

/// Holds a record against the pull request that it is to be posted to.
pub(super) async fn vet(
    repository: &Repository,
    record: &mut Record,
    gate: &mut Gate,
    expected: Option<u64>,
) -> Result<(), Stop> {
    check_origin(record, gate.number(), expected)?;
    if let Some(number) = gate.number().filter(|_| !record.made_here) {
        retake_from_github(repository, record, number).await?;
    }
    gate.has_vetted = true;
    gate.check(record).await.map_err(refusal)
}

fn refusal(why: Unposted) -> Stop {
    let words = |why: String| terminal::one_line(&format!("not posted: {why}"));
    match why {
        Unposted::Failed(why) => Stop::Unable(words(why)),
        why => Stop::Usage(words(why.to_string())),
    }
}

fn check(settings: &Settings, record: &Record) -> Result<(), Stop> {
    settings.check(&record.journal.entries.iter().flat_map(Entry::authors).collect_vec())
}

/// A record can name any pull request, and anybody can learn its head. So the claim is checked against the user's
/// word, or against the event that started this job.
fn check_origin(record: &Record, claimed: Option<u64>, expected: Option<u64>) -> Result<(), Stop> {
    let event =
        env_variable("GITHUB_EVENT_PATH").and_then(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok());
    let at = |pointer| event.as_ref().and_then(|event: &Value| event.pointer(pointer));
    let expected = expected.or(at("/pull_request/number").and_then(Value::as_u64));
    let (head, claimed) =
        (&record.header.snapshot.head, claimed.map_or("none".to_owned(), |number| number.to_string()));
    match (expected, at("/workflow_run/head_sha").and_then(Value::as_str)) {
        (Some(expected), _) if expected.to_string() != claimed => {
            usage!("not posted: the run is for another pull request ({claimed}), not for {expected}")
        }
        (_, Some(sha)) if sha != head => {
            usage!(
                "not posted: the run is for another pull request or commit ({head}) than this job, which is for {sha}"
            )
        }
        (None, None) if event.is_some() && !record.made_here => {
            usage!(
                "not posted: this job's event names no pull request; give the one that you expect with --pull-request"
            )
        }
        _ => Ok(()),
    }
}

/// Of a copy, only what the tests did is taken on its word. The diff and the gate's settings are worked out again.
async fn retake_from_github(repository: &Repository, record: &mut Record, number: u64) -> Result<(), Stop> {
    let target = Target::of_pull_request(repository, None, number, None).await?;
    let (claimed, real) = (&record.header.snapshot, &target.snapshot);
    if (&claimed.base, &claimed.head, &claimed.path) != (&real.base, &real.head, &real.path) {
        usage!(
            "not posted: the run reviewed {}..{}, but PR-{number} is {}..{}",
            claimed.base,
            claimed.head,
            real.base,
            real.head
        );
    }
    record.header.config = inputs::config(repository, &target)?;
    record.header.snapshot = target.snapshot;
    Ok(())
}

/// Judges what is left to judge, and reports. No sandbox is started.
pub(super) async fn conclude_saved(
    repository: &Repository,
    record: Record,
    gate: Gate,
    pleas: &[Plea],
) -> Result<Finished, Stop> {
    Plea::keep_all(pleas, repository, &record)?;
    let scope = Scope::of(repository, &record.header)?;
    if let Some(report) = without_a_review(repository, &record, &scope, &gate).await? {
        return Finished::saving(report, record, gate);
    }
    let Some(shortfalls) = record.journal.shortfalls.clone() else {
        usage!("the run in {} did not finish; `{}` continues it", record.dir, record.resume_command())
    };
    let mut review = Review::open(repository, record, scope)?;
    review.take_as_finished(shortfalls);
    conclude(repository, review, gate, &Progress::start()).await
}
