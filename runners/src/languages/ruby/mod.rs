//! Ruby projects, through Bundler.

mod rake;
mod rspec;

use camino::Utf8Path;

use crate::ecosystem::{Ecosystem, EcosystemSpec, Step};
use crate::files::{Language, Tree};
use crate::sandbox::inside;
use crate::toolchain::ToolchainSpec;
use crate::words::{Env, env};

const SPEC: EcosystemSpec = EcosystemSpec {
    language: Language::Ruby,
    toolchain: ToolchainSpec {
        locating_arguments: &["-e", "print RbConfig.ruby"],
        system_paths: &["/var/lib/gems"],
        image: Some("ruby:3"),
        ..ToolchainSpec::of("ruby")
    },
    version_files: (&[".ruby-version"], 2),
    runners: &[&rspec::RSpec, &rake::Rake],
    dependency_files: &["Gemfile", "Gemfile.lock", "*.gemspec"],
    ..EcosystemSpec::DEFAULT
};

pub(crate) struct Ruby;

impl Ecosystem for Ruby {
    fn spec(&self) -> &'static EcosystemSpec {
        &SPEC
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

/// Ruby that loads those of the libraries that are files of their own.
fn requiring(imports: &[String]) -> String {
    let quoted =
        imports.iter().map(|name| format!("'{}'", name.replace(['\\', '\''], ""))).collect::<Vec<_>>().join(", ");
    format!("[{quoted}].each {{ |name| require name if File.exist?(\"lib/#{{name}}.rb\") }}")
}
