//! npm packages, in JavaScript or TypeScript.

mod built;
mod fetch_settings;
mod manager;
mod missing;
mod module_style;
mod version;
mod workspace;

use std::collections::BTreeMap;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Deserialize;

pub(crate) use self::built::{built_copies, needs_build};
use self::manager::PackageManager;
pub(crate) use self::module_style::{uses_require, with_require};
use super::{Ecosystem, Env, Installation, Step, env, files_in, relative, version_in};
use crate::sandbox::inside;
use crate::toolchain::{ToolchainSpec, WantedVersions};
use crate::{Language, Tree};

const LOCK_FILES: &[&str] = &["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];

pub(crate) struct Node;

impl Ecosystem for Node {
    fn language(&self) -> Language {
        Language::JavaScript
    }

    fn dependency_files(&self) -> &'static [&'static str] {
        &["package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"]
    }

    /// A `package.json` that only sets `type` for a folder of modules is not a package.
    fn has_project(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        let manifest = PackageJson::read(tree, dir);
        let is_package = manifest.name.is_some() || !manifest.scripts.is_empty() || manifest.has_dependencies();
        tree.is_file(dir.join("package.json")) && (is_package || dir.as_str().is_empty())
    }

    fn spec(&self) -> ToolchainSpec {
        version::spec()
    }

    fn wanted_versions(&self, tree: &Tree, dir: &Utf8Path) -> Option<WantedVersions> {
        version::wanted_versions(tree, dir)
    }

    fn programs(&self, tree: &Tree, dir: &Utf8Path) -> &'static [&'static str] {
        // A machine that has no Bun gets it from npm.
        if PackageManager::of(tree, dir).is_bun() && which::which("bun").is_ok() { &["bun"] } else { &[] }
    }

    fn pin(&self, tree: &Tree, dir: &Utf8Path) -> Option<String> {
        version_in(tree, dir, &[".nvmrc", ".node-version"], 1)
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

    fn fetch_settings(&self) -> &'static [&'static str] {
        &[".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "bunfig.toml"]
    }

    fn setting_for_head(&self, path: &Path, base: &Tree, head: &Tree) -> Option<Vec<u8>> {
        fetch_settings::setting_for_head(path, base, head)
    }

    fn lock_files(&self) -> &'static [&'static str] {
        LOCK_FILES
    }

    fn fetch(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        if needs_packages(tree, dir) { PackageManager::of(tree, dir).fetch(tree, dir) } else { Vec::new() }
    }

    /// Every manifest counts, since npm finds workspaces by itself; but not what no dependency is chosen by.
    fn installation(&self, tree: &Tree, dir: &Utf8Path) -> Option<Installation> {
        let (files, manager) = (tree.files(), PackageManager::of(tree, dir));
        // A vendored archive is an input that no manifest vouches for.
        if files
            .iter()
            .any(|file| matches!(file.extension(), Some("tgz" | "tar")) || file.as_str().ends_with(".tar.gz"))
        {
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
        let locks = self.lock_files().iter().map(|name| manager.root.join(name));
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
        let script = |package: &Utf8Path, name| script_step(tree, dir, package, name);
        let hooks = missing::as_failing_hooks(tree, &manager.root).into_iter().chain(manager.rebuild(tree, dir));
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
        Some(import_path(file, from))
    }
}

pub(crate) fn import_path(file: &Utf8Path, from: &Utf8Path) -> String {
    let path = relative(from.parent().unwrap_or(from), file);
    if path.starts_with("../") { path } else { format!("./{path}") }
}

/// The offline step that runs the script `name` of `package`, if it has one, with the manager of the project in `dir`.
pub(crate) fn script_step(tree: &Tree, dir: &Utf8Path, package: &Utf8Path, name: &str) -> Option<Step> {
    PackageJson::read(tree, package)
        .scripts
        .contains_key(name)
        .then(|| PackageManager::of(tree, dir).script(package, name))
}

fn needs_packages(tree: &Tree, dir: &Utf8Path) -> bool {
    dir.ancestors().any(|dir| PackageJson::read(tree, dir).has_dependencies())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PackageJson {
    name: Option<String>,
    main: Option<String>,
    exports: serde_json::Value,
    package_manager: Option<String>,
    dev_engines: serde_json::Value,
    workspaces: serde_json::Value,
    pub scripts: BTreeMap<String, String>,
    dependencies: BTreeMap<String, String>,
    dev_dependencies: BTreeMap<String, String>,
    peer_dependencies: BTreeMap<String, String>,
}

impl PackageJson {
    pub(crate) fn read(tree: &Tree, dir: &Utf8Path) -> Self {
        tree.text(dir.join("package.json")).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// The name and the version of the package manager that it asks for. Of a range, the major version.
    fn manager(&self) -> (String, String) {
        let wanted = &self.dev_engines["packageManager"];
        let [name, range] =
            ["name", "version"].map(|key| wanted.get(0).unwrap_or(wanted)[key].as_str().unwrap_or_default());
        let least = range.trim_start_matches(['^', '~', '>', '=', ' ']);
        let version = if least == range { range } else { least.split(['.', ' ']).next().unwrap_or_default() };
        let exact = self.package_manager.as_deref().and_then(|declared| declared.split('+').next()?.split_once('@'));
        // Yarn with no version is told by its files.
        let (name, version) =
            exact.or((name != "yarn" || !version.is_empty()).then_some((name, version))).unwrap_or_default();
        (name.to_owned(), version.to_owned())
    }

    fn dependency_names(&self) -> impl Iterator<Item = &String> {
        self.dependencies.keys().chain(self.dev_dependencies.keys()).chain(self.peer_dependencies.keys())
    }

    fn has_dependencies(&self) -> bool {
        self.dependency_names().next().is_some()
    }
}

pub(crate) fn depends_on(tree: &Tree, dir: &Utf8Path, package: &str) -> bool {
    dir.ancestors().any(|dir| PackageJson::read(tree, dir).dependency_names().any(|name| name == package))
}

/// For a package with no test to put it beside.
pub(crate) fn test_path(tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
    let is_typescript = |file: Utf8PathBuf| file.extension() == Some("ts") && !file.as_str().ends_with(".d.ts");
    dir.join(format!("test/{stem}.test.{}", if files_in(tree, dir).any(is_typescript) { "ts" } else { "js" }))
}
