//! Sets up head and base in the sandbox, and checks both with canaries.

use std::sync::Arc;

use breaker_change::FileRole;
use breaker_judge::CanaryHealth;
use breaker_runners::{
    Canaries, Diagnosis, EnvironmentBuilder, Error, Language, Project, Run, Sandbox, TestEnvironment,
};
use camino::Utf8PathBuf;
use itertools::Itertools;

use super::Review;
use super::canaries::settle_arrangement;
use crate::exit::Fatal;
use crate::findings::{Gap, GapKind};
use crate::progress;
use crate::record::Event;

/// Head's and base's.
type BothCanaries = (Option<Box<Canaries>>, Option<Box<Canaries>>);

pub(super) struct PreparedSides {
    pub head: TestEnvironment,
    pub base: TestEnvironment,
}

/// Why the sandbox's work ended early. What was finished by then still stands.
pub(super) enum SandboxInterruption {
    Sandbox(Error),
    Record(Fatal),
}

impl From<Error> for SandboxInterruption {
    fn from(error: Error) -> Self {
        Self::Sandbox(error)
    }
}

impl From<Fatal> for SandboxInterruption {
    fn from(stop: Fatal) -> Self {
        Self::Record(stop)
    }
}

impl PreparedSides {
    pub(super) async fn close(self) {
        tokio::join!(self.head.close(), self.base.close());
    }
}

impl Review {
    pub(super) async fn prepared_laboratory(
        &mut self,
        sandbox: &Sandbox,
        projects: &[Project],
    ) -> Result<PreparedSides, SandboxInterruption> {
        // A later laboratory has more projects, and must inherit nothing.
        let scratch = self.scratch.path().join(projects.len().to_string());
        let builder =
            || EnvironmentBuilder::new(sandbox, self.cache.clone(), &scratch, self.environment_settings.clone());
        let (mut head, mut base, mut added) = (builder(), builder(), Vec::new());
        for project in projects {
            // Each by its own pin, or a change to that would be compared with itself.
            let both = async {
                Ok::<_, Error>([
                    head.add_project(project, [&self.change.head, &self.change.base], &progress::download).await?,
                    base.add_project(project, [&self.change.base, &self.change.head], &progress::download).await?,
                ])
            };
            match both.await {
                Ok(notes) => {
                    self.notes.extend(notes.into_iter().flatten().dedup());
                    added.push(project.clone());
                }
                Err(error) => {
                    if !self.dependents.contains(project) {
                        self.note_resumable(GapKind::SetUp, [format!("`{project}` has no toolchain: {error}")]);
                    }
                    self.record_canaries(project, None, None)?;
                }
            }
        }
        let (head, base) = (Arc::new(head), Arc::new(base));
        let (head, base) =
            tokio::join!(head.build("head", self.change.head.clone()), base.build("base", self.change.base.clone()));
        let mut sides = PreparedSides { head: head?, base: base? };
        self.prepare(&mut sides, &added).await.map(|()| sides)
    }

    /// Those that an earlier part of this run could not set up. Why is not recorded, and it may have been mended.
    pub(super) fn projects_to_retry(&self) -> Vec<Project> {
        let journal = &self.record.journal;
        let failed = |project: &&Project| {
            let sides = journal.project_canaries(project);
            journal.has_checked(project) && (sides.head.is_none() || sides.base.is_none() && self.is_on_base(project))
        };
        self.projects.iter().filter(failed).cloned().collect()
    }

    /// Goes by its code and not by its manifest, which a change may add to old code, or move.
    pub(super) fn is_on_base(&self, project: &Project) -> bool {
        let is_its_code = |path: &Utf8PathBuf| {
            path.starts_with(project.dir())
                && Language::of(path).unwrap_or(Language::Other).mixes_with(project.language())
        };
        self.change.files.iter().any(|file| file.old_path.is_some() && is_its_code(&file.path))
            || self.change.base.files().iter().any(is_its_code)
    }

    /// Every fetch comes before any code runs, because that code could redirect a later fetch.
    async fn prepare(&mut self, sides: &mut PreparedSides, projects: &[Project]) -> Result<(), SandboxInterruption> {
        let PreparedSides { head, base } = sides;
        let cache = base.compiler_cache(&self.record.header.snapshot.base);
        let mut fetched = Vec::new();
        for project in projects {
            progress::step(format!("fetching dependencies for {project}"));
            let on_base =
                self.is_on_base(project) && self.survives(project, "base", base.fetch(project, None).await)?.is_some();
            fetched.push((
                self.survives(project, "head", head.fetch(project, Some(base)).await)?.is_some(),
                on_base && self.compares,
            ));
        }
        if let Some(cache) = &cache {
            tokio::try_join!(head.restore_compiler_cache(cache), async {
                if self.compares { base.restore_compiler_cache(cache).await } else { Ok(()) }
            })?;
        }
        for (project, &(on_head, on_base)) in projects.iter().zip(&fetched) {
            let install = async |environment: &mut TestEnvironment, is_fetched| {
                if is_fetched { environment.install(project).await } else { Ok(()) }
            };
            tokio::try_join!(install(head, on_head), install(base, on_head && on_base))?;
        }
        for (project, (on_head, on_base)) in projects.iter().zip(fetched) {
            progress::step(format!("building both sides and running canaries with {project}"));
            let (head, base) = self.check(project, [(&mut *head, on_head), (&mut *base, on_head && on_base)]).await?;
            let head = head.filter(|head| self.is_as_well_installed(head, base.as_deref()));
            self.record_canaries(project, head, base)?;
        }
        let is_built = |project| self.compares && self.record.journal.project_canaries(project).base_is_sound();
        if let Some(cache) = cache.filter(|_| projects.iter().all(is_built)) {
            base.save_compiler_cache(&cache).await;
        }
        Ok(())
    }

    /// Each side comes with whether it has been fetched for. One that cannot be set up has no canaries.
    async fn check(
        &mut self,
        project: &Project,
        sides: [(&mut TestEnvironment, bool); 2],
    ) -> Result<BothCanaries, Error> {
        let [(head, on_head), (base, on_base)] = sides;
        let set_up = async |environment: &mut TestEnvironment, is_fetched| match is_fetched {
            true => environment.set_up(project).await.map(|()| true),
            false => Ok(false),
        };
        let (modules, first) = (self.changed_modules(project), self.likeliest_arrangement(project));
        project.arrange(first.clone());
        let (on_head, on_base) = tokio::join!(set_up(head, on_head), set_up(base, on_base));
        let on_head = self.survives(project, "head", on_head)? == Some(true);
        // Head's trouble is most often base's too, and is enough to read.
        let on_base =
            (on_head || self.dependents.contains(project)) && self.survives(project, "base", on_base)? == Some(true);
        if !on_head {
            return Ok((None, if on_base { Some(base.canaries(project, &modules).await?.into()) } else { None }));
        }
        let (head, base) = settle_arrangement(head, on_base.then_some(base), project, &modules).await?;
        let failures = head.failed_hooks.iter().filter(|_| CanaryHealth::of(&head) == CanaryHealth::Sound);
        let causes = failures.map(|hook| Diagnosis::of(&hook.log).cause).unique().join("; ");
        let lack = (!causes.is_empty()).then(|| {
            format!("a part of the set-up of `{project}` failed, and tests that need it cannot run: {causes}")
        });
        self.notes =
            self.notes.drain(..).chain(project.arrangement().notes(&first, project)).chain(lack).unique().collect();
        Ok((Some(head.into()), base.map(Box::new)))
    }

    /// What the sandbox kept from being installed on head alone would fail a test as if the change had broken it.
    fn is_as_well_installed(&mut self, head: &Canaries, base: Option<&Canaries>) -> bool {
        let is_new =
            |hook: &&Run| base.is_some_and(|base| base.failed_hooks.iter().all(|old| old.command != hook.command));
        let Some(Run { command, log, .. }) = head.failed_hooks.iter().find(is_new) else { return true };
        let words = format!("`{command}` fails on head but not on base: {}", Diagnosis::of(log));
        self.gaps.push(Gap::new(GapKind::SetUp, words).with_log(format!("$ {command}\n{log}")));
        false
    }

    fn record_canaries(
        &mut self,
        project: &Project,
        head: Option<Box<Canaries>>,
        base: Option<Box<Canaries>>,
    ) -> Result<(), Fatal> {
        if head.as_ref().is_some_and(|canaries| canaries.is_blank) {
            self.notes.push(format!("breaker can write no test for `{project}`, so its only canary was that a test which does not exist has no result"));
        }
        let sandbox = self.sandbox.clone().unwrap_or_default();
        let arrangement = Some(project.arrangement().into());
        self.record.append(Event::CanariesRan { project: project.to_string(), sandbox, head, base, arrangement })
    }

    /// A project that cannot be set up costs only itself.
    fn survives<T>(&mut self, project: &Project, side: &str, step: Result<T, Error>) -> Result<Option<T>, Error> {
        match step {
            Err(Error::Setup { .. }) if self.dependents.contains(project) => Ok(None),
            Err(error @ Error::Setup { .. }) => {
                self.gaps.push(Gap::new(GapKind::SetUp, format!("on {side}, {error}")).with_log(error.log()));
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    fn changed_modules(&self, project: &Project) -> Vec<Utf8PathBuf> {
        let product =
            self.change.files.iter().filter(|file| file.role() == FileRole::Product).flat_map(|file| file.paths());
        product
            .filter(|path| Language::of(path).is_some() && self.project_owning(path).as_ref() == Some(project))
            .map(Into::into)
            .collect()
    }
}
