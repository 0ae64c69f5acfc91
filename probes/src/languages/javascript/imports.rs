//! Which of a package's modules the probes import, and how.

use std::collections::BTreeSet;

use camino::Utf8Path;
use itertools::Itertools;
use serde::Serialize;

use crate::languages::common::language::ProbedProject;
use crate::source::file::SourceFile;

const MAX_MODULES: usize = 8;

pub(crate) struct ModuleImports {
    pub entries: Vec<ModuleImport>,
    /// Jest without a transform takes only `require`.
    pub is_common_js: bool,
}

#[derive(Serialize)]
pub(crate) struct ModuleImport {
    alias: String,
    path: String,
    /// `default` or `namespace`.
    binding: &'static str,
}

impl ModuleImports {
    pub(crate) fn of(probed @ ProbedProject { project, tree, .. }: ProbedProject) -> Self {
        let (modules, test_path) = (entry_modules(probed), project.test_path(tree, "probe"));
        let uses_import = modules.iter().any(|module| module.text.lines().any(|line| line.starts_with("export ")));
        let is_common_js = project.tests_use_require() || project.runner_name() == "jest" && !uses_import;
        let paths =
            modules.iter().filter_map(|module| Some((module, project.import_name(tree, &module.path, &test_path)?)));
        let entries = paths.enumerate().flat_map(|(index, (module, path))| {
            let lib = if index == 0 { "lib".to_owned() } else { format!("lib{}", index + 1) };
            let import =
                |suffix, binding| ModuleImport { alias: format!("{lib}{suffix}"), path: path.clone(), binding };
            let names_a_default = ["export default", "as default"].iter().any(|words| module.text.contains(words));
            if !is_common_js && (!uses_import || names_a_default) {
                vec![import("", "default"), import("Exports", "namespace")]
            } else {
                vec![import("", "namespace")]
            }
        });
        Self { entries: entries.collect(), is_common_js }
    }

    pub(crate) fn line(&self, alias: &str, path: &str, is_default: bool) -> String {
        match (self.is_common_js, is_default) {
            (true, _) => format!("const {alias} = require({path:?});"),
            (false, true) => format!("import {alias} from {path:?};"),
            (false, false) => format!("import * as {alias} from {path:?};"),
        }
    }

    /// The line that an expression such as `lib.parse` needs.
    pub(crate) fn line_for(&self, export: &str) -> Option<String> {
        let import = self.entries.iter().find(|import| export.split('.').next() == Some(&import.alias))?;
        Some(self.line(&import.alias, &import.path, import.binding == "default"))
    }
}

/// The package's main module, and the changed modules that nothing else in it imports.
fn entry_modules(ProbedProject { project, tree, source }: ProbedProject<'_>) -> Vec<&SourceFile> {
    let manifest = tree.text(project.dir().join("package.json")).unwrap_or_default();
    let manifest: serde_json::Value = serde_json::from_str(&manifest).unwrap_or_default();
    let declared = ["source", "main", "module", "exports"].iter().filter_map(|key| manifest[key].as_str());
    let main = declared.chain(["src/index", "index", "lib/index", "source/index", "src/main"]).find_map(|path| {
        let stem = project.dir().join(path.trim_start_matches("./")).with_extension("");
        source.files.iter().find(|module| module.path.with_extension("") == stem)
    });
    let strings = source.files.iter().flat_map(|module| &module.symbols).flat_map(|symbol| &symbol.strings);
    let imported: BTreeSet<&str> =
        strings.filter(|text| text.starts_with('.')).filter_map(|path| Utf8Path::new(path).file_stem()).collect();
    let is_root = |module: &&SourceFile| {
        main.is_none() || module.path.file_stem().is_some_and(|stem| stem != "index" && !imported.contains(stem))
    };
    let modules = main.into_iter().chain(source.files.iter().filter(|module| module.is_changed).filter(is_root));
    let importable = modules.filter(|module| project.import_name(tree, &module.path, &module.path).is_some());
    importable.unique_by(|module| &module.path).take(MAX_MODULES).collect()
}
