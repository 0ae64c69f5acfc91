//! The report as GitLab's Code Quality artifact, which a merge request shows beside its lines.

use serde_json::{Value, json};

use super::Report;
use super::alerts::Alert;

pub(super) fn render(report: &Report) -> String {
    format!("{:#}\n", report.alerts().iter().map(issue).collect::<Value>())
}

fn issue(alert: &Alert) -> Value {
    let severity = match alert.level {
        "error" => "blocker",
        "warning" => "major",
        _ => "info",
    };
    json!({
        "description": alert.text,
        "check_name": format!("breaker/{}", alert.rule),
        "fingerprint": alert.id,
        "severity": severity,
        "location": {"path": alert.file, "lines": {"begin": alert.line}},
    })
}
