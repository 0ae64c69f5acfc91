//! What tox gives the tests, going by one of its environments that runs them.

use itertools::Itertools;
use regex::regex;
use toml::Value;

use super::ini::Ini;
use super::need::{ListPurpose, Need, name_of, only_if};
use super::package::{Package, texts, toml_in};
use crate::words::Env;

/// Settings can refer to each other in a circle.
const MAX_REFERENCES_FOLLOWED: usize = 3;
/// Each pair of braces multiplies them.
const MAX_NAMES: usize = 500;

pub(super) struct Tox<'a> {
    package: &'a Package<'a>,
    settings: Ini,
    environment: String,
}

impl<'a> Tox<'a> {
    pub(super) fn of(package: &'a Package<'a>) -> Option<Self> {
        let file = |name| package.tree.text(package.dir.join(name));
        let embedded = || Some(package.at("tool.tox.legacy_tox_ini")?.as_str()?.to_owned());
        let in_setup = || file("setup.cfg").filter(|text| text.contains("[tox:tox]"));
        let settings = match file("tox.ini").or_else(in_setup).or_else(embedded) {
            Some(text) => Ini::parse(&text),
            None => as_ini(package.at("tool.tox").unwrap_or(&toml_in(package.tree, &package.dir.join("tox.toml")))),
        };
        settings.sections().find(|section| section.starts_with("testenv"))?;
        let mut tox = Self { package, settings, environment: String::new() };
        tox.environment = tox.environment_for_tests().unwrap_or_default();
        Some(tox)
    }

    pub(super) fn needs(&self) -> Vec<Need> {
        let dir = &self.package.dir;
        let deps = self.lines(&self.environment, "deps").into_iter().flat_map(|(line, marker)| {
            let needs = self.package.needs([line.replace("{toxinidir}", ".").replace("{tox_root}", ".")]);
            needs.into_iter().filter_map(move |need| match need {
                Need::Package(requirement) => Some(Need::Package(only_if(&requirement, &marker))),
                other => marker.is_empty().then_some(other),
            })
        });
        let names = |key| {
            let list = self.certain(key).join(",");
            list.split(',').map(|name| name_of(name.trim())).filter(|name| !name.is_empty()).collect_vec()
        };
        let extras = names("extras").into_iter().map(|name| Need::Extra(dir.clone(), name));
        let groups = names("dependency_groups").into_iter().map(|name| Need::Group(dir.clone(), name));
        deps.chain(extras).chain(groups).collect()
    }

    pub(super) fn installs_the_package(&self) -> bool {
        let skipped = [self.certain("skip_install"), self.of_tox("skipsdist"), self.of_tox("no_package")].concat();
        !skipped.iter().any(|value| value.eq_ignore_ascii_case("true"))
    }

    pub(super) fn variables(&self) -> Env {
        let lines = self.certain("setenv");
        let pairs = lines.iter().filter_map(|line| line.split_once('='));
        pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect()
    }

    /// The plainest. Of several it is the last that needs no address, since a matrix tends to end with the newest
    /// release and then an unreleased one.
    fn environment_for_tests(&self) -> Option<String> {
        let own = self.settings.sections().filter_map(|section| section.strip_prefix("testenv:"));
        let names = expanded(&own.unique().map(str::to_owned).chain(self.of_tox("envlist")).join(","));
        let is_for_tests = |name: &String| match ListPurpose::of(name) {
            ListPurpose::Tests => true,
            ListPurpose::OtherTools => false,
            _ => name.split('-').any(|factor| python_marker(factor).is_some()),
        };
        names.into_iter().filter(is_for_tests).max_by_key(|name| {
            let others =
                name.split('-').filter(|it| python_marker(it).is_none() && ListPurpose::of(it) != ListPurpose::Tests);
            let needs_no_address = self.lines(name, "deps").iter().all(|(line, _)| !line.contains("://"));
            (std::cmp::Reverse(others.count()), ListPurpose::of(name) == ListPurpose::Tests, needs_no_address)
        })
    }

    fn of_tox(&self, key: &str) -> Vec<String> {
        self.settings.get("tox", key).or(self.settings.get("tox:tox", key)).unwrap_or_default().to_vec()
    }

    /// The lines that hold for every Python.
    fn certain(&self, key: &str) -> Vec<String> {
        let lines = self.lines(&self.environment, key).into_iter();
        lines.filter_map(|(line, marker)| marker.is_empty().then_some(line)).collect()
    }

    /// Each with a marker for the Pythons that it holds for, since the interpreter is not known here.
    fn lines(&self, environment: &str, key: &str) -> Vec<(String, String)> {
        let is_its_own = |section: &&str| {
            section.strip_prefix("testenv:").is_some_and(|names| expanded(names).iter().any(|name| name == environment))
        };
        let mut sections = self.settings.sections().dedup().filter(is_its_own).chain(["testenv"]);
        let lines = sections.find_map(|section| self.settings.get(section, key)).unwrap_or_default();
        self.applying(lines, environment, MAX_REFERENCES_FOLLOWED)
    }

    fn applying(&self, lines: &[String], environment: &str, depth: usize) -> Vec<(String, String)> {
        let condition_pattern = regex!(r"^([\w!{},. -]+):\s+(.*)");
        let applying = |line: &String| {
            let (marker, line) = match condition_pattern.captures(line).map(|found| found.extract().1) {
                Some([condition, rest]) => (marker_for(condition, environment)?, rest),
                None => (String::new(), line.as_str()),
            };
            Some(match regex!(r"^\{\[(.+)\](\w+)\}$").captures(line).map(|found| found.extract().1) {
                Some([section, key]) => {
                    self.applying(self.settings.get(section, key)?, environment, depth.checked_sub(1)?)
                }
                None => vec![(line.to_owned(), marker)],
            })
        };
        lines.iter().filter_map(applying).flatten().collect()
    }
}

/// `None` if the condition fails whatever the Python, and empty if it holds whatever the Python.
fn marker_for(condition: &str, environment: &str) -> Option<String> {
    let of_alternative = |factors: &String| {
        let mut markers = Vec::new();
        for factor in factors.split('-') {
            let (name, is_wanted) = (factor.trim_start_matches('!'), !factor.starts_with('!'));
            match python_marker(name) {
                Some(marker) if marker.is_empty() => is_wanted.then_some(())?,
                Some(marker) => markers.push(if is_wanted { marker } else { marker.replace("==", "!=") }),
                None => (environment.split('-').contains(&name) == is_wanted).then_some(())?,
            }
        }
        Some(markers.join(" and "))
    };
    let markers = expanded(condition).iter().filter_map(of_alternative).collect_vec();
    (!markers.is_empty()).then(|| if markers.contains(&String::new()) { String::new() } else { markers.join(" or ") })
}

/// For a factor that chooses a CPython. It is empty if any will do.
fn python_marker(factor: &str) -> Option<String> {
    let found = regex!(r"^(?:py3?|(?:py)?([23])\.?(\d+))$").captures(factor)?;
    Some(found.get(1).map(|major| format!("python_version == '{}.{}'", major.as_str(), &found[2])).unwrap_or_default())
}

/// The names in a list such as `py3{9,10}-a, lint`.
fn expanded(list: &str) -> Vec<String> {
    let (mut names, mut current) = (Vec::new(), vec![String::new()]);
    for part in regex!(r"\{([^{}]*)\}|[^{},\s]+|,").captures_iter(list) {
        if &part[0] == "," {
            names.append(&mut std::mem::replace(&mut current, vec![String::new()]));
            continue;
        }
        // Of a range such as `{9-13}` the end is enough.
        let choices = part.get(1).map_or(&part[0], |choices| choices.as_str()).split(',').map(|choice| {
            let range = choice.trim().split_once('-').filter(|(start, _)| start.parse::<u32>().is_ok());
            range.filter(|_| part.get(1).is_some()).map_or(choice.trim(), |(_, end)| end)
        });
        let longer = current.iter().cartesian_product(choices).map(|(start, end)| format!("{start}{end}"));
        current = longer.take(MAX_NAMES).collect();
    }
    names.into_iter().chain(current).filter(|name| !name.is_empty()).take(MAX_NAMES).collect()
}

/// tox's own form in TOML.
fn as_ini(tox: &Value) -> Ini {
    let named = tox.get("env").and_then(Value::as_table).into_iter().flatten();
    let sections = [("tox".to_owned(), Some(tox)), ("testenv".to_owned(), tox.get("env_run_base"))].into_iter();
    let mut ini = Ini::default();
    for (section, table) in sections.chain(named.map(|(name, table)| (format!("testenv:{name}"), Some(table)))) {
        for (key, value) in table.and_then(Value::as_table).into_iter().flatten() {
            let lines = match value {
                Value::Table(pairs) => {
                    pairs.iter().filter_map(|(name, value)| Some(format!("{name}={}", value.as_str()?))).collect()
                }
                Value::Boolean(truth) => vec![truth.to_string()],
                _ => texts(Some(value)),
            };
            ini.insert(&section, key, lines);
        }
    }
    ini
}
