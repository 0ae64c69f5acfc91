//! `breaker replay`: runs one counterexample on the working tree.

use breaker_runners::excerpt;
use itertools::Itertools;

use crate::cli::ReplayArguments;
use crate::exit::{Exit, Stop, usage};
use crate::git::Repository;
use crate::record::Record;
use crate::report::Report;
use crate::review::Review;
use crate::scratch::Scratch;
use crate::secrets;
use crate::settings::Settings;
use crate::target::Snapshot;
use crate::terminal::{self, Progress, hanging, one_line, some_of};

const MAX_LOG_BYTES: usize = 3000;

pub(crate) async fn replay(arguments: &ReplayArguments) -> Result<Exit, Stop> {
    let saved = Record::open(&arguments.run.dir()?)?;
    let report = Report::saved_in(&saved.dir)?;
    let in_rounds = saved.journal.minutes.rounds.iter().flat_map(|round| &round.findings);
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
    let (settings, home) = (Settings::from(arguments.sandbox.clone()).over(saved.safe_settings()), Scratch::new()?);
    let ((tree, uncommitted), dir) = (repository.read_worktree()?, home.path().to_string_lossy());
    let snapshot = Snapshot { head: tree.clone(), uncommitted, ..saved.header.snapshot.clone() };
    secrets::protect(&repository, &snapshot)?;
    let mut review = Review::of_tree(&repository, &saved.header, &tree, settings, dir.as_ref().into())?;
    let examination = review.examine(std::slice::from_ref(test), None, &Progress::start()).await?;
    let (word, exit) = match examination.run_of(test) {
        Some(run) if run.passed() => ("PASSES", Exit::Success),
        Some(run) if run.failure().is_some() => ("STILL FAILS", Exit::Blocked),
        _ => ("COULD NOT RUN", Exit::Inconclusive),
    };
    let failed = examination.run_of(test).filter(|run| !run.passed());
    let account = failed
        .map(|run| format!("It {}\n$ {}\n{}", run.outcome.describe(), run.command, excerpt(&run.log, MAX_LOG_BYTES)));
    let details: String =
        account.iter().chain(&examination.troubles).map(|text| format!("  {}\n", hanging(text, 2))).collect();
    terminal::print(&format!("{word}: {}\n{details}", one_line(&format!("{} ({})", finding.title, finding.id))))?;
    Ok(exit)
}
