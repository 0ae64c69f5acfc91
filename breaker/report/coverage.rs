//! Which changed code the tests really exercised, and why the rest was not.

use breaker_judge::Experiment;
use breaker_models::keywords;
use breaker_personas::{ChangedSymbol, ProbeAccount};
use breaker_runners::{Language, Project};
use camino::Utf8PathBuf;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::review::{Assessment, Review};

keywords! {
    pub(super) enum Reach {
        /// A valid test entered the function on head.
        Entered,
        /// The weaker claim, where there is no function to enter: a valid test of its package ran.
        PackageTested,
        NotExercised,
    }
}

/// A changed function, or a changed file that has none.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Exercise {
    pub file: Utf8PathBuf,
    pub symbol: Option<String>,
    pub reach: Reach,
    pub tests: usize,
    /// The probes' inputs.
    pub inputs: usize,
    pub why_not: Option<String>,
}

pub(super) struct Coverage {
    pub items: Vec<Exercise>,
    /// Whether enough was exercised to say that a review happened.
    is_enough: bool,
}

struct ValidTest<'a> {
    project: &'a Project,
    experiment: &'a Experiment,
}

impl Coverage {
    pub(super) fn of(review: &Review, assessments: &[Assessment]) -> Self {
        let valid =
            assessments.iter().filter(|assessment| assessment.evidence.is_valid_test()).filter_map(|assessment| {
                Some(ValidTest {
                    project: assessment.project.as_ref()?,
                    experiment: &review.record.journal.entries[assessment.index].experiment,
                })
            });
        let valid = valid.collect_vec();
        let functions = review
            .change
            .symbols
            .iter()
            .filter(|symbol| symbol.can_be_entered())
            .into_group_map_by(|symbol| &symbol.file);
        // Edited tests are listed only when they are all there is, or are critical.
        let foremost = review.change.foremost_role();
        let files = review
            .change
            .files
            .iter()
            .filter(|file| Some(file.role()) == foremost || review.scope.critical.contains(&file.path));
        let files = files.map(|file| (file, review.project_owning(&file.path))).collect_vec();
        let with_functions = files
            .iter()
            .filter(|(file, _)| functions.contains_key(&file.path))
            .map(|(_, project)| project)
            .unique()
            .collect_vec();

        let (mut items, mut is_enough) = (Vec::new(), false);
        for (file, project) in &files {
            let is_stand_in = project.is_none() && Language::of(&file.path).is_none();
            let of_package =
                valid.iter().filter(|test| is_stand_in || Some(test.project) == project.as_ref()).collect_vec();
            let probed = review.projects.iter().filter(|probed| is_stand_in || Some(*probed) == project.as_ref());
            let probes = probed.flat_map(|probed| review.record.journal.probes_of(probed)).collect_vec();
            let inputs = probes.iter().map(|account| account.inputs).sum();
            let untested = match (project, probes.iter().find_map(|account| account.obstacle.as_ref())) {
                _ if review.settings().write_only => "nothing was executed".to_owned(),
                (None, _) if !is_stand_in => "no test runner was found for it".to_owned(),
                (_, Some(obstacle)) => format!("no valid test of its package ran, and as for the probes, {obstacle}"),
                _ => "no valid test of its package ran".to_owned(),
            };
            if let Some(functions) = functions.get(&file.path) {
                let why_not = match of_package[..] {
                    _ if inputs > 0 => "no test and no probe entered it",
                    [] => &untested,
                    _ if of_package.iter().all(|test| test.experiment.trace.is_none()) => {
                        "the tests could not be run with entry markers"
                    }
                    _ => "no test entered it",
                };
                items.extend(
                    functions
                        .iter()
                        .unique_by(|function| function.key())
                        .map(|function| of_function(function, &valid, &probes, why_not)),
                );
            } else {
                let item = Exercise::new(file.path.clone(), None, of_package.len(), inputs, &untested);
                // A version bump beside a changed function must not stand in for entering that function.
                let has_functions =
                    if is_stand_in { !with_functions.is_empty() } else { with_functions.contains(&project) };
                is_enough |= item.reach == Reach::PackageTested && !has_functions;
                items.push(item);
            }
        }
        Self { is_enough: is_enough || items.iter().any(|item| item.reach == Reach::Entered), items }
    }

    /// With other gaps to explain it, that nothing was exercised goes without saying.
    pub(super) fn gaps(&self, review: &Review, is_first_gap: bool) -> Vec<String> {
        if !self.is_enough {
            let gap = "no valid test exercised any changed code. Add tests that do, with --breaker or --candidates";
            return is_first_gap.then(|| gap.to_owned()).into_iter().collect();
        }
        let checked = self.items.iter().filter(|item| item.reach != Reach::NotExercised);
        let checked = checked.map(|item| item.file.clone()).collect();
        let unchecked = review.scope.critical.difference(&checked);
        unchecked.map(|path| format!("{path} is on a critical path, and no valid test exercised it")).collect()
    }
}

fn of_function(function: &ChangedSymbol, valid: &[ValidTest], probes: &[&ProbeAccount], why_not: &str) -> Exercise {
    let key = function.key();
    let entering =
        valid.iter().filter(|test| test.experiment.trace.as_ref().is_some_and(|trace| trace.entered.contains(&key)));
    let inputs = probes.iter().filter_map(|account| account.entered.get(&key)).sum();
    Exercise::new(function.file.clone(), Some(function.name.clone()), entering.count(), inputs, why_not)
}

impl Exercise {
    fn new(file: Utf8PathBuf, symbol: Option<String>, tests: usize, inputs: usize, why_not: &str) -> Self {
        let reach = match (tests + inputs, &symbol) {
            (0, _) => Reach::NotExercised,
            (_, Some(_)) => Reach::Entered,
            (_, None) => Reach::PackageTested,
        };
        Self { file, symbol, reach, tests, inputs, why_not: (reach == Reach::NotExercised).then(|| why_not.to_owned()) }
    }
}
