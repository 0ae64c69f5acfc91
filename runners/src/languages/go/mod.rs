//! Go modules.

mod go_test;

use camino::Utf8Path;
use itertools::Itertools;
use regex::regex;

use crate::ecosystem::{Ecosystem, EcosystemSpec, Step};
use crate::files::{Language, Tree, dot_relative, nearest};
use crate::sandbox::inside;
use crate::toolchain::{ReleaseScheme, ToolchainSpec, VersionRange, WantedVersions};
use crate::words::{Env, env};

const SPEC: EcosystemSpec = EcosystemSpec {
    language: Language::Go,
    toolchain: ToolchainSpec {
        locating_arguments: &["env", "GOROOT"],
        to_executable: Some("bin/go"),
        version_argument: Some("version"),
        image: Some("golang:1"),
        releases: Some(ReleaseScheme { name: "go", oldest: "1.18", known: "1.26" }),
        other_versions: &[
            "~/sdk/go*/bin/go",
            "~/go/pkg/mod/golang.org/toolchain@v0.0.1-go*/bin/go",
            "~/.local/share/mise/installs/go/*/bin/go",
            "~/.asdf/installs/golang/*/go/bin/go",
            "/opt/hostedtoolcache/go/*/x64/bin/go",
            "/usr/lib/go-*/bin/go",
        ],
        ..ToolchainSpec::of("go")
    },
    runners: &[&go_test::GoTest],
    dependency_files: &["go.mod", "go.sum", "go.work"],
    has_neighbouring_tests: true,
    has_clashing_copies: true,
    formatters: &["gofmt"],
    ..EcosystemSpec::DEFAULT
};

pub(crate) struct Go;

impl Ecosystem for Go {
    fn spec(&self) -> &'static EcosystemSpec {
        &SPEC
    }

    /// Go refuses a module whose `go` line is newer than itself. A `toolchain` line is only a suggestion.
    fn wanted_versions(&self, tree: &Tree, dir: &Utf8Path) -> Option<WantedVersions> {
        let files = ["go.mod", "go.work"].map(|name| tree.text(nearest(tree, dir, &[name])?));
        let [required, preferred] = ["go", "toolchain"].map(|keyword| {
            let versions = files.iter().flatten().filter_map(|text| directive(text, keyword));
            versions
                .map(|version| VersionRange::at_least(version.trim_start_matches("go")))
                .reduce(|all, one| all.and(&one))
        });
        Some(WantedVersions { required: required?, preferred: preferred.unwrap_or_default() })
    }

    fn env(&self, _: &Tree, _: &Utf8Path) -> Env {
        env([
            ("GOMODCACHE", &format!("{}/go", inside::DOWNLOADS)),
            ("GOCACHE", &format!("{}/go", inside::BUILD)),
            // Or the cache could not be cleaned, and the compiler would stop at its tenth error.
            ("GOFLAGS", "-modcacherw -gcflags=-e"),
            ("GOTOOLCHAIN", "local"),
        ])
    }

    fn fetch(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        vec![Step::new(dir, argv!["go", "mod", "download"])]
    }

    /// A program cannot be imported, nor can what is internal to another folder.
    fn import_name(&self, tree: &Tree, dir: &Utf8Path, file: &Utf8Path, from: &Utf8Path) -> Option<String> {
        let folder = file.parent()?;
        let internal = folder.ancestors().find(|folder| folder.file_name() == Some("internal"));
        let is_visible = internal.and_then(Utf8Path::parent).is_none_or(|owner| from.starts_with(owner));
        let path = Utf8Path::new(&module_path(tree, dir)?).iter().chain(folder.strip_prefix(dir).ok()?).join("/");
        (is_visible && directive(&tree.text(file)?, "package")? != "main").then_some(path)
    }

    fn holds_tests(&self, file: &Utf8Path, text: &str) -> bool {
        file.as_str().ends_with("_test.go") && regex!(r"(?m)^func (Test|Example|Fuzz)").is_match(text)
    }

    fn test_target(&self, dir: &Utf8Path, file: &Utf8Path) -> String {
        dot_relative(dir, file.parent().unwrap_or(dir))
    }
}

pub(crate) fn module_path(tree: &Tree, dir: &Utf8Path) -> Option<String> {
    directive(&tree.text(dir.join("go.mod"))?, "module")
}

/// The word after `keyword`, on the first line that starts with it.
fn directive(text: &str, keyword: &str) -> Option<String> {
    let rest = text.lines().find_map(|line| line.strip_prefix(keyword)?.strip_prefix([' ', '\t']))?;
    Some(rest.split_whitespace().next()?.trim_matches(['"', ';']).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::scratch_folder;

    #[test]
    fn the_image_is_never_older_than_the_module_asks_for() {
        let (_scratch, tree) = scratch_folder(&[]);
        let tag = |lines: &str| {
            tree.write("shop/go.mod", format!("\u{feff}module shop\r\n\r\n{lines}\r\n")).unwrap();
            Go.wanted_versions(&tree, "shop".into())?.tag(SPEC.toolchain.releases?)
        };
        assert_eq!(tag("go 1.90.3 // for iterators").unwrap(), "1.90.3");
        assert_eq!(tag("go 1.90rc1\r\ntoolchain default").unwrap(), "1.90");
        assert_eq!(tag("go 1.21\r\ntoolchain go1.91.2").unwrap(), "1.91.2");
        tree.write("go.work", "go 1.92\n").unwrap();
        assert_eq!(tag("go 1.21").unwrap(), "1.92");
    }
}
