//! PHP projects, through Composer.

use camino::Utf8Path;

use super::{Ecosystem, Env, Step, env};
use crate::sandbox::inside;
use crate::toolchain::ToolchainSpec;
use crate::{Language, Tree};

pub(crate) struct Php;

impl Ecosystem for Php {
    fn language(&self) -> Language {
        Language::Php
    }

    fn dependency_files(&self) -> &'static [&'static str] {
        &["composer.json", "composer.lock"]
    }

    fn spec(&self) -> ToolchainSpec {
        ToolchainSpec { program: "php", system_paths: &["/etc/php*"], image: Some("composer:2"), ..Default::default() }
    }

    fn programs(&self, _: &Tree, _: &Utf8Path) -> &'static [&'static str] {
        &["composer"]
    }

    fn env(&self, _: &Tree, dir: &Utf8Path) -> Env {
        env([("BREAKER_PATH", inside::repo(dir).join("vendor/bin").as_str())])
    }

    fn lock_files(&self) -> &'static [&'static str] {
        &["composer.lock"]
    }

    /// It runs no code, but unpacks whatever the manifest names, wherever that says.
    fn fetch_runs_the_manifest(&self, _: &Tree, _: &Utf8Path) -> bool {
        true
    }

    fn fetch(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let install = Step::new(
            dir,
            ["composer", "install", "--no-scripts", "--no-plugins", "--no-autoloader", "--no-interaction"],
        );
        vec![install.with([("COMPOSER_CACHE_DIR", &format!("{}/composer", inside::DOWNLOADS))])]
    }

    fn install(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let install = Step::new(dir, ["composer", "install", "--no-interaction"]);
        let cache = format!("{}/composer", inside::BUILD);
        vec![
            Step::copying_downloads("composer"),
            install.with([("COMPOSER_CACHE_DIR", &cache), ("COMPOSER_DISABLE_NETWORK", "1")]),
        ]
    }
}
