//! Builds dependencies once for each lock file, and keeps them between reviews.
//!
//! No change can poison what is kept. It is built in a sandbox of its own, from a copy of the project that holds
//! none of its code, and under a hash of all else that this copy holds. A side only ever gets a copy.

use std::fs::File;
use std::time::Duration;

use camino::Utf8Path;

use super::{BUILD_TIME_LIMIT, TestEnvironment, in_background};
use crate::files::{CacheSection, Folder, cache};
use crate::outcome::Error;
use crate::project::Project;
use crate::runner::DependencyBuild;
use crate::sandbox::{JobEnding, Mount, MountSync, SandboxJob, inside};

const LOCK_POLL: Duration = Duration::from_millis(20);

impl TestEnvironment {
    /// Gives the side what the plan builds. Whatever is missing afterwards, the side's own build makes.
    pub(super) async fn build_dependencies(
        &mut self,
        project: &Project,
        plan: Option<DependencyBuild>,
    ) -> Result<(), Error> {
        let Some(plan) = plan else { return Ok(()) };
        let (builder, state) = (self.builder.clone(), &self.states[project]);
        let env = project.env(self.snapshot());
        let key = cache::key(&(&plan.manifests, &env, &state.programs, state.downloads.path()));
        let variant = cache::key(&(&key, project.dir(), &plan.narrowed, &plan.command));
        if !builder.sandbox.shares_files() || !self.done.insert(variant.clone()) {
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
            let job = SandboxJob {
                argv: plan.command.clone(),
                dir: inside::repo(project.dir()),
                env,
                time_limit: BUILD_TIME_LIMIT,
            };
            if matches!(self.build_with_stubs(project, &plan, &products, &job).await?, JobEnding::Exited(..128)) {
                entry.write(&variant, "")?;
            }
        }
        // The other side may copy meanwhile, but nobody may build.
        lock.lock_shared()?;
        let build = self.build.clone();
        Ok(in_background(move || build.fill_from(&products).map(|()| drop(lock))).await?)
    }

    async fn build_with_stubs(
        &self,
        project: &Project,
        plan: &DependencyBuild,
        products: &Folder,
        job: &SandboxJob,
    ) -> Result<JobEnding, Error> {
        let (sandbox, state) = (&self.builder.sandbox, &self.states[project]);
        let copy = Folder::create_for(self.dir.join("skeleton"), sandbox.job_owner())?;
        copy.empty()?;
        plan.stubs.iter().try_for_each(|(path, text)| copy.write(path, text))?;
        plan.manifests.iter().chain(&plan.narrowed).try_for_each(|(path, text)| copy.write(path, text))?;
        let mut layout = state.layout.clone();
        layout.mounts.retain(|mount| mount.target != Utf8Path::new(inside::OUT));
        for (target, source) in [(inside::REPO, &copy), (inside::BUILD, products)] {
            let mounts = layout.mounts.iter_mut().filter(|mount| mount.target == Utf8Path::new(target));
            mounts.for_each(|mount| mount.source = source.path().into());
        }
        let fetched = plan.fetched.iter().map(|folder| self.build.path().join(folder));
        layout.mounts.extend(fetched.map(|folder| Mount::new(folder, inside::FETCHED, false, MountSync::Never)));
        let mut instance = sandbox.open([(layout, &state.programs)]).remove(0);
        let finished = instance.run(job).await;
        instance.close().await;
        Ok(finished?.ending)
    }
}
