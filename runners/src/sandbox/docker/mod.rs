//! The Docker sandbox: reaching the engine and having an image on it.

mod container;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use bollard::query_parameters::CreateImageOptionsBuilder;
use futures_util::TryStreamExt;

use super::system::{self, Entry};
use super::{Cell, Engine, Layout};
use crate::Error;

const PING_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Docker {
    client: bollard::Docker,
    image: String,
}

impl Docker {
    pub(super) async fn connect(image: Option<&str>) -> Result<Self, Error> {
        let client = bollard::Docker::connect_with_defaults().map_err(engine_failed)?;
        client.clone().with_timeout(PING_LIMIT).ping().await.map_err(engine_failed)?;
        let docker = Self { client, image: image.map_or_else(skeleton_name, str::to_owned) };
        if docker.client.inspect_image(&docker.image).await.is_err() {
            if image.is_some() { docker.pull().await? } else { docker.import_skeleton().await? }
        }
        Ok(docker)
    }

    async fn pull(&self) -> Result<(), Error> {
        // Without a tag the engine would pull every tag that the image has.
        let tagged = self.image.rsplit('/').next().is_some_and(|name| name.contains([':', '@']));
        let name = if tagged { self.image.clone() } else { format!("{}:latest", self.image) };
        let options = CreateImageOptionsBuilder::new().from_image(&name).build();
        let pulled = self.client.create_image(Some(options), None, None).try_collect::<Vec<_>>().await;
        pulled.map(drop).map_err(|error| Error::Sandbox {
            problem: format!("cannot pull the image {name}: {error}"),
            remedy: "Check the name given to --image, or pull it first with `docker pull`",
        })
    }

    async fn import_skeleton(&self) -> Result<(), Error> {
        let options = CreateImageOptionsBuilder::new().from_src("-").repo(&self.image).build();
        let archive = bollard::body_full(skeleton_archive()?.into());
        let imported = self.client.create_image(Some(options), Some(archive), None).try_collect::<Vec<_>>().await;
        imported.map(drop).map_err(engine_failed)
    }
}

impl Engine for Docker {
    fn name(&self) -> &'static str {
        "docker"
    }

    fn open(&self, layout: Layout) -> Box<dyn Cell> {
        Box::new(container::ContainerCell::new(self.clone(), layout))
    }
}

fn engine_failed(error: impl std::fmt::Display) -> Error {
    Error::Sandbox {
        problem: format!("the Docker engine is not usable: {error}"),
        remedy: "Start Docker, point DOCKER_HOST at a running engine, or use --sandbox local",
    }
}

fn skeleton_name() -> String {
    let mut hasher = DefaultHasher::new();
    system::skeleton().hash(&mut hasher);
    format!("breaker-empty:{:x}", hasher.finish())
}

fn skeleton_archive() -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, entry) in system::skeleton() {
        let (kind, content) = match entry {
            Entry::Dir => (tar::EntryType::Directory, ""),
            Entry::File(content) => (tar::EntryType::Regular, content),
            Entry::Link(_) => (tar::EntryType::Symlink, ""),
        };
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(if path == "tmp" { 0o1777 } else { 0o755 });
        header.set_size(content.len() as u64);
        if let Entry::Link(target) = &entry {
            header.set_link_name(target)?;
        }
        archive.append_data(&mut header, path, content.as_bytes())?;
    }
    archive.into_inner()
}
