//! Runs, offline, what comes before a project's tests: install hooks, `setup`, and its own steps such as a build into
//! `dist/`. Those steps run again whenever the source is swapped.

use std::collections::BTreeMap;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::jobs::JobKind;
use super::{MAX_SETUP_LOG_BYTES, TestEnvironment};
use crate::ecosystem::Step;
use crate::files::{cache, dot_relative, is_test_path};
use crate::outcome::{Error, Outcome, Run, excerpt};
use crate::project::Project;
use crate::sandbox::inside;
use crate::words::Argv;

#[derive(Default)]
pub(super) struct PreparedSteps {
    /// Only those that wrote something. Any other has nothing to renew.
    steps: Vec<Step>,
    /// The files and folders that they made.
    products: Vec<PathBuf>,
    /// The hash of the layers that they last ran under.
    layers: String,
    /// Each test that is run as a built copy, and that copy.
    built_tests: Vec<(Utf8PathBuf, Utf8PathBuf)>,
}

impl TestEnvironment {
    /// Runs, offline, the install hooks that the fetch left out.
    pub async fn install(&mut self, project: &Project) -> Result<(), Error> {
        for step in project.ecosystem().install(self.checkout.tree(), project.dir()) {
            self.run_hook(project, &step).await?;
        }
        Ok(())
    }

    /// Once, whichever projects need it. Returns what `Checkout::accept` then did.
    async fn run_hook(&mut self, project: &Project, step: &Step) -> Result<Option<Vec<PathBuf>>, Error> {
        let key = cache::key(step);
        self.state(project).hooks.push(key.clone());
        if let Some(added) = self.hooks_run.get(&key) {
            return Ok(added.clone());
        }
        let finished = self.run(project, &step.argv, JobKind::Install(step)).await?;
        let added = self.checkout.accept();
        self.hooks_run.insert(key.clone(), added.clone());
        // A step prints `missing [NAME, LOG]` for each package that could not be had. Each is a failure of its own, so
        // that one which both sides lack excuses no other.
        let missing = |line: &str| serde_json::from_str::<(String, String)>(line.strip_prefix("missing ")?).ok();
        for (name, log) in finished.stdout.lines().filter_map(missing) {
            let run = Run { command: format!("install {name}"), log, ..Run::of(&[], &finished, Outcome::NotBuilt) };
            let key = cache::key(&(&key, name));
            self.state(project).hooks.push(key.clone());
            self.failed_hooks.insert(key, run);
        }
        if !finished.succeeded() {
            let mut run = Run::of(&step.argv, &finished, Outcome::NotBuilt);
            // The sides' failures are matched by command, and one package's must not excuse another's.
            if !step.dir.as_str().is_empty() {
                run.command = format!("cd {} && {}", shell_words::quote(step.dir.as_str()), run.command);
            }
            self.failed_hooks.insert(key, run);
        }
        Ok(added)
    }

    /// Call it once every project is installed, since several may share a `setup`.
    pub async fn set_up(&mut self, project: &Project) -> Result<(), Error> {
        self.run_setup(project).await?;
        self.prepare(project).await
    }

    async fn run_setup(&mut self, project: &Project) -> Result<(), Error> {
        let settings = project.settings();
        let key = cache::key(settings);
        if settings.setup.is_empty() && settings.services.is_empty() || self.done.contains(&key) {
            return Ok(());
        }
        let finished = self.run(project, &settings.setup, JobKind::Setup).await?;
        self.checkout.accept();
        if !finished.succeeded() {
            let (step, command, log) = match self.service_trouble() {
                Some(trouble) => {
                    ("starting `services`", settings.services.iter().map(|service| &service.start).join("; "), trouble)
                }
                None => ("`setup`", settings.setup.join(" && "), finished.log()),
            };
            return Err(Error::Setup { step, command, log: excerpt(&log, MAX_SETUP_LOG_BYTES) });
        }
        self.done.insert(key);
        Ok(())
    }

    /// The first time. A step that fails is kept with the failed hooks, and the canaries tell whether that matters.
    async fn prepare(&mut self, project: &Project) -> Result<(), Error> {
        let (mut steps, mut products) = (Vec::new(), Vec::new());
        for step in project.preparation(self.snapshot()).into_iter().map(Step::from) {
            if let Some(added) = self.run_hook(project, &step).await? {
                products.extend(added);
                steps.push(step);
            }
        }
        self.state(project).prepared =
            PreparedSteps { steps, products, layers: self.layers_key(project), built_tests: Vec::new() };
        Ok(())
    }

    /// Without this, a test would run what was built from other source than it is meant to test.
    pub(super) async fn prepare_again(&mut self, project: &Project) -> Result<(), Error> {
        if self.states[project].prepared.steps.is_empty() {
            return Ok(());
        }
        let (layers, built) = (self.layers_key(project), project.arrangement().built);
        let prepared = &mut self.state(project).prepared;
        prepared.built_tests = built.into_iter().filter(|(source, _)| is_test_path(source)).collect();
        if std::mem::replace(&mut prepared.layers, layers.clone()) != layers {
            // A build that now fails must leave nothing of the last one to be tested.
            let (steps, stale) = (prepared.steps.clone(), std::mem::take(&mut prepared.products));
            self.checkout.discard(&stale)?;
            for step in steps {
                self.run(project, &step.argv, JobKind::Install(&step)).await?;
                let added = self.checkout.accept().unwrap_or_default();
                self.state(project).prepared.products.extend(added);
            }
        }
        Ok(())
    }

    /// A new test is no part of a build, and the project's own are only if they are run as built copies.
    fn layers_key(&self, project: &Project) -> String {
        let built = project.arrangement().built;
        let is_built = |path: &Utf8Path| !is_test_path(path) || built.contains_key(path);
        let files = self.checkout.layered_files().filter(|(path, _)| Utf8Path::from_path(path).is_some_and(is_built));
        cache::key(&files.collect::<BTreeMap<_, _>>())
    }

    /// A command with the built copy in place of each test that has one.
    pub(super) fn naming_built_tests(&self, project: &Project, words: &[String]) -> Argv {
        let argument = |path: &Utf8Path| dot_relative(project.dir(), path);
        let copies = &self.states[project].prepared.built_tests;
        let copy =
            |word: &String| copies.iter().find(|(test, _)| argument(test) == *word).map(|(_, copy)| argument(copy));
        words.iter().map(|word| copy(word).unwrap_or(word.clone())).collect()
    }

    /// What a job wrote to `inside::OUT`, with each built copy of a test called by the test's own name.
    pub(super) fn output(&self, project: &Project, name: &str) -> Option<String> {
        let copies = self.states[project].prepared.built_tests.iter();
        let renamed = |text: String, (test, copy): &(Utf8PathBuf, Utf8PathBuf)| {
            text.replace(inside::repo(copy).as_str(), inside::repo(test).as_str())
        };
        Some(copies.fold(self.out.text(name)?, renamed))
    }

    /// The files that the project's own steps have made.
    pub(crate) fn generated(&self, project: &Project) -> Vec<Utf8PathBuf> {
        let has_steps = !self.states[project].prepared.steps.is_empty() || !project.settings().setup.is_empty();
        let files = if has_steps { self.checkout.generated() } else { Vec::new() };
        files.into_iter().filter(|file| file.starts_with(project.dir())).collect()
    }
}
