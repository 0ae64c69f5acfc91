//! Chooses how a project's migrations are tried, and writes up the harm that they did.

use std::collections::BTreeSet;

use breaker_change::{Candidate, FileRole, Oracle, Persona, Severity};
use breaker_runners::{Error, Test, TestEnvironment, excerpt};
use camino::Utf8Path;
use itertools::Itertools;
use regex::regex;

use super::by_command::CommandMigrations;
use super::by_python_tool::PythonMigrations;
use super::harm::{Harm, Trial, Trials};
use crate::search::{ProbeSearch, ProbeSummary};

const MAX_QUOTED_BYTES: usize = 200;

/// Both sides must be marked.
pub(crate) async fn try_migrations(
    search: &ProbeSearch<'_>,
    [head, base]: [&mut TestEnvironment; 2],
    progress: &dyn Fn(String),
) -> Result<(Vec<Candidate>, ProbeSummary), Error> {
    let (change, commands) = (search.change, search.project.migration_commands());
    let folder = commands.map_or(search.project.dir(), |(folder, _)| folder);
    let changed = change.files.iter().filter(|it| it.role() == FileRole::Product && it.path.starts_with(folder));
    let changed = changed.map(|file| file.path.as_path()).filter(|path| change.head.exists(path));
    if search.own_tests.is_none() || !search.personas.contains(&Persona::Spec) {
        return Ok(Default::default());
    }
    let announce = || progress("running the migrations over the rows of base's tests".to_owned());
    if let Some((_, commands)) = commands {
        let is_a_migration = |path: &&Utf8Path| regex!(r"(?i)migrat|schema|\.sql$").is_match(path.as_str());
        let files = changed
            .filter(is_a_migration)
            .sorted_by_key(|it| (change.base.exists(it), !it.as_str().contains("migrat"), *it))
            .collect_vec();
        let Some(file) = files.first() else { return Ok(Default::default()) };
        announce();
        let mut migrations = CommandMigrations { search, commands, file, dump: String::new() };
        let trials = migrations.trials(head, base).await?;
        Ok(results(search, file, trials, |_, harm| migrations.test(harm)))
    } else if let Some(mut migrations) = PythonMigrations::among(search, changed.sorted()) {
        announce();
        let trials = migrations.trials(head, base).await?;
        Ok(results(search, migrations.files[0], trials, |trial, harm| migrations.test(trial, harm)))
    } else {
        Ok(Default::default())
    }
}

fn results(
    search: &ProbeSearch,
    file: &Utf8Path,
    Trials { made: trials, obstacles }: Trials,
    test: impl Fn(&Trial, &Harm) -> Option<Test>,
) -> (Vec<Candidate>, ProbeSummary) {
    let harmful = trials.iter().filter_map(|trial| Some((trial, trial.harm()?)));
    let harmful = harmful.unique_by(|(_, harm)| std::mem::discriminant(harm)).collect_vec();
    let candidates = harmful.iter().filter_map(|(trial, harm)| Some(candidate(file, trial, harm, test(trial, harm)?)));
    let candidates = candidates.collect_vec();

    let harmless = trials.iter().filter(|trial| trial.harm().is_none()).collect_vec();
    let counts = harmless.iter().flat_map(|trial| trial.entered.iter().copied().unique()).counts();
    let entered = counts.keys().copied().collect();
    let mut summary =
        ProbeSummary::of(search.change, harmless.len(), &counts.into_iter().collect(), [&entered, &BTreeSet::new()]);
    summary.unwritten = harmful.len() - candidates.len();
    let with_rows = trials.iter().filter(|trial| trial.added.values().any(|rows| !rows.is_empty())).count();
    match obstacles.first() {
        _ if !harmful.is_empty() => {}
        Some(why) if with_rows == 0 => summary.gaps.push(format!("{file} could not be run over existing rows: {why}")),
        Some(why) => summary.notes.push(format!("{file} was run over only {with_rows} of the samples of rows: {why}")),
        None if with_rows == 0 => summary.notes.push(format!("base's tests left no rows to run {file} over")),
        None => {}
    }
    (candidates, summary)
}

fn candidate(file: &Utf8Path, trial: &Trial, harm: &Harm, test: Test) -> Candidate {
    let quoted = |text: &str| excerpt(text, MAX_QUOTED_BYTES).replace('\n', " ");
    let (fault, result, impact, fix) = match harm {
        Harm::Fails { error } => (
            "fails on rows that exist already",
            format!("fail with `{}`", quoted(error)),
            "The deployment stops, perhaps halfway through.",
            "Give the existing rows a value that the new schema allows, before it is required.",
        ),
        Harm::LosesRows { table, before, after } => (
            "loses rows",
            format!("leave {after} of the {before} rows of `{table}`"),
            "Stored data is gone once it is deployed.",
            "Carry the rows over, or say that they are to be dropped.",
        ),
        Harm::LosesValue { table, column, value, word } => (
            "loses values",
            format!(
                "leave `{word}` in no table, where `{}` held `{}`",
                [table, column].iter().filter(|name| !name.is_empty()).join("."),
                quoted(value)
            ),
            "Stored data is gone once it is deployed.",
            "Rename the column or copy its values, or say that they are to be dropped.",
        ),
    };
    let filled = trial.added.iter().filter(|(_, rows)| !rows.is_empty());
    let rows = filled.map(|(table, rows)| format!("{} in {table}", rows.len())).join(", ");
    Candidate {
        persona: Some(Persona::Spec),
        title: format!("The migration {fault}"),
        file: Some(file.to_string()),
        line: Some(1),
        conditions: Some(format!("Over rows that base's tests wrote, the new migrations {result}.")),
        impact: Some(impact.to_owned()),
        fix: Some(fix.to_owned()),
        severity: Some(Severity::High),
        oracle: Some(Oracle::Base),
        test: Some(test),
        input: Some(if rows.is_empty() { "no rows".to_owned() } else { quoted(&format!("rows: {rows}")) }),
        ..Default::default()
    }
}
