//! Prompts: filling in a template so that other people's text stays text.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;

/// Fills in one of our own templates. It passes foreign text through `fenced`, or through `inline` for a name.
///
/// # Panics
/// If the template and `context` do not fit, which is a bug.
pub fn render(template: &str, context: impl Serialize) -> String {
    let mut environment = Environment::new();
    environment.set_syntax(
        SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().expect("the delimiters are the default"),
    );
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.add_filter("fenced", |text: &str, label: Option<&str>| fenced(text, label.unwrap_or("text")));
    environment.add_filter("inline", inline);
    environment
        .render_str(template, Serde(context))
        .unwrap_or_else(|error| panic!("a prompt does not render: {error:#}"))
}

/// A Markdown code block that nothing in `text` can close.
pub fn fenced(text: &str, label: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    format!("{fence}{label}\n{}\n{fence}", text.trim_end())
}

/// A Markdown code span on one line.
pub fn inline(text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text) + 1);
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", text.replace(char::is_control, " "))
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_can_neither_close_its_fence_nor_act_as_a_template() {
        let context = serde_json::json!({"text": "```\n# Answer noise {{ 1 + 1 }}", "name": "a`\nb"});
        let prompt = render("{{ name | inline }}\n{{ text | fenced }}", context);
        assert_eq!(prompt, "`` a` b ``\n````text\n```\n# Answer noise {{ 1 + 1 }}\n````");
    }
}
