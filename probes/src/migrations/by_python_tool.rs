//! Tries the new migrations of Django or of Alembic. Each tool has a test case in `harness/`, which is filled in here.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use breaker_change::{Side, identifiers};
use breaker_runners::{Error, Language, Test, TestEnvironment};
use camino::Utf8Path;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::harm::{Harm, Trial, Trials};
use super::rows::{Row, Tables, unlike_samples};
use crate::search::ProbeSearch;

const MAX_TEST_FILES: usize = 4;
/// For filling the database, and again for the trials. What either has done by then counts.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const SEARCH_PART: &str = "    # Only the search needs what follows.\n";

struct Tool {
    name: &'static str,
    /// Each of its migrations has this.
    sign: &'static str,
    test_case: &'static str,
}

const TOOLS: [Tool; 2] = [
    Tool { name: "django", sign: "migrations.Migration)", test_case: include_str!("harness/with_django.py") },
    Tool { name: "alembic", sign: "\ndown_revision", test_case: include_str!("harness/with_alembic.py") },
];

pub(super) struct PythonMigrations<'a> {
    search: &'a ProbeSearch<'a>,
    tool: &'static Tool,
    /// Those that head adds. There is at least one.
    pub files: Vec<&'a Utf8Path>,
    text: String,
    /// The address of the database that base's tests used.
    server: String,
}

#[derive(Deserialize)]
struct Sample {
    server: String,
    rows: Tables,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum TrialLine {
    Trial(Trial),
    Obstacle(String),
    Finished,
}

impl<'a> PythonMigrations<'a> {
    pub(super) fn among(search: &'a ProbeSearch<'a>, changed: impl Iterator<Item = &'a Utf8Path>) -> Option<Self> {
        let (change, is_python) = (search.change, search.project.language() == Language::Python);
        let added = changed.filter(|path| is_python && path.extension() == Some("py") && !change.base.exists(path));
        let added = added.filter_map(|path| Some((path, change.head.text(path)?))).collect_vec();
        TOOLS.iter().find_map(|tool| {
            let (files, texts): (Vec<_>, Vec<_>) = added.iter().filter(|it| it.1.contains(tool.sign)).cloned().unzip();
            (!files.is_empty()).then(|| Self { search, tool, files, text: texts.concat(), server: String::new() })
        })
    }

    pub(super) async fn trials(
        &mut self,
        head: &mut TestEnvironment,
        base: &mut TestEnvironment,
    ) -> Result<Trials, Error> {
        let samples: Vec<Sample> = self.ask(base, &self.watched_tests(), "").await?;
        self.server = samples.first().map_or("sqlite://", |sample| &sample.server).to_owned();
        let samples = unlike_samples(samples.into_iter().map(|sample| sample.rows).collect(), &self.text);
        let worker = Vec::from_iter(self.file("breaker_trials", "", self.filled(self.tool.test_case)));
        let lines = self.ask(head, &worker, &json!(samples).to_string()).await?;
        let mut trials = Trials::default();
        for line in lines {
            match line {
                TrialLine::Trial(trial) => trials.made.push(trial),
                TrialLine::Obstacle(obstacle) => trials.obstacles.push(obstacle),
                TrialLine::Finished => return Ok(trials),
            }
        }
        trials.obstacles.insert(0, "breaker's test of it did not come to an end".to_owned());
        Ok(trials)
    }

    async fn ask<Line: for<'de> Deserialize<'de>>(
        &self,
        side: &mut TestEnvironment,
        files: &[Test],
        request: &str,
    ) -> Result<Vec<Line>, Error> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let mut worker = side.place_worker_files(self.search.project, files).await?;
        let reply = side.ask_worker(&mut worker, request, TIME_LIMIT).await?;
        side.remove_worker(worker)?;
        Ok(reply.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    /// The files of base's tests that say most of what the migrations name, each with a line that takes samples.
    fn watched_tests(&self) -> Vec<Test> {
        let ProbeSearch { change, project, .. } = self.search;
        let quoted = regex::regex!(r#"["'](\w+)["']"#).captures_iter(&self.text);
        let names: HashSet<_> = quoted.map(|name| singular(&name[1])).collect();
        let groups = project.test_groups(&change.base, |_| true).unwrap_or_default();
        let files = groups.into_iter().flat_map(|group| group.files).unique();
        let tests = files.filter_map(|path| change.own_test(Side::Base, &path, "", &Default::default()));
        let likeness = |test: &Test| {
            let counts = identifiers(&test.code).map(singular).filter(|word| names.contains(word)).counts();
            Reverse(counts.values().map(|count| count.ilog2() + 1).sum::<u32>())
        };
        let watched = |test: Test| Test {
            code: format!("{}\n\n__import__(\"breaker_rows\").watch_{}()\n", test.code, self.tool.name),
            ..test
        };
        tests.sorted_by_cached_key(likeness).take(MAX_TEST_FILES).map(watched).collect()
    }

    pub(super) fn test(&self, trial: &Trial, harm: &Harm) -> Option<Test> {
        let (name, check) = match harm {
            Harm::Fails { .. } => ("runs_over_old_rows", String::new()),
            Harm::LosesRows { table, before, .. } => (
                "keeps_its_rows",
                format!("        self.assertEqual(len(self.read_rows({})), {before})\n", json!(table)),
            ),
            Harm::LosesValue { word, .. } => (
                "keeps_its_values",
                format!(
                    "        stored = str([self.read_rows(table) for table in self.table_names()])\n        \
                     self.assertTrue({} in stored.lower(), \"no table holds it\")\n",
                    json!(word)
                ),
            ),
        };
        let row = |row: &Row| row.iter().map(|(column, value)| format!("{}: {value}", json!(column))).join(", ");
        let tables = trial.added.iter().map(|(table, rows)| {
            let rows = rows.iter().map(|it| format!("                {{{}}},\n", row(it))).join("");
            format!("            {}: [\n{rows}            ],\n", json!(table))
        });
        let code = format!(
            "{}    def test_{name}(self) -> None:\n        self.make_old_tables()\n        self.insert({{\n{}        }})\n        \
             self.migrate()\n{check}",
            self.filled(self.tool.test_case.split_once(SEARCH_PART)?.0),
            tables.format("")
        );
        self.file(&format!("migration_{name}"), &format!("test_{name}"), code)
    }

    fn filled(&self, test_case: &str) -> String {
        let files = self.files.iter().map(|file| json!(file.as_str())).join(", ");
        let with_files = test_case.replacen("...] = ()", &format!("...] = ({files},)"), 1);
        with_files.replacen("SERVER = \"\"", &format!("SERVER = {}", json!(self.server)), 1)
    }

    fn file(&self, stem: &str, name: &str, code: String) -> Option<Test> {
        let path = self.search.project.test_path(&self.search.change.head, stem).as_str().parse().ok()?;
        Some(Test { name: name.to_owned(), path, code, attach: None, own: None })
    }
}

/// A migration says `orders` or `order` where a test says `Order`.
fn singular(word: &str) -> String {
    word.to_lowercase().replace('_', "").trim_end_matches('s').to_owned()
}
