//! Who trained a model. Models of one family share their blind spots, so one must not judge another.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ModelFamily(&'static str);

/// Each family, the names that count anywhere, as in `tinyllama`, and those that count only with no letter beside them,
/// since `dolphin` is no `phi` and `gptq` is a file format.
const FAMILIES: &[(&str, &str, &str)] = &[
    ("anthropic", "claude", "opus sonnet haiku fable mythos"),
    ("openai", "chatgpt gptoss codex", "gpt o1 o3 o4"),
    ("google", "gemini gemma", ""),
    ("meta", "llama", ""),
    ("alibaba", "qwen", "qwq qvq tongyi"),
    ("deepseek", "deepseek", ""),
    ("mistral", "mistral mixtral codestral devstral magistral ministral mathstral pixtral voxtral", ""),
    ("xai", "", "grok"),
    ("microsoft", "", "phi"),
    ("moonshot", "moonshot", "kimi"),
    ("zhipu", "chatglm codegeex", "glm"),
    ("huggingface", "smollm", ""),
    ("minimax", "minimax", "abab"),
    ("amazon", "", "nova titan"),
    ("cohere", "", "cohere command aya"),
    ("ibm", "granite", ""),
    ("nvidia", "nemotron", ""),
    ("ai21", "jamba", ""),
    ("allenai", "", "olmo olmoe"),
    ("baidu", "", "ernie"),
    ("bytedance", "doubao", "seed"),
    ("tencent", "hunyuan", ""),
    ("xiaomi", "", "mimo"),
    ("stepfun", "stepfun", "step"),
    ("meituan", "longcat", ""),
    ("tii", "falcon", ""),
    ("lg", "exaone", ""),
    ("liquid", "", "lfm"),
    ("01ai", "", "yi"),
    ("bigcode", "starcoder", ""),
    ("internlm", "internlm", ""),
];
/// Programs that serve models of any family, and that a gateway puts into a model's name.
const SERVERS: &[&str] = &["ollama", "llama.cpp", "llama-cpp", "llama_cpp", "llamacpp", "llamafile"];

impl ModelFamily {
    pub(crate) const ANTHROPIC: Self = Self("anthropic");
    pub(crate) const OPENAI: Self = Self("openai");
    pub(crate) const GOOGLE: Self = Self("google");

    /// The first known name decides. What stands before a slash is often only the host, so it is read last.
    pub(crate) fn of(name: &str) -> Option<Self> {
        let name = SERVERS.iter().fold(name.to_ascii_lowercase(), |name, server| name.replace(server, "-"));
        name.rsplit('/').find_map(|part| {
            let starts = FAMILIES.iter().filter_map(|(family, anywhere, alone)| {
                let anywhere = anywhere.split_whitespace().filter_map(|known| part.find(known));
                let alone = alone.split_whitespace().filter_map(|known| find_alone(part, known));
                Some((anywhere.chain(alone).min()?, *family))
            });
            starts.min().map(|(_, family)| Self(family))
        })
    }
}

/// A version may follow it, as in `gpt4o`.
fn find_alone(text: &str, word: &str) -> Option<usize> {
    text.match_indices(word).map(|(start, _)| start).find(|start| {
        !text[..*start].ends_with(char::is_alphanumeric) && !text[start + word.len()..].starts_with(char::is_alphabetic)
    })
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
    fn the_family_comes_from_the_name_however_it_is_spelled() {
        for (name, family) in [
            ("us.anthropic.claude-opus-4-v1:0", Some("anthropic")),
            ("openai/GPT-5.1", Some("openai")),
            ("o3-mini", Some("openai")),
            ("qwen2.5-coder:32b", Some("alibaba")),
            ("deepseek-r1-distill-llama-70b", Some("deepseek")),
            ("gpt4o", Some("openai")),
            ("accounts/fireworks/models/qwen2p5-coder-32b-instruct", Some("alibaba")),
            ("gemma3n:e4b", Some("google")),
            ("phi4mini", Some("microsoft")),
            ("MiniMaxAI/MiniMax-M2", Some("minimax")),
            ("us.amazon.nova-pro-v1:0", Some("amazon")),
            ("command-r7b", Some("cohere")),
            ("tinyllama", Some("meta")),
            ("DeepSeekCoder", Some("deepseek")),
            ("ollama/medgemma", Some("google")),
            ("claude-gateway/glm4p5", Some("zhipu")),
            ("deepseek-ai/r1", Some("deepseek")),
            ("llama.cpp/unheard-of", None),
            ("sambanova/unheard-of-GPTQ", None),
            ("dolphin", None),
        ] {
            assert_eq!(ModelFamily::of(name), family.map(ModelFamily), "{name}");
        }
    }
}
