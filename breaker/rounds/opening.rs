//! What comes before the first round: refusing settings that cannot work, and the opening summary.

use breaker_models::ModelChain;
use breaker_personas::ReviewMode;
use itertools::Itertools;

use super::private_copy::PrivateCopy;
use crate::exit::{Fatal, usage};
use crate::git::Repository;
use crate::record::{Record, RoundsRequest};
use crate::settings::Settings;
use crate::target::Snapshot;
use crate::terminal;

/// What can be refused before any work.
pub(crate) fn check_settings(
    settings: &Settings,
    request: &RoundsRequest,
    repository: Option<&Repository>,
    snapshot: &Snapshot,
) -> Result<(), Fatal> {
    let is_checked_out = |repository: &Repository| {
        repository.commit("HEAD").as_ref() == Some(&snapshot.head)
            || repository.current_branch().as_deref().unwrap_or("HEAD") == snapshot.line_of_work
    };
    if settings.reviewers().models.is_empty() {
        usage!("name the model that gives opinions with --reviewer or --breaker, or run `breaker init`");
    } else if request.method.fixes && settings.fixer.is_empty() {
        usage!("name the model that edits with --fixer");
    } else if settings.write_only {
        usage!("--write-only is for a plain run");
    } else if request.method.prove && !request.mode.is_about_code() {
        usage!("--prove needs a change to test, and this review is of documents");
    } else if settings.apply && request.mode.is_about_code() && !repository.is_some_and(is_checked_out) {
        usage!("--apply writes to your working tree, which is not at this change; check it out, or leave out --apply");
    } else if settings.apply
        && !request.mode.is_about_code()
        && request.named_files.iter().any(|file| file.home.is_none())
    {
        usage!("--apply cannot write to standard input; name a file, or leave out --apply");
    }
    if request.method.prove { settings.for_proofs().check(&[]) } else { Ok(()) }
}

pub(super) fn announce(copy: &PrivateCopy, record: &Record) {
    let (settings, method) = (&copy.settings, &copy.request.method);
    let chain = |chain: ModelChain| chain.models.iter().join(", then ");
    let mut rows = vec![
        ("target", copy.header.snapshot.description.clone()),
        ("mode", copy.request.mode.to_string()),
        ("reviewer", chain(settings.reviewers())),
    ];
    let votes = copy.request.mode != ReviewMode::Ask && !method.no_vote;
    rows.extend(votes.then(|| ("sceptic", chain(settings.sceptics()))));
    rows.extend(method.fixes.then(|| ("fixer", chain(settings.fixers()))));
    rows.extend(copy.request.mode.is_about_code().then(|| copy.header.config_row()));
    rows.push(("record", record.dir.to_string()));
    terminal::table(&rows);
    if votes && settings.sceptic.is_empty() && settings.judge.is_empty() {
        terminal::warning("the reviewer checks itself; name another model with --sceptic");
    }
}
