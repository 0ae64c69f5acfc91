//! `fix --step`: shows one item at a time, and asks what to do with it.

use breaker_judge::OpinionStanding;
use breaker_personas::{FixExplanation, FixerAnswer};
use itertools::Itertools;

use super::Consultation;
use super::desk::Desk;
use super::fixing::Item;
use crate::exit::Stop;
use crate::terminal::{self, hanging, one_line};

const OFFERS: &str = "fix, fix GUIDANCE, skip, all, an item's number, rejected, or quit";

pub(super) enum Order {
    Fix {
        item: Item,
        guidance: Option<String>,
    },
    /// It needs nobody's consent.
    Ready(Item, FixerAnswer),
    Skip(Item),
    All,
    Quit,
}

impl Consultation {
    pub(super) fn show_items(&self) {
        let row = |(number, item): (usize, Item)| {
            let (label, severity) = (item.label(), item.severity.iter().join(""));
            let place = item.file.into_iter().chain(item.line.map(|line| line.to_string())).join(":");
            format!("{number:>3}  {severity:8}  {}", one_line(&format!("{label} ({}, {place})", item.id)))
        };
        self.show(&format!(
            "Open in round {}:\n{}",
            self.minutes().rounds.len(),
            (1..).zip(self.open_items()).map(row).join("\n")
        ));
    }

    pub(super) async fn take_order(&mut self, desk: &Desk) -> Result<Order, Stop> {
        let mut item = self.queue().remove(0);
        if item.is_only_about_docs {
            let gaps = self.gaps.len();
            match self.ask_fixer(&item, None, desk).await {
                Some(fix) if self.edited(&fix, desk).is_ok_and(|edited| self.changes_only_words(&edited)) => {
                    return Ok(Order::Ready(item, fix));
                }
                // If the user wants it fixed, the fixer is asked again.
                _ => self.gaps.truncate(gaps),
            }
        }
        self.explain(&item, desk).await;
        loop {
            self.show(&format!("{}: {OFFERS}?", item.id));
            let Some(line) = self.progress.read_line().await else { return Ok(Order::Quit) };
            let (word, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
            match word.to_lowercase().as_str() {
                "fix" => {
                    return Ok(Order::Fix {
                        item,
                        guidance: Some(rest.trim().to_owned()).filter(|rest| !rest.is_empty()),
                    });
                }
                "skip" => return Ok(Order::Skip(item)),
                "all" => return Ok(Order::All),
                "quit" => return Ok(Order::Quit),
                "rejected" => self.show_rejected(),
                other if let Some(chosen) = self.queued_item(other) => {
                    item = chosen;
                    self.explain(&item, desk).await;
                }
                other => {
                    self.show(&one_line(&format!("{other:?} is neither an answer nor an item that is still queued.")))
                }
            }
        }
    }

    /// By its number in the table, or its id.
    fn queued_item(&self, word: &str) -> Option<Item> {
        let numbered =
            word.parse().ok().and_then(|number: usize| self.open_items().into_iter().nth(number.checked_sub(1)?));
        let id = numbered.map_or(word.to_owned(), |item| item.id);
        self.queue().into_iter().find(|item| item.id.eq_ignore_ascii_case(&id))
    }

    async fn explain(&self, item: &Item, desk: &Desk) {
        let request = self.review_prompt_for(item, desk).explain(&item.claim);
        let rows = match self.consult(&self.settings().reviewers(), &request, &desk.file_lookup).await {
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
        self.progress.aside(|| terminal::say(harmless_text));
    }
}
