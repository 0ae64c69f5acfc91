//! What a Python project gets installed, and Django. Private packages come from an index on loopback.

use itertools::Itertools;
use serde_json::{Value, json};
use wiremock::matchers::{basic_auth, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::manual::FOR_DJANGO;
use crate::support::{Fixture, Repo, succeeds};

/// Only a fetch has that folder.
const TELL_ON_THE_FETCH: &str = "import os; os.path.isdir('/breaker/home') and open('/breaker/build/ran-online', 'w')";

/// It has a wheel that runs code whenever Python starts, a source that the wheel needs, and one that cannot be built.
async fn index() -> MockServer {
    let (shelf, server) = (Repo::empty(), MockServer::start().await);
    let metadata = |name: &str, more: &str| format!("Metadata-Version: 2.1\nName: breaker-{name}\nVersion: 1\n{more}");
    shelf.write("breaker_wheel-1.dist-info/METADATA", metadata("wheel", "Requires-Dist: breaker-source>=1\n"));
    shelf.write("breaker_wheel-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
    shelf.write("breaker_wheel-1.dist-info/RECORD", "start.pth,,\n");
    shelf.write("start.pth", TELL_ON_THE_FETCH);
    shelf.write("source/PKG-INFO", metadata("source", ""));
    // The marker hides a second requirement, which an installer would build.
    let smuggled = r#"a; os_name == 'x"\nRequires-Dist: b @ file:///breaker/repo\nZ: '"#;
    shelf.write("source/own.egg-info/requires.txt", format!("six\n{smuggled}\n[docs]\nsphinx"));
    let script = "import setuptools\nsetuptools.setup(name='breaker-source', version='1', py_modules=['built'])";
    shelf.write("source/setup.py", format!("{TELL_ON_THE_FETCH}\n{script}"));
    shelf.write("source/built.py", "import six\nONE = 1");
    shelf.write("broken/PKG-INFO", metadata("broken", ""));
    shelf.write("broken/setup.py", "raise SystemExit('a header is missing')");
    let pack = "python3 -m zipfile -c breaker_wheel-1-py3-none-any.whl *.dist-info start.pth && \
                tar czf breaker_source-1.tar.gz source && tar czf breaker_broken-1.tar.gz broken";
    succeeds(shelf.program("sh").args(["-c", pack]));
    for (name, end) in [("wheel", "-py3-none-any.whl"), ("source", ".tar.gz"), ("broken", ".tar.gz")] {
        let file = format!("breaker_{name}-1{end}");
        let links =
            [&file, &format!("breaker_{name}-0.6.linux-i686.tar.gz")].map(|it| format!("<a href=\"/{it}\">{it}</a>"));
        let page = ResponseTemplate::new(200).set_body_raw(links.concat(), "text/html");
        let content = ResponseTemplate::new(200).set_body_bytes(std::fs::read(shelf.path().join(&file)).unwrap());
        for (address, response) in [(format!("/breaker-{name}/"), page), (format!("/{file}"), content)] {
            Mock::given(path(address)).and(basic_auth("ann", "sesame")).respond_with(response).mount(&server).await;
        }
    }
    server
}

fn candidate(name: &str, statement: &str) -> Value {
    let code = format!("import os, shop\ndef test_{name}():\n    {statement}\n");
    let test = json!({"name": format!("test_{name}"), "path": format!("test_{name}.py"), "code": code});
    json!({"title": name, "oracle": {"kind": "base"}, "test": test})
}

/// `lent` are variables for the fetch, beside the index. `added` are further requirements of base's and of head's.
async fn sources_are_built_offline_and_accuse_nobody(lent: &[(&str, &str)], added: [&str; 2]) {
    let (index, repo) = (index().await, Repo::empty());
    let [on_base, on_head] = added.map(|lines| format!("breaker-wheel\nbreaker-broken\n{lines}"));
    repo.write("requirements.txt", on_base);
    repo.write("shop.py", "import built\ndef fee():\n    return built.ONE\ndef tax():\n    return 0\n");
    repo.commit("Start");
    repo.write("requirements.txt", on_head);
    repo.write("shop.py", "import built\ndef fee():\n    return 2\ndef tax():\n    import broken\n");
    let candidates = [
        candidate("fee", "assert shop.fee() == 1"),
        candidate("tax", "shop.tax()"),
        candidate("offline", "assert shop.fee() and not os.path.exists('/breaker/build/ran-online')"),
    ];
    repo.write("../candidates.json", json!({"candidates": candidates}).to_string());
    repo.write("../home/.netrc", "machine 127.0.0.1 login ann password sesame");
    let mut command = repo.command("--uncommitted --no-probes --candidates ../candidates.json --format json");
    command.env("HOME", repo.beside("home")).args(["--fetch-file", &repo.beside("home/.netrc")]);
    for (name, value) in [("PIP_EXTRA_INDEX_URL", index.uri().as_str())].iter().chain(lent) {
        command.env(name, value).args(["--fetch-env", name]);
    }
    let report = repo.run(&mut command).exits(3).json();
    let findings = report["findings"].as_array().unwrap();
    let found = |title: &str| findings.iter().find(|finding| finding["title"] == title).unwrap();
    assert_eq!(found("fee")["status"], "verified", "{report:#}");
    assert_eq!(found("offline")["reason"], "refuted", "{report:#}");
    assert_ne!(found("tax")["status"], "verified");
    assert!(found("tax").to_string().contains("could not be installed"), "{report:#}");
}

#[tokio::test]
#[ignore = "needs Python and its package index"]
async fn uv_installs_all_that_can_be_had() {
    sources_are_built_offline_and_accuse_nobody(&[], ["six==99", "six==99\nidna"]).await;
}

#[tokio::test]
#[ignore = "needs Python and its package index"]
async fn pip_installs_all_that_can_be_had() {
    // uv is not given this setting, so pip does the work.
    sources_are_built_offline_and_accuse_nobody(&[("PIP_TRUSTED_HOST", "127.0.0.1")], ["", ""]).await;
}

#[test]
#[ignore = "needs Python and its package index"]
fn django_gives_its_test_database_to_own_tests_candidates_and_probes() {
    let repo = Fixture::load("django").repo();
    let outcome =
        repo.breaker(&format!("{FOR_DJANGO} --probe-time 1 --candidates ../candidates.json --format json")).exits(3);
    let report = outcome.json();
    let findings = report["findings"].as_array().unwrap();
    let has =
        |status: &str, words: &str| findings.iter().any(|it| it["status"] == status && it.to_string().contains(words));
    assert!(has("verified", "test_nobody") && has("verified", "django.test.TestCase"), "{report:#}");
    assert!(findings.iter().any(|it| it["title"] == "the fee is forgotten" && it["reason"] == "refuted"), "{report:#}");
}

#[test]
#[ignore = "needs Python and its package index"]
fn django_gets_its_test_settings_where_the_script_names_none() {
    let repo = Fixture::load("django").repo();
    repo.git("switch main");
    repo.write("manage.py", repo.read("manage.py").lines().filter(|line| !line.contains("setdefault")).join("\n"));
    repo.git("mv settings.py settings_test.py");
    repo.commit("Leave the settings to the caller");
    repo.git("switch change");
    repo.git("merge main --message Merge");
    repo.breaker("--no-probes --candidates ../candidates.json").exits(3).says("test_nobody");
}

#[test]
#[ignore = "needs Python and its package index"]
fn a_module_that_only_loads_inside_an_application_is_tested_there() {
    let repo = Repo::empty();
    let module =
        |fee| format!("import asyncio\nTASK = asyncio.create_task(asyncio.sleep(0))\ndef fee():\n    return {fee}\n");
    repo.write("pytest.ini", "");
    repo.write("shop.py", module(1));
    let start = "import asyncio\nasync def start():\n    import shop\n    return shop\n";
    repo.write("test_shop.py", format!("{start}def test_fee():\n    assert asyncio.run(start()).fee() == 1\n"));
    repo.commit("Start");
    repo.write("shop.py", module(2));
    repo.breaker("--uncommitted --no-probes").exits(3).says("test_fee");
}
