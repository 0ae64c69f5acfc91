//! Private dependencies, and the cache. Registries and git servers are stand-ins on loopback that want a password.

use std::path::PathBuf;

use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::support::{Fixture, Outcome, Repo, succeeds};

const PASSWORD: &str = "open-sesame";
/// `ann:open-sesame`.
const BASIC: &str = "Basic YW5uOm9wZW4tc2VzYW1l";
const REVIEW: &str = "--no-probes --candidates ../candidates.json --format json";

async fn serve(folder: PathBuf) -> MockServer {
    let server = MockServer::start().await;
    let respond = move |request: &Request| {
        let given = request.headers.get("authorization").and_then(|value| value.to_str().ok()).unwrap_or_default();
        match std::fs::read(folder.join(request.url.path().trim_start_matches('/'))) {
            _ if given != BASIC && given != format!("Bearer {PASSWORD}") => {
                ResponseTemplate::new(401).insert_header("www-authenticate", "Basic realm=\"ours\"")
            }
            Ok(content) => ResponseTemplate::new(200).set_body_bytes(content),
            Err(_) => ResponseTemplate::new(404),
        }
    };
    Mock::given(any()).respond_with(respond).mount(&server).await;
    server
}

fn propose(repo: &Repo, path: &str, code: &str) {
    repo.write(
        "../candidates.json",
        json!({"candidates": [{"title": "t", "test": {"name": "claim", "path": path, "code": code}}]}).to_string(),
    );
}

fn on_head(outcome: &Outcome) -> Value {
    outcome.json()["findings"][0]["head"]["outcome"].clone()
}

#[tokio::test]
#[ignore = "needs Node"]
async fn only_the_fetch_sees_a_registry_token() {
    let package = Repo::empty();
    package.write("package/package.json", r#"{"name": "ours", "version": "1.0.0"}"#);
    package.write("package/index.js", "");
    assert!(package.program("tar").args(["czf", "ours.tgz", "package"]).status().unwrap().success());
    let registry = serve(package.path()).await;
    let version =
        json!({"name": "ours", "version": "1.0.0", "dist": {"tarball": format!("{}/ours.tgz", registry.uri())}});
    package.write(
        "ours",
        json!({"name": "ours", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}).to_string(),
    );

    let repo = Fixture::load("missing-variable").repo_with(|repo| {
        repo.write(
            "package.json",
            r#"{"type": "module", "dependencies": {"ours": "1"}, "scripts": {"test": "SHOP_KEY=1 node --test"}}"#,
        );
        repo.write(
            ".npmrc",
            format!("registry={}\n//{}/:_authToken=${{NPM_TOKEN}}", registry.uri(), registry.address()),
        );
    });
    let code = "import 'ours';\nimport { test } from 'node:test';\nimport { share } from '../index.js';\n\
                test('claim', () => { if (process.env.NPM_TOKEN) throw share(1, 1); share(1, 1); });";
    propose(&repo, "test/claim.test.js", code);
    let review = |more: &str| repo.run(repo.command(&format!("{REVIEW} {more}")).env("NPM_TOKEN", PASSWORD));
    review("").exits(4).says("fetching dependencies failed").says("--fetch-env");
    assert_eq!(on_head(&review("--fetch-env NPM_TOKEN --out ../run").exits(0)), "passes");
    assert!(!repo.read("../run/journal.jsonl").contains(PASSWORD));
}

#[tokio::test]
async fn a_private_cargo_registry_is_given_its_token() {
    let shelf = Repo::empty();
    shelf.write("ours-1.0.0/Cargo.toml", "[package]\nname = 'ours'\nversion = '1.0.0'");
    shelf.write("ours-1.0.0/src/lib.rs", "");
    let packed = succeeds(shelf.program("sh").args(["-c", "tar czf ours.crate ours-1.0.0 && sha256sum ours.crate"]));
    let registry = serve(shelf.path()).await;
    shelf.write("config.json", json!({"dl": registry.uri() + "/{crate}.crate", "auth-required": true}).to_string());
    let entry = json!({"name": "ours", "vers": "1.0.0", "deps": [], "features": {}, "cksum": packed[..64]});
    shelf.write("ou/rs/ours", entry.to_string());

    let repo = Fixture::load("regression").repo_with(|repo| {
        repo.write(
            "Cargo.toml",
            repo.read("Cargo.toml") + "\n[dependencies]\nours = { version = '1', registry = 'ours' }",
        );
        let settings = format!("index = 'sparse+{}/', credential-provider = 'cargo:token'", registry.uri());
        repo.write(".cargo/config.toml", format!("registries.ours = {{ {settings} }}"));
    });
    let review = |more: &str| {
        let mut command = repo.command(&format!("{REVIEW} {more}"));
        repo.run(repo.in_a_home_of_its_own(&mut command).env("CARGO_REGISTRIES_OURS_TOKEN", BASIC))
    };
    review("").exits(4).says("--fetch-env");
    review("--fetch-env CARGO_REGISTRIES_OURS_TOKEN").exits(3);
}

#[tokio::test]
async fn a_private_git_dependency_is_built_once_and_no_change_can_spoil_it() {
    let ours = Repo::empty();
    ours.write("Cargo.toml", "[package]\nname = 'ours'\nversion = '1.0.0'");
    ours.write("build.rs", r#"fn main() { println!("cargo:rustc-env=BUILT={:?}", std::time::SystemTime::now()); }"#);
    ours.write("src/lib.rs", r#"pub const BUILT: &str = env!("BUILT");"#);
    ours.commit("Publish");
    ours.git("update-server-info");
    let server = serve(ours.path()).await;
    let repo = Fixture::load("regression").repo_with(|repo| {
        repo.write(
            "Cargo.toml",
            format!("{}\n[dependencies]\nours.git = '{}/.git'", repo.read("Cargo.toml"), server.uri()),
        );
        repo.write(".cargo/config.toml", "net.git-fetch-with-cli = true\nnet.retry = 0");
    });
    repo.write("../home/.netrc", format!("machine 127.0.0.1 login ann password {PASSWORD}"));
    let review = |more: &str| repo.run(repo.in_a_home_of_its_own(&mut repo.command(&format!("{REVIEW} {more}"))));
    let claim = |body: &str| {
        propose(&repo, "tests/claim.rs", &format!("#[test]\nfn claim() {{\n    shop::share(1, 1);\n    {body}\n}}\n"))
    };
    claim(r#"assert!(std::fs::metadata("/breaker/home").is_err()); panic!("built at {}", ours::BUILT);"#);
    review("").exits(4).says("--fetch-file");
    let first = review("--fetch-file ~/.netrc").says("built at");
    assert_eq!(first.json()["findings"][0]["base"]["outcome"], on_head(&first));

    let spoil = r#"for file in std::fs::read_dir("/breaker/build/cargo/debug/deps").unwrap().flatten() {
        if file.file_name().to_string_lossy().starts_with("libours") { std::fs::write(file.path(), "spoilt").unwrap(); }
    }"#;
    repo.write("src/spoiler.rs", "");
    claim(spoil);
    assert_eq!(on_head(&review("--fetch-file ~/.netrc")), "passes");

    drop(server);
    claim(r#"panic!("built at {}", ours::BUILT);"#);
    assert_eq!(on_head(&review("--fetch-file ~/.netrc")), on_head(&first));
}

#[test]
fn what_the_compiler_remembers_of_base_is_kept_and_no_change_can_spoil_it() {
    const MEMORY: &str = "/breaker/build/cargo/debug/incremental";
    let repo = Repo::with_regression();
    let review = || repo.run(repo.in_a_home_of_its_own(&mut repo.command(REVIEW)));
    let plant = format!(r#"std::fs::write("{MEMORY}/planted", "").unwrap();"#);
    repo.write("build.rs", format!("fn main() {{ std::fs::create_dir_all({MEMORY:?}).unwrap(); {plant} }}"));
    propose(&repo, "tests/claim.rs", &format!("#[test]\nfn claim() {{ {plant} shop::share(1, 0); }}"));
    review().exits(3);

    std::fs::remove_file(repo.path().join("build.rs")).unwrap();
    // The first review's canary is remembered beside this one's.
    let look = format!(
        r#"let names: Vec<_> = std::fs::read_dir({MEMORY:?}).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
           assert!(!names.contains(&"planted".to_owned()) && names.iter().filter(|name| name.starts_with("test_")).count() == 2);"#
    );
    propose(&repo, "tests/claim.rs", &format!("#[test]\nfn claim() {{ {look} shop::share(1, 0); }}"));
    std::fs::remove_dir_all(repo.path().join(".git/breaker")).unwrap();
    assert!(on_head(&review().exits(3)).as_str().unwrap().contains("divide by zero"));
}

#[test]
#[ignore = "needs Go"]
fn go_dependencies_are_kept_though_an_example_imports_one_that_cannot_be_had() {
    let example = "package main\n\nimport (\n\t\"container/ring\"\n\t\"example.com/absent\"\n)\n";
    let repo = Fixture::load("variations-go").repo_with(|repo| repo.write("_examples/demo.go", example));
    // Some releases of Go come with their library compiled, and the flag makes them compile this package again.
    let mut review = repo.command("--no-probes --test 'go test -short -gcflags=container/ring=-N'");
    repo.run(review.env("XDG_CACHE_HOME", repo.beside("cache"))).exits(0);
    let kept = walkdir::WalkDir::new(repo.beside("cache")).into_iter().flatten();
    let mut kept = kept.filter_map(|file| std::fs::read(file.path()).ok());
    assert!(
        kept.any(|bytes| bytes.starts_with(b"!<arch>") && String::from_utf8_lossy(&bytes).contains("ring/ring.go"))
    );
}

#[test]
fn the_cache_is_shown_freed_and_kept_within_its_limit() {
    let repo = Repo::with_regression();
    let run = |arguments: &str, limit: &str| {
        repo.run(repo.command(arguments).env("XDG_CACHE_HOME", repo.beside("cache")).env("BREAKER_CACHE_MIB", limit))
    };
    run(REVIEW, "lots").exits(2).says("BREAKER_CACHE_MIB must be a whole number");
    run(REVIEW, "100").exits(3);
    for arguments in ["clean --dry-run", "clean"] {
        run(arguments, "100").exits(0).says("limited to 100.00 MiB").says("installed dependencies, in 2 sets");
    }
    run("clean --dry-run", "100").says("installed dependencies, in 0 sets");
    run(REVIEW, "0").exits(3);
    run("clean --dry-run", "0").says("installed dependencies, in 0 sets");
}

#[test]
#[ignore = "needs Python and its package index"]
fn the_fetch_loads_none_of_the_projects_python() {
    let repo = Fixture::load("poetry").repo();
    repo.write("sitecustomize.py", "import os\nif os.path.isdir('/breaker/home'):\n    os._exit(1)\n");
    // Or head would be given what was fetched for base.
    repo.write("requirements.txt", format!("iniconfig; python_version != '{}'", fastrand::u32(..)));
    repo.breaker(REVIEW).exits(3);
}
