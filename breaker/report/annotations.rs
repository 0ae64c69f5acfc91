//! The report as commands for GitHub Actions, which shows each beside its line.

use breaker_change::Side;
use breaker_judge::{EvidenceStatus, VerdictCategory};

use super::Report;
use crate::findings::Finding;
use crate::terminal::one_line;

pub(super) fn render(report: &Report) -> String {
    let is_shown = |finding: &&Finding| {
        finding.status == EvidenceStatus::Verified
            && finding.category() != Some(VerdictCategory::Noise)
            && finding.same_as.is_none()
    };
    let gaps = report.open_gaps().map(|gap| {
        let (place, words) = (place(gap.file.as_ref().map(|file| file.as_str()), gap.line), gap.in_words());
        format!("::warning {place}title=breaker could not check::{}\n", data(words.lines().next().unwrap_or_default()))
    });
    let critical = report.checked.iter().flat_map(|it| &it.unchecked).filter(|it| it.critical && it.side == Side::Head);
    let lines = critical.flat_map(|unchecked| {
        unchecked.stretches().map(|(first, last)| {
            let place = place(Some(unchecked.file.as_str()), Some(first));
            format!("::warning {place}endLine={last},title=breaker::No test ran this, and it is on a critical path.\n")
        })
    });
    let count = report.checked.iter().map(|checked| format!("::notice title=breaker::{}\n", data(&checked.in_words())));
    count.chain(report.findings.iter().filter(is_shown).map(annotation)).chain(gaps).chain(lines).collect()
}

fn place(file: Option<&str>, line: Option<u32>) -> String {
    let file = file.map_or(String::new(), |file| format!("file={},", property(file)));
    file + &line.map_or(String::new(), |line| format!("line={line},"))
}

fn annotation(finding: &Finding) -> String {
    let place = place(finding.file.as_deref(), finding.line);
    let level = finding.level().replace("note", "notice");
    format!("::{level} {place}title=breaker {}::{}\n", property(&finding.id), data(&finding.in_a_sentence()))
}

fn data(text: &str) -> String {
    one_line(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
