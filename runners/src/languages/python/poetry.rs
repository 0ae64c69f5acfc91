//! Puts Poetry's dependencies as pip takes them.

use itertools::Itertools;
use pep440_rs::{Version, VersionSpecifier, VersionSpecifiers, release_specifiers_to_ranges};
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
    if let [only] = &alternatives[..] {
        return only.iter().join(",");
    }
    let ranges =
        alternatives.into_iter().map(|bounds| release_specifiers_to_ranges(VersionSpecifiers::from_iter(bounds)));
    let all = ranges.reduce(|all, one| all.union(&one));
    let ends = all.as_ref().and_then(|all| all.bounding_range()).map(|(lowest, highest)| {
        [VersionSpecifier::from_lower_bound(&lowest.cloned()), VersionSpecifier::from_upper_bound(&highest.cloned())]
    });
    ends.into_iter().flatten().flatten().join(",")
}

fn python_marker(text: &str) -> String {
    let condition = |bound: &VersionSpecifier| {
        let variable = if bound.version().release().len() > 2 { "python_full_version" } else { "python_version" };
        let wildcard = if bound.operator().is_star() { ".*" } else { "" };
        format!("{variable} {} '{}{wildcard}'", bound.operator(), bound.version())
    };
    alternatives(text).iter().map(|bounds| bounds.iter().map(condition).join(" and ")).join(" or ")
}

/// The carets, the tildes and the bare versions are Poetry's own. All else is as pip writes it.
fn alternatives(text: &str) -> Vec<Vec<VersionSpecifier>> {
    let constraint_pattern = regex!(r"([\^~<>=!]*) *(v?\d[\w.*+!-]*)");
    let bounds = |found: regex::Captures| -> Option<Vec<VersionSpecifier>> {
        let (_, [operator, written]) = found.extract();
        let version: Version = written.trim_end_matches(".*").parse().ok()?;
        let place = match operator {
            "^" => version.release().iter().position(|number| *number > 0).unwrap_or(usize::MAX),
            "~" => 1,
            "" | "=" => return Some(vec![format!("=={written}").parse().ok()?]),
            "==" | "!=" => return Some(vec![format!("{operator}{written}").parse().ok()?]),
            _ => return Some(vec![format!("{operator}{version}").parse().ok()?]),
        };
        let limit = VersionSpecifier::less_than_version(next_after(&version, place));
        Some(vec![VersionSpecifier::greater_than_equal_version(version), limit])
    };
    let parts = text.split('|').filter(|part| !part.is_empty());
    parts.map(|part| constraint_pattern.captures_iter(part).filter_map(bounds).flatten().collect()).collect()
}

/// The first version with a greater number in that place, or in the last place that it has.
fn next_after(version: &Version, place: usize) -> Version {
    let mut numbers = version.release().iter().copied().take(place.saturating_add(1)).collect_vec();
    numbers.last_mut().into_iter().for_each(|last| *last = last.saturating_add(1));
    Version::new(numbers)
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
            ("~=1.2", "~=1.2"),
            ("~=1.2 || ~=2.1", ">=1.2,<3"),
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
