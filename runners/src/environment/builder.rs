//! Makes a side's `TestEnvironment`: its folders and its sandboxes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::{ProjectState, TestEnvironment, in_background};
use crate::files::{Cache, CacheSection, Checkout, Folder, RepoPath, Tree, cache};
use crate::languages::ECOSYSTEMS;
use crate::outcome::Error;
use crate::project::Project;
use crate::sandbox::{
    ImageDownload, Mount, MountSync, ProgramSource, Sandbox, SandboxLayout, inside, network_settings,
};
use crate::words::{Env, env};

const COMMON_HARNESS: &[(&str, &str)] = harness!("launch.sh", "each_test.sh");

/// The limit, the credentials and the extra files that the user gives a review.
#[derive(Clone)]
pub struct EnvironmentSettings {
    /// For one run of one test.
    pub time_limit: Duration,
    /// The user's working tree.
    pub repository: PathBuf,
    /// Variables that only a fetch sees.
    pub fetch_env: Vec<(String, String)>,
    /// The same for files, by their paths in the home folder.
    pub fetch_files: Vec<(PathBuf, Vec<u8>)>,
    /// What both sides get from the working tree, though git does not have it.
    pub included: Vec<RepoPath>,
    /// More files for both sides' copies, by their paths from the root.
    pub added_files: Vec<(PathBuf, Vec<u8>)>,
    /// Files that the caller's own tests load in the sandbox, by their names. They lie beside the runners' harness.
    pub harness: &'static [(&'static str, &'static str)],
    /// For an old change, a day soon after it. A fetch may prefer the releases that there were then.
    pub as_of: Option<String>,
    /// Whether a fetch is steered by settings that no base vouches for.
    pub has_no_base: bool,
}

/// Collects the projects of one side, each with its toolchain, and then builds that side's `TestEnvironment`.
pub struct EnvironmentBuilder {
    pub(super) sandbox: Sandbox,
    pub(super) cache: Arc<Cache>,
    pub(super) settings: EnvironmentSettings,
    scratch: PathBuf,
    /// Each with the name of its downloads.
    projects: Vec<(Project, ProgramSource, String)>,
}

impl EnvironmentBuilder {
    /// `scratch` is a private folder that the caller removes afterwards.
    pub fn new(sandbox: &Sandbox, cache: Arc<Cache>, scratch: &Path, settings: EnvironmentSettings) -> Self {
        Self { sandbox: sandbox.clone(), cache, settings, scratch: scratch.to_owned(), projects: Vec::new() }
    }

    /// Finds the project's toolchain, without which no environment takes it. Returns what the report should say of that.
    /// `other` is the side that `tree` is compared with.
    pub async fn add_project(
        &mut self,
        project: &Project,
        [tree, other]: [&Tree; 2],
        progress: &dyn Fn(ImageDownload),
    ) -> Result<Option<String>, Error> {
        let (programs, note) = self.sandbox.programs_for(project, [tree, other], progress).await?;
        let downloads = self.downloads(project, &programs, tree);
        self.projects.push((project.clone(), programs, downloads));
        Ok(note)
    }

    /// An environment with a copy of `snapshot`. It shares nothing writable with any other.
    pub async fn build(self: &Arc<Self>, name: &str, snapshot: Tree) -> Result<TestEnvironment, Error> {
        let dir = self.scratch.join(name);
        let folder = |part: &str| Folder::create_for(dir.join(part), self.sandbox.job_owner());
        let (copy, build, out, harness) = (folder("repo")?, folder("build")?, folder("out")?, folder("harness")?);
        let (home, cargo) = (folder("home")?, folder("cargo")?);
        let files = ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.spec().harness).chain(COMMON_HARNESS);
        files.chain(self.settings.harness).try_for_each(|(name, content)| harness.write(name, content))?;
        cargo.write("config.toml", include_str!("../../harness/cargo.toml"))?;
        self.settings.fetch_files.iter().try_for_each(|(path, content)| home.write(path, content))?;
        self.settings.added_files.iter().try_for_each(|(path, content)| copy.write(path, content))?;
        for path in &self.settings.included {
            copy.copy_tree_from(&*Folder::create(&self.settings.repository)?, path.as_std_path())?;
        }
        let online_env = [common_env(inside::HOME), network_settings(&home)?, self.settings.fetch_env.clone()].concat();

        let mut plans = Vec::new();
        for (project, programs, downloads) in &self.projects {
            programs.toolchains().iter().try_for_each(|toolchain| toolchain.write_alias(&harness))?;
            let downloads =
                Folder::create_for(self.cache.entry(CacheSection::Downloads, downloads), self.sandbox.job_owner())?;
            let mut offline = SandboxLayout { env: common_env("/tmp"), ..Default::default() };
            offline.mounts = vec![
                Mount::new(copy.path(), inside::REPO, true, MountSync::BothWays),
                Mount::new(build.path(), inside::BUILD, true, MountSync::Never),
                Mount::new(out.path(), inside::OUT, true, MountSync::BothWays),
                Mount::new(harness.path(), inside::HARNESS, false, MountSync::BothWays),
                Mount::new(cargo.path(), "/breaker/.cargo", false, MountSync::BothWays),
            ];
            let mut online = SandboxLayout { env: online_env.clone(), network: true, ..offline.clone() };
            offline.mounts.push(Mount::new(downloads.path(), inside::DOWNLOADS, false, MountSync::Persistent));
            online.mounts.push(Mount::new(downloads.path(), inside::DOWNLOADS, true, MountSync::Persistent));
            online.mounts.push(Mount::new(home.path(), inside::HOME, true, MountSync::BothWays));
            plans.push((project, programs, self.with_neighbours(programs), [offline, online], downloads));
        }
        let layouts = plans.iter().flat_map(|(_, _, all, layouts, _)| layouts.clone().map(|layout| (layout, all)));
        let instances = self.sandbox.open(layouts).into_iter().tuples();
        let mut states = Vec::new();
        for ((project, programs, _, [layout, _], downloads), (offline, online)) in plans.into_iter().zip(instances) {
            let (programs, (fetched, hooks, prepared)) = (programs.clone(), Default::default());
            let state = ProjectState { offline, online, layout, programs, downloads, fetched, hooks, prepared };
            states.push((project.clone(), state));
        }
        let backups = Folder::create(dir.join("spares"))?;
        Ok(TestEnvironment {
            checkout: in_background(move || Checkout::create(snapshot, copy, backups)).await?,
            states: states.into_iter().collect(),
            builder: self.clone(),
            dir,
            build,
            out,
            done: Default::default(),
            hooks_run: Default::default(),
            failed_hooks: Default::default(),
        })
    }

    /// What one repository fetched with its credentials, its own code or an image's programs is kept from every other.
    fn downloads(&self, project: &Project, programs: &ProgramSource, tree: &Tree) -> String {
        let EnvironmentSettings { repository, fetch_env, fetch_files, has_no_base, .. } = &self.settings;
        let is_private = !fetch_env.is_empty()
            || !fetch_files.is_empty()
            || *has_no_base
            || project.ecosystem().fetch_runs_the_manifest(tree, project.dir());
        let image = if let ProgramSource::Image { name, .. } = programs { Some(name) } else { None };
        match (is_private.then_some((repository, has_no_base)), image) {
            (None, None) => format!("public-{}", project.language()),
            owner => cache::key(&(owner, project.language())),
        }
    }

    /// A project's build may call on another language of the same change.
    fn with_neighbours(&self, own: &ProgramSource) -> ProgramSource {
        let ProgramSource::Host(own) = own else { return own.clone() };
        let others = self.projects.iter().flat_map(|(_, programs, _)| programs.toolchains());
        ProgramSource::Host(own.iter().chain(others).cloned().collect())
    }
}

fn common_env(home: &str) -> Env {
    env([("LANG", "C.UTF-8"), ("TZ", "UTC"), ("CI", "true"), ("HOME", home)])
}
