//! Cargo packages.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Deserialize;

use super::{Ecosystem, Env, Installation, Step, cargo_features, env, nearest};
use crate::sandbox::inside;
use crate::toolchain::ToolchainSpec;
use crate::{BuildSwitches, Language, Project, Tree};

pub(crate) struct Rust;

impl Ecosystem for Rust {
    fn language(&self) -> Language {
        Language::Rust
    }

    fn dependency_files(&self) -> &'static [&'static str] {
        &["Cargo.toml", "Cargo.lock"]
    }

    /// A manifest that does not parse still marks a project, so that Cargo gets to say what is wrong with it.
    fn has_project(&self, tree: &Tree, dir: &Utf8Path) -> bool {
        let manifest = tree.text(dir.join("Cargo.toml"));
        manifest.is_some_and(|text| text.parse::<toml::Table>().map_or(true, |table| table.contains_key("package")))
    }

    fn spec(&self) -> ToolchainSpec {
        ToolchainSpec {
            program: "rustc",
            locating_arguments: &["--print", "sysroot"],
            to_executable: Some("bin/rustc"),
            image: Some("rust:1"),
            // Or rustup would download what `rust-toolchain.toml` names: it takes 1.90 and 1.90.0 for two toolchains.
            image_env: &[("RUSTUP_TOOLCHAIN", "RUST_VERSION")],
            ..Default::default()
        }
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

    fn fetch_settings(&self) -> &'static [&'static str] {
        &[".cargo/config.toml", ".cargo/config", "rust-toolchain", "rust-toolchain.toml"]
    }

    fn lock_files(&self) -> &'static [&'static str] {
        &["Cargo.lock"]
    }

    fn fetch(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        let fetch = Step::shell(dir, r#"cargo fetch --target "$(rustc -vV | sed -n 's/^host: //p')""#);
        // Base's settings may name a script of the repository's for these, and the change may have edited that.
        vec![fetch.with([("RUSTC", "rustc"), ("RUSTC_WRAPPER", ""), ("RUSTC_WORKSPACE_WRAPPER", "")])]
    }

    fn compiler_cache(&self) -> Option<&'static str> {
        Some("cargo/debug/incremental")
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

    fn switch_kind(&self) -> &'static str {
        "features"
    }

    fn switches(
        &self,
        [base, head]: [&Tree; 2],
        project: &Project,
        changed: &[Utf8PathBuf],
        switches: &BuildSwitches,
    ) -> Vec<String> {
        // Whoever names features has chosen which build to review.
        let is_chosen = project.launch().iter().any(|word| word.starts_with("-F") || word.contains("-features"));
        if is_chosen { Vec::new() } else { cargo_features::to_turn_on(base, head, project.dir(), changed, switches) }
    }

    fn import_name(&self, tree: &Tree, dir: &Utf8Path, _: &Utf8Path, _: &Utf8Path) -> Option<String> {
        CargoManifest::read(tree, dir).library(tree, dir)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct CargoManifest {
    package: Package,
    lib: Option<Target>,
    bin: Vec<Target>,
    test: Vec<Target>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Package {
    name: String,
    autotests: Option<bool>,
}

#[derive(Deserialize)]
struct Target {
    name: Option<String>,
    path: Option<Utf8PathBuf>,
}

impl CargoManifest {
    pub(crate) fn read(tree: &Tree, dir: &Utf8Path) -> Self {
        tree.text(dir.join("Cargo.toml")).and_then(|text| toml::from_str(&text).ok()).unwrap_or_default()
    }

    /// The library's name as Rust code spells it, if the package has one.
    pub(crate) fn library(&self, tree: &Tree, dir: &Utf8Path) -> Option<String> {
        let name = self.lib.as_ref().and_then(|lib| lib.name.as_ref()).unwrap_or(&self.package.name);
        (self.lib.is_some() || tree.is_file(dir.join("src/lib.rs"))).then(|| name.replace('-', "_"))
    }

    /// Each binary's name and root file.
    pub(crate) fn binaries(&self, tree: &Tree, dir: &Utf8Path) -> Vec<(String, Utf8PathBuf)> {
        let mut binaries: Vec<_> =
            self.bin.iter().filter_map(|bin| Some((bin.name.clone()?, dir.join(bin.path.as_ref()?)))).collect();
        let folder = dir.join("src/bin");
        let discovered = tree.files().into_iter().filter_map(|file| {
            let name = match file.strip_prefix(&folder).ok()?.iter().collect::<Vec<_>>()[..] {
                [name] => name.strip_suffix(".rs")?,
                [name, "main.rs"] => name,
                _ => return None,
            };
            Some((name.to_owned(), file))
        });
        for (name, file) in [(self.package.name.clone(), dir.join("src/main.rs"))].into_iter().chain(discovered) {
            if tree.is_file(&file) && !binaries.iter().any(|(_, known)| *known == file) {
                binaries.push((name, file));
            }
        }
        binaries
    }

    /// Cargo's options for the targets that may compile the tests in `file`.
    pub(crate) fn test_targets_of(&self, tree: &Tree, dir: &Utf8Path, file: &Utf8Path) -> Vec<String> {
        let declared =
            self.test.iter().filter_map(|test| Some((test.name.clone()?, dir.join(test.path.as_ref()?)))).collect_vec();
        let discovered = tree.names(dir.join("tests")).into_iter().map(|name| match name.strip_suffix(".rs") {
            Some(stem) => (stem.to_owned(), dir.join("tests").join(&name)),
            None => (name.clone(), dir.join("tests").join(name).join("main.rs")),
        });
        let is_listed =
            |name: &String| self.discovers_tests() || self.test.iter().any(|test| test.name.as_ref() == Some(name));
        let discovered = discovered.filter(|(name, root)| {
            is_listed(name) && tree.is_file(root) && declared.iter().all(|(_, known)| known != root)
        });
        let option = |kind: &str, (name, root): (String, Utf8PathBuf)| (format!("--{kind}={name}"), root);
        let library_root =
            dir.join(self.lib.as_ref().and_then(|lib| lib.path.as_deref()).unwrap_or("src/lib.rs".into()));
        let roots = (declared.iter().cloned().chain(discovered).map(|test| option("test", test)))
            .chain(self.binaries(tree, dir).into_iter().map(|binary| option("bin", binary)))
            .chain(self.library(tree, dir).map(|_| ("--lib".to_owned(), library_root)))
            .collect_vec();
        if let Some((target, _)) = roots.iter().find(|(_, root)| root == file) {
            return vec![target.clone()];
        } else if file.parent() == Some(&dir.join("tests")) && !tree.exists(file) {
            return vec![format!("--test={}", file.file_stem().unwrap_or_default())];
        }
        // Otherwise it is a module of each root above it that names its first step down.
        let declares = |root: &Utf8PathBuf| {
            let step = root.parent().and_then(|folder| file.strip_prefix(folder).ok()?.iter().next());
            step.is_some_and(|step| {
                tree.text(root).unwrap_or_default().contains(&format!("mod {}", step.trim_end_matches(".rs")))
            })
        };
        let named = roots.iter().filter(|(_, root)| declares(root)).map(|(target, _)| target.clone()).collect_vec();
        let is_in_library = |(target, root): &&(String, Utf8PathBuf)| {
            target == "--lib" && root.parent().is_some_and(|folder| file.starts_with(folder))
        };
        if named.is_empty() {
            roots.iter().filter(is_in_library).map(|(target, _)| target.clone()).collect()
        } else {
            named
        }
    }

    pub(crate) fn discovers_tests(&self) -> bool {
        self.package.autotests != Some(false)
    }
}
