//! The facts of a run, one event a line, and what they add up to. No conclusion is stored here.

use std::collections::{BTreeMap, BTreeSet};

use breaker_change::{Candidate, Persona, ReachedMarkers};
use breaker_judge::{CandidateRuns, ProjectCanaries, Verdict};
use breaker_models::{Model, ModelUsage};
use breaker_probes::ProbeSummary;
use breaker_runners::{Arrangement, Canaries, Project, Test, Trace};
use serde::{Deserialize, Serialize};

use super::header::EarlierCounterexample;
use super::own_tests::OwnTestSummary;
use super::rounds::{RoundEvent, RoundsJournal};
use crate::findings::Gap;
use crate::settings::Settings;

/// The `author` of what the built-in probes found.
pub(crate) const PROBES: &str = "probes";
/// The same for the project's own tests.
pub(crate) const OWN_TESTS: &str = "own-tests";

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub(crate) enum Event {
    Configured {
        settings: Box<Settings>,
    },
    Proposed {
        source: CandidateSource,
        candidates: Vec<Candidate>,
    },
    /// A side without canaries could not be set up.
    #[serde(rename = "checked")]
    CanariesRan {
        project: String,
        sandbox: String,
        head: Option<Box<Canaries>>,
        base: Option<Box<Canaries>>,
        /// The one that the canaries ran under. A record of format 1 has none.
        #[serde(default)]
        arrangement: Option<Box<Arrangement>>,
    },
    /// What the sandbox has for a project on head, for the personas.
    Installed {
        project: String,
        text: String,
    },
    /// The project's own tests have run.
    #[serde(rename = "surveyed")]
    OwnTestsRan {
        project: String,
        own: OwnTestSummary,
    },
    /// `candidate` counts from zero, in the order of the journal.
    Tested {
        candidate: usize,
        #[serde(rename = "experiment")]
        runs: Box<CandidateRuns>,
    },
    /// Without a test, its author withdrew it.
    Repaired {
        candidate: usize,
        test: Option<Test>,
        model: Model,
        last_resort: bool,
    },
    Spent {
        usage: BTreeMap<String, ModelUsage>,
    },
    Traced {
        candidate: usize,
        trace: Option<Trace<String>>,
        control_trace: Option<Trace<String>>,
        #[serde(default)]
        reached: ReachedMarkers,
    },
    Judged {
        candidate: usize,
        verdict: Verdict,
        model: Model,
    },
    /// All the evidence is in.
    Finished(GapsAndNotes),
    /// Of `review`, `fix` or `ask`.
    #[serde(rename = "minuted")]
    Round(RoundEvent),
}

/// What the other events cannot tell, and a report made elsewhere must still say.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct GapsAndNotes {
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum CandidateSource {
    File {
        name: String,
    },
    /// `units` are the digests of what it was asked about.
    Model {
        persona: Persona,
        model: Model,
        #[serde(rename = "topics")]
        units: Vec<String>,
        last_resort: bool,
        /// What it named for the variations to try.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        values: Vec<String>,
        /// In a further round, how many changed lines were unchecked when it was asked.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unchecked: Option<usize>,
    },
    /// Written to prove the opinion with this id.
    Opinion {
        id: String,
        model: Model,
    },
    /// A review of an earlier commit verified it.
    Earlier {
        author: String,
        models: Vec<Model>,
    },
    Probes {
        project: String,
        #[serde(rename = "account")]
        summary: ProbeSummary,
    },
    /// One of the project's own tests, which failed among the others. `is_new` says that it is head's copy.
    Own {
        declared: Option<String>,
        is_new: bool,
    },
}

/// One candidate, and all that is known about it.
#[derive(Debug)]
pub(crate) struct RecordedCandidate {
    pub source: CandidateSource,
    pub candidate: Candidate,
    pub runs: CandidateRuns,
    /// `None` until it has been run with markers.
    pub reached: Option<ReachedMarkers>,
    /// The model of each repair.
    pub repairers: Vec<Model>,
    pub is_withdrawn: bool,
    pub verdict: Option<(Verdict, Model)>,
}

#[derive(Debug, Default)]
pub(crate) struct Journal {
    pub settings: Settings,
    /// Every source that has answered, even with no candidate.
    pub sources: Vec<CandidateSource>,
    pub candidates: Vec<RecordedCandidate>,
    pub sandbox: Option<String>,
    /// By role.
    pub usage: BTreeMap<String, ModelUsage>,
    /// Whether the last resort wrote any test.
    pub is_degraded: bool,
    /// Whether a model was ever asked to write tests, whatever the settings say now.
    pub has_named_authors: bool,
    /// `None` until the run, or its latest resumption, has all its evidence.
    pub gaps_and_notes: Option<GapsAndNotes>,
    /// Every model that was ever named, whether it answered or not.
    pub named: Vec<Model>,
    pub rounds: RoundsJournal,
    /// By project and shard.
    own_tests: BTreeMap<(String, Option<usize>), OwnTestSummary>,
    canaries: BTreeMap<String, [Option<Box<Canaries>>; 2]>,
    /// By project.
    pub arrangements: BTreeMap<String, Arrangement>,
    pub installed: BTreeMap<String, String>,
    /// The projects that an earlier release checked under the present `--test`, by the names that it gave them.
    former_names: Vec<String>,
    /// The digests of the units of the change that each persona has answered about.
    covered: BTreeMap<Persona, BTreeSet<String>>,
}

impl Event {
    /// The same event, in a journal that has `earlier` more candidates before its own.
    pub(crate) fn after(mut self, earlier: usize) -> Self {
        if let Self::Tested { candidate, .. }
        | Self::Repaired { candidate, .. }
        | Self::Traced { candidate, .. }
        | Self::Judged { candidate, .. } = &mut self
        {
            *candidate = candidate.saturating_add(earlier);
        }
        self
    }
}

impl RecordedCandidate {
    /// Every model that had a hand in its test.
    pub(crate) fn authors(&self) -> Vec<Model> {
        let first = match &self.source {
            CandidateSource::Model { model, .. } | CandidateSource::Opinion { model, .. } => {
                std::slice::from_ref(model)
            }
            CandidateSource::Earlier { models, .. } => models,
            _ => &[],
        };
        [first, &self.repairers].concat()
    }

    /// As the report gives it.
    pub(crate) fn author(&self) -> String {
        match &self.source {
            CandidateSource::File { name } if name == PROBES || name == OWN_TESTS => format!("./{name}"),
            CandidateSource::File { name } | CandidateSource::Earlier { author: name, .. } => name.clone(),
            CandidateSource::Model { model, .. } | CandidateSource::Opinion { model, .. } => model.to_string(),
            CandidateSource::Probes { .. } => PROBES.to_owned(),
            CandidateSource::Own { .. } => OWN_TESTS.to_owned(),
        }
    }

    fn repair(&mut self, test: Option<Test>, model: Model) {
        self.repairers.push(model);
        self.is_withdrawn = test.is_none();
        if test.is_some() && test != self.candidate.test {
            (self.candidate.test, self.runs, self.reached, self.verdict) = (test, CandidateRuns::default(), None, None);
        }
    }
}

impl Journal {
    pub(crate) fn total_usage(&self) -> ModelUsage {
        let mut total = ModelUsage::default();
        self.usage.values().for_each(|usage| total += *usage);
        total
    }

    pub(super) fn apply(&mut self, event: Event) {
        match event {
            Event::Configured { settings } => {
                self.named.extend(settings.models().cloned());
                self.has_named_authors |= !settings.breaker.is_empty();
                if settings.test != self.settings.test {
                    self.former_names.clear();
                }
                (self.settings, self.gaps_and_notes) = (*settings, None);
            }
            Event::Round(event) => self.rounds.apply(event),
            Event::Finished(gaps_and_notes) => self.gaps_and_notes = Some(gaps_and_notes),
            Event::Proposed { source, candidates } => {
                let recorded = |candidate| RecordedCandidate {
                    source: source.clone(),
                    candidate,
                    runs: CandidateRuns::default(),
                    reached: None,
                    repairers: Vec::new(),
                    is_withdrawn: false,
                    verdict: None,
                };
                self.candidates.extend(candidates.into_iter().map(recorded));
                self.is_degraded |= matches!(source, CandidateSource::Model { last_resort: true, .. });
                if let CandidateSource::Model { persona, units, .. } = &source {
                    self.covered.entry(*persona).or_default().extend(units.iter().cloned());
                }
                self.sources.push(source);
            }
            Event::CanariesRan { project, sandbox, head, base, arrangement } => {
                self.sandbox = Some(sandbox);
                match arrangement {
                    Some(arrangement) => drop(self.arrangements.insert(project.clone(), *arrangement)),
                    None => self.former_names.push(project.clone()),
                }
                self.canaries.insert(project, [head, base]);
            }
            Event::Installed { project, text } => drop(self.installed.insert(project, text)),
            Event::OwnTestsRan { project, own } => drop(self.own_tests.insert((project, own.shard), own)),
            // A verdict is about the runs that it was shown.
            Event::Tested { candidate, runs } => self
                .edit(candidate, |recorded| (recorded.runs, recorded.reached, recorded.verdict) = (*runs, None, None)),
            Event::Repaired { candidate, test, model, last_resort } => {
                self.is_degraded |= last_resort;
                self.edit(candidate, |recorded| recorded.repair(test, model));
            }
            Event::Spent { usage } => {
                usage.into_iter().for_each(|(role, more)| *self.usage.entry(role).or_default() += more)
            }
            Event::Traced { candidate, trace, control_trace, reached } => {
                self.edit(candidate, |recorded| {
                    (recorded.runs.trace, recorded.runs.control_trace, recorded.reached) =
                        (trace, control_trace, Some(reached))
                });
            }
            Event::Judged { candidate, verdict, model } => {
                self.edit(candidate, |recorded| recorded.verdict = Some((verdict, model)))
            }
        }
    }

    fn edit(&mut self, candidate: usize, edit: impl FnOnce(&mut RecordedCandidate)) {
        self.candidates.get_mut(candidate).map(edit);
    }

    pub(crate) fn authors(&self) -> Vec<Model> {
        self.candidates.iter().flat_map(RecordedCandidate::authors).collect()
    }

    pub(crate) fn has_covered(&self, persona: Persona, unit: &str) -> bool {
        self.covered.get(&persona).is_some_and(|units| units.contains(unit))
    }

    /// Of every project, even one that only uses the changed code.
    pub(crate) fn probe_summaries(&self) -> impl Iterator<Item = &ProbeSummary> {
        self.sources.iter().filter_map(|source| match source {
            CandidateSource::Probes { summary, .. } => Some(summary),
            _ => None,
        })
    }

    /// One summary from each shard.
    pub(crate) fn probes_of(&self, wanted: &Project) -> impl Iterator<Item = &ProbeSummary> + use<'_> {
        let wanted = self.name_of(wanted);
        self.sources.iter().filter_map(move |source| match source {
            CandidateSource::Probes { project, summary } if *project == wanted => Some(summary),
            _ => None,
        })
    }

    pub(crate) fn own_tests(&self) -> impl Iterator<Item = &OwnTestSummary> {
        self.own_tests.values()
    }

    /// One summary from each shard.
    pub(crate) fn own_tests_of(&self, wanted: &Project) -> impl Iterator<Item = &OwnTestSummary> + use<'_> {
        let wanted = self.name_of(wanted);
        self.own_tests.iter().filter(move |((project, _), _)| *project == wanted).map(|(_, own)| own)
    }

    pub(crate) fn has_probed(&self, project: &Project) -> bool {
        self.probes_of(project).next().is_some()
    }

    pub(crate) fn has_checked(&self, project: &Project) -> bool {
        self.canaries.contains_key(&self.name_of(project))
    }

    /// Canaries vouch for one command, so a project is known by that too. An earlier release may have arrived at another.
    fn name_of(&self, project: &Project) -> String {
        let name = project.to_string();
        let former =
            self.former_names.iter().rfind(|former| !self.canaries.contains_key(&name) && project.was_called(former));
        former.cloned().unwrap_or(name)
    }

    pub(crate) fn project_canaries(&self, project: &Project) -> ProjectCanaries<'_> {
        let canaries = self.canaries.get(&self.name_of(project));
        canaries.map_or_else(ProjectCanaries::default, |[head, base]| ProjectCanaries {
            head: head.as_deref(),
            base: base.as_deref(),
        })
    }
}

impl EarlierCounterexample {
    pub(crate) fn is_in(&self, recorded: &RecordedCandidate) -> bool {
        let tests = self.candidate.test.as_ref().zip(recorded.candidate.test.as_ref());
        tests.is_some_and(|(old, new)| (&old.name, &old.code) == (&new.name, &new.code))
    }
}
