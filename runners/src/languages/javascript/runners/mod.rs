//! The JavaScript test runners, and what they have in common.

pub(crate) mod bun;
pub(crate) mod jest;
mod jest_report;
pub(crate) mod mocha;
pub(crate) mod node_test;
pub(crate) mod observed;
mod test_events;
mod v8;
pub(crate) mod vitest;
mod vitest_settings;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::regex;
use serde::de::DeserializeOwned;

use crate::files::{Tree, files_in};
use crate::runner::CanaryNames;

/// A pass in the Test Anything Protocol. A skipped test is `ok` too, with a note.
const TAP_PASS: &str = r"^\s*ok \d+ (?:- )?((?:[^#\n]|\\#)+?)(?: # time=.*)?$";

/// How a canary loads a module, where its own file may be CommonJS.
const LOAD_EITHER_WAY: &str = "const load = (path) => typeof require === 'function' ? require(path) : import(path);";

/// For a package with no test to put it beside.
fn new_test_path(tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
    let is_typescript = |file: Utf8PathBuf| file.extension() == Some("ts") && !file.as_str().ends_with(".d.ts");
    dir.join(format!("test/{stem}.test.{}", if files_in(tree, dir).any(is_typescript) { "ts" } else { "js" }))
}

/// The same, for a runner that is given its canaries as an ES module.
fn new_module_path(tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
    let path = new_test_path(tree, dir, stem);
    if path.extension() == Some("js") { path.with_extension("mjs") } else { path }
}

/// The canaries for a JavaScript runner. `prelude` must define `test` and `load`.
fn javascript_canary(prelude: &str, names: &CanaryNames, imports: &[String]) -> String {
    let CanaryNames { passes, fails, loads, .. } = names;
    let imports = serde_json::json!(imports);
    format!(
        "// @ts-nocheck\n{prelude}\n\
         test('{passes}', () => {{}});\n\
         test('{fails}', () => {{ throw new Error('as it should'); }});\n\
         test('{loads}', async () => {{ for (const path of {imports}) await load(path); }});\n"
    )
}

/// The titles that a name may stand for: itself, or what follows the groups that some reporters print before a title.
fn titles(name: &str) -> [&str; 2] {
    [name, name.rsplit(" > ").next().unwrap_or(name)]
}

/// Only what is special in a JavaScript pattern is escaped; in its Unicode mode any other escape is an error.
fn titles_pattern(name: &str) -> String {
    let escaped = |title| regex!(r"[\\^$.*+?()\[\]{}|/]").replace_all(title, r"\$0");
    format!("({})", titles(name).into_iter().dedup().map(escaped).join("|"))
}

/// A message may hold half a surrogate pair, which JavaScript writes and JSON readers refuse.
fn parse_report<T: DeserializeOwned>(report: &str) -> Option<T> {
    serde_json::from_str(&regex!(r"\\ud[89a-f][0-9a-f]{2}").replace_all(report, r"\ufffd")).ok()
}

/// The words after a package's program. A short name is also a reporter's, a folder's or a file's.
fn arguments_of_package<'a>(package: &str, words: &'a [String]) -> Option<&'a [String]> {
    let is_the_program = |at: &usize| {
        let word = &words[*at];
        let is_installed = word.contains("node_modules/") && Utf8Path::new(word).file_stem() == Some(package);
        is_installed || word == package && !words[..*at].last().is_some_and(|option| option.ends_with("reporter"))
    };
    (0..words.len()).find(is_the_program).map(|at| &words[at + 1..])
}

#[cfg(test)]
mod tests {
    use crate::files::scratch_folder;
    use crate::project::Project;

    #[test]
    fn a_runner_is_found_behind_coverage_or_among_the_dependencies_but_not_in_a_name_like_it() {
        let (_scratch, tree) = scratch_folder(&[]);
        for (script, dependency, expected) in [
            ("nyc tape -r esm 'test/**/*.js' | tap-spec", "a", "tape -r esm"),
            ("xo && c8 --100 ava --verbose --config ci.mjs", "a", "ava --config ci.mjs"),
            ("tap --100 -J --before test/start.js test/*.js", "a", "tap --before test/start.js"),
            ("c8 borp --coverage --expose-gc -r gh", "a", "borp --expose-gc"),
            ("node node_modules/tape/bin/tape test/*.js", "a", "tape"),
            ("node --test-reporter tap --test", "a", "node --test"),
            ("node test/tap.js", "tape", "tape"),
            ("react-scripts test --watchAll=false --env jsdom", "a", "react-scripts test --env jsdom"),
            ("", "ava", "ava"),
            ("", "tap", "tap"),
            ("", "borp", "borp"),
        ] {
            let manifest = serde_json::json!({"scripts": {"test": script}, "devDependencies": {dependency: "1"}});
            tree.write("package.json", manifest.to_string()).unwrap();
            let project = Project::owning(&tree, "a.js".into(), Default::default()).unwrap();
            assert_eq!(project.command(), expected, "{script}");
        }
    }
}
