//! A git process whose output is read as it comes, so that too much of it can be refused before it is all there.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use super::complaint;
use crate::exit::Fatal;

pub(super) struct StreamedGitCommand {
    pub output: BufReader<ChildStdout>,
    git: Child,
    /// Not a pipe, which nobody would be emptying.
    errors: File,
    action: &'static str,
}

impl StreamedGitCommand {
    pub(super) fn start(command: &mut Command, action: &'static str) -> Result<Self, Fatal> {
        let mut start = || -> io::Result<Self> {
            let errors = tempfile::tempfile()?;
            let mut git = command.stdout(Stdio::piped()).stderr(errors.try_clone()?).spawn()?;
            Ok(Self { output: BufReader::new(git.stdout.take().expect("it is piped")), git, errors, action })
        };
        start().map_err(|error| Fatal::cannot(action, error))
    }

    pub(super) fn input(&mut self) -> io::Result<&mut ChildStdin> {
        self.git.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe.into())
    }

    /// Call it once all is read. Until then, the output may have been cut short.
    pub(super) fn finish(mut self) -> Result<(), Fatal> {
        let mut errors = Vec::new();
        match self.git.wait() {
            Ok(status) if status.success() => Ok(()),
            _ => {
                let _ = self.errors.rewind().and_then(|()| self.errors.read_to_end(&mut errors));
                Err(Fatal::cannot(self.action, complaint(&errors)))
            }
        }
    }
}

impl Drop for StreamedGitCommand {
    fn drop(&mut self) {
        let _ = self.git.kill().and_then(|()| self.git.wait());
    }
}
