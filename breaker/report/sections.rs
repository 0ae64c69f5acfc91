//! What a report says to a person, and in what order: first what broke, last what was and was not tried.

use std::cmp::Reverse;

use breaker_judge::{Category, Reason, Status};
use breaker_runners::Language;
use itertools::Itertools;

use super::coverage::{Exercise, Reach};
use super::document::{Block, Fact, Listing, list};
use super::finding::State;
use super::{Casting, Finding, Report, advice_sections};
use crate::exit::Conclusion;
use crate::gate::{Acceptance, same_failure};
use crate::record::{PROBES, resume_command};
use crate::terminal::{counted, one_line, some_of};

const MAX_OUTCOME_LINES: usize = 8;

pub(super) fn of(report: &Report) -> Vec<Block> {
    let target = match &report.advice {
        Some(advice) if !advice.mode.is_about_code() => report.target.clone(),
        _ => format!("{} ({}..{})", report.target, short(&report.base), short(&report.head)),
    };
    let headline = Block::Headline { result: report.result, summary: report.summary.clone(), target };
    if report.result == Conclusion::Skipped {
        return vec![headline];
    }
    let those = |wanted: &dyn Fn(&Finding) -> bool| {
        report.findings.iter().filter(|finding| finding.same_as.is_none() && wanted(finding)).collect_vec()
    };
    let judged = |category| those(&|finding| finding.category() == Some(category));
    let defects = judged(Category::Defect)
        .into_iter()
        .sorted_by_key(|finding| (Reverse(finding.severity), finding.verdict.as_ref().map(|verdict| verdict.cost)));
    let defects = defects.collect_vec();
    let cards = |findings: &[&Finding]| findings.iter().map(|finding| card(finding, report)).collect_vec();
    let lines = |findings: Vec<&Finding>| list(findings.iter().map(|finding| brief(finding, report)));
    let sections = [
        ("Accepted", list(report.accepted.iter().map(|acceptance| accepted(acceptance, report)))),
        ("True defects", cards(&defects)),
        ("Verified differences, not yet judged", cards(&those(&Finding::awaits_judge))),
        ("Could not check", list(report.gaps.iter().cloned())),
        ("Earlier counterexamples", list(report.findings.iter().filter_map(since))),
        ("Questions for the spec", cards(&judged(Category::SpecUndefined))),
        ("Low priority", lines(judged(Category::LowPriority))),
        ("Noise", lines(judged(Category::Noise))),
        ("Unverified", lines(those(&|finding| finding.status == Status::Unverified))),
        ("Already failing before this change", lines(those(&|finding| finding.reason == Reason::PreExisting))),
        (
            "Discarded",
            lines(those(&|finding| {
                matches!(finding.reason, Reason::Refuted | Reason::Invalid) && finding.earlier.is_none()
            })),
        ),
        (
            "Fix order",
            list(defects.iter().filter(|finding| !finding.accepted).filter_map(|finding| {
                Some(format!("{}: {} ({})", weight(finding)?, one_line(&finding.title), finding.id))
            })),
        ),
    ];
    let closing = [
        ("Exercised", list(exercised(&report.exercised).into_iter())),
        ("Notes", list(report.notes.iter().cloned())),
        ("This run", vec![Block::Facts(about_the_run(report))]),
    ];
    let before = report.advice.iter().flat_map(advice_sections::before);
    let after = report.advice.iter().flat_map(|advice| advice_sections::after(advice, report));
    let present = before.chain(sections).chain(after).chain(closing).filter(|(_, blocks)| !blocks.is_empty());
    [headline]
        .into_iter()
        .chain(present.flat_map(|(heading, blocks)| [Block::Heading(heading.to_owned())].into_iter().chain(blocks)))
        .collect()
}

fn short(id: &str) -> String {
    id.chars().take(8).collect()
}

fn accepted(Acceptance { plea, by, covers_run, .. }: &Acceptance, report: &Report) -> String {
    let what = match report.findings.iter().find(|finding| same_failure(&finding.id, &plea.id)) {
        Some(finding) => finding.title.as_str(),
        None if *covers_run => "whatever could not be checked or judged in this commit",
        None => "nothing in this run",
    };
    one_line(&format!("{by} accepted {} ({what}): {}", plea.id, plea.reason))
}

/// How to get past this result, if it is wrong or an outage is to blame.
fn way_past(report: &Report) -> Option<Fact> {
    let (when, ids) = match report.result {
        Conclusion::Blocked => {
            let blocking = report.findings.iter().filter(|finding| finding.blocks);
            (
                "If a finding is wrong",
                blocking.map(|finding| &finding.id).unique_by(|id| id.split('-').next()).collect_vec(),
            )
        }
        Conclusion::Unjudged | Conclusion::Inconclusive if report.pull_request.is_some() => {
            ("To merge this commit all the same", vec![&report.head])
        }
        _ => return None,
    };
    let comments = ids.iter().map(|id| format!("`/breaker accept {id} REASON`")).join(", ");
    let flags = ids.iter().map(|id| format!("`--accept {id}=REASON`")).join(", ");
    let how = report
        .pull_request
        .map_or(format!("give {flags}"), |_| format!("someone with write permission can comment {comments}"));
    Some(Fact::prose("accept", format!("{when}, {how}")))
}

fn since(finding: &Finding) -> Option<String> {
    let earlier = finding.earlier.as_ref()?;
    let state = match earlier.state {
        State::Fixed => "Fixed".to_owned(),
        State::StillFailing => "Still failing".to_owned(),
        State::NotChecked => format!("Not checked, since {}", explanation(finding)),
    };
    Some(one_line(&format!("{state}: {} ({}, found on {})", finding.title, earlier.id, short(&earlier.head))))
}

fn weight(finding: &Finding) -> Option<String> {
    finding.verdict.as_ref().map(|verdict| format!("{} severity, cost {}", verdict.severity, verdict.cost))
}

fn place(finding: &Finding) -> Option<String> {
    let line = finding.line.map_or(String::new(), |line| format!(":{line}"));
    let symbol = finding.symbol.as_ref().map_or(String::new(), |symbol| format!(" in {symbol}"));
    finding.file.as_ref().map(|file| format!("{file}{line}{symbol}"))
}

fn companions<'a>(finding: &'a Finding, report: &'a Report) -> impl Iterator<Item = String> {
    let others = report.findings.iter().filter(|other| other.same_as.as_ref() == Some(&finding.id));
    others.map(|other| format!("{} ({})", one_line(&other.title), other.id))
}

fn card(finding: &Finding, report: &Report) -> Block {
    let given = |label, text: &Option<String>| Some(Fact::prose(label, text.as_deref().unwrap_or("not given")));
    let outcome = |label, side: &Option<super::finding::Side>| {
        side.as_ref().map(|side| {
            Fact::literal(
                label,
                side.outcome.lines().filter(|line| !line.trim().is_empty()).take(MAX_OUTCOME_LINES).join("\n"),
            )
        })
    };
    let is_question = finding.category() == Some(Category::SpecUndefined);
    let severity = match (weight(finding), finding.severity) {
        (Some(weight), _) if finding.accepted => format!("{weight}; accepted"),
        (Some(weight), _) if finding.category() == Some(Category::Defect) && !finding.blocks => {
            format!("{weight}; below --fail-on {}", report.fail_on)
        }
        (Some(weight), _) => weight,
        (None, Some(claimed)) => format!("{claimed} severity claimed"),
        (None, None) => "severity not judged".to_owned(),
    };
    let facts = [
        finding.input.as_ref().map(|input| Fact::literal("input", input)),
        if finding.reason == Reason::NewCode {
            Some(Fact::prose("base", "does not have this code"))
        } else {
            outcome("base", &finding.base)
        },
        outcome("head", &finding.head),
        place(finding).map(|place| Fact::literal("where", place)),
        given("when", &finding.conditions),
        given("impact", &finding.impact),
        given("fix", &finding.fix),
        finding
            .verdict
            .as_ref()
            .map(|verdict| Fact::prose(if is_question { "assumes" } else { "judge" }, &verdict.reason)),
        Some(Fact::prose("rating", format!("{severity}; {} confidence", finding.confidence))),
        Some(Fact::prose(
            "found",
            format!(
                "by {}{}, as {}; id {}",
                finding.found_by.iter().join(" and "),
                if finding.author == PROBES { " probes" } else { "" },
                finding.reason,
                finding.id
            ),
        )),
    ];
    let also = companions(finding, report).map(|other| Fact::prose("also", other));
    let test = finding.test.as_ref().map(|test| Listing {
        caption: test.attach.as_ref().map_or(test.path.to_string(), |parent| {
            format!("{}, as a module of {}", test.path.as_str(), parent.as_str())
        }),
        language: Language::of(&test.path).map_or("text".to_owned(), |language| language.to_string()),
        code: test.code.clone(),
    });
    Block::Card { title: finding.title.clone(), facts: facts.into_iter().flatten().chain(also).collect(), test }
}

fn brief(finding: &Finding, report: &Report) -> String {
    let tag = if finding.status == Status::Unverified { "[UNVERIFIED] " } else { "" };
    let why = finding
        .verdict
        .as_ref()
        .map_or_else(|| format!("{}: {}", finding.reason, explanation(finding)), |verdict| verdict.reason.clone());
    let labels = [Some(finding.id.clone()), Some(finding.found_by.iter().join(" and ")), place(finding)]
        .into_iter()
        .flatten()
        .join(", ");
    let also: String = companions(finding, report).map(|other| format!(" Also: {other}.")).collect();
    one_line(&format!("{tag}{} ({labels}). {why}{also}", finding.title))
}

fn explanation(finding: &Finding) -> String {
    let first_line = |side: &Option<super::finding::Side>| {
        side.as_ref().and_then(|side| side.outcome.lines().next()).unwrap_or("was not run").to_owned()
    };
    let first_error = finding
        .head
        .iter()
        .flat_map(|head| head.log.lines())
        .find(|line| line.starts_with("error") || line.contains("Error"));
    match finding.reason {
        Reason::NotRun if finding.test.is_none() => "there is no test for it".to_owned(),
        Reason::NotRun => "its test was not executed".to_owned(),
        Reason::Refuted => "the test passes on head".to_owned(),
        Reason::Flaky => "the test does not fail the same way every time".to_owned(),
        Reason::ApiChanged => "the test passes on base and does not build on head".to_owned(),
        Reason::NoOracle => "the code is new, and nothing shows that the expected result is right".to_owned(),
        Reason::NoBaseline => format!(
            "the test fails on head, and on base it {}",
            finding.base.as_ref().map_or("was not run", |base| &base.outcome)
        ),
        Reason::Invalid => match first_line(&finding.head).as_str() {
            "does not build" => format!(
                "the test does not build{}",
                first_error.map_or(String::new(), |error| format!(" ({})", error.trim()))
            ),
            outcome if let Some(why) = outcome.strip_prefix("gives no result: ") => why.to_owned(),
            _ => "the test uses none of the project's code".to_owned(),
        },
        Reason::PreExisting | Reason::Regression | Reason::NewCode | Reason::UnmetClaim => {
            format!("on base too the test {}", first_line(&finding.base))
        }
    }
}

fn exercised(items: &[Exercise]) -> Vec<String> {
    let name = |item: &Exercise| match (&item.symbol, item.reach) {
        (Some(symbol), Reach::Entered) => {
            let counts = [(item.tests, "test"), (item.inputs, "input")].into_iter().filter(|(count, _)| *count > 0);
            format!("{symbol} ({})", counts.map(|(count, noun)| counted(count, noun)).join(", "))
        }
        (Some(symbol), _) => symbol.clone(),
        (None, _) => item.file.to_string(),
    };
    let functions = items.iter().filter(|item| item.symbol.is_some()).count();
    let groups =
        items.iter().into_group_map_by(|item| (item.reach, &item.why_not)).into_iter().sorted_by_key(|(key, _)| *key);
    let line = |((reach, why_not), items): ((Reach, &Option<String>), Vec<&Exercise>)| {
        let label = match reach {
            Reach::Entered => format!("Entered {} of {}", items.len(), counted(functions, "changed function")),
            Reach::PackageTested => "No function to enter, but a test of the package ran (the weaker claim)".to_owned(),
            Reach::NotExercised => format!("Not exercised, because {}", why_not.as_deref().unwrap_or_default()),
        };
        one_line(&format!("{label}: {}", some_of(items.iter().map(|item| name(item)))))
    };
    groups.map(line).collect()
}

fn about_the_run(report: &Report) -> Vec<Fact> {
    let tallies = report.personas.iter().map(|tally| {
        format!("{}: {}, {} verified", tally.persona, counted(tally.candidates, "candidate"), tally.verified)
    });
    let mut facts = match &report.advice {
        Some(advice) => vec![Fact::prose("mode", advice.mode.to_string())],
        None => vec![Fact::prose("personas", tallies.collect_vec().join("; "))],
    };
    facts.extend(report.probes.iter().map(|probes| {
        let more = if probes.more > 0 {
            format!("; {} not verified, since ten are the most", counted(probes.more, "more difference"))
        } else {
            String::new()
        };
        Fact::prose("probes", format!("{} on both sides{more}", counted(probes.inputs, "input")))
    }));
    facts.extend(Casting::facts(&report.models).into_iter().chain(report.usage.facts()));
    facts.push(Fact::prose("sandbox", report.sandbox.as_deref().unwrap_or("none")));
    facts.push(Fact::literal("record", report.run.as_str()));
    if report.findings.iter().any(Finding::awaits_judge) {
        let resume = resume_command(&report.run);
        facts.push(Fact::prose("next", format!("The Judge's requests are saved in the record, under judge/. To have them judged: `{resume} --judge MODEL`")));
    }
    if report.result == Conclusion::Written {
        facts.push(Fact::prose(
            "next",
            "To run them, review the same change with `--candidates` and the record's candidates.json",
        ));
    }
    match &report.advice {
        Some(advice) => facts.extend(advice_sections::next_steps(advice, report)),
        None => facts.extend(way_past(report)),
    }
    facts
}
