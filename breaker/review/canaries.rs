//! Puts into words what went wrong with a side, and what may mend it.

use breaker_judge::{Health, modules_broken_by_the_change};
use breaker_runners::{Canaries, Run, excerpt, remedy_for};
use itertools::Itertools;

use super::Review;
use crate::gap::{Gap, GapKind};

const MAX_LOG_BYTES: usize = 1500;

/// Which canary misbehaved, the setting that may mend it, and the logs.
pub(crate) fn canary_trouble(canary: &str, run: &Run, canaries: &Canaries) -> String {
    let hooks: String = (canaries.failed_hooks.iter())
        .map(|hook| format!("\nBefore that, `{}` had failed:\n{}", hook.command, excerpt(&hook.log, MAX_LOG_BYTES)))
        .collect();
    format!(
        "{}. There, {canary} {}{hooks}",
        remedy_for(&format!("{}\n{}", run.outcome.describe(), run.log)),
        account(run)
    )
}

fn account(run: &Run) -> String {
    format!("{}. It was run with `{}`:\n{}", run.outcome.describe(), run.command, excerpt(&run.log, MAX_LOG_BYTES))
}

pub(super) fn canary_gaps(review: &Review) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let tested = review.record.journal.entries.iter().filter_map(|entry| review.project_of(&entry.candidate));
    for project in tested.chain(review.projects.iter().cloned()).unique() {
        let sides = review.record.journal.sides(&project);
        // Head's trouble is most often base's too, and is enough to read.
        let misbehaved = [("head", sides.head), ("base", sides.base)].into_iter().find_map(|(side, canaries)| {
            match Health::of(canaries?) {
                Health::Misbehaved { canary, run } => {
                    Some(format!("`{project}` does not work on {side}. {}", canary_trouble(canary, run, canaries?)))
                }
                Health::Sound => None,
            }
        });
        match misbehaved {
            Some(gap) => gaps.push(gap),
            None => gaps.extend(modules_broken_by_the_change(sides).into_iter().map(|load| {
                format!(
                    "{} cannot be loaded on head. A test that only loads it {}",
                    load.files.iter().join(", "),
                    account(&load.run)
                )
            })),
        }
    }
    gaps.into_iter().map(|cause| Gap::new(GapKind::SetUp, cause)).collect()
}
