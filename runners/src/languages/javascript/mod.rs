//! npm packages, in JavaScript or TypeScript.

mod built;
mod fetch_settings;
mod manager;
mod missing;
pub(crate) mod package_json;
mod runners;
mod version;
mod workspace;

use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use self::manager::PackageManager;
use self::package_json::{PackageJson, needs_packages};
use self::runners::{bun, jest, mocha, node_test, observed, vitest};
use crate::ecosystem::{Arrangement, Ecosystem, EcosystemSpec, GroupLimit, Installation, Step};
use crate::files::{Language, Tree, relative};
use crate::runner::TestGroup;
use crate::sandbox::inside;
use crate::toolchain::WantedVersions;
use crate::words::{Env, env};

const LOCK_FILES: &[&str] = &["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];

const SPEC: EcosystemSpec = EcosystemSpec {
    language: Language::JavaScript,
    toolchain: version::TOOLCHAIN,
    version_files: (&[".nvmrc", ".node-version"], 1),
    runners: &[
        &vitest::Vitest,
        &jest::Jest,
        &mocha::Mocha,
        &observed::AVA,
        &observed::TAP,
        &node_test::NodeTest::Borp,
        &observed::TAPE,
        &bun::Bun,
        &node_test::NodeTest::Node,
    ],
    dependency_files: &["package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"],
    lock_files: LOCK_FILES,
    fetch_settings: &[".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "bunfig.toml"],
    harness: harness! {
        "ava_observer.mjs", "fetch_packages.cjs", "mark.cjs", "mocha_reporter.cjs", "node_reporter.mjs",
        "start_borp.mjs", "start_tap.cjs", "tap_observer.cjs", "tape_observer.cjs", "test_events.cjs",
        "vitest_project.mjs"
    },
    list_variable: Some(("NODE_OPTIONS", " ")),
    has_neighbouring_tests: true,
    // Prettier's settings can load code.
    formatters: &["prettier --no-config --stdin-filepath {name}"],
    ..EcosystemSpec::DEFAULT
};

pub(crate) struct Node;

impl Ecosystem for Node {
    fn spec(&self) -> &'static EcosystemSpec {
        &SPEC
    }

    /// A `package.json` that only sets `type` for a folder of modules is not a package.
    fn has_project(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        let manifest = PackageJson::read(tree, dir);
        let is_package = manifest.name.is_some() || !manifest.scripts.is_empty() || manifest.has_dependencies();
        tree.is_file(dir.join("package.json")) && (is_package || dir.as_str().is_empty())
    }

    fn wanted_versions(&self, tree: &Tree, dir: &Utf8Path) -> Option<WantedVersions> {
        version::wanted_versions(tree, dir)
    }

    fn programs(&self, tree: &Tree, dir: &Utf8Path) -> &'static [&'static str] {
        // A machine that has no Bun gets it from npm.
        if PackageManager::of(tree, dir).is_bun() && which::which("bun").is_ok() { &["bun"] } else { &[] }
    }

    fn env(&self, tree: &Tree, dir: &Utf8Path) -> Env {
        let installed = dir.ancestors().map(|dir| inside::repo(dir).join("node_modules/.bin").into_string());
        env([
            ("BREAKER_PATH", &installed.chain(PackageManager::of(tree, dir).bin()).join(":")),
            ("npm_config_update_notifier", "false"),
            ("npm_config_logs_max", "0"),
            // No manager may hand over to a program that the project names.
            ("npm_config_manage_package_manager_versions", "false"),
            ("pnpm_config_pm_on_fail", "ignore"),
            ("YARN_IGNORE_PATH", "1"),
            // Since version 11, pnpm would insist on the project's Node, and install again before each script.
            ("pnpm_config_runtime_on_fail", "ignore"),
            ("pnpm_config_verify_deps_before_run", "false"),
            ("pnpm_config_strict_dep_builds", "false"),
            // The default of ten frames often ends before it reaches the test.
            ("NODE_OPTIONS", &format!("--stack-trace-limit=100 --require {}/mark.cjs", inside::HARNESS)),
        ])
    }

    fn setting_for_head(&self, path: &Path, base: &Tree, head: &Tree) -> Option<Vec<u8>> {
        fetch_settings::setting_for_head(path, base, head)
    }

    fn fetch(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        if needs_packages(tree, dir) { PackageManager::of(tree, dir).fetch(tree, dir) } else { Vec::new() }
    }

    /// Every manifest counts, since npm finds workspaces by itself; but not what no dependency is chosen by.
    fn installation(&self, tree: &Tree, dir: &Utf8Path) -> Option<Installation> {
        let (files, manager) = (tree.files(), PackageManager::of(tree, dir));
        // A vendored archive is an input that no manifest vouches for.
        let is_an_archive =
            |file: &Utf8PathBuf| matches!(file.extension(), Some("tgz" | "tar")) || file.as_str().ends_with(".tar.gz");
        if files.iter().any(is_an_archive) {
            return None;
        }
        let read = files.iter().filter(|file| {
            matches!(file.file_name(), Some("package.json" | "npm-shrinkwrap.json"))
                || file.extension() == Some("patch")
        });
        let essence = |file: &Utf8PathBuf| {
            let text = tree.text(file).unwrap_or_default();
            let Ok(mut manifest) = serde_json::from_str::<serde_json::Map<_, _>>(&text) else { return text.into() };
            manifest
                .retain(|key, _| !matches!(key.as_str(), "scripts" | "description" | "keywords" | "files" | "exports"));
            serde_json::Value::from(manifest)
        };
        let inputs: serde_json::Value = read.map(|file| (file.to_string(), essence(file))).collect();
        // Committed packages would be part of what is kept, and so would a copy of one of the project's own folders.
        let is_vendored = files.iter().any(|file| file.iter().any(|part| part == "node_modules"));
        let copies_a_folder = manager.copies_folders()
            && ["\"file:", "\"injected\""].iter().any(|sign| inputs.to_string().contains(sign));
        let packages = workspace::members(tree, &manager.root).into_iter().chain([manager.root.clone()]);
        let locks = SPEC.lock_files.iter().map(|name| manager.root.join(name));
        let in_tree = packages.map(|package| package.join("node_modules")).chain(locks).map(Into::into).collect();
        (!is_vendored && !copies_a_folder && !manager.runs_the_manifest()).then(|| Installation {
            inputs,
            in_tree,
            in_build: vec!["tools".into()],
            incomplete_mark: Some(missing::INCOMPLETE_MARK.into()),
        })
    }

    fn may_lack_a_package(&self, tree: &Tree, dir: &Utf8Path, message: &str) -> bool {
        missing::may_explain(tree, &workspace::root_of(tree, dir), message)
    }

    fn fetch_runs_the_manifest(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        PackageManager::of(tree, dir).runs_the_manifest()
    }

    /// The dependencies' hooks, the project's own, and then the siblings that it imports through their build output.
    fn install(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let manager = PackageManager::of(tree, dir);
        let script = |package: &Utf8Path, name| {
            PackageJson::read(tree, package).scripts.contains_key(name).then(|| manager.script(package, name))
        };
        let hooks = missing::reporting_hooks(tree, &manager.root).into_iter().chain(manager.rebuild(tree, dir));
        let own = [manager.root.as_path(), dir].into_iter().dedup().filter_map(|dir| script(dir, "postinstall"));
        let siblings = workspace::siblings_needed_by(tree, &manager.root, dir);
        hooks.chain(own).chain(siblings.iter().filter_map(|sibling| script(sibling, "build"))).collect()
    }

    fn import_name(&self, tree: &Tree, _: &Utf8Path, file: &Utf8Path, from: &Utf8Path) -> Option<String> {
        let stem = file.file_stem()?;
        let is_tooling = stem.starts_with('.') || stem.ends_with(".config") || stem.ends_with(".d");
        // Importing a program would run it.
        if is_tooling || tree.text(file)?.starts_with("#!") {
            return None;
        }
        self.import_of_copy(file, from)
    }

    fn import_of_copy(&self, copy: &Utf8Path, from: &Utf8Path) -> Option<String> {
        let path = relative(from.parent().unwrap_or(from), copy);
        Some(if path.starts_with("../") { path } else { format!("./{path}") })
    }

    fn group_limit(&self, _: &TestGroup) -> GroupLimit {
        GroupLimit::Process
    }

    fn needs_build(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        built::needs_build(tree, dir)
    }

    fn built_copies(&self, tree: &Tree, generated: &[Utf8PathBuf]) -> Vec<(Utf8PathBuf, Utf8PathBuf)> {
        built::built_copies(tree, generated)
    }

    fn uses_require(&self, tree: &Tree, test: &Utf8Path) -> bool {
        let code = tree.text(test).unwrap_or_default();
        matches!(test.extension(), Some("js" | "cjs")) && !code.lines().any(|line| line.starts_with("import "))
    }

    /// A new test must be CommonJS if its neighbour is, since its file has the same extension.
    fn in_test_style(&self, code: String, arrangement: &Arrangement, runner: &str) -> String {
        const UNCHECKED: &str = "// @ts-nocheck\n";
        let language = arrangement.neighbour.as_deref().and_then(Language::of);
        // These only strip types. Under any other, the project's own strictness may refuse a file.
        let is_checked =
            matches!(language, Some(Language::TypeScript | Language::Tsx)) && !matches!(runner, "vitest" | "bun");
        if arrangement.uses_require {
            regex!(r"(?m)^import (?:\* as )?(.+) from (.+);$")
                .replace_all(&code, "const $1 = require($2);")
                .into_owned()
        } else if is_checked && !code.starts_with(UNCHECKED) {
            format!("{UNCHECKED}{code}")
        } else {
            code
        }
    }
}
