//! `breaker merge`: joins the facts of a review's shards into one record, and draws the conclusions from that.

use breaker_judge::ProjectCanaries;
use itertools::Itertools;

use super::post::check_against_pull_request;
use super::review::{SavedReview, conclude_saved};
use crate::cli::MergeArguments;
use crate::exit::{Fatal, usage};
use crate::findings::{Gap, GapKind};
use crate::gate::{Gate, Posting, WhenToPost};
use crate::record::{Event, GapsAndNotes, Record, RecordHeader};
use crate::settings::{Settings, Shard, user_config};
use crate::terminal;

pub(crate) async fn run(arguments: &MergeArguments) -> Result<SavedReview, Fatal> {
    // A job that died leaves no record, which is a missing shard and no mistake of the user's.
    let (present, absent): (Vec<_>, Vec<_>) = arguments.runs.iter().unique().partition(|dir| Record::is_in(dir));
    absent.iter().for_each(|dir| terminal::warning(&format!("{dir} is not a run record")));
    let mut shards: Vec<Record> = present.into_iter().map(|dir| Record::open(dir)).try_collect()?;
    shards.sort_by_key(|record| record.header.shard.map(|shard| shard.number));
    let Some(first) = shards.first() else { return Err(Fatal::cannot("merge", "every shard is missing")) };
    let count = count_of(&shards)?;
    let repository = first.repository().await?;
    let header = RecordHeader {
        shard: None,
        is_merged: true,
        is_merged_from_copies: shards.iter().any(|record| !record.made_here),
        repository: repository.root.clone(),
        earlier: shards.iter().flat_map(|record| record.header.earlier.clone()).collect(),
        ..first.header.clone()
    };
    let settings = Settings {
        judge: arguments.judge.clone(),
        fail_on: arguments.fail_on.or(first.journal.settings.fail_on),
        write_only: shards.iter().any(|record| record.journal.settings.write_only),
        ..first.journal.settings.harmless()
    };
    let settings = Settings { breaker: Vec::new(), last_resort: None, ..user_config::under(settings)? };
    let (facts, gaps_and_notes) = (facts_of(&shards)?, gaps_and_notes_of(&shards, count));
    let mut record = Record::start(Some(&repository), arguments.output.out.as_deref(), &header)?;
    let events = [Event::Configured { settings: settings.into() }].into_iter().chain(facts);
    events.chain([Event::Finished(gaps_and_notes)]).try_for_each(|event| record.append(event))?;
    let mut gate = Gate::open(&repository, &record, arguments.gate.posting()).await;
    if arguments.gate.post
        && !record.made_here
        && let Err(error) = check_against_pull_request(&repository, &mut record, &mut gate, None).await
    {
        gate = Gate::open(&repository, &record, Posting { when: WhenToPost::Never, is_inline: false }).await;
        terminal::warning(&error.to_string());
    }
    terminal::table(&[
        ("target", header.snapshot.description.clone()),
        ("shards", format!("{} of {count}", shards.len())),
        ("post", gate.plan(&record)),
        ("record", record.dir.to_string()),
    ]);
    conclude_saved(&repository, record, gate, &arguments.gate.accept).await
}

/// How many shards there should be, if these are of one review.
fn count_of(shards: &[Record]) -> Result<usize, Fatal> {
    let review = |Record { header: RecordHeader { snapshot, shard, .. }, .. }: &Record| {
        (snapshot.base.clone(), snapshot.head.clone(), snapshot.path.clone(), shard.map(|shard| shard.count))
    };
    if let Some(whole) = shards.iter().find(|record| record.header.shard.is_none()) {
        usage!("{} was not made with --shard, so there is nothing to merge", whole.dir);
    }
    for (one, other) in shards.iter().tuple_windows() {
        if review(one) != review(other) {
            usage!("{} and {} are not of one review: their commits or their N differ", one.dir, other.dir);
        } else if one.header.shard == other.header.shard {
            usage!("{} and {} are the same shard; leave one out", one.dir, other.dir);
        }
    }
    Ok(shards.iter().find_map(|record| record.header.shard).map_or(0, |shard| shard.count))
}

fn facts_of(shards: &[Record]) -> Result<Vec<Event>, Fatal> {
    let (mut facts, mut earlier_candidates) = (Vec::new(), 0);
    for record in shards {
        let own = record.events()?.into_iter();
        let own = own.filter(|event| !matches!(event, Event::Configured { .. } | Event::Finished(_)));
        facts.extend(own.map(|event| event.after(earlier_candidates)));
        earlier_candidates += record.journal.candidates.len();
    }
    // The soundest canaries come last, and so stand. No shard ran a test on a side that did not work for it, and one
    // machine's trouble, which is among its gaps, must not undo what another has proved.
    facts.sort_by_key(|event| match event {
        Event::CanariesRan { head, base, .. } => {
            let canaries = ProjectCanaries { head: head.as_deref(), base: base.as_deref() };
            (canaries.head_is_sound(), canaries.base_is_sound())
        }
        _ => (false, false),
    });
    Ok(facts)
}

fn gaps_and_notes_of(shards: &[Record], count: usize) -> GapsAndNotes {
    let mut all = GapsAndNotes::default();
    for shard in (1..=count).map(|number| Shard { number, count }) {
        match shards
            .iter()
            .find(|record| record.header.shard == Some(shard))
            .map(|record| &record.journal.gaps_and_notes)
        {
            Some(Some(own)) => {
                all.gaps.extend(own.gaps.iter().cloned());
                all.notes.extend(own.notes.iter().cloned());
            }
            Some(None) => all.gaps.push(Gap::new(
                GapKind::Unfinished,
                format!("shard {shard} did not finish. Resume it, and merge again"),
            )),
            None => all
                .gaps
                .push(Gap::new(GapKind::Unfinished, format!("shard {shard} is missing. Run it, and merge again"))),
        }
    }
    all
}
