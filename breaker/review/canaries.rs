//! Runs the canaries until an arrangement works, and puts into words what went wrong with a side.

use breaker_judge::{CanaryHealth, modules_broken_by_the_change};
use breaker_runners::{Canaries, Diagnosis, Error, Outcome, Project, Run, TestEnvironment};
use camino::Utf8PathBuf;
use itertools::Itertools;

use super::change::ReviewedChange;
use crate::findings::{Gap, GapKind};
use crate::record::Journal;

/// Head's and base's. Leaves the project in the first arrangement that works, or else in the one that it had.
///
/// Base decides, where there is one: a change that breaks the build must not get to choose an easier one.
pub(crate) async fn settle_arrangement(
    head: &mut TestEnvironment,
    mut base: Option<&mut TestEnvironment>,
    project: &Project,
    modules: &[Utf8PathBuf],
) -> Result<(Canaries, Option<Canaries>), Error> {
    let is_sound = |canaries: &Canaries| CanaryHealth::of(canaries) == CanaryHealth::Sound;
    let on_base = async {
        match &mut base {
            Some(base) => base.canaries(project, modules).await.map(Some),
            None => Ok(None),
        }
    };
    let (first, tried) = (project.arrangement(), tokio::try_join!(head.canaries(project, modules), on_base)?);
    // Base cannot show that a module which only head has will load.
    let is_judge = |base: &Canaries| base.loads.iter().any(|load| !load.files.is_empty());
    let works = |(head, base): &(Canaries, Option<Canaries>)| match base {
        Some(base) => is_sound(base) && (is_judge(base) || is_sound(head)),
        None => is_sound(head),
    };
    if works(&tried) {
        return Ok(tried);
    }
    let others = match &base {
        Some(base) => base.other_arrangements(project, modules, Some(head)),
        None => head.other_arrangements(project, modules, None),
    };
    for arrangement in others {
        project.arrange(arrangement);
        let on_base = match &mut base {
            Some(base) => Some(base.canaries(project, modules).await?),
            None => None,
        };
        if on_base.as_ref().is_none_or(is_sound) {
            let both = (head.canaries(project, modules).await?, on_base);
            if works(&both) {
                return Ok(both);
            }
        }
    }
    project.arrange(first);
    Ok(tried)
}

/// Why a canary misbehaved, and the setting that may mend it. `opening` is the first clause.
pub(crate) fn canary_trouble(opening: &str, canary: &str, run: &Run, canaries: &Canaries) -> Gap {
    let own_log = format!("{}\n{}", message_of(run), run.log);
    // A module is missing for the reason that its package could not be installed.
    let installs = canaries.failed_hooks.iter().filter(|hook| hook.command.starts_with("install "));
    let remedy = Diagnosis::of(&installs.map(|hook| &hook.log).chain([&own_log]).join("\n")).remedy;
    let hook = canaries.failed_hooks.last().map_or(String::new(), |hook| {
        format!(" Before that, `{}` had failed: {}.", hook.command, Diagnosis::of(&hook.log).cause)
    });
    let runs = [(format!("There, {canary} {}.", run.outcome.describe()), run)];
    let hooks = canaries.failed_hooks.iter().map(|hook| ("Before that, this had failed.".to_owned(), hook));
    let log = runs.into_iter().chain(hooks).map(|(what, run)| format!("{what}\n{}", log_of(run))).join("\n\n");
    let cause = Diagnosis::of(&own_log).cause;
    Gap::new(GapKind::SetUp, format!("{opening}: {}.{hook} {remedy}", cause.trim_start_matches("error: ")))
        .with_log(log)
}

fn message_of(run: &Run) -> String {
    match &run.outcome {
        Outcome::Failed(failure) => failure.message.clone(),
        Outcome::NoResult { why } => format!("error: {why}"),
        Outcome::Passed { .. } => "error: a test that cannot pass was reported as passed".to_owned(),
        Outcome::NotBuilt => String::new(),
    }
}

fn log_of(run: &Run) -> String {
    format!("$ {}\n{}", run.command, run.log)
}

/// For these projects, and those of the candidates.
pub(super) fn canary_gaps(change: &ReviewedChange, journal: &Journal, projects: &[Project]) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let tested = journal.candidates.iter().filter_map(|recorded| change.project_of(&recorded.candidate));
    for project in tested.chain(projects.iter().cloned()).unique() {
        let canaries = journal.project_canaries(&project);
        // Head's trouble is most often base's too, and is enough to read.
        let misbehaved = [("head", canaries.head), ("base", canaries.base)].into_iter().find_map(|(side, canaries)| {
            let CanaryHealth::Misbehaved { canary, run } = CanaryHealth::of(canaries?) else { return None };
            Some(canary_trouble(&format!("`{project}` does not work on {side}"), canary, run, canaries?))
        });
        match misbehaved {
            Some(gap) => gaps.push(gap),
            None => gaps.extend(modules_broken_by_the_change(canaries).into_iter().map(|load| {
                let cause = Diagnosis::of(&format!("{}\n{}", message_of(&load.run), load.run.log)).cause;
                let words = format!("{} cannot be loaded on head: {cause}", load.files.iter().join(", "));
                Gap::new(GapKind::SetUp, words).with_log(log_of(&load.run))
            })),
        }
    }
    gaps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remedy_for_a_missing_module_is_that_of_its_failed_install() {
        let run = |command: &str, log: &str| Run { command: command.into(), log: log.into(), ..Run::not_started("") };
        let canary = run("pytest", "ModuleNotFoundError: No module named 'fast'");
        let failed_hooks = vec![run("install fast", "fast.c:1: fatal error: zip.h: No such file or directory")];
        let (passing, failing) = (canary.clone(), canary.clone());
        let canaries = Canaries { passing, failing, loads: Vec::new(), is_blank: false, failed_hooks };
        let cause = canary_trouble("It fails", "a canary", &canary, &canaries).cause;
        assert!(cause.starts_with("It fails: ModuleNotFoundError") && cause.contains("or library on"), "{cause}");
    }
}
