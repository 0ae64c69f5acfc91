//! When each job ran, so that the time of a project's own programs can be told from breaker's.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Instant;

use async_trait::async_trait;

use super::{FinishedJob, SandboxInstance, SandboxJob};
use crate::outcome::Error;

static JOBS: Mutex<Vec<Range<Instant>>> = Mutex::new(Vec::new());

/// Of every job that this process has run, in any sandbox.
pub fn job_times() -> Vec<Range<Instant>> {
    JOBS.lock().unwrap().clone()
}

struct Timed(Box<dyn SandboxInstance>);

pub(super) fn timed(instance: Box<dyn SandboxInstance>) -> Box<dyn SandboxInstance> {
    Box::new(Timed(instance))
}

#[async_trait]
impl SandboxInstance for Timed {
    async fn run(&mut self, job: &SandboxJob) -> Result<FinishedJob, Error> {
        let (started, finished) = (Instant::now(), self.0.run(job).await);
        JOBS.lock().unwrap().push(started..Instant::now());
        finished
    }

    async fn close(&mut self) {
        self.0.close().await;
    }
}
