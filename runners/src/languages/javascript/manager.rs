//! npm, pnpm, Yarn and Bun: which one a project uses, and how it installs without running anybody's code.

use camino::{Utf8Path, Utf8PathBuf};

use super::package_json::{PackageJson, needs_packages};
use super::{missing, workspace};
use crate::ecosystem::Step;
use crate::files::{Tree, relative};
use crate::sandbox::inside;
use crate::words::Argv;

/// node-gyp would download Node's headers, which lie beside Node.
const WITH_HEADERS: &str = r#"npm_config_nodedir=$(dirname "$(dirname "$(command -v node)")") exec "$@""#;

/// Bun's package needs its own hook to put its program in place.
const UNLESS_BUN_IS_HERE: &str = r#"command -v bun || { "$@" && cd "$0/node_modules/bun" && node install.js; }"#;
/// Without it, npm refuses to work where `devEngines` names another manager or another Node.
const NPM_FORCE: (&str, &str) = ("npm_config_force", "true");

#[derive(Clone, Copy, PartialEq)]
enum ManagerKind {
    Npm,
    Pnpm,
    YarnClassic,
    Yarn,
    Bun,
}

pub(super) struct PackageManager {
    kind: ManagerKind,
    version: Option<String>,
    pub root: Utf8PathBuf,
    /// With nothing to install, the manager is not fetched either.
    is_fetched: bool,
}

impl PackageManager {
    pub(super) fn of(tree: &Tree, dir: &Utf8Path) -> Self {
        let root = workspace::root_of(tree, dir);
        let (name, version) = PackageJson::read(tree, &root).manager();
        // Anything but a version could name a program to download.
        let is_version = version.starts_with(char::is_numeric)
            && version.chars().all(|letter| letter.is_ascii_digit() || letter == '.');
        let has = |name: &str| tree.is_file(root.join(name));
        let kind = match &*name {
            _ if has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") || name == "pnpm" => ManagerKind::Pnpm,
            _ if has("bun.lock") || has("bun.lockb") || name == "bun" => ManagerKind::Bun,
            "yarn" if version.split('.').next() != Some("1") => ManagerKind::Yarn,
            _ if has("yarn.lock") && has(".yarnrc.yml") => ManagerKind::Yarn,
            _ if has("yarn.lock") && !has("package-lock.json") || name == "yarn" => ManagerKind::YarnClassic,
            _ => ManagerKind::Npm,
        };
        // The first releases of Bun cannot be told to run no scripts.
        let is_usable = is_version && !(kind == ManagerKind::Bun && version.starts_with('0'));
        Self { kind, version: is_usable.then_some(version), root, is_fetched: needs_packages(tree, dir) }
    }

    /// Since version 2, Yarn runs a dependency's code to fetch it from git, or by `exec:`.
    pub(super) fn runs_the_manifest(&self) -> bool {
        self.kind == ManagerKind::Yarn
    }

    /// npm links them.
    pub(super) fn copies_folders(&self) -> bool {
        self.kind != ManagerKind::Npm
    }

    pub(super) fn is_bun(&self) -> bool {
        self.kind == ManagerKind::Bun
    }

    /// The npm package that the manager comes in, and the folder that it is installed in.
    fn package(&self) -> Option<(String, String)> {
        let (name, usual) = match self.kind {
            ManagerKind::Npm => return None,
            ManagerKind::Bun => ("bun", "1"),
            ManagerKind::Pnpm => ("pnpm", "10"),
            ManagerKind::YarnClassic => ("yarn", "1"),
            ManagerKind::Yarn => ("@yarnpkg/cli-dist", "4"),
        };
        // No program is taken from the downloads that repositories share, and Yarn's are the repository's own.
        let place = if self.runs_the_manifest() { inside::DOWNLOADS } else { inside::BUILD };
        let package = format!("{name}@{}", self.version.as_deref().unwrap_or(usual));
        Some((package.clone(), format!("{place}/tools/{}", package.replace(['/', '@'], "_"))))
    }

    pub(super) fn bin(&self) -> Option<String> {
        self.package().map(|(_, folder)| format!("{folder}/node_modules/.bin"))
    }

    pub(super) fn fetch(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let cache = |name: &str| format!("{}/{name}", inside::DOWNLOADS);
        let npm = |more: Argv| {
            let words = argv!["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", more];
            Step::new(&self.root, words).with([("npm_config_cache", &cache("npm"))])
        };
        let install = match self.kind {
            // Neither a conflict of peers nor an engine that refuses need keep the tests from running. Head is given
            // base's lock file, so there must be one.
            ManagerKind::Npm => npm(argv!["--force", "--package-lock"]),
            ManagerKind::Pnpm => {
                let start = argv!["pnpm", "install", "--prefer-offline", self.pnpm_filters(dir)];
                let store = format!("--store-dir={}", cache("pnpm"));
                let options = argv!["--ignore-scripts", "--ignore-pnpmfile", "--no-frozen-lockfile"];
                Step::new(&self.root, argv![start, store, options, "--config.engine-strict=false"])
            }
            ManagerKind::YarnClassic => Step::new(
                &self.root,
                argv!["yarn", "install", "--ignore-scripts", "--ignore-engines", "--prefer-offline"],
            )
            .with([("YARN_CACHE_FOLDER", &cache("yarn"))]),
            ManagerKind::Yarn => self.yarn(&self.root, inside::DOWNLOADS, ["install", "--mode=skip-build"]),
            ManagerKind::Bun => {
                Step::new(&self.root, argv!["bun", "install", "--ignore-scripts", "--backend=copyfile"])
                    .with([("BUN_INSTALL_CACHE_DIR", &cache("bun"))])
            }
        };
        let manager = self.package().map(|(package, folder)| {
            let mut step = npm(argv![format!("--prefix={folder}"), package]);
            if self.is_bun() {
                step.argv.splice(..0, argv!["sh", "-c", UNLESS_BUN_IS_HERE, folder]);
            }
            step
        });
        // Head installs Yarn's packages offline, by a manifest that has them all.
        let install =
            if self.runs_the_manifest() { install } else { missing::tolerating(install, tree, self.bin().as_deref()) };
        // Through the environment, the ban also reaches the npm that is started for a git dependency.
        manager.into_iter().chain([install]).map(|step| step.with([("npm_config_ignore_scripts", "true")])).collect()
    }

    /// The root, the package in `dir` and the siblings that it needs. No other's dependencies are installed.
    fn pnpm_filters(&self, dir: &Utf8Path) -> Argv {
        argv!["--filter=.", format!("--filter={{./{}}}...", relative(&self.root, dir))]
    }

    fn yarn(&self, dir: &Utf8Path, place: &str, arguments: [&str; 2]) -> Step {
        let program = format!("{}/yarn", self.bin().unwrap_or_default());
        Step::new(dir, argv![program, arguments[..]]).with([
            ("YARN_GLOBAL_FOLDER", &format!("{place}/yarn-berry")),
            ("YARN_NODE_LINKER", "node-modules"),
            ("YARN_ENABLE_TELEMETRY", "0"),
            ("YARN_ENABLE_IMMUTABLE_INSTALLS", "0"),
        ])
    }

    /// Runs a script of the package in `dir`. Each manager has its own shell, variables and `pre` and `post` scripts.
    pub(super) fn script(&self, dir: &Utf8Path, name: &str) -> Step {
        let run = |program| Step::new(dir, argv![program, "run", name]);
        let step = match if self.is_fetched { self.kind } else { ManagerKind::Npm } {
            ManagerKind::Npm => run("npm"),
            ManagerKind::Pnpm => run("pnpm"),
            ManagerKind::YarnClassic => run("yarn").with([("YARN_IGNORE_ENGINES", "true")]),
            ManagerKind::Yarn => self.yarn(dir, inside::BUILD, ["run", name]),
            ManagerKind::Bun => run("bun"),
        };
        step.with([NPM_FORCE])
    }

    /// Runs the hooks of what is installed in `tree`.
    pub(super) fn rebuild(&self, tree: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let command = match self.kind {
            _ if !self.is_fetched => return Vec::new(),
            ManagerKind::Npm if !self.has_hooks(tree) => return Vec::new(),
            ManagerKind::Pnpm => argv!["pnpm", "rebuild", self.pnpm_filters(dir), "--store-dir=/tmp/store"],
            // Yarn 1 and Bun cannot run hooks but by installing again, and npm can read what they have installed.
            _ => argv!["npm", "rebuild", "--offline", "--force"],
        };
        let install = (self.kind == ManagerKind::Yarn).then(|| {
            let install = self.yarn(&self.root, inside::BUILD, ["install", "--mode=skip-build"]);
            [Step::copying_downloads("yarn-berry"), install.with([("YARN_ENABLE_NETWORK", "0")])]
        });
        let rebuild = Step::new(&self.root, argv!["sh", "-c", WITH_HEADERS, "sh", command])
            // Since version 12, npm runs only the hooks that the manifest lists for it.
            .with([("npm_config_dangerously_allow_all_scripts", "true")])
            // pnpm 12 would first check the lock file against the registry, and run no hook when it cannot.
            .with([("pnpm_config_trust_lockfile", "true"), ("pnpm_config_offline", "true")]);
        install.into_iter().flatten().chain([rebuild]).collect()
    }

    fn has_hooks(&self, tree: &Tree) -> bool {
        let installed = tree.text(self.root.join("node_modules/.package-lock.json"));
        installed.is_none_or(|packages| packages.contains("hasInstallScript"))
    }
}
