//! Turns a difference into a candidate, with a short test that a person would commit.

use breaker_change::{Candidate, Oracle, Severity};
use breaker_runners::{Project, Test, Tree, excerpt};

use super::dialect::{Case, Check, Dialect};
use super::difference::{Difference, Kind};
use super::growth::SCALE;
use super::inputs::{MARKUP, SECRET};
use super::observation::{Content, Observation, WHOLE, through};
use super::program::{Operation, Purpose};

const CONTROL: &str = "round_trips_an_ordinary_value";

pub(super) struct Writer<'a> {
    pub dialect: &'a dyn Dialect,
    pub operations: &'a [Operation],
    pub project: &'a Project,
    pub tree: &'a Tree,
}

impl Writer<'_> {
    /// `number` keeps its file apart from the others. `None` if no test could show the difference.
    pub(super) fn candidate(&self, difference: &Difference, number: usize) -> Option<Candidate> {
        let Difference { kind, program, view, base, head, .. } = difference;
        let subject = (0..program.steps.len())
            .rev()
            .map(|step| &self.operations[program.subject(self.operations, step)])
            .find(|operation| matches!(operation.purpose, Purpose::Call | Purpose::Debug))?;
        let Wording { fault, claim, impact, fix, severity } = wording(*kind);
        let words = subject.title.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = format!("{}_{claim}", words.collect::<Vec<_>>().join("_").to_lowercase());
        let mut cases = vec![Case { name: self.dialect.test_name(&stem), program, view, check: check(difference)? }];
        if let Some((program, expected)) = &difference.control {
            let check = Check::Equals(expected);
            cases.push(Case { name: self.dialect.test_name(CONTROL), program, view: WHOLE, check });
        }
        let path = self.project.test_path(self.tree, &format!("{stem}_{number}"));
        let conditions = match (kind, base, head) {
            (Kind::GrowsFaster, ..) => format!(
                "With {SCALE} times the input, base takes about {SCALE} times as long or less, and head several times more than that."
            ),
            (Kind::NewCodeCrashes | Kind::NewCodeBreaksRoundTrip, ..) => {
                format!("On this input it {}.", describe(head))
            }
            _ if view != WHOLE => {
                format!(
                    "On this input, in `{}`, base {}, and head {}.",
                    through(view, "result"),
                    describe(base),
                    describe(head)
                )
            }
            _ => format!("On this input base {}, and head {}.", describe(base), describe(head)),
        };
        Some(Candidate {
            persona: Some(kind.persona()),
            title: format!("{} {fault}", subject.title),
            conditions: Some(conditions),
            impact: Some(impact.to_owned()),
            fix: Some(fix.to_owned()),
            severity: Some(severity),
            oracle: Some(match kind {
                Kind::NewCodeCrashes => Oracle::Crash,
                Kind::NewCodeBreaksRoundTrip => Oracle::Property {
                    law: "a round trip gives back its input".to_owned(),
                    control: self.dialect.test_name(CONTROL),
                },
                _ => Oracle::Base,
            }),
            test: Some(Test {
                own: None,
                name: cases[0].name.clone(),
                path: path.into_string().try_into().ok()?,
                code: self.project.in_test_style(self.dialect.test_file(self.operations, &cases)),
                attach: None,
            }),
            ..Default::default()
        })
    }
}

/// The property that broke, where there is one, and only otherwise base's exact result.
fn check(Difference { kind, base, head, .. }: &Difference) -> Option<Check<'_>> {
    Some(match (kind, base) {
        (Kind::LeaksSecret, _) => Check::Lacks(SECRET),
        (Kind::StopsEscaping, _) => Check::Lacks(MARKUP),
        (Kind::StopsCalling, _) => Check::IsNotEmpty,
        (Kind::Hangs, _) => Check::Finishes,
        (Kind::GrowsFaster, _) => Check::GrowsGently,
        (Kind::Crashes | Kind::NewCodeCrashes, _) => Check::Survives,
        (Kind::Rejects, _) => Check::Succeeds,
        (Kind::AcceptsMore, _) => Check::Refuses,
        (_, Observation::Value { content: Content::Shown(view, text), .. }) => Check::Shows(view, text),
        (_, Observation::Value { content: Content::Plain(_), .. }) => match head {
            Observation::Value { content: Content::Shown(..), .. } => Check::StrictlyEquals(base),
            _ => Check::Equals(base),
        },
        _ => Check::IsNot(head.literal()?),
    })
}

fn describe(observation: &Observation) -> String {
    match observation {
        _ if let Some(text) = observation.text() => format!("gives `{}`", excerpt(text, 120).replace('\n', " ")),
        Observation::Value { ty, .. } => format!("gives a value of type `{ty}`"),
        Observation::Raised { error, .. } if error == "panic" => "panics".to_owned(),
        Observation::Raised { error, .. } => format!("raises {error}"),
        Observation::Refused => "returns an error".to_owned(),
        Observation::Hang => "does not return".to_owned(),
        Observation::Stuck => "never gives its result".to_owned(),
        Observation::Died => "kills the process".to_owned(),
        _ => "returns".to_owned(),
    }
}

struct Wording {
    fault: &'static str,
    /// What the test is named for.
    claim: &'static str,
    impact: &'static str,
    fix: &'static str,
    severity: Severity,
}

#[expect(clippy::too_many_lines, reason = "it is a table")]
fn wording(kind: Kind) -> Wording {
    const RESTORE: &str = "Handle this input as base did, or document the change.";
    let (fault, claim, impact, fix, severity) = match kind {
        Kind::LeaksSecret => (
            "now shows a secret",
            "hides_secrets",
            "A password can end up in logs.",
            "Leave the secret out, or mask it.",
            Severity::High,
        ),
        Kind::ChangesPrototype => (
            "now lets a __proto__ key set a prototype",
            "ignores_proto_keys",
            "Untrusted JSON can plant properties.",
            "Skip that key, or define it as an own property.",
            Severity::High,
        ),
        Kind::StopsEscaping => (
            "now lets markup through",
            "escapes_markup",
            "Untrusted text can reach a page as HTML.",
            "Escape it on this path too.",
            Severity::High,
        ),
        Kind::AcceptsMore => (
            "accepts what base rejected",
            "rejects_bad_input",
            "Callers that rely on the check let this input in.",
            RESTORE,
            Severity::Medium,
        ),
        Kind::Hangs => (
            "no longer returns",
            "returns_promptly",
            "One such input stalls the caller.",
            "Bound the loop by the size of the data.",
            Severity::High,
        ),
        Kind::GrowsFaster => (
            "now takes more than linear time",
            "scales_linearly",
            "Large inputs become far slower.",
            "Look for a scan or a copy that is repeated for each item.",
            Severity::Medium,
        ),
        Kind::Crashes => (
            "crashes where base did not",
            "does_not_crash",
            "A call that worked now takes its caller down.",
            RESTORE,
            Severity::High,
        ),
        Kind::Rejects => (
            "rejects what base accepted",
            "accepts_the_input",
            "A call that worked now fails.",
            RESTORE,
            Severity::Medium,
        ),
        Kind::BreaksRoundTrip => (
            "no longer completes a round trip",
            "round_trips",
            "Data that is written cannot be read back as it was.",
            RESTORE,
            Severity::High,
        ),
        Kind::StopsCalling => (
            "no longer calls a callback",
            "calls_its_callback",
            "A caller that waits for the call waits for ever.",
            RESTORE,
            Severity::High,
        ),
        Kind::StartsCalling => (
            "now calls a callback that base did not",
            "leaves_its_callback_alone",
            "Existing callers get a call that they do not expect.",
            RESTORE,
            Severity::Medium,
        ),
        Kind::AltersArgument => (
            "now alters its argument",
            "leaves_its_argument_alone",
            "The caller's data changes behind its back.",
            "Work on a copy.",
            Severity::Medium,
        ),
        Kind::ReturnsOther => (
            "gives another result than base",
            "keeps_its_result",
            "Existing callers see a different value.",
            RESTORE,
            Severity::Medium,
        ),
        Kind::NewCodeCrashes => (
            "crashes on an ordinary input",
            "does_not_crash",
            "A plausible call takes its caller down.",
            "Handle this input, or document that it is not allowed.",
            Severity::Medium,
        ),
        Kind::NewCodeBreaksRoundTrip => (
            "does not complete a round trip",
            "round_trips",
            "Data that is written cannot be read back as it was.",
            "Make the two functions agree on this input.",
            Severity::Medium,
        ),
    };
    Wording { fault, claim, impact, fix, severity }
}
