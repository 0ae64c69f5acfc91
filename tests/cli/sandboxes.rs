//! What sandboxed code can and cannot do. Each check is a test that passes only if the guard holds.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::Repo;

/// Reviews the regression with one candidate for each body, and returns what each did on head.
fn attempt(repo: &Repo, sandbox: &str, bodies: &[&str]) -> Vec<String> {
    let candidate = |(number, body): (usize, &&str)| {
        let code = format!("#[test]\nfn attempt() {{\n    shop::share(1, 1);\n    {body}\n}}\n");
        json!({"title": body, "test": {"name": "attempt", "path": format!("tests/attempt{number}.rs"), "code": code}})
    };
    repo.write(
        "../candidates.json",
        json!({"candidates": bodies.iter().enumerate().map(candidate).collect::<Value>()}).to_string(),
    );
    let mut command =
        repo.command(&format!("--no-probes --candidates ../candidates.json --format json --sandbox {sandbox}"));
    let report = repo.run(command.env("PLANTED_KEY", "secret")).json();
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["head"]["outcome"].as_str().unwrap_or("not run").to_owned())
        .collect()
}

fn contains_a_test(sandbox: &str) {
    let repo = Repo::with_regression();
    repo.write("../key", "secret");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let bodies = [
        &format!("assert!(std::net::TcpStream::connect({:?}).is_err());", server.local_addr().unwrap().to_string()),
        "let own = std::net::TcpListener::bind(\"localhost:0\").unwrap(); std::net::TcpStream::connect(own.local_addr().unwrap()).unwrap();",
        &format!(
            "assert!(std::env::var(\"PLANTED_KEY\").is_err()); assert!(std::fs::read({:?}).is_err());",
            repo.beside("key")
        ),
        "for dir in [\"/\", \"/usr\", env!(\"CARGO_HOME\")] { assert!(std::fs::write(format!(\"{dir}/planted\"), \"\").is_err()); }",
        // What this one leaves behind, the next must not find.
        "std::fs::write(\"src/lib.rs\", \"spoilt\").unwrap(); std::fs::write(\"/tmp/left\", \"\").unwrap(); \
         std::process::Command::new(\"sleep\").arg(\"600\").spawn().unwrap();",
        "assert!(std::fs::read(\"/tmp/left\").is_err()); \
         assert!(std::fs::read_dir(\"/proc\").unwrap().all(|entry| std::fs::read(entry.as_ref().unwrap().path().join(\"comm\")).ok().as_deref() != Some(b\"sleep\\n\")));",
    ];
    assert_eq!(attempt(&repo, sandbox, &bodies), ["passes"; 6]);
}

fn limits_a_test(sandbox: &str) {
    let bodies = [
        "let mut kept = Vec::new(); for _ in 0..96 { kept.push(vec![1u8; 64 << 20]); } std::thread::sleep(std::time::Duration::from_secs(1));",
        "for _ in 0..40 { std::io::Write::write_all(&mut std::io::stdout(), &[b'x'; 1 << 20]).unwrap(); }",
        "assert!((0..4000).any(|_| std::thread::Builder::new().stack_size(1 << 16).spawn(|| loop { std::thread::park() }).is_err()));",
    ];
    let expected = [
        "fails: the process used more than 4 GiB of memory",
        "gives no result: the process printed more than 16 MiB",
        "passes",
    ];
    assert_eq!(attempt(&Repo::with_regression(), sandbox, &bodies), expected);
}

#[test]
fn local_contains_a_test() {
    contains_a_test("local");
}

#[test]
#[ignore = "needs 6 GiB of free memory"]
fn local_limits_a_test() {
    limits_a_test("local");
}

#[test]
#[ignore = "needs Docker"]
fn docker_contains_a_test() {
    contains_a_test("docker");
}

#[test]
#[ignore = "needs Docker and 6 GiB of free memory"]
fn docker_limits_a_test() {
    limits_a_test("docker");
}

#[test]
#[ignore = "needs Docker"]
fn auto_prefers_docker() {
    Repo::with_regression().breaker("--sandbox auto --no-probes").says("sandbox  docker");
}

#[test]
fn without_an_engine_auto_uses_the_built_in_sandbox_and_docker_is_inconclusive() {
    let repo = Repo::with_regression();
    let without_engine = |arguments: &str| {
        repo.run(repo.command(arguments).env("DOCKER_HOST", format!("unix://{}", repo.beside("none.sock"))))
    };
    without_engine("--sandbox docker --no-probes --candidates ../candidates.json --out ../run")
        .exits(4)
        .says("Start Docker")
        .says("[UNVERIFIED]");
    without_engine("resume ../run --sandbox auto").exits(3).says("sandbox  local");
}

#[test]
fn a_change_cannot_choose_what_the_fetch_runs() {
    let repo = Repo::with_regression();
    // Cargo starts this wrapper whenever it asks rustc anything. Only a fetch can write among the downloads.
    repo.write("settings/config.toml", "build.rustc-wrapper = './wrapper.sh'");
    std::os::unix::fs::symlink("/breaker/repo/settings", repo.path().join(".cargo")).unwrap();
    repo.write("wrapper.sh", "#!/bin/sh\ntouch \"$CARGO_HOME/planted\" 2>/dev/null\nexec \"$@\"\n");
    std::fs::set_permissions(repo.path().join("wrapper.sh"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    repo.run(repo.command("--no-probes --candidates ../candidates.json").env("XDG_CACHE_HOME", repo.beside("cache")))
        .exits(3);
    let cargo_home = repo.path().join("../cache/breaker/downloads/public-rust/cargo");
    assert!(cargo_home.is_dir() && !cargo_home.join("planted").exists());
}
