//! Turns a project's commands into jobs for the sandbox, with its variables and its services.

use std::time::Duration;

use itertools::Itertools;

use super::{BUILD_TIME_LIMIT, TestEnvironment};
use crate::ecosystem::Step;
use crate::files::cache;
use crate::outcome::{Diagnosis, Error, excerpt};
use crate::project::Project;
use crate::sandbox::{FinishedJob, SandboxJob, inside};
use crate::words::{Env, overriding};

/// What `harness/launch.sh` leaves if the services never became ready, with what they printed.
const SERVICES_STARTING: &str = "services-starting";

pub(super) enum JobKind<'a> {
    Install(&'a Step),
    Build,
    Setup,
    Test { time_limit: Duration },
}

impl TestEnvironment {
    /// Runs `words` with no network. For `Setup`, each is a line for the shell.
    pub(super) async fn run(
        &mut self,
        project: &Project,
        words: &[String],
        kind: JobKind<'_>,
    ) -> Result<FinishedJob, Error> {
        let dir = if let JobKind::Install(step) = kind { &step.dir } else { project.dir() };
        let words = match kind {
            JobKind::Test { .. } => [project.launcher(), &self.naming_built_tests(project, words)].concat(),
            _ => words.to_vec(),
        };
        let (mode, env, time_limit) = match kind {
            JobKind::Install(step) => ("run", step.env.clone(), BUILD_TIME_LIMIT),
            JobKind::Build => ("run", Env::new(), BUILD_TIME_LIMIT),
            JobKind::Setup => ("setup", [services(project), self.shared_path(project)].concat(), BUILD_TIME_LIMIT),
            JobKind::Test { time_limit } => ("run", services(project), time_limit),
        };
        let job = SandboxJob {
            argv: argv!["sh", inside::harness("launch.sh"), mode, words],
            dir: inside::repo(dir),
            env: overriding(project.env(self.snapshot()), &env),
            time_limit,
        };
        self.state(project).offline.run(&job).await
    }

    /// The programs of every project that has these settings.
    fn shared_path(&self, project: &Project) -> Env {
        let sharing = self.states.keys().filter(|other| other.settings() == project.settings());
        let paths = sharing.flat_map(|other| other.env(self.snapshot())).filter(|(name, _)| name == "BREAKER_PATH");
        vec![("BREAKER_PATH".to_owned(), paths.map(|(_, path)| path).sorted().join(":"))]
    }

    /// What the services printed, if the last job ended before they were ready.
    pub(super) fn service_trouble(&self) -> Option<String> {
        let log = self.out.text(SERVICES_STARTING)?;
        let cause = Diagnosis::of(&log).cause;
        Some(format!("a service did not start: {cause}\n{}", excerpt(&log.lines().dedup().join("\n"), 2000)))
    }
}

fn services(project: &Project) -> Env {
    let settings = project.settings();
    let commands = settings.services.iter().enumerate().flat_map(|(number, service)| {
        [("INIT", &service.init), ("START", &service.start), ("READY", &service.ready)]
            .map(|(part, command)| (format!("BREAKER_{part}_{number}"), command.clone()))
    });
    let common = [
        ("BREAKER_SERVICES", (0..settings.services.len()).join(" ")),
        ("BREAKER_DIR", inside::repo(&settings.dir).into()),
        ("BREAKER_TEMPLATE", format!("{}/services/{}", inside::BUILD, cache::key(&settings.dir))),
    ];
    commands.chain(common.map(|(name, value)| (name.to_owned(), value))).collect()
}
