//! Finds the projects and the sandbox, and says what is about to happen.

use breaker_change::FileRole;
use breaker_models::Model;
use breaker_runners::{Project, Sandbox, is_manifest_or_lock};
use itertools::Itertools;

use super::Review;
use crate::exit::Fatal;
use crate::findings::{Gap, GapKind};
use crate::record::Event;
use crate::settings::Settings;
use crate::terminal;
use crate::terminal::counted;

const REMEDY: &str = "Give --test, or `test` in breaker.toml, a command that starts a usual runner, or one that takes {file} and {name} and writes JUnit XML to {report}";
/// For a change that lies in no project, such as a workspace's lock file, this many stand in.
const MAX_STAND_IN_PROJECTS: usize = 3;

impl Review {
    /// Returns the sandbox, unless nothing can or should be executed.
    pub(super) async fn begin(&mut self, posting: String) -> Result<Option<Sandbox>, Fatal> {
        self.projects = self.find_projects();
        if self.projects.is_empty() && self.settings().test.is_none() && !self.settings().write_only {
            self.ask_for_a_command()?;
        }
        let settings = self.settings().clone();
        let sandbox = if settings.write_only {
            Err("none: nothing is executed")
        } else if self.projects.is_empty() {
            self.gaps.push(Gap::new(
                GapKind::SetUp,
                match &settings.test {
                    Some(command) => {
                        format!("`{command}` starts no runner that breaker knows for the changed files. {REMEDY}")
                    }
                    None => format!("no test runner was detected for the changed files. {REMEDY}; or use --write-only"),
                },
            ));
            Err("none: there is no test runner")
        } else {
            Sandbox::connect(settings.sandbox_choice(), settings.image.as_deref()).await.map_err(|error| {
                self.gaps.push(Gap::new(GapKind::SetUp, error));
                "none is usable"
            })
        };
        self.sandbox = sandbox.as_ref().ok().map(|sandbox| sandbox.name().to_owned());
        let has_images = self.record.header.config.projects.iter().any(|project| project.image.is_some())
            || sandbox.as_ref().is_ok_and(|sandbox| !sandbox.shares_files());
        let with = settings.image.as_deref().unwrap_or(if has_images {
            "each project's image"
        } else {
            "this machine's toolchain"
        });
        self.announce(
            &settings,
            posting,
            sandbox.as_ref().map_or_else(ToString::to_string, |sandbox| format!("{}, with {with}", sandbox.name())),
        );
        Ok(sandbox.ok())
    }

    pub(super) fn find_projects(&self) -> Vec<Project> {
        let changed = self.change.files.iter().filter(|file| file.role() != FileRole::Prose).map(|file| &file.path);
        let (mut projects, mut orphans) = (Vec::new(), Vec::new());
        for path in changed.unique_by(|path| (path.parent(), path.extension())) {
            match self.project_owning(path) {
                Some(project) => projects.push(project),
                None => orphans.push(path),
            }
        }
        if projects.is_empty() && orphans.iter().any(|path| breaker_runners::Language::of(path).is_none()) {
            let manifests = self
                .change
                .head
                .files()
                .into_iter()
                .filter(|path| is_manifest_or_lock(path) && !breaker_runners::is_test_path(path));
            let nearest =
                manifests.sorted_by_key(|path| path.iter().count()).filter_map(|path| self.project_owning(&path));
            return nearest.unique().take(MAX_STAND_IN_PROJECTS).collect();
        }
        projects.into_iter().unique().collect()
    }

    fn ask_for_a_command(&mut self) -> Result<(), Fatal> {
        let Some(answer) = terminal::ask("No test runner was detected. Test command (none to only write the tests)")?
        else {
            return Ok(());
        };
        let mut settings = self.settings().clone();
        match answer.trim() {
            "" | "none" => settings.write_only = true,
            command => {
                settings.test =
                    Some(command.parse().map_err(|problem| Fatal::Usage(format!("that is not a command: {problem}")))?)
            }
        }
        self.record.append(Event::Configured { settings: settings.into() })?;
        self.owners.take();
        self.projects = self.find_projects();
        Ok(())
    }

    fn announce(&self, settings: &Settings, posting: String, sandbox: String) {
        let or_none = |text: String| if text.is_empty() { "none".to_owned() } else { text };
        let chain = |models: &[Model]| or_none(models.iter().join(", then "));
        let functions = self.change.symbols.iter().filter(|symbol| symbol.can_be_entered()).count();
        let share = self.record.header.shard.map_or(String::new(), |shard| {
            format!(
                ", {} of them in shard {shard}",
                self.change.symbols_in_shard().filter(|symbol| symbol.can_be_entered()).count()
            )
        });
        terminal::table(&[
            ("target", self.record.header.snapshot.description.clone()),
            ("size", format!("{}, {}{share}", self.scope.size, counted(functions, "changed function"))),
            self.record.header.config_row(),
            ("tests", or_none(self.projects.iter().join("; "))),
            ("sandbox", sandbox),
            (
                "breaker",
                chain(&settings.breaker)
                    + &settings
                        .last_resort
                        .as_ref()
                        .map_or(String::new(), |model| format!(", or as a last resort {model}")),
            ),
            ("judge", chain(&settings.judge)),
            ("focus", or_none(settings.focus.clone().unwrap_or_default())),
            ("post", posting),
            ("record", self.record.dir.to_string()),
        ]);
        let found = breaker_models::available_backends().iter().map(|available| available.found).join(", ");
        if settings.breaker.is_empty() && settings.judge.is_empty() && !settings.no_user_config && !found.is_empty() {
            terminal::hint(&format!(
                "this machine has {found}, but no model is used until you name one. Run `breaker init`"
            ));
        }
    }
}
