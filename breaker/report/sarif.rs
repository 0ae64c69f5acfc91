//! The report as SARIF 2.1.0. Its alerts are results, and what was dismissed or accepted is a notification.
//!
//! GitHub's code scanning ignores `suppressions`, and refuses a run whose `executionSuccessful` is false.

use breaker_change::Persona;
use breaker_judge::EvidenceStatus;
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Report;
use super::alerts::{Alert, GAP_RULE, is_dismissed};
use crate::findings::Finding;
use crate::terminal::one_line;

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn render(report: &Report) -> String {
    let dismissed = report.findings.iter().filter(|it| it.status == EvidenceStatus::Verified && is_dismissed(it));
    let note = |finding: &Finding| {
        let by = report.acceptance_of(finding).map(|it| format!(" Accepted by {}: {}", it.by, it.request.reason));
        json!({"level": "note", "message": message(&(finding.in_a_sentence() + &by.unwrap_or_default()))})
    };
    let gaps = report.gaps.iter().map(|gap| json!({"level": "error", "message": message(gap)}));
    let of_persona = |it: Persona| (it.to_string(), format!("A test by the {it} persona fails because of the change"));
    let of_gaps = (GAP_RULE.to_owned(), "A part of the change could not be checked".to_owned());
    let rules = Persona::ALL.map(of_persona).into_iter().chain([of_gaps]).map(|(id, text)| {
        json!({"id": id, "shortDescription": {"text": text}, "fullDescription": {"text": text}, "help": {"text": text}})
    });
    let run = json!({
        "tool": {"driver": {"name": "breaker", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect_vec()}},
        "invocations": [{
            "executionSuccessful": true,
            "exitCode": report.result.exit() as u8,
            "toolExecutionNotifications": gaps.chain(dismissed.map(note)).collect_vec(),
        }],
        "results": report.alerts().iter().map(result).collect_vec(),
        "properties": {"result": report.result, "base": report.base, "head": report.head, "checked": report.checked},
    });
    format!("{:#}\n", json!({"version": "2.1.0", "runs": [run]}))
}

fn result(alert: &Alert) -> Value {
    let properties =
        alert.finding.map(|it| json!({"severity": it.severity, "category": it.category(), "test": it.test}));
    json!({
        "ruleId": alert.rule,
        "level": alert.level,
        "message": message(&alert.text),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(alert.file, ESCAPED_IN_PATHS).to_string()},
            "region": {"startLine": alert.line},
        }}],
        "partialFingerprints": {"breakerFinding/v1": alert.id},
        "properties": properties.unwrap_or(json!({})),
    })
}

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    json!({"text": escapes.iter().fold(one_line(text), |text, (active, inert)| text.replace(active, inert))})
}
