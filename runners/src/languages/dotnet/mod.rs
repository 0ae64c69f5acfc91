//! .NET solutions. Tests are a project of their own there, so the code under test belongs to its solution.

mod dotnet_test;

use camino::Utf8Path;

use crate::ecosystem::{Ecosystem, EcosystemSpec, Step};
use crate::files::{Language, Tree};
use crate::sandbox::inside;
use crate::toolchain::ToolchainSpec;
use crate::words::{Env, env};

const SPEC: EcosystemSpec = EcosystemSpec {
    language: Language::CSharp,
    toolchain: ToolchainSpec {
        // Not all of `~/.dotnet`, which holds the user's certificates too.
        system_paths: &["./host", "./packs", "./sdk", "./sdk-manifests", "./shared", "/etc/dotnet"],
        ..ToolchainSpec::of("dotnet")
    },
    runners: &[&dotnet_test::DotnetTest],
    dependency_files: &["*.sln", "*.slnx", "*.csproj", "packages.lock.json", "Directory.Packages.props"],
    ..EcosystemSpec::DEFAULT
};

pub(crate) struct Dotnet;

impl Ecosystem for Dotnet {
    fn spec(&self) -> &'static EcosystemSpec {
        &SPEC
    }

    fn has_project(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        let has = |dir: &Utf8Path, endings: &[&str]| {
            tree.names(dir).iter().any(|name| endings.iter().any(|ending| name.ends_with(ending)))
        };
        let is_solution = |dir: &Utf8Path| has(dir, &[".sln", ".slnx"]);
        is_solution(dir) || has(dir, &[".csproj"]) && !dir.ancestors().any(is_solution)
    }

    fn env(&self, _: &Tree, _: &Utf8Path) -> Env {
        env([
            ("NUGET_PACKAGES", &format!("{}/nuget", inside::DOWNLOADS)),
            ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
            ("DOTNET_NOLOGO", "1"),
            // Each job has a new home folder, so each would do the chores of a first run.
            ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"),
            ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true"),
        ])
    }

    fn fetch_runs_the_manifest(&self, _: &Tree, _: &Utf8Path) -> bool {
        true
    }

    fn fetch(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        vec![Step::new(dir, argv!["dotnet", "restore"])]
    }

    fn install(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        vec![Step::new(dir, argv!["dotnet", "restore", "--source", &format!("{}/nuget", inside::DOWNLOADS)])]
    }
}
