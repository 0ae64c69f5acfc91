//! Mix projects.

mod mix;

use camino::Utf8Path;

use crate::ecosystem::{Ecosystem, EcosystemSpec, Step};
use crate::files::{Language, Tree, nearest};
use crate::sandbox::inside;
use crate::toolchain::ToolchainSpec;
use crate::words::{Env, env};

const SPEC: EcosystemSpec = EcosystemSpec {
    language: Language::Elixir,
    toolchain: ToolchainSpec { image: Some("elixir:latest"), ..ToolchainSpec::of("mix") },
    runners: &[&mix::MixTest],
    dependency_files: &["mix.exs", "mix.lock"],
    ..EcosystemSpec::DEFAULT
};

pub(crate) struct Elixir;

impl Ecosystem for Elixir {
    fn spec(&self) -> &'static EcosystemSpec {
        &SPEC
    }

    fn programs(&self, _: &Tree, _: &Utf8Path) -> &'static [&'static str] {
        &["erl"]
    }

    fn env(&self, _: &Tree, _: &Utf8Path) -> Env {
        let own = env([("MIX_ENV", "test"), ("MIX_BUILD_ROOT", &format!("{}/mix-build", inside::BUILD))]);
        [folders_in(inside::BUILD), own].concat()
    }

    fn fetch_runs_the_manifest(&self, _: &Tree, _: &Utf8Path) -> bool {
        true
    }

    /// A project with no lock file has nothing to download.
    fn fetch(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let line = "mix local.hex --force --if-missing && mix local.rebar --force --if-missing && mix deps.get";
        let get = Step { env: folders_in(inside::DOWNLOADS), ..Step::shell(dir, line) };
        Vec::from_iter(nearest(tree, dir, &["mix.lock"]).map(|_| get))
    }

    fn install(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        vec![Step::copying_downloads("mix"), Step::new(dir, argv!["mix", "compile"])]
    }
}

fn folders_in(place: &str) -> Env {
    let folders = [("MIX_HOME", "home"), ("HEX_HOME", "hex"), ("MIX_DEPS_PATH", "deps")];
    folders.map(|(variable, name)| (variable.to_owned(), format!("{place}/mix/{name}"))).into()
}
