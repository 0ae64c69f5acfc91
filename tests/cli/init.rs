//! `breaker init`, and the user's own config.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use rexpect::session::spawn_command;
use serde_json::json;
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::Repo;

const CONFIG: &str = "../config/breaker/config.toml";

/// On a machine whose only model program is a `claude` that answers at once, and that has two keys.
fn init(repo: &Repo, server: &MockServer, arguments: &str) -> Command {
    let answer = json!({"is_error": false, "structured_output": {"ready": true}});
    repo.write("../bin/claude", format!("#!/bin/sh\necho '{answer}'"));
    std::fs::set_permissions(repo.beside("bin/claude"), PermissionsExt::from_mode(0o755)).unwrap();
    let _ = symlink("/bin/sh", repo.beside("bin/sh"));
    let mut command = repo.command(&format!("init {arguments}"));
    command
        .env("PATH", repo.beside("bin"))
        .env("TERM", "xterm")
        .envs([("ANTHROPIC_API_KEY", "k"), ("OPENAI_API_KEY", "k")]);
    command.env("OPENAI_BASE_URL", server.uri());
    command
}

async fn openai() -> MockServer {
    let server = MockServer::start().await;
    let output = json!([{"type": "message", "content": [{"type": "output_text", "text": r#"{"ready": true}"#}]}]);
    let response = ResponseTemplate::new(200).set_body_json(json!({"status": "completed", "output": output}));
    Mock::given(path("/responses")).respond_with(response).mount(&server).await;
    server
}

#[tokio::test]
async fn it_proposes_two_families_and_tries_them_only_once_the_user_agrees() {
    let (repo, server) = (Repo::empty(), openai().await);
    repo.write(CONFIG, "\u{feff}# Mine.\r\nbudget-requests = 7\r\n");
    for (answer, ending, requests) in [("n", "Nothing was sent", 0), ("y", "Both answered", 1)] {
        let mut session = spawn_command(init(&repo, &server, ""), Some(60_000)).unwrap();
        for (question, reply) in [("--breaker [claude]", ""), ("to follow `openai:`", "one"), ("[y/N]", answer)] {
            session.exp_string(question).unwrap();
            session.send_line(reply).unwrap();
        }
        session.exp_string(ending).unwrap();
        assert_eq!(server.received_requests().await.unwrap().len(), requests);
    }
    assert_eq!(repo.read(CONFIG), "# Mine.\nbudget-requests = 7\nbreaker = [\"claude\"]\njudge = [\"openai:one\"]\n");
}

#[tokio::test]
async fn unattended_it_saves_only_what_was_agreed_to_and_works() {
    let (repo, server) = (Repo::empty(), openai().await);
    let run = |arguments| repo.run(&mut init(&repo, &server, arguments));
    run("--yes").exits(2).says("--judge openai:NAME");
    run("--judge openai:one").exits(2).says("Add --yes");
    run("--yes --breaker claude --judge anthropic:one").exits(2).says("same family");
    run("--yes --judge 'cmd:exit 1'").exits(4).says("nothing was saved");
    assert!(server.received_requests().await.unwrap().is_empty() && !repo.path().join(CONFIG).exists());
    run("--yes --judge openai:one").exits(0);
    assert!(repo.read(CONFIG).contains("openai:one"));
}

#[test]
fn reviews_use_the_saved_models_unless_told_otherwise() {
    let repo = Repo::with_regression();
    repo.write(CONFIG, "breaker = ['cmd:cat ../candidates.json']");
    repo.breaker("--write-only").exits(0);
    repo.breaker("--write-only --breaker cmd:false").exits(4);
    repo.breaker("--write-only --no-user-config").exits(4).says("no model was asked to write");
    for (config, problem) in [("braker = []", "unknown field `braker`"), ("context = 1", "context must be from 6000")] {
        repo.write(CONFIG, config);
        repo.breaker("--write-only").exits(2).says(problem);
    }
}
