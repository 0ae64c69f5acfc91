//! Ruby projects, through Bundler.

use camino::Utf8Path;

use super::{Ecosystem, Env, Step, env, version_in};
use crate::sandbox::inside;
use crate::toolchain::ToolchainSpec;
use crate::{Language, Tree};

pub(crate) struct Ruby;

impl Ecosystem for Ruby {
    fn language(&self) -> Language {
        Language::Ruby
    }

    fn dependency_files(&self) -> &'static [&'static str] {
        &["Gemfile", "Gemfile.lock", "*.gemspec"]
    }

    fn spec(&self) -> ToolchainSpec {
        ToolchainSpec {
            program: "ruby",
            locating_arguments: &["-e", "print RbConfig.ruby"],
            system_paths: &["/var/lib/gems"],
            image: Some("ruby:3"),
            ..Default::default()
        }
    }

    fn pin(&self, tree: &Tree, dir: &Utf8Path) -> Option<String> {
        version_in(tree, dir, &[".ruby-version"], 2)
    }

    fn env(&self, _: &Tree, _: &Utf8Path) -> Env {
        env([
            ("GEM_HOME", &format!("{}/gems", inside::BUILD)),
            ("BUNDLE_CACHE_PATH", &format!("{}/gems", inside::DOWNLOADS)),
        ])
    }

    fn fetch_runs_the_manifest(&self, _: &Tree, _: &Utf8Path) -> bool {
        true
    }

    /// Installing a gem compiles its extension, so here they are only downloaded.
    fn fetch(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        vec![Step::shell(dir, "bundle check || bundle cache --no-install --no-prune")]
    }

    fn install(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        vec![Step::shell(dir, "bundle check || bundle install --local --no-cache")]
    }

    fn import_name(&self, _: &Tree, dir: &Utf8Path, file: &Utf8Path, _: &Utf8Path) -> Option<String> {
        // A part of a gem may not load by itself, so its top file stands for it.
        Some(file.strip_prefix(dir.join("lib")).ok()?.iter().next()?.trim_end_matches(".rb").to_owned())
    }
}
