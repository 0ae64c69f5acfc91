//! Decides which of all that a project lists is for its tests.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;

use super::hatch::Hatch;
use super::need::{ListPurpose, Need, name_of};
use super::package::Package;
use super::tox::Tox;
use super::workflow;
use crate::files::{Tree, is_test_path};

pub(super) struct TestNeeds {
    /// All of these are installed.
    pub whole: Vec<Need>,
    /// Lists for developers that a list for the tests makes needless, but for pytest's plug-ins.
    pub development: Vec<Need>,
    /// Every list. What the tests import is taken from any.
    pub all: Vec<Need>,
}

impl TestNeeds {
    /// `None` if the folder says nothing of tests, as in a workspace whose root does.
    pub(super) fn of(package: &Package) -> Option<Self> {
        let dir = &package.dir;
        let extras = package.extras().into_iter().map(|(name, _)| Need::Extra(dir.clone(), name));
        let groups = package.groups().into_iter().map(|(name, _)| Need::Group(dir.clone(), name));
        let all = groups.chain(extras).chain(requirements_files(package.tree, dir).map(Need::File)).collect_vec();
        let tox = Tox::of(package);
        let of_tools = [tox.as_ref().map(Tox::needs), Hatch::of(package).map(|hatch| hatch.needs())];
        let mut whole = of_tools.into_iter().flatten().flatten().collect_vec();
        // `test-gpu` and `test-minimum-versions` are for other runs than the usual one, if that has a list.
        let named = all.iter().filter(|need| need.purpose() == ListPurpose::Tests);
        whole.extend(named.min_set_by_key(|need| qualifiers(need)).into_iter().cloned());

        let is_for_developers = |need: &Need| need.purpose() == ListPurpose::Development;
        let (mut development, of_workflow): (Vec<_>, Vec<_>) =
            workflow::needs(package).into_iter().partition(is_for_developers);
        development.extend(all.iter().filter(|need| is_for_developers(need)).cloned());
        if whole.is_empty() {
            whole.append(&mut development);
        }
        whole.extend(of_workflow);
        whole.extend(tox.filter(Tox::installs_the_package).map(|_| Need::Folder(dir.clone())));
        (!whole.is_empty()).then_some(Self { whole, development, all })
    }
}

/// How many words of its name say more than that it lists requirements for tests.
fn qualifiers(need: &Need) -> usize {
    let name = match need {
        Need::Extra(_, name) | Need::Group(_, name) => name,
        Need::File(path) => path.file_stem().unwrap_or_default(),
        _ => "",
    };
    name.split(['-', '_', '.'])
        .filter(|word| ListPurpose::of(word) != ListPurpose::Tests && !word.starts_with("req"))
        .count()
}

/// The file of what the project needs to run at all.
pub(super) fn main_file(tree: &Tree, dir: &Utf8Path) -> Option<Need> {
    let in_folder = ["base", "common", "requirements", "prod", "production"].map(|it| format!("requirements/{it}.txt"));
    let names = argv!["requirements.txt", in_folder[..], "requirements.in"];
    names.into_iter().map(|name| dir.join(name)).find(|file| tree.is_file(file)).map(Need::File)
}

pub(super) fn requirements_files(tree: &Tree, dir: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
    let in_folder = move |folder: &'static str| {
        let is_a_list = move |name: &String| {
            let is_named_so = folder == "requirements"
                || name.contains("requirements")
                || folder.is_empty() && ListPurpose::of(name) == ListPurpose::Development;
            is_named_so && (name.ends_with(".txt") || name.ends_with(".pip"))
        };
        tree.names(dir.join(folder)).into_iter().filter(is_a_list).map(move |name| dir.join(folder).join(name))
    };
    ["", "requirements", "tests", "test"].into_iter().flat_map(in_folder)
}

/// They lint, publish or write documentation. With what they bring, they are most of a library's list for developers.
const TOOLS: &[&str] =
    &["black", "flake8", "isort", "mkdocs", "mypy", "pre-commit", "pylint", "ruff", "sphinx", "twine"];

pub(super) struct TestImports {
    /// Those that the project's tests import.
    modules: HashSet<String>,
    /// Those of `TOOLS` that no test names.
    idle_tools: Vec<&'static str>,
}

impl TestImports {
    pub(super) fn of(tree: &Tree, dir: &Utf8Path, files: &[Utf8PathBuf]) -> Self {
        let import_pattern = regex!(r"(?m)^(?:from|import) +([A-Za-z0-9_]+)");
        let is_a_test = |file: &&Utf8PathBuf| {
            let is_run = |inner: &Utf8Path| is_test_path(inner) && inner.as_str().contains("test");
            file.extension() == Some("py") && file.strip_prefix(dir).is_ok_and(is_run)
        };
        let code = tree.texts(files.iter().filter(is_a_test).cloned()).map(|(_, code)| code).join("\n");
        Self {
            modules: import_pattern.captures_iter(&code).map(|found| name_of(&found[1])).collect(),
            idle_tools: TOOLS.iter().copied().filter(|tool| !code.contains(tool)).collect(),
        }
    }

    /// Such a tool, or an add-on to one.
    pub(super) fn is_idle_tool(&self, requirement: &str) -> bool {
        let name = name_of(requirement);
        self.idle_tools.iter().any(|tool| name.starts_with(tool)) && !self.has(requirement)
    }

    /// A package's name is most often its module's, perhaps with a `py`.
    pub(super) fn has(&self, requirement: &str) -> bool {
        let name = name_of(requirement);
        let bare = ["python-", "py"].iter().filter_map(|start| name.strip_prefix(start));
        bare.chain([name.as_str()]).any(|module| self.modules.contains(module))
    }
}

pub(super) fn is_plugin(requirement: &str) -> bool {
    name_of(requirement).split('-').contains(&"pytest")
}
