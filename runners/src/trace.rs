//! What the entry markers in `harness/` logged: `+N` on entering marked function N and `-N` on leaving it.
//!
//! Where the marker can tell, the path of the running test's file follows.

use std::collections::{BTreeMap, BTreeSet};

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_never_returned_is_unfinished() {
        let trace = Trace::parse("+0\n-0\n+2\n+2\n-2\nnoise\n");
        assert_eq!(trace, Trace { entered: [0, 2].into(), unfinished: [2].into() });
    }

    #[test]
    fn a_neighbour_gets_no_credit() {
        let trace = Trace::of_one_among_others("+0 /a b\n-0 /a b\n+1 /c\n-1 /c\n", "/a b").unwrap();
        assert_eq!(trace.entered, [0].into());
        assert_eq!(Trace::of_one_among_others("+0 /a\n+1\n", "/a"), None);
    }
}
