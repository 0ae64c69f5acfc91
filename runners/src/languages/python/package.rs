//! What the manifests in one folder declare. None of them is executed to learn that.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use toml::Value;

use super::need::{Need, name_of, only_if};
use super::setuptools::Setuptools;
use super::{pip, poetry};
use crate::files::Tree;

pub(super) struct Package<'a> {
    pub tree: &'a Tree,
    pub dir: Utf8PathBuf,
    pyproject: Value,
    setup: Setuptools,
}

/// Extras or groups. A name may come more than once.
type Lists = Vec<(String, Vec<Need>)>;

impl<'a> Package<'a> {
    pub(super) fn read(tree: &'a Tree, dir: &Utf8Path) -> Self {
        let (pyproject, setup) = (toml_in(tree, &dir.join("pyproject.toml")), Setuptools::read(tree, dir));
        Self { tree, dir: dir.to_owned(), pyproject, setup }
    }

    /// `path` is such as `tool.uv.sources`.
    pub(super) fn at(&self, path: &str) -> Option<&Value> {
        path.split('.').try_fold(&self.pyproject, |value, key| value.get(key))
    }

    pub(super) fn table(&self, path: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.at(path).and_then(Value::as_table).into_iter().flatten()
    }

    pub(super) fn name(&self) -> Option<String> {
        let declared = self.at("project.name").or(self.at("tool.poetry.name")).and_then(Value::as_str);
        declared.or(self.setup.name()).map(name_of)
    }

    pub(super) fn can_be_installed(&self) -> bool {
        self.at("build-system").or(self.at("project")).is_some() || self.tree.is_file(self.dir.join("setup.py"))
    }

    pub(super) fn dependencies(&self) -> Vec<Need> {
        let required = self.table("tool.poetry.dependencies").filter(|(_, entry)| !poetry::is_optional(entry));
        // setuptools takes an extra with no name for dependencies under a condition.
        let conditional = self.setup.extras().into_iter().flat_map(|(name, lines)| match name.strip_prefix(':') {
            Some(marker) => lines.iter().map(|line| only_if(line, marker)).collect(),
            None => Vec::new(),
        });
        [
            self.needs(texts(self.at("project.dependencies"))),
            self.in_poetry_table(required),
            self.in_files(self.at("tool.setuptools.dynamic.dependencies")),
            self.needs(self.setup.list("install_requires").into_iter().chain(conditional)),
        ]
        .concat()
    }

    pub(super) fn extras(&self) -> Lists {
        let standard =
            self.table("project.optional-dependencies").map(|(name, list)| (name, self.needs(texts(Some(list)))));
        let dynamic = self.table("tool.setuptools.dynamic.optional-dependencies");
        let of_poetry = self.table("tool.poetry.extras").map(|(name, members)| {
            let members = texts(Some(members)).iter().map(|member| name_of(member)).collect_vec();
            let entries = self.table("tool.poetry.dependencies").filter(|(name, _)| members.contains(&name_of(name)));
            (name, self.in_poetry_table(entries))
        });
        let declared = standard.chain(dynamic.map(|(name, files)| (name, self.in_files(Some(files))))).chain(of_poetry);
        let of_setuptools = self.setup.extras().into_iter().map(|(name, lines)| {
            let marker = name.split_once(':').map_or("", |(_, marker)| marker);
            (name_of(&name), self.needs(lines.iter().map(|line| only_if(line, marker))))
        });
        declared.map(|(name, needs)| (name_of(name), needs)).chain(of_setuptools).collect()
    }

    pub(super) fn groups(&self) -> Lists {
        let standard =
            self.table("dependency-groups").chain(self.table("tool.pdm.dev-dependencies")).map(|(name, list)| {
                let included =
                    list.as_array().into_iter().flatten().filter_map(|item| item.get("include-group")?.as_str());
                let included = included.map(|group| Need::Group(self.dir.clone(), name_of(group)));
                (name_of(name), self.needs(texts(Some(list))).into_iter().chain(included).collect())
            });
        let of_poetry = self.table("tool.poetry.group").map(|(name, group)| {
            let entries = group.get("dependencies").and_then(Value::as_table).into_iter().flatten();
            (name_of(name), self.in_poetry_table(entries))
        });
        let older = [
            ("dev", self.needs(texts(self.at("tool.uv.dev-dependencies")))),
            ("dev", self.in_poetry_table(self.table("tool.poetry.dev-dependencies"))),
            ("test", self.needs(self.setup.list("tests_require"))),
        ];
        let all = standard.chain(of_poetry).chain(older.map(|(name, needs)| (name.to_owned(), needs)));
        all.filter(|(_, needs)| !needs.is_empty()).collect()
    }

    /// A back end asks for some of its helpers only once it runs, and by then there is no network.
    pub(super) fn build_tools(&self) -> Vec<Need> {
        let mut tools = texts(self.at("build-system.requires"));
        if tools.is_empty() {
            tools.push("setuptools".to_owned());
        }
        let helper = |tool: &String| match name_of(tool).as_str() {
            "hatchling" | "pdm-backend" => Some("editables".to_owned()),
            // Before version 70.1, it cannot make a wheel by itself.
            "setuptools" => Some("wheel".to_owned()),
            _ => None,
        };
        let helpers: Vec<_> = tools.iter().filter_map(helper).collect();
        self.needs(tools.into_iter().chain(helpers).chain(self.setup.list("setup_requires")))
    }

    /// Its name, and then the folders that it may be in.
    pub(super) fn build_backend(&self) -> Vec<String> {
        let name = self.at("build-system.build-backend").and_then(Value::as_str);
        let name = name.unwrap_or("setuptools.build_meta:__legacy__").to_owned();
        [vec![name], texts(self.at("build-system.backend-path"))].concat()
    }

    /// The names that it gives a source of one of these kinds.
    pub(super) fn sourced(&self, kinds: [&str; 2]) -> Vec<String> {
        let groups = self.table("tool.poetry.group").filter_map(|(_, group)| group.get("dependencies")?.as_table());
        let tables = ["tool.uv.sources", "tool.poetry.dependencies", "tool.poetry.dev-dependencies"];
        let entries = tables.into_iter().flat_map(|path| self.table(path)).chain(groups.flatten());
        let has_source = |entry: &Value| {
            let choices = entry.as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
            choices.iter().any(|choice| kinds.iter().any(|kind| choice.get(kind).is_some()))
        };
        entries.filter(|(_, entry)| has_source(entry)).map(|(name, _)| name_of(name)).collect()
    }

    /// Of lines such as a requirements file has.
    pub(super) fn needs(&self, lines: impl IntoIterator<Item = String>) -> Vec<Need> {
        lines.into_iter().flat_map(|line| pip::in_line(&line, &self.dir, &self.dir)).collect()
    }

    fn in_files(&self, setting: Option<&Value>) -> Vec<Need> {
        self.needs(texts(setting.and_then(|setting| setting.get("file"))).iter().map(|file| format!("-r {file}")))
    }

    fn in_poetry_table<'b>(&self, entries: impl Iterator<Item = (&'b String, &'b Value)>) -> Vec<Need> {
        self.needs(entries.flat_map(|(name, entry)| poetry::requirements(name, entry)))
    }
}

/// Empty if the file is missing or broken.
pub(super) fn toml_in(tree: &Tree, file: &Utf8Path) -> Value {
    Value::Table(tree.toml(file).unwrap_or_default())
}

/// A text, or those in a list.
pub(super) fn texts(value: Option<&Value>) -> Vec<String> {
    let items = value.map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    items.into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}
