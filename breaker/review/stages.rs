//! Chooses the stages of a review, once, and runs them in order.

use breaker_judge::ProjectCanaries;
use breaker_models::ModelClient;
use breaker_runners::Project;
use itertools::Itertools;

use super::canaries::canary_gaps;
use super::change::ReviewedChange;
use super::classification::{ClassifiedCandidate, classify_all};
use super::dry_run::list_requests;
use super::further_rounds::ask_again;
use super::history;
use super::judging::judge_failures;
use super::opening::{announce, ask_for_a_command, connect_sandbox};
use super::own_tests::{SuiteExtent, run_own_tests};
use super::personas::{ask_personas, check_the_set_up, note_unasked_personas, save_tests};
use super::probing::{run_probes, try_suspected_values};
use super::repairs::repair_tests;
use super::runs::run_candidates;
use super::sandboxes::Sandboxes;
use crate::exit::Fatal;
use crate::git::Repository;
use crate::progress::Spinner;
use crate::record::{Event, GapsAndNotes, Journal, Record, counterexample_cache};
use crate::settings::Settings;
use crate::timings;

/// Each adds to the record only what that lacks, so resuming a run is the same as starting one.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Stage {
    OwnTests,
    /// With whether the probes run while the models think.
    Personas(bool),
    Probes,
    /// The variations, with the values that the personas named.
    SuspectedValues,
    /// Sends back the personas' tests that do not work as tests.
    Repairs,
    EarlierCounterexamples,
    FurtherRounds,
    /// Runs the candidates' tests that have not yet run on sides that work.
    Runs,
}

/// The project's own tests are never a guess, and so have the first claim on the time budget. They also show the
/// personas how the changed code is reached.
fn stages(settings: &Settings) -> Vec<Stage> {
    use Stage::*;
    if settings.write_only {
        return vec![Personas(false), Repairs];
    }
    let mut stages = vec![OwnTests, Runs, Personas(!settings.no_probes), Probes, SuspectedValues, Runs, Repairs];
    stages.extend([EarlierCounterexamples, Runs, FurtherRounds]);
    stages.retain(|stage| match stage {
        OwnTests => !settings.no_own_tests,
        Probes | SuspectedValues => !settings.no_probes,
        _ => true,
    });
    stages
}

/// Does only what decides the first requests to the personas, and gives the list of those.
pub(crate) async fn rehearse(
    repository: &Repository,
    change: &ReviewedChange,
    record: &mut Record,
    client: &ModelClient,
) -> Result<String, Fatal> {
    let (stages, _spinner) = (stages(record.settings()), Spinner::start());
    if stages.contains(&Stage::Runs) {
        let mut sandboxes = Sandboxes::new(repository, change, record, client.settings.budget.deadline)?;
        connect_sandbox(change, record, &mut sandboxes).await;
        if stages.contains(&Stage::OwnTests) {
            run_own_tests(change, record, &mut sandboxes, SuiteExtent::NearestTests).await?;
        }
        check_the_set_up(change, record, &mut sandboxes).await?;
        sandboxes.close().await?;
        record.gaps.extend(canary_gaps(change, &record.journal, &change.projects));
    }
    list_requests(change, record, client).await
}

/// `posting` is for the opening summary, which is left out without it. The spinner that it starts is handed on.
pub(crate) async fn gather_evidence(
    repository: &Repository,
    change: &mut ReviewedChange,
    record: &mut Record,
    client: &ModelClient,
    posting: Option<String>,
    extent: SuiteExtent,
) -> Result<Spinner, Fatal> {
    let needs_a_command = change.projects.is_empty() && record.settings().test.is_none();
    if needs_a_command && !record.settings().write_only && posting.is_some() {
        ask_for_a_command(change, record).await?;
    }
    let stages = stages(record.settings());
    let mut sandboxes = Sandboxes::new(repository, change, record, client.settings.budget.deadline)?;
    let sandbox = match stages.contains(&Stage::Runs) {
        true => connect_sandbox(change, record, &mut sandboxes).await,
        false => "none: nothing is executed".to_owned(),
    };
    if let Some(posting) = posting {
        announce(change, record, posting, sandbox);
    }
    let spinner = Spinner::start();
    if !is_idle_shard(change, record) {
        run_stages((&stages, extent), change, record, &mut sandboxes, client).await?;
    }
    timings::begin("removing the sandboxes");
    sandboxes.close().await?;
    record.gaps.extend(canary_gaps(change, &record.journal, &change.projects));
    save_logs(record)?;
    record.append(Event::Finished(GapsAndNotes { gaps: record.gaps.clone(), notes: record.notes.clone() }))?;
    Ok(spinner)
}

async fn run_stages(
    (stages, extent): (&[Stage], SuiteExtent),
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
    client: &ModelClient,
) -> Result<(), Fatal> {
    if change.projects.iter().any(|project| has_failed_to_set_up(change, &record.journal, project)) {
        sandboxes.prepare(record).await?;
    }
    let has_other_sources = stages.contains(&Stage::OwnTests) || stages.contains(&Stage::Probes);
    for stage in stages {
        timings::begin(&stage.to_string().replace('_', " "));
        match stage {
            Stage::OwnTests => run_own_tests(change, record, sandboxes, extent).await?,
            Stage::Probes => run_probes(change, record, sandboxes).await?,
            Stage::SuspectedValues => try_suspected_values(change, record, sandboxes).await?,
            Stage::FurtherRounds => ask_again(change, record, sandboxes, client).await?,
            Stage::Personas(_) if record.settings().breaker.is_empty() => {
                note_unasked_personas(change, record, has_other_sources)
            }
            Stage::Personas(with_probes) => ask_personas(change, record, sandboxes, client, *with_probes).await?,
            Stage::Repairs => repair_tests(change, record, sandboxes, client).await?,
            Stage::EarlierCounterexamples => history::add_earlier_counterexamples(change, record)?,
            Stage::Runs => run_candidates(change, record, sandboxes).await?,
        }
    }
    Ok(())
}

/// Classifies every candidate by its runs, and has the verified failures judged. No sandbox is started.
pub(crate) async fn classify_and_judge(
    repository: &Repository,
    change: &ReviewedChange,
    record: &mut Record,
    client: &ModelClient,
) -> Result<Vec<ClassifiedCandidate>, Fatal> {
    save_tests(record)?;
    let classified = classify_all(change, record);
    change.check_the_snapshots()?;
    judge_failures(change, record, client, &classified).await?;
    record.add_usage(client)?;
    // A copied record's tests are somebody else's, and must not turn up in the user's own reviews.
    let hands_on = record.made_here && !record.header.is_in_a_backtest;
    if hands_on && stages(record.settings()).contains(&Stage::EarlierCounterexamples) {
        history::save_counterexamples(record, &counterexample_cache(repository), &classified);
    }
    Ok(classified)
}

/// With more shards than there is work, some have none.
fn is_idle_shard(change: &ReviewedChange, record: &Record) -> bool {
    record.header.shard.is_some_and(|shard| shard.number > 1)
        // Each has a share of the project's own tests.
        && record.settings().no_own_tests
        && change.symbols_in_shard().next().is_none()
        && change.prompt_builder().units_in_shard().next().is_none()
        && record.journal.candidates.is_empty()
        && record.header.earlier.is_empty()
}

/// In an earlier part of this run. Why is not recorded, and it may have been mended since.
fn has_failed_to_set_up(change: &ReviewedChange, journal: &Journal, project: &Project) -> bool {
    let ProjectCanaries { head, base } = journal.project_canaries(project);
    journal.has_checked(project) && (head.is_none() || base.is_none() && change.is_on_base(project))
}

/// The report gives each cause in one sentence, and this file has the rest.
fn save_logs(record: &mut Record) -> Result<(), Fatal> {
    let logs =
        record.gaps.iter().filter_map(|gap| Some(format!("{}\n\n{}\n", gap.cause, gap.log.as_ref()?))).join("\n");
    if !logs.is_empty() {
        let path = record.save("set-up.log", &breaker_models::masked(&logs))?;
        record.notes.push(format!("the commands that failed, and what they printed, are in {path}"));
    }
    Ok(())
}
