//! What the entry markers in `harness/` logged: `+N` on entering marked function N and `-N` on leaving it.
//!
//! Where the marker can tell, the path of the running test's file follows. In a run of the project's own
//! tests a tab and the test's name follow that, or a line of `@FILE<tab>NAME` says whose the next lines are.
//! The name `#N` stands for the Nth test that started.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// Functions are known by their markers' numbers until the caller gives them names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace<Function: Ord = usize> {
    pub entered: BTreeSet<Function>,
    /// The functions that were still running when the process ended: the only witness of where a hang or an abort
    /// happened. Markers stop logging after a thousand calls, so a test that loops by itself leaves none here.
    pub unfinished: BTreeSet<Function>,
}

impl Trace {
    pub fn named(&self, name: impl Fn(usize) -> Option<String>) -> Trace<String> {
        let names = |numbers: &BTreeSet<usize>| numbers.iter().filter_map(|number| name(*number)).collect();
        Trace { entered: names(&self.entered), unfinished: names(&self.unfinished) }
    }

    /// `None` unless every line says whose it is.
    pub(crate) fn of_one_among_others(log: &str, test_file: &str) -> Option<Self> {
        let lines: Vec<_> = log.lines().map(|line| line.split_once(' ')).collect::<Option<_>>()?;
        let own: Vec<_> = lines.into_iter().filter(|(_, file)| *file == test_file).map(|(entry, _)| entry).collect();
        Some(Self::parse(&own.join("\n")))
    }

    pub(crate) fn parse(log: &str) -> Self {
        let mut depths = BTreeMap::<usize, i64>::new();
        for (sign, number) in log.lines().filter_map(|line| line.split_at_checked(1)) {
            if let Ok(function) = number.split(' ').next().unwrap_or_default().parse() {
                *depths.entry(function).or_default() += if sign == "+" { 1 } else { -1 };
            }
        }
        Self {
            entered: depths.keys().copied().collect(),
            unfinished: depths.iter().filter(|(_, depth)| **depth > 0).map(|(function, _)| *function).collect(),
        }
    }
}

/// The markers that each of several tests passed.
#[derive(Default)]
pub(crate) struct MarkersByTest<'a> {
    /// By file and name. An empty file is any file, and an empty name is the time outside any test.
    known: BTreeMap<(&'a str, &'a str), Vec<usize>>,
    unknown: Vec<usize>,
    last: Option<(&'a str, &'a str)>,
}

impl<'a> MarkersByTest<'a> {
    pub(crate) fn parse(log: &'a str) -> Self {
        let (mut owners, mut running) = (Self::default(), None);
        let owner = |text: &'a str| text.split_once('\t').map_or((text, ""), |(file, name)| (file, name.trim()));
        for line in log.lines() {
            if let Some(next) = line.strip_prefix('@') {
                running = Some(owner(next));
            } else if let Some(entry) = line.strip_prefix('+') {
                let (number, own) =
                    entry.split_once(' ').map_or((entry, running), |(number, own)| (number, Some(owner(own))));
                owners.last = own;
                own.map_or(&mut owners.unknown, |own| owners.known.entry(own).or_default())
                    .extend(number.parse::<usize>());
            }
        }
        owners
    }

    /// What ran outside any test, such as an import, counts for each. What has no owner may be a failed test's.
    pub(crate) fn of(&self, file: &str, name: &str, takes_unknown: bool) -> Vec<usize> {
        let name = name.replace(['\r', '\n'], " ");
        let keys = ["", &*name].into_iter().cartesian_product([file, ""]);
        let own = keys.filter_map(|(name, file)| self.known.get(&(file, name)));
        takes_unknown.then_some(&self.unknown).into_iter().chain(own).flatten().copied().unique().collect()
    }

    /// The test that passed the last marker.
    pub(crate) fn last(&self) -> Option<(&'a str, &'a str)> {
        self.last.filter(|(_, name)| !name.is_empty())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.known.is_empty() && self.unknown.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_never_returned_is_unfinished() {
        let trace = Trace::parse("+0\n-0\n+2\n+2\n-2\nnoise\n");
        assert_eq!(trace, Trace { entered: [0, 2].into(), unfinished: [2].into() });
    }

    #[test]
    fn a_test_has_its_own_markers_and_those_from_outside_any_test() {
        let owners = MarkersByTest::parse("+9\n@\n+0\n@/a\tone\n+1\n-1\n@/a\ttwo\n+2\n+3 /b\tone\n+4 /a\t\n");
        assert_eq!(owners.of("/a", "one", false), [4, 0, 1]);
        assert_eq!(owners.of("/b", "one", true), [9, 0, 3]);
    }

    #[test]
    fn a_neighbour_gets_no_credit() {
        let trace = Trace::of_one_among_others("+0 /a b\n-0 /a b\n+1 /c\n-1 /c\n", "/a b").unwrap();
        assert_eq!(trace.entered, [0].into());
        assert_eq!(Trace::of_one_among_others("+0 /a\n+1\n", "/a"), None);
    }
}
