//! The built-in sandbox, made of Linux namespaces. It needs nothing installed.
//!
//! Each job starts breaker's own executable again as a helper (see `helper`). The two talk over a socket on the
//! helper's standard input: one line with the request, one line with the ending. When the socket closes, the job dies.

mod helper;
mod privileges;
mod root;

use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::time::Instant;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::Notify;

pub use self::helper::serve_if_helper;
use super::{
    Engine, FinishedJob, Image, ImageDownload, JobEnding, OUTPUT_LIMIT_BYTES, SandboxInstance, SandboxJob,
    SandboxLayout, system,
};
use crate::outcome::Error;

#[derive(Serialize, Deserialize)]
struct JobRequest {
    layout: SandboxLayout,
    job: SandboxJob,
}

/// How the job ended, or why it could not start.
type JobReply = Result<JobEnding, String>;

pub(super) struct Local;

impl Local {
    /// Runs one job that does nothing, to learn whether the kernel allows the sandbox.
    pub(super) async fn connect() -> Result<Self, Error> {
        let mut layout = SandboxLayout::default();
        system::mount_host_programs(&mut layout, &[]);

        let finished = LocalInstance(layout).run(&SandboxJob::doing_nothing()).await?;
        if finished.succeeded() { Ok(Self) } else { Err(unusable(finished.output().trim())) }
    }
}

#[async_trait(?Send)]
impl Engine for Local {
    fn name(&self) -> &'static str {
        "local"
    }

    fn shares_files(&self) -> bool {
        true
    }

    async fn obtain(&self, image: &str, _: &dyn Fn(ImageDownload)) -> Result<Image, Error> {
        Err(Error::Sandbox {
            problem: format!("the built-in sandbox cannot run the image {image}"),
            remedy: "Start Docker and use --sandbox docker, or take `image` out of breaker.toml",
        })
    }

    fn open(&self, layouts: Vec<SandboxLayout>) -> Vec<Box<dyn SandboxInstance>> {
        let instance = |mut layout: SandboxLayout| -> Box<dyn SandboxInstance> {
            if layout.network {
                system::mount_host_paths(&mut layout, ["/etc/resolv.conf", "/etc/hosts"]);
            }
            Box::new(LocalInstance(layout))
        };
        layouts.into_iter().map(instance).collect()
    }
}

struct LocalInstance(SandboxLayout);

#[async_trait]
impl SandboxInstance for LocalInstance {
    async fn run(&mut self, job: &SandboxJob) -> Result<FinishedJob, Error> {
        let (socket, helpers_socket) = UnixStream::pair().map_err(unusable)?;
        let mut child = tokio::process::Command::from(helper::command(self.0.network))
            .stdin(OwnedFd::from(helpers_socket.into_std().map_err(unusable)?))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(unusable)?;
        let request = JobRequest { layout: self.0.clone(), job: job.clone() };
        let (started, flooded) = (Instant::now(), Notify::new());
        let ending = async {
            tokio::select! {
                ending = send_request(socket, &request) => ending,
                () = flooded.notified() => Ok(JobEnding::TooMuchOutput),
                () = tokio::time::sleep(job.time_limit) => Ok(JobEnding::TimedOut),
            }
        };
        let (ending, stdout, stderr) =
            tokio::join!(ending, capture(child.stdout.take(), &flooded), capture(child.stderr.take(), &flooded));
        child.wait().await.map_err(unusable)?;
        Ok(FinishedJob::new(ending?, &stdout, &stderr, started.elapsed()))
    }
}

async fn send_request(mut socket: UnixStream, request: &JobRequest) -> Result<JobEnding, Error> {
    let request = serde_json::to_string(request).map_err(unusable)? + "\n";
    // A helper that fails early reads no request, and says why in its reply.
    let _ = socket.write_all(request.as_bytes()).await;
    let mut line = String::new();
    BufReader::new(socket).read_line(&mut line).await.map_err(unusable)?;
    serde_json::from_str::<JobReply>(&line).map_err(|_| unusable("its helper was killed"))?.map_err(unusable)
}

async fn capture(pipe: Option<impl AsyncRead + Unpin>, flooded: &Notify) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        let _ = (&mut pipe).take(OUTPUT_LIMIT_BYTES as u64 + 1).read_to_end(&mut bytes).await;
        if bytes.len() > OUTPUT_LIMIT_BYTES {
            flooded.notify_one();
            // Closing the pipe now would kill the writer in a way that looks like a crash.
            let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
        }
    }
    bytes
}

fn unusable(problem: impl std::fmt::Display) -> Error {
    Error::Sandbox {
        problem: format!("the built-in sandbox is not usable: {problem}"),
        remedy: "Start Docker, or allow user namespaces \
                 (on Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0)",
    }
}
