//! Scores a round, decides whether there is to be another, and lets the user choose when the rounds do not converge.

use breaker_change::Severity;
use breaker_judge::{OpinionStanding, RoundScore, ScoreTrend, ScoredItem};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Consultation, Method};
use crate::exit::{Stop, usage};
use crate::record::{Choice, Minute, Round};
use crate::terminal;

const ROUNDS_WITH_MEMORY: usize = 5;
const FRESH_ROUNDS: usize = 3;
const ROUNDS_TO_CONTINUE: usize = 3;

/// A report's `stop`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Halt {
    Approved,
    Tripped,
    Cap,
    Stalled,
    Quit,
}

impl Round {
    pub(crate) fn has_open_items(&self, fail_on: Severity) -> bool {
        self.findings.iter().any(|finding| finding.blocks)
            || self.opinions().iter().any(|opinion| opinion.is_open(fail_on))
    }
}

/// Why there is to be no fixing after the last of these rounds.
pub(super) fn halt_after(rounds: &[Round], method: &Method, fail_on: Severity) -> Option<Halt> {
    let last = rounds.last()?;
    let usual = if method.remembers() { ROUNDS_WITH_MEMORY } else { FRESH_ROUNDS };
    let cap = match rounds.iter().rposition(|round| round.continued_at.is_some()) {
        Some(position) => position + 1 + ROUNDS_TO_CONTINUE,
        None => method.rounds.map_or(usual, usize::from),
    };
    if !last.has_open_items(fail_on) {
        Some(Halt::Approved)
    } else if last.score.as_ref()?.trend == Some(ScoreTrend::Tripped) && last.continued_at.is_none() {
        Some(Halt::Tripped)
    } else {
        (rounds.len() >= cap).then_some(Halt::Cap)
    }
}

impl Consultation {
    pub(super) fn score(&self) -> RoundScore {
        let defects = self.round().findings.iter().filter(|finding| finding.is_defect() && finding.same_as.is_none());
        let defects = defects.filter_map(|finding| {
            Some(ScoredItem {
                severity: finding.severity?,
                standing: OpinionStanding::Confirmed,
                is_recurring: self.is_recurring(finding),
            })
        });
        let opinions = self.round().opinions().iter().map(|opinion| ScoredItem {
            severity: opinion.text.severity,
            standing: opinion.standing,
            is_recurring: opinion.recurring,
        });
        let previous = self.minutes().rounds.iter().rev().find_map(|round| round.score.as_ref());
        RoundScore::of(&defects.chain(opinions).collect_vec(), previous)
    }

    pub(super) fn halt_after_review(&self) -> Option<Halt> {
        halt_after(&self.minutes().rounds, &self.brief.method, self.fail_on())
    }

    /// Holds the retro where one is due, and records the user's choice if they make one.
    pub(super) async fn is_to_go_on(&mut self, halt: Halt) -> Result<bool, Stop> {
        let choice = match halt {
            Halt::Approved | Halt::Quit => None,
            Halt::Stalled => self.then.take(),
            Halt::Tripped | Halt::Cap => {
                self.retrospective().await?;
                match self.then.take() {
                    None if self.round().choice.is_none() => self.progress.aside(|| self.ask_for_a_choice(halt))?,
                    given => given,
                }
            }
        };
        let rounds = self.minutes().rounds.len();
        if let Some(Choice::Rollback(number)) = choice.filter(|choice| !is_possible(*choice, rounds)) {
            usage!("there is no round {number} to roll back to; the last is {rounds}");
        }
        if let (Some(Choice::Continue), Some(Choice::Rollback(number))) = (choice, self.round().choice) {
            usage!("this run is rolled back to round {number}. Start a new one, or choose `accept` first to undo that");
        }
        choice.into_iter().try_for_each(|choice| self.minute(Minute::Chose { choice }))?;
        Ok(choice == Some(Choice::Continue))
    }

    /// The user can choose without it, so a failure here is only a note.
    async fn retrospective(&mut self) -> Result<(), Stop> {
        if self.round().retro.is_some() {
            return Ok(());
        }
        self.progress.step("asking why the rounds do not converge");
        let desk = self.desk(&self.round().files)?;
        let request = self.review_prompt_builder(&desk).around(None, None).retrospective(&self.history());
        match self.consult(&self.settings().reviewers(), &request, &desk.file_lookup).await {
            Ok(retro) => self.minute(Minute::Reflected(retro))?,
            Err(failure) => self.notes.push(format!("There is no retro: {}", failure.advice("--reviewer"))),
        }
        Ok(())
    }

    fn ask_for_a_choice(&self, halt: Halt) -> Result<Option<Choice>, Stop> {
        if !terminal::is_attended() {
            return Ok(None);
        }
        let scores = self.minutes().rounds.iter().filter_map(|round| Some(round.score.as_ref()?.score)).join(", ");
        let retro = self.round().retro.iter().map(|retro| ("retro", format!("{}: {}", retro.cause, retro.reason)));
        terminal::table(&[("stop", halt.to_string()), ("scores", scores)].into_iter().chain(retro).collect_vec());
        loop {
            let answer = terminal::ask("continue, accept, rollback:N, escalate, or nothing to decide later")?
                .unwrap_or_default();
            match answer.parse() {
                _ if answer.trim().is_empty() => return Ok(None),
                Ok(choice) if is_possible(choice, self.minutes().rounds.len()) => return Ok(Some(choice)),
                _ => {}
            }
        }
    }
}

fn is_possible(choice: Choice, rounds: usize) -> bool {
    !matches!(choice, Choice::Rollback(number) if number > rounds)
}
