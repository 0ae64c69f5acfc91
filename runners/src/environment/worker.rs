//! A test that stays in place and is run many times, each time with a request to answer.
//!
//! It is how code of ours gets to call the project through the project's own runner, with its transforms, aliases
//! and fixtures. What it reports is never evidence.

use std::time::Duration;

use itertools::Itertools;

use super::TestEnvironment;
use super::jobs::JobKind;
use super::test_build::BuildFailure;
use crate::outcome::Error;
use crate::project::Project;
use crate::runner::{Test, TestGroup};
use crate::words::Argv;

pub struct WorkerTest {
    project: Project,
    command: Argv,
    last_output: String,
}

impl WorkerTest {
    /// What its runner printed and reported, the last time that it gave no reply.
    pub fn last_output(&self) -> &str {
        &self.last_output
    }
}

impl TestEnvironment {
    /// Puts the test in place and builds it.
    pub async fn place_worker(
        &mut self,
        project: &Project,
        test: &Test,
    ) -> Result<Result<WorkerTest, BuildFailure>, Error> {
        Ok(self.place(project, test).await?.map(|selection| WorkerTest {
            project: project.clone(),
            command: project.runner().command(&project.view(self.checkout.tree()), &selection),
            last_output: String::new(),
        }))
    }

    /// The same for new files that need no build, all of whose tests run in one go.
    pub async fn place_worker_files(&mut self, project: &Project, files: &[Test]) -> Result<WorkerTest, Error> {
        self.prepare_again(project).await?;
        self.overlay(files.iter().map(|file| (file.path.to_path_buf(), Some(file.code.clone().into_bytes()))))?;
        let group = |file: &Test| TestGroup {
            target: project.ecosystem().test_target(project.dir(), &file.path),
            files: vec![file.path.to_path_buf()],
            is_documentation: false,
        };
        let (groups, view) = (files.iter().map(group).collect_vec(), project.view(self.checkout.tree()));
        let command = project.runner().command_for_groups(&view, &groups.iter().collect_vec(), self.time_limit());
        Ok(WorkerTest { project: project.clone(), command, last_output: String::new() })
    }

    /// A shell script that runs where the project's tests do, with their variables and services.
    pub async fn place_worker_script(&mut self, project: &Project, script: &str) -> Result<WorkerTest, Error> {
        self.prepare_again(project).await?;
        self.overlay([])?;
        Ok(WorkerTest { project: project.clone(), command: argv!["sh", "-c", script], last_output: String::new() })
    }

    /// The toolchain's version, and on a second line its packages, where its manifest does not say which there are.
    pub async fn installed(&mut self, project: &Project) -> Result<String, Error> {
        let script = format!("{{ {}; }} >/breaker/out/reply", project.ecosystem().inventory_command());
        let mut worker = self.place_worker_script(project, &script).await?;
        let reply = self.ask_worker(&mut worker, "", self.time_limit()).await?;
        self.remove_worker(worker).map(|()| reply.trim().to_owned())
    }

    /// The test finds `request` in `/breaker/out/request`. Returns what it wrote to `reply` there, however it ended.
    pub async fn ask_worker(
        &mut self,
        worker_test: &mut WorkerTest,
        request: &str,
        time_limit: Duration,
    ) -> Result<String, Error> {
        self.out.empty()?;
        self.out.write("request", request)?;
        let finished = self.run(&worker_test.project, &worker_test.command, JobKind::Test { time_limit }).await?;
        self.checkout.restore()?;
        let reply = self.out.text("reply").unwrap_or_default();
        if reply.is_empty() {
            // Some runners say why a test failed only in their report, as JSON.
            let report = self.out.text("report.json").unwrap_or_default().replace("\\n", "\n").replace('"', "\n");
            let errors = report.lines().filter(|line| line.contains("Error: ")).take(1).collect::<String>();
            worker_test.last_output = format!("{}\n{errors}\n{}", finished.output(), finished.ending);
        }
        Ok(reply)
    }

    pub fn remove_worker(&mut self, _: WorkerTest) -> Result<(), Error> {
        Ok(self.checkout.pop()?)
    }
}
