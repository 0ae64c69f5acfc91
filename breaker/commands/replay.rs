//! `breaker replay`: runs one counterexample on the working tree.

use breaker_runners::excerpt;
use itertools::Itertools;

use crate::cli::ReplayArguments;
use crate::exit::{Exit, Fatal, usage};
use crate::git::Repository;
use crate::progress::Spinner;
use crate::record::Record;
use crate::report::Report;
use crate::review::TreeReview;
use crate::scratch::ScratchFolder;
use crate::settings::Settings;
use crate::target::{Snapshot, learn_secrets};
use crate::terminal;
use crate::terminal::{hanging, one_line, some_of};

const MAX_LOG_BYTES: usize = 3000;

pub(crate) async fn run(arguments: &ReplayArguments) -> Result<Exit, Fatal> {
    let saved = Record::open(&arguments.run.dir()?)?;
    let report = Report::saved_in(&saved.dir)?;
    let in_rounds = saved.journal.rounds.all.iter().flat_map(|round| &round.findings);
    let findings = report.findings.iter().chain(in_rounds).unique_by(|finding| &finding.id);
    let with_tests = findings.filter_map(|finding| Some((finding, finding.test.clone()?))).collect_vec();
    let Some((finding, test)) = with_tests.iter().find(|(finding, _)| finding.id.eq_ignore_ascii_case(&arguments.id))
    else {
        let ids = some_of(with_tests.iter().map(|(finding, _)| &finding.id));
        usage!("the run has no test for {:?}. It has tests for: {ids}", arguments.id)
    };
    let (repository, base) = (Repository::discover(".".into())?, &saved.header.snapshot.base);
    if repository.tree(base).is_none() {
        usage!("the run's base, {base}, is not in this repository; fetch it first");
    }
    let (settings, home) =
        (Settings::from(arguments.sandbox.clone()).over(saved.safe_settings()), ScratchFolder::new()?);
    let ((tree, uncommitted), dir) = (repository.read_worktree()?, home.path().to_string_lossy());
    let snapshot = Snapshot { head: tree.clone(), uncommitted, ..saved.header.snapshot.clone() };
    learn_secrets(&repository, &snapshot)?;
    let deadline = settings.deadline();
    let mut review = TreeReview::open(&repository, &saved.header, &tree, settings, dir.as_ref().into())?;
    let spinner = Spinner::start();
    let runs = review.run_tests(&repository, std::slice::from_ref(test), None, deadline).await?;
    drop(spinner);
    let (word, exit) = match runs.run_of(test) {
        Some(run) if run.passed() => ("PASSES", Exit::Success),
        Some(run) if run.failure().is_some() => ("STILL FAILS", Exit::Blocked),
        _ => ("COULD NOT RUN", Exit::Inconclusive),
    };
    let failed = runs.run_of(test).filter(|run| !run.passed());
    let failure = failed
        .map(|run| format!("It {}\n$ {}\n{}", run.outcome.describe(), run.command, excerpt(&run.log, MAX_LOG_BYTES)));
    let details: String =
        failure.iter().chain(&runs.troubles).map(|text| format!("  {}\n", hanging(text, 2))).collect();
    terminal::print(&format!("{word}: {}\n{details}", one_line(&format!("{} ({})", finding.title, finding.id))))?;
    Ok(exit)
}
