//! The Docker sandbox: reaching the engine, and learning what kind it is.

mod container;
mod endpoint;
mod image;
mod instance;
mod volume_sync;

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use async_trait::async_trait;
use bollard::models::SystemInfoCgroupDriverEnum;

use self::endpoint::Endpoint;
use self::instance::ContainerInstance;
use self::volume_sync::VolumeSync;
use super::{Engine, Image, ImageDownload, Mount, MountSync, NOBODY, SandboxInstance, SandboxLayout};
use crate::outcome::Error;

const PING_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Docker {
    client: bollard::Docker,
    shares_files: bool,
    /// Its containers' root is the user who runs it.
    is_rootless: bool,
}

impl Docker {
    pub(super) async fn connect() -> Result<Self, Error> {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let mut first_error = None;
        for endpoint in Endpoint::all(variable).map_err(engine_failed)? {
            match Self::at(&endpoint).await {
                Ok(docker) => return Ok(docker),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| engine_failed("no engine's socket was found")))
    }

    async fn at(endpoint: &Endpoint) -> Result<Self, Error> {
        let failed = |error| engine_failed(format!("{error} (at {})", endpoint.host));
        let client = endpoint.client().map_err(failed)?;
        let info = client.clone().with_timeout(PING_LIMIT).info().await.map_err(failed)?;
        // Rootless Docker without control groups accepts every limit, and enforces none.
        if info.cgroup_driver == Some(SystemInfoCgroupDriverEnum::NONE) {
            return Err(cannot_limit("memory"));
        }
        // Podman 4.3 does not say so, but keeps its images in a folder of the user's.
        let is_ours = |folder| std::fs::metadata(folder).is_ok_and(|it| it.uid() == nix::unistd::geteuid().as_raw());
        let is_rootless = info.security_options.iter().flatten().any(|option| option.contains("name=rootless"))
            || info.docker_root_dir.is_some_and(is_ours);
        // Its machine is given some of our folders, but not our programs.
        let is_desktop = info.operating_system.is_some_and(|name| name.contains("Docker Desktop"));
        let mut docker = Self { client, shares_files: false, is_rootless };
        docker.remove_orphans().await;
        docker.shares_files = cfg!(target_os = "linux") && !is_desktop && docker.sees_a_new_folder().await?;
        Ok(docker)
    }

    /// An address says little: a socket may have been passed into a container, and a port may be this machine's.
    async fn sees_a_new_folder(&self) -> Result<bool, Error> {
        self.import_empty_image().await?;
        let folder = tempfile::tempdir()?;
        let mount = Mount::new(folder.path(), "/usr", false, MountSync::Never);
        let configuration = container::configuration(&SandboxLayout::default(), vec![container::bound(&mount)]);
        let Ok(created) = self.client.create_container(None, configuration).await else { return Ok(false) };
        // Found out now, it leaves the built-in sandbox a chance.
        let limits = container::check_limits(&self.client, &created.id).await;
        container::remove(&self.client, &created.id).await;
        limits.map(|()| true)
    }

    /// Files in our folders must end up belonging to someone whose files we can remove.
    fn job_user(&self) -> String {
        let (user, group) = (nix::unistd::geteuid(), nix::unistd::getegid());
        match () {
            () if !self.shares_files || user.is_root() => format!("{NOBODY}:{NOBODY}"),
            () if self.is_rootless => "0:0".to_owned(),
            () => format!("{user}:{group}"),
        }
    }
}

#[async_trait(?Send)]
impl Engine for Docker {
    fn name(&self) -> &'static str {
        "docker"
    }

    fn shares_files(&self) -> bool {
        self.shares_files
    }

    async fn obtain(&self, image: &str, progress: &dyn Fn(ImageDownload)) -> Result<Image, Error> {
        self.find_or_pull(image, progress).await
    }

    fn open(&self, layouts: Vec<SandboxLayout>) -> Vec<Box<dyn SandboxInstance>> {
        let volume_sync = (!self.shares_files).then(|| VolumeSync::shared_by(self, &layouts));
        let instance = |layout| -> Box<dyn SandboxInstance> {
            Box::new(ContainerInstance {
                docker: self.clone(),
                layout,
                container: None,
                inodes: Vec::new(),
                volume_sync: volume_sync.clone(),
            })
        };
        layouts.into_iter().map(instance).collect()
    }
}

fn engine_failed(error: impl std::fmt::Display) -> Error {
    Error::Sandbox {
        problem: format!("the Docker engine is not usable: {error}"),
        remedy: "Start Docker, point DOCKER_HOST at a running engine, or use --sandbox local",
    }
}

fn cannot_limit(what: &str) -> Error {
    Error::Sandbox {
        problem: format!("the Docker engine is not usable: it cannot limit a container's {what}"),
        remedy: "Use --sandbox local. A rootless engine needs cgroup v2, with `memory` and `pids` delegated to you",
    }
}
