//! `cmd:COMMAND`: the user's own program, with the prompt on its input and the answer on its output.

use std::process::Stdio;
use std::sync::Arc;

use async_trait::async_trait;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::{Backend, Kind, MAX_ANSWER_BYTES, too_long};
use crate::{Failure, Request};

pub(super) const KIND: Kind = Kind {
    form: "cmd:COMMAND",
    parse: |command| {
        if command.is_empty() {
            Err("the command is missing".to_owned())
        } else {
            Ok(Arc::new(Command(command.to_owned())))
        }
    },
};

struct Command(String);

/// Ends the command and everything that it started, after a timeout or Ctrl-C as well.
struct ProcessGroup(Option<u32>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(id) = self.0 {
            let _ = killpg(Pid::from_raw(id as i32), Signal::SIGKILL);
        }
    }
}

#[async_trait]
impl Backend for Command {
    async fn ask(&self, request: &Request) -> Result<String, Failure> {
        let unavailable = |error: std::io::Error| Failure::Unavailable(error.to_string());
        let mut child = tokio::process::Command::new("sh")
            .args(["-c", &self.0])
            .env("BREAKER_ROLE", &request.role)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .map_err(unavailable)?;
        let _group = ProcessGroup(child.id());
        let stdin = child.stdin.take();
        let prompt = async {
            if let Some(mut stdin) = stdin {
                // A command may answer without reading.
                let _ = stdin.write_all(request.prompt.as_bytes()).await;
            }
            Ok(())
        };
        let ((), answer, errors) = tokio::try_join!(prompt, read(child.stdout.take()), read(child.stderr.take()))?;
        match child.wait().await.map_err(unavailable)? {
            status if status.success() => Ok(answer),
            status => {
                Err(Failure::Unavailable(format!("{status}: {}", errors.trim().lines().last().unwrap_or("no message"))))
            }
        }
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let read = pipe.take(MAX_ANSWER_BYTES as u64 + 1).read_to_end(&mut bytes).await;
        read.map_err(|error| Failure::Unavailable(error.to_string()))?;
    }
    if bytes.len() > MAX_ANSWER_BYTES { Err(too_long()) } else { Ok(String::from_utf8_lossy(&bytes).into_owned()) }
}

impl std::fmt::Display for Command {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "cmd:{}", self.0)
    }
}
