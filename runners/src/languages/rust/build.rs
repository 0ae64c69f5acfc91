//! How Cargo is made to build one test: its targets, the edits that it needs, and its dependencies without the package.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;

use super::SPEC;
use super::features::Features;
use super::manifest::{CargoManifest, without_lints, without_unused_dev_dependencies};
use crate::files::{Layer, Tree, files_in, nearest};
use crate::runner::{DependencyBuild, ProjectView, Test};
use crate::sandbox::inside;
use crate::words::Argv;

/// Since it never builds, nothing of it can be taken for the project's own code afterwards.
const STUB: &str = "compile_error!(\"a stand-in\");\n";

/// The probes' worker and a batch start so. They are never evidence, and so are built without the manifest's lints.
const ALLOWS_WARNINGS: &str = "#![allow(warnings";
const ATTACHED_MODULE: &str = "breaker_attached";

/// `None` if the package has no dependency from outside the repository.
pub(super) fn dependency_build(project: &ProjectView, copy: &Tree, test: Option<&Test>) -> Option<DependencyBuild> {
    let (snapshot, dir) = (project.tree, project.dir);
    let code = &test.map_or_else(|| all_tested_code(copy, dir), |test| compiled_with(snapshot, dir, test));
    let lock = nearest(copy, dir, &["Cargo.lock"])?;
    let locked = copy.text(&lock).filter(|text| text.contains("\nsource = "))?;
    let files = snapshot.files();
    let settings = dir.ancestors().flat_map(|dir| SPEC.fetch_settings.iter().map(|name| dir.join(name)));
    let manifests = files.iter().filter(|file| file.file_name() == Some("Cargo.toml")).cloned().chain(settings);

    let own = dir.join("Cargo.toml");
    let narrowed = without_unused_dev_dependencies(&snapshot.text(&own)?, code).map(|manifest| (own, manifest));
    let build = argv!["cargo", "build", "--offline", "--ignore-rust-version", "--keep-going", "--tests"];
    Some(DependencyBuild {
        manifests: snapshot.texts(manifests).chain([(lock, locked)]).collect(),
        narrowed: narrowed.into_iter().collect(),
        fetched: None,
        stubs: files.into_iter().filter(|file| file.extension() == Some("rs")).map(|file| (file, STUB)).collect(),
        command: argv![build, options(project)],
    })
}

/// The edits with which Cargo compiles the test, or why it never will.
pub(super) fn layer_for(tree: &Tree, dir: &Utf8Path, test: &Test) -> Result<Layer, String> {
    let original = manifest_of(tree, dir);
    let mut manifest =
        without_unused_dev_dependencies(&original, &compiled_with(tree, dir, test)).unwrap_or(original.clone());
    if test.code.starts_with(ALLOWS_WARNINGS) {
        manifest = without_lints(&manifest).unwrap_or(manifest);
    }
    let mut layer = Layer::new();
    if let Some(parent) = &test.attach {
        let source =
            tree.text(&**parent).ok_or_else(|| format!("there is no file {} to attach it to", parent.as_str()))?;
        let path = inside::repo(&test.path);
        let name = attached_module(test);
        // One of the project's own modules takes the place of the side's version.
        let declaration =
            Regex::new(&format!(r"(?m)^(pub(\(\w+\))? )?mod {}\b", regex::escape(name))).expect("the name is escaped");
        let source = declaration.replace(&source, "#[cfg(any())] $0");
        // An unused import must not break a crate that denies warnings.
        let module = format!("\n#[cfg(test)] #[allow(warnings, unused)] #[path = {path:?}] mod {name};\n");
        layer.insert(parent.as_std_path().to_owned(), Some(format!("{source}{module}").into_bytes()));
    } else if test.own.is_some() {
        // It has its place in the package already.
    } else if test.path.parent() != Some(&dir.join("tests")) || test.path.extension() != Some("rs") {
        let folder = dir.join("tests");
        return Err(format!("cargo runs a new file only if it is a .rs file directly in {folder} or is attached"));
    } else if !CargoManifest::read(tree, dir).discovers_tests() && !tree.exists(&*test.path) {
        manifest += &format!("\n[[test]]\nname = {}\n", toml::Value::from(test.path.file_stem().unwrap_or_default()));
    }
    layer.extend(with_manifest(tree, dir, Some(manifest).filter(|manifest| *manifest != original)));
    Ok(layer)
}

pub(super) fn layer_for_groups(tree: &Tree, dir: &Utf8Path) -> Layer {
    with_manifest(tree, dir, without_unused_dev_dependencies(&manifest_of(tree, dir), &all_tested_code(tree, dir)))
}

fn manifest_of(tree: &Tree, dir: &Utf8Path) -> String {
    tree.text(dir.join("Cargo.toml")).unwrap_or_default()
}

/// Cargo will drop the unused packages from the lock file; a layer has it put back.
fn with_manifest(tree: &Tree, dir: &Utf8Path, manifest: Option<String>) -> Layer {
    let Some(manifest) = manifest else { return Layer::new() };
    let locks = dir.ancestors().map(|dir| dir.join("Cargo.lock"));
    let locks = locks.filter_map(|lock| tree.bytes(&lock).map(|content| (lock.into(), Some(content))));
    locks.chain([(dir.join("Cargo.toml").into(), Some(manifest.into_bytes()))]).collect()
}

pub(super) fn attached_module(test: &Test) -> &str {
    test.own.as_ref().and_then(|own| own.module.as_deref()).unwrap_or(ATTACHED_MODULE)
}

/// All that the project's own tests may compile. A library's examples may stand in its README.
fn all_tested_code(tree: &Tree, dir: &Utf8Path) -> String {
    let is_part = |file: &Utf8PathBuf| {
        matches!(file.extension(), Some("rs" | "md"))
            && !["benches", "examples"].iter().any(|name| file.starts_with(dir.join(name)))
    };
    let code = tree.texts(files_in(tree, dir).filter(is_part)).collect_vec();
    let includes_docs = code.iter().any(|(_, text)| text.contains("doc = include_str!"));
    let compiled = code.into_iter().filter(|(file, _)| includes_docs || file.extension() == Some("rs"));
    compiled.map(|(_, text)| text).join("\n")
}

/// All the code that is compiled as a test along with this one, and so may use development dependencies.
fn compiled_with(tree: &Tree, dir: &Utf8Path, test: &Test) -> String {
    if test.own.is_some() {
        let support = test.support().filter_map(|(_, text)| text.clone());
        return support.chain([all_tested_code(tree, dir), test.code.clone()]).join("\n");
    }
    let has_modules = test.code.lines().any(|line| line.contains("mod ") && !line.starts_with("#[path = \"/"))
        || test.code.contains("include!");
    let is_part = |file: &Utf8PathBuf| match file.strip_prefix(dir).ok().and_then(|file| file.iter().next()) {
        Some("tests") => has_modules,
        Some("benches" | "examples") | None => false,
        Some(_) => test.attach.is_some(),
    };
    let files = tree.files().into_iter().filter(|file| file.extension() == Some("rs") && is_part(file));
    files.filter_map(|file| tree.text(file)).chain([test.code.clone()]).join("\n")
}

/// The command's options, and those of the features that the change needs which this side has.
pub(super) fn options(project: &ProjectView) -> Argv {
    let own = project.launch.iter().skip_while(|word| !word.starts_with('-')).cloned();
    let needed = &project.switches;
    let features = (!needed.is_empty()).then(|| Features::read(project.tree, project.dir));
    let needed = needed.iter().filter(|name| features.as_ref().is_some_and(|features| features.has(name)));
    own.chain(needed.map(|name| format!("--features={name}"))).collect()
}

/// The targets that the test may be part of, likeliest first.
pub(super) fn targets(tree: &Tree, dir: &Utf8Path, test: &Test) -> Vec<String> {
    if test.own.is_some() {
        return CargoManifest::read(tree, dir).test_targets_of(tree, dir, test.anchor());
    }
    let Some(parent) = &test.attach else {
        return vec![format!("--test={}", test.path.file_stem().unwrap_or_default())];
    };
    let manifest = CargoManifest::read(tree, dir);
    let library = manifest.library(tree, dir).map(|_| (1, "--lib".to_owned()));
    let binaries = manifest.binaries(tree, dir).into_iter();
    let binaries = binaries.map(|(name, root)| (if root == **parent { 0 } else { 2 }, format!("--bin={name}")));
    binaries.chain(library).sorted().map(|(_, target)| target).collect()
}
