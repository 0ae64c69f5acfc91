//! PHP projects, through Composer.

mod phpunit;

use camino::Utf8Path;

use crate::ecosystem::{Ecosystem, EcosystemSpec, Step};
use crate::files::{Language, Tree};
use crate::sandbox::inside;
use crate::toolchain::ToolchainSpec;
use crate::words::{Env, env};

const SPEC: EcosystemSpec = EcosystemSpec {
    language: Language::Php,
    toolchain: ToolchainSpec { system_paths: &["/etc/php*"], image: Some("composer:2"), ..ToolchainSpec::of("php") },
    runners: &[&phpunit::PhpUnit],
    dependency_files: &["composer.json", "composer.lock"],
    lock_files: &["composer.lock"],
    ..EcosystemSpec::DEFAULT
};

pub(crate) struct Php;

impl Ecosystem for Php {
    fn spec(&self) -> &'static EcosystemSpec {
        &SPEC
    }

    fn programs(&self, _: &Tree, _: &Utf8Path) -> &'static [&'static str] {
        &["composer"]
    }

    fn env(&self, _: &Tree, dir: &Utf8Path) -> Env {
        env([("BREAKER_PATH", inside::repo(dir).join("vendor/bin").as_str())])
    }

    /// It runs no code, but unpacks whatever the manifest names, wherever that says.
    fn fetch_runs_the_manifest(&self, _: &Tree, _: &Utf8Path) -> bool {
        true
    }

    fn fetch(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let options = argv!["--no-scripts", "--no-plugins", "--no-autoloader", "--no-interaction"];
        let install = Step::new(dir, argv!["composer", "install", options]);
        vec![install.with([("COMPOSER_CACHE_DIR", &format!("{}/composer", inside::DOWNLOADS))])]
    }

    fn install(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let install = Step::new(dir, argv!["composer", "install", "--no-interaction"]);
        let cache = format!("{}/composer", inside::BUILD);
        vec![
            Step::copying_downloads("composer"),
            install.with([("COMPOSER_CACHE_DIR", &cache), ("COMPOSER_DISABLE_NETWORK", "1")]),
        ]
    }
}
