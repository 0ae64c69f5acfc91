//! What Hatch gives the tests.

use toml::Value;

use super::need::{Need, name_of};
use super::package::{Package, texts, toml_in};
use crate::words::Env;

pub(super) struct Hatch<'a> {
    package: &'a Package<'a>,
    /// The environment that runs the tests, and then the one that it inherits from.
    environments: Vec<Value>,
}

impl<'a> Hatch<'a> {
    pub(super) fn of(package: &'a Package<'a>) -> Option<Self> {
        let own_file = toml_in(package.tree, &package.dir.join("hatch.toml"));
        let all = own_file.get("envs").or(package.at("tool.hatch.envs"))?;
        let (name, chosen) = ["hatch-test", "test", "tests", "testing", "default"]
            .into_iter()
            .find_map(|name| Some((name, all.get(name)?)))?;
        let template = chosen.get("template").and_then(Value::as_str).or((name != "hatch-test").then_some("default"));
        let environments = [chosen].into_iter().chain(template.and_then(|name| all.get(name))).cloned().collect();
        Some(Self { package, environments })
    }

    pub(super) fn needs(&self) -> Vec<Need> {
        let (dir, list) = (&self.package.dir, |key| texts(self.setting(key)));
        let mut needs = self.package.needs([list("dependencies"), list("extra-dependencies")].concat());
        needs.extend(list("features").iter().map(|name| Need::Extra(dir.clone(), name_of(name))));
        needs.extend(list("dependency-groups").iter().map(|name| Need::Group(dir.clone(), name_of(name))));
        needs
    }

    pub(super) fn variables(&self) -> Env {
        let pairs = self.setting("env-vars").and_then(Value::as_table).into_iter().flatten();
        pairs.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect()
    }

    fn setting(&self, key: &str) -> Option<&Value> {
        self.environments.iter().find_map(|environment| environment.get(key))
    }
}
