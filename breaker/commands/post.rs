//! `breaker post`: checks a saved run, which may be somebody else's, against its pull request, and posts its report.

use breaker_models::env_variable;
use serde_json::Value;

use super::inputs;
use super::review::{SavedReview, conclude_saved};
use crate::cli::PostArguments;
use crate::exit::{Exit, Fatal, usage};
use crate::gate::{Gate, NotPosted, Posting, WhenToPost};
use crate::git::Repository;
use crate::record::Record;
use crate::settings::{Settings, user_config};
use crate::target::Target;
use crate::terminal;

/// Nothing here builds or runs any code: the repository is only read.
pub(crate) async fn run(arguments: &PostArguments) -> Result<Exit, Fatal> {
    let mut record = Record::open(&arguments.run.dir()?)?;
    if record.header.rounds.is_some() {
        usage!("not posted: this run gathered opinions, which are never posted");
    }
    let repository = record.home()?;
    let mut gate =
        Gate::open(&repository, &record, Posting { when: WhenToPost::Always, is_inline: arguments.inline }).await;
    check_against_pull_request(&repository, &mut record, &mut gate, arguments.pull_request).await?;
    let mut settings = record.safe_settings();
    if !record.made_here {
        settings.fail_on = None;
        if !arguments.judge.is_empty() {
            record.journal.candidates.iter_mut().for_each(|recorded| recorded.verdict = None);
        }
    }
    let settings = user_config::under(Settings { fail_on: arguments.fail_on, ..Default::default() }.over(settings))?;
    let settings = Settings { judge: arguments.judge.clone(), breaker: Vec::new(), last_resort: None, ..settings };
    settings.check(&record.journal.authors())?;
    record.journal.settings = settings;
    let SavedReview { report, record, gate } = conclude_saved(&repository, record, gate, &arguments.accept).await?;
    report.print(arguments.format)?;
    match gate.post(&report, &record).await {
        Ok(()) => Ok(Exit::Success),
        Err(NotPosted::Declined(why)) => {
            terminal::status(&format!("not posted: {why}"));
            Ok(Exit::Success)
        }
        Err(why @ NotPosted::Unjudged) => {
            terminal::error(&format!("not posted: {why}. Name one with --judge"));
            Ok(Exit::Unjudged)
        }
        Err(why) => Err(refusal(why)),
    }
}

/// Holds a record against the pull request that it is to be posted to.
pub(super) async fn check_against_pull_request(
    repository: &Repository,
    record: &mut Record,
    gate: &mut Gate,
    expected: Option<u64>,
) -> Result<(), Fatal> {
    check_origin(record, gate.number(), expected)?;
    if let Some(number) = gate.number().filter(|_| !record.made_here) {
        retake_from_github(repository, record, number).await?;
    }
    gate.has_checked_copy = true;
    gate.check(record).await.map_err(refusal)
}

fn refusal(why: NotPosted) -> Fatal {
    let words = |why: String| terminal::one_line(&format!("not posted: {why}"));
    match why {
        NotPosted::Failed(why) => Fatal::Unable(words(why)),
        why => Fatal::Usage(words(why.to_string())),
    }
}

/// A record can name any pull request, and anybody can learn its head. So the claim is checked against the user's
/// word, or against the event that started this job.
fn check_origin(record: &Record, claimed: Option<u64>, expected: Option<u64>) -> Result<(), Fatal> {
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
async fn retake_from_github(repository: &Repository, record: &mut Record, number: u64) -> Result<(), Fatal> {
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
