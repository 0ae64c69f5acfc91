//! Cargo packages.

mod build;
mod cargo;
mod features;
mod libtest;
mod manifest;

use camino::{Utf8Path, Utf8PathBuf};
use regex::regex;

use self::manifest::CargoManifest;
use crate::ecosystem::{BuildSwitches, Ecosystem, EcosystemSpec, GroupLimit, Installation, Step};
use crate::files::{Language, Tree, nearest};
use crate::runner::{ProjectView, TestGroup, loadable_files};
use crate::sandbox::inside;
use crate::toolchain::ToolchainSpec;
use crate::words::{Env, env};

const SPEC: EcosystemSpec = EcosystemSpec {
    language: Language::Rust,
    toolchain: ToolchainSpec {
        locating_arguments: &["--print", "sysroot"],
        to_executable: Some("bin/rustc"),
        image: Some("rust:1"),
        // Or rustup would download what `rust-toolchain.toml` names: it takes 1.90 and 1.90.0 for two toolchains.
        image_env: &[("RUSTUP_TOOLCHAIN", "RUST_VERSION")],
        ..ToolchainSpec::of("rustc")
    },
    runners: &[&cargo::Cargo::Nextest, &cargo::Cargo::Test],
    dependency_files: &["Cargo.toml", "Cargo.lock"],
    lock_files: &["Cargo.lock"],
    fetch_settings: &[".cargo/config.toml", ".cargo/config", "rust-toolchain", "rust-toolchain.toml"],
    compiler_cache: Some("cargo/debug/incremental"),
    switch_kind: "features",
    harness: harness!("mark.rs"),
    has_inline_tests: true,
    formatters: &["rustfmt --edition 2021"],
    formatter_settings: &["rustfmt.toml", ".rustfmt.toml"],
    ..EcosystemSpec::DEFAULT
};

pub(crate) struct Rust;

impl Ecosystem for Rust {
    fn spec(&self) -> &'static EcosystemSpec {
        &SPEC
    }

    /// A manifest that does not parse still marks a project, so that Cargo gets to say what is wrong with it.
    fn has_project(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        let manifest = tree.text(dir.join("Cargo.toml"));
        manifest.is_some_and(|text| text.parse::<toml::Table>().map_or(true, |table| table.contains_key("package")))
    }

    fn pin(&self, tree: &Tree, dir: &Utf8Path) -> Option<String> {
        let text = tree.text(nearest(tree, dir, &["rust-toolchain", "rust-toolchain.toml"])?)?;
        match text.parse::<toml::Table>() {
            Ok(table) => table.get("toolchain")?.get("channel")?.as_str().map(str::to_owned),
            Err(_) => Some(text.trim().to_owned()),
        }
    }

    fn env(&self, _: &Tree, _: &Utf8Path) -> Env {
        env([
            ("CARGO_HOME", &format!("{}/cargo", inside::DOWNLOADS)),
            ("CARGO_TARGET_DIR", &format!("{}/cargo", inside::BUILD)),
            // Just enough for a backtrace to say where a panic arose.
            ("CARGO_PROFILE_DEV_DEBUG", "line-tables-only"),
            ("CARGO_PROFILE_RELEASE_DEBUG", "line-tables-only"),
            ("RUST_BACKTRACE", "1"),
        ])
    }

    fn fetch(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let fetch = Step::shell(dir, r#"cargo fetch --target "$(rustc -vV | sed -n 's/^host: //p')""#);
        // Base's settings may name a script of the repository's for these, and the change may have edited that.
        vec![fetch.with([("RUSTC", "rustc"), ("RUSTC_WRAPPER", ""), ("RUSTC_WORKSPACE_WRAPPER", "")])]
    }

    /// The packages stay among the downloads, so all that is kept is the lock file, and that they were fetched.
    fn installation(&self, tree: &Tree, dir: &Utf8Path) -> Option<Installation> {
        let manifests = tree.files().into_iter().filter(|file| file.file_name() == Some("Cargo.toml"));
        Some(Installation {
            inputs: manifests.map(|file| (file.to_string(), tree.text(file))).collect(),
            in_tree: dir.ancestors().map(|dir| dir.join("Cargo.lock").into()).collect(),
            ..Default::default()
        })
    }

    fn switches(&self, base: &Tree, head: &ProjectView, changed: &[Utf8PathBuf], asked: &BuildSwitches) -> Vec<String> {
        // Whoever names features has chosen which build to review.
        let is_chosen = head.launch.iter().any(|word| word.starts_with("-F") || word.contains("-features"));
        if is_chosen { Vec::new() } else { features::to_turn_on(base, head.tree, head.dir, changed, asked) }
    }

    fn import_name(&self, tree: &Tree, dir: &Utf8Path, _: &Utf8Path, _: &Utf8Path) -> Option<String> {
        CargoManifest::read(tree, dir).library(tree, dir)
    }

    fn holds_tests(&self, _: &Utf8Path, text: &str) -> bool {
        regex!(r"#\[[\w:]*(test\w*|quickcheck)\b|#\[cfg\(test\)\]\s*mod \w+ *\{").is_match(text)
    }

    fn test_groups(&self, tree: &Tree, dir: &Utf8Path, is_own: &dyn Fn(&Utf8Path) -> bool, _: &str) -> Vec<TestGroup> {
        let manifest = CargoManifest::read(tree, dir);
        TestGroup::gather(tree, loadable_files(tree, dir, Language::Rust).filter(|file| is_own(file)), |file, text| {
            let own = if self.holds_tests(file, text) { manifest.test_targets_of(tree, dir, file) } else { Vec::new() };
            let has_examples = regex!(r"(?m)^\s*(//[/!] *```|#!?\[doc *= *include_str)").is_match(text)
                && manifest.library(tree, dir).is_some();
            own.into_iter().map(|target| (target, false)).chain(has_examples.then(|| ("--doc".to_owned(), true)))
        })
    }

    fn group_limit(&self, group: &TestGroup) -> GroupLimit {
        if group.is_documentation { GroupLimit::CompilingProcess } else { GroupLimit::EachTest }
    }

    fn test_declaration(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Option<(Utf8PathBuf, String)> {
        let paragraph = format!("[[test]]\nname = {}", toml::Value::from(stem));
        (!CargoManifest::read(tree, dir).discovers_tests()).then(|| (dir.join("Cargo.toml"), paragraph))
    }
}
