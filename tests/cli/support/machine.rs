//! Parts of a machine that a test sets up for itself, and that go when they are dropped.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

#[track_caller]
pub(crate) fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

/// Whether it comes true within a minute.
pub(crate) fn soon(is_so: impl Fn() -> bool) -> bool {
    (0..1200).any(|_| {
        is_so() || {
            std::thread::sleep(Duration::from_millis(50));
            false
        }
    })
}

pub(crate) struct Server(pub Child);

impl Server {
    pub(crate) fn start(command: &mut Command, is_up: impl Fn() -> bool) -> Self {
        let server = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        assert!(soon(is_up), "{command:?} did not come up");
        server
    }

    /// Gives it time to tidy up.
    pub(crate) fn stop(mut self) {
        signal(&self.0, "TERM");
        self.0.wait().unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(crate) fn signal(process: &Child, name: &str) {
    succeeds(Command::new("sh").args(["-c", &format!("kill -{name} {}", process.id())]));
}

/// A small file system, in memory.
pub(crate) struct Disk(String);

impl Disk {
    pub(crate) fn at(folder: &str, size: &str) -> Self {
        std::fs::create_dir_all(folder).unwrap();
        succeeds(Command::new("mount").args(["-t", "tmpfs", "-o", &format!("size={size}"), "none", folder]));
        Self(folder.to_owned())
    }

    pub(crate) fn resize(&self, size: &str) {
        succeeds(Command::new("mount").args(["-o", &format!("remount,size={size}"), &self.0]));
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").args(["--lazy", &self.0]).status();
    }
}
