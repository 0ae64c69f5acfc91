//! What the JavaScript runners have in common.

use camino::Utf8Path;
use itertools::Itertools;
use regex::regex;
use serde::de::DeserializeOwned;

use super::CanaryCode;
use crate::canary::CanaryNames;
use crate::ecosystem::Argv;
use crate::{Project, Tree};

/// The canaries for a JavaScript runner. `prelude` must define `test` and `load`.
pub(super) fn javascript_canary(prelude: &str, names: &CanaryNames, imports: &[String]) -> CanaryCode {
    let CanaryNames { passes, fails, loads, .. } = names;
    let imports = serde_json::json!(imports);
    let code = format!(
        "// @ts-nocheck\n{prelude}\n\
         test('{passes}', () => {{}});\n\
         test('{fails}', () => {{ throw new Error('as it should'); }});\n\
         test('{loads}', async () => {{ for (const path of {imports}) await load(path); }});\n"
    );
    (code, None)
}

/// The same for a runner whose tests must say that they are done. `prelude` must define `declare`.
pub(super) fn canary_with_context(prelude: &str, done: &str, names: &CanaryNames, imports: &[String]) -> CanaryCode {
    let prelude = format!(
        "{prelude}\n\
         const test = (name, body) => declare(name, async (t) => {{ await body(); {done}; }});\n\
         const load = async (path) => {{\n  \
           try {{ return require(path); }} catch (error) {{\n    \
             if (typeof require === 'function' && !/^ERR_REQUIRE_/.test(error?.code)) throw error;\n  \
           }}\n  \
           return import(path);\n\
         }};"
    );
    javascript_canary(&prelude, names, imports)
}

/// The words after a package's program. A short name is also a reporter's, a folder's or a file's.
pub(super) fn arguments_of_package<'a>(package: &str, words: &'a [String]) -> Option<&'a [String]> {
    let is_the_program = |at: &usize| {
        let word = &words[*at];
        let is_installed = word.contains("node_modules/") && Utf8Path::new(word).file_stem() == Some(package);
        is_installed || word == package && !words[..*at].last().is_some_and(|option| option.ends_with("reporter"))
    };
    (0..words.len()).find(is_the_program).map(|at| &words[at + 1..])
}

/// For a runner that must be told of its files: those that the project's command names, or else all that hold tests.
pub(super) fn test_files(tree: &Tree, project: &Project) -> Argv {
    let is_pattern_or_file = |word: &String| !tree.is_dir(project.dir().join(word));
    match project.chosen_tests() {
        chosen @ [_, ..] if chosen.iter().all(is_pattern_or_file) => chosen.to_vec(),
        _ => project.test_groups(tree, |_| true).into_iter().flatten().map(|group| group.target).collect(),
    }
}

/// The titles that a name may stand for: itself, or what follows the groups that some reporters print before a title.
pub(super) fn titles(name: &str) -> [&str; 2] {
    [name, name.rsplit(" > ").next().unwrap_or(name)]
}

pub(super) fn titles_pattern(name: &str) -> String {
    format!("({})", titles(name).into_iter().dedup().map(escape_pattern).join("|"))
}

/// Escapes only what is special in a JavaScript pattern; in its Unicode mode any other escape is an error.
fn escape_pattern(text: &str) -> String {
    text.chars()
        .flat_map(|letter| r"\^$.*+?()[]{}|/".contains(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}

/// A message may hold half a surrogate pair, which JavaScript writes and JSON readers refuse.
pub(super) fn parse_report<T: DeserializeOwned>(report: &str) -> Option<T> {
    serde_json::from_str(&regex!(r"\\ud[89a-f][0-9a-f]{2}").replace_all(report, r"\ufffd")).ok()
}

#[cfg(test)]
mod tests {
    use crate::Project;

    #[test]
    fn a_runner_is_found_behind_coverage_or_among_the_dependencies_but_not_in_a_name_like_it() {
        let scratch = tempfile::tempdir().unwrap();
        let tree = crate::Folder::create(scratch.path()).unwrap();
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
