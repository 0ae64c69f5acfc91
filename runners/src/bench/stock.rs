//! Builds dependencies once for each lock file, and keeps them between reviews.
//!
//! No change can poison what is kept. It is built in a sandbox of its own, from a skeleton of the project that holds
//! none of its code, and under a hash of all else that the skeleton holds. A side only ever gets a copy.

use std::fs::File;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{BUILD_TIME_LIMIT, Station, in_background};
use crate::cache::{self, CacheSection};
use crate::ecosystem::Argv;
use crate::sandbox::{Job, JobEnding, Mount, MountSync, inside};
use crate::{Error, Folder};

const LOCK_POLL: Duration = Duration::from_millis(20);

pub(crate) struct DependencyBuild {
    /// The project's manifests, lock file and settings.
    pub manifests: Vec<(Utf8PathBuf, String)>,
    /// Laid over those. They may only leave dependencies out, since they are no part of the hash.
    pub narrowed: Vec<(Utf8PathBuf, String)>,
    /// Source files of our own, in place of the project's.
    pub stubs: Vec<(Utf8PathBuf, &'static str)>,
    /// A folder of the side's build folder that the command reads as `inside::FETCHED`. `manifests` must vouch for it.
    pub fetched: Option<Utf8PathBuf>,
    pub command: Argv,
}

impl Station<'_> {
    /// Gives the side what the recipe builds. Whatever is missing afterwards, the side's own build makes.
    pub(crate) async fn stock(&mut self, dependency_build: DependencyBuild) -> Result<(), Error> {
        let (builder, state) = (self.environment.builder.clone(), &self.environment.states[self.project]);
        let env = self.project.env(self.snapshot());
        let key = cache::key(&(&dependency_build.manifests, &env, &state.programs, state.downloads.path()));
        let variant = cache::key(&(&key, self.project.dir(), &dependency_build.narrowed, &dependency_build.command));
        if !builder.sandbox.shares_files() || !self.environment.done.insert(variant.clone()) {
            return Ok(());
        }
        let entry = Folder::create(builder.cache.entry(CacheSection::Built, &key))?;
        let products = Folder::create_for(entry.path().join("products"), builder.sandbox.job_owner())?;
        let lock = File::create(entry.path().join("lock"))?;
        while let Err(std::fs::TryLockError::WouldBlock) = lock.try_lock() {
            tokio::time::sleep(LOCK_POLL).await;
        }
        if !entry.exists(&variant) {
            builder.cache.note_growth();
            let job = Job {
                argv: dependency_build.command.clone(),
                dir: inside::repo(self.project.dir()),
                env,
                time_limit: BUILD_TIME_LIMIT,
            };
            if matches!(self.build_skeleton(&dependency_build, &products, &job).await?, JobEnding::Exited(..128)) {
                entry.write(&variant, "")?;
            }
        }
        // The other side may copy meanwhile, but nobody may build.
        lock.lock_shared()?;
        let build = self.environment.build.clone();
        Ok(in_background(move || build.fill_from(&products).map(|()| drop(lock))).await?)
    }

    async fn build_skeleton(
        &self,
        dependency_build: &DependencyBuild,
        products: &Folder,
        job: &Job,
    ) -> Result<JobEnding, Error> {
        let (sandbox, state) = (&self.environment.builder.sandbox, &self.environment.states[self.project]);
        let skeleton = Folder::create_for(self.environment.dir.join("skeleton"), sandbox.job_owner())?;
        skeleton.empty()?;
        dependency_build.stubs.iter().try_for_each(|(path, text)| skeleton.write(path, text))?;
        dependency_build
            .manifests
            .iter()
            .chain(&dependency_build.narrowed)
            .try_for_each(|(path, text)| skeleton.write(path, text))?;
        let mut layout = state.layout.clone();
        layout.mounts.retain(|mount| mount.target != Utf8Path::new(inside::OUT));
        for (target, source) in [(inside::REPO, &skeleton), (inside::BUILD, products)] {
            let mounts = layout.mounts.iter_mut().filter(|mount| mount.target == Utf8Path::new(target));
            mounts.for_each(|mount| mount.source = source.path().into());
        }
        layout.mounts.extend(dependency_build.fetched.iter().map(|folder| Mount {
            source: self.environment.build.path().join(folder),
            target: inside::FETCHED.into(),
            writable: false,
            sync: MountSync::Never,
        }));
        let mut instance = sandbox.open([(layout, &state.programs)]).remove(0);
        let finished = instance.run(job).await;
        instance.close().await;
        Ok(finished?.ending)
    }
}
