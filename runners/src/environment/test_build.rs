//! Puts a test into the working copy, and compiles it where that is a step of its own.

use std::collections::BTreeSet;

use super::TestEnvironment;
use super::jobs::JobKind;
use crate::files::Layer;
use crate::outcome::{Error, Outcome, Run};
use crate::project::Project;
use crate::runner::{Selection, Test, TestGroup, TestTarget};
use crate::sandbox::FinishedJob;

/// A run that got no further than the build.
pub struct BuildFailure {
    pub run: Run,
    /// The lines of the test's file that compile errors point at.
    pub blamed_lines: BTreeSet<u32>,
}

impl TestEnvironment {
    /// Unless it fails, the test stays in place until `remove_overlay`.
    pub(super) async fn place(
        &mut self,
        project: &Project,
        test: &Test,
    ) -> Result<Result<Selection, BuildFailure>, Error> {
        // The project's own build must not see a new test, which need not pass its checks.
        if test.own.is_none() {
            self.prepare_again(project).await?;
        }
        match self.layer_for(project, test) {
            Ok(layer) => self.checkout.push(layer)?,
            Err(why) => return Ok(Err(BuildFailure { run: Run::not_started(why), blamed_lines: BTreeSet::new() })),
        }
        if test.own.is_some() {
            self.prepare_again(project).await?;
        }
        let built = self.compile_test(project, test).await?;
        if built.is_err() {
            self.checkout.pop()?;
        }
        Ok(built)
    }

    /// The files that put the test in place, or why it has no place.
    pub(super) fn layer_for(&self, project: &Project, test: &Test) -> Result<Layer, String> {
        let tree = self.checkout.tree();
        let mut folders = test.path.ancestors().skip(1).filter(|folder| tree.exists(folder));
        if let Some(obstacle) = folders.find(|folder| !tree.is_dir(folder)) {
            return Err(format!("{obstacle} is not a folder inside the repository"));
        }
        let mut layer = project.runner().register(tree, project.dir(), test)?;
        layer.extend(
            test.support().map(|(path, text)| (path.as_std_path().to_owned(), text.clone().map(String::into_bytes))),
        );
        layer.insert(test.path.as_std_path().to_owned(), Some(test.code.clone().into_bytes()));
        Ok(layer)
    }

    async fn compile_test(&mut self, project: &Project, test: &Test) -> Result<Result<Selection, BuildFailure>, Error> {
        self.build_test_dependencies(project, Some(test)).await?;
        let runner = project.runner();
        let mut run = Run::not_started("the package has no library or binary to attach the test to");
        for TestTarget { argument: target, compile } in
            runner.targets(&project.view(self.snapshot()), self.checkout.tree(), test)
        {
            let Some(command) = compile else { return Ok(Ok(Selection { target, name: test.name.clone() })) };
            let mut build = self.compile(project, &command).await?;
            if !build.succeeded() {
                let blamed_lines = runner.read_compile_errors(&mut build, test);
                return Ok(Err(BuildFailure { run: Run::of(&command, &build, Outcome::NotBuilt), blamed_lines }));
            } else if let Some(name) = runner.name_in_target(&build.stdout, test) {
                return Ok(Ok(Selection { target, name }));
            }
            build.stdout.clear();
            run = Run::of(&command, &build, Outcome::no_such_test(&test.name));
        }
        Ok(Err(BuildFailure { run, blamed_lines: BTreeSet::new() }))
    }

    /// The same for groups of the project's own tests. Returns the build if it failed.
    pub(super) async fn compile_groups(
        &mut self,
        project: &Project,
        groups: &[&TestGroup],
    ) -> Result<Option<FinishedJob>, Error> {
        self.build_test_dependencies(project, None).await?;
        let Some(command) = project.runner().compile_groups(&project.view(self.snapshot()), groups) else {
            return Ok(None);
        };
        Ok(Some(self.compile(project, &command).await?).filter(|build| !build.succeeded()))
    }

    async fn build_test_dependencies(&mut self, project: &Project, test: Option<&Test>) -> Result<(), Error> {
        let plan = project.runner().dependency_build(&project.view(self.snapshot()), self.checkout.tree(), test);
        self.build_dependencies(project, plan).await
    }

    /// What it writes to the working copy is kept.
    async fn compile(&mut self, project: &Project, command: &[String]) -> Result<FinishedJob, Error> {
        let finished = self.run(project, command, JobKind::Build).await?;
        self.checkout.accept();
        Ok(finished)
    }
}
