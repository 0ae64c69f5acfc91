//! Gets a bench ready: its folders, its sandbox and its dependencies.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::{BUILD_TIME_LIMIT, Bench, Station};
use crate::checkout::{Checkout, Layer};
use crate::sandbox::{Layout, Mount, inside};
use crate::{Error, Folder, Project, Sandbox, excerpt};

const HARNESS_FILES: &[(&str, &str)] = &[
    ("mark.rs", include_str!("../../harness/mark.rs")),
    ("mark.cjs", include_str!("../../harness/mark.cjs")),
    ("breaker_mark.py", include_str!("../../harness/breaker_mark.py")),
    ("breaker_pytest.py", include_str!("../../harness/breaker_pytest.py")),
    ("node_reporter.mjs", include_str!("../../harness/node_reporter.mjs")),
];
const COMMON_ENV: [(&str, &str); 5] =
    [("HOME", "/tmp"), ("LANG", "C.UTF-8"), ("TZ", "UTC"), ("CI", "true"), ("NO_COLOR", "1")];
const MAX_SETUP_LOG_BYTES: usize = 2000;

/// What the benches of one review have in common.
pub struct Workshop<'a> {
    pub sandbox: &'a Sandbox,
    /// A private folder that the caller removes afterwards.
    pub scratch: &'a Path,
    /// Downloaded packages, kept between reviews. Only a fetch can write there.
    pub downloads: &'a Path,
    /// For one run of one test.
    pub time_limit: Duration,
}

impl Workshop<'_> {
    /// A bench with a copy of `snapshot`. It shares nothing writable with any other.
    pub fn bench(&self, name: &str, snapshot: Arc<Folder>, projects: &[Project]) -> Result<Bench, Error> {
        let guest = self.sandbox.guest();
        let folder = |part: &str| Folder::create_for(self.scratch.join(name).join(part), guest);
        let (copy, build, out, harness) = (folder("repo")?, folder("build")?, folder("out")?, folder("harness")?);
        HARNESS_FILES.iter().try_for_each(|(name, content)| harness.write(name, content))?;
        let downloads = Folder::create_for(self.downloads, guest)?;

        let open = |network: bool| {
            let mount = |folder: &Folder, target: &str, writable| Mount {
                source: folder.path().into(),
                target: target.into(),
                writable,
            };
            let mounts = vec![
                mount(&copy, inside::REPO, true),
                mount(&build, inside::BUILD, true),
                mount(&out, inside::OUT, true),
                mount(&harness, inside::HARNESS, false),
                mount(&downloads, inside::DOWNLOADS, network),
            ];
            let env = COMMON_ENV.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
            let toolchains =
                projects.iter().unique_by(|project| project.language()).map(|project| project.ecosystem().toolchain());
            self.sandbox.open(Layout { mounts, env, network }, toolchains)
        };
        let (online, offline) = (open(true)?, open(false)?);
        Ok(Bench { checkout: Checkout::create(snapshot, copy)?, out, offline, online, time_limit: self.time_limit })
    }
}

impl Bench {
    /// Downloads the project's dependencies. Call it for every project before any of their code has run here.
    ///
    /// For head, `base` is the other bench, already fetched. The settings that steer the fetch come from there, and
    /// so does the lock file where the project commits none: both sides must get the same dependencies.
    pub async fn fetch(&mut self, project: &Project, base: Option<&Bench>) -> Result<(), Error> {
        let ecosystem = project.ecosystem();
        let upwards = |names: &[&str]| {
            project
                .dir()
                .ancestors()
                .cartesian_product(names.to_vec())
                .map(|(dir, name)| dir.join(name).into())
                .collect::<Vec<PathBuf>>()
        };
        let mut settings = Layer::new();
        if let Some(base) = base {
            for lock in upwards(ecosystem.lock_file().as_slice()) {
                if let Some(resolved) =
                    base.checkout.tree().bytes(&lock).filter(|_| !self.checkout.tree().exists(&lock))
                {
                    self.checkout.tree().write(lock, resolved)?;
                }
            }
            settings.extend(
                upwards(ecosystem.fetch_settings()).into_iter().map(|path| (path.clone(), base.snapshot().bytes(path))),
            );
        }
        settings.retain(|path, content| self.snapshot().bytes(path) != *content);
        self.checkout.push(settings)?;
        let fetched = self.run_fetch(project).await;
        self.online.close().await;
        self.checkout.pop()?;
        fetched
    }

    async fn run_fetch(&mut self, project: &Project) -> Result<(), Error> {
        for argv in project.ecosystem().fetch(self.snapshot(), project.dir()) {
            let mut job = self.job(project, &argv, BUILD_TIME_LIMIT);
            // The test command's variables come from the change's own scripts, and could preload its code.
            job.env = project.ecosystem().env(self.snapshot(), project.dir());
            let finished = self.online.run(&job).await?;
            if !finished.succeeded() {
                let log = excerpt(&format!("{}\n{}", finished.output().trim(), finished.ending), MAX_SETUP_LOG_BYTES);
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
