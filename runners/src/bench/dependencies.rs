//! Gives a bench its dependencies: a fetch that has the network and runs no code, then hooks that have no network.

use std::path::PathBuf;

use itertools::Itertools;

use super::{BUILD_TIME_LIMIT, Bench, Station};
use crate::checkout::Layer;
use crate::ecosystem::{Argv, Installation};
use crate::shelf::{Goods, Shelf};
use crate::{Error, Project, excerpt};

const MAX_LOG_BYTES: usize = 2000;

impl Bench {
    /// Call it for every project before any of their code has run here.
    ///
    /// For head, `base` is the other bench, already fetched. The settings that steer the fetch come from there, and
    /// so does the lock file where the project commits none: both sides must get the same dependencies.
    pub async fn fetch(&mut self, project: &Project, base: Option<&Bench>) -> Result<(), Error> {
        let ecosystem = project.ecosystem();
        let (locks, settings) =
            (upwards(project, ecosystem.lock_file().as_slice()), upwards(project, ecosystem.fetch_settings()));
        let mut trusted = Layer::new();
        if let Some(base) = base {
            for lock in locks.iter().filter(|lock| !self.checkout.tree().exists(lock)) {
                base.checkout
                    .tree()
                    .bytes(lock)
                    .map(|resolved| self.checkout.tree().write(lock, resolved))
                    .transpose()?;
            }
            // A link may lead nowhere for us and somewhere in the sandbox, so what head has there is hidden unread.
            let links = settings.iter().flat_map(|path| path.ancestors()).filter(|path| self.snapshot().is_link(path));
            trusted.extend(links.map(|link| (link.to_owned(), None)));
            trusted.extend(settings.iter().map(|path| (path.clone(), base.snapshot().bytes(path))));
        }
        self.checkout.push(trusted)?;
        let fetched = self.fetch_once(project, &[&locks[..], &settings].concat()).await;
        self.online.close().await;
        self.checkout.pop()?;
        // Builds rewrite a lock file, and each must start from the one that was fetched for.
        let resolved =
            locks.into_iter().filter_map(|lock| self.checkout.tree().bytes(&lock).map(|content| (lock, Some(content))));
        self.checkout.push(resolved.collect())?;
        fetched
    }

    async fn fetch_once(&mut self, project: &Project, read: &[PathBuf]) -> Result<(), Error> {
        let commands = project.ecosystem().fetch(self.snapshot(), project.dir());
        let Some(installation) =
            project.ecosystem().installation(self.snapshot(), project.dir()).filter(|_| !commands.is_empty())
        else {
            return self.run_online(project, &commands).await;
        };
        let contents = read.iter().map(|path| self.checkout.tree().text(path)).collect_vec();
        let key = Shelf::key(&(project.dir(), &commands, contents, &installation.inputs));
        if !self.shelf.take(&key, &self.goods(&installation))? {
            self.run_online(project, &commands).await?;
            // A cache that is full or read-only costs time, not the review.
            let _ = self.shelf.put(&key, &self.goods(&installation));
        }
        Ok(())
    }

    fn goods(&self, installation: &Installation) -> [Goods<'_>; 2] {
        [
            Goods { label: "repo", folder: self.checkout.tree(), paths: installation.in_tree.clone() },
            Goods { label: "build", folder: &self.build, paths: installation.in_build.clone() },
        ]
    }

    async fn run_online(&mut self, project: &Project, commands: &[Argv]) -> Result<(), Error> {
        for argv in commands {
            let mut job = self.job(project, argv, BUILD_TIME_LIMIT);
            // The test command's variables come from the change's own scripts, and could preload its code.
            job.env = project.ecosystem().env(self.snapshot(), project.dir());
            let finished = self.online.run(&job).await?;
            if !finished.succeeded() {
                let log = excerpt(&format!("{}\n{}", finished.output().trim(), finished.ending), MAX_LOG_BYTES);
                return Err(Error::Setup { step: "fetching dependencies", command: shell_words::join(argv), log });
            }
        }
        Ok(())
    }

    /// Runs, offline, the install hooks that the fetch left out.
    pub async fn install(&mut self, project: &Project) -> Result<(), Error> {
        for argv in project.ecosystem().install(self.snapshot(), project.dir()) {
            Station { bench: self, project }.build(&argv).await?;
        }
        Ok(())
    }
}

/// Each name, in the project's folder and in every folder above it.
fn upwards(project: &Project, names: &[&str]) -> Vec<PathBuf> {
    project.dir().ancestors().cartesian_product(names).map(|(dir, name)| dir.join(name).into()).collect()
}
