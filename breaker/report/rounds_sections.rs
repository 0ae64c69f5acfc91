//! What a person is told of opinions, fixes and answers. An opinion never looks like evidence.

use breaker_change::OpinionText;
use breaker_judge::{Opinion, OpinionStanding, RoundScore};
use breaker_personas::QuestionAnswer;
use itertools::Itertools;

use super::Report;
use super::document::{LabelledText, ReportBlock, Section, list};
use super::rounds::{FixReport, RoundsReport};
use crate::record::{ChoiceAfterStop, FinderSubmission, FixOutcome, StopReason, resume_command};
use crate::terminal::{counted, one_line, some_of};

const TAG: &str = "[UNVERIFIED]";

/// What comes before the findings: what the models said, and what was done.
pub(super) fn before(rounds: &RoundsReport) -> Vec<Section> {
    let said = |answer: &FinderSubmission| {
        let FinderSubmission { finder, remarks, .. } = answer;
        let summary = ReportBlock::Facts(vec![LabelledText::prose("finder", format!("{finder}: {}", remarks.summary))]);
        let card = |text: &OpinionText| ReportBlock::Card {
            title: format!("{TAG} {}", text.title),
            facts: words_of(text),
            test: None,
        };
        [summary].into_iter().chain(remarks.opinions.iter().map(card)).collect_vec()
    };
    let count = |answer: &FinderSubmission| {
        one_line(&format!(
            "{}, {}: {}",
            answer.finder,
            counted(answer.remarks.opinions.len(), "opinion"),
            answer.remarks.summary
        ))
    };
    let answers = if rounds.panel {
        list(rounds.answers.iter().map(count))
    } else {
        rounds.answers.iter().flat_map(said).collect()
    };
    let disagreements = rounds.comparison.iter().flat_map(|comparison| {
        let points = comparison.disagreements.iter().map(|point| {
            let facts = vec![LabelledText::prose("yours", &point.ours), LabelledText::prose("model's", &point.theirs)];
            ReportBlock::Card { title: point.topic.clone(), facts, test: None }
        });
        points.chain(list(comparison.disagreements.is_empty().then(|| "None.".to_owned()).into_iter()))
    });
    vec![
        ("The answer", rounds.answer.iter().flat_map(reply).collect()),
        ("Disagreements with your answer", disagreements.collect()),
        ("What the finders said", answers),
        ("Fixes", fixes(rounds)),
    ]
}

/// What comes after them.
pub(super) fn after(rounds: &RoundsReport, report: &Report) -> Vec<Section> {
    let those =
        |wanted: &dyn Fn(&Opinion) -> bool| list(rounds.opinions.iter().filter(|opinion| wanted(opinion)).map(row));
    let retro = rounds.retro.iter().map(|retro| {
        ReportBlock::Facts(vec![
            LabelledText::prose("cause", format!("{} ({})", retro.cause, retro.ids.join(", "))),
            LabelledText::prose(
                "rating",
                format!("what is open is {}", retro.rating.to_string().replace("partly", "partly reasonable")),
            ),
            LabelledText::prose("why", &retro.reason),
        ])
    });
    vec![
        ("Open opinions", those(&|opinion| opinion.is_open(report.fail_on))),
        ("Undecided opinions", those(&|opinion| opinion.standing == OpinionStanding::Undecided)),
        ("Lesser opinions", those(&|opinion| opinion.standing.counts() && !opinion.is_open(report.fail_on))),
        (
            "Rejected opinions",
            those(&|opinion| matches!(opinion.standing, OpinionStanding::Rejected | OpinionStanding::Dropped)),
        ),
        ("Rounds", list(rounds.rounds.iter().map(score))),
        ("Retro", retro.collect()),
    ]
}

/// For the facts about the run.
pub(super) fn next_steps(rounds: &RoundsReport, report: &Report) -> Vec<LabelledText> {
    let resume = resume_command(&report.run);
    let next = match (rounds.stop, rounds.choice) {
        (_, Some(ChoiceAfterStop::Escalate)) => Some(format!("Pass on {}", report.run.join("escalation.md"))),
        (Some(StopReason::Tripped | StopReason::Cap), None) => Some(format!(
            "Nothing is applied until you choose, with `{resume} --then CHOICE`: continue (three more rounds), accept, rollback:N or escalate"
        )),
        _ if rounds.patch.is_some() && !rounds.applied && rounds.stop.is_some() => {
            Some(format!("To write the fixes to your files: `{resume} --apply`"))
        }
        (Some(StopReason::Stalled), _) => {
            Some(format!("To have the fixer try again, knowing what failed: `{resume} --then continue`"))
        }
        _ => None,
    };
    let patch = rounds
        .patch
        .iter()
        .map(|patch| LabelledText::literal(if rounds.applied { "applied" } else { "patch" }, patch.as_str()));
    let stop = rounds.stop.map(|stop| LabelledText::prose("stop", stop.to_string()));
    stop.into_iter().chain(patch).chain(next.map(|next| LabelledText::prose("next", next))).collect()
}

fn place(text: &OpinionText) -> Option<String> {
    let lines = [text.line, text.end_line].into_iter().flatten().dedup().join("-");
    text.file.as_ref().map(|file| if lines.is_empty() { file.clone() } else { format!("{file}:{lines}") })
}

fn words_of(text: &OpinionText) -> Vec<LabelledText> {
    let parts = [("when", &text.conditions), ("cause", &text.cause), ("impact", &text.impact), ("fix", &text.fix)];
    let parts = parts.into_iter().filter_map(|(label, text)| Some(LabelledText::prose(label, text.as_ref()?)));
    let place = place(text).map(|place| LabelledText::literal("where", place));
    place.into_iter().chain(parts).chain([LabelledText::prose("severity", text.severity.to_string())]).collect()
}

fn row(opinion: &Opinion) -> String {
    let tags = [(true, TAG), (opinion.about_tests, "[TEST]"), (opinion.starred, "★")];
    let tags = tags.into_iter().filter_map(|(applies, tag)| applies.then_some(tag)).join(" ");
    let labels = [
        Some(opinion.text.severity.to_string()),
        place(&opinion.text),
        Some(format!("by {}", opinion.by.iter().join(" and "))),
    ];
    let against = opinion.votes.iter().filter(|vote| !vote.answer.valid);
    let why = match opinion.standing {
        OpinionStanding::Dropped => " Its test shows no regression.".to_owned(),
        _ => against.map(|vote| format!(" Against, on {}: {}", vote.lens, vote.answer.reason)).collect(),
    };
    let (labels, Opinion { id, text, standing, .. }) = (labels.into_iter().flatten().join(", "), opinion);
    one_line(&format!("{id} {tags} {} ({labels}): {standing}.{why}", text.title))
}

fn score(RoundScore { round, score, confirmed, partial, rejected, new, recurring, trend }: &RoundScore) -> String {
    let trend = trend.map_or(String::new(), |trend| format!(", {trend}"));
    format!(
        "Round {round}: score {score}{trend}. {confirmed} confirmed, {partial} partial, {rejected} rejected; {new} new, {recurring} recurring"
    )
}

fn fixes(rounds: &RoundsReport) -> Vec<ReportBlock> {
    let line = |FixReport { round, id, title, outcome, reason, rolled_back, .. }: &FixReport| {
        let tag = if id.starts_with('O') { format!(" {TAG}") } else { String::new() };
        let later = if *rolled_back { ", and rolled back" } else { "" };
        format!("{}: {reason}", one_line(&format!("Round {round}, {id}{tag} ({title}) {outcome}{later}")))
    };
    let standing = rounds.fixes.iter().filter(|fix| !fix.rolled_back);
    let files = standing.clone().flat_map(|fix| &fix.files).unique().collect_vec();
    let [fixed, untested, skipped, undone, resolved] =
        [FixOutcome::Fixed, FixOutcome::Untested, FixOutcome::Skipped, FixOutcome::Undone, FixOutcome::Resolved]
            .map(|outcome| standing.clone().filter(|fix| fix.outcome == outcome).count());
    let total = one_line(&format!(
        "In all: {fixed} fixed, {untested} untested, {skipped} skipped, {undone} undone, {resolved} already resolved. Changed: {}",
        if files.is_empty() { "nothing".to_owned() } else { some_of(files) }
    ));
    let has_begun = !rounds.fixes.is_empty() || rounds.stop == Some(StopReason::Quit);
    list(rounds.fixes.iter().map(line).chain(has_begun.then_some(total)))
}

fn reply(reply: &QuestionAnswer) -> [ReportBlock; 2] {
    let lists = [
        ("tradeoff", &reply.tradeoffs),
        ("rejected", &reply.rejected),
        ("assumes", &reply.assumptions),
        ("unchecked", &reply.unchecked),
    ];
    let lists =
        lists.into_iter().flat_map(|(label, items)| items.iter().map(move |item| LabelledText::prose(label, item)));
    let evidence = reply
        .evidence
        .iter()
        .map(|it| LabelledText::prose("quote", format!("[{}] {}: {}", it.status, it.source, it.quote)));
    let confidence =
        reply.confidence.map(|confidence| LabelledText::prose("rating", format!("{confidence} confidence")));
    [
        ReportBlock::Facts(vec![LabelledText::literal("answer", &reply.answer)]),
        ReportBlock::Facts(lists.chain(evidence).chain(confidence).collect()),
    ]
}
