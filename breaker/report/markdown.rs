//! The report as Markdown. No text in it can mention a person, link, close a fence or open a tag.

use breaker_models::{fenced, inline};
use itertools::Itertools;

use super::document::{LabelledText, ReportBlock};
use crate::terminal::{harmless, one_line};

const CUT_NOTICE: &str = "\n\n**This report was cut to fit.** The whole of it is `report.md` in the run record.\n";

/// Text that is complete in itself, so that leaving out others leaves no fence or tag open.
struct MarkdownPiece {
    /// With the line breaks that part it from the one before.
    text: String,
    is_test: bool,
}

pub(super) fn render(blocks: &[ReportBlock]) -> String {
    within(blocks, usize::MAX).0
}

/// Also says whether anything was left out. Tests give way first, and then whatever comes last.
pub(super) fn within(blocks: &[ReportBlock], max_characters: usize) -> (String, bool) {
    let length = |text: &str| text.encode_utf16().count();
    let mut pieces = blocks.iter().flat_map(pieces).collect_vec();
    let is_cut = pieces.iter().map(|piece| length(&piece.text)).sum::<usize>() >= max_characters;
    if is_cut {
        let mut room = max_characters.saturating_sub(CUT_NOTICE.len() + 1);
        let mut fits = |piece: &MarkdownPiece| room.checked_sub(length(&piece.text)).map(|left| room = left).is_some();
        let before = pieces.len();
        pieces.retain(|piece| piece.is_test || fits(piece));
        // A test must not turn up under another finding than its own.
        let has_all_findings = pieces.len() == before;
        pieces.retain(|piece| !piece.is_test || has_all_findings && fits(piece));
        pieces.insert(pieces.len().min(1), MarkdownPiece { text: CUT_NOTICE.to_owned(), is_test: false });
    }
    (pieces.iter().map(|piece| &piece.text).join("").trim_start().to_owned() + "\n", is_cut)
}

fn pieces(block: &ReportBlock) -> Vec<MarkdownPiece> {
    let paragraph = |text: String| MarkdownPiece { text: format!("\n\n{text}"), is_test: false };
    match block {
        ReportBlock::Headline { result, summary, target } => {
            let result = result.to_string().to_uppercase();
            vec![paragraph(format!("## breaker: {result} ({})\n\nReviewed {}", prose(summary), prose(target)))]
        }
        ReportBlock::Heading(heading) => vec![paragraph(format!("### {heading}"))],
        ReportBlock::Card { title, facts, test } => {
            let test = test.iter().map(|test| {
                let (caption, code) = (inline(&one_line(&test.caption)), fenced(&harmless(&test.code), &test.language));
                let text = format!("\n\n<details><summary>The test</summary>\n\n{caption}\n\n{code}\n\n</details>");
                MarkdownPiece { text, is_test: true }
            });
            let card = format!("#### {}\n\n{}", prose(title), facts.iter().map(fact).join("\n"));
            [paragraph(card)].into_iter().chain(test).collect()
        }
        ReportBlock::List(items) => {
            let breaks = ["\n\n"].into_iter().chain(std::iter::repeat("\n"));
            breaks
                .zip(items)
                .map(|(above, text)| MarkdownPiece { text: format!("{above}{}", item(text)), is_test: false })
                .collect()
        }
        ReportBlock::Facts(facts) => vec![paragraph(facts.iter().map(fact).join("\n"))],
    }
}

fn item(text: &str) -> String {
    let (first, log) = text.split_once('\n').unwrap_or((text, ""));
    format!("- {}{}", prose(first), log_below(log))
}

fn fact(LabelledText { label, text, is_literal }: &LabelledText) -> String {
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
    use crate::report::document::TestListing;

    /// Read back by a real Markdown parser, whatever the text and wherever the report is cut.
    #[test]
    fn no_text_opens_a_tag_a_link_or_a_heading_or_mentions_anyone() {
        use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
        let pieces = [
            "`",
            "```",
            "~~~",
            "\n",
            "\r",
            " ",
            "    ",
            "\\",
            "<b>",
            "</details>",
            "@ann",
            "[a](b)",
            "![",
            "# ",
            "a",
            "&",
            "-",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mut text = || (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
            let test = Some(TestListing { caption: text(), language: "text".to_owned(), code: text() });
            let card = ReportBlock::Card {
                title: text(),
                facts: vec![LabelledText::prose("a", text()), LabelledText::literal("b", text())],
                test,
            };
            let markdown = within(&[ReportBlock::List(vec![text(), text()]), card], random.usize(100..600)).0;
            let mut is_code = false;
            for event in Parser::new_ext(&markdown, Options::all()) {
                let is_ours = match &event {
                    Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                        is_code = !is_code;
                        true
                    }
                    Event::Html(html) => ["<details><summary>The test</summary>", "</details>"].contains(&html.trim()),
                    Event::Start(Tag::Heading { level, .. }) => *level as u8 == 4,
                    Event::Text(text) => is_code || !text.contains("@a"),
                    Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => false,
                    _ => true,
                };
                assert!(is_ours, "{event:?} in\n{markdown}");
            }
        }
    }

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
