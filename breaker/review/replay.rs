//! `breaker replay`: runs one counterexample on the working tree.

use breaker_personas::Candidate;
use breaker_runners::{Run, Sandbox, Test, excerpt};
use camino::Utf8Path;
use itertools::Itertools;

use super::{Review, Scope, Site, no_room, scratch};
use crate::cache;
use crate::cli::ReplayArguments;
use crate::exit::{Exit, Stop, usage};
use crate::git::Repository;
use crate::record::{Event, Header, Record, Source};
use crate::report::{Report, canary_gaps};
use crate::settings::Settings;
use crate::target::Snapshot;
use crate::terminal::{self, Progress, hanging, one_line, some_of};

const MAX_LOG_BYTES: usize = 3000;

pub(crate) async fn replay(arguments: &ReplayArguments) -> Result<Exit, Stop> {
    let saved = Record::open(&arguments.run.dir()?)?;
    let report = Report::saved_in(&saved.dir)?;
    let with_tests = report.findings.iter().filter_map(|finding| Some((finding, finding.test.as_ref()?))).collect_vec();
    let Some((finding, test)) = with_tests.iter().find(|(finding, _)| finding.id.eq_ignore_ascii_case(&arguments.id))
    else {
        let ids = some_of(with_tests.iter().map(|(finding, _)| &finding.id));
        usage!("the run has no test for {:?}. It has tests for: {ids}", arguments.id)
    };
    let settings = Settings::from(arguments.sandbox.clone()).over(saved.safe_settings());
    let settings = Settings { write_only: false, ..settings };
    let repository = Repository::discover(".".into())?;
    // Base still says how dependencies are fetched, since the working tree may be a stranger's.
    let base = &saved.header.snapshot.base;
    if repository.tree(base).is_none() {
        usage!("the run's base, {base}, is not in this repository; fetch it first");
    }
    let snapshot = Snapshot { head: repository.snapshot_worktree()?, path: None, ..saved.header.snapshot.clone() };
    let (header, home) = (Header { snapshot, shard: None, ..saved.header.clone() }, scratch()?);
    let mut record = Record::create(Utf8Path::new(&*home.path().to_string_lossy()), &header)?;
    record.append(Event::Configured { settings: settings.into() })?;
    let mut review = Review::open(&repository, record, Scope::of(&repository, &header)?)?;
    let runs = review.run_alone((*test).clone()).await?;
    let (word, exit) = match runs.first() {
        Some(run) if run.passed() => ("PASSES", Exit::Success),
        Some(run) if run.failure().is_some() => ("STILL FAILS", Exit::Blocked),
        _ => ("COULD NOT RUN", Exit::Inconclusive),
    };
    let account = runs
        .first()
        .filter(|run| !run.passed())
        .map(|run| format!("It {}\n$ {}\n{}", run.outcome.describe(), run.command, excerpt(&run.log, MAX_LOG_BYTES)));
    let gaps = [review.gaps.clone(), canary_gaps(&review)].concat().into_iter().filter(|_| runs.is_empty());
    let details: String = account.into_iter().chain(gaps).map(|text| format!("  {}\n", hanging(&text, 2))).collect();
    terminal::print(&format!("{word}: {}\n{details}", one_line(&format!("{} ({})", finding.title, finding.id))))?;
    Ok(exit)
}

impl Review {
    /// The test's runs on head.
    async fn run_alone(&mut self, mut test: Test) -> Result<Vec<Run>, Stop> {
        // It may have been committed since. A module that another file declares has to stay.
        match test.attach {
            Some(_) => test = self.beside_its_namesake(test),
            None => self.change.head.remove(&*test.path).map_err(no_room)?,
        }
        let candidate = Candidate { title: test.name.clone(), test: Some(test), ..Default::default() };
        let Some(project) = self.project_of(&candidate) else {
            return Err(Stop::cannot("replay the test", "the working tree has no project for it. Give --test"));
        };
        self.projects = vec![project];
        let source = Source::File { name: "replay".to_owned() };
        self.record.append(Event::Proposed { source, candidates: vec![candidate] })?;
        let sandbox = Sandbox::connect(self.settings().sandbox_choice(), self.settings().image.as_deref()).await;
        let mut site = Site::new(Some(sandbox.map_err(|error| Stop::Unable(error.to_string()))?), Default::default());
        self.run_experiments(&mut site, &Progress::start()).await?;
        site.close().await;
        cache::keep_within_limit(&self.cache)?;
        Ok(self.record.journal.entries[0].experiment.head.clone())
    }
}
