//! Downloads a project's dependencies, with the network and none of the change's code.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::builder::EnvironmentSettings;
use super::{BUILD_TIME_LIMIT, MAX_SETUP_LOG_BYTES, TestEnvironment, fetch_helpers, in_background};
use crate::ecosystem::Step;
use crate::files::{CacheSection, CachedPaths, Layer, Tree, cache, decode};
use crate::outcome::{Error, excerpt};
use crate::project::Project;
use crate::sandbox::{SandboxJob, inside};
use crate::words::overriding;

/// A file among the downloads, which is new whenever they are.
const GENERATION: &str = "generation";

impl TestEnvironment {
    /// Call it for every project before any of their code has run here.
    ///
    /// For head, `base` is the other environment, already fetched. The settings that steer the fetch come from there, and
    /// so does the lock file where the project commits none: both sides must get the same dependencies.
    pub async fn fetch(&mut self, project: &Project, base: Option<&TestEnvironment>) -> Result<(), Error> {
        let ecosystem = project.ecosystem();
        let (locks, settings) =
            (upwards(project, project.spec().lock_files), upwards(project, project.spec().fetch_settings));
        let (mut trusted, mut from_base) = (Layer::new(), Vec::new());
        if let Some(base) = base {
            // A lock file that base commits and head has deleted stays deleted.
            let is_uncommitted = |lock: &&PathBuf| !self.checkout.tree().exists(lock) && !base.snapshot().exists(lock);
            for lock in locks.iter().filter(is_uncommitted) {
                let resolved = base.checkout.tree().bytes(lock);
                resolved.map(|resolved| self.checkout.tree().write(lock, resolved)).transpose()?;
            }
            // Head's manifest would be head's code with a network. Head makes do with what base has downloaded.
            if ecosystem.fetch_runs_the_manifest(self.snapshot(), project.dir()) {
                self.checkout.accept();
                return Ok(());
            }
            for path in self.code_that_a_fetch_could_run(project, &settings, base) {
                // A new file is emptied and not hidden, since a new package needs its source to exist.
                let is_new = !base.snapshot().exists(&path);
                trusted.insert(path.clone(), is_new.then(Vec::new));
                from_base.extend((!is_new).then_some((base.snapshot(), path)));
            }
            // A link may lead nowhere for us and somewhere in the sandbox, so what head has there is hidden unread.
            let links = settings.iter().flat_map(|path| path.ancestors()).filter(|path| self.snapshot().is_link(path));
            trusted.extend(links.map(Path::to_owned).chain(self.snapshot().broken_links()).map(|link| (link, None)));
            let is_the_users =
                |path: &&PathBuf| self.builder.settings.included.iter().any(|included| path.starts_with(&**included));
            let setting = |path: &PathBuf| ecosystem.setting_for_head(path, base.snapshot(), self.snapshot());
            let theirs = settings.iter().filter(|path| !is_the_users(path) || self.snapshot().exists(path));
            trusted.extend(theirs.map(|path| (path.clone(), setting(path))));
        }
        self.checkout.push(trusted)?;
        // A layer would not keep a program executable.
        from_base.iter().try_for_each(|(tree, path)| self.checkout.tree().copy_tree_from(tree, path))?;
        let fetched = self.fetch_once(project, &[&locks[..], &settings].concat(), base).await;
        self.state(project).online.close().await;
        self.checkout.accept();
        self.checkout.pop()?;
        // Builds rewrite a lock file, and each must start from the one that was fetched for.
        let resolved =
            locks.into_iter().filter_map(|lock| self.checkout.tree().bytes(&lock).map(|content| (lock, Some(content))));
        self.checkout.push(resolved.collect())?;
        fetched?;
        // Now, while no code has had the chance to alter what was fetched.
        self.build_dependencies(project, ecosystem.dependency_build(&self.build, project.dir())).await
    }

    /// Nothing, unless base's `settings` name a program of the repository's.
    fn code_that_a_fetch_could_run(
        &self,
        project: &Project,
        settings: &[PathBuf],
        base: &TestEnvironment,
    ) -> Vec<PathBuf> {
        let (base, head) = (base.snapshot(), self.snapshot());
        let mut code = fetch_helpers::named_in(settings, base, head);
        // A fetch that is not kept may install the project's own folders, and those must stay head's.
        if !code.is_empty() && project.ecosystem().installation(head, project.dir()).is_some() {
            code.extend(fetch_helpers::changed_code(base, head));
        }
        code.into_iter().unique().filter(|path| !settings.contains(path)).collect()
    }

    async fn fetch_once(
        &mut self,
        project: &Project,
        read: &[PathBuf],
        base: Option<&TestEnvironment>,
    ) -> Result<(), Error> {
        let mut commands = project.ecosystem().fetch(self.snapshot(), project.dir());
        let registry = self.registry(project, base.unwrap_or(self).snapshot());
        let day = self.builder.settings.as_of.clone().filter(|_| project.spec().fetches_by_date);
        let more = registry.into_iter().chain(day.map(|day| ("BREAKER_AS_OF".to_owned(), day)));
        commands.iter_mut().for_each(|command| command.env.extend(more.clone()));
        let installation = project.ecosystem().installation(self.snapshot(), project.dir());
        let Some(installation) = installation.filter(|_| !commands.is_empty() && self.builder.sandbox.shares_files())
        else {
            return self.run_online(project, &commands).await;
        };
        let state = &self.states[project];
        if !state.downloads.exists(GENERATION) {
            state.downloads.write(GENERATION, fastrand::u64(..).to_string())?;
        }
        let contents =
            read.iter().map(|path| self.checkout.tree().bytes(path).map(|bytes| cache::key(&bytes))).collect_vec();
        let inputs = (&commands, contents, &installation.inputs, &state.programs, state.downloads.text(GENERATION));
        let own = cache::key(&inputs);
        // With no lock file to hand over, head starts from base's environment, so that it differs by no more than it asks to.
        let base = base.filter(|_| project.spec().lock_files.is_empty());
        // An environment belongs to the interpreter that made it.
        let base = base.filter(|base| base.states.get(project).is_some_and(|theirs| theirs.programs == state.programs));
        let start = base.and_then(|base| Some((&base.build, base.states.get(project)?.fetched.as_ref()?)));
        let key = start.filter(|(_, key)| **key != own).map_or(own.clone(), |(_, theirs)| cache::key(&(&own, theirs)));
        self.state(project).fetched = Some(own);
        if self.done.contains(&key) {
            return Ok(());
        }
        let entry = self.builder.cache.entry(CacheSection::Installed, &key);
        let cached = [
            CachedPaths { label: "repo", folder: self.checkout.tree().clone(), paths: installation.in_tree },
            CachedPaths { label: "build", folder: self.build.clone(), paths: installation.in_build },
        ];
        let (from, into) = (entry.clone(), cached.clone());
        if !in_background(move || cache::restore(&from, &into)).await? {
            if let Some((theirs, _)) = start {
                let mut present = cached[1].paths.iter().filter(|path| theirs.exists(path));
                present.try_for_each(|path| self.build.copy_tree_from(theirs, path))?;
            }
            self.run_online(project, &commands).await?;
            if !installation.incomplete_mark.is_some_and(|file| self.build.exists(file)) {
                // A cache that is full or read-only costs time, not the review.
                let _ = in_background(move || cache::save(&entry, &cached)).await;
            }
        }
        self.done.insert(key);
        Ok(())
    }

    /// A change cannot choose where a fetch goes, so `trusted` is base. What the user gives comes first, and fills in
    /// each `${NAME}`.
    fn registry(&self, project: &Project, trusted: &Tree) -> Option<(String, String)> {
        let ((variable, url), fetch_env) =
            (project.ecosystem().registry(trusted, project.dir())?, &self.builder.settings.fetch_env);
        let url = fetch_env.iter().fold(url, |url, (name, value)| url.replace(&format!("${{{name}}}"), value));
        fetch_env.iter().all(|(name, _)| name != variable).then(|| (variable.to_owned(), url))
    }

    async fn run_online(&mut self, project: &Project, commands: &[Step]) -> Result<(), Error> {
        for Step { dir, argv, env } in commands {
            self.builder.cache.note_growth();
            let job = SandboxJob {
                argv: argv.clone(),
                dir: inside::repo(dir),
                // Not the project's own variables, which come from the change and could preload its code.
                env: overriding(project.ecosystem().env(self.snapshot(), project.dir()), env),
                time_limit: BUILD_TIME_LIMIT,
            };
            let finished = self.state(project).online.run(&job).await?;
            if !finished.succeeded() {
                let log = self.builder.settings.without_credentials(finished.log());
                let (command, log) = (shell_words::join(argv), excerpt(&log, MAX_SETUP_LOG_BYTES));
                return Err(Error::Setup { step: "fetching dependencies", command, log });
            }
        }
        Ok(())
    }
}

impl EnvironmentSettings {
    /// Package managers repeat addresses and headers when they fail. Any long word of a credential is masked.
    fn without_credentials(&self, log: String) -> String {
        let files = self.fetch_files.iter().map(|(_, content)| decode(content));
        let texts = self.fetch_env.iter().map(|(_, value)| value.clone()).chain(files).collect_vec();
        let is_a_break = |letter: char| letter.is_whitespace() || "=:@/\"'".contains(letter);
        let words = texts.iter().flat_map(|text| text.split(is_a_break));
        words.filter(|word| word.len() >= 8).fold(log, |log, word| log.replace(word, "[masked]"))
    }
}

/// Each name, in the project's folder and in every folder above it.
fn upwards(project: &Project, names: &[&str]) -> Vec<PathBuf> {
    project.dir().ancestors().cartesian_product(names).map(|(dir, name)| dir.join(name).into()).collect()
}
