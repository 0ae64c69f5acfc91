//! Detects a project, prepares a sandbox, runs its tests and says exactly what happened.
//!
//! This crate knows nothing of models, findings or git. It is internal to `breaker` and has no stable interface.
//!
//! Each module uses only those before it: `words`, `files`, `outcome`, `toolchain`, `sandbox`, `runner`, `ecosystem`,
//! `languages`, `project`, `environment`.
#![doc(hidden)]

#[macro_use]
mod words;
#[macro_use]
mod ecosystem;
mod environment;
mod files;
mod languages;
mod outcome;
mod project;
mod runner;
mod sandbox;
mod toolchain;

pub use ecosystem::{Arrangement, BuildSwitches};
pub use environment::{
    BuildFailure, Canaries, CompilerCache, EnvironmentBuilder, EnvironmentSettings, GroupRun, GroupTimeLimits,
    ModuleLoad, SuiteRun, TestEnvironment, TestResult, TracedRun, WorkerTest,
};
pub use files::{
    BlobReceiver, BlobStore, Cache, CacheSection, Folder, Language, ListedFile, RepoPath, Tree, decode, is_test_path,
    is_test_setup,
};
pub use languages::{is_manifest_or_lock, uses_pytest_django};
pub use outcome::{Diagnosis, Error, Failure, FailureKind, Outcome, Place, Run, Trace, excerpt};
pub use project::{MigrationCommands, Project, ProjectOverrides, ProjectSettings, TestCommand, TestExport, named_like};
pub use runner::{OwnTest, Test, TestGroup};
pub use sandbox::{ImageDownload, Sandbox, SandboxChoice, job_times, serve_if_helper};
