//! The host's own compilers and interpreters, mounted read-only in the sandbox.

mod choice;
mod range;
mod wanted;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use itertools::Itertools;

pub(crate) use self::choice::InstalledToolchains;
pub(crate) use self::range::VersionRange;
pub(crate) use self::wanted::{ReleaseScheme, WantedVersions};
use crate::files::{Folder, cache};
use crate::outcome::Error;
use crate::words::Env;

/// What a toolchain needs beside its `bin` folder.
const PARTS: &[&str] =
    &["lib", "lib64", "libexec", "include", "share", "conf", "boot", "pkg", "src", "go.env", "VERSION"];

/// How to find a language's toolchain.
pub(crate) struct ToolchainSpec {
    pub program: &'static str,
    /// Arguments that make it print where it really is, since what is on `PATH` is often a version manager's shim.
    pub locating_arguments: &'static [&'static str],
    /// The way from what it prints to the executable.
    pub to_executable: Option<&'static str>,
    /// What makes it print its version, if `--version` does not.
    pub version_argument: Option<&'static str>,
    /// What else it needs from outside `/usr`. `*` is the rest of a name, and `.` the executable's folder.
    pub system_paths: &'static [&'static str],
    /// The official image, with the tag to use where no version is pinned.
    pub image: Option<&'static str>,
    /// Variables to set in the official image, each with the image's own variable that has its value.
    pub image_env: &'static [(&'static str, &'static str)],
    /// Without this, only a pin chooses a version.
    pub releases: Option<ReleaseScheme>,
    /// Where the executables of other versions may be. `*` is the version, and `.` the usual one's folder.
    pub other_versions: &'static [&'static str],
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub(crate) struct Toolchain {
    executable: PathBuf,
    /// Changes when it is upgraded in place.
    modified: Option<SystemTime>,
    /// The folder to put on `PATH`.
    pub bin: PathBuf,
    pub mounts: Vec<PathBuf>,
    /// The name that it has to be given, as `python3.12` must be `python3`.
    alias: Option<&'static str>,
}

impl ToolchainSpec {
    pub(crate) const fn of(program: &'static str) -> Self {
        Self {
            program,
            locating_arguments: &[],
            to_executable: None,
            version_argument: None,
            system_paths: &[],
            image: None,
            image_env: &[],
            releases: None,
            other_versions: &[],
        }
    }

    /// What to set in the image called `name`, which sets `theirs`. Another image may have several toolchains.
    pub(crate) fn env_in(&self, name: &str, theirs: &[String]) -> Env {
        let repository = |image: &str| image.rsplit('/').next()?.split([':', '@']).next().map(str::to_owned);
        let value = |source: &str| theirs.iter().find_map(|entry| entry.strip_prefix(source)?.strip_prefix('='));
        let wanted = self.image_env.iter().filter(|_| self.image.and_then(repository) == repository(name));
        wanted.filter_map(|(variable, source)| Some((variable.to_string(), value(source)?.to_owned()))).collect()
    }

    /// A path in which `~` is the home folder, and `.` the folder of the toolchain's executable.
    fn place(pattern: &str, bin: Option<&Path>, home: Option<&Path>) -> Option<PathBuf> {
        match pattern.split_once('/') {
            Some(("~", rest)) => Some(home?.join(rest)),
            Some((".", rest)) => Some(bin?.join(rest)),
            _ => Some(pattern.into()),
        }
    }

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
    pub(crate) fn locate(spec: &ToolchainSpec) -> Result<Self, Error> {
        let unusable = |problem: String| Error::Toolchain { program: spec.program, problem };
        let mut executable = which::which(spec.program).map_err(|_| unusable("it is not on PATH".to_owned()))?;
        if !spec.locating_arguments.is_empty() {
            executable = ask(&executable, spec.locating_arguments).map_err(unusable)?.into();
            executable.extend(spec.to_executable);
        }
        let executable = executable.canonicalize().map_err(|error| unusable(error.to_string()))?;
        Ok(Self::around(&executable, std::env::home_dir().as_deref()).with_settings_of(spec))
    }

    pub(crate) fn of_program(program: &'static str) -> Result<Self, Error> {
        Self::locate(&ToolchainSpec::of(program))
    }

    /// The first line that it prints of itself.
    pub(crate) fn version(&self, spec: &ToolchainSpec) -> String {
        let printed = ask(&self.executable, &[spec.version_argument.unwrap_or("--version")]).unwrap_or_default();
        printed.lines().next().unwrap_or("another version").to_owned()
    }

    /// The folder in the harness that holds its alias.
    pub(crate) fn alias_folder(&self) -> Option<String> {
        self.alias.map(|_| format!("aliases/{}", &cache::key(&self.executable)[..8]))
    }

    /// It is a script, since a program that is started through a link may look for its library beside the link.
    pub(crate) fn write_alias(&self, harness: &Folder) -> std::io::Result<()> {
        let Some((folder, name)) = self.alias_folder().zip(self.alias) else { return Ok(()) };
        let script = format!("#!/bin/sh\nexec {} \"$@\"\n", shell_words::quote(&self.executable.to_string_lossy()));
        harness.write_from(&Path::new(&folder).join(name), script.as_bytes(), true).map(drop)
    }

    fn with_settings_of(mut self, spec: &ToolchainSpec) -> Self {
        let patterns =
            spec.system_paths.iter().filter_map(|pattern| ToolchainSpec::place(pattern, Some(&self.bin), None));
        let paths = patterns.flat_map(|pattern| expand(&pattern)).map(|(_, path)| path);
        let is_mounted =
            |path: &PathBuf| path.starts_with("/usr") || self.mounts.iter().any(|mounted| path.starts_with(mounted));
        self.mounts.extend(paths.filter(|path| !is_mounted(path)).collect_vec());
        self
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
        Self { executable: executable.to_owned(), modified, bin: bin.to_owned(), mounts, alias: None }
    }
}

/// Away from the repository, whose files could choose the program that a shim runs.
fn ask(program: &Path, arguments: &[&str]) -> Result<String, String> {
    let output = Command::new(program).args(arguments).current_dir("/").output().map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

/// The paths that a pattern may stand for, sorted, each after what the `*` is in it.
fn expand(pattern: &Path) -> Vec<(String, PathBuf)> {
    let pattern = &*pattern.to_string_lossy();
    let Some((start, end)) = pattern.rsplit_once('*') else { return vec![(String::new(), pattern.into())] };
    let (folder, prefix) = start.rsplit_once('/').unwrap_or_default();
    let entries = Path::new(&format!("{folder}/")).read_dir().into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_prefix(prefix)?.to_owned()));
    names.sorted().map(|name| (name.clone(), format!("{start}{name}{end}").into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Language;

    fn mounts(executable: &str) -> Vec<PathBuf> {
        Toolchain::around(Path::new(executable), Some(Path::new("/home/ann"))).mounts
    }

    #[test]
    fn an_sdk_in_the_home_folder_is_mounted_without_its_certificates() {
        let spec = &crate::languages::ecosystem_of(Language::CSharp).spec().toolchain;
        let (home, folder) = (Path::new("/home/ann"), Path::new("/home/ann/.dotnet"));
        let mounts = Toolchain::around(&folder.join("dotnet"), Some(home)).with_settings_of(spec).mounts;
        assert!(mounts.contains(&folder.join("sdk")));
        assert!(!mounts.iter().any(|mount| folder.join("corefx").starts_with(mount)));
    }

    #[test]
    fn only_the_official_image_is_told_which_toolchain_to_use() {
        let spec = &crate::languages::ecosystem_of(Language::Rust).spec().toolchain;
        let env = |name| spec.env_in(name, &["RUST_VERSION=1.90.0".to_owned()]);
        assert_eq!(env("mirror.test:5000/rust:1.90-slim"), [("RUSTUP_TOOLCHAIN".to_owned(), "1.90.0".to_owned())]);
        assert_eq!(env("ours/builder:1"), []);
    }

    #[test]
    fn a_home_folder_is_never_mounted() {
        for executable in ["/home/ann/bin/node", "/home/ann/.local/bin/node", "/home/ann/node"] {
            assert_eq!(mounts(executable), [Path::new(executable)]);
        }
        assert!(mounts("/home/ann/.nvm/v22/bin/node").contains(&"/home/ann/.nvm/v22/lib".into()));
    }
}
