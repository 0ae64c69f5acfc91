//! The host's own compilers and interpreters, lent read-only to the sandbox.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use crate::Error;

#[derive(Debug, Clone, serde::Serialize)]
pub(crate) struct Toolchain {
    executable: PathBuf,
    /// Changes when it is upgraded in place.
    modified: Option<SystemTime>,
    /// The folder to put on `PATH`.
    pub bin: PathBuf,
    pub mounts: Vec<PathBuf>,
}

impl Toolchain {
    /// Asks `program` where it really is, since what is on `PATH` is often a version manager's shim.
    /// `arguments` make it print a path, and `to_executable` leads from there to the executable.
    pub(crate) fn locate(
        program: &'static str,
        arguments: &[&str],
        to_executable: Option<&str>,
    ) -> Result<Self, Error> {
        let unusable = |problem: String| Error::Toolchain { program, problem };
        let shim = which::which(program).map_err(|_| unusable("it is not on PATH".to_owned()))?;
        // Away from the repository, whose files could choose the program that a shim runs.
        let output = Command::new(shim).args(arguments).current_dir("/").output();
        let output = output.map_err(|error| unusable(error.to_string()))?;
        if !output.status.success() {
            return Err(unusable(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
        }
        let mut executable = PathBuf::from(String::from_utf8_lossy(&output.stdout).trim());
        executable.extend(to_executable);
        let executable = executable.canonicalize().map_err(|error| unusable(error.to_string()))?;
        Ok(Self::around(&executable, std::env::home_dir().as_deref()))
    }

    fn around(executable: &Path, home: Option<&Path>) -> Self {
        let bin = executable.parent().unwrap_or(executable);
        let prefix = bin.parent().unwrap_or(bin);
        // `~/bin` and `~/.local` hold much besides the toolchain.
        let personal = home.is_some_and(|home| home.join(".local").starts_with(prefix));
        let mounts = if executable.starts_with("/usr") {
            Vec::new()
        } else if personal {
            vec![executable.to_owned()]
        } else {
            [bin.to_owned()]
                .into_iter()
                .chain(["lib", "lib64", "libexec", "include"].map(|part| prefix.join(part)))
                .collect()
        };
        let modified = executable.metadata().and_then(|metadata| metadata.modified()).ok();
        Self { executable: executable.to_owned(), modified, bin: bin.to_owned(), mounts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mounts(executable: &str) -> Vec<PathBuf> {
        Toolchain::around(Path::new(executable), Some(Path::new("/home/ann"))).mounts
    }

    #[test]
    fn a_home_folder_is_never_lent() {
        for executable in ["/home/ann/bin/node", "/home/ann/.local/bin/node", "/home/ann/node"] {
            assert_eq!(mounts(executable), [Path::new(executable)]);
        }
        assert!(mounts("/home/ann/.nvm/v22/bin/node").contains(&"/home/ann/.nvm/v22/lib".into()));
    }
}
