//! `fix --step`: shows one item at a time, and asks what to do with it.

use breaker_judge::OpinionStanding;
use breaker_personas::{FixExplanation, FixerAnswer};
use itertools::Itertools;

use super::edits::{apply_edits, changes_only_words};
use super::items::{OpenItem, ask_fixer, open_items, queue, review_prompt_for};
use super::models::RoundModels;
use super::private_copy::{CopyView, PrivateCopy};
use crate::exit::Fatal;
use crate::record::Record;
use crate::terminal::{hanging, one_line};
use crate::{progress, questions, terminal};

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

pub(super) fn show_items(record: &Record) {
    let row = |(number, item): (usize, OpenItem)| {
        let (label, severity) = (item.label(), item.severity.iter().join(""));
        let place = item.file.into_iter().chain(item.line.map(|line| line.to_string())).join(":");
        format!("{number:>3}  {severity:8}  {}", one_line(&format!("{label} ({}, {place})", item.id)))
    };
    show(&format!(
        "Open in round {}:\n{}",
        record.journal.rounds.all.len(),
        (1..).zip(open_items(record,)).map(row).join("\n")
    ));
}

pub(super) async fn ask_what_to_do(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    view: &CopyView,
) -> Result<StepChoice, Fatal> {
    let mut item = queue(record).remove(0);
    if item.is_only_about_docs {
        let gaps = record.gaps.len();
        match ask_fixer(copy, record, models, &item, None, view).await {
            Some(fix)
                if apply_edits(copy, record, &fix, view)
                    .is_ok_and(|edited| changes_only_words(copy, record, &edited)) =>
            {
                return Ok(StepChoice::Ready(item, fix));
            }
            // If the user wants it fixed, the fixer is asked again.
            _ => record.gaps.truncate(gaps),
        }
    }
    explain(copy, models, &item, view).await;
    loop {
        show(&format!("{}: {OFFERS}?", item.id));
        let Some(line) = questions::read_line().await else { return Ok(StepChoice::Quit) };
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
            "rejected" => show_rejected(record),
            other if let Some(chosen) = queued_item(record, other) => {
                item = chosen;
                explain(copy, models, &item, view).await;
            }
            other => show(&one_line(&format!("{other:?} is neither an answer nor an item that is still queued."))),
        }
    }
}

/// By its number in the table, or its id.
fn queued_item(record: &Record, word: &str) -> Option<OpenItem> {
    let numbered =
        word.parse().ok().and_then(|number: usize| open_items(record).into_iter().nth(number.checked_sub(1)?));
    let id = numbered.map_or(word.to_owned(), |item| item.id);
    queue(record).into_iter().find(|item| item.id.eq_ignore_ascii_case(&id))
}

async fn explain(copy: &PrivateCopy, models: &RoundModels, item: &OpenItem, view: &CopyView) {
    let request = review_prompt_for(copy, item, view).explain(&item.claim);
    let rows = match models.ask(&copy.settings.reviewers(), &request, view).await {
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
    show(&format!("\nItem {}\n{rows}", one_line(&format!("{}: {}", item.id, item.label()))));
}

fn show_rejected(record: &Record) {
    let rejected = record
        .journal
        .rounds
        .current()
        .opinions()
        .iter()
        .filter(|opinion| opinion.standing == OpinionStanding::Rejected);
    let rows = rejected.map(|opinion| {
        let reasons = opinion.votes.iter().filter(|vote| !vote.answer.valid).map(|vote| &vote.answer.reason).join(" ");
        format!("\n  - {}", one_line(&format!("{} ({}). {reasons}", opinion.text.title, opinion.id)))
    });
    show(&format!("Rejected:{}", rows.reduce(|all, row| all + &row).unwrap_or(" none".to_owned())));
}

fn show(harmless_text: &str) {
    progress::aside(|| terminal::say(harmless_text));
}
