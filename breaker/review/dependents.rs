//! The repository's other projects that use a changed one. Their tests can reach the change too.

use breaker_change::FileRole;
use breaker_runners::{Language, Project, is_manifest_or_lock, is_test_path};
use camino::Utf8Path;
use itertools::Itertools;
use regex::regex;

use super::change::ReviewedChange;

/// Only those that have tests, however many steps lie between them and the change.
pub(super) fn find_dependents(change: &ReviewedChange) -> Vec<Project> {
    let (head, files) = (&change.head, change.head.files());
    let manifests = files.iter().filter(|path| is_manifest_or_lock(path) && !is_test_path(path));
    let mut others = manifests
        .filter_map(|path| change.project_owning(path))
        .unique()
        .filter(|it| !change.projects.contains(it))
        .collect_vec();
    let changed = change
        .files
        .iter()
        .filter(|file| file.role() == FileRole::Product)
        .filter_map(|file| change.project_owning(&file.path));
    let (mut used, mut dependents) = (changed.unique().collect_vec(), Vec::new());
    while let Some(project) = used.pop() {
        let users = others
            .extract_if(.., |other| other.language() == project.language() && uses(change, other, &project))
            .collect_vec();
        used.extend(users.iter().cloned());
        dependents.extend(users);
    }
    dependents.retain(|project| {
        let is_own = |file: &Utf8Path| change.project_owning(file).as_ref() == Some(project);
        project.test_groups(head, is_own).is_some_and(|groups| !groups.is_empty())
    });
    dependents
}

/// Whether its manifest names the other as a package, or its JavaScript reaches into the other's folder.
fn uses(change: &ReviewedChange, project: &Project, other: &Project) -> bool {
    let name_pattern = regex!(r#"(?m)\bname"?\s*[=:]\s*["']([^"']+)|^module (\S+)"#);
    let head = &change.head;
    let manifest = |project: &Project| project.manifest(head).and_then(|path| head.text(path)).unwrap_or_default();
    let (own, theirs) = (manifest(project), manifest(other));
    let name = name_pattern.captures(&theirs).and_then(|found| found.get(1).or(found.get(2)));
    let mut words = own.split(|letter: char| !letter.is_alphanumeric() && !"@/._-".contains(letter));
    let reaches_into = |folder: &str| {
        let sources =
            head.files().into_iter().filter(|file| file.starts_with(project.dir()) && Language::of(file).is_some());
        head.texts(sources).any(|(_, text)| text.contains(&format!("../{folder}/")))
    };
    name.is_some_and(|name| words.any(|word| word.trim_end_matches(".workspace") == name.as_str()))
        || project.language() == Language::JavaScript && other.dir().file_name().is_some_and(reaches_into)
}
