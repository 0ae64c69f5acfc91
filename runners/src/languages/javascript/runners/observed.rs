//! AVA, tap and tape. They cannot be asked for one test, so an observer in `harness/` watches each from inside.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::{TAP_PASS, arguments_of_package, javascript_canary, new_test_path, test_events};
use crate::ecosystem::Ecosystem;
use crate::files::Tree;
use crate::languages::javascript::Node;
use crate::languages::javascript::package_json::depends_on;
use crate::runner::{
    CanaryNames, ProjectView, Reading, ReportedTest, Runner, RunnerCommand, RunnerOptions, RunnerOutput, RunnerSpec,
    Selection, SuiteCommand, TestGroup, targets_of,
};
use crate::sandbox::inside;
use crate::words::Argv;

pub(crate) struct ObservedRunner {
    name: &'static str,
    options: RunnerOptions,
    /// The function that declares a test, given the package's default export under the package's name.
    declare: &'static str,
    /// How a test says that it is done.
    done: &'static str,
    /// Starts it with its observer. The limit is for each test.
    observed: fn(launch: &[String], limit: Option<Duration>) -> Argv,
    suite: fn(&ProjectView) -> Argv,
}

pub(crate) const AVA: ObservedRunner = ObservedRunner {
    name: "ava",
    options: RunnerOptions {
        in_the_way: "-c --concurrency --fail-fast -m --match -s --serial -t --tap -T --timeout -u --update-snapshots -v \
            --verbose -w --watch --color --no-color",
        with_value: "--config --node-arguments",
        flags: "--no-worker-threads",
    },
    declare: "ava",
    done: "t.pass()",
    // Its own limit of ten seconds would fail a test for a busy machine.
    observed: |launch, limit| observed_ava(launch, &limit.map_or("1d".into(), |limit| format!("{}s", limit.as_secs()))),
    suite: |project| argv![project.launch, "--tap", "--no-fail-fast"],
};

pub(crate) const TAP: ObservedRunner = ObservedRunner {
    name: "tap",
    options: RunnerOptions {
        in_the_way: "--cov* --no-cov* --100 --check-coverage --no-check-coverage --disable-coverage \
            --allow-empty-coverage --allow-incomplete-coverage --show-full-coverage --branches --functions \
            --lines --statements --nyc-arg -M --browser --no-browser -R* --reporter* -o --output-* -c -C \
            --color --no-color -w --watch -j* -J --jobs* -b -B --bail --no-bail -g* --grep -i --invert -O \
            --only --fail-skip -n --changed -s --save -t* -T --timeout --no-timeout --snapshot",
        with_value: "--node-arg --test-arg --test-env --before --after --rcfile --tsconfig",
        flags: "--ts --no-ts --jsx --flow --esm --no-esm --expose-gc",
    },
    declare: "tap.test",
    done: "t.end()",
    observed: |launch, _| observed_tap(launch),
    suite: |project| argv![observed_tap(project.launch), test_files(project)],
};

/// It serves a project that starts its files with plain `node` too.
pub(crate) const TAPE: ObservedRunner = ObservedRunner {
    name: "tape",
    options: RunnerOptions {
        in_the_way: "-i --ignore* --strict --only --no-only",
        with_value: "--require -r --import",
        flags: "",
    },
    declare: "tape",
    done: "t.end()",
    // Ours comes first, since a module that the project requires may declare tests.
    observed: |launch, _| argv!["tape", "-r", inside::harness("tape_observer.cjs"), launch[1..]],
    suite: |project| argv![project.launch, test_files(project)],
};

impl Runner for ObservedRunner {
    fn spec(&self) -> RunnerSpec {
        // The events do not say which file a test is in.
        RunnerSpec { groups_at_once: Some(1), ..RunnerSpec::new(self.name, self.name, self.options) }
    }

    fn recognise(&self, words: &[String]) -> Option<RunnerCommand> {
        Some(self.spec().with(arguments_of_package(self.name, words)?))
    }

    fn detect(&self, tree: &Tree, dir: &Utf8Path) -> Option<Argv> {
        depends_on(tree, dir, self.name).then(|| self.spec().argv())
    }

    fn test_path(&self, tree: &Tree, dir: &Utf8Path, stem: &str) -> Utf8PathBuf {
        new_test_path(tree, dir, stem).with_extension("mjs")
    }

    fn canary(&self, _: &Tree, _: &Utf8Path, names: &CanaryNames, imports: &[String]) -> String {
        let Self { name, declare, done, .. } = self;
        let prelude = format!(
            "import {name} from '{name}';\nconst declare = {declare};\n\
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

    fn command(&self, project: &ProjectView, Selection { target, name }: &Selection) -> Argv {
        argv!["env", format!("BREAKER_TEST={name}"), (self.observed)(project.launch, None), target]
    }

    fn suite(&self, project: &ProjectView) -> Option<SuiteCommand> {
        Some(((self.suite)(project), Some(TAP_PASS)))
    }

    fn command_for_groups(&self, project: &ProjectView, groups: &[&TestGroup], limit: Duration) -> Argv {
        argv![(self.observed)(project.launch, Some(limit)), targets_of(groups)]
    }

    fn read_groups(&self, output: &RunnerOutput) -> Vec<ReportedTest> {
        test_events::read_all(output)
    }

    fn read(&self, output: &RunnerOutput) -> Reading {
        test_events::read(output)
    }
}

/// For a runner that must be told of its files: those that the project's command names, or else all that hold tests.
fn test_files(&ProjectView { tree, dir, chosen_tests, .. }: &ProjectView) -> Argv {
    if !chosen_tests.is_empty() && chosen_tests.iter().all(|word| !tree.is_dir(dir.join(word))) {
        return chosen_tests.to_vec();
    }
    Node.test_groups(tree, dir, &|_| true, "").into_iter().map(|group| group.target).collect()
}

/// Its own limit is for a whole file, and would fail whichever test was running.
fn observed_tap(launch: &[String]) -> Argv {
    argv!["node", inside::harness("start_tap.cjs"), launch[1..], "--reporter=tap", "--timeout=0", "--no-bail"]
}

/// One test at a time, so that each marker has an owner.
fn observed_ava(launch: &[String], timeout: &str) -> Argv {
    const NODE_ARGUMENTS: &str = "--node-arguments";
    // Only the last use of that option counts.
    let own = launch.iter().enumerate().rev().find_map(|(at, word)| match word.strip_prefix(NODE_ARGUMENTS)? {
        "" => launch.get(at + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    });
    let for_node =
        format!("{NODE_ARGUMENTS}={} --import={}/ava_observer.mjs", own.unwrap_or_default(), inside::HARNESS);
    argv![launch, for_node, "--serial", "--no-fail-fast", format!("--timeout={timeout}")]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_observer_is_added_to_the_projects_own_arguments_for_node() {
        for launch in [argv!["ava", "--node-arguments=--import=tsx"], argv!["ava", "--node-arguments", "--import=tsx"]]
        {
            assert!(observed_ava(&launch, "1s")[launch.len()].starts_with("--node-arguments=--import=tsx --import=/"));
        }
    }
}
