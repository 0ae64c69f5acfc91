//! What the Judge answers, and how findings with one root cause are brought together.

use breaker_change::{Severity, not_among};
use itertools::Itertools;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};

/// From the least to the most serious.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
#[schemars(extend("enum" = ["defect", "spec-undefined", "low-priority", "noise"]))]
pub enum VerdictCategory {
    Noise,
    LowPriority,
    SpecUndefined,
    Defect,
}

/// A few lines, a function or two, or a redesign.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(DeserializeFromStr, Display, EnumString, VariantNames)]
#[strum(ascii_case_insensitive, parse_err_ty = String, parse_err_fn = not_among::<Self>)]
pub enum FixCost {
    S,
    M,
    L,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = reason_first)]
pub struct Verdict {
    pub category: VerdictCategory,
    pub severity: Severity,
    pub cost: FixCost,
    pub reason: String,
    /// The id of another finding with the same root cause.
    pub same_as: Option<String>,
}

/// A model writes the fields in the schema's order, and should reason before it rules.
fn reason_first(schema: &mut Schema) {
    if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        *fields = std::mem::take(fields).into_iter().sorted_by_key(|(name, _)| name != "reason").collect();
    }
}

impl Verdict {
    pub fn blocks(&self, fail_on: Severity) -> bool {
        self.category == VerdictCategory::Defect && self.severity >= fail_on
    }
}

/// The positions of the findings with each root cause. The first has the worst verdict, which is the group's.
///
/// A `same_as` that names no judged finding is ignored.
pub fn group_by_cause(judged: &[(&str, &Verdict)]) -> Vec<Vec<usize>> {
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
    group_of.iter().unique().map(members).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(category: VerdictCategory, severity: Severity, same_as: Option<&str>) -> Verdict {
        Verdict { category, severity, cost: FixCost::S, reason: String::new(), same_as: same_as.map(str::to_owned) }
    }

    #[test]
    fn a_group_takes_its_worst_verdict_whichever_way_the_links_point() {
        let verdicts = [
            ("a", verdict(VerdictCategory::Noise, Severity::Critical, Some("c"))),
            ("b", verdict(VerdictCategory::Defect, Severity::Low, Some("nobody"))),
            ("c", verdict(VerdictCategory::Defect, Severity::Medium, Some("a"))),
            ("d", verdict(VerdictCategory::Defect, Severity::High, Some("c"))),
        ];
        let judged: Vec<_> = verdicts.iter().map(|(id, verdict)| (*id, verdict)).collect();
        assert_eq!(group_by_cause(&judged), [vec![3, 2, 0], vec![1]]);
    }

    #[test]
    fn the_judge_is_asked_for_its_reason_first_and_may_write_its_words_in_any_case() {
        assert_eq!(breaker_models::answer_schema::<Verdict>()["required"][0], "reason");
        assert_eq!("Low-Priority".parse(), Ok(VerdictCategory::LowPriority));
        assert_eq!("XL".parse::<FixCost>(), Err(r#""XL" is not one of S, M, L"#.to_owned()));
    }

    #[test]
    fn only_a_defect_at_or_above_the_threshold_blocks() {
        assert!(verdict(VerdictCategory::Defect, Severity::Medium, None).blocks(Severity::Medium));
        assert!(!verdict(VerdictCategory::Defect, Severity::Low, None).blocks(Severity::Medium));
        assert!(!verdict(VerdictCategory::SpecUndefined, Severity::Critical, None).blocks(Severity::Low));
    }
}
