//! The one interface to both sandboxes. Every process that runs a change's code starts behind it.

mod disk;
mod docker;
mod job_times;
#[cfg(target_os = "linux")]
mod local;
mod system;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub use self::job_times::job_times;
#[cfg(target_os = "linux")]
pub use self::local::serve_if_helper;
pub(crate) use self::system::network_settings;
use crate::outcome::{Error, colour};
use crate::toolchain::{Toolchain, ToolchainSpec};
use crate::words::{Argv, Env};

/// Only the built-in sandbox has a helper.
#[cfg(not(target_os = "linux"))]
pub fn serve_if_helper() {}

/// Paths as a sandboxed process sees them. They are the same for head and base, so output cannot differ by a path.
pub(crate) mod inside {
    pub(crate) const REPO: &str = "/breaker/repo";
    pub(crate) const BUILD: &str = "/breaker/build";
    pub(crate) const DOWNLOADS: &str = "/breaker/downloads";
    /// Only a build of dependencies has it.
    pub(crate) const FETCHED: &str = "/breaker/fetched";
    pub(crate) const HARNESS: &str = "/breaker/harness";
    /// Only a fetch has it.
    pub(crate) const HOME: &str = "/breaker/home";
    pub(crate) const OUT: &str = "/breaker/out";
    pub(crate) const REPORT: &str = "/breaker/out/report.json";

    pub(crate) fn harness(name: &str) -> String {
        format!("{HARNESS}/{name}")
    }

    /// A path in the repository.
    pub(crate) fn repo(path: &camino::Utf8Path) -> camino::Utf8PathBuf {
        [REPO].into_iter().chain(path).collect()
    }
}

const MEMORY_LIMIT_BYTES: u64 = 4 << 30;
const PROCESS_LIMIT: u64 = 2048;
const OUTPUT_LIMIT_BYTES: usize = 16 << 20;
const TMPFS_OPTIONS: &str = "size=1g,mode=1777";
/// Whom sandboxed code runs as when breaker itself runs as root.
const NOBODY: u32 = 65534;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SandboxChoice {
    Auto,
    Docker,
    Local,
}

/// Where a project's compilers and interpreters come from.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub(crate) enum ProgramSource {
    /// The first on `PATH` first.
    Host(Vec<Toolchain>),
    Image {
        name: String,
        id: String,
        env: Env,
    },
}

impl ProgramSource {
    pub(crate) fn toolchains(&self) -> &[Toolchain] {
        match self {
            Self::Host(toolchains) => toolchains,
            Self::Image { .. } => &[],
        }
    }
}

/// How far the download of an image has come, in bytes.
pub struct ImageDownload<'a> {
    pub image: &'a str,
    pub done: u64,
    pub total: u64,
}

#[derive(Clone)]
pub struct Sandbox {
    engine: Arc<dyn Engine>,
    /// The image for every project, if the user named one.
    pub(crate) image: Option<String>,
}

impl Sandbox {
    /// Finds a sandbox that works. There is no falling back to the bare host.
    pub async fn connect(choice: SandboxChoice, image: Option<&str>) -> Result<Self, Error> {
        let engine: Arc<dyn Engine> = match choice {
            #[cfg(target_os = "linux")]
            SandboxChoice::Local => Arc::new(local::Local::connect().await?),
            #[cfg(not(target_os = "linux"))]
            SandboxChoice::Local => {
                let problem = "the built-in sandbox exists only on Linux".to_owned();
                return Err(Error::Sandbox { problem, remedy: "Start Docker, and leave out --sandbox local" });
            }
            _ => match docker::Docker::connect().await {
                Ok(docker) => Arc::new(docker),
                #[cfg(target_os = "linux")]
                Err(_) if choice == SandboxChoice::Auto && image.is_none() => Arc::new(local::Local::connect().await?),
                Err(error) => return Err(error),
            },
        };
        Ok(Self { engine, image: image.map(str::to_owned) })
    }

    /// `docker` or `local`.
    pub fn name(&self) -> &'static str {
        self.engine.name()
    }

    /// Whether the engine sees this machine's files, and so can mount its toolchains and its cache.
    pub fn shares_files(&self) -> bool {
        self.engine.shares_files()
    }

    /// `spec` says which variables an official image needs. The image is pulled if the engine lacks it.
    pub(crate) async fn programs_in_image(
        &self,
        name: &str,
        spec: &ToolchainSpec,
        progress: &dyn Fn(ImageDownload),
    ) -> Result<ProgramSource, Error> {
        let Image { id, env } = self.engine.obtain(name, progress).await?;
        Ok(ProgramSource::Image { name: name.to_owned(), id, env: spec.env_in(name, &env) })
    }

    /// The user that must own writable mounts, if it is not us.
    pub(crate) fn job_owner(&self) -> Option<u32> {
        nix::unistd::geteuid().is_root().then_some(NOBODY)
    }

    /// Instances that are opened together see each other's writes to a folder that they both mount.
    pub(crate) fn open<'a>(
        &self,
        plans: impl IntoIterator<Item = (SandboxLayout, &'a ProgramSource)>,
    ) -> Vec<Box<dyn SandboxInstance>> {
        let layouts = plans.into_iter().map(|(mut layout, programs)| {
            match programs {
                ProgramSource::Host(toolchains) => system::mount_host_programs(&mut layout, toolchains),
                ProgramSource::Image { id, env, .. } => {
                    layout.image = Some(id.clone());
                    layout.env.extend(env.iter().cloned());
                }
            }
            layout
        });
        let layouts: Vec<_> = layouts.collect();
        let instances = self.engine.open(layouts.clone()).into_iter().zip(&layouts);
        instances
            .map(|(instance, layout)| job_times::timed(disk::DiskWatchedSandbox::around(instance, layout)))
            .collect()
    }
}

#[async_trait(?Send)]
trait Engine: Send + Sync {
    fn name(&self) -> &'static str;
    fn shares_files(&self) -> bool;
    /// It is pulled if the engine lacks it.
    async fn obtain(&self, image: &str, progress: &dyn Fn(ImageDownload)) -> Result<Image, Error>;
    fn open(&self, layouts: Vec<SandboxLayout>) -> Vec<Box<dyn SandboxInstance>>;
}

struct Image {
    id: String,
    /// Each as `NAME=VALUE`.
    env: Vec<String>,
}

/// A place to run jobs, one at a time. Nothing but its writable mounts lasts from one job to the next, and no
/// process outlives its job, or breaker.
#[async_trait]
pub(crate) trait SandboxInstance: Send + Sync {
    async fn run(&mut self, job: &SandboxJob) -> Result<FinishedJob, Error>;
    /// Waits until nothing of it is left. Dropping it has the same effect a moment later.
    async fn close(&mut self) {}
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SandboxLayout {
    pub mounts: Vec<Mount>,
    /// Folders in the mounts that are to look empty.
    pub masked: Vec<PathBuf>,
    pub env: Env,
    pub network: bool,
    /// `None` for an empty root, which the mounts fill.
    pub image: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub writable: bool,
    pub sync: MountSync,
}

impl Mount {
    pub(crate) fn new(source: impl Into<PathBuf>, target: impl Into<PathBuf>, writable: bool, sync: MountSync) -> Self {
        Self { source: source.into(), target: target.into(), writable, sync }
    }
}

/// How an engine that cannot see a folder keeps the volume that stands for it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum MountSync {
    /// breaker reads or writes it between jobs.
    BothWays,
    /// Only jobs use it.
    Never,
    /// Only jobs use it, and it lasts between reviews.
    Persistent,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SandboxJob {
    pub argv: Argv,
    pub dir: Utf8PathBuf,
    pub env: Env,
    pub time_limit: Duration,
}

impl SandboxJob {
    /// One that shows whether jobs can run at all.
    fn doing_nothing() -> Self {
        Self { argv: argv!["true"], dir: "/".into(), env: Env::new(), time_limit: Duration::from_secs(30) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum JobEnding {
    /// As a shell gives it: 128 plus the signal for a process that was killed, 127 for one that is missing.
    Exited(i32),
    TimedOut,
    OutOfMemory,
    TooMuchOutput,
}

#[derive(Debug, Clone)]
pub(crate) struct FinishedJob {
    pub ending: JobEnding,
    pub stdout: String,
    pub stderr: String,
    pub duration: Duration,
}

impl FinishedJob {
    pub(crate) fn new(ending: JobEnding, stdout: &[u8], stderr: &[u8], duration: Duration) -> Self {
        let plain = |bytes| colour::stripped(&String::from_utf8_lossy(bytes));
        Self { ending, stdout: plain(stdout), stderr: plain(stderr), duration }
    }

    pub(crate) fn succeeded(&self) -> bool {
        self.ending == JobEnding::Exited(0)
    }

    pub(crate) fn output(&self) -> String {
        format!("{}\n{}", self.stdout.trim_end(), self.stderr)
    }

    /// The same, with how it ended.
    pub(crate) fn log(&self) -> String {
        format!("{}\n{}", self.output().trim(), self.ending)
    }
}

impl std::fmt::Display for JobEnding {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(out, "the process exited with status {code}"),
            Self::TimedOut => write!(out, "the process ran out of time"),
            Self::OutOfMemory => write!(out, "the process used more than {} GiB of memory", MEMORY_LIMIT_BYTES >> 30),
            Self::TooMuchOutput => write!(out, "the process printed more than {} MiB", OUTPUT_LIMIT_BYTES >> 20),
        }
    }
}
