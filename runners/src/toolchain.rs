//! The host's own compilers and interpreters, lent read-only to the sandbox.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use crate::Error;

/// What a toolchain needs beside its `bin` folder.
const PARTS: &[&str] =
    &["lib", "lib64", "libexec", "include", "share", "conf", "boot", "pkg", "src", "go.env", "VERSION"];

/// How to find a language's toolchain.
#[derive(Default)]
pub(crate) struct Kit {
    pub program: &'static str,
    /// Arguments that make it print where it really is, since what is on `PATH` is often a version manager's shim.
    pub whereabouts: &'static [&'static str],
    /// The way from what it prints to the executable.
    pub to_executable: Option<&'static str>,
    /// Its settings that live outside `/usr`. A name that ends in `*` is a prefix.
    pub system_paths: &'static [&'static str],
    /// The official image, with the tag to use where no version is pinned.
    pub image: Option<&'static str>,
}

#[derive(Debug, Clone, serde::Serialize)]
pub(crate) struct Toolchain {
    executable: PathBuf,
    /// Changes when it is upgraded in place.
    modified: Option<SystemTime>,
    /// The folder to put on `PATH`.
    pub bin: PathBuf,
    pub mounts: Vec<PathBuf>,
}

impl Kit {
    pub(crate) fn official_image(&self, pin: Option<&str>) -> Option<String> {
        let image = self.image?;
        match pin {
            None | Some("stable") => Some(image.to_owned()),
            Some(pin) => {
                pin.starts_with(char::is_numeric).then(|| format!("{}:{pin}", image.split(':').next().unwrap_or(image)))
            }
        }
    }
}

impl Toolchain {
    pub(crate) fn locate(kit: &Kit) -> Result<Self, Error> {
        let unusable = |problem: String| Error::Toolchain { program: kit.program, problem };
        let mut executable = which::which(kit.program).map_err(|_| unusable("it is not on PATH".to_owned()))?;
        if !kit.whereabouts.is_empty() {
            executable = ask(&executable, kit.whereabouts).map_err(unusable)?.into();
            executable.extend(kit.to_executable);
        }
        let executable = executable.canonicalize().map_err(|error| unusable(error.to_string()))?;
        let mut toolchain = Self::around(&executable, std::env::home_dir().as_deref());
        toolchain.mounts.extend(kit.system_paths.iter().flat_map(|pattern| expand(pattern)));
        Ok(toolchain)
    }

    pub(crate) fn of_program(program: &'static str) -> Result<Self, Error> {
        Self::locate(&Kit { program, ..Default::default() })
    }

    /// The first line that it prints of itself.
    pub(crate) fn version(&self) -> String {
        ask(&self.executable, &["--version"]).unwrap_or_default().lines().next().unwrap_or("another version").to_owned()
    }

    /// This toolchain if it is that version, else one beside it: version managers keep theirs side by side.
    pub(crate) fn at_version(&self, pin: &str) -> Option<Self> {
        if self.version().split_whitespace().any(|word| is_version(word, pin)) {
            return Some(self.clone());
        }
        // `python3.11` is called `python3` too, as it is in its neighbours.
        let program = Path::new("bin").join(self.executable.file_stem()?);
        let neighbours = self.bin.parent()?.parent()?.read_dir().ok()?.flatten();
        let pinned = neighbours.filter(|entry| is_version(&entry.file_name().to_string_lossy(), pin));
        let newest = pinned.filter_map(|entry| entry.path().join(&program).canonicalize().ok()).max()?;
        Some(Self::around(&newest, std::env::home_dir().as_deref()))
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
            [bin.to_owned()].into_iter().chain(PARTS.iter().map(|part| prefix.join(part))).collect()
        };
        let modified = executable.metadata().and_then(|metadata| metadata.modified()).ok();
        Self { executable: executable.to_owned(), modified, bin: bin.to_owned(), mounts }
    }
}

/// Away from the repository, whose files could choose the program that a shim runs.
fn ask(program: &Path, arguments: &[&str]) -> Result<String, String> {
    let output = Command::new(program).args(arguments).current_dir("/").output().map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

fn is_version(name: &str, pin: &str) -> bool {
    let rest = name.trim_start_matches("cpython-").trim_start_matches('v').strip_prefix(pin);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
}

fn expand(pattern: &str) -> Vec<PathBuf> {
    let Some(start) = pattern.strip_suffix('*') else { return vec![pattern.into()] };
    let entries = Path::new(start).parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.to_string_lossy().starts_with(start)).collect()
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

    #[test]
    fn a_pinned_version_is_found_beside_the_usual_one() {
        let scratch = tempfile::tempdir().unwrap();
        let versions = crate::Folder::create(scratch.path()).unwrap();
        for version in ["v20.1.0", "v22.3.0", "v220.0.0"] {
            versions.write(format!("{version}/bin/node"), "").unwrap();
        }
        let usual = Toolchain::around(&versions.path().join("v20.1.0/bin/node"), None);
        assert_eq!(usual.at_version("22").unwrap().bin, versions.path().join("v22.3.0/bin"));
        assert!(usual.at_version("2").is_none());
    }
}
