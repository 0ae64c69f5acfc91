//! Runs a program that stands for a model: the prompt on its input, and nothing of it left afterwards.

use std::io::ErrorKind;
use std::process::{ExitStatus, Stdio};

use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::rejection::speaks_of_refusal;
use super::{MAX_ANSWER_BYTES, too_long};
use crate::failure::ModelFailure;

/// What any agent needs in order to find its login and reach its maker. One that ends in `_` is a prefix.
const COMMON_VARIABLES: &str = "HOME PATH USER LANG TMPDIR XDG_ DBUS_ HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_ \
    NODE_EXTRA_CA_CERTS";

pub(super) struct ProgramOutput {
    pub status: ExitStatus,
    pub stdout: String,
    stderr: String,
}

/// Leads a process group, and ends all of it when its input closes: once it is dropped, or however breaker dies.
fn watchdog() -> std::io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "read -r _; kill -s KILL 0"]).process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// An agent starts in an empty folder, so that the change cannot configure its own reviewer.
pub(super) struct AgentProgram {
    program: &'static str,
    /// Those that are its own.
    variables: &'static [&'static str],
    folder: TempDir,
}

impl AgentProgram {
    pub(super) fn new(program: &'static str, variables: &'static [&'static str]) -> Result<Self, ModelFailure> {
        Ok(Self { program, variables, folder: tempfile::tempdir().map_err(|error| unavailable(&error))? })
    }

    pub(super) fn command(&self) -> Command {
        let is_needed = |name: &str| {
            let mut known = COMMON_VARIABLES.split(' ').chain(self.variables.iter().copied());
            known.any(|known| name == known || known.ends_with('_') && name.starts_with(known))
        };
        let needed = std::env::vars_os().filter(|(name, _)| is_needed(&name.to_string_lossy().to_uppercase()));
        let mut command = Command::new(self.program);
        command.env_clear().envs(needed).current_dir(&self.folder);
        command
    }
}

pub(super) async fn run(command: &mut Command, input: &str) -> Result<ProgramOutput, ModelFailure> {
    let watchdog = watchdog().map_err(|error| unavailable(&error))?;
    command.process_group(watchdog.id().unwrap_or_default() as i32);
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| match error.kind() {
        ErrorKind::NotFound => ModelFailure::Unavailable(format!(
            "`{}` is not on PATH. Install it",
            command.as_std().get_program().display()
        )),
        _ => unavailable(&error),
    })?;
    let stdin = child.stdin.take();
    let write = async {
        if let Some(mut stdin) = stdin {
            // A program may answer without reading.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        Ok(())
    };
    let (stdout, stderr) = (read(child.stdout.take()), read(child.stderr.take()));
    let end = async {
        let status = child.wait().await.map_err(|error| unavailable(&error));
        // What it has left running would hold its output open.
        drop(watchdog);
        status
    };
    let ((), stdout, stderr, status) = tokio::try_join!(write, stdout, stderr, end)?;
    Ok(ProgramOutput { status, stdout, stderr })
}

impl ProgramOutput {
    pub(super) fn complaint(&self) -> ModelFailure {
        let is_error = |line: &&str| line.to_lowercase().starts_with("error");
        let line = self.stderr.lines().rfind(is_error).or(self.stderr.trim().lines().last());
        ModelFailure::Unavailable(format!("{}: {}", self.status, line.unwrap_or("no message")))
    }
}

/// An agent gives only words, and has done its own retrying. `login` is the command that logs it in.
pub(super) fn classify(message: &str, login: &str) -> ModelFailure {
    const TRANSIENT: &[&str] =
        &["429", "rate limit", "overloaded", "status 5", "error: 5", "connect", "timed out", "high demand"];
    let mentions = |words: &[&str]| words.iter().any(|word| message.to_lowercase().contains(word));
    // A refusal comes first, since its link and its request's id can hold any of the other words.
    if speaks_of_refusal(message) {
        ModelFailure::Refused(message.to_owned())
    } else if mentions(&["max_output_tokens", "output token maximum"]) {
        ModelFailure::cut_off()
    } else if mentions(&["usage limit", "hit your", "quota", "credit", "spend limit"]) {
        ModelFailure::Quota(message.to_owned())
    } else if mentions(&["log in", "login", "logged", "401", "unauthorized", "api key"]) {
        ModelFailure::Unavailable(format!("{message}. Log in with `{login}`"))
    } else if mentions(TRANSIENT) {
        ModelFailure::transient(message)
    } else {
        ModelFailure::Unavailable(message.to_owned())
    }
}

pub(super) fn unavailable(error: &std::io::Error) -> ModelFailure {
    ModelFailure::Unavailable(error.to_string())
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> Result<String, ModelFailure> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MAX_ANSWER_BYTES as u64 + 1).read_to_end(&mut bytes).await.map_err(|error| unavailable(&error))?;
    }
    if bytes.len() > MAX_ANSWER_BYTES { Err(too_long()) } else { Ok(String::from_utf8_lossy(&bytes).into_owned()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_or_a_cut_off_is_not_taken_for_trouble_with_the_login_or_the_network() {
        let incomplete = |reason: &str| format!("stream disconnected: Incomplete response returned, reason: {reason}");
        assert_eq!(classify(&incomplete("max_output_tokens"), "login"), ModelFailure::cut_off());
        for message in
            [incomplete("content_filter"), "Blocked under the Usage Policy. Request ID: req_a401b".to_owned()]
        {
            assert_eq!(classify(&message, "login"), ModelFailure::Refused(message));
        }
    }
}
