//! `breaker doctor`: tries all that a review relies on, and gives the remedy for what does not work.

use std::sync::Arc;

use breaker_judge::CanaryHealth;
use breaker_runners::{
    EnvironmentBuilder, EnvironmentSettings, Error, Folder, Language, Project, ProjectOverrides, ProjectSettings,
    Sandbox, Tree, is_manifest_or_lock, is_test_path,
};
use camino::Utf8PathBuf;
use console::style;
use itertools::Itertools;

use super::init::try_one;
use crate::cli::DoctorArguments;
use crate::exit::{Exit, Fatal};
use crate::findings::{Gap, GapKind};
use crate::git::Repository;
use crate::progress::Spinner;
use crate::review::{NO_RUNNER, canary_trouble, settle_arrangement};
use crate::scratch::ScratchFolder;
use crate::settings::{RepositoryConfig, Settings, config, user_config};
use crate::terminal::hanging;
use crate::{cache, progress, terminal};

/// The third canary loads this many of a project's modules, the nearest to its folder.
const MODULES_TO_LOAD: usize = 3;

struct Doctor {
    settings: Settings,
    is_healthy: bool,
    /// For each project that works.
    arrived_at: Vec<ProjectSettings>,
}

pub(crate) async fn run(arguments: &DoctorArguments) -> Result<Exit, Fatal> {
    let DoctorArguments { path, breaker, judge, sandbox } = arguments.clone();
    let settings = user_config::under(Settings { breaker, judge, ..sandbox.into() })?;
    let _spinner = Spinner::start();
    let mut doctor = Doctor { settings, is_healthy: true, arrived_at: Vec::new() };
    let repository = Repository::discover(".".into());
    doctor.note("git", repository.as_ref().map(|repository| repository.root.to_string()))?;
    let sandbox = doctor.settings.connect_sandbox().await;
    doctor.note("sandbox", sandbox.as_ref().map(describe))?;
    if let (Ok(repository), Ok(sandbox)) = (&repository, &sandbox) {
        let folder = path.map_or(Utf8PathBuf::new(), |path| path.to_path_buf());
        if let Err(error) = doctor.projects(repository, sandbox, &folder).await {
            doctor.note("projects", Err(error))?;
        }
    }
    doctor.models().await?;
    if !doctor.arrived_at.is_empty() {
        let heading =
            format!("# The {} that breaker arrived at. You need it only to change something.", config::FILE_NAME);
        let settings = config::as_text(&doctor.arrived_at);
        progress::aside(|| terminal::print(&format!("\n{heading}\n{settings}")))?;
    }
    Ok(if doctor.is_healthy { Exit::Success } else { Exit::Inconclusive })
}

fn describe(sandbox: &Sandbox) -> String {
    format!("{}{}", sandbox.name(), if sandbox.shares_files() { "" } else { ", on an engine with files of its own" })
}

/// Its cause, and where the log is. If that cannot be saved, it is shown.
fn with_saved_log(gap: &Gap, repository: &Repository, number: usize) -> String {
    let Some(log) = gap.log.as_deref().map(breaker_models::masked) else { return gap.cause.clone() };
    let name = format!("doctor-{}.log", number + 1);
    match Folder::create(&repository.private).and_then(|folder| folder.write(&name, &log)) {
        Ok(()) => format!("{}. The log is in {}", gap.cause, repository.private.join(name)),
        Err(_) => format!("{}\n{log}", gap.cause),
    }
}

impl Doctor {
    fn note(&mut self, what: &str, found: Result<String, impl ToString>) -> Result<(), Fatal> {
        self.is_healthy &= found.is_ok();
        let (mark, text) = match found {
            Ok(text) => (style("ok  ").green(), text),
            Err(problem) => (style("FAIL").red().bold(), problem.to_string()),
        };
        progress::aside(|| terminal::print(&format!("{mark}  {}\n", hanging(&format!("{what}: {text}"), 6))))
    }

    /// Those at or under `folder`, as they are in the working tree.
    async fn projects(
        &mut self,
        repository: &Repository,
        sandbox: &Sandbox,
        folder: &Utf8PathBuf,
    ) -> Result<(), Fatal> {
        let scratch = ScratchFolder::new()?;
        let snapshot = repository.snapshot_worktree()?;
        let (tree, absent_submodules) = repository.files(&snapshot)?;
        // Reviews trust the default branch anyway, so what is fetched for it may be theirs too.
        let has_no_base =
            repository.default_branch().and_then(|(_, commit)| repository.tree(&commit)) != Some(snapshot);
        for submodule in absent_submodules {
            self.note(
                "submodule",
                Ok::<_, String>(format!("{submodule} is not here, so tests that need it cannot run. `git submodule update --init --recursive` gets it")),
            )?;
        }
        let config = tree
            .text(config::FILE_NAME)
            .map_or(Ok(RepositoryConfig::default()), |text| RepositoryConfig::parse(&text, "in the working tree"))?;
        let command = self.settings.test.clone();
        let owning = |file: &Utf8PathBuf| {
            Project::owning(&tree, file, ProjectOverrides { command: command.as_ref(), projects: &config.projects })
        };
        let files = tree.files().into_iter().filter(|file| {
            file.starts_with(folder) && !is_test_path(file) && !config.ignores(file, &Default::default())
        });
        let files = files.sorted_by_key(|file| file.iter().count()).collect_vec();
        let samples = files.iter().unique_by(|file| (file.parent(), file.extension()));
        let samples = samples.filter(|file| {
            Language::of(file).is_some()
                || is_manifest_or_lock(file)
                || command.is_some()
                || !config.projects.is_empty()
        });
        let projects = samples.filter_map(owning).unique().collect_vec();
        if projects.is_empty() {
            return self.note("projects", Err(NO_RUNNER));
        }
        let (cache, environment_settings) =
            (cache::open(scratch.path())?, self.settings.environment(&repository.root)?);
        let environment_settings = EnvironmentSettings {
            has_no_base,
            added_files: repository.stand_in("HEAD")?,
            as_of: repository.day_after(&["HEAD"]),
            ..environment_settings
        };
        for (number, project) in projects.iter().enumerate() {
            let own = files.iter().filter(|file| file.starts_with(project.dir()) && Language::of(file).is_some());
            let importable = own.filter(|file| {
                project.import_name(&tree, file, file).is_some() && owning(file).as_ref() == Some(project)
            });
            let modules = importable.take(MODULES_TO_LOAD).cloned().collect_vec();
            let dir = scratch.path().join(number.to_string());
            let found = self
                .project(
                    EnvironmentBuilder::new(sandbox, cache.clone(), &dir, environment_settings.clone()),
                    project,
                    &tree,
                    &modules,
                )
                .await;
            let found = found.unwrap_or_else(|error| Err(Gap::new(GapKind::SetUp, &error).with_log(error.log())));
            self.arrived_at.extend(found.is_ok().then(|| project.as_settings(&tree)));
            self.note(&project.to_string(), found.map_err(|gap| with_saved_log(&gap, repository, number)))?;
            let _ = std::fs::remove_dir_all(dir);
        }
        cache::keep_within_limit(&cache)
    }

    async fn project(
        &self,
        mut builder: EnvironmentBuilder,
        project: &Project,
        tree: &Tree,
        modules: &[Utf8PathBuf],
    ) -> Result<Result<String, Gap>, Error> {
        progress::step(format!("trying {project}"));
        let note = builder.add_project(project, [tree, tree], &progress::download).await?;
        let mut environment = Arc::new(builder).build("own", tree.clone()).await?;
        environment.fetch(project, None).await?;
        environment.install(project).await?;
        let first = project.likeliest_arrangement(tree, tree, modules, &Default::default());
        project.arrange(first.clone());
        environment.set_up(project).await?;
        let (canaries, _) = settle_arrangement(&mut environment, None, project, modules).await?;
        environment.close().await;
        let works = if canaries.is_blank {
            "it reports no result for a test that does not exist, which is all that breaker can check of a command with {report}"
        } else {
            "its tests can be run here"
        };
        Ok(match CanaryHealth::of(&canaries) {
            CanaryHealth::Sound => Ok([works.to_owned()]
                .into_iter()
                .chain(note)
                .chain(project.arrangement().notes(&first, project))
                .join(". ")),
            CanaryHealth::Misbehaved { canary, run } => Err(canary_trouble("it does not work", canary, run, &canaries)),
        })
    }

    /// Each gets one small request, with none of the user's code.
    async fn models(&mut self) -> Result<(), Fatal> {
        let Settings { breaker, judge, last_resort, .. } = self.settings.clone();
        if let Err(error) = self.settings.check(&[]) {
            self.note("settings", Err(error))?;
        }
        let named = breaker.iter().chain(&last_resort).chain(&judge).unique_by(ToString::to_string).collect_vec();
        if named.is_empty() {
            return self.note(
                "models",
                Ok::<_, String>(
                    "none is named, so only your own tests and the probes will run. `breaker init` chooses two"
                        .to_owned(),
                ),
            );
        }
        for model in named {
            let answered = match model.to_string() {
                name if name.starts_with("handoff:") => Ok("not tried, since its answers come later".to_owned()),
                _ => try_one(model).await.map(|()| "it answers".to_owned()),
            };
            self.note(
                &model.to_string(),
                answered.map_err(|failure| failure.advice(if judge.contains(model) { "--judge" } else { "--breaker" })),
            )?;
        }
        Ok(())
    }
}
