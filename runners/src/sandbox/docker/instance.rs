//! A sandbox instance that is a container, which is replaced whenever a job leaves it unfit for the next.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::container::Container;
use super::volume_sync::VolumeSync;
use super::{Docker, container};
use crate::outcome::Error;
use crate::sandbox::{FinishedJob, JobEnding, SandboxInstance, SandboxJob, SandboxLayout};

pub(super) struct ContainerInstance {
    pub docker: Docker,
    pub layout: SandboxLayout,
    pub container: Option<Container>,
    /// Those of the folders that it was started with. It would not see one that has been made anew since.
    pub inodes: Vec<Option<u64>>,
    /// Stands in for our folders on an engine that cannot see them.
    pub volume_sync: Option<Arc<Mutex<VolumeSync>>>,
}

#[async_trait]
impl SandboxInstance for ContainerInstance {
    async fn run(&mut self, job: &SandboxJob) -> Result<FinishedJob, Error> {
        let mounts = match &self.volume_sync {
            Some(volume_sync) => volume_sync.lock().await.send(&self.layout.mounts).await?,
            None => self.layout.mounts.iter().map(container::bound).collect(),
        };
        let inodes = self.layout.mounts.iter().map(|mount| Some(mount.source.metadata().ok()?.ino())).collect();
        if std::mem::replace(&mut self.inodes, inodes) != self.inodes
            && let Some(outdated) = self.container.take()
        {
            outdated.remove().await;
        }
        let container = match self.container.take() {
            Some(container) => container,
            None => Container::start(&self.docker, container::configuration(&self.layout, mounts)).await?,
        };
        let mut finished = container.execute(job).await?;
        if matches!(finished.ending, JobEnding::Exited(128..)) && container.ran_out_of_memory().await? {
            finished.ending = JobEnding::OutOfMemory;
        }
        // The engine cannot stop an exec, and a job that was killed has not cleaned up after itself.
        match finished.ending {
            JobEnding::Exited(..128) => self.container = Some(container),
            _ => container.remove().await,
        }
        if let Some(volume_sync) = &self.volume_sync {
            volume_sync.lock().await.receive().await?;
        }
        Ok(finished)
    }

    async fn close(&mut self) {
        if let Some(container) = self.container.take() {
            container.remove().await;
        }
        if let Some(last) = self.volume_sync.take().and_then(Arc::into_inner) {
            last.into_inner().close().await;
        }
    }
}
