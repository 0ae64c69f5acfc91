//! Keeps a job from filling the disk, and a full disk from being taken for a test's result.
//!
//! Neither sandbox can give a folder a quota without help from the file system, so free space is watched. That does not
//! say who used it, which is why running out is an error and never an outcome.

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;

use super::{FinishedJob, SandboxInstance, SandboxJob, SandboxLayout};
use crate::outcome::Error;

/// Room for the run record, and for what a job writes between two looks.
const RESERVE_BYTES: u64 = 256 << 20;
/// Building a large workspace from nothing takes a third of this.
const JOB_LIMIT_BYTES: u64 = 32 << 30;
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct DiskWatchedSandbox {
    instance: Box<dyn SandboxInstance>,
    folders: Vec<PathBuf>,
}

impl DiskWatchedSandbox {
    pub(super) fn around(instance: Box<dyn SandboxInstance>, layout: &SandboxLayout) -> Box<dyn SandboxInstance> {
        let writable = layout.mounts.iter().filter(|mount| mount.writable);
        Box::new(Self { instance, folders: writable.map(|mount| mount.source.clone()).collect() })
    }
}

#[async_trait]
impl SandboxInstance for DiskWatchedSandbox {
    async fn run(&mut self, job: &SandboxJob) -> Result<FinishedJob, Error> {
        let floors: Vec<_> = self.folders.iter().filter_map(|path| Some((path, floor(free_bytes(path)?)))).collect();
        let check = || match floors.iter().find(|(path, floor)| free_bytes(path).is_some_and(|free| free < *floor)) {
            Some((path, _)) => Err(out_of_room(path)),
            None => Ok(()),
        };
        let mut running = self.instance.run(job);
        loop {
            check()?;
            if let Ok(finished) = tokio::time::timeout(CHECK_INTERVAL, &mut running).await {
                return check().and(finished);
            }
        }
    }

    async fn close(&mut self) {
        self.instance.close().await;
    }
}

/// The least that may be free while a job runs.
fn floor(free_at_start: u64) -> u64 {
    free_at_start.saturating_sub(JOB_LIMIT_BYTES).max(RESERVE_BYTES)
}

/// `None` for a file system that does not count its space.
fn free_bytes(path: &Path) -> Option<u64> {
    let disk = nix::sys::statvfs::statvfs(path).ok().filter(|disk| disk.blocks() > 0)?;
    let has_no_inode = disk.files() > 0 && disk.files_available() == 0;
    let blocks = if has_no_inode { 0 } else { disk.blocks_available() as u128 };
    u64::try_from(blocks * disk.fragment_size() as u128).ok()
}

fn out_of_room(path: &Path) -> Error {
    Error::Sandbox {
        problem: format!(
            "the sandbox was stopped: the disk of {} has under {} MiB free, or one step used {} GiB of it",
            path.display(),
            RESERVE_BYTES >> 20,
            JOB_LIMIT_BYTES >> 30
        ),
        remedy: "Look for a test or a build that writes without end, or make room with `breaker clean` or another TMPDIR",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_gets_its_share_and_never_the_reserve() {
        assert_eq!([100 << 30, 10 << 30, 0].map(floor), [68 << 30, RESERVE_BYTES, RESERVE_BYTES]);
    }
}
