//! Runs all of a project's own tests, to see whether an edit has lost any.

use std::collections::BTreeMap;
use std::time::Duration;

use regex::RegexBuilder;

use super::TestEnvironment;
use super::jobs::JobKind;
use crate::files::{files_in, is_test_path};
use crate::outcome::{Error, excerpt};
use crate::project::Project;
use crate::sandbox::JobEnding;

const TIME_LIMIT: Duration = Duration::from_secs(20 * 60);
const MAX_LOG_BYTES: usize = 3000;

#[derive(Debug, Clone)]
pub struct SuiteRun {
    /// How many tests of each name passed. Empty if the runner does not name them.
    passed: BTreeMap<String, usize>,
    pub succeeded: bool,
    pub has_tests: bool,
    /// Whether a loss would show: it ran to its end, and names its passes or has nothing else.
    pub would_show_a_loss: bool,
    pub log: String,
}

impl TestEnvironment {
    /// `None` if the runner can only run one test.
    pub async fn run_suite(&mut self, project: &Project) -> Result<Option<SuiteRun>, Error> {
        let Some((command, pass)) = project.runner().suite(&project.view(self.snapshot())) else { return Ok(None) };
        self.prepare_again(project).await?;
        let finished = self.run(project, &command, JobKind::Test { time_limit: TIME_LIMIT }).await?;
        self.checkout.restore()?;
        let (output, mut passed) = (finished.output(), BTreeMap::new());
        if let Some(pass) = pass {
            let pass = RegexBuilder::new(pass).multi_line(true).crlf(true).build().expect("our patterns are valid");
            pass.captures_iter(&output).for_each(|found| *passed.entry(found[1].to_owned()).or_default() += 1);
        }
        let has_ended = matches!(finished.ending, JobEnding::Exited(_));
        // Where tests stand among the code, a suite with none succeeds.
        let has_tests =
            project.spec().has_inline_tests || files_in(self.snapshot(), project.dir()).any(|file| is_test_path(&file));
        let (succeeded, log) = (finished.succeeded(), excerpt(&output, MAX_LOG_BYTES));
        let would_show_a_loss = has_ended && (succeeded || !passed.is_empty() || !has_tests);
        Ok(Some(SuiteRun { passed, succeeded, has_tests, would_show_a_loss, log }))
    }
}

impl SuiteRun {
    /// What passed in `before` and does not here.
    pub fn lost_since(&self, before: &Self) -> Vec<String> {
        let lost = before.passed.iter().filter(|(name, count)| self.passed.get(*name).unwrap_or(&0) < count);
        match lost.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            names if names.is_empty() && before.succeeded && !self.succeeded => vec!["the suite as a whole".to_owned()],
            names => names,
        }
    }
}
