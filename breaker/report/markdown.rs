//! The report as Markdown. No text in it can mention a person, link, close a fence or open a tag.

use breaker_models::{fenced, inline};
use itertools::Itertools;

use super::document::{Block, Fact};
use crate::terminal::{harmless, one_line};

pub(super) fn render(blocks: &[Block]) -> String {
    blocks.iter().map(block).join("\n\n") + "\n"
}

fn block(block: &Block) -> String {
    match block {
        Block::Headline { result, summary, target } => {
            format!(
                "## breaker: {} ({})\n\nReviewed {}",
                result.to_string().to_uppercase(),
                prose(summary),
                prose(target)
            )
        }
        Block::Heading(heading) => format!("### {heading}"),
        Block::Card { title, facts, test } => {
            let test = test.iter().map(|test| {
                let code = fenced(&harmless(&test.code), &test.language);
                format!(
                    "<details><summary>The test</summary>\n\n{}\n\n{code}\n\n</details>",
                    inline(&one_line(&test.caption))
                )
            });
            [format!("#### {}", prose(title)), facts.iter().map(fact).join("\n")].into_iter().chain(test).join("\n\n")
        }
        Block::List(items) => items.iter().map(|text| item(text)).join("\n"),
        Block::Facts(facts) => facts.iter().map(fact).join("\n"),
    }
}

fn item(text: &str) -> String {
    let (first, log) = text.split_once('\n').unwrap_or((text, ""));
    format!("- {}{}", prose(first), log_below(log))
}

fn fact(Fact { label, text, is_literal }: &Fact) -> String {
    match (is_literal, text.contains('\n')) {
        (false, _) => format!("- **{label}** {}", prose(text)),
        (true, false) => format!("- **{label}** {}", inline(&one_line(text))),
        (true, true) => format!("- **{label}**{}", log_below(text)),
    }
}

fn log_below(log: &str) -> String {
    if log.trim().is_empty() {
        String::new()
    } else {
        format!("\n{}", fenced(&harmless(log), "text")).replace('\n', "\n  ")
    }
}

/// Keeps code spans, which models write freely and in which nothing is active, and escapes all else.
fn prose(text: &str) -> String {
    let text = one_line(text);
    let parts = text.split('`').collect_vec();
    if parts.len().is_multiple_of(2) || parts[1..].iter().dropping_back(1).any(|part| part.trim().is_empty()) {
        return escaped(&text);
    }
    parts.iter().enumerate().map(|(index, part)| if index % 2 == 0 { escaped(part) } else { inline(part) }).collect()
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // GitHub finds mentions and references after it has undone escapes, so they need a break inside.
            '@' => escaped.push_str("@&#8203;"),
            '#' => escaped.push_str("\\#&#8203;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', letter]),
            _ => escaped.push(letter),
        }
    }
    escaped.replace("://", ":&#8203;//").replace("www.", "www&#8203;.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_is_inert() {
        assert_eq!(
            prose("`a<b>` by @ann\n# <img> [x](http://y)"),
            r"`a<b>` by @&#8203;ann \#&#8203; &lt;img&gt; \[x\](http:&#8203;//y)"
        );
        assert_eq!(prose("``` <b>"), r"\`\`\` &lt;b&gt;");
        assert_eq!(prose("`a``<b>`"), r"\`a\`\`&lt;b&gt;\`");
        assert_eq!(item("failed:\n```\n<b>"), "- failed:\n  ````text\n  ```\n  <b>\n  ````");
    }
}
