/// The first `max` characters of `text`, with an ellipsis if any were cut.
pub fn truncate(text: &str, max: usize) -> String {
    if text.len() <= max {
        return text.to_owned();
    }
    format!("{}...", &text[..max])
}
