//! The report as commands for GitHub Actions, which shows each beside its line.

use breaker_judge::{Category, Status};

use super::{Finding, Report};
use crate::terminal::one_line;

pub(super) fn render(report: &Report) -> String {
    let is_shown = |finding: &&Finding| {
        finding.status == Status::Verified && finding.category() != Some(Category::Noise) && finding.same_as.is_none()
    };
    let gaps = report.gaps.iter().map(|gap| {
        format!("::warning title=breaker could not check::{}\n", data(gap.lines().next().unwrap_or_default()))
    });
    report.findings.iter().filter(is_shown).map(annotation).chain(gaps).collect()
}

fn annotation(finding: &Finding) -> String {
    let file = finding.file.as_ref().map_or(String::new(), |file| format!("file={},", property(file)));
    let line = finding.line.map_or(String::new(), |line| format!("line={line},"));
    let level = finding.level().replace("note", "notice");
    format!("::{level} {file}{line}title=breaker {}::{}\n", property(&finding.id), data(&finding.in_a_sentence()))
}

fn data(text: &str) -> String {
    one_line(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
