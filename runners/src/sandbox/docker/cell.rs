//! A cell that is a container, which is replaced whenever a job leaves it unfit for the next.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::Docker;
use super::container::{self, Container};
use super::mirror::Mirror;
use crate::Error;
use crate::sandbox::{Cell, Ending, Finished, Job, Layout};

pub(super) struct ContainerCell {
    docker: Docker,
    layout: Layout,
    container: Option<Container>,
    /// Stands in for our folders on an engine that cannot see them.
    mirror: Option<Arc<Mutex<Mirror>>>,
}

impl ContainerCell {
    pub(super) fn new(docker: Docker, layout: Layout, mirror: Option<Arc<Mutex<Mirror>>>) -> Self {
        Self { docker, layout, container: None, mirror }
    }
}

#[async_trait]
impl Cell for ContainerCell {
    async fn run(&mut self, job: &Job) -> Result<Finished, Error> {
        let mounts = match &self.mirror {
            Some(mirror) => mirror.lock().await.send(&self.layout.mounts).await?,
            None => self.layout.mounts.iter().map(container::bound).collect(),
        };
        let container = match self.container.take() {
            Some(container) => container,
            None => Container::start(&self.docker, container::configuration(&self.layout, mounts)).await?,
        };
        let mut finished = container.execute(job).await?;
        if matches!(finished.ending, Ending::Exited(128..)) && container.ran_out_of_memory().await? {
            finished.ending = Ending::OutOfMemory;
        }
        // The engine cannot stop an exec, and a job that was killed has not cleaned up after itself.
        match finished.ending {
            Ending::Exited(..128) => self.container = Some(container),
            _ => container.remove().await,
        }
        if let Some(mirror) = &self.mirror {
            mirror.lock().await.receive().await?;
        }
        Ok(finished)
    }

    async fn close(&mut self) {
        if let Some(container) = self.container.take() {
            container.remove().await;
        }
        if let Some(last) = self.mirror.take().and_then(Arc::into_inner) {
            last.into_inner().close().await;
        }
    }
}
