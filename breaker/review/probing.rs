//! Runs the built-in probes on each project.

use breaker_change::Side;
use breaker_probes::{ProbeSearch, ReachingTest};
use breaker_runners::Project;
use itertools::Itertools;

use super::change::ReviewedChange;
use super::sandboxes::Sandboxes;
use super::set_up::{PreparedSides, SandboxInterruption};
use crate::exit::Fatal;
use crate::record::{CandidateSource, Event, PassedOwnTest, Record};
use crate::terminal::counted;
use crate::{progress, timings};

pub(super) async fn run_probes(
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
) -> Result<(), Fatal> {
    // The tests of a project that uses the changed code can be varied too.
    let reaches_it = |project: &&Project| record.journal.own_tests_of(project).any(|own| !own.tests.is_empty());
    let all = change.projects.iter().chain(sandboxes.preparer.dependents.iter().filter(reaches_it));
    let projects = all.filter(|project| !record.journal.has_probed(project)).cloned().collect_vec();
    sandboxes
        .with_sides(record, &projects, async |record, sides| probe(change, record, (&projects, &[]), sides).await)
        .await
}

/// Puts the values that the personas suspect into the project's tests, unless that has been done.
pub(super) async fn try_suspected_values(
    change: &ReviewedChange,
    record: &mut Record,
    sandboxes: &mut Sandboxes<'_>,
) -> Result<(), Fatal> {
    let named = record.journal.sources.iter().flat_map(|source| match source {
        CandidateSource::Model { values, .. } => &values[..],
        _ => &[],
    });
    let tried = record.journal.probe_summaries().flat_map(|summary| &summary.values).collect_vec();
    let untried = named.filter(|value| !tried.contains(value) && !record.settings().no_probes);
    let values = untried.sorted().dedup().cloned().collect_vec();
    let is_due = |it: &&Project| !values.is_empty() && record.journal.own_tests_of(it).any(|own| !own.tests.is_empty());
    let projects = change.projects.iter().filter(is_due).cloned().collect_vec();
    let work = async |record: &mut Record, sides: &mut _| probe(change, record, (&projects, &values), sides).await;
    sandboxes.with_sides(record, &projects, work).await
}

async fn probe(
    change: &ReviewedChange,
    record: &mut Record,
    (projects, suspected_values): (&[Project], &[String]),
    sides: &mut PreparedSides,
) -> Result<(), SandboxInterruption> {
    let personas = record.settings().personas().collect_vec();
    for project in projects {
        let (canaries, is_on_base) = (record.journal.project_canaries(project), change.is_on_base(project));
        // Against a side that does not work, everything would look like a difference.
        if !canaries.head_is_sound() || is_on_base && !canaries.base_is_sound() {
            continue;
        }
        progress::step(format!("probing with {project}"));
        let passed = record.journal.own_tests_of(project).flat_map(|own| &own.tests).cloned().collect_vec();
        let reaching = passed.iter().map(reaching_test).collect_vec();
        let own_tests = record.journal.own_tests_of(project).next().map(|_| &reaching[..]);
        let has_loaded_tests = record.journal.own_tests_of(project).any(|own| own.passed + own.unaffected > 0)
            || record.journal.candidates.iter().any(|it| matches!(it.source, CandidateSource::Own { .. }));
        let probe_time = record.settings().probe_time();
        let probes = ProbeSearch {
            change,
            project,
            personas: &personas,
            own_tests,
            has_loaded_tests,
            is_changed: change.projects.contains(project),
            suspected_values,
            searches_before: record.journal.probes_of(project).count(),
            probe_time,
        };
        sides.head.mark(&change.marked_files(Side::Head))?;
        sides.base.mark(&change.marked_files(Side::Base))?;
        let base = is_on_base.then_some(&mut sides.base);
        let show = |stage: String| {
            timings::begin(&format!("probes: {}", stage.split(", round").next().unwrap_or_default()));
            progress::detail(format!("probing: {stage}"));
        };
        let (candidates, summary) = probes.run(&mut sides.head, base, &show).await?;
        sides.head.remove_overlay()?;
        sides.base.remove_overlay()?;
        progress::step(format!(
            "the probes tried {} and found {}",
            counted(summary.inputs, "input"),
            counted(candidates.len() + summary.more, "difference")
        ));
        record.append(Event::Proposed {
            source: CandidateSource::Probes { project: project.to_string(), summary },
            candidates,
        })?;
    }
    Ok(())
}

/// A test that the change mends asserts a new result too, though the change did not write it.
pub(super) fn reaching_test(test: &PassedOwnTest) -> ReachingTest<'_> {
    let PassedOwnTest { file, name, reached, asserts_a_new_result, fails_on_base } = test;
    ReachingTest { file, name, reached, asserts_a_new_result: *asserts_a_new_result || *fails_on_base }
}
