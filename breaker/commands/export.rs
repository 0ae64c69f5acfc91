//! `breaker export`: a patch that adds a run's verified tests, or its useful passing ones, to the working tree.

use std::collections::{BTreeMap, BTreeSet};

use breaker_judge::{EvidenceReason, EvidenceStatus, VerdictCategory};
use breaker_runners::{Folder, Project, ProjectOverrides, Test, TestExport};
use itertools::Itertools;

use crate::cli::ExportArguments;
use crate::exit::{Exit, Fatal};
use crate::findings::Finding;
use crate::git::Repository;
use crate::record::{OWN_TESTS, PROBES, Record};
use crate::report::Report;
use crate::{patch, terminal};

pub(crate) fn run(arguments: &ExportArguments) -> Result<Exit, Fatal> {
    let record = Record::open(&arguments.run.dir()?)?;
    let (report, repository) = (Report::saved_in(&record.dir)?, Repository::discover(".".into())?);
    let tree = Folder::create(&repository.root).map_err(|error| Fatal::cannot("read the working tree", error))?;
    let overrides =
        ProjectOverrides { command: record.journal.settings.test.as_ref(), projects: &record.header.config.projects };
    let mut export = TestExport { tree: &tree, files: BTreeMap::new() };
    let verified = report.findings.iter().filter(|finding| finding.status == EvidenceStatus::Verified).collect();
    for finding in if arguments.passing { checking_more_lines(&record, &report) } else { verified } {
        let Some(test) = &finding.test else { continue };
        let added = match Project::owning(&tree, test.anchor(), overrides) {
            // Nobody is going to make such a test pass.
            _ if finding.category() == Some(VerdictCategory::Noise) => Err("the Judge found it to be noise".to_owned()),
            _ if finding.accepted => Err("it was accepted".to_owned()),
            Some(project) => export.add(&project, test, finding.author == PROBES),
            None => Err("the working tree has no project for it".to_owned()),
        };
        if let Err(why) = added {
            terminal::warning(&format!("{} is left out: {why}", finding.id));
        }
    }
    let of_file = |(path, text): (_, &String)| {
        let old = tree.bytes(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        patch::of_file(camino::Utf8PathBuf::as_path(path), old.as_deref(), Some(text))
    };
    let patch = export.files.iter().map(of_file).join("");
    if patch.is_empty() {
        terminal::status(match arguments.passing {
            true => "no test that passed runs a changed line which the project's own tests do not",
            false => "there is no verified test to add",
        });
    }
    terminal::print_verbatim(&patch)?;
    Ok(Exit::Success)
}

/// The tests that passed, each of which runs changed code that neither the project's own tests nor one before it does.
fn checking_more_lines<'a>(record: &Record, report: &'a Report) -> Vec<&'a Finding> {
    let own = record.journal.own_tests().flat_map(|own| &own.tests).flat_map(|test| &test.reached.head);
    let mut checked: BTreeSet<_> = own.collect();
    let passed = report.findings.iter().filter(|it| it.reason == EvidenceReason::Refuted && it.author != OWN_TESTS);
    let with_markers = passed.filter_map(|finding| {
        let name = |test: &Option<Test>| test.as_ref().map(|test| (test.path.clone(), test.name.clone()));
        let mut recorded = record.journal.candidates.iter().filter(|it| it.candidate.title == finding.title);
        Some((finding, &recorded.find(|it| name(&it.candidate.test) == name(&finding.test))?.reached.as_ref()?.head))
    });
    let widest_first = with_markers.sorted_by_key(|(_, markers)| std::cmp::Reverse(markers.len()));
    let adding = widest_first.filter(|(_, markers)| markers.iter().filter(|marker| checked.insert(marker)).count() > 0);
    adding.map(|(finding, _)| finding).collect()
}
