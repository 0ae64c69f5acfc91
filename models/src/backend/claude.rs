//! `claude[:NAME]`: the Claude Code program, on the user's own login.

use async_trait::async_trait;
use serde_json::Value;

use super::program::{self, AgentProgram};
use super::{AnswerText, Backend, BackendType, Detection, anthropic};
use crate::failure::ModelFailure;
use crate::family::ModelFamily;
use crate::request::{Effort, ModelRequest};

/// No tool, hook, plug-in or MCP server. `--bare` would do that too, but also turns off a subscription's login.
const OPTIONS: &[&str] = &[
    "--print",
    "--output-format=json",
    "--tools=",
    "--safe-mode",
    "--setting-sources=user",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--system-prompt=Answer the request in the form that it asks for.",
];
/// With those of the clouds that serve Claude.
const VARIABLES: &[&str] = &["ANTHROPIC_", "CLAUDE_", "AWS_", "CLOUD_ML_", "GOOGLE_APPLICATION_"];

pub(super) const TYPE: BackendType = BackendType {
    form: "claude[:NAME]",
    parse: |name| Ok(Box::new(Claude(name.to_owned()))),
    detection: Detection::Program,
};

/// Without a name, the program's own default answers.
struct Claude(String);

#[async_trait]
impl Backend for Claude {
    fn family(&self) -> Option<ModelFamily> {
        ModelFamily::of(&self.0).or(Some(ModelFamily::ANTHROPIC))
    }

    fn account(&self) -> String {
        "claude".to_owned()
    }

    async fn ask(&self, request: &ModelRequest, _: usize) -> Result<AnswerText, ModelFailure> {
        let agent = AgentProgram::new("claude", VARIABLES)?;
        let mut command = agent.command();
        command.args(OPTIONS).arg("--json-schema").arg(request.schema.to_string());
        command.args((!self.0.is_empty()).then(|| format!("--model={}", self.0)));
        command.args(request.effort.map(|effort| format!("--effort={}", effort.max(Effort::Low))));
        // It would read the file that follows an `@` into the prompt, and the change chooses what follows.
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        // It would bill the key in place of the login. Another server keeps its key, or it would be sent the login.
        if anthropic::is_at_usual_address() {
            command.env_remove("ANTHROPIC_API_KEY");
        }
        let output = program::run(&mut command, &request.prompt()).await?;
        let printed: Value = serde_json::from_str(&output.stdout).map_err(|_| output.complaint())?;
        // A user's `verbose` setting has it print every message.
        let result = printed.as_array().and_then(|messages| messages.last()).unwrap_or(&printed);
        Ok(AnswerText { text: text(result), tokens: anthropic::usage(&result["usage"]) })
    }
}

/// Its `subtype` can be `success` though it failed.
fn text(result: &Value) -> Result<String, ModelFailure> {
    let words = result["result"].as_str().or(result["subtype"].as_str()).unwrap_or_default();
    match (result["stop_reason"].as_str(), &result["structured_output"]) {
        (Some("refusal"), _) => Err(ModelFailure::Refused(words.to_owned())),
        (Some("max_tokens"), _) => Err(ModelFailure::cut_off()),
        _ if words == "error_max_structured_output_retries" => {
            Err(ModelFailure::Unusable("it does not fit the schema".to_owned()))
        }
        _ if result["is_error"] != false => Err(program::classify(words, "claude auth login")),
        (_, Value::Null) => Ok(words.to_owned()),
        (_, answer) => Ok(answer.to_string()),
    }
}
