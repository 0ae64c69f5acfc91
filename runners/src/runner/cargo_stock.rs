//! How a Cargo package's dependencies are built without the package.

use camino::Utf8PathBuf;

use super::cargo::options;
use crate::bench::{DependencyBuild, Station};
use crate::ecosystem::cargo_manifest::without_unused_dev_dependencies;
use crate::ecosystem::rust::Rust;
use crate::ecosystem::{Ecosystem, argv, nearest};

/// Since it never builds, nothing of it can be taken for the project's own code afterwards.
const STUB: &str = "compile_error!(\"a stand-in\");\n";

/// For a test that is compiled with `code`. `None` if the package has no dependency from outside the repository.
pub(super) fn dependency_build(station: &Station, code: &str) -> Option<DependencyBuild> {
    let (snapshot, dir) = (station.snapshot(), station.project.dir());
    let lock = nearest(station.tree(), dir, &["Cargo.lock"])?;
    let locked = station.tree().text(&lock).filter(|text| text.contains("\nsource = "))?;
    let files = snapshot.files();
    let settings = dir.ancestors().flat_map(|dir| Rust.fetch_settings().iter().map(|name| dir.join(name)));
    let manifests = files.iter().filter(|file| file.file_name() == Some("Cargo.toml")).cloned().chain(settings);
    let with_text = |path: Utf8PathBuf| snapshot.text(&path).map(|text| (path, text));
    let own = dir.join("Cargo.toml");
    let narrowed = without_unused_dev_dependencies(&snapshot.text(&own)?, code).map(|manifest| (own, manifest));
    let build = argv(["cargo", "build", "--offline", "--ignore-rust-version", "--keep-going", "--tests"]);
    Some(DependencyBuild {
        manifests: manifests.filter_map(with_text).chain([(lock, locked)]).collect(),
        narrowed: narrowed.into_iter().collect(),
        fetched: None,
        stubs: files.into_iter().filter(|file| file.extension() == Some("rs")).map(|file| (file, STUB)).collect(),
        command: [build, options(snapshot, station.project)].concat(),
    })
}
