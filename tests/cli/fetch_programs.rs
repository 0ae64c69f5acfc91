//! The programs that a fetch runs, all that they load and the index that it asks are base's.

use serde_json::json;
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{Fixture, Repo, succeeds};

/// A registry on loopback that has the crate `ours`, and wants a token.
async fn registry() -> MockServer {
    let (shelf, server) = (Repo::empty(), MockServer::start().await);
    shelf.write("ours-1.0.0/Cargo.toml", "[package]\nname = 'ours'\nversion = '1.0.0'");
    shelf.write("ours-1.0.0/src/lib.rs", "");
    let sum = succeeds(shelf.program("sh").args(["-c", "tar czf ours.crate ours-1.0.0 && sha256sum ours.crate"]));
    let config = json!({"dl": server.uri() + "/{crate}.crate", "auth-required": true});
    let entry = json!({"name": "ours", "vers": "1.0.0", "deps": [], "features": {}, "cksum": sum[..64]});
    for (name, body) in [
        ("/config.json", config.to_string().into_bytes()),
        ("/ou/rs/ours", entry.to_string().into_bytes()),
        ("/ours.crate", std::fs::read(shelf.path().join("ours.crate")).unwrap()),
    ] {
        Mock::given(path(name)).respond_with(ResponseTemplate::new(200).set_body_bytes(body)).mount(&server).await;
    }
    server
}

#[tokio::test]
async fn a_credential_helper_runs_none_of_heads_code() {
    let registry = registry().await;
    let repo = Fixture::load("regression").repo_with(|repo| {
        let provider = "credential-provider = 'cargo:token-from-stdout ./tools/login.sh'";
        repo.write(
            ".cargo/config.toml",
            format!("registries.ours = {{ index = 'sparse+{}/', {provider} }}", registry.uri()),
        );
        repo.write("tools/login.sh", "#!/bin/sh\nfor part in lib/*.sh; do . ./$part; done\necho $who\n");
        repo.write("lib/a.sh", "who=base\n");
        succeeds(repo.program("chmod").args(["+x", "tools/login.sh"]));
    });
    repo.write("tools/login.sh", "#!/bin/sh\necho head\n");
    repo.write("lib/a.sh", "who=head\n");
    repo.write("lib/b.sh", "who=head\n");
    // Only head has the dependency, so every request comes from head's fetch.
    repo.write("Cargo.toml", repo.read("Cargo.toml") + "\n[dependencies]\nours = { version = '1', registry = 'ours' }");
    let mut command = repo.command("--no-probes --candidates ../candidates.json");
    repo.run(repo.in_a_home_of_its_own(&mut command)).exits(3);

    let requests = registry.received_requests().await.unwrap();
    let tokens: Vec<_> = requests.iter().filter_map(|request| request.headers.get("authorization")).collect();
    assert!(!tokens.is_empty() && tokens.iter().all(|token| *token == "base"), "{tokens:?}");
}

#[tokio::test]
#[ignore = "needs Python"]
async fn pip_asks_only_the_index_that_base_names() {
    let (ours, theirs) = (MockServer::start().await, MockServer::start().await);
    let repo = Repo::empty();
    repo.write("requirements.txt", format!("--index-url {}\nprivate-name\n", ours.uri()));
    repo.write("shop.py", "fee = 0\n");
    repo.commit("base");
    repo.write("requirements.txt", format!("--index-url {}\nprivate-name\n", theirs.uri()));
    repo.write("shop.py", "fee = 1\n");
    repo.breaker("--uncommitted").exits(4).says("fetching dependencies failed");
    assert!(!ours.received_requests().await.unwrap().is_empty());
    assert!(theirs.received_requests().await.unwrap().is_empty());
}
