//! Removes the containers of a breaker that has died.
//!
//! One that is running ends by itself. This is for one that was created and never started, which would stay for ever.

use std::collections::HashMap;

use bollard::query_parameters::ListContainersOptionsBuilder;
use nix::errno::Errno;
use nix::unistd::Pid;

use super::{Docker, container};

const MACHINE: &str = "breaker.machine";
const PROCESS: &str = "breaker.process";

pub(super) fn labels() -> HashMap<String, String> {
    [(MACHINE.to_owned(), machine()), (PROCESS.to_owned(), std::process::id().to_string())].into()
}

/// Where a process's id means what it means here. Several machines, and containers, can share one engine.
fn machine() -> String {
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{} {}", nix::unistd::gethostname().unwrap_or_default().display(), namespace.display())
}

impl Docker {
    pub(super) async fn remove_orphans(&self) {
        let filters = [("label", vec![format!("{MACHINE}={}", machine())])].into();
        let options = ListContainersOptionsBuilder::new().all(true).filters(&filters).build();
        for listed in self.client.list_containers(Some(options)).await.unwrap_or_default() {
            let owner = listed.labels.and_then(|labels| labels.get(PROCESS)?.parse().ok()).map(Pid::from_raw);
            if let Some(id) = listed.id
                && owner.is_some_and(|owner| nix::sys::signal::kill(owner, None) == Err(Errno::ESRCH))
            {
                container::remove(&self.client, &id).await;
            }
        }
    }
}
