//! The project's own tests under a runner that can only run all of them, in a language that has no markers.

use breaker_change::Side;
use breaker_runners::{Error, SuiteRun, TestEnvironment, is_test_path};
use itertools::Itertools;
use regex::regex;

use super::candidates::MAX_CANDIDATES;
use super::plan::Overlay;
use super::runner::{GARBAGE, OwnTestCandidate, OwnTestRunner};
use crate::findings::{Gap, GapKind};
use crate::record::OwnTestSummary;
use crate::review::set_up::PreparedSides;

impl OwnTestRunner<'_> {
    pub(super) async fn run_whole_suite(
        &self,
        sides: &mut PreparedSides,
    ) -> Result<(Vec<OwnTestCandidate>, OwnTestSummary), Error> {
        let (project, old_files, none) = (self.project, self.change.test_files_of(Side::Base), Overlay::new());
        let mut own = OwnTestSummary::default();
        if !(self.change.is_in_shard)(0) {
            return Ok((Vec::new(), own));
        }
        let on_base = async { if self.has_base { self.suite(&mut sides.base, &none).await } else { Ok(None) } };
        let (on_base, on_head) = tokio::try_join!(on_base, self.suite(&mut sides.head, &none))?;
        let Some(on_head) = on_head else {
            own.notes.push(format!("`{project}` runs one test at a time, so the project's own tests were not run"));
            return Ok((Vec::new(), own));
        };
        let old_on_head =
            if old_files.is_empty() || !self.has_base { None } else { self.suite(&mut sides.head, &old_files).await? };
        let is_lost = |suite: &&SuiteRun| on_base.as_ref().is_some_and(|before| !suite.lost_since(before).is_empty());
        let mut candidates = Vec::new();
        if let Some(lost) = [old_on_head.as_ref().unwrap_or(&on_head)].into_iter().find(is_lost) {
            candidates = self.named_in(&lost.log, on_base.as_ref().map_or("", |suite| &suite.log), &old_files);
            let cause = format!(
                "base's tests for `{project}` pass on base and not on head. Mend the change, or see that it is meant:\n{}",
                lost.log
            );
            own.gaps.extend(candidates.is_empty().then(|| Gap::new(GapKind::Unclear, cause)));
        } else if !on_head.succeeded && on_base.as_ref().is_none_or(|before| before.succeeded) {
            own.gaps.push(Gap::new(
                GapKind::Unclear,
                format!("the change's tests for `{project}` fail on head. Mend them:\n{}", on_head.log),
            ));
        } else if !on_head.succeeded {
            own.notes.push(format!("The project's own tests fail on base too under `{project}`, and are left out"));
        }
        own.passed = usize::from(on_head.succeeded && on_head.has_tests);
        for (side, path) in self.files_to_be_read() {
            let (environment, before) = match side {
                Side::Head => (&mut sides.head, Some(&on_head)),
                Side::Base => (&mut sides.base, on_base.as_ref()),
            };
            let garbled = self.suite(environment, &Overlay::from([(path.clone(), Some(GARBAGE.to_vec()))])).await?;
            if garbled
                .zip(before)
                .is_some_and(|(garbled, before)| before.has_tests && !garbled.lost_since(before).is_empty())
            {
                own.read.insert(path.clone());
            }
        }
        Ok((candidates, own))
    }

    async fn suite(&self, environment: &mut TestEnvironment, files: &Overlay) -> Result<Option<SuiteRun>, Error> {
        environment.overlay(files.clone())?;
        let suite = environment.run_suite(self.project).await?;
        environment.remove_overlay().map(|()| suite)
    }

    /// Base's tests that a runner names in `log` more often than in the log of a run that passed.
    fn named_in(&self, log: &str, passing_log: &str, old_files: &Overlay) -> Vec<OwnTestCandidate> {
        let test_pattern = regex!(r#"\b(?:def|function|void|fun|Task) +(\w+)|\b(?:it|test|specify)[ (]+["'](.+?)["']"#);
        let change = self.change;
        let files =
            change.base.files().into_iter().filter(|file| {
                file.starts_with(self.project.dir()) && is_test_path(file) || file.iter().contains(&"spec")
            });
        let mut candidates = Vec::new();
        for (file, text) in change.base.texts(files) {
            let names =
                test_pattern.captures_iter(&text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
            for name in names.unique().filter(|name| log.matches(name).count() > passing_log.matches(name).count()) {
                let test = change.own_test(Side::Base, &file, name, old_files);
                let label = format!("`{name}` in {file}");
                let candidate = test.map(|test| self.candidate(test, &label, &[]));
                candidates.extend(candidate.map(|candidate| OwnTestCandidate {
                    candidate,
                    declared: None,
                    is_new: false,
                }));
            }
        }
        candidates.truncate(MAX_CANDIDATES);
        candidates
    }
}
