//! Who trained a model. Models of one family share their blind spots, so one must not judge another.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ModelFamily(&'static str);

/// Each family, and the words that its models' names are known by.
const FAMILIES: &[(&str, &[&str])] = &[
    ("anthropic", &["claude", "opus", "sonnet", "haiku"]),
    ("openai", &["gpt", "chatgpt", "codex", "o1", "o3", "o4"]),
    ("google", &["gemini", "gemma", "codegemma"]),
    ("meta", &["llama", "codellama"]),
    ("alibaba", &["qwen", "qwq"]),
    ("deepseek", &["deepseek"]),
    ("mistral", &["mistral", "mixtral", "codestral", "devstral", "magistral", "ministral"]),
    ("xai", &["grok"]),
    ("microsoft", &["phi"]),
    ("moonshot", &["kimi"]),
    ("zhipu", &["glm"]),
    ("huggingface", &["smollm"]),
];

impl ModelFamily {
    pub(crate) const ANTHROPIC: Self = Self("anthropic");
    pub(crate) const OPENAI: Self = Self("openai");
    pub(crate) const GOOGLE: Self = Self("google");

    /// The first known word of the name decides, with or without a version number after it.
    pub(crate) fn of(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        name.split(|letter: char| !letter.is_ascii_alphanumeric()).find_map(|word| {
            let bare = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
            let (family, _) = FAMILIES.iter().find(|(_, words)| words.contains(&word) || words.contains(&bare))?;
            Some(Self(family))
        })
    }
}

impl std::fmt::Display for ModelFamily {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_family_comes_from_whole_words_of_the_name() {
        for (name, family) in [
            ("us.anthropic.claude-opus-4-v1:0", Some("anthropic")),
            ("openai/GPT-5.1", Some("openai")),
            ("o3-mini", Some("openai")),
            ("qwen2.5-coder:32b", Some("alibaba")),
            ("deepseek-r1-distill-llama-70b", Some("deepseek")),
            ("dolphin", None),
        ] {
            assert_eq!(ModelFamily::of(name), family.map(ModelFamily), "{name}");
        }
    }
}
