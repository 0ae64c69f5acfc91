//! What a prompt says of how tests are written and run in a project.

use breaker_change::{Change, Document, FileRole, looks_secret};
use breaker_runners::{Language, Project, excerpt, is_test_path, named_like};
use camino::Utf8Path;
use itertools::Itertools;
use regex::regex;
use serde_json::{Value, json};

use super::room::SectionRoom;

const MAX_MANIFEST_BYTES: usize = 1500;
/// To learn a file's name as a module can cost a read, and many files have the same.
const MAX_MODULES_TRIED: usize = 60;

/// What is known of one project's tests, as far as it bears on some units of the change.
#[derive(Default)]
pub struct TestGuide {
    /// Files of tests, each cut to a few.
    pub examples: Vec<Document>,
    /// Whether those were seen to run the changed code.
    pub examples_reach_it: bool,
    /// The toolchain's version, and the packages that it has, as the sandbox gave them.
    pub installed: String,
}

pub(super) fn how_to_test(change: &Change, project: &Project, guide: TestGuide, room: &mut SectionRoom) -> Value {
    // Where the canaries have run and the example has not, only their place is known to work.
    let is_a_safe_place = guide.examples_reach_it || guide.installed.is_empty();
    let example = guide.examples.first().filter(|_| is_a_safe_place).map(|example| Utf8Path::new(&example.name));
    let test_path = match example.filter(|path| is_test_path(path) && project.language() != Language::Rust) {
        Some(neighbour) => named_like(neighbour, "some_claim"),
        None => project.test_path(&change.head, "some_claim"),
    };
    let modules = change.files.iter().filter(|file| {
        file.role() == FileRole::Product
            && file.path.starts_with(project.dir())
            && Language::of(&file.path).is_some_and(|language| language.mixes_with(project.language()))
    });
    let imports =
        modules.take(MAX_MODULES_TRIED).filter_map(|it| project.import_name(&change.head, &it.path, &test_path));
    let manifest = project.manifest(&change.head).filter(|path| !change.head.is_link(path));
    // A list of what is installed says more than a manifest does.
    let manifest = change.head.texts(manifest.filter(|_| guide.installed.lines().count() < 2));
    let manifest = manifest.into_iter().find(|(path, text)| !looks_secret(path, text)).and_then(|(path, text)| {
        let text = excerpt(&dependencies_in(&path, &text), MAX_MANIFEST_BYTES);
        (!text.is_empty() && room.admits(text.len())).then(|| json!({"source": path, "text": text}))
    });
    let helpers = guide.examples.iter().flat_map(|it| change.helpers_of_tests(it.name.as_str().into(), &it.text));
    let (helpers, count) = (helpers.unique_by(|helper| helper.text.clone()).collect_vec(), guide.examples.len());
    let mut examples = room.documents([guide.examples, helpers].concat()).0;
    json!({
        "command": project.to_string(),
        "language": project.language(),
        "test_path": test_path,
        "imports": imports.unique().take(20).collect_vec(),
        "installed": excerpt(&guide.installed, MAX_MANIFEST_BYTES),
        "manifest": manifest,
        "helpers": examples.split_off(count),
        "examples": examples,
        "examples_reach_it": guide.examples_reach_it,
    })
}

/// A manifest without its scripts, its authors and the settings of its tools.
fn dependencies_in(path: &Utf8Path, text: &str) -> String {
    let is_wanted = |key: &str| regex!("(?i)dependenc|^(name|type|features|edition|requires-python)$").is_match(key);
    match path.extension() {
        Some("json") if let Ok(Value::Object(mut manifest)) = serde_json::from_str(text) => {
            manifest.retain(|key, _| is_wanted(key));
            Value::from(manifest).to_string()
        }
        Some("toml") if let Ok(manifest) = text.parse::<toml::Table>() => {
            let (mut kept, mut pending) = (Vec::new(), vec![(String::new(), &manifest)]);
            while let Some((within, table)) = pending.pop() {
                for (key, value) in table {
                    match value.as_table() {
                        _ if is_wanted(key) => kept.push(format!("{within}{key} = {value}")),
                        Some(inner) if within != "tool." || key == "poetry" => {
                            pending.push((format!("{within}{key}."), inner))
                        }
                        _ => {}
                    }
                }
            }
            kept.join("\n")
        }
        Some("cfg") if !text.contains("require") => String::new(),
        _ => text.to_owned(),
    }
}
