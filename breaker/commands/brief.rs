//! `breaker brief`: reviews a change with no model, and prints what a persona would be told next.

use super::review::{SavedReview, complete_review, start_record};
use crate::cli::{BriefArguments, GateArguments, ReviewArguments};
use crate::exit::{Exit, Fatal, ReviewResult, usage};
use crate::report::ReportFormat;
use crate::review::{ReviewScope, ReviewedChange, brief_for_an_agent};
use crate::terminal;

pub(super) async fn run(BriefArguments { change, settings }: BriefArguments) -> Result<Exit, Fatal> {
    if settings.write_only {
        usage!("a brief needs the project's tests to run; leave out --write-only");
    }
    let arguments = ReviewArguments { change, settings, ..Default::default() };
    let (repository, record, settings, _) = start_record(".".into(), &arguments).await?;
    let gate = GateArguments { no_post: true, ..Default::default() };
    let SavedReview { report, mut record, .. } =
        complete_review(&repository, record, settings.without_models(), None, &gate).await?;
    let scope = ReviewScope::of(&repository, &record.header)?;
    if report.result == ReviewResult::Skipped || scope.excess.is_some() || !report.has_run_tests() {
        return report.print(ReportFormat::Text);
    }
    let change = ReviewedChange::read(&repository, &mut record, scope)?;
    let brief =
        brief_for_an_agent(&change, &record, &settings.without_models().model_client(None), &report.troubles()).await;
    terminal::print_verbatim(&breaker_models::masked(&brief)).map(|()| Exit::Success)
}
