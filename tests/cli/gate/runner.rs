//! Runs the steps of `action.yml` as a GitHub runner would. The `run` steps are the real ones; GitHub's caches and
//! artifacts are folders beside the remote.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::copy;
use crate::support::{Forge, Outcome, Repo};

const ACTION: &str = env!("CARGO_MANIFEST_DIR");

pub(super) struct Job<'a> {
    forge: &'a Forge,
    pub checkout: Repo,
    /// The values that expressions can name, such as `inputs.judge`.
    context: HashMap<String, String>,
    variables: Vec<(&'static str, String)>,
}

impl<'a> Job<'a> {
    /// The checkout is of `reference` alone: one commit deep, and detached.
    pub(super) fn new(forge: &'a Forge, event_name: &str, event: &Value, reference: &str) -> Self {
        let checkout = Repo::empty();
        checkout.git(&format!("remote add origin file://{}", forge.remote.path().display()));
        checkout.git(&format!("fetch --no-tags --depth 1 origin {reference}"));
        checkout.git("switch --detach FETCH_HEAD");
        checkout.write("../event.json", event.to_string());
        let (server, run) = (forge.server.uri(), fastrand::u32(..).to_string());
        let github = [
            ("token", "t0ken"),
            ("server_url", &server),
            ("action_repository", "us/breaker"),
            ("action_ref", "v1"),
            ("run_id", &run),
        ];
        let context = github.iter().map(|(key, value)| (format!("github.{key}"), value.to_string())).collect();
        let variables = [
            ("CI", "true"),
            ("GITHUB_ACTION_PATH", ACTION),
            ("GITHUB_API_URL", &server),
            ("GITHUB_SERVER_URL", &server),
            ("GITHUB_REPOSITORY", "ann/shop"),
            ("GITHUB_RUN_ID", &run),
            ("GITHUB_REF", reference),
            ("GITHUB_EVENT_NAME", event_name),
            ("GITHUB_EVENT_PATH", &checkout.beside("event.json")),
            ("GITHUB_OUTPUT", &checkout.beside("output")),
            ("GITHUB_STEP_SUMMARY", &checkout.beside("summary")),
            ("RUNNER_TEMP", &checkout.beside("temp")),
        ];
        Self { forge, variables: variables.map(|(name, value)| (name, value.to_owned())).into(), checkout, context }
    }

    /// As if the Action were at this version, and its files in that folder.
    pub(super) fn with_action(mut self, version: &str, folder: &str) -> Self {
        self.context.insert("github.action_ref".to_owned(), version.to_owned());
        self.with_variable("GITHUB_ACTION_PATH", folder)
    }

    pub(super) fn with_variable(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    /// Its exit code is that of the first step that failed.
    pub(super) fn run(&mut self, inputs: &[(&str, &str)]) -> Outcome {
        let action: Value =
            serde_saphyr::from_str(&fs::read_to_string(format!("{ACTION}/action.yml")).unwrap()).unwrap();
        assert!(inputs.iter().all(|(name, _)| action["inputs"][name].is_object()));
        for (name, input) in action["inputs"].as_object().unwrap() {
            let given = inputs.iter().find(|(given, _)| given == name).map(|(_, value)| value.to_string());
            self.context.insert(format!("inputs.{name}"), given.unwrap_or(self.expand(&input["default"])));
        }
        let mut all = self.checkout.program("true").output().unwrap();
        for step in action["runs"]["steps"].as_array().unwrap() {
            let condition = step["if"].as_str().unwrap_or_default();
            if !all.status.success() && !condition.contains("always()") || !self.holds(condition) {
                continue;
            } else if let Some(name) = step["uses"].as_str() {
                self.stand_in_for(name, &step["with"]);
                continue;
            }
            let done = self.shell(step);
            all.status = if all.status.success() { done.status } else { all.status };
            all.stdout.extend(done.stdout);
            all.stderr.extend(done.stderr);
        }
        Outcome::new(&all, &self.checkout.path())
    }

    pub(super) fn output(&self, name: &str) -> &str {
        &self.context[&format!("steps.run.outputs.{name}")]
    }

    fn shell(&mut self, step: &Value) -> std::process::Output {
        self.checkout.write("../output", "");
        let own = step["env"].as_object().unwrap().iter().map(|(name, value)| (name, self.expand(value)));
        let mut bash = self.checkout.program("bash");
        bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"].as_str().unwrap()]);
        let done = bash.envs(self.variables.clone()).envs(own).output().unwrap();
        for found in Regex::new(r"(?s)([\w-]+)<<BREAKER_END\n(.*?)\nBREAKER_END")
            .unwrap()
            .captures_iter(&self.checkout.read("../output"))
        {
            self.context
                .insert(format!("steps.{}.outputs.{}", step["id"].as_str().unwrap(), &found[1]), found[2].to_owned());
        }
        done
    }

    fn value(&self, name: &str) -> String {
        name.strip_prefix('\'')
            .map_or(self.context.get(name).cloned().unwrap_or_default(), |text| text.replace('\'', ""))
    }

    fn expand(&self, text: &Value) -> String {
        let expression = Regex::new(r"\$\{\{ (.*?) \}\}").unwrap();
        expression.replace_all(text.as_str().unwrap_or_default(), |found: &Captures| self.value(&found[1])).into_owned()
    }

    fn holds(&self, condition: &str) -> bool {
        condition.split(" && ").all(|term| match term.split(' ').collect::<Vec<_>>()[..] {
            [""] | ["always()"] => true,
            [left, sign @ ("==" | "!="), right] => (self.value(left) == self.value(right)) == (sign == "=="),
            _ => panic!("this runner cannot work out {term:?}"),
        })
    }

    fn stand_in_for(&self, action: &str, with: &Value) {
        let (remote, input) = (&self.forge.remote, |name: &str| self.expand(&with[name]));
        let shelf = |name: &str| remote.beside(&format!("store/{name}"));
        fs::create_dir_all(shelf("")).unwrap();
        let stored = fs::read_dir(shelf("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let bring = |from: &str, to: &str| {
            if Path::new(from).exists() {
                fs::create_dir_all(to).unwrap();
                copy(remote, &format!("{from}/."), to);
            }
        };
        match action.split_once('@').unwrap().0 {
            "actions/upload-artifact" => bring(&input("path"), &shelf(&input("name"))),
            "actions/download-artifact" => {
                let pattern = Regex::new(&format!("^{}$", input("pattern").replace('*', ".*"))).unwrap();
                let names: Vec<_> = stored.filter(|name| pattern.is_match(name)).collect();
                for name in &names {
                    bring(&shelf(name), &format!("{}/{}", input("path"), if names.len() > 1 { name } else { "" }));
                }
            }
            "actions/cache/save" => {
                assert!(
                    !self.variables.contains(&("GITHUB_EVENT_NAME", "workflow_run".into())),
                    "it may only read the cache"
                );
                (0..)
                    .zip(input("path").lines())
                    .for_each(|(part, path)| bring(path, &shelf(&format!("{}/{part}", input("key")))));
            }
            "actions/cache/restore" => {
                let start = if with["restore-keys"] == json!(null) { input("key") } else { input("restore-keys") };
                for key in stored.filter(|key| key.starts_with(&start)) {
                    (0..)
                        .zip(input("path").lines())
                        .for_each(|(part, path)| bring(&shelf(&format!("{key}/{part}")), path));
                }
            }
            other => panic!("there is no stand-in for {other}"),
        }
    }
}
