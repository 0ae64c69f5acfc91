//! `breaker export`: a patch that adds a run's verified tests to the working tree.

use std::collections::BTreeMap;

use breaker_judge::{EvidenceStatus, VerdictCategory};
use breaker_runners::{Folder, Project, ProjectOverrides, TestExport};
use itertools::Itertools;

use crate::cli::RunArgument;
use crate::exit::{Exit, Fatal};
use crate::git::Repository;
use crate::record::{PROBES, Record};
use crate::report::Report;
use crate::{patch, terminal};

pub(crate) fn run(arguments: &RunArgument) -> Result<Exit, Fatal> {
    let record = Record::open(&arguments.dir()?)?;
    let (report, repository) = (Report::saved_in(&record.dir)?, Repository::discover(".".into())?);
    let tree = Folder::create(&repository.root).map_err(|error| Fatal::cannot("read the working tree", error))?;
    let overrides =
        ProjectOverrides { command: record.journal.settings.test.as_ref(), projects: &record.header.config.projects };
    let mut export = TestExport { tree: &tree, files: BTreeMap::new() };
    for finding in report.findings.iter().filter(|finding| finding.status == EvidenceStatus::Verified) {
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
        terminal::status("there is no verified test to add");
    }
    terminal::print_verbatim(&patch)?;
    Ok(Exit::Success)
}
