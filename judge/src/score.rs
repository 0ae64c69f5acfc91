//! How a round of review compares with the one before, and whether going on is any use.

use breaker_change::Severity;
use breaker_models::keywords;
use serde::{Deserialize, Serialize, Serializer};

use crate::Standing;

keywords! {
    pub enum Trend { Converging, Warning, Tripped }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Score {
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
    pub trend: Option<Trend>,
}

/// An opinion, or a true defect, which stands as confirmed.
#[derive(Clone, Copy)]
pub struct Charge {
    pub severity: Severity,
    pub standing: Standing,
    pub is_recurring: bool,
}

impl Score {
    pub fn of(charges: &[Charge], previous: Option<&Self>) -> Self {
        let round = previous.map_or(1, |previous| previous.round + 1);
        let count = |wanted: &dyn Fn(&Charge) -> bool| charges.iter().filter(|charge| wanted(charge)).count();
        let score = charges.iter().fold(0.0, |sum, charge| sum + charge.points(round));
        let new = count(&|charge| charge.standing.counts() && !charge.is_recurring);
        Self {
            round,
            score,
            confirmed: count(&|charge| charge.standing == Standing::Confirmed),
            partial: count(&|charge| charge.standing == Standing::Partial),
            rejected: count(&|charge| charge.standing == Standing::Rejected),
            new,
            recurring: count(&|charge| charge.standing.counts() && charge.is_recurring),
            trend: previous.map(|previous| match (round, score < previous.score) {
                (2, true) => Trend::Converging,
                (2, false) => Trend::Warning,
                (_, true) if new == 0 => Trend::Converging,
                (_, true) => Trend::Warning,
                (_, false) => Trend::Tripped,
            }),
        }
    }
}

impl Charge {
    fn points(self, round: usize) -> f64 {
        let weight = match self.severity {
            Severity::Critical | Severity::High => 8.0,
            Severity::Medium => 3.0,
            Severity::Low => 1.0,
        };
        let standing = match self.standing {
            Standing::Confirmed | Standing::Unvoted => 1.0,
            Standing::Partial => 0.5,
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
    use Severity::*;
    use Standing::*;

    use super::*;

    fn score(charges: &[(Severity, Standing, bool)], previous: Option<&Score>) -> Score {
        let charge = |&(severity, standing, is_recurring)| Charge { severity, standing, is_recurring };
        Score::of(&charges.iter().map(charge).collect::<Vec<_>>(), previous)
    }

    #[test]
    fn rounds_are_scored_and_compared() {
        let first = score(&[(Critical, Partial, false), (Low, Unvoted, false), (High, Rejected, false)], None);
        assert_eq!((first.score, first.trend, first.partial, first.rejected, first.new), (5.0, None, 1, 1, 2));
        assert_eq!(score(&[(Low, Unvoted, false)], Some(&first)).trend, Some(Trend::Converging));

        let second = score(&[(High, Confirmed, true), (Medium, Confirmed, false)], Some(&first));
        assert_eq!(
            serde_json::to_string(&second).unwrap(),
            r#"{"round":2,"score":18,"confirmed":2,"partial":0,"rejected":0,"new":1,"recurring":1,"trend":"warning"}"#
        );
        for (charges, points, trend) in [
            (&[(Medium, Partial, true), (High, Dropped, false)][..], 2.25, Trend::Converging),
            (&[(High, Confirmed, false)], 16.0, Trend::Warning),
            (&[(High, Confirmed, false), (Low, Unvoted, false)], 18.0, Trend::Tripped),
        ] {
            let third = score(charges, Some(&second));
            assert_eq!((third.score, third.trend), (points, Some(trend)));
        }
    }
}
