//! The report as SARIF 2.1.0. A code scanner shows every result as an alert, so only verified failures that the Judge
//! has not dismissed are results. What was dismissed, and what could not be checked, are notifications.

use breaker_change::Persona;
use breaker_judge::{EvidenceStatus, VerdictCategory};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Report;
use crate::findings::Finding;
use crate::terminal::one_line;

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn render(report: &Report) -> String {
    let verified = report.findings.iter().filter(|finding| finding.status == EvidenceStatus::Verified);
    let (noise, results): (Vec<_>, Vec<_>) =
        verified.partition(|finding| finding.category() == Some(VerdictCategory::Noise));
    let gaps = report.gaps.iter().map(|gap| json!({"level": "error", "message": message(gap)}));
    let noise = noise.iter().map(|finding| json!({"level": "note", "message": message(&finding.in_a_sentence())}));
    let rule = |persona: Persona| {
        let text = format!("A test by the {persona} persona fails because of the change");
        json!({"id": persona, "shortDescription": {"text": text}, "fullDescription": {"text": text}, "help": {"text": text}})
    };
    let run = json!({
        "tool": {"driver": {"name": "breaker", "version": env!("CARGO_PKG_VERSION"), "rules": Persona::ALL.map(rule)}},
        "invocations": [{
            "executionSuccessful": report.gaps.is_empty(),
            "exitCode": report.result.exit() as u8,
            "toolExecutionNotifications": gaps.chain(noise).collect_vec(),
        }],
        "results": results.iter().map(|finding| result(finding, report)).collect_vec(),
        "properties": {"result": report.result, "base": report.base, "head": report.head, "checked": report.checked},
    });
    format!("{:#}\n", json!({"version": "2.1.0", "runs": [run]}))
}

fn result(finding: &Finding, report: &Report) -> Value {
    // GitHub drops a result that has no place.
    let file = finding.file.as_deref().or(finding.test.as_ref().map(|test| test.path.as_str())).unwrap_or_default();
    let uri = utf8_percent_encode(file.trim_start_matches('/'), ESCAPED_IN_PATHS).to_string();
    let acceptance = report.acceptance_of(finding).map(|acceptance| {
        let justification = format!("{}: {}", acceptance.by, acceptance.request.reason);
        json!({"kind": "external", "status": "accepted", "justification": justification})
    });
    json!({
        "ruleId": finding.persona,
        "level": finding.level(),
        "message": message(&finding.in_a_sentence()),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": finding.line.unwrap_or(1).max(1)},
        }}],
        "partialFingerprints": {"breakerFinding/v1": finding.id},
        "suppressions": Vec::from_iter(acceptance),
        "properties": {"severity": finding.severity, "category": finding.category(), "test": finding.test},
    })
}

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    json!({"text": escapes.iter().fold(one_line(text), |text, (active, inert)| text.replace(active, inert))})
}
