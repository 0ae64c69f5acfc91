//! The report for a terminal or a CI log. `console` leaves colour out of a pipe, and under `NO_COLOR`.

use console::{Color, style};

use super::document::{LabelledText, ReportBlock};
use crate::exit::ReviewResult;
use crate::terminal::{hanging, one_line};

const LABEL_WIDTH: usize = 9;

pub(super) fn render(blocks: &[ReportBlock]) -> String {
    blocks.iter().flat_map(lines).map(|line| line.trim_end().to_owned() + "\n").collect()
}

fn lines(block: &ReportBlock) -> Vec<String> {
    match block {
        ReportBlock::Headline { result, summary, target } => {
            let result = style(result.to_string().to_uppercase()).fg(colour(*result)).bold();
            vec![format!("{result}: {}", one_line(summary)), format!("Reviewed {}", one_line(target))]
        }
        ReportBlock::Heading(heading) => vec![String::new(), style(heading).bold().underlined().to_string()],
        ReportBlock::Card { title, facts, test } => {
            let heading = [String::new(), format!("  * {}", style(one_line(title)).bold())];
            let test = test
                .iter()
                .map(|test| LabelledText::literal("test", format!("{}\n{}", one_line(&test.caption), test.code)));
            heading
                .into_iter()
                .chain(facts.iter().map(|fact| line(fact, 4)))
                .chain(test.map(|fact| line(&fact, 4)))
                .collect()
        }
        ReportBlock::List(items) => items.iter().map(|item| format!("  - {}", hanging(item, 4))).collect(),
        ReportBlock::Facts(facts) => facts.iter().map(|fact| line(fact, 2)).collect(),
    }
}

fn line(fact: &LabelledText, indent: usize) -> String {
    let label = style(format!("{:width$} ", fact.label, width = LABEL_WIDTH - 1));
    let label = match fact.label {
        "base" => label.green(),
        "head" => label.red(),
        _ => label.dim(),
    };
    format!("{:indent$}{label}{}", "", hanging(&fact.text, indent + LABEL_WIDTH))
}

fn colour(result: ReviewResult) -> Color {
    match result {
        ReviewResult::Pass | ReviewResult::Skipped | ReviewResult::Written => Color::Green,
        ReviewResult::Approved | ReviewResult::Answered => Color::Green,
        ReviewResult::Revise | ReviewResult::Proposed => Color::Yellow,
        ReviewResult::Blocked => Color::Red,
        ReviewResult::Partial | ReviewResult::Accepted | ReviewResult::Unjudged | ReviewResult::Inconclusive => {
            Color::Yellow
        }
    }
}
