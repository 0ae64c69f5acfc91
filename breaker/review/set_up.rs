//! Sets up head and base in the sandbox, and checks both with canaries.

use std::sync::Arc;

use breaker_judge::CanaryHealth;
use breaker_runners::{
    Cache, Canaries, Diagnosis, EnvironmentBuilder, EnvironmentSettings, Error, Project, Run, Sandbox, TestEnvironment,
};
use itertools::Itertools;

use super::canaries::settle_arrangement;
use super::change::ReviewedChange;
use crate::exit::Fatal;
use crate::findings::{Gap, GapKind};
use crate::record::{Event, Record};
use crate::scratch::ScratchFolder;
use crate::{progress, timings};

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
    fn from(error: Fatal) -> Self {
        Self::Record(error)
    }
}

/// All that it takes to set both sides up.
pub(super) struct SidePreparer<'a> {
    pub change: &'a ReviewedChange,
    /// The other projects whose own tests may reach the change. One that works on neither side costs only a note.
    pub dependents: Vec<Project>,
    /// Whether base is built and tested. It is fetched for even if not, since it says how head's fetch is done.
    pub compares: bool,
    pub settings: EnvironmentSettings,
    pub cache: Arc<Cache>,
    pub scratch: ScratchFolder,
}

impl SidePreparer<'_> {
    pub(super) async fn prepare_sides(
        &self,
        record: &mut Record,
        sandbox: &Sandbox,
        projects: &[Project],
    ) -> Result<PreparedSides, SandboxInterruption> {
        timings::begin("copying the sides");
        // Sides that are prepared later have more projects, and must inherit nothing.
        let scratch = self.scratch.path().join(projects.len().to_string());
        let builder = || EnvironmentBuilder::new(sandbox, self.cache.clone(), &scratch, self.settings.clone());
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
                    record.notes.extend(notes.into_iter().flatten().dedup());
                    added.push(project.clone());
                }
                Err(error) => {
                    if !self.dependents.contains(project) {
                        record.add_resumable_gaps(GapKind::SetUp, [format!("`{project}` has no toolchain: {error}")]);
                    }
                    record_canaries(record, project, None, None)?;
                }
            }
        }
        let (head, base) = (Arc::new(head), Arc::new(base));
        let (head, base) =
            tokio::join!(head.build("head", self.change.head.clone()), base.build("base", self.change.base.clone()));
        let mut sides = PreparedSides { head: head?, base: base? };
        self.install_and_check(record, &mut sides, &added).await.map(|()| sides)
    }

    /// Every fetch comes before any code runs, because that code could redirect a later fetch.
    async fn install_and_check(
        &self,
        record: &mut Record,
        sides: &mut PreparedSides,
        projects: &[Project],
    ) -> Result<(), SandboxInterruption> {
        let PreparedSides { head, base } = sides;
        let cache = base.compiler_cache(&record.header.snapshot.base);
        timings::begin("fetching dependencies");
        let mut fetched = Vec::new();
        for project in projects {
            progress::step(format!("fetching dependencies for {project}"));
            let on_base = self.change.is_on_base(project)
                && self.unless_set_up_fails(record, project, "base", base.fetch(project, None).await)?.is_some();
            fetched.push((
                self.unless_set_up_fails(record, project, "head", head.fetch(project, Some(base)).await)?.is_some(),
                on_base && self.compares,
            ));
        }
        timings::begin("installing");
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
        timings::begin("building, and checking the runner");
        for (project, (on_head, on_base)) in projects.iter().zip(fetched) {
            progress::step(format!("building both sides, and checking that {project} works"));
            let (head, base) =
                self.run_canaries(record, project, [(&mut *head, on_head), (&mut *base, on_head && on_base)]).await?;
            let head = head.filter(|head| is_as_well_installed(record, head, base.as_deref()));
            record_canaries(record, project, head, base)?;
        }
        let is_built = |project| self.compares && record.journal.project_canaries(project).base_is_sound();
        if let Some(cache) = cache.filter(|_| projects.iter().all(is_built)) {
            base.save_compiler_cache(&cache).await;
        }
        // This head is merged, and is the base of the next review.
        let is_built =
            |project| record.header.is_in_a_backtest && record.journal.project_canaries(project).head_is_sound();
        if let Some(cache) = head.compiler_cache(&record.header.snapshot.head).filter(|_| projects.iter().all(is_built))
        {
            head.save_compiler_cache(&cache).await;
        }
        Ok(())
    }

    /// Each side comes with whether it has been fetched for. One that cannot be set up has no canaries.
    async fn run_canaries(
        &self,
        record: &mut Record,
        project: &Project,
        sides: [(&mut TestEnvironment, bool); 2],
    ) -> Result<BothCanaries, Error> {
        let [(head, on_head), (base, on_base)] = sides;
        let set_up = async |environment: &mut TestEnvironment, is_fetched| match is_fetched {
            true => environment.set_up(project).await.map(|()| true),
            false => Ok(false),
        };
        let (modules, first) = (self.change.changed_modules(project), self.change.likeliest_arrangement(project));
        project.arrange(first.clone());
        let (on_head, on_base) = tokio::join!(set_up(head, on_head), set_up(base, on_base));
        let on_head = self.unless_set_up_fails(record, project, "head", on_head)? == Some(true);
        // Head's trouble is most often base's too, and is enough to read.
        let on_base = (on_head || self.dependents.contains(project))
            && self.unless_set_up_fails(record, project, "base", on_base)? == Some(true);
        if !on_head {
            return Ok((None, if on_base { Some(base.canaries(project, &modules).await?.into()) } else { None }));
        }
        let (head, base) = settle_arrangement(head, on_base.then_some(base), project, &modules).await?;
        let failures = head.failed_hooks.iter().filter(|_| CanaryHealth::of(&head) == CanaryHealth::Sound);
        let causes = failures.map(|hook| Diagnosis::of(&hook.log).cause).unique().join("; ");
        let lack = (!causes.is_empty()).then(|| {
            format!("a part of the set-up of `{project}` failed, and tests that need it cannot run: {causes}")
        });
        record.add_notes(project.arrangement().notes(&first, project).into_iter().chain(lack));
        Ok((Some(head.into()), base.map(Box::new)))
    }

    /// A project that cannot be set up costs only itself.
    fn unless_set_up_fails<T>(
        &self,
        record: &mut Record,
        project: &Project,
        side: &str,
        step: Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        match step {
            Err(Error::Setup { .. }) if self.dependents.contains(project) => Ok(None),
            Err(error @ Error::Setup { .. }) => {
                record.gaps.push(Gap::new(GapKind::SetUp, format!("on {side}, {error}")).with_log(error.log()));
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

/// What the sandbox kept from being installed on head alone would fail a test as if the change had broken it.
fn is_as_well_installed(record: &mut Record, head: &Canaries, base: Option<&Canaries>) -> bool {
    let is_new = |hook: &&Run| base.is_some_and(|base| base.failed_hooks.iter().all(|old| old.command != hook.command));
    let Some(Run { command, log, .. }) = head.failed_hooks.iter().find(is_new) else { return true };
    let words = format!("`{command}` fails on head but not on base: {}", Diagnosis::of(log));
    record.gaps.push(Gap::new(GapKind::SetUp, words).with_log(format!("$ {command}\n{log}")));
    false
}

fn record_canaries(
    record: &mut Record,
    project: &Project,
    head: Option<Box<Canaries>>,
    base: Option<Box<Canaries>>,
) -> Result<(), Fatal> {
    if head.as_ref().is_some_and(|canaries| canaries.is_blank) {
        record.notes.push(format!("breaker cannot write a test for `{project}`, so it checked only that this command reports no result for a test which does not exist"));
    }
    let sandbox = record.sandbox.clone().unwrap_or_default();
    let arrangement = Some(project.arrangement().into());
    record.append(Event::CanariesRan { project: project.to_string(), sandbox, head, base, arrangement })
}
