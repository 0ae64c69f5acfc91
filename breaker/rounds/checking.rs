//! Checks an edit in the sandbox: the project builds, the counterexample passes, and no passing test is lost.

use std::rc::Rc;

use breaker_change::{FileRole, alters_inline_tests};
use breaker_personas::FaultLayer;
use breaker_runners::{Run, Test, excerpt};
use camino::Utf8PathBuf;
use itertools::Itertools;

use super::edits::role_of;
use super::items::{OpenItem, counterexamples};
use super::models::RoundModels;
use super::private_copy::PrivateCopy;
use crate::exit::Fatal;
use crate::git::FileEdits;
use crate::record::{Record, RoundEvent};
use crate::review::{TreeState, TreeTestRuns};
use crate::terminal::some_of;

const MAX_LOG_BYTES: usize = 2000;

pub(super) enum EditCheck {
    Passed,
    Failed(String),
    /// There is no runner or no sandbox.
    Impossible(String),
    /// The sandbox gave out, which says nothing of the edit.
    Interrupted(String),
}

/// `edited` is the fixer's own work, and `with_test` adds the item's counterexample to that.
pub(super) async fn check_edit(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    item: &OpenItem,
    layer: Option<FaultLayer>,
    edited: &FileEdits,
    with_test: &FileEdits,
) -> Result<EditCheck, Fatal> {
    if !copy.request.mode.is_about_code() {
        return Ok(EditCheck::Passed);
    }
    // Where the code was at fault, the project's tests have no reason to change along with it.
    let (before, blames_code) = (record.journal.rounds.files(), layer.is_none_or(|layer| layer == FaultLayer::Code));
    let alters_tests = |(path, new): &(&Utf8PathBuf, &Option<String>)| {
        let old = copy.text_in(&before, path).ok().flatten();
        role_of(path) == FileRole::Product
            && old.zip(new.as_ref()).is_some_and(|(old, new)| alters_inline_tests(path, &old, new))
    };
    if let Some((path, _)) = edited.iter().find(alters_tests).filter(|_| blames_code) {
        return Ok(EditCheck::Failed(format!("it blames the code, yet alters a test in {path}")));
    }
    let check = compare_runs(copy, record, models, item, &before, with_test).await?;
    let code_alone: FileEdits =
        edited.clone().into_iter().filter(|(path, _)| role_of(path) != FileRole::Test).collect();
    if matches!(check, EditCheck::Passed) && blames_code && (1..edited.len()).contains(&code_alone.len()) {
        return Ok(match compare_runs(copy, record, models, item, &before, &code_alone).await? {
            EditCheck::Failed(why) => EditCheck::Failed(format!("with the project's tests as they were, {why}")),
            other => other,
        });
    }
    Ok(check)
}

async fn compare_runs(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    item: &OpenItem,
    before: &FileEdits,
    edits: &FileEdits,
) -> Result<EditCheck, Fatal> {
    let after: FileEdits = before.clone().into_iter().chain(edits.clone()).collect();
    let (tests, touched) = (counterexamples(record), edits.keys().cloned().collect_vec());
    let (old, new) = (
        run_tests_on(copy, record, models, before, &tests, &touched).await?,
        run_tests_on(copy, record, models, &after, &tests, &touched).await?,
    );
    // Prose can be compiled in, so it is tested where that is possible. But it needs no test.
    let is_prose = item.test.is_none() && touched.iter().all(|path| role_of(path) == FileRole::Prose);
    let troubles = |runs: &TreeTestRuns| runs.troubles.join("\n");
    match (old.state, new.state) {
        (TreeState::Broken | TreeState::Untried, _) if is_prose => return Ok(EditCheck::Passed),
        (_, TreeState::Broken) => return Ok(EditCheck::Failed(format!("it does not build: {}", troubles(&new)))),
        (TreeState::Untried, _) => return Ok(EditCheck::Impossible(troubles(&old))),
        (_, TreeState::Untried) => return Ok(EditCheck::Interrupted(troubles(&new))),
        (_, TreeState::Tested) => {}
    }
    if let Some(module) = new.unloadable.iter().find(|module| !old.unloadable.contains(module)) {
        return Ok(EditCheck::Failed(format!("it does not build: {module} cannot be loaded")));
    }
    let must_pass = |test: &&Test| item.test.as_ref() == Some(test) || old.run_of(test).is_some_and(Run::passed);
    let mut runs = tests.iter().filter(must_pass).filter_map(|test| Some((test, new.run_of(test)?)));
    if let Some((test, run)) = runs.find(|(_, run)| !run.passed()) {
        let log = excerpt(&run.log, MAX_LOG_BYTES);
        return Ok(EditCheck::Failed(format!("the counterexample {} {}\n{log}", test.name, run.outcome.describe())));
    }
    let (mut lost, log) = new.lost_since(&old);
    if !lost.is_empty() {
        // A flaky test is no reason to throw a fix away.
        copy.known_runs.borrow_mut().retain(|(files, _)| *files != after);
        let again = run_tests_on(copy, record, models, &after, &tests, &touched).await?;
        let (still, _) = again.lost_since(&old);
        lost.retain(|name| still.contains(name) || !again.troubles.is_empty());
    }
    Ok(match new.project_without_suite() {
        _ if !lost.is_empty() => {
            EditCheck::Failed(format!("these passed before, and no longer do: {}\n{log}", some_of(lost)))
        }
        Some(project) if !is_prose => {
            EditCheck::Impossible(format!("the tests of `{project}` could not be run as a whole"))
        }
        _ => EditCheck::Passed,
    })
}

/// Runs `tests`, and the own tests of the projects that the change or `touched` belong to, if `touched` has any.
pub(super) async fn run_tests_on(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    files: &FileEdits,
    tests: &[Test],
    touched: &[Utf8PathBuf],
) -> Result<Rc<TreeTestRuns>, Fatal> {
    let mut view = copy.view(files)?;
    let review = view.review.as_mut().expect("only code is tested");
    let suites = (!touched.is_empty()).then(|| review.change.projects_with(touched));
    let serves =
        |(known, runs): &&(FileEdits, Rc<TreeTestRuns>)| known == files && runs.covers(tests, suites.as_deref());
    if let Some((_, runs)) = copy.known_runs.borrow().iter().find(serves) {
        return Ok(runs.clone());
    }
    let (repository, deadline) =
        (copy.repository.as_ref().expect("code is in one"), models.client.settings.budget.deadline);
    let runs = Rc::new(review.run_tests(repository, tests, suites.as_deref(), deadline).await?);
    review
        .record
        .journal
        .sandbox
        .clone()
        .into_iter()
        .try_for_each(|sandbox| record.add_round_event(models, RoundEvent::SandboxUsed { sandbox }))?;
    copy.known_runs.borrow_mut().push((files.clone(), runs.clone()));
    Ok(runs)
}
