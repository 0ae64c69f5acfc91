//! `cmd:COMMAND`: the user's own program, with the prompt on its input and the answer on its output.

use async_trait::async_trait;
use sha2::{Digest, Sha256};

use super::{AnswerText, Backend, BackendType, Detection, program};
use crate::cache::digest;
use crate::failure::ModelFailure;
use crate::request::ModelRequest;

pub(super) const TYPE: BackendType = BackendType {
    form: "cmd:COMMAND",
    parse: |command| match command {
        "" => Err("the command is missing".to_owned()),
        _ => Ok(Box::new(Command(command.to_owned()))),
    },
    detection: Detection::None,
};

struct Command(String);

#[async_trait]
impl Backend for Command {
    fn is_one_model(&self) -> bool {
        false
    }

    /// An edited program is another model. Only the first two words can be one; a later file may be its log.
    fn identity(&self, _: &str) -> Option<String> {
        let words = self.0.split_whitespace().take(2).map(|word| word.trim_matches(['\'', '"']));
        let programs = words.filter(|word| std::path::Path::new(word).is_file()).flat_map(std::fs::read);
        Some(digest(&(&self.0, programs.map(|bytes| hex::encode(Sha256::digest(bytes))).collect::<Vec<_>>())))
    }

    async fn ask(&self, request: &ModelRequest, _: usize) -> Result<AnswerText, ModelFailure> {
        let mut shell = tokio::process::Command::new("sh");
        shell.envs(request.round.map(|round| ("BREAKER_ROUND", round.to_string())));
        shell.envs(request.effort.map(|effort| ("BREAKER_EFFORT", effort.to_string())));
        let output =
            program::run(shell.args(["-c", &self.0]).env("BREAKER_ROLE", &request.role), &request.prompt()).await?;
        if output.status.success() {
            Ok(AnswerText { text: Ok(output.stdout), tokens: None })
        } else {
            Err(output.complaint())
        }
    }
}
