//! The pre-merge gate, against a stand-in for GitHub.

mod accepted_values;
mod accepting;
mod action;
mod ancestry;
mod critical_paths;
mod forks;
mod globs;
mod line_comments;
mod posting;
mod questions;
mod runner;
mod shards;

use crate::support::{Forge, Repo};

const MARKER: &str = "<!-- breaker-review -->";
const VERIFY: &str = "--no-probes --candidates ../candidates.json";

/// The options with which the `regression` fixture is blocked.
fn blocking(repo: &Repo) -> String {
    format!("{VERIFY} --judge {}", repo.judge("defect", "high"))
}

/// Its record in `../run` can be resumed, and so posted, many times over without a sandbox.
async fn blocked_pull_request() -> Forge {
    let forge = Forge::with_pull_request_42().await;
    forge.breaker(&format!("42 {} --out ../run", blocking(&forge.repo))).exits(1);
    forge
}

fn copy(repo: &Repo, from: &str, to: &str) {
    assert!(repo.program("cp").args(["-a", from, to]).status().unwrap().success());
}
