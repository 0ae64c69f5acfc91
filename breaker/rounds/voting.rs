//! Has three sceptics try to reject each opinion, each alone.

use breaker_judge::{Opinion, OpinionStanding, Vote, VoteAnswer, VoteLens};
use breaker_models::ChainFailure;
use breaker_personas::ReviewPrompt;
use futures_util::future::join_all;
use itertools::Itertools;

use super::models::RoundModels;
use super::private_copy::{CopyView, PrivateCopy};
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::progress;
use crate::record::{Record, RoundEvent};
use crate::terminal::counted;

const QUOTE_AGAIN: &str = "The `quote` in your answer is not in its `source`. Vote again, with words copied exactly.";

pub(super) async fn vote(
    copy: &PrivateCopy,
    record: &mut Record,
    models: &RoundModels,
    view: &CopyView,
) -> Result<(), Fatal> {
    let mut opinions = record.journal.rounds.current().opinions().to_vec();
    let lacks_votes = |opinion: &Opinion| VoteLens::ALL.iter().any(|lens| opinion.lacks_vote(*lens));
    let open = opinions.iter().positions(lacks_votes).collect_vec();
    if open.is_empty() {
        return Ok(());
    }
    progress::step(format!("voting on {}", counted(open.len(), "opinion")));
    let votes = join_all(open.iter().map(|position| votes_on(copy, models, &opinions[*position], view))).await;
    for (position, votes) in open.into_iter().zip(votes) {
        count_votes(record, &mut opinions[position], votes);
    }
    opinions.sort_by_key(Opinion::rank);
    record.add_round_event(models, RoundEvent::OpinionsChanged { opinions })
}

async fn votes_on(
    copy: &PrivateCopy,
    models: &RoundModels,
    opinion: &Opinion,
    view: &CopyView,
) -> Vec<Result<Option<Vote>, ChainFailure>> {
    let review_prompt = copy.review_prompt_builder(view).around(opinion.text.file.as_deref(), opinion.text.line);
    let lenses = VoteLens::ALL.into_iter().filter(|lens| opinion.lacks_vote(*lens));
    join_all(lenses.map(|lens| vote_through(copy, models, lens, opinion, &review_prompt, view))).await
}

/// `None` if its quote is twice not to be found.
async fn vote_through(
    copy: &PrivateCopy,
    models: &RoundModels,
    lens: VoteLens,
    opinion: &Opinion,
    review_prompt: &ReviewPrompt,
    view: &CopyView,
) -> Result<Option<Vote>, ChainFailure> {
    let (request, chain) = (opinion.vote(lens, &review_prompt.text), copy.settings.sceptics());
    for request in [&request, &request.followed_by(QUOTE_AGAIN)] {
        let answer: VoteAnswer = models.ask(&chain, request, view).await?;
        if answer
            .quote
            .as_ref()
            .zip(answer.source.as_ref())
            .is_some_and(|(quote, source)| view.file_lookup.has_quote(quote, source))
        {
            return Ok(Some(Vote { lens, answer }));
        }
    }
    Ok(None)
}

fn count_votes(record: &mut Record, opinion: &mut Opinion, votes: Vec<Result<Option<Vote>, ChainFailure>>) {
    let (cast, failures): (Vec<_>, Vec<_>) = votes.into_iter().partition_result();
    cast.into_iter().flatten().for_each(|vote| opinion.count(vote));
    let is_undecided = opinion.standing == OpinionStanding::Undecided;
    match failures.iter().find(|failure| is_undecided || failure.is_pending()) {
        Some(failure) => record.add_unanswered("votes are missing", failure, "--sceptic"),
        None if is_undecided => record.add_gap(
            GapKind::Unfinished,
            format!(
                "{} is undecided, since the sceptic's quotes are not in their sources. Run `{} --sceptic MODEL`",
                opinion.id,
                record.resume_command()
            ),
        ),
        None => record
            .notes
            .extend(failures.iter().map(|failure| format!("A vote on {} is missing: {failure}", opinion.id))),
    }
}
