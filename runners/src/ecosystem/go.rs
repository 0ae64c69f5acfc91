//! Go modules.

use camino::Utf8Path;

use super::{Ecosystem, Env, Step, env};
use crate::sandbox::inside;
use crate::toolchain::Kit;
use crate::{Language, Tree};

pub(crate) struct Go;

impl Ecosystem for Go {
    fn language(&self) -> Language {
        Language::Go
    }

    fn dependency_files(&self) -> &'static [&'static str] {
        &["go.mod", "go.sum", "go.work"]
    }

    fn kit(&self) -> Kit {
        Kit {
            program: "go",
            whereabouts: &["env", "GOROOT"],
            to_executable: Some("bin/go"),
            image: Some("golang:1"),
            ..Default::default()
        }
    }

    fn env(&self, _: &Tree, _: &Utf8Path) -> Env {
        env([
            ("GOMODCACHE", &format!("{}/go", inside::DOWNLOADS)),
            ("GOCACHE", &format!("{}/go", inside::BUILD)),
            // Or the cache could not be cleaned.
            ("GOFLAGS", "-modcacherw"),
            ("GOTOOLCHAIN", "local"),
        ])
    }

    fn fetch(&self, _: &Tree, dir: &Utf8Path) -> Vec<Step> {
        vec![Step::new(dir, ["go", "mod", "download"])]
    }

    /// A program cannot be imported, nor can what is internal to another folder.
    fn import_name(&self, tree: &Tree, dir: &Utf8Path, file: &Utf8Path, from: &Utf8Path) -> Option<String> {
        let folder = file.parent()?;
        let internal = folder.ancestors().find(|folder| folder.file_name() == Some("internal"));
        let is_visible = internal.and_then(Utf8Path::parent).is_none_or(|owner| from.starts_with(owner));
        let path = Utf8Path::new(&module_path(tree, dir)?)
            .iter()
            .chain(folder.strip_prefix(dir).ok()?)
            .collect::<Vec<_>>()
            .join("/");
        (is_visible && directive(&tree.text(file)?, "package")? != "main").then_some(path)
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
