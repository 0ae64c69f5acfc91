//! Sets of versions, as manifests write them.

use itertools::Itertools;
use regex::regex;
use semver::{Comparator, Version, VersionReq};

/// A change writes the text, and comparing two ranges takes the square of their length.
const MAX_TEXT_BYTES: usize = 300;

/// A version must match one choice from each list. With no lists, every version does.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct VersionRange(Vec<Vec<VersionReq>>);

impl VersionRange {
    /// Reads npm's notation, with the operators that Python adds to it. `None` if the text names no version.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let span_pattern = regex!(r"(\S+)\s+-\s+(\S+)");
        let limit_pattern = regex!(r"([<>!~^=]*)\s*v?(\d+(?:\.\d+){0,2})[\w.*+-]*");
        let text = span_pattern.replace_all(Some(text).filter(|text| text.len() <= MAX_TEXT_BYTES)?, ">=$1 <=$2");
        let (mut choices, mut lists) = (Vec::new(), Vec::new());
        for choice in text.split('|').filter(|choice| !choice.is_empty()) {
            let mut comparators = Vec::new();
            for (_, [operator, version]) in limit_pattern.captures_iter(choice).map(|limit| limit.extract()) {
                let operator = match operator {
                    "!=" => {
                        let around = ["<", ">"].iter().map(|side| format!("{side}{version}").parse().ok());
                        lists.push(around.collect::<Option<_>>()?);
                        continue;
                    }
                    "" | "==" | "===" => "=",
                    // Only the last number may grow.
                    "~=" if version.matches('.').count() < 2 => "^",
                    "~=" | "~>" => "~",
                    other => other,
                };
                comparators.push(format!("{operator}{version}").parse::<Comparator>().ok()?);
            }
            choices.push(VersionReq { comparators });
        }
        let range = Self([choices].into_iter().chain(lists).collect());
        range.bounds().next().is_some().then(|| range.clone())
    }

    pub(crate) fn at_least(version: impl std::fmt::Display) -> Self {
        Self::parse(&format!(">={version}")).unwrap_or_default()
    }

    pub(crate) fn and(&self, other: &Self) -> Self {
        Self(self.0.iter().chain(&other.0).unique().cloned().collect())
    }

    pub(crate) fn contains(&self, version: &Version) -> bool {
        self.0.iter().all(|choices| choices.iter().any(|choice| choice.matches(version)))
    }

    pub(crate) fn is_everything(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.boundaries().chain([Version::new(0, 0, 0)]).any(|version| self.contains(&version))
    }

    /// The versions that it names, and those just after them. Each stretch of the range starts at one of these.
    pub(crate) fn boundaries(&self) -> impl Iterator<Item = Version> {
        self.bounds().flat_map(|bound| {
            let (major, minor, patch) = (bound.major, bound.minor.unwrap_or(0), bound.patch.unwrap_or(0));
            let next = |number: u64| number.saturating_add(1);
            [(major, minor, patch), (major, minor, next(patch)), (major, next(minor), 0), (next(major), 0, 0)]
                .map(|(major, minor, patch)| Version::new(major, minor, patch))
        })
    }

    fn bounds(&self) -> impl Iterator<Item = &Comparator> {
        self.0.iter().flatten().flat_map(|choice| &choice.comparators)
    }
}

impl std::fmt::Display for VersionRange {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.0.iter().map(|choices| choices.iter().join(" or ")).sorted().join(" and "))
    }
}

/// The first version in a text such as `go version go1.22.3 linux/amd64`. Missing numbers are 0.
pub(crate) fn version_in(text: &str) -> Option<Version> {
    let found = regex!(r"(\d+)(?:\.(\d+))?(?:\.(\d+))?").captures(text)?;
    let [major, minor, patch] = [1, 2, 3].map(|part| found.get(part).map_or(Some(0), |it| it.as_str().parse().ok()));
    Some(Version::new(major?, minor?, patch?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_notation_is_read() {
        for (text, inside, outside) in [
            (">= 18", "22.1", "17.9"),
            ("^20.19.0 || >=v22.12.0", "20.19.5 23", "20.18 21 22.11"),
            (">=18 <21", "18 20.9", "21"),
            ("18.x || 20", "18.4 20.1", "19 21"),
            ("16 - 20", "16 20.9", "15 21"),
            ("~22.1", "22.1.5", "22.2"),
            (">=22.0.0-rc.1", "22", "1"),
            ("~=3.9", "3.13", "3.8 4"),
            ("~=3.9.1", "3.9.7", "3.10"),
            ("==3.12.*", "3.12.1", "3.11 3.13"),
            (">=2.7, !=3.0.*, !=3.11.*", "2.7 3.12", "3.0.1 3.11.7"),
        ] {
            let range = VersionRange::parse(text).unwrap();
            let has = |version| range.contains(&version_in(version).unwrap());
            assert!(inside.split(' ').all(has) && !outside.split(' ').any(has), "{text}");
        }
        for text in ["", "*", "latest", "=>3", ">=99999999999999999999", &"1 ".repeat(200)] {
            assert_eq!(VersionRange::parse(text), None, "{text}");
        }
    }

    #[test]
    fn ranges_may_have_nothing_in_common() {
        let both = |one, other| VersionRange::parse(one).unwrap().and(&VersionRange::parse(other).unwrap());
        assert!(both("^18", "^20").is_empty());
        assert!(!both(">18", "<20").is_empty() && !both("<18", "<20").is_empty());
    }
}
