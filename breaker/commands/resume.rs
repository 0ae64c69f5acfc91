//! `breaker resume`: takes a saved review up again, which may be somebody else's.

use super::inputs;
use super::review::{SavedReview, complete_review, conclude_saved};
use crate::cli::{ResumeArguments, ReviewerArguments};
use crate::exit::{Fatal, usage};
use crate::gate::Gate;
use crate::record::Record;
use crate::settings::{Settings, user_config};
use crate::terminal;

pub(crate) async fn run(mut record: Record, arguments: &ResumeArguments) -> Result<SavedReview, Fatal> {
    if arguments.then.is_some() || arguments.apply {
        usage!("--then and --apply are for a run of `breaker fix`; start one with `breaker fix --from {}`", record.dir);
    }
    let ReviewerArguments { reviewer, outside, sceptic } = &arguments.reviewers;
    if reviewer.iter().chain(outside).chain(sceptic).chain(&arguments.fixer).next().is_some() {
        usage!("--reviewer, --outside, --sceptic and --fixer are for a run of `breaker review`, `fix` or `ask`");
    }
    if !record.made_here && record.journal.settings.models().next().is_some() {
        terminal::warning(
            "this record is a copy, so the models that it names are not used; name yours with --breaker and --judge",
        );
    }
    let settings = user_config::under(Settings::from(arguments.settings.clone()).over(record.safe_settings()))?;
    settings.check(&record.journal.authors())?;
    let candidates = arguments.candidates.as_deref().map(|path| inputs::candidates(path, None)).transpose()?;
    let repository = record.repository().await?;
    if record.header.is_merged {
        // Only its shards know what they have left to do.
        if candidates.is_some() {
            usage!("a merged run can only be judged; give --candidates to one of its shards, and merge again");
        }
        record.journal.settings = settings;
        let gate = Gate::open(&repository, &record, arguments.gate.posting()).await;
        return conclude_saved(&repository, record, gate, &arguments.gate.accept).await;
    }
    complete_review(&repository, record, settings, candidates, &arguments.gate).await
}
