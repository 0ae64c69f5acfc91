//! Turns a difference into a candidate, with a short test that a person would commit.

use breaker_change::{Candidate, Hunk, Oracle, Persona, Severity};
use breaker_runners::excerpt;
use itertools::Itertools;

use crate::engine::assertion::Assertion;
use crate::engine::difference::{Difference, DifferenceKind};
use crate::engine::growth::SCALE;
use crate::engine::observation::{Observation, WHOLE, through};
use crate::engine::program::Operation;
use crate::languages::common::code::TestCase;
use crate::languages::common::language::{ProbeLanguage, ProbedProject};

const MAX_SHOWN_BYTES: usize = 120;
const SHARED_CHARS_SHOWN: usize = 30;

const CONTROL: &str = "round_trips_an_ordinary_value";

/// `number` keeps its file apart from the others. `None` if no test could show the difference.
pub(crate) fn candidate(
    probed: ProbedProject,
    language: &dyn ProbeLanguage,
    operations: &[Operation],
    difference: &Difference,
    number: usize,
) -> Option<Candidate> {
    let Difference { kind, program, view, control, .. } = difference;
    let mut subjects = (0..program.steps.len()).map(|step| &operations[program.subject(operations, step)]);
    let subject = subjects.rfind(|operation| operation.is_the_projects())?;
    let (severity, [fault, claim, impact, fix]) = wording(*kind);
    let mut words = subject.title.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let stem = format!("{}_{claim}", words.join("_").to_lowercase());
    let name = language.test_name(&stem);
    let mut cases =
        vec![TestCase { name: name.clone(), operations, program, view, assertion: Assertion::of(difference)? }];
    if let Some((program, expected)) = control {
        let assertion = Assertion::gives(expected, expected)?;
        cases.push(TestCase { name: language.test_name(CONTROL), operations, program, view: WHOLE, assertion });
    }
    Some(Candidate {
        persona: Some(persona(*kind)),
        title: format!("{} {fault}", subject.title),
        conditions: Some(conditions(difference)),
        impact: Some(impact.to_owned()),
        fix: Some(fix.to_owned()),
        severity: Some(severity),
        oracle: Some(match kind {
            DifferenceKind::NewCodeCrashes => Oracle::Crash,
            DifferenceKind::NewCodeBreaksRoundTrip => Oracle::Property {
                law: "a round trip gives back its input".to_owned(),
                control: language.test_name(CONTROL),
            },
            _ => Oracle::Base,
        }),
        test: Some(probed.test(&format!("{stem}_{number}"), &name, language.test_file(&cases)).ok()?),
        ..Default::default()
    })
}

/// Points it at its hunk, which it shares with the others that do the same kind of harm.
pub(crate) fn with_cause(candidate: Candidate, kind: DifferenceKind, hunk: Option<&Hunk>) -> Candidate {
    let Some(Hunk { file, line, .. }) = hunk else { return candidate };
    let cause = format!("{file}:{line} {}", wording(kind).1[1]);
    Candidate { file: Some(file.to_string()), line: Some(*line), cause: Some(cause), ..candidate }
}

pub(crate) fn persona(kind: DifferenceKind) -> Persona {
    match kind {
        _ if kind.is_for_an_attacker() => Persona::Security,
        DifferenceKind::Hangs
        | DifferenceKind::GrowsFaster
        | DifferenceKind::QueriesEachRow
        | DifferenceKind::CallsOutEachRow => Persona::Performance,
        _ => Persona::Spec,
    }
}

fn conditions(Difference { kind, view, base, head, .. }: &Difference) -> String {
    let [base, head] = describe_both([base, head]);
    match kind {
        DifferenceKind::GrowsFaster => format!(
            "With {SCALE} times the input, base takes about {SCALE} times as long or less, and head several times more than that."
        ),
        DifferenceKind::NewCodeCrashes | DifferenceKind::NewCodeBreaksRoundTrip => format!("On this input it {head}."),
        _ if view != WHOLE => format!("On this input, in `{}`, base {base}, and head {head}.", through(view, "result")),
        _ => format!("On this input base {base}, and head {head}."),
    }
}

/// Two long texts are shown from just before the place where they part.
pub(crate) fn describe_both(sides: [&Observation; 2]) -> [String; 2] {
    let [Some(base), Some(head)] = sides.map(Observation::text) else { return sides.map(describe) };
    let shared = base.char_indices().zip(head.chars()).take_while(|((_, one), other)| one == other).collect_vec();
    let start = shared.len().checked_sub(SHARED_CHARS_SHOWN).map_or(0, |at| shared[at].0.0);
    if start == 0 || base.len().max(head.len()) <= MAX_SHOWN_BYTES {
        return sides.map(describe);
    }
    [base, head].map(|text| describe(&Observation::plain("", format!("…{}", &text[start..]))))
}

fn describe(observation: &Observation) -> String {
    match observation {
        _ if let Some(text) = observation.text() => {
            format!("gives `{}`", excerpt(text, MAX_SHOWN_BYTES).replace('\n', " "))
        }
        Observation::Value { ty, .. } if ty.is_empty() => "gives another value".to_owned(),
        Observation::Value { ty, .. } => format!("gives a value of type `{ty}`"),
        Observation::Raised { error, .. } if error == "panic" => "panics".to_owned(),
        Observation::Raised { error, .. } => format!("raises {error}"),
        Observation::Calls { callee, count } if callee.contains('.') => format!("calls `{callee}` {count} times"),
        Observation::Calls { count: 1, .. } => "makes 1 query".to_owned(),
        Observation::Calls { count, .. } => format!("makes {count} queries"),
        Observation::Refused => "returns an error".to_owned(),
        Observation::Hang => "does not return".to_owned(),
        Observation::Stuck => "never gives its result".to_owned(),
        Observation::Died => "kills the process".to_owned(),
        _ => "returns".to_owned(),
    }
}

/// The fault, what the test is named for, the impact and the fix.
#[rustfmt::skip]
pub(crate) fn wording(kind: DifferenceKind) -> (Severity, [&'static str; 4]) {
    use DifferenceKind::*;
    use Severity::{High, Medium};
    const RESTORE: &str = "Handle this input as base did, or document the change.";
    match kind {
        GrantsAccess => (High, ["now serves a request that base refused", "refuses_the_request",
            "Somebody can read or do what they must not.", "Check who is asking on this path too."]),
        ShowsOthersData => (High, ["now shows a user what base kept from them", "hides_others_data",
            "One user can read another's data.", "Select only the rows that the caller may see."]),
        LeaksSecret => (High, ["now shows a secret", "hides_secrets",
            "A password can end up in logs.", "Leave the secret out, or mask it."]),
        ChangesPrototype => (High, ["now lets a __proto__ key set a prototype", "ignores_proto_keys",
            "Untrusted JSON can plant properties.", "Skip that key, or define it as an own property."]),
        StopsEscaping => (High, ["now lets markup through", "escapes_markup",
            "Untrusted text can reach a page as HTML.", "Escape it on this path too."]),
        AcceptsMore => (Medium, ["accepts what base rejected", "rejects_bad_input",
            "Callers that rely on the check let this input in.", RESTORE]),
        Hangs => (High, ["no longer returns", "returns_promptly",
            "One such input stalls the caller.", "Bound the loop by the size of the data."]),
        GrowsFaster => (Medium, ["now takes more than linear time", "scales_linearly",
            "Large inputs become far slower.", "Look for a scan or a copy that is repeated for each item."]),
        QueriesEachRow => (Medium, ["now makes more queries for more rows", "makes_few_queries",
            "A page with many rows becomes slow, and loads the database.", "Fetch the related rows in one query."]),
        CallsOutEachRow => (Medium, ["now sends more requests for more rows", "sends_few_requests",
            "A page with many rows becomes slow, and loads another service.", "Ask once for all the rows."]),
        Crashes => (High, ["crashes where base did not", "does_not_crash",
            "A call that worked now takes its caller down.", RESTORE]),
        Rejects => (Medium, ["rejects what base accepted", "accepts_the_input",
            "A call that worked now fails.", RESTORE]),
        BreaksRoundTrip => (High, ["no longer completes a round trip", "round_trips",
            "Data that is written cannot be read back as it was.", RESTORE]),
        StopsCalling => (High, ["no longer calls a callback", "calls_its_callback",
            "A caller that waits for the call waits for ever.", RESTORE]),
        StartsCalling => (Medium, ["now calls a callback that base did not", "leaves_its_callback_alone",
            "Existing callers get a call that they do not expect.", RESTORE]),
        AltersArgument => (Medium, ["now alters its argument", "leaves_its_argument_alone",
            "The caller's data changes behind its back.", "Work on a copy."]),
        ReturnsOther => (Medium, ["gives another result than base", "keeps_its_result",
            "Existing callers see a different value.", RESTORE]),
        NewCodeCrashes => (Medium, ["crashes on an ordinary input", "does_not_crash",
            "A plausible call takes its caller down.", "Handle this input, or document that it is not allowed."]),
        NewCodeBreaksRoundTrip => (Medium, ["does not complete a round trip", "round_trips",
            "Data that is written cannot be read back as it was.", "Make the two functions agree on this input."]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_place_where_two_long_values_differ_is_not_what_is_left_out() {
        let [base, head] = ["None", "200"].map(|it| Observation::plain("", format!("{0}{it}{0}", "é, ".repeat(50))));
        let [base, head] = describe_both([&base, &head]);
        assert!(base.contains("é, None") && head.contains("é, 200"), "{base} {head}");
    }
}
