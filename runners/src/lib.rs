//! Detects a project, prepares a sandbox, runs one test and says exactly what happened.
//!
//! This crate knows nothing of models, findings or git. It is internal to `breaker` and has no stable interface.
#![doc(hidden)]

mod adoption;
mod bench;
mod cache;
mod canary;
mod checkout;
mod colour;
mod ecosystem;
mod error;
mod folder;
mod language;
mod listing;
mod outcome;
mod project;
mod remedy;
mod runner;
mod sandbox;
mod settings;
mod shelf;
mod stack;
mod survey;
mod test;
mod test_command;
mod test_groups;
mod toolchain;
mod trace;
mod tree;
mod workflows;

pub use adoption::TestExport;
pub use bench::{
    BatchPass, CompilerCache, EnvironmentBuilder, EnvironmentSettings, GroupRun, GroupTimeLimits, SuiteRun,
    TestEnvironment, TestResult, WorkerTest,
};
pub use cache::{Cache, CacheSection};
pub use canary::{Canaries, ModuleLoad};
pub use ecosystem::is_manifest_or_lock;
pub use ecosystem::python::uses_pytest_django;
pub use error::Error;
pub use folder::Folder;
pub use language::{Language, is_test_path, is_test_setup};
pub use listing::{BlobReceiver, BlobStore, ListedFile};
pub use outcome::{Failure, FailureKind, Outcome, Place, Run, excerpt};
pub use project::{Arrangement, BuildSwitches, Project};
pub use remedy::Diagnosis;
pub use runner::BuildFailure;
pub use sandbox::{ImageDownload, Sandbox, SandboxChoice, serve_if_helper};
pub use settings::{ProjectOverrides, ProjectSettings};
pub use test::{OwnTest, RepoPath, Test};
pub use test_command::TestCommand;
pub use test_groups::TestGroup;
pub use trace::Trace;
pub use tree::{Tree, decode};
