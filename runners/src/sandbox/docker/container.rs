//! One container, and the jobs that are executed in it.

use std::collections::HashMap;
use std::io::Write;
use std::time::{Duration, Instant};

use bollard::container::{AttachContainerResults, LogOutput};
use bollard::exec::StartExecResults;
use bollard::models::{ContainerCreateBody, ExecConfig, HostConfig, HostConfigLogConfig, Mount, MountType};
use bollard::query_parameters::{
    AttachContainerOptionsBuilder, ListContainersOptionsBuilder, RemoveContainerOptionsBuilder,
};
use futures_util::TryStreamExt;
use nix::errno::Errno;
use nix::unistd::Pid;

use super::{Docker, cannot_limit, engine_failed, image};
use crate::outcome::Error;
use crate::sandbox::{
    FinishedJob, JobEnding, MEMORY_LIMIT_BYTES, OUTPUT_LIMIT_BYTES, PROCESS_LIMIT, SandboxJob, SandboxLayout,
    TMPFS_OPTIONS,
};

/// The container's own processes belong to another user than its jobs, which therefore cannot signal them.
const MAIN_USER: &str = "65533:65533";

/// Labels that say whose a container is.
const MACHINE: &str = "breaker.machine";
const PROCESS: &str = "breaker.process";

pub(super) struct Container {
    pub client: bollard::Docker,
    pub id: String,
    pub job_user: String,
    /// The container's main process reads this connection. However breaker ends, even by `kill -9`, the connection
    /// closes, the process exits and the engine removes the container.
    _stdin: std::sync::Mutex<AttachContainerResults>,
}

impl Container {
    pub(super) async fn start(docker: &Docker, configuration: ContainerCreateBody) -> Result<Self, Error> {
        let client = docker.client.clone();
        let created = client.create_container(None, configuration).await.map_err(engine_failed)?;
        let attach = AttachContainerOptionsBuilder::new().stdin(true).stdout(true).stream(true).build();
        let stdin = client.attach_container(&created.id, Some(attach)).await.map_err(engine_failed)?;
        let container = Self { client, id: created.id, job_user: docker.job_user(), _stdin: stdin.into() };
        match container.launch().await {
            Ok(()) => Ok(container),
            Err(error) => {
                container.remove().await;
                Err(error)
            }
        }
    }

    async fn launch(&self) -> Result<(), Error> {
        check_limits(&self.client, &self.id).await?;
        self.client.start_container(&self.id, None).await.map_err(engine_failed)
    }

    pub(super) async fn execute(&self, job: &SandboxJob) -> Result<FinishedJob, Error> {
        let config = ExecConfig {
            cmd: Some(argv!["sh", "-c", include_str!("job.sh"), "sh", job.argv]),
            env: Some(assignments(&job.env)),
            working_dir: Some(job.dir.to_string()),
            user: Some(self.job_user.clone()),
            ..Default::default()
        };
        let started = Instant::now();
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let ending =
            tokio::time::timeout(job.time_limit, self.follow(config, &mut stdout, &mut stderr, OUTPUT_LIMIT_BYTES))
                .await;
        let duration = started.elapsed();
        // A job that was cut off by the engine going away must not look like a test that crashed or hung.
        let state = self.client.inspect_container(&self.id, None).await.map_err(engine_failed)?.state;
        if state.and_then(|state| state.running) != Some(true) {
            return Err(engine_failed("the container was stopped from outside"));
        }
        Ok(FinishedJob::new(ending.unwrap_or(Ok(JobEnding::TimedOut))?, &stdout, &stderr, duration))
    }

    /// Runs a process until it ends, or has written more than `limit` bytes to one stream.
    pub(super) async fn follow(
        &self,
        config: ExecConfig,
        stdout: &mut (dyn Write + Send),
        stderr: &mut (dyn Write + Send),
        limit: usize,
    ) -> Result<JobEnding, Error> {
        let config = ExecConfig { attach_stdout: Some(true), attach_stderr: Some(true), ..config };
        let exec = &self.client.create_exec(&self.id, config).await.map_err(engine_failed)?.id;
        if let StartExecResults::Attached { mut output, .. } =
            self.client.start_exec(exec, None).await.map_err(engine_failed)?
        {
            let mut written = [0; 2];
            while let Some(chunk) = output.try_next().await.map_err(engine_failed)? {
                let (bytes, is_error): (&[u8], _) = (chunk.as_ref(), matches!(chunk, LogOutput::StdErr { .. }));
                if is_error { stderr.write_all(bytes) } else { stdout.write_all(bytes) }?;
                written[usize::from(is_error)] += bytes.len();
                if written.iter().any(|bytes| *bytes > limit) {
                    return Ok(JobEnding::TooMuchOutput);
                }
            }
        }
        // The output can end a moment before the engine has the exit status.
        loop {
            let state = self.client.inspect_exec(exec).await.map_err(engine_failed)?;
            match (state.running, state.exit_code) {
                (Some(false), Some(code)) => return Ok(JobEnding::Exited(code as i32)),
                _ => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    }

    /// `job.sh` asks the kernel, because older engines set `OOMKilled` only when the main process is the victim.
    pub(super) async fn ran_out_of_memory(&self) -> Result<bool, Error> {
        Ok(self.execute(&SandboxJob::doing_nothing()).await?.ending == JobEnding::Exited(137))
    }

    /// Failure is ignored, since its input closes here too.
    pub(super) async fn remove(self) {
        remove(&self.client, &self.id).await;
    }
}

/// An engine drops a limit that it cannot enforce and carries on.
pub(super) async fn check_limits(client: &bollard::Docker, id: &str) -> Result<(), Error> {
    let accepted = client.inspect_container(id, None).await.map_err(engine_failed)?.host_config.unwrap_or_default();
    for (what, limit) in [("memory", accepted.memory), ("processes", accepted.pids_limit)] {
        if limit.unwrap_or(0) <= 0 {
            return Err(cannot_limit(what));
        }
    }
    Ok(())
}

pub(super) async fn remove(client: &bollard::Docker, id: &str) {
    let _ = client.remove_container(id, Some(RemoveContainerOptionsBuilder::new().force(true).v(true).build())).await;
}

fn assignments(env: &[(String, String)]) -> Vec<String> {
    env.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

pub(super) fn bound(mount: &crate::sandbox::Mount) -> Mount {
    Mount {
        typ: Some(MountType::BIND),
        source: Some(mount.source.to_string_lossy().into_owned()),
        target: Some(mount.target.to_string_lossy().into_owned()),
        read_only: Some(!mount.writable),
        ..Default::default()
    }
}

/// `mounts` stand for the layout's.
pub(super) fn configuration(layout: &SandboxLayout, mounts: Vec<Mount>) -> ContainerCreateBody {
    let masks = layout.masked.iter().map(|folder| (folder.display().to_string(), "ro".to_owned()));
    // SELinux keeps a container from the host's files unless they are relabelled, and toolchains are not ours to relabel.
    let label = mounts.iter().any(|mount| mount.typ == Some(MountType::BIND)).then_some("label=disable");
    let host_config = HostConfig {
        mounts: Some(mounts),
        tmpfs: Some(
            masks.chain(["/tmp", "/dev/shm"].map(|path| (path.to_owned(), format!("exec,{TMPFS_OPTIONS}")))).collect(),
        ),
        readonly_rootfs: Some(true),
        // Only a fetch has the network, and the host's is the one that reaches the user's proxy and registries.
        network_mode: Some(if layout.network { "host" } else { "none" }.to_owned()),
        cap_drop: Some(vec!["ALL".to_owned()]),
        security_opt: Some(["no-new-privileges"].into_iter().chain(label).map(String::from).collect()),
        memory: Some(MEMORY_LIMIT_BYTES as i64),
        memory_swap: Some(MEMORY_LIMIT_BYTES as i64),
        pids_limit: Some(PROCESS_LIMIT as i64),
        init: Some(true),
        auto_remove: Some(true),
        log_config: Some(HostConfigLogConfig { typ: Some("none".to_owned()), config: None }),
        ..Default::default()
    };
    ContainerCreateBody {
        image: Some(layout.image.clone().unwrap_or_else(image::empty_image_name)),
        entrypoint: Some(vec!["cat".to_owned()]),
        cmd: Some(Vec::new()),
        user: Some(MAIN_USER.to_owned()),
        hostname: (!layout.network).then(|| "breaker".to_owned()),
        env: Some(assignments(&layout.env)),
        open_stdin: Some(true),
        stdin_once: Some(true),
        attach_stdin: Some(true),
        labels: Some(labels()),
        host_config: Some(host_config),
        ..Default::default()
    }
}

fn labels() -> HashMap<String, String> {
    [(MACHINE.to_owned(), machine()), (PROCESS.to_owned(), std::process::id().to_string())].into()
}

/// Where a process's id means what it means here. Several machines, and containers, can share one engine.
fn machine() -> String {
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{} {}", nix::unistd::gethostname().unwrap_or_default().display(), namespace.display())
}

impl Docker {
    /// Removes the containers of a breaker that has died. One that is running ends by itself, but one that was created
    /// and never started would stay for ever.
    pub(super) async fn remove_orphans(&self) {
        let filters = [("label", vec![format!("{MACHINE}={}", machine())])].into();
        let options = ListContainersOptionsBuilder::new().all(true).filters(&filters).build();
        for listed in self.client.list_containers(Some(options)).await.unwrap_or_default() {
            let owner = listed.labels.and_then(|labels| labels.get(PROCESS)?.parse().ok()).map(Pid::from_raw);
            if let Some(id) = listed.id
                && owner.is_some_and(|owner| nix::sys::signal::kill(owner, None) == Err(Errno::ESRCH))
            {
                remove(&self.client, &id).await;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selinux_is_left_on_unless_files_of_the_host_are_mounted() {
        let is_off = |kind| {
            let mounts = vec![Mount { typ: Some(kind), ..Default::default() }];
            let options = configuration(&SandboxLayout::default(), mounts).host_config.unwrap().security_opt.unwrap();
            options.contains(&"label=disable".to_owned())
        };
        assert!(is_off(MountType::BIND) && !is_off(MountType::VOLUME));
    }
}
