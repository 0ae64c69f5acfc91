//! Keeps our folders in step with volumes, for an engine that shares no file system with us.
//!
//! The volumes belong to a container of their own that runs no job, so they outlast an instance's container and go when
//! breaker does. What comes back from them is untrusted, and is written only through `Folder`.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bollard::models::{self, ExecConfig, MountType};
use bollard::query_parameters::UploadToContainerOptionsBuilder;
use itertools::Itertools;
use tokio::sync::Mutex;
use tokio_util::io::ReaderStream;

use super::container::Container;
use super::{Docker, container, engine_failed};
use crate::files::{Folder, FolderStamps, cache, decode};
use crate::outcome::{Error, excerpt};
use crate::sandbox::{JobEnding, Mount, MountSync, SandboxLayout};
use crate::words::Argv;

/// For what one job adds to the folders that breaker reads.
const MAX_RECEIVED_BYTES: usize = 2 << 30;
/// Holds the volumes where the project's image lacks GNU `tar` and `find`, as those built on Alpine do.
const GNU_IMAGE: &str = "debian:stable-slim";

pub(super) struct VolumeSync {
    docker: Docker,
    image: Option<String>,
    /// Each is known on the engine by its position here.
    volumes: Vec<Volume>,
    holder: Option<Container>,
}

struct Volume {
    source: PathBuf,
    sync: MountSync,
    /// The engine chooses it, unless the volume is to last.
    name: Option<String>,
    /// Our folder as it was when the two last agreed.
    synced: FolderStamps,
}

impl Volume {
    fn is_copied(&self) -> bool {
        self.sync == MountSync::BothWays
    }
}

impl VolumeSync {
    pub(super) fn shared_by(docker: &Docker, layouts: &[SandboxLayout]) -> Arc<Mutex<Self>> {
        let mounts = layouts.iter().flat_map(|layout| &layout.mounts).unique_by(|mount| &mount.source);
        let volumes = mounts.map(|Mount { source, sync, .. }| Volume {
            source: source.clone(),
            sync: *sync,
            name: (*sync == MountSync::Persistent).then(|| format!("breaker-{}", &cache::key(source)[..16])),
            synced: FolderStamps::default(),
        });
        let image = layouts.iter().find_map(|layout| layout.image.clone());
        Arc::new(Mutex::new(Self { docker: docker.clone(), image, volumes: volumes.collect(), holder: None }))
    }

    /// Sends what has changed here. Returns the volumes that stand for `mounts`.
    pub(super) async fn send(&mut self, mounts: &[Mount]) -> Result<Vec<models::Mount>, Error> {
        if self.holder.is_none() {
            self.start_holder().await?;
            if self.run_script("0:0", argv!["check"], &mut io::sink()).await.is_err() {
                self.image = Some(self.docker.find_or_pull(GNU_IMAGE, |_| {}).await?.id);
                self.holder.take().expect("it was just started").remove().await;
                self.volumes.iter_mut().filter(|it| it.sync != MountSync::Persistent).for_each(|it| it.name = None);
                self.start_holder().await?;
            }
        }
        let bundle = ReaderStream::new(tokio::fs::File::from_std(self.pack()?));
        let options = UploadToContainerOptionsBuilder::new().path("/exchange").build();
        let Container { client, id, job_user, .. } = self.holder();
        client.upload_to_container(id, Some(options), bollard::body_try_stream(bundle)).await.map_err(engine_failed)?;
        self.run_script(job_user, argv!["take"], &mut io::sink()).await?;
        let name = |mount: &Mount| self.volumes.iter().find(|volume| volume.source == mount.source)?.name.clone();
        let volume =
            |mount| models::Mount { typ: Some(MountType::VOLUME), source: name(mount), ..container::bound(mount) };
        Ok(mounts.iter().map(volume).collect())
    }

    /// Takes over what a job has changed there.
    pub(super) async fn receive(&mut self) -> Result<(), Error> {
        let mut bundle = tempfile::tempfile()?;
        let numbers = self.volumes.iter().positions(|volume| volume.is_copied());
        let words = argv!["give", numbers.map(|number| number.to_string()).collect_vec()];
        self.run_script(&self.holder().job_user, words, &mut bundle).await?;
        bundle.rewind()?;
        Ok(self.unpack(bundle)?)
    }

    pub(super) async fn close(self) {
        if let Some(holder) = self.holder {
            holder.remove().await;
        }
    }

    fn holder(&self) -> &Container {
        self.holder.as_ref().expect("the first thing that is sent starts it")
    }

    async fn start_holder(&mut self) -> Result<(), Error> {
        let places =
            self.volumes.iter().enumerate().map(|(number, volume)| (format!("/volumes/{number}"), volume.name.clone()));
        let mounts = places.chain([("/exchange".to_owned(), None)]).map(|(target, source)| models::Mount {
            typ: Some(MountType::VOLUME),
            source,
            target: Some(target),
            ..Default::default()
        });
        let layout = SandboxLayout { image: self.image.clone(), ..Default::default() };
        let holder = Container::start(&self.docker, container::configuration(&layout, mounts.collect())).await?;
        let mounted = holder.client.inspect_container(&holder.id, None).await.map_err(engine_failed)?.mounts;
        for point in mounted.into_iter().flatten() {
            let number = point.destination.and_then(|path| path.strip_prefix("/volumes/")?.parse::<usize>().ok());
            if let Some(volume) = number.and_then(|number| self.volumes.get_mut(number)) {
                volume.name = point.name;
            }
        }
        self.holder = Some(holder);
        self.run_script("0:0", argv!["open"], &mut io::sink()).await
    }

    async fn run_script(&self, user: &str, words: Argv, output: &mut (dyn Write + Send)) -> Result<(), Error> {
        let cmd = Some(argv!["sh", "-c", include_str!("volume_sync.sh"), "sh", words]);
        let config = ExecConfig { cmd, user: Some(user.to_owned()), ..Default::default() };
        let mut complaint = Vec::new();
        match self.holder().follow(config, output, &mut complaint, MAX_RECEIVED_BYTES).await? {
            JobEnding::Exited(0) => Ok(()),
            _ => Err(Error::Sandbox {
                problem: format!("cannot copy files to or from the engine: {}", excerpt(&decode(&complaint), 500)),
                remedy: "Check that the engine has room for the project",
            }),
        }
    }

    /// An archive that holds a list of what to remove, and an archive of what to put there.
    fn pack(&mut self) -> io::Result<File> {
        let (mut removed, mut changed) = (tempfile::tempfile()?, tar::Builder::new(tempfile::tempfile()?));
        changed.follow_symlinks(false);
        for (number, volume) in self.volumes.iter_mut().enumerate().filter(|(_, volume)| volume.is_copied()) {
            let now = FolderStamps::of(&volume.source, |_| true);
            for path in now.differences(&volume.synced) {
                let there = Path::new(&number.to_string()).join(path);
                removed.write_all(&[there.as_os_str().as_bytes(), b"\0"].concat())?;
                if now.has(path) {
                    changed.append_path_with_name(volume.source.join(path), there)?;
                }
            }
            volume.synced = now;
        }
        let mut bundle = tar::Builder::new(tempfile::tempfile()?);
        for (name, mut file) in [("removed", removed), ("changed.tar", changed.into_inner()?)] {
            let mut header = tar::Header::new_gnu();
            header.set_mode(0o644);
            header.set_size(file.stream_position()?);
            file.rewind()?;
            bundle.append_data(&mut header, name, file)?;
        }
        let mut bundle = bundle.into_inner()?;
        bundle.rewind().map(|()| bundle)
    }

    /// Its first entry lists all that is there, and the rest are what was touched.
    fn unpack(&mut self, bundle: File) -> io::Result<()> {
        let mut archive = tar::Archive::new(bundle);
        let (mut entries, mut listing) = (archive.entries()?, Vec::new());
        entries.next().ok_or(io::ErrorKind::UnexpectedEof)??.read_to_end(&mut listing)?;
        let present: HashSet<&Path> =
            listing.split(|byte| *byte == 0).map(|path| Path::new(OsStr::from_bytes(path))).collect();
        let mut folders = Vec::new();
        for (number, volume) in self.volumes.iter().enumerate().filter(|(_, volume)| volume.is_copied()) {
            let (prefix, folder) = (PathBuf::from(number.to_string()), Folder::create(&volume.source)?);
            let is_listed = |path: &Path| path.iter().all(|part| part != "node_modules");
            let mut gone =
                volume.synced.paths().filter(|path| is_listed(path) && !present.contains(&*prefix.join(path)));
            gone.try_for_each(|path| folder.remove(path))?;
            folders.push((prefix, folder));
        }
        for entry in entries {
            let entry = entry?;
            let path = entry.path()?.into_owned();
            if let Some((inside, folder)) =
                folders.iter().find_map(|(prefix, folder)| Some((path.strip_prefix(prefix).ok()?, folder)))
            {
                write(entry, inside, folder)?;
            }
        }
        for volume in self.volumes.iter_mut().filter(|volume| volume.is_copied()) {
            volume.synced = FolderStamps::of(&volume.source, |_| true);
        }
        Ok(())
    }
}

fn write(entry: tar::Entry<File>, path: &Path, folder: &Folder) -> io::Result<()> {
    match entry.header().entry_type() {
        tar::EntryType::Directory if !path.as_os_str().is_empty() && (folder.is_link(path) || !folder.is_dir(path)) => {
            folder.remove(path).and_then(|()| folder.create_dirs(path))
        }
        tar::EntryType::Symlink => folder.link(path, entry.link_name()?.unwrap_or_default()),
        tar::EntryType::Regular => {
            // It may be sent there again.
            let is_program = entry.header().mode()? & 0o100 != 0;
            folder.write_from(path, entry, is_program).map(drop)
        }
        _ => Ok(()),
    }
}
