//! How a round of review compares with the one before, and whether going on is any use.

use breaker_change::Severity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use strum::Display;

use crate::opinion::OpinionStanding;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ScoreTrend {
    Converging,
    Warning,
    Tripped,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RoundScore {
    pub round: usize,
    /// Lower is better.
    #[serde(serialize_with = "without_needless_fraction")]
    pub score: f64,
    pub confirmed: usize,
    pub partial: usize,
    pub rejected: usize,
    pub new: usize,
    pub recurring: usize,
    /// `None` in the first round.
    pub trend: Option<ScoreTrend>,
}

/// An opinion, or a true defect, which stands as confirmed.
#[derive(Clone, Copy)]
pub struct OpinionOrDefect {
    pub severity: Severity,
    pub standing: OpinionStanding,
    pub is_recurring: bool,
}

impl RoundScore {
    pub fn of(items: &[OpinionOrDefect], previous: Option<&Self>) -> Self {
        let round = previous.map_or(1, |previous| previous.round + 1);
        let count = |wanted: &dyn Fn(&OpinionOrDefect) -> bool| items.iter().filter(|item| wanted(item)).count();
        let score = items.iter().fold(0.0, |sum, item| sum + item.points(round));
        let new = count(&|item| item.standing.counts() && !item.is_recurring);
        Self {
            round,
            score,
            confirmed: count(&|item| item.standing == OpinionStanding::Confirmed),
            partial: count(&|item| item.standing == OpinionStanding::Partial),
            rejected: count(&|item| item.standing == OpinionStanding::Rejected),
            new,
            recurring: count(&|item| item.standing.counts() && item.is_recurring),
            trend: previous.map(|previous| match (round, score < previous.score) {
                (2, true) => ScoreTrend::Converging,
                (2, false) => ScoreTrend::Warning,
                (_, true) if new == 0 => ScoreTrend::Converging,
                (_, true) => ScoreTrend::Warning,
                (_, false) => ScoreTrend::Tripped,
            }),
        }
    }
}

impl OpinionOrDefect {
    fn points(self, round: usize) -> f64 {
        let weight = match self.severity {
            Severity::Critical | Severity::High => 8.0,
            Severity::Medium => 3.0,
            Severity::Low => 1.0,
        };
        let standing = match self.standing {
            OpinionStanding::Confirmed | OpinionStanding::Unvoted => 1.0,
            OpinionStanding::Partial => 0.5,
            _ => 0.0,
        };
        let origin = match (round, self.is_recurring) {
            (1, _) => 1.0,
            (_, true) => 1.5,
            (_, false) => 2.0,
        };
        weight * standing * origin
    }
}

fn without_needless_fraction<S: Serializer>(score: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if score.fract() == 0.0 { serializer.serialize_u64(*score as u64) } else { serializer.serialize_f64(*score) }
}

#[cfg(test)]
mod tests {
    use OpinionStanding::*;
    use Severity::*;

    use super::*;

    fn score(items: &[(Severity, OpinionStanding, bool)], previous: Option<&RoundScore>) -> RoundScore {
        let item = |&(severity, standing, is_recurring)| OpinionOrDefect { severity, standing, is_recurring };
        RoundScore::of(&items.iter().map(item).collect::<Vec<_>>(), previous)
    }

    #[test]
    fn rounds_are_scored_and_compared() {
        let first = score(&[(Critical, Partial, false), (Low, Unvoted, false), (High, Rejected, false)], None);
        assert_eq!((first.score, first.trend, first.partial, first.rejected, first.new), (5.0, None, 1, 1, 2));
        assert_eq!(score(&[(Low, Unvoted, false)], Some(&first)).trend, Some(ScoreTrend::Converging));

        let second = score(&[(High, Confirmed, true), (Medium, Confirmed, false)], Some(&first));
        assert_eq!(
            serde_json::to_string(&second).unwrap(),
            r#"{"round":2,"score":18,"confirmed":2,"partial":0,"rejected":0,"new":1,"recurring":1,"trend":"warning"}"#
        );
        for (items, points, trend) in [
            (&[(Medium, Partial, true), (High, Dropped, false)][..], 2.25, ScoreTrend::Converging),
            (&[(High, Confirmed, false)], 16.0, ScoreTrend::Warning),
            (&[(High, Confirmed, false), (Low, Unvoted, false)], 18.0, ScoreTrend::Tripped),
        ] {
            let third = score(items, Some(&second));
            assert_eq!((third.score, third.trend), (points, Some(trend)));
        }
    }
}
