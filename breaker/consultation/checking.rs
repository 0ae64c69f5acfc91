//! Checks an edit in the sandbox: the project builds, the counterexample passes, and no passing test is lost.

use std::rc::Rc;

use breaker_personas::{Layer, Role};
use breaker_runners::{Run, Test, excerpt};
use camino::Utf8PathBuf;
use itertools::Itertools;

use super::Consultation;
use super::edits::role_of;
use super::fixing::Item;
use crate::exit::Stop;
use crate::record::{Files, Minute};
use crate::review::Examination;
use crate::terminal::some_of;

const MAX_LOG_BYTES: usize = 2000;

/// Each with the copy that it was of. One fix's afterwards is the next one's before.
pub(super) type Examinations = Vec<(Files, Rc<Examination>)>;

pub(super) enum Check {
    Passed,
    Failed(String),
    /// The project could not be tested before the edit either.
    Impossible(String),
}

impl Consultation {
    pub(super) fn counterexamples(&self) -> Vec<Test> {
        let findings = self.minutes().rounds.iter().flat_map(|round| &round.findings);
        let tests = findings.filter(|finding| finding.is_defect()).filter_map(|finding| finding.test.clone());
        tests.unique_by(|test| (test.name.clone(), test.code.clone())).collect()
    }

    /// `edited` is the fixer's own work, and `with_test` adds the item's counterexample to that.
    pub(super) async fn check(
        &mut self,
        item: &Item,
        layer: Option<Layer>,
        edited: &Files,
        with_test: &Files,
    ) -> Result<Check, Stop> {
        let is_prose = edited.keys().all(|path| role_of(path) == Role::Prose);
        if !self.brief.mode.is_about_code() || is_prose && item.test.is_none() {
            return Ok(Check::Passed);
        }
        let before = self.minutes().files();
        let check = self.compare(item, &before, with_test).await?;
        // Where the code was at fault, the project's tests have no reason to change along with it.
        let is_old_test =
            |path: &Utf8PathBuf| role_of(path) == Role::Test && matches!(self.text_in(&before, path), Ok(Some(_)));
        let code_alone: Files = edited.clone().into_iter().filter(|(path, _)| !is_old_test(path)).collect();
        if matches!(check, Check::Passed)
            && layer.is_none_or(|layer| layer == Layer::Code)
            && code_alone.len() < edited.len()
        {
            return Ok(match self.compare(item, &before, &code_alone).await? {
                Check::Failed(why) => Check::Failed(format!("with the project's tests as they were, {why}")),
                other => other,
            });
        }
        Ok(check)
    }

    async fn compare(&mut self, item: &Item, before: &Files, edits: &Files) -> Result<Check, Stop> {
        let after: Files = before.clone().into_iter().chain(edits.clone()).collect();
        let (tests, touched) = (self.counterexamples(), edits.keys().cloned().collect_vec());
        let (old, new) = (self.examine(before, &tests, &touched).await?, self.examine(&after, &tests, &touched).await?);
        if !new.troubles.is_empty() {
            let troubles = new.troubles.join("\n");
            return Ok(if old.troubles.is_empty() {
                Check::Failed(format!("it does not build: {troubles}"))
            } else {
                Check::Impossible(troubles)
            });
        }
        let must_pass = |test: &&Test| item.test.as_ref() == Some(test) || old.run_of(test).is_some_and(Run::passed);
        let mut runs = tests.iter().filter(must_pass).filter_map(|test| Some((test, new.run_of(test)?)));
        if let Some((test, run)) = runs.find(|(_, run)| !run.passed()) {
            let log = excerpt(&run.log, MAX_LOG_BYTES);
            return Ok(Check::Failed(format!("the counterexample {} {}\n{log}", test.name, run.outcome.describe())));
        }
        let (mut lost, log) = new.lost_since(&old);
        if !lost.is_empty() {
            // A flaky test is no reason to throw a fix away.
            self.examinations.retain(|(files, _)| *files != after);
            let again = self.examine(&after, &tests, &touched).await?;
            let (still, _) = again.lost_since(&old);
            lost.retain(|name| still.contains(name) || !again.troubles.is_empty());
        }
        Ok(match new.untold() {
            _ if !lost.is_empty() => {
                Check::Failed(format!("these passed before, and no longer do: {}\n{log}", some_of(lost)))
            }
            Some(project) => Check::Impossible(format!("the tests of `{project}` could not be run as a whole")),
            None => Check::Passed,
        })
    }

    /// Runs `tests`, and the own tests of the projects that the change or `touched` belong to, if `touched` has any.
    pub(super) async fn examine(
        &mut self,
        files: &Files,
        tests: &[Test],
        touched: &[Utf8PathBuf],
    ) -> Result<Rc<Examination>, Stop> {
        let mut desk = self.desk(files)?;
        let review = desk.review.as_mut().expect("only code is examined");
        let suites = (!touched.is_empty()).then(|| review.projects_with(touched));
        let serves = |(known, examination): &&(Files, Rc<Examination>)| {
            known == files && examination.covers(tests, suites.as_deref())
        };
        if let Some((_, examination)) = self.examinations.iter().find(serves) {
            return Ok(examination.clone());
        }
        let examination = Rc::new(review.examine(tests, suites.as_deref(), &self.progress).await?);
        review.sandbox.clone().into_iter().try_for_each(|sandbox| self.minute(Minute::Sandboxed { sandbox }))?;
        self.examinations.push((files.clone(), examination.clone()));
        Ok(examination)
    }
}
