//! What the Judge answers, and how findings with one root cause are brought together.

use breaker_change::Severity;
use breaker_models::keywords;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

keywords! {
    /// From the least to the most serious.
    pub enum Category { Noise, LowPriority, SpecUndefined, Defect }
}

keywords! {
    /// Of a fix.
    pub enum Cost {
        #[strum(serialize = "S")] Small,
        #[strum(serialize = "M")] Medium,
        #[strum(serialize = "L")] Large,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub category: Category,
    pub severity: Severity,
    pub cost: Cost,
    pub reason: String,
    /// The id of another finding with the same root cause.
    pub same_as: Option<String>,
}

impl Verdict {
    pub fn blocks(&self, fail_on: Severity) -> bool {
        self.category == Category::Defect && self.severity >= fail_on
    }
}

/// Findings with one root cause, by their positions. The first has the worst verdict, which is the group's.
#[derive(Debug, PartialEq)]
pub struct Group(pub Vec<usize>);

/// A `same_as` that names no judged finding is ignored.
pub fn group_by_cause(judged: &[(&str, &Verdict)]) -> Vec<Group> {
    let mut group_of: Vec<usize> = (0..judged.len()).collect();
    for (index, (_, verdict)) in judged.iter().enumerate() {
        if let Some(other) = judged.iter().position(|(id, _)| verdict.same_as.as_deref() == Some(id)) {
            let (from, to) = (group_of[index], group_of[other]);
            group_of.iter_mut().filter(|group| **group == from).for_each(|group| *group = to);
        }
    }
    let worst_first = |index: &usize| std::cmp::Reverse((judged[*index].1.category, judged[*index].1.severity));
    let members =
        |group: &usize| group_of.iter().positions(|other| other == group).sorted_by_key(worst_first).collect();
    group_of.iter().unique().map(|group| Group(members(group))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(category: Category, severity: Severity, same_as: Option<&str>) -> Verdict {
        Verdict { category, severity, cost: Cost::Small, reason: String::new(), same_as: same_as.map(str::to_owned) }
    }

    #[test]
    fn a_group_takes_its_worst_verdict_whichever_way_the_links_point() {
        let verdicts = [
            ("a", verdict(Category::Noise, Severity::Critical, Some("c"))),
            ("b", verdict(Category::Defect, Severity::Low, Some("nobody"))),
            ("c", verdict(Category::Defect, Severity::Medium, Some("a"))),
            ("d", verdict(Category::Defect, Severity::High, Some("c"))),
        ];
        let judged: Vec<_> = verdicts.iter().map(|(id, verdict)| (*id, verdict)).collect();
        assert_eq!(group_by_cause(&judged), [Group(vec![3, 2, 0]), Group(vec![1])]);
    }

    #[test]
    fn only_a_defect_at_or_above_the_threshold_blocks() {
        assert!(verdict(Category::Defect, Severity::Medium, None).blocks(Severity::Medium));
        assert!(!verdict(Category::Defect, Severity::Low, None).blocks(Severity::Medium));
        assert!(!verdict(Category::SpecUndefined, Severity::Critical, None).blocks(Severity::Low));
    }
}
