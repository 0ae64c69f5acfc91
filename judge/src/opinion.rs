//! Opinions: how finders' texts become one list, and how sceptics' votes settle each one's standing.

use std::cmp::Reverse;

use breaker_change::{Finder, OpinionText, Severity};
use breaker_models::LookupRequest;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strum::Display;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum VoteLens {
    Importance,
    RootCause,
    Risk,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum OpinionStanding {
    Confirmed,
    Partial,
    Unvoted,
    Undecided,
    Rejected,
    /// Its test showed no regression.
    Dropped,
    /// Its test did, and it is a finding now.
    Promoted,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Opinion {
    pub id: String,
    /// The most severe of its texts, over the lines of them all.
    #[serde(flatten)]
    pub text: OpinionText,
    pub by: Vec<Finder>,
    pub starred: bool,
    pub about_tests: bool,
    pub recurring: bool,
    pub texts: Vec<AttributedText>,
    pub votes: Vec<Vote>,
    pub standing: OpinionStanding,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AttributedText {
    pub by: Finder,
    #[serde(flatten)]
    pub text: OpinionText,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Vote {
    pub lens: VoteLens,
    #[serde(flatten)]
    pub answer: VoteAnswer,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct VoteAnswer {
    pub valid: bool,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub quote: Option<String>,
    #[serde(default)]
    pub source: Option<String>,
}

impl VoteLens {
    pub const ALL: [Self; 3] = [Self::Importance, Self::RootCause, Self::Risk];
}

impl OpinionStanding {
    fn of(votes: &[Vote]) -> Self {
        let valid = votes.iter().filter(|vote| vote.answer.valid).count();
        match (valid, votes.len() - valid) {
            (3, _) => Self::Confirmed,
            (2, _) => Self::Partial,
            (_, 2..) => Self::Rejected,
            _ => Self::Undecided,
        }
    }

    /// Whether it is held against the work.
    pub fn counts(self) -> bool {
        matches!(self, Self::Confirmed | Self::Partial | Self::Unvoted)
    }
}

impl Opinion {
    /// Texts whose lines overlap in one file become one opinion. They have no ids yet.
    pub fn merge(texts: Vec<AttributedText>, is_voted_on: bool) -> Vec<Self> {
        let mut opinions = Vec::<Self>::new();
        for text in texts {
            let mut merged = Self::of(vec![text], is_voted_on);
            while let Some(other) = opinions.iter().position(|other| other.text.overlaps(&merged.text)) {
                merged = Self::of([opinions.remove(other).texts, merged.texts].concat(), is_voted_on);
            }
            opinions.push(merged);
        }
        opinions.sort_by_key(Self::rank);
        opinions
    }

    fn of(texts: Vec<AttributedText>, is_voted_on: bool) -> Self {
        let wordings = texts.iter().map(|text| &text.text);
        let worst = wordings.clone().min_by_key(|text| Reverse(text.severity)).expect("there is a text");
        let ends = wordings.clone().filter_map(OpinionText::lines).flat_map(|lines| [*lines.start(), *lines.end()]);
        let (line, end_line) = ends.minmax().into_option().unzip();
        let testable = worst.testable.or(wordings.filter_map(|text| text.testable).next());
        let by = texts.iter().map(|text| text.by).sorted().dedup().collect_vec();
        Self {
            id: String::new(),
            starred: by.len() > 1,
            about_tests: worst.file.as_deref().is_some_and(|file| breaker_runners::is_test_path(file.into())),
            recurring: false,
            standing: if is_voted_on && worst.severity > Severity::Low {
                OpinionStanding::Undecided
            } else {
                OpinionStanding::Unvoted
            },
            text: OpinionText { line, end_line, testable, ..worst.clone() },
            votes: Vec::new(),
            by,
            texts,
        }
    }

    /// The least is the likeliest to hurt.
    pub fn rank(&self) -> impl Ord + use<> {
        let will_happen = self.votes.iter().any(|vote| vote.lens == VoteLens::Risk && vote.answer.valid);
        Reverse((self.text.severity, will_happen, self.starred))
    }

    pub fn is_open(&self, fail_on: Severity) -> bool {
        self.standing.counts() && self.text.severity >= fail_on
    }

    /// Votes never overrule execution.
    pub fn lacks_vote(&self, lens: VoteLens) -> bool {
        !matches!(self.standing, OpinionStanding::Unvoted | OpinionStanding::Dropped | OpinionStanding::Promoted)
            && self.votes.iter().all(|vote| vote.lens != lens)
    }

    pub fn count(&mut self, vote: Vote) {
        self.votes.push(vote);
        self.votes.sort_by_key(|vote| vote.lens);
        self.standing = OpinionStanding::of(&self.votes);
    }

    /// What it says, without who says it, how many do, or how grave they think it.
    pub fn claim(&self) -> String {
        let words = |AttributedText { text, .. }: &AttributedText| {
            let OpinionText { title, file, line, end_line, conditions, cause, impact, fix, .. } = text;
            json!({"title": title, "file": file, "line": line, "end_line": end_line, "conditions": conditions, "cause": cause, "impact": impact, "fix": fix})
        };
        format!("{:#}", json!(self.texts.iter().map(words).dedup().collect_vec()))
    }

    pub fn vote(&self, lens: VoteLens, review_prompt: &str) -> LookupRequest<VoteAnswer> {
        let facts = json!({"lens": lens, "opinion": self.claim()});
        LookupRequest::new(&format!("lens:{lens}"), review_prompt, include_str!("../prompts/vote.md"), facts)
    }
}

#[cfg(test)]
mod tests {
    use breaker_change::Persona;

    use super::*;

    fn text(by: Finder, file: &str, line: u32, end_line: u32, severity: &str) -> AttributedText {
        let text = json!({"title": by, "file": file, "line": line, "end_line": end_line, "severity": severity});
        AttributedText { by, text: serde_json::from_value(text).unwrap() }
    }

    #[test]
    fn a_text_that_bridges_two_others_makes_one_of_all_three() {
        let texts = vec![
            text(Finder::Docs, "a", 1, 2, "low"),
            text(Finder::Docs, "b", 2, 2, "medium"),
            text(Finder::Docs, "a", 7, 7, "medium"),
            text(Finder::Quality, "a", 5, 6, "high"),
            text(Finder::Security, "a", 5, 2, "medium"),
        ];
        let facts = |it: &Opinion| (it.text.title.clone(), it.text.lines().unwrap(), it.texts.len(), it.starred);
        assert_eq!(
            Opinion::merge(texts, true).iter().map(facts).collect_vec(),
            [("quality".into(), 1..=6, 3, true), ("docs".into(), 2..=2, 1, false), ("docs".into(), 7..=7, 1, false)]
        );
    }

    #[test]
    fn the_gravest_text_that_says_so_decides_which_persona_tests_it() {
        let testable = |gravest| {
            let mut texts = vec![text(Finder::Docs, "a", 1, 1, "low"), text(Finder::Quality, "a", 1, 1, "high")];
            (texts[0].text.testable, texts[1].text.testable) = (Some(Persona::Spec), gravest);
            Opinion::merge(texts, true)[0].text.testable
        };
        assert_eq!([None, Some(Persona::Security)].map(testable), [Some(Persona::Spec), Some(Persona::Security)]);
    }

    fn opinion(file: &str, severity: &str, is_voted_on: bool) -> Opinion {
        Opinion::merge(vec![text(Finder::Docs, file, 1, 1, severity)], is_voted_on).remove(0)
    }

    fn vote(lens: VoteLens, valid: bool) -> Vote {
        Vote { lens, answer: VoteAnswer { valid, reason: String::new(), quote: None, source: None } }
    }

    #[test]
    fn only_what_is_grave_enough_is_voted_on_and_each_lens_votes_once() {
        let standings =
            [("medium", true), ("low", true), ("high", false)].map(|(severity, votes)| opinion("a", severity, votes));
        assert_eq!(standings.each_ref().map(|it| it.lacks_vote(VoteLens::Risk)), [true, false, false]);
        assert_eq!(standings.each_ref().map(|it| it.is_open(Severity::High)), [false, false, true]);

        let [mut opinion, ..] = standings;
        [VoteLens::Risk, VoteLens::Importance].into_iter().for_each(|lens| opinion.count(vote(lens, true)));
        assert_eq!(VoteLens::ALL.map(|lens| opinion.lacks_vote(lens)), [false, true, false]);
        assert!(opinion.standing == OpinionStanding::Partial && opinion.is_open(Severity::Medium));
    }

    #[test]
    fn of_two_as_grave_the_one_that_will_happen_comes_first() {
        let rank = |lens, valid| Opinion { votes: vec![vote(lens, valid)], ..opinion("a", "high", true) }.rank();
        assert!(
            rank(VoteLens::Risk, true) < rank(VoteLens::Risk, false)
                && rank(VoteLens::Risk, false) == rank(VoteLens::Importance, true)
        );
    }

    #[test]
    fn a_claim_has_neither_its_severity_nor_its_author() {
        let text = AttributedText { by: Finder::Security, ..text(Finder::Docs, "a.rs", 1, 1, "high") };
        let claim = Opinion::merge(vec![text], true)[0].claim();
        assert!(claim.contains("a.rs") && !claim.contains("high") && !claim.contains("security"), "{claim}");
    }

    #[test]
    fn without_a_file_only_the_same_words_overlap() {
        let nowhere = |by| OpinionText { file: None, ..text(by, "", 1, 1, "low").text };
        assert_eq!(
            [Finder::Docs, Finder::Quality].map(|by| nowhere(Finder::Docs).overlaps(&nowhere(by))),
            [true, false]
        );
    }

    #[test]
    fn every_count_of_votes_has_its_standing() {
        use OpinionStanding::*;
        let table = [
            ("yyy", Confirmed),
            ("yyn", Partial),
            ("yy", Partial),
            ("ynn", Rejected),
            ("nn", Rejected),
            ("nnn", Rejected),
        ];
        for (votes, standing) in table.into_iter().chain(["", "y", "n", "yn"].map(|votes| (votes, Undecided))) {
            let votes = votes.chars().zip(VoteLens::ALL).map(|(said, lens)| vote(lens, said == 'y'));
            assert_eq!(OpinionStanding::of(&votes.collect_vec()), standing);
        }
    }
}
