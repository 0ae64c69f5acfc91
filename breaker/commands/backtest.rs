//! `breaker backtest`: reviews the latest merged changes, and prints what a gate would have done with each.

use std::time::Instant;

use breaker_runners::Folder;
use camino::{Utf8Path, Utf8PathBuf};

use super::inputs;
use super::review::complete_review;
use crate::backtest::{BacktestEntry, BacktestRow, BacktestSummary, LaterState, RemainingBudget, later_states};
use crate::cli::{BacktestArguments, BacktestFormat, GateArguments};
use crate::exit::{Exit, Fatal, usage};
use crate::findings::{Finding, GapKind};
use crate::git::Repository;
use crate::progress::{self, Spinner};
use crate::record::{Record, RecordHeader};
use crate::report::Report;
use crate::settings::{RepositoryConfig, Settings, config, user_config};
use crate::target::{Target, TargetChoice, default_or_named};
use crate::terminal::counted;
use crate::{cache, secrets, terminal};

/// Enough of an id to name a commit's folder, and as much as the table shows.
const ID_LENGTH: usize = 8;

struct Backtest {
    repository: Repository,
    tip: String,
    settings: Settings,
    config: RepositoryConfig,
    budget: RemainingBudget,
    /// Holds a run record for each commit.
    dir: Utf8PathBuf,
}

pub(super) async fn run(arguments: &BacktestArguments) -> Result<Exit, Fatal> {
    let settings = user_config::under(arguments.settings.clone().into())?;
    settings.check(&[])?;
    if settings.write_only {
        usage!("a backtest has to run its tests; leave out --write-only");
    }
    let repository = Repository::discover(".".into())?;
    cache::limit_bytes()?;
    settings.environment(&repository.root)?;
    let (name, tip) = default_or_named(&repository, arguments.branch.as_deref())?;
    let all = repository.merged_changes(&tip, arguments.last.into());
    if all.len() < arguments.last.into() && repository.is_shallow() {
        usage!("this clone has only {} of {name}; run `git fetch --unshallow`", counted(all.len(), "change"));
    } else if all.is_empty() {
        usage!("{name} has only one commit, so there is no change to review yet");
    }
    // Neighbours stay together, since each starts from what the one before it built.
    let share = arguments.shard.map_or(0..all.len(), |shard| shard.stretch_of(all.len()));
    let dir = arguments.out.clone().unwrap_or_else(|| repository.private.join("backtest"));
    let (config, budget) = (todays_config(&repository, &tip)?, RemainingBudget::of(&settings));
    let mut backtest = Backtest { repository, tip, settings, config, budget, dir };

    let mut rows = Vec::new();
    for (number, commit) in (1..).zip(all[share.clone()].iter().rev()) {
        let facts = backtest.repository.commit_facts(commit)?;
        progress::name_the_work(format!("{number} of {}, {commit:.ID_LENGTH$}", share.len()));
        rows.push(match backtest.review(commit).await {
            Ok((report, entry)) => BacktestRow::of(facts, &report, &entry),
            Err(error) => BacktestRow::unreviewed(facts, error.to_string()),
        });
    }
    rows.reverse();
    let shown = std::env::current_dir().ok().and_then(|here| backtest.dir.strip_prefix(here).ok());
    let summary = BacktestSummary::new(rows, shown.unwrap_or(&backtest.dir).to_string());
    terminal::print(&match arguments.format {
        BacktestFormat::Text => summary.in_words(),
        BacktestFormat::Json => format!("{:#}\n", secrets::masked(serde_json::json!(summary))),
    })?;
    Ok(if summary.is_complete() { Exit::Success } else { Exit::Inconclusive })
}

/// A team writes its settings when it tries breaker, so no past commit has them.
fn todays_config(repository: &Repository, tip: &str) -> Result<RepositoryConfig, Fatal> {
    let parse = |text: Option<String>, origin| text.map(|text| RepositoryConfig::parse(&text, origin)).transpose();
    let on_disk = Folder::create(&repository.root).ok().and_then(|folder| folder.text(config::FILE_NAME));
    let merged = parse(repository.file(tip, config::FILE_NAME), "on the branch");
    let Some(mut config) = parse(on_disk, "in your working tree")? else { return Ok(merged?.unwrap_or_default()) };
    inputs::distrust_new_images(&mut config, &merged.ok().flatten().unwrap_or_default());
    Ok(config)
}

impl Backtest {
    /// Does only what the commit's record lacks.
    async fn review(&mut self, commit: &str) -> Result<(Report, BacktestEntry), Fatal> {
        let (dir, fresh) = (self.dir.join(&commit[..ID_LENGTH]), BacktestEntry::new(&self.settings, &self.config));
        let saved = fresh.saved_like(&dir)?.and_then(|entry| Some((Record::open(&dir).ok()?, entry)));
        let (mut record, mut entry) = match saved.filter(|(record, _)| record.header.snapshot.head == commit) {
            Some(saved) => saved,
            None => (self.start_record(commit, &dir).await?, fresh),
        };
        let is_settled =
            |report: &Report| !report.was_cut_short() && !report.has_a_gap(GapKind::SetUp) || self.limited().is_err();
        let report = match Report::saved_in(&dir).ok().filter(is_settled) {
            Some(report) => report,
            None => {
                entry.save_in(&record)?;
                let (started, before) = (Instant::now(), record.journal.total_usage());
                let gate = GateArguments { no_post: true, ..Default::default() };
                let review = complete_review(&self.repository, record, self.limited()?, None, &gate).await?;
                record = review.record;
                let after = record.journal.total_usage();
                self.budget.spend(after.tokens() - before.tokens(), after.requests - before.requests);
                entry.seconds += started.elapsed().as_secs_f64();
                entry.save_in(&record)?;
                review.report
            }
        };
        let findings = report.stopping_findings();
        let is_followed = |finding: &&Finding| {
            entry.later.iter().any(|(id, state)| *id == finding.id && *state != LaterState::Unknown)
        };
        if entry.tip.as_ref() != Some(&self.tip) || !findings.iter().all(is_followed) {
            let _spinner = Spinner::start();
            // No model is asked for this, so only the time counts.
            let later = match self.budget.limiting(&self.settings.without_models()) {
                Ok(settings) => later_states(&self.repository, &record, &findings, (&self.tip, settings)).await,
                Err(_) => Ok(None),
            };
            let later = later.inspect_err(|error| terminal::warning(&format!("no fix was looked for: {error}")));
            let later = later.ok().flatten();
            (entry.tip, entry.later) = (later.is_some().then(|| self.tip.clone()), later.unwrap_or_default());
            entry.save_in(&record)?;
        }
        Ok((report, entry))
    }

    fn limited(&self) -> Result<Settings, Fatal> {
        self.budget.limiting(&self.settings).map_err(|option| Fatal::Unable(format!("{option} is spent")))
    }

    async fn start_record(&self, commit: &str, dir: &Utf8Path) -> Result<Record, Fatal> {
        self.limited()?;
        let target = Target::of_merged_change(&self.repository, commit)?;
        let intent = inputs::intent(&TargetChoice::default(), Vec::new(), &target);
        let header = RecordHeader {
            config_origin: Some("as it was when the backtest ran".to_owned()),
            is_in_a_backtest: true,
            ..RecordHeader::new(self.repository.root.clone(), target.snapshot, intent, self.config.clone())
        };
        Record::create(dir, &header)
    }
}
