//! Has an image on the engine: one that is pulled, or the empty one that the host's programs are mounted on.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use bollard::query_parameters::CreateImageOptionsBuilder;
use futures_util::TryStreamExt;

use super::{Docker, engine_failed};
use crate::outcome::Error;
use crate::sandbox::system::RootEntry;
use crate::sandbox::{Image, ImageDownload, system};

impl Docker {
    pub(super) async fn find_or_pull(&self, name: &str, progress: impl Fn(ImageDownload)) -> Result<Image, Error> {
        if let Some(image) = self.find(name).await {
            return Ok(image);
        }
        self.pull(name, progress).await?;
        self.find(name).await.ok_or_else(|| engine_failed(format!("it pulled {name}, and does not have it")))
    }

    async fn find(&self, name: &str) -> Option<Image> {
        let found = self.client.inspect_image(name).await.ok()?;
        Some(Image { id: found.id?, env: found.config.and_then(|config| config.env).unwrap_or_default() })
    }

    async fn pull(&self, image: &str, progress: impl Fn(ImageDownload)) -> Result<(), Error> {
        // Without a tag the engine would pull every tag that the image has.
        let tagged = image.rsplit('/').next().is_some_and(|name| name.contains([':', '@']));
        let name = if tagged { image.to_owned() } else { format!("{image}:latest") };
        let failed = |error| Error::Sandbox {
            problem: format!("cannot pull the image {name}: {error}"),
            remedy: "Check `image` in breaker.toml or --image. If it needs a login, pull it first with `docker pull`",
        };
        let mut events =
            self.client.create_image(Some(CreateImageOptionsBuilder::new().from_image(&name).build()), None, None);
        let mut layers = HashMap::new();
        while let Some(event) = events.try_next().await.map_err(failed)? {
            if let Some(detail) = event.progress_detail.filter(|_| event.status.as_deref() == Some("Downloading")) {
                layers.insert(event.id, [detail.current, detail.total].map(|bytes| bytes.unwrap_or(0) as u64));
            }
            let [done, total] = [0, 1].map(|part| layers.values().map(|bytes| bytes[part]).sum());
            progress(ImageDownload { image, done, total });
        }
        Ok(())
    }

    pub(super) async fn import_empty_image(&self) -> Result<(), Error> {
        if self.find(&empty_image_name()).await.is_some() {
            return Ok(());
        }
        let options = CreateImageOptionsBuilder::new().from_src("-").repo(&empty_image_name()).build();
        let archive = bollard::body_full(empty_root_archive()?.into());
        let imported = self.client.create_image(Some(options), Some(archive), None).try_collect::<Vec<_>>().await;
        imported.map(drop).map_err(engine_failed)
    }
}

pub(super) fn empty_image_name() -> String {
    let mut hasher = DefaultHasher::new();
    system::empty_root().hash(&mut hasher);
    format!("breaker-empty:{:x}", hasher.finish())
}

fn empty_root_archive() -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, entry) in system::empty_root() {
        let (kind, content) = match &entry {
            RootEntry::Dir => (tar::EntryType::Directory, ""),
            RootEntry::File(content) => (tar::EntryType::Regular, content.as_str()),
            RootEntry::Link(_) => (tar::EntryType::Symlink, ""),
        };
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(if path == "tmp" { 0o1777 } else { 0o755 });
        header.set_size(content.len() as u64);
        if let RootEntry::Link(target) = &entry {
            header.set_link_name(target)?;
        }
        archive.append_data(&mut header, path, content.as_bytes())?;
    }
    archive.into_inner()
}
