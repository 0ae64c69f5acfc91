//! Which changed lines were checked, and the gaps that the others leave.

use breaker_change::{ChangedFile, ChangedLine, FileRole, Side};
use breaker_runners::is_manifest_or_lock;
use camino::Utf8PathBuf;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::coverage::Coverage;
use crate::findings::{Gap, GapKind};
use crate::record::Record;
use crate::review::ReviewedChange;
use crate::settings::config;
use crate::terminal::{counted, some_of};

const REMEDY: &str = "Add a test that does, or have one written with --breaker";

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct CheckedLines {
    /// How many of the changed lines were checked.
    pub lines: usize,
    /// How many added and removed lines need checking.
    pub of: usize,
    pub unchecked: Vec<UncheckedLines>,
    /// The changed files that can change behaviour, and whose lines cannot be measured.
    #[schemars(with = "Vec<String>")]
    pub unmeasured: Vec<Utf8PathBuf>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct UncheckedLines {
    #[schemars(with = "String")]
    pub file: Utf8PathBuf,
    /// Head for added lines, base for removed ones.
    pub side: Side,
    pub lines: Vec<u32>,
    /// Whether the file is on a critical path.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub critical: bool,
}

impl CheckedLines {
    pub(super) fn of(change: &ReviewedChange, coverage: &Coverage) -> Self {
        let unchecked = coverage.unchecked_lines();
        let unmeasured = change.files.iter().filter(|file| {
            file.role() == FileRole::Product && !change.is_measured(file) && file.path != config::FILE_NAME
        });
        let with_criticality =
            |it: UncheckedLines| UncheckedLines { critical: change.scope.critical.contains(&it.file), ..it };
        Self {
            lines: change.changed_lines().len() - unchecked.len(),
            of: change.changed_lines().len(),
            unchecked: UncheckedLines::all(&unchecked).into_iter().map(with_criticality).collect(),
            unmeasured: unmeasured.map(|file| file.path.clone()).collect(),
        }
    }

    /// For a report's first line.
    pub(super) fn in_words(&self) -> String {
        let lines = format!("{} of {} checked", self.lines, counted(self.of, "changed line"));
        match self.unmeasured.len() {
            0 => lines,
            files => format!("{lines}, and {} not measured", counted(files, "file")),
        }
    }

    pub(super) fn what_is_left(&self) -> impl Iterator<Item = String> {
        let unmeasured =
            (!self.unmeasured.is_empty()).then(|| format!("Lines were not measured in {}", some_of(&self.unmeasured)));
        self.unchecked.iter().map(UncheckedLines::in_words).chain(unmeasured)
    }
}

impl UncheckedLines {
    fn all(lines: &[&ChangedLine]) -> Vec<Self> {
        let by_file = lines.iter().chunk_by(|line| (&line.file, line.side));
        let of_file = |((file, side), lines): ((&Utf8PathBuf, Side), _)| Self {
            file: file.clone(),
            side,
            lines: Iterator::map(lines, |line: &&ChangedLine| line.number).collect(),
            critical: false,
        };
        by_file.into_iter().map(of_file).collect()
    }

    /// The first and the last of each stretch of neighbours.
    pub(super) fn stretches(&self) -> impl Iterator<Item = (u32, u32)> {
        let singles = self.lines.iter().map(|line| (*line, *line));
        singles.coalesce(|run, next| if next.0 == run.1 + 1 { Ok((run.0, next.1)) } else { Err((run, next)) })
    }

    /// Such as `a.py: added lines 3-5, 9`.
    pub(super) fn in_words(&self) -> String {
        let numbers = self
            .stretches()
            .map(|(first, last)| if first == last { first.to_string() } else { format!("{first}-{last}") })
            .join(", ");
        let (how, noun) = (
            if self.side == Side::Head { "added" } else { "removed" },
            if self.lines.len() == 1 { "line" } else { "lines" },
        );
        format!("{}: {how} {noun} {numbers}", self.file)
    }
}

/// Its id lasts for as long as the same lines go unchecked.
fn gap_for(lines: &[&ChangedLine], cause: String) -> Gap {
    let texts = lines.iter().map(|line| (&line.file, line.side, line.function.is_some(), &line.text)).collect_vec();
    let on_head = lines.iter().find(|line| line.side == Side::Head && line.file == lines[0].file);
    Gap::new(GapKind::Unchecked, cause).at(&lines[0].file, on_head.map(|line| line.number)).about(&texts)
}

fn named(lines: &[&ChangedLine]) -> String {
    some_of(UncheckedLines::all(lines).iter().map(UncheckedLines::in_words))
}

/// No line is in two of them, so that accepting one settles its lines.
pub(super) fn gaps_in_lines(change: &ReviewedChange, record: &Record, coverage: &Coverage) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let (mut counted_lines, mut rest) = (change.changed_lines().len(), Vec::new());
    let by_function = change.changed_lines().iter().into_group_map_by(|line| (&line.file, line.function));
    for ((file, function), lines) in by_function.into_iter().sorted_by_key(|(place, _)| *place) {
        let unchecked = lines.iter().copied().filter(|line| !coverage.has_checked(line)).collect_vec();
        match function.map(|position| &change.symbols[position]) {
            Some(function) if !coverage.has_entered(function) => {
                let cause = format!("no test that passed reached `{}` in {file}. {REMEDY}", function.name);
                gaps.push(gap_for(&lines, cause).at(file, Some(function.line())));
                counted_lines -= lines.len();
            }
            _ if change.scope.critical.contains(file) && !unchecked.is_empty() => {
                gaps.push(gap_for(
                    &unchecked,
                    format!("no test ran these lines on a critical path: {}. {REMEDY}", named(&unchecked)),
                ));
                counted_lines -= unchecked.len();
            }
            _ => rest.extend(unchecked),
        }
    }
    let needed = record.header.config.min_checked();
    if (counted_lines - rest.len()) * 100 < counted_lines * needed {
        rest.sort_by_key(|line| (&line.file, line.side, line.number));
        gaps.push(gap_for(
            &rest,
            format!(
                "a pass needs {needed}% of the changed lines checked, and no test ran these: {}. {REMEDY}",
                named(&rest)
            ),
        ));
    }
    gaps
}

/// For the changed files whose lines are not measured.
pub(super) fn gaps_in_files(change: &ReviewedChange, record: &Record, coverage: &Coverage) -> Vec<Gap> {
    let journal = &record.journal;
    let is_read = |file: &ChangedFile| journal.own_tests().any(|own| own.read.contains(&file.path));
    let unread = change.files.iter().filter(|file| change.must_be_read(file) && !is_read(file));
    let unread = unread.map(|file| {
        let cause =
            format!("{} is on a critical path, and no test of the project's own read it. Add one that does", file.path);
        Gap::new(GapKind::Unchecked, cause).at(&file.path, None).about(&file.patch)
    });
    let needs_a_test = |file: &&ChangedFile| {
        let counts = Some(file.role()) == change.foremost_role() || change.scope.critical.contains(&file.path);
        counts && !change.is_measured(file) && !change.must_be_read(file) && file.path != config::FILE_NAME
    };
    let untested =
        change.files.iter().filter(needs_a_test).filter(|file| !coverage.is_tested(&file.path)).collect_vec();
    let untested = untested.first().map(|first| {
        let cause = format!(
            "no test passed in the project of {}. Add one, or have one written with --breaker",
            some_of(untested.iter().map(|file| &file.path))
        );
        Gap::new(GapKind::Unchecked, cause)
            .at(&first.path, None)
            .about(&untested.iter().map(|file| &file.patch).collect_vec())
    });
    unread.chain(untested).collect()
}

/// What tests that pass say nothing about.
pub(super) fn gaps_for_a_person(change: &ReviewedChange) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for file in change.files.iter().filter(|file| file.role() == FileRole::Product) {
        let path = &file.path;
        let settings = |side| change.tree(side).text(config::FILE_NAME).map(|text| text.parse::<toml::Table>().ok());
        let adds = |start| file.patch.lines().any(|line| line.starts_with(start));
        let is_critical_code = change.scope.critical.contains(path) && change.is_measured(file);
        let lost = if is_critical_code { change.lost_exports(file) } else { Vec::new() };
        let cause = if file.paths().any(|path| path == config::FILE_NAME) {
            let alters_it = settings(Side::Base).is_some() && settings(Side::Base) != settings(Side::Head);
            alters_it.then(|| {
                format!("the change alters {}, which decides what is reviewed. Read that edit", config::FILE_NAME)
            })
        } else if adds("+<<<<<<< ") && adds("+>>>>>>> ") && (is_manifest_or_lock(path) || !change.is_measured(file)) {
            Some(format!("{path} holds the markers of a merge conflict. Resolve it"))
        } else {
            (!lost.is_empty()).then(|| {
                format!(
                    "{path} is on a critical path, and no longer offers {}. See that nothing uses that",
                    some_of(lost.iter().map(|name| format!("`{name}`")))
                )
            })
        };
        let subject = if lost.is_empty() { file.patch.clone() } else { lost.join(" ") };
        gaps.extend(cause.map(|cause| Gap::new(GapKind::NeedsApproval, cause).at(path, None).about(&subject)));
    }
    gaps
}
