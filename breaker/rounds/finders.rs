//! Asks the finders, and makes one list of what they say, with ids that last from round to round.

use breaker_change::{Finder, OpinionText, is_private, is_source};
use breaker_judge::{AttributedText, Opinion};
use breaker_models::ModelChain;
use breaker_personas::ReviewPrompt;
use breaker_runners::excerpt;
use camino::Utf8PathBuf;
use futures_util::future::join_all;
use itertools::Itertools;
use serde_json::json;

use super::models::RoundModels;
use super::private_copy::{CopyView, PrivateCopy};
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::record::{FinderSubmission, Record, Round, RoundEvent, RoundsEnd};
use crate::terminal::some_of;
use crate::{patch, progress};

/// `None` once every finder has answered.
pub(super) async fn find_opinions(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    view: &CopyView,
) -> Result<Option<RoundsEnd>, Fatal> {
    let (parts, too_large, unread) = copy.review_prompt_builder(view).parts();
    let withheld = view.review.iter().flat_map(|review| &review.change.prompt_builder().withheld);
    let withheld = withheld.filter(|path| view.documents.iter().all(|plan| plan.name != **path)).collect_vec();
    note_unread(record, view, &unread, &withheld, parts.is_empty());
    if !record.gaps.is_empty() {
        return Ok(Some(RoundsEnd::Paused));
    } else if parts.is_empty() && record.journal.rounds.all.len() == 1 {
        return Ok(Some(RoundsEnd::NothingToReview));
    }
    let mut notes = ask_finders(copy, record, models, &parts, view).await?;
    if !record.gaps.is_empty() {
        return Ok(Some(RoundsEnd::Paused));
    }
    let cut = parts.iter().flat_map(|part| part.cut.clone()).unique().collect();
    let withheld = withheld.into_iter().cloned().chain(view.file_lookup.withheld.take()).unique().map(String::from);
    let (private, withheld) = withheld.partition(|path| is_private(path.as_ref()));
    for (names, why) in [
        (too_large, "Not read, for lack of room"),
        (cut, "Not read whole"),
        (withheld, "Withheld, as possible secrets"),
        (private, "Withheld until you `git add` them, since they are not source"),
    ] {
        notes.extend((!Vec::is_empty(&names)).then(|| format!("{why}: {}", names.join(", "))));
    }
    record.add_round_event(models, RoundEvent::Noted { notes })?;
    record.add_round_event(models, RoundEvent::OpinionsChanged { opinions: merge_opinions(copy, record) })?;
    Ok(None)
}

/// A review that passes over some of the code must not approve it. `is_all` says that nothing else has changed.
fn note_unread(record: &mut Record, view: &CopyView, too_large: &[String], withheld: &[&Utf8PathBuf], is_all: bool) {
    if !too_large.is_empty() {
        record.add_gap(
            GapKind::Unfinished,
            format!(
                "no model saw {}, for lack of room. Try a larger --context, or review one path at a time",
                some_of(too_large)
            ),
        );
    }
    let Some(review) = &view.review else { return };
    let matters = |path: &&&Utf8PathBuf| is_all || is_source(path) || review.change.scope.critical.contains(**path);
    let (private, secret): (Vec<_>, Vec<&&Utf8PathBuf>) =
        withheld.iter().filter(matters).partition(|path| is_private(path));
    for (paths, why) in [
        (secret, "as possible secrets"),
        (private, "as untracked files that are not source. Stage them with `git add`"),
    ] {
        if !paths.is_empty() {
            record.add_gap(GapKind::Unfinished, format!("no model saw {}, {why}", some_of(paths)));
        }
    }
    let omissions = &review.change.scope.omissions;
    let unread = review.record.gaps.iter().chain(&omissions.gaps).filter(|gap| gap.kind == GapKind::Unread);
    unread.for_each(|gap| record.add_gap(GapKind::Unfinished, &gap.cause));
    record.notes.extend(omissions.notes.iter().cloned());
}

/// Returns notes on an outside finder that was skipped.
async fn ask_finders(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    parts: &[ReviewPrompt],
    view: &CopyView,
) -> Result<Vec<String>, Fatal> {
    let own = if copy.request.method.panel { &Finder::PANEL[..] } else { &[Finder::General] };
    let outside = copy
        .settings
        .outside
        .iter()
        .map(|model| (Finder::Outside, ModelChain { models: vec![model.clone()], last_resort: None }));
    let finders = own.iter().map(|finder| (*finder, copy.settings.reviewers())).chain(outside).collect_vec();
    let is_answered = |part: usize, finder: Finder| {
        record.journal.rounds.current().submissions.iter().any(|done| (done.part, done.finder) == (part, finder))
    };
    let open = (0..parts.len())
        .cartesian_product(&finders)
        .filter(|(part, (finder, _))| !is_answered(*part, *finder))
        .collect_vec();
    let (number, earlier_rounds) = (record.journal.rounds.all.len(), earlier_rounds(copy, record));
    progress::step(format!("round {number}: asking {}", finders.iter().map(|(finder, _)| finder).join(", ")));
    let ask = async |(part, (finder, chain)): &(usize, &(Finder, ModelChain))| {
        models.ask(chain, &parts[*part].find(*finder, earlier_rounds.as_ref()), view).await
    };
    let (answers, mut notes) = (join_all(open.iter().map(ask)).await, Vec::new());
    for ((part, &(finder, _)), answer) in open.into_iter().zip(answers) {
        match answer {
            Ok(remarks) => {
                record
                    .save(format!("rounds/{number}/{finder}-{}.json", part + 1), &format!("{:#}\n", json!(remarks)))?;
                record.add_round_event(models, RoundEvent::Found(FinderSubmission { finder, part, remarks }))?;
            }
            Err(failure) if finder == Finder::Outside && !failure.is_pending() => {
                notes.push(format!("The outside finder was skipped: {failure}"))
            }
            Err(failure) => record.add_unanswered("a finder gave no answer", &failure, "--reviewer"),
        }
    }
    Ok(notes)
}

/// No back end keeps a conversation for us, so a reviewer remembers by being told.
fn earlier_rounds(copy: &PrivateCopy, record: &Record) -> Option<(String, String)> {
    let [.., previous, current] = &record.journal.rounds.all[..] else { return None };
    let edits = excerpt(&copy.patch(&previous.files, &current.files), copy.context.extra_bytes() / 2);
    copy.request.method.remembers().then(|| (describe_rounds(copy, record), edits))
}

/// What was said and done in each round that has a score.
pub(super) fn describe_rounds(copy: &PrivateCopy, record: &Record) -> String {
    let opinion = |opinion: &Opinion| {
        let against = opinion.votes.iter().filter(|vote| !vote.answer.valid).map(|vote| &vote.answer.reason);
        let OpinionText { title, file, line, severity, .. } = &opinion.text;
        json!({"id": opinion.id, "title": title, "file": file, "line": line, "severity": severity, "standing": opinion.standing, "against": against.collect_vec()})
    };
    let round = |round: &Round| {
        let defects = round.findings.iter().filter(|finding| finding.is_defect());
        let done = round
            .attempts
            .iter()
            .map(|done| json!({"id": done.id, "outcome": done.outcome, "reason": done.reason.lines().next()}));
        Some(json!({
            "score": round.score.as_ref()?,
            "proven_defects": defects.map(|finding| json!({"id": finding.id, "title": finding.title})).collect_vec(),
            "opinions": round.opinions().iter().map(opinion).collect_vec(),
            "done": done.collect_vec(),
        }))
    };
    excerpt(&record.journal.rounds.all.iter().filter_map(round).join("\n"), copy.context.extra_bytes())
}

fn merge_opinions(copy: &PrivateCopy, record: &Record) -> Vec<Opinion> {
    let submissions = record
        .journal
        .rounds
        .current()
        .submissions
        .iter()
        .sorted_by_key(|submission| (submission.finder, submission.part));
    let attributed = |by, text: &OpinionText| {
        let file = text.file.as_deref().map(|file| file.trim_start_matches("./").to_owned());
        AttributedText { by, text: OpinionText { file, ..text.clone() } }
    };
    let texts =
        submissions.flat_map(|answer| answer.remarks.opinions.iter().map(|text| attributed(answer.finder, text)));
    let mut opinions = Opinion::merge(texts.collect(), !copy.request.method.no_vote);
    let mut earlier = earlier_opinions(copy, record);
    let mut last = earlier.iter().filter_map(|old| old.id.strip_prefix('O')?.parse::<u64>().ok()).max().unwrap_or(0);
    let unfixed = unfixed_opinions(record, &earlier);
    let all_earlier = earlier.clone();
    for opinion in &mut opinions {
        opinion.recurring = all_earlier.iter().any(|old| old.text.overlaps(&opinion.text));
        opinion.id = match earlier.iter().position(|old| old.text.overlaps(&opinion.text)) {
            Some(position) => earlier.remove(position).id,
            None => {
                last += 1;
                format!("O{last}")
            }
        };
    }
    // Neither a reviewer's silence nor a milder remark on the same lines closes what nobody has fixed.
    for old in unfixed {
        if !opinions.iter().any(|new| old.text.overlaps(&new.text) && new.text.severity >= old.text.severity) {
            opinions.retain(|new| !old.text.overlaps(&new.text));
            opinions.push(Opinion { recurring: true, ..old });
        }
    }
    opinions
}

/// The latest under each id, at the lines that it has now.
fn earlier_opinions(copy: &PrivateCopy, record: &Record) -> Vec<Opinion> {
    let (current, earlier) = record.journal.rounds.all.split_last().expect("there is a round");
    let followed = |round: &Round, old: &Opinion| {
        let mut old = old.clone();
        if let Some((file, lines)) = old.text.file.as_deref().zip(old.text.lines())
            && let [Ok(Some(then)), Ok(Some(now))] =
                [round, current].map(|round| copy.text_in(&round.files, file.into()))
        {
            let lines = patch::follow(&lines, &then, &now);
            (old.text.line, old.text.end_line) = (Some(*lines.start()), Some(*lines.end()));
        }
        old
    };
    let all = earlier.iter().rev().flat_map(|round| round.opinions().iter().map(move |old| (round, old)));
    all.unique_by(|(_, old)| &old.id).map(|(round, old)| followed(round, old)).collect()
}

fn unfixed_opinions(record: &Record, earlier: &[Opinion]) -> Vec<Opinion> {
    let [.., previous, _] = &record.journal.rounds.all[..] else { return Vec::new() };
    let is_unfixed = |old: &&Opinion| {
        previous.attempts.iter().rfind(|done| done.id == old.id).is_some_and(|done| done.outcome.leaves_it_open())
    };
    earlier.iter().filter(is_unfixed).filter(|_| !previous.is_inherited).cloned().collect()
}
