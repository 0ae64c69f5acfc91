//! Chooses among the versions of a toolchain that this machine has.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::regex;
use semver::Version;

use super::range::{VersionRange, version_in};
use super::wanted::WantedVersions;
use super::{Toolchain, ToolchainSpec, expand};

pub(crate) struct InstalledToolchains<'a> {
    pub spec: &'a ToolchainSpec,
    /// The one on `PATH`.
    pub usual: Option<&'a Toolchain>,
    pub home: Option<PathBuf>,
}

impl InstalledToolchains<'_> {
    pub(crate) fn pinned(&self, pin: &str) -> Option<Toolchain> {
        let is_it = |usual: &&Toolchain| usual.version(self.spec).split_whitespace().any(|word| is_version(word, pin));
        self.usual.filter(is_it).cloned().or_else(|| {
            let others = self.others(|name| is_version(name, pin));
            others.into_iter().max_by_key(|(version, _)| version.clone()).map(|(_, toolchain)| toolchain)
        })
    }

    /// The usual one if it suits, else the suitable one that differs least from it.
    pub(crate) fn best_for(&self, wanted: &WantedVersions) -> Option<Toolchain> {
        let Some(releases) = self.spec.releases.filter(|_| !wanted.ranges()[0].is_everything()) else {
            return self.usual.cloned();
        };
        let usual = self.usual.and_then(|usual| version_in(&usual.version(self.spec)));
        let near = usual.clone().or(version_in(releases.known))?;
        wanted.ranges().iter().find_map(|range| {
            if usual.as_ref().is_some_and(|version| range.contains(version)) {
                return self.usual.cloned();
            }
            let range = range.and(&VersionRange::at_least(releases.oldest));
            let others = self.others(|name| regex!(r"^\d[\d.]*(-.*|\.linux.*)?$").is_match(bare(name))).into_iter();
            let suitable = others.filter(|(version, _)| range.contains(version));
            let best =
                suitable.min_by_key(|(version, _)| (releases.distance(version, &near), Reverse(version.clone())));
            best.map(|(_, toolchain)| toolchain)
        })
    }

    /// Those that work, in the spec's places or beside the usual one. Each is run, so only a fitting name counts.
    fn others(&self, is_fitting: impl Fn(&str) -> bool) -> Vec<(Version, Toolchain)> {
        let (bin, home) = (self.usual.map(|usual| usual.bin.as_path()), self.home.as_deref());
        let beside = bin.and_then(|bin| Some(bin.parent()?.parent()?.join("*/bin").join(self.spec.program)));
        let places = self.spec.other_versions.iter().filter_map(|pattern| ToolchainSpec::place(pattern, bin, home));
        let found = beside.into_iter().chain(places).flat_map(|pattern| expand(&pattern));
        let executables = found.filter(|(name, _)| is_fitting(name)).filter_map(|(_, path)| path.canonicalize().ok());
        let toolchains = executables.unique().map(|executable| {
            let mut toolchain = Toolchain::around(&executable, home).with_settings_of(self.spec);
            // The system's folder comes last on `PATH`, and in any folder the usual name may be another version's.
            let is_found = toolchain.bin != Path::new("/usr/bin")
                && toolchain.bin.join(self.spec.program).canonicalize().is_ok_and(|found| found == executable);
            toolchain.alias = (!is_found).then_some(self.spec.program);
            toolchain
        });
        toolchains.filter_map(|toolchain| Some((version_in(&toolchain.version(self.spec))?, toolchain))).collect()
    }
}

fn bare(name: &str) -> &str {
    name.trim_start_matches("cpython-").trim_start_matches('v')
}

fn is_version(name: &str, pin: &str) -> bool {
    bare(name).strip_prefix(pin).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Folder;
    use crate::toolchain::wanted::ReleaseScheme;

    /// The path of the chosen program, and the name that it needs.
    fn chosen(choose: impl Fn(&InstalledToolchains) -> Option<Toolchain>) -> Option<(String, Option<&'static str>)> {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let folder = Folder::create(&root).unwrap();
        // A shell writes them: a file that this process has open while another test forks cannot be run.
        for (path, version) in [
            ("all/3.11.7/bin/py3", "3.11.7"),
            ("all/3.11.7/bin/py3.15", "3.15.0"),
            ("all/3.8.1/bin/py3", "3.8.1"),
            ("all/3.10.2/bin/py3", "3.10.2"),
            ("all/3.12.9/bin/py3", "3.12.9"),
            ("all/3.12.10/bin/py3", "3.12.10"),
            ("all/3.120.0/bin/py3", "3.120.0"),
            ("all/stray/bin/py3", "3.200.0"),
            ("home/.manager/v3.13.0/bin/py3", "3.13.0"),
        ] {
            folder.create_dirs(Path::new(path).parent().unwrap()).unwrap();
            let write = format!("printf '#!/bin/sh\\necho Py {version}' >{path}; chmod +x {path}");
            std::process::Command::new("sh").args(["-c", &write]).current_dir(&root).status().unwrap();
        }
        let spec = ToolchainSpec {
            other_versions: &["./py*", "~/.manager/*/bin/py3"],
            releases: Some(ReleaseScheme { name: "py", oldest: "3.9", known: "3.13" }),
            ..ToolchainSpec::of("py3")
        };
        let usual = Toolchain::around(&root.join("all/3.11.7/bin/py3"), None);
        let toolchain =
            choose(&InstalledToolchains { spec: &spec, usual: Some(&usual), home: Some(root.join("home")) })?;
        Some((toolchain.executable.strip_prefix(&root).unwrap().display().to_string(), toolchain.alias))
    }

    fn best_for(required: &str, preferred: &str) -> Option<(String, Option<&'static str>)> {
        let [required, preferred] = [required, preferred].map(|text| VersionRange::parse(text).unwrap_or_default());
        let wanted = WantedVersions { required, preferred };
        chosen(|installed| installed.best_for(&wanted))
    }

    #[test]
    fn a_pinned_version_is_found_beside_the_usual_one() {
        assert_eq!(chosen(|installed| installed.pinned("3.12")).unwrap().0, "all/3.12.10/bin/py3");
        assert_eq!(chosen(|installed| installed.pinned("3.1")), None);
    }

    #[test]
    fn the_usual_version_is_kept_if_it_suits_and_else_the_nearest_is_taken() {
        for (required, preferred, path) in [
            (">=3.8", "", "all/3.11.7/bin/py3"),
            (">=3.12", "", "all/3.12.10/bin/py3"),
            (">=3.13", "", "home/.manager/v3.13.0/bin/py3"),
            (">=3.8", "<=3.10", "all/3.10.2/bin/py3"),
            (">=3.8", "<=3.8", "all/3.11.7/bin/py3"),
        ] {
            assert_eq!(best_for(required, preferred), Some((path.to_owned(), None)), "{required} {preferred}");
        }
        assert_eq!(best_for(">=3.14", ""), Some(("all/3.11.7/bin/py3.15".to_owned(), Some("py3"))));
        assert_eq!([best_for("<3.9", ""), best_for(">=3.200", "")], [None, None]);
    }
}
