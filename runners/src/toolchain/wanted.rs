//! The versions of a toolchain that a project can do with, where it pins none.

use itertools::Itertools;
use regex::regex;
use semver::Version;

use super::ToolchainSpec;
use super::range::{VersionRange, version_in};
use crate::files::{CiJob, Tree, workflows};

/// A job that runs none of these may publish or lint, and any version does for that.
const SIGNS_OF_TESTS: &[&str] = &["test", "tox", "nox"];

/// How a language numbers its releases.
#[derive(Clone, Copy)]
pub(crate) struct ReleaseScheme {
    /// What workflows call it, as in `python-version`.
    pub name: &'static str,
    /// The oldest that breaker's own harness works with.
    pub oldest: &'static str,
    /// One that is known to have an image. Every release is named by as many numbers as this one.
    pub known: &'static str,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct WantedVersions {
    pub required: VersionRange,
    /// Worth another toolchain of this machine's, but not the download of an image.
    pub preferred: VersionRange,
}

impl From<VersionRange> for WantedVersions {
    fn from(required: VersionRange) -> Self {
        Self { required, ..Default::default() }
    }
}

impl WantedVersions {
    /// Nothing older than the workflows test with, and if possible nothing newer.
    pub(crate) fn of_workflows(spec: &ToolchainSpec, tree: &Tree) -> Option<Self> {
        let releases = spec.releases?;
        let is_a_sign = |word: &String| SIGNS_OF_TESTS.iter().any(|sign| word.contains(sign));
        let jobs = workflows::jobs(tree).into_iter().filter(|job| job.commands().iter().flatten().any(is_a_sign));
        let tested = jobs.flat_map(|job| releases.named_in(&job));
        let (oldest, newest) = tested.minmax_by_key(|release| version_in(release)).into_option()?;
        Some(Self { required: VersionRange::at_least(oldest), preferred: VersionRange::parse(&format!("<={newest}"))? })
    }

    /// What suits the other side too, if anything does. With two versions, a test could fail for their differences,
    /// and the change would be blamed.
    pub(crate) fn shared_with(self, other: &Self) -> Self {
        let required = self.required.and(&other.required);
        if required.is_empty() { self } else { Self { required, preferred: self.preferred.and(&other.preferred) } }
    }

    /// The better first.
    pub(crate) fn ranges(&self) -> [VersionRange; 2] {
        [self.required.and(&self.preferred), self.required.clone()]
    }

    /// The tag of an official image that suits, however long ago the engine pulled it.
    pub(crate) fn tag(&self, releases: ReleaseScheme) -> Option<String> {
        let known = version_in(releases.known)?;
        self.ranges().iter().find_map(|range| {
            let range = range.and(&VersionRange::at_least(releases.oldest));
            let before = range.boundaries().map(|version| releases.before(&version));
            let starts = range.boundaries().chain(before).chain([known.clone()]);
            let tags = starts.cartesian_product(releases.parts()..=3).filter_map(|(start, parts)| {
                let numbers = [start.major, start.minor, start.patch];
                let filled = |rest| {
                    let [major, minor, patch] = [0, 1, 2].map(|part| if part < parts { numbers[part] } else { rest });
                    Version::new(major, minor, patch)
                };
                let suits = range.contains(&filled(0)) && range.contains(&filled(u64::MAX));
                suits.then(|| (releases.distance(&start, &known), parts, filled(0), numbers[..parts].iter().join(".")))
            });
            tags.min().map(|(.., tag)| tag)
        })
    }
}

impl ReleaseScheme {
    /// Orders releases by how little they differ from `usual`.
    pub(super) fn distance(self, version: &Version, usual: &Version) -> (u64, u64) {
        (version.major.abs_diff(usual.major), if self.parts() > 1 { version.minor.abs_diff(usual.minor) } else { 0 })
    }

    fn parts(self) -> usize {
        self.known.split('.').count()
    }

    fn before(self, version: &Version) -> Version {
        match self.parts() {
            1 => Version::new(version.major.saturating_sub(1), 0, 0),
            _ => Version::new(version.major, version.minor.saturating_sub(1), 0),
        }
    }

    /// The releases that a job sets up, or has the image of.
    fn named_in(self, job: &CiJob) -> Vec<String> {
        let numbers_pattern = regex!(r"^v?(\d+(?:\.\d+)*)");
        let images = ["image", "container"].into_iter().flat_map(|key| job.values(key));
        let tags = images
            .filter_map(|image| Some(image.rsplit('/').next()?.strip_prefix(self.name)?.strip_prefix(':')?.to_owned()));
        let written = job.values(&format!("{}-version", self.name)).into_iter().chain(tags);
        let resolved = written.flat_map(|text| match regex!(r"^\$\{*\s*(?:[\w-]+\.)*([\w-]+)").captures(&text) {
            Some(reference) => job.values(&reference[1]),
            None => text.lines().map(str::to_owned).collect(),
        });
        let release = |text: String| {
            let numbers = numbers_pattern.captures(&text)?.get(1)?.as_str().split('.').take(self.parts()).collect_vec();
            (numbers.len() == self.parts()).then(|| numbers.join("."))
        };
        resolved.filter_map(release).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    const PYTHON: ReleaseScheme = ReleaseScheme { name: "python", oldest: "3.9", known: "3.13" };
    const NODE: ReleaseScheme = ReleaseScheme { name: "node", oldest: "18", known: "24" };

    fn wanted(text: &str) -> WantedVersions {
        VersionRange::parse(text).unwrap().into()
    }

    #[test]
    fn the_image_is_the_suitable_one_nearest_to_a_known_release() {
        for (releases, text, tag) in [
            (PYTHON, ">=3.8", Some("3.13")),
            (PYTHON, ">=3.15", Some("3.15")),
            (PYTHON, ">=3.15.2", Some("3.15.2")),
            (PYTHON, ">=3.9, <3.12", Some("3.11")),
            (PYTHON, "<3.8", None),
            (NODE, "^20.19 || ^22.12", Some("22.12")),
            (NODE, ">25", Some("26")),
            (NODE, "18.x", Some("18")),
        ] {
            assert_eq!(wanted(text).tag(releases).as_deref(), tag, "{text}");
        }
    }

    #[test]
    fn both_sides_get_one_version_unless_none_suits_both() {
        let (old, new) = (wanted(">=3.9"), wanted(">=3.12"));
        let (base, head) = (old.clone().shared_with(&new).required, new.shared_with(&old).required);
        assert!(!base.contains(&Version::new(3, 11, 0)));
        assert_eq!(base.to_string(), head.to_string());
        assert_eq!(wanted("^18").shared_with(&wanted("^20")), wanted("^18"));
    }

    #[test]
    fn only_jobs_that_test_give_a_hint() {
        let hint = |path: &str, text: &str| {
            let (_scratch, tree) = scratch_folder(&[]);
            tree.write(path, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
            let spec = ToolchainSpec { releases: Some(PYTHON), ..ToolchainSpec::of("python3") };
            WantedVersions::of_workflows(&spec, &tree).map(|wanted| wanted.ranges()[0].to_string())
        };
        let workflow = "jobs:\n  publish:\n    steps: [{ with: { python-version: '3.9' } }, { run: twine upload }]\n  \
                        check:\n    strategy: { matrix: { py: ['3.13', 3.12, 3.x, pypy3.10] } }\n    \
                        steps: [{ with: { python-version: '${{ matrix.py }}' } }, { run: pytest }]\n";
        assert_eq!(hint(".github/workflows/ci.yml", workflow).unwrap(), "<=3.13 and >=3.12");
        assert_eq!(hint(".github/workflows/ci.yml", &workflow.replace("pytest", "ruff")), None);
        let gitlab = "unit:\n  image: python:3.10.4-slim\n  script: [tox]\n";
        assert_eq!(hint(".gitlab-ci.yml", gitlab).unwrap(), "<=3.10 and >=3.10");
    }
}
