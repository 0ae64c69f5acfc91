//! `fix --step`: shows one item at a time, and asks what to do with it.

use breaker_judge::OpinionStanding;
use breaker_personas::{FixExplanation, FixerAnswer};
use itertools::Itertools;

use super::Consultation;
use super::fixing::OpenItem;
use super::private_copy::CopyView;
use crate::exit::Fatal;
use crate::terminal::{hanging, one_line};
use crate::{progress, terminal};

const OFFERS: &str = "fix, fix GUIDANCE, skip, all, an item's number, rejected, or quit";

pub(super) enum StepChoice {
    Fix {
        item: OpenItem,
        guidance: Option<String>,
    },
    /// It needs nobody's consent.
    Ready(OpenItem, FixerAnswer),
    Skip(OpenItem),
    All,
    Quit,
}

impl Consultation {
    pub(super) fn show_items(&self) {
        let row = |(number, item): (usize, OpenItem)| {
            let (label, severity) = (item.label(), item.severity.iter().join(""));
            let place = item.file.into_iter().chain(item.line.map(|line| line.to_string())).join(":");
            format!("{number:>3}  {severity:8}  {}", one_line(&format!("{label} ({}, {place})", item.id)))
        };
        self.show(&format!(
            "Open in round {}:\n{}",
            self.rounds_journal().rounds.len(),
            (1..).zip(self.open_items()).map(row).join("\n")
        ));
    }

    pub(super) async fn take_order(&mut self, view: &CopyView) -> Result<StepChoice, Fatal> {
        let mut item = self.queue().remove(0);
        if item.is_only_about_docs {
            let gaps = self.gaps.len();
            match self.ask_fixer(&item, None, view).await {
                Some(fix) if self.edited(&fix, view).is_ok_and(|edited| self.changes_only_words(&edited)) => {
                    return Ok(StepChoice::Ready(item, fix));
                }
                // If the user wants it fixed, the fixer is asked again.
                _ => self.gaps.truncate(gaps),
            }
        }
        self.explain(&item, view).await;
        loop {
            self.show(&format!("{}: {OFFERS}?", item.id));
            let Some(line) = progress::read_line().await else { return Ok(StepChoice::Quit) };
            let (word, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
            match word.to_lowercase().as_str() {
                "fix" => {
                    return Ok(StepChoice::Fix {
                        item,
                        guidance: Some(rest.trim().to_owned()).filter(|rest| !rest.is_empty()),
                    });
                }
                "skip" => return Ok(StepChoice::Skip(item)),
                "all" => return Ok(StepChoice::All),
                "quit" => return Ok(StepChoice::Quit),
                "rejected" => self.show_rejected(),
                other if let Some(chosen) = self.queued_item(other) => {
                    item = chosen;
                    self.explain(&item, view).await;
                }
                other => {
                    self.show(&one_line(&format!("{other:?} is neither an answer nor an item that is still queued.")))
                }
            }
        }
    }

    /// By its number in the table, or its id.
    fn queued_item(&self, word: &str) -> Option<OpenItem> {
        let numbered =
            word.parse().ok().and_then(|number: usize| self.open_items().into_iter().nth(number.checked_sub(1)?));
        let id = numbered.map_or(word.to_owned(), |item| item.id);
        self.queue().into_iter().find(|item| item.id.eq_ignore_ascii_case(&id))
    }

    async fn explain(&self, item: &OpenItem, view: &CopyView) {
        let request = self.review_prompt_for(item, view).explain(&item.claim);
        let rows = match self.consult(&self.settings().reviewers(), &request, &view.file_lookup).await {
            Ok(FixExplanation { background, timeline, expected, actual, direction }) => {
                vec![
                    ("background", background),
                    ("timeline", timeline.join("\n")),
                    ("expected", expected),
                    ("actual", actual),
                    ("direction", direction),
                ]
            }
            Err(failure) => vec![("item", item.claim.clone()), ("warning", format!("it is not explained: {failure}"))],
        };
        let rows = rows.iter().map(|(label, text)| format!("  {label:11}{}", hanging(text, 13))).join("\n");
        self.show(&format!("\nItem {}\n{rows}", one_line(&format!("{}: {}", item.id, item.label()))));
    }

    fn show_rejected(&self) {
        let rejected = self.round().opinions().iter().filter(|opinion| opinion.standing == OpinionStanding::Rejected);
        let rows = rejected.map(|opinion| {
            let reasons =
                opinion.votes.iter().filter(|vote| !vote.answer.valid).map(|vote| &vote.answer.reason).join(" ");
            format!("\n  - {}", one_line(&format!("{} ({}). {reasons}", opinion.text.title, opinion.id)))
        });
        self.show(&format!("Rejected:{}", rows.reduce(|all, row| all + &row).unwrap_or(" none".to_owned())));
    }

    fn show(&self, harmless_text: &str) {
        progress::aside(|| terminal::say(harmless_text));
    }
}
