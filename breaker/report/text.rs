//! The report for a terminal or a CI log. `console` leaves colour out of a pipe, and under `NO_COLOR`.

use console::{Color, style};

use super::document::{Block, Fact};
use crate::exit::Conclusion;
use crate::terminal::{hanging, one_line};

const LABEL_WIDTH: usize = 9;

pub(super) fn render(blocks: &[Block]) -> String {
    blocks.iter().flat_map(lines).map(|line| line.trim_end().to_owned() + "\n").collect()
}

fn lines(block: &Block) -> Vec<String> {
    match block {
        Block::Headline { result, summary, target } => {
            let result = style(result.to_string().to_uppercase()).fg(colour(*result)).bold();
            vec![format!("{result}: {}", one_line(summary)), format!("Reviewed {}", one_line(target))]
        }
        Block::Heading(heading) => vec![String::new(), style(heading).bold().underlined().to_string()],
        Block::Card { title, facts, test } => {
            let heading = [String::new(), format!("  * {}", style(one_line(title)).bold())];
            let test =
                test.iter().map(|test| Fact::literal("test", format!("{}\n{}", one_line(&test.caption), test.code)));
            heading
                .into_iter()
                .chain(facts.iter().map(|fact| line(fact, 4)))
                .chain(test.map(|fact| line(&fact, 4)))
                .collect()
        }
        Block::List(items) => items.iter().map(|item| format!("  - {}", hanging(item, 4))).collect(),
        Block::Facts(facts) => facts.iter().map(|fact| line(fact, 2)).collect(),
    }
}

fn line(fact: &Fact, indent: usize) -> String {
    let label = style(format!("{:width$} ", fact.label, width = LABEL_WIDTH - 1));
    let label = match fact.label {
        "base" => label.green(),
        "head" => label.red(),
        _ => label.dim(),
    };
    format!("{:indent$}{label}{}", "", hanging(&fact.text, indent + LABEL_WIDTH))
}

fn colour(result: Conclusion) -> Color {
    match result {
        Conclusion::Pass | Conclusion::Skipped | Conclusion::Written => Color::Green,
        Conclusion::Approved | Conclusion::Answered => Color::Green,
        Conclusion::Revise | Conclusion::Proposed => Color::Yellow,
        Conclusion::Blocked => Color::Red,
        Conclusion::Partial | Conclusion::Accepted | Conclusion::Unjudged | Conclusion::Inconclusive => Color::Yellow,
    }
}
