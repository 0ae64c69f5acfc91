//! Repositories as teams have them: workspaces, submodules, links, worktrees and files that git ignores.

use serde_json::{Value, json};

use crate::fixtures::review;
use crate::own_tests::{self, edit, project};
use crate::support::{Fixture, Repo};

const CANDIDATES: &str = "--no-probes --candidates ../candidates.json";

fn workspace_with(manager: &str, files: &[(&str, &str)]) {
    let fixture = Fixture::load("node-workspace");
    let repo = fixture.repo_with(|repo| {
        let mut manifest: Value = serde_json::from_str(&repo.read("package.json")).unwrap();
        manifest["packageManager"] = json!(manager);
        repo.write("package.json", manifest.to_string());
        files.iter().for_each(|(path, content)| repo.write(path, content));
    });
    // With this, the regression would not show.
    repo.write("packages/money/dist/index.js", "export const share = () => 0;");
    review(&fixture, &repo, "local", |_| {}).says("node --test in packages/till");
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn npm_workspace() {
    workspace_with("npm@10.9.0", &[]);
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn pnpm_workspace() {
    // Only a fetch has that folder.
    let hook =
        (".pnpmfile.cjs", "if (require('fs').existsSync('/breaker/home')) throw new Error('the fetch ran this');");
    workspace_with(
        "pnpm@10.18.0",
        &[("pnpm-workspace.yaml", "packages: ['packages/*']\nlinkWorkspacePackages: true\n"), hook],
    );
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn yarn_classic_workspace() {
    workspace_with("yarn@1.22.22", &[]);
}

#[test]
#[ignore = "needs Node and the npm registry"]
fn yarn_workspace() {
    workspace_with("yarn@4.10.3", &[]);
}

#[test]
#[ignore = "needs Node, Bun and the npm registry"]
fn bun_workspace() {
    workspace_with("bun@1.3.0", &[]);
}

/// The regression fixture, whose build needs `data/rates`.
fn needing_data(provide: impl FnOnce(&Repo)) -> Repo {
    Fixture::load("regression").repo_with(|repo| {
        repo.write("build.rs", "const _: &str = include_str!(\"data/rates\");\nfn main() {}\n");
        provide(repo);
    })
}

#[test]
fn an_ignored_file_is_there_only_when_the_user_names_it() {
    let repo = needing_data(|repo| {
        repo.write(".gitignore", "data/");
        repo.write("data/rates", "7");
    });
    repo.breaker(CANDIDATES).exits(4).says("lend it with `--include PATH`");
    repo.breaker(&format!("{CANDIDATES} --include date")).exits(2).says("there is no date");
    repo.breaker(&format!("{CANDIDATES} --include data")).exits(3);
}

#[test]
fn a_link_inside_the_repository_is_followed() {
    let repo = needing_data(|repo| {
        repo.write("shared/rates", "7");
        std::os::unix::fs::symlink("shared", repo.path().join("data")).unwrap();
    });
    repo.breaker(CANDIDATES).exits(3);
}

#[test]
fn a_submodule_is_there_in_a_worktree_too_and_its_absence_is_named() {
    let rates = Repo::empty();
    rates.write("rates", "7");
    rates.commit("Set the rates");
    let repo = needing_data(|repo| {
        drop(repo.git(&format!("-c protocol.file.allow=always submodule add {} data", rates.path().display())))
    });
    repo.breaker(CANDIDATES).exits(3);

    repo.git("worktree add --detach ../worktree");
    repo.run(repo.command(CANDIDATES).current_dir(repo.beside("worktree"))).exits(3);

    repo.git("clone --branch change . ../clone");
    repo.run(repo.command(&format!("{CANDIDATES} --base HEAD~")).current_dir(repo.beside("clone")))
        .exits(4)
        .says("git submodule update --init");
}

#[test]
fn a_submodule_that_only_head_lacks_accuses_nobody() {
    let rates = Repo::empty();
    rates.write("rates", "7");
    rates.commit("Set the rates");
    let test = "#[test]\nfn has_rates() { std::fs::read(\"data/rates\").unwrap(); }";
    let repo = project(&[("Cargo.toml", "[package]\nname = 'a'"), ("src/lib.rs", ""), ("tests/rates.rs", test)]);
    repo.git(&format!("-c protocol.file.allow=always submodule add {} data", rates.path().display()));
    repo.commit("Add the rates");
    repo.git(&format!("update-index --cacheinfo 160000,{},data", "1".repeat(40)));
    repo.git("commit --message Update");
    let report = repo.breaker("HEAD~..HEAD --no-probes --format json").exits(4).says("git submodule update").json();
    assert_eq!(report["findings"], json!([]));
}

#[test]
fn a_change_cannot_choose_an_image() {
    let repo = Repo::with_regression();
    repo.write("breaker.toml", "[[project]]\nimage = 'theirs'");
    repo.breaker(CANDIDATES).exits(3).says("is not used; try it with --image");

    let trusted =
        Fixture::load("regression").repo_with(|repo| repo.write("breaker.toml", "[[project]]\nimage = 'ours'"));
    trusted.breaker(CANDIDATES).exits(4).says("the built-in sandbox cannot run the image ours");
}

#[test]
fn bad_settings_are_refused_by_name() {
    let repo = Repo::with_regression();
    for (config, words) in [
        ("[[project]]\ndir = '../other'", "not a folder inside the repository"),
        ("[[project]]\n[[project]]\ndir = '.'", "Two [[project]] tables"),
        ("[[project]]\nservices = [{ start = 'serve' }]", "missing field `ready`"),
        ("[[project]]\ntest = 'check {file}'", "needs {report} too"),
    ] {
        repo.write("breaker.toml", config);
        repo.breaker("").exits(2).says(words);
    }
}

#[test]
fn the_judge_is_told_what_a_test_stubbed() {
    let repo = Repo::with_regression();
    let code = "fn mock_guests() -> u32 { 0 }\n#[test]\nfn nobody() {\n    shop::share(1, mock_guests());\n}\n";
    repo.write(
        "../candidates.json",
        json!({"candidates": [{"title": "t", "test": {"name": "nobody", "path": "tests/a.rs", "code": code}}]})
            .to_string(),
    );
    repo.breaker(&format!("{CANDIDATES} --judge {}", repo.judge("noise", "low"))).exits(0);
    let prompt = repo.read("../judge/judge.prompt");
    assert!(prompt.split_once("seem to replace real code").unwrap().1.contains("fn mock_guests()"), "{prompt}");
}

#[test]
fn a_project_that_could_not_be_set_up_still_counts_when_the_run_is_resumed() {
    let repo = Fixture::load("refuted").repo();
    repo.write("tool/Cargo.toml", "[package]\nname = 'tool'\nversion = '1.0.0'");
    repo.write("tool/src/lib.rs", "");
    repo.write("breaker.toml", "[[project]]\ndir = 'tool'\nsetup = ['false']");
    repo.breaker("--probe-time 1 --candidates ../candidates.json --out ../run").exits(4).says("`setup` failed");
    repo.breaker("resume ../run --no-probes").exits(4).says("`setup` failed");
}

#[test]
#[ignore = "needs Python and its package index"]
fn what_only_head_cannot_install_is_no_regression() {
    // What both sides lack must not excuse it.
    let on_both = "theirs @ git+https://example.invalid/theirs\n";
    let repo = Fixture::load("poetry").repo_with(|repo| repo.write("requirements.txt", on_both));
    repo.write("requirements.txt", format!("{on_both}ours @ git+https://example.invalid/ours"));
    repo.breaker(CANDIDATES).exits(4).says("on head but not on base").says("only a package from an index can be");
}

#[test]
#[ignore = "needs Python and its package index"]
fn a_project_replaces_the_published_copy_that_its_own_dependency_brings_in() {
    let repo = Repo::empty();
    let project = "[project]\nname = 'six'\ndescription = ''\nversion = '99'\ndependencies = ['python-dateutil']\n";
    repo.write(
        "pyproject.toml",
        format!("{project}[build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n"),
    );
    repo.write("six.py", "def one():\n    return 1\n");
    repo.commit("Start");
    repo.write("six.py", "def one():\n    return 2 - 1\n");
    let code = "import importlib.metadata, six\ndef test_own():\n    found = importlib.metadata.distributions(name='six')\n    \
                assert six.one() and {it.version for it in found} == {'99'}\n";
    let test = serde_json::json!({"name": "test_own", "path": "tests/test_own.py", "code": code});
    repo.write("../candidates.json", serde_json::json!({"candidates": [{"title": "own", "test": test}]}).to_string());
    repo.breaker("--no-probes --candidates ../candidates.json").exits(0).says("the test passes on head");
}

#[test]
#[ignore = "needs Node"]
fn a_module_that_does_not_load_is_found_among_many() {
    let repo = Fixture::load("node-test").repo();
    (10..32).for_each(|number| repo.write(&format!("m{number}.js"), "export const one = 1;"));
    repo.write("z.js", "throw new Error('broken');");
    repo.breaker("--no-probes").says("z.js cannot be loaded on head");
}

#[test]
#[ignore = "needs Python and its package index"]
fn a_thread_that_outlives_a_passing_test_is_no_hang() {
    let repo = Repo::empty();
    repo.write("pytest.ini", "");
    repo.write("shop.py", "def open_up():\n    pass\n");
    repo.commit("Open the shop");
    repo.write("shop.py", "import threading\n\ndef open_up():\n    threading.Timer(600, print).start()\n");
    let test = json!({"name": "test_opens", "path": "test_opens.py", "code": "import shop\n\ndef test_opens():\n    shop.open_up()\n"});
    repo.write("../candidates.json", json!({"candidates": [{"title": "t", "test": test}]}).to_string());
    repo.breaker("--no-probes --candidates ../candidates.json --timeout 6").exits(4).says("its process did not end");
}

#[test]
#[ignore = "needs Node"]
fn one_change_is_tested_in_each_of_its_languages() {
    let script = |body: &str| format!("export function first(items) {{\n  return {body};\n}}\n");
    let fixture = Fixture::load("regression");
    let repo = fixture.repo_with(|repo| {
        repo.write("web/package.json", r#"{"name": "web", "type": "module"}"#);
        repo.write("web/index.js", script("items?.[0]"));
    });
    repo.write("web/index.js", script("items[0]"));
    let code = "import { test } from 'node:test';\nimport { first } from './index.js';\ntest('none', () => first());";
    let in_node = json!({"title": "t", "test": {"name": "none", "path": "web/none.test.js", "code": code}});
    repo.write("../candidates.json", json!({"candidates": [fixture.data["candidates"][0], in_node]}).to_string());
    let report = repo.breaker(&format!("{CANDIDATES} --format json")).exits(3).json();
    let reasons = report["findings"].as_array().unwrap().iter().map(|finding| &finding["reason"]);
    assert_eq!(reasons.collect::<Vec<_>>(), ["regression"; 2]);
}

#[test]
#[ignore = "needs Node"]
fn a_root_with_no_test_of_its_own_is_tested_only_for_its_manifest() {
    let test = "import { test } from 'node:test';\ntest('one', () => {});\n";
    let repo = project(&[
        ("package.json", r#"{"workspaces": ["shop"], "scripts": {"test": "node --test"}}"#),
        ("shop/package.json", r#"{"name": "shop", "type": "module"}"#),
        ("shop/shop.test.js", test),
    ]);
    repo.write(".gitignore", "*.log");
    edit(&repo, "shop/shop.test.js", "'one'", "'first'");
    own_tests::review(&repo, "").0.exits(0).says("tests  node --test in shop\n");
    edit(&repo, "package.json", "{", r#"{"private": true, "#);
    own_tests::review(&repo, "").0.exits(4).says("no test passed in the project of package.json");
}

#[test]
#[ignore = "needs Node"]
fn a_hook_that_fails_on_head_counts_for_every_package_that_needs_it() {
    let repo = Repo::empty();
    let lay_out = |hook: &str, edit: &str| {
        repo.write("package.json", json!({"workspaces": ["a", "b"], "scripts": {"postinstall": hook}}).to_string());
        for name in ["a", "b"] {
            repo.write(&format!("{name}/package.json"), json!({"name": name, "type": "module"}).to_string());
            repo.write(&format!("{name}/index.js"), format!("export const load = () => import('../made.cjs'){edit};"));
        }
    };
    lay_out("touch made.cjs", "");
    repo.commit("Start");
    lay_out("false", ".then()");
    let code = "import { test } from 'node:test';\nimport { load } from './index.js';\ntest('t', () => load());";
    let candidate =
        |name| json!({"title": name, "test": {"name": "t", "path": format!("{name}/t.test.js"), "code": code}});
    repo.write("../candidates.json", json!({"candidates": (["a", "b"].map(candidate))}).to_string());
    repo.breaker(CANDIDATES).exits(4).says("on head but not on base");
}
