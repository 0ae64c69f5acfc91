//! Puts Poetry's dependencies as pip takes them.

use itertools::Itertools;
use regex::regex;
use toml::Value;

use super::need::only_if;

/// One entry of a table of dependencies. It may list several constraints, each for other Pythons or systems.
pub(super) fn requirements(name: &str, entry: &Value) -> Vec<String> {
    let constraints = entry.as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
    constraints.iter().filter(|_| name != "python").filter_map(|entry| requirement(name, entry)).collect()
}

pub(super) fn is_optional(entry: &Value) -> bool {
    entry.get("optional").and_then(Value::as_bool) == Some(true)
}

fn requirement(name: &str, entry: &Value) -> Option<String> {
    let text = |key| entry.get(key).and_then(Value::as_str);
    let extras =
        entry.get("extras").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).join(",");
    let name = if extras.is_empty() { name.to_owned() } else { format!("{name}[{extras}]") };
    let range = range(text("version").or(entry.as_str()).unwrap_or("*"));
    let markers = text("markers").map(str::to_owned).into_iter().chain(text("python").map(python_marker));
    let requirement = markers.fold(name + &range, |requirement, marker| only_if(&requirement, &marker));
    text("platform").is_none_or(|platform| platform == "linux").then_some(requirement)
}

/// pip has no "or", so several alternatives become the range from the lowest to the highest. The lock file, where
/// there is one, has the exact version.
fn range(text: &str) -> String {
    let alternatives = alternatives(text);
    let written = |(operator, version): &Bound| format!("{operator}{version}");
    if let [only] = &alternatives[..] {
        return only.iter().map(written).join(",");
    }
    let ends = |sign: char| -> Option<Vec<Bound>> {
        let end = |bounds: &Vec<Bound>| {
            let (operator, version) = bounds.iter().find(|(operator, _)| operator.starts_with([sign, '=']))?;
            Some(match (operator.as_str(), version.strip_suffix(".*")) {
                ("==", Some(start)) if sign == '<' => ("<".to_owned(), next_after(start, usize::MAX)),
                ("==", start) => (format!("{sign}="), start.unwrap_or(version).to_owned()),
                _ => (operator.clone(), version.clone()),
            })
        };
        alternatives.iter().map(end).collect()
    };
    let lowest = ends('>').into_iter().flatten().min_by_key(|(_, version)| numbers(version));
    let highest = ends('<').into_iter().flatten().max_by_key(|(_, version)| numbers(version));
    lowest.iter().chain(&highest).map(written).join(",")
}

fn python_marker(text: &str) -> String {
    let condition = |(operator, version): &Bound| {
        let variable = if numbers(version).len() > 2 { "python_full_version" } else { "python_version" };
        format!("{variable} {operator} '{version}'")
    };
    alternatives(text).iter().map(|bounds| bounds.iter().map(condition).join(" and ")).join(" or ")
}

/// An operator of pip's, and a version.
type Bound = (String, String);

fn alternatives(text: &str) -> Vec<Vec<Bound>> {
    let constraint_pattern = regex!(r"([\^~<>=!]*) *v?(\d[\w.*+!-]*)");
    let bounds = |found: regex::Captures| {
        let (_, [operator, version]) = found.extract();
        let start = version.trim_end_matches(".*");
        let up_to = |place| vec![(">=".to_owned(), start.to_owned()), ("<".to_owned(), next_after(start, place))];
        match operator {
            "^" => up_to(numbers(start).iter().position(|number| *number > 0).unwrap_or(usize::MAX)),
            "~" => up_to(1),
            "~=" => up_to(numbers(start).len().saturating_sub(2)),
            "" | "=" => vec![("==".to_owned(), version.to_owned())],
            "==" | "!=" => vec![(operator.to_owned(), version.to_owned())],
            _ => vec![(operator.to_owned(), start.to_owned())],
        }
    };
    let parts = text.split('|').filter(|part| !part.is_empty());
    parts.map(|part| constraint_pattern.captures_iter(part).flat_map(bounds).collect()).collect()
}

/// The first version with a greater number in that place, or in the last place that it has.
fn next_after(version: &str, place: usize) -> String {
    let mut numbers = numbers(version);
    numbers.truncate(place.saturating_add(1));
    numbers.last_mut().into_iter().for_each(|last| *last = last.saturating_add(1));
    numbers.iter().join(".")
}

fn numbers(version: &str) -> Vec<u64> {
    let release = version.split(|letter: char| !letter.is_ascii_digit() && letter != '.').next().unwrap_or_default();
    release.split('.').map_while(|number| number.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_upper_bounds() {
        for (poetry, pip) in [
            ("^1.2", ">=1.2,<2"),
            ("^0.2.3", ">=0.2.3,<0.3"),
            ("^0.0", ">=0.0,<0.1"),
            ("^20.8b1", ">=20.8b1,<21"),
            ("~1.2.3", ">=1.2.3,<1.3"),
            ("~1", ">=1,<2"),
            ("~=1.2", ">=1.2,<2"),
            ("*", ""),
            ("1.2.*", "==1.2.*"),
            ("1.2", "==1.2"),
            (">= 1.2 < 1.5, != 1.3", ">=1.2,<1.5,!=1.3"),
            ("^10.1 || ^9.2", ">=9.2,<11"),
            ("1.* || 2.*", ">=1,<3"),
            ("~1.2 || >=3", ">=1.2"),
        ] {
            assert_eq!(range(poetry), pip, "{poetry}");
        }
    }

    #[test]
    fn each_of_several_constraints_is_for_its_own_pythons() {
        let table: toml::Table =
            "a = [{ version = '^1', python = '<3.9' }, { version = '^2', python = '^3.9.1' }]".parse().unwrap();
        assert_eq!(
            requirements("a", &table["a"]),
            ["a>=1,<2; python_version < '3.9'", "a>=2,<3; python_full_version >= '3.9.1' and python_version < '4'"]
        );
    }
}
