//! `codex[:NAME]`: the Codex program, on the user's own login.

use std::io::Write;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::program::{self, AgentProgram, unavailable};
use super::{AnswerText, Backend, BackendType, Detection, tokens};
use crate::failure::ModelFailure;
use crate::family::ModelFamily;
use crate::keys::env_variable;
use crate::request::ModelRequest;

const OPTIONS: &[&str] = &[
    "exec",
    "--json",
    "--sandbox=read-only",
    "--skip-git-repo-check",
    "--ephemeral",
    "--ignore-user-config",
    "--ignore-rules",
    "--config=approval_policy=\"never\"",
    "--config=web_search=\"disabled\"",
    "--config=agents.enabled=false",
];

pub(super) const TYPE: BackendType = BackendType {
    form: "codex[:NAME]",
    parse: |name| Ok(Box::new(Codex(name.to_owned()))),
    detection: Detection::Program,
};

/// Without a name, the program's own default answers.
struct Codex(String);

#[async_trait]
impl Backend for Codex {
    fn family(&self) -> Option<ModelFamily> {
        ModelFamily::of(&self.0).or(Some(ModelFamily::OPENAI))
    }

    fn account(&self) -> String {
        "codex".to_owned()
    }

    async fn ask(&self, request: &ModelRequest, _: usize) -> Result<AnswerText, ModelFailure> {
        let agent = AgentProgram::new("codex", &["OPENAI_", "CODEX_"])?;
        let mut schema = tempfile::NamedTempFile::new().map_err(|error| unavailable(&error))?;
        schema.write_all(request.schema.to_string().as_bytes()).map_err(|error| unavailable(&error))?;
        let mut command = agent.command();
        command.args(OPTIONS).args(without_tools(&agent).await?).arg("--output-schema").arg(schema.path());
        command.args((!self.0.is_empty()).then(|| format!("--model={}", self.0)));
        command.args(env_variable("OPENAI_BASE_URL").map(|url| format!("--config=openai_base_url={}", json!(url))));
        command.args(request.effort.map(|effort| format!("--config=model_reasoning_effort={}", json!(effort))));
        let output = program::run(command.arg("-"), &request.prompt()).await?;

        let events: Vec<Value> = output.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let last = |kind: &str| events.iter().rfind(|event| event["type"] == kind);
        // An `error` event may be only a notice that it is reconnecting.
        if let Some(failed) = last("turn.failed") {
            return Err(program::classify(failed["error"]["message"].as_str().unwrap_or_default(), "codex login"));
        }
        let completed = last("turn.completed").filter(|_| output.status.success()).ok_or_else(|| output.complaint())?;
        let message = events.iter().map(|event| &event["item"]).rfind(|item| item["type"] == "agent_message");
        Ok(AnswerText {
            text: Ok(message.and_then(|message| message["text"].as_str()).unwrap_or_default().to_owned()),
            tokens: tokens(&completed["usage"], &["/input_tokens"], &["/cached_input_tokens"], &["/output_tokens"]),
        })
    }
}

/// Its read-only sandbox still lets a shell read the whole disk. Each tool is a feature, their names change from one
/// release to the next and an unknown one is an error, so it is asked for them, and all are turned off.
async fn without_tools(agent: &AgentProgram) -> Result<Vec<String>, ModelFailure> {
    let listing = program::run(agent.command().args(["features", "list"]), "").await?;
    if !listing.status.success() {
        return Err(listing.complaint());
    }
    let features = listing.stdout.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [name, stage, .., "true"] if stage != "removed" && !name.contains("proxy") => Some(format!("--disable={name}")),
        [name @ "shell_tool", ..] => Some(format!("--disable={name}")),
        _ => None,
    });
    Ok(features.collect())
}
