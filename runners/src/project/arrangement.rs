//! The choices about a project's tests that only running them can confirm.
//!
//! The first arrangement is the likeliest. Where the canaries misbehave under it, each of the others gives up one thing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::RwLockReadGuard;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Project, placement};
use crate::ecosystem::node;
use crate::{Language, TestEnvironment, Tree, workflows};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Arrangement {
    /// Whether the launcher, and the options that breaker does not know, are left out, and the runner is lenient.
    pub is_plain: bool,
    /// What the CI job of either side does to make files before the tests. Both sides do all of it.
    pub file_commands: Vec<String>,
    /// Whether the `build` script must run, though no test command runs it.
    pub needs_build: bool,
    /// Whether a module may refuse to load until a framework's application has been made.
    pub loads_need_application: bool,
    /// The Cargo features or Go build tags that the changed code needs.
    pub switches: Vec<String>,
    /// The project's own test that a new one is put beside, and named like.
    pub neighbour: Option<Utf8PathBuf>,
    /// Whether that test loads modules with `require`.
    pub uses_require: bool,
    /// The built copy that is imported or run in place of each source file, where the runner cannot load the source.
    pub built: BTreeMap<Utf8PathBuf, Utf8PathBuf>,
}

/// Cargo features or Go build tags.
#[derive(Debug, Default)]
pub struct BuildSwitches {
    /// Changed code stands behind these.
    pub wanted: BTreeSet<String>,
    /// Turning one of these on would hide a part of the change, or make the sides differ.
    pub refused: BTreeSet<String>,
}

/// After the likeliest, this many more of the project's tests are tried as neighbours.
const OTHER_NEIGHBOURS: usize = 2;

impl Arrangement {
    fn beside(&self, neighbour: Option<&Utf8Path>, tree: &Tree) -> Self {
        let uses_require = neighbour.is_some_and(|test| node::uses_require(test, &tree.text(test).unwrap_or_default()));
        Self { neighbour: neighbour.map(Into::into), uses_require, ..self.clone() }
    }

    /// What the reader should know of it, given that `first` did not work.
    pub fn notes(&self, first: &Self, project: &Project) -> Vec<String> {
        let (kind, lost) = (project.ecosystem().switch_kind(), first.switches.join(", "));
        let plain = shell_words::join(project.launch());
        let notes = [
            (self.is_plain, format!("`{project}` did not work as it is written, so it ran as `{plain}`")),
            (!self.switches.is_empty(), format!("`{project}` ran with the {kind} that the change needs: {lost}")),
            (
                self.switches != first.switches,
                format!("`{project}` did not work with the {kind} that the change needs, so it ran without: {lost}"),
            ),
        ];
        notes.into_iter().filter(|(is_so, _)| *is_so).map(|(_, note)| note).collect()
    }
}

impl Project {
    pub fn arrangement(&self) -> Arrangement {
        self.arranged().clone()
    }

    pub fn arrange(&self, arrangement: Arrangement) {
        *self.arrangement.write().expect("nothing panics while it is held") = arrangement;
    }

    pub(super) fn arranged(&self) -> RwLockReadGuard<'_, Arrangement> {
        self.arrangement.read().expect("nothing panics while it is held")
    }

    /// `changed` are the files that new tests will be about. `switches` are what their code stands behind.
    pub fn likeliest_arrangement(
        &self,
        base: &Tree,
        head: &Tree,
        changed: &[Utf8PathBuf],
        switches: &BuildSwitches,
    ) -> Arrangement {
        let switches = self.ecosystem().switches([base, head], self, changed, switches);
        // The change has no say in where the tests against it go, unless base has no test.
        let found = [base, head].into_iter().find_map(|tree| {
            let test = placement::neighbours(self, tree, changed).into_iter().find(|test| head.is_file(test))?;
            Some((test, tree))
        });
        // A `setup` is the user's own word on what comes first.
        let sides = [base, head].into_iter().filter(|_| self.settings.setup.is_empty());
        let of_jobs =
            sides.clone().filter(|_| self.dir == "").map(|tree| workflows::file_commands(tree, &self.launch.argv));
        let lacks_build = |tree| self.launch.preparation(tree).is_empty() && node::needs_build(tree, &self.dir);
        let needs_build = self.language() == Language::JavaScript && sides.clone().any(lacks_build);
        let plain = Arrangement {
            switches,
            file_commands: of_jobs.flatten().unique().collect(),
            needs_build,
            ..Default::default()
        };
        found.map_or(plain.clone(), |(test, tree)| plain.beside(Some(&test), tree))
    }
}

impl TestEnvironment {
    /// What to try if the canaries misbehave under the project's present arrangement, likeliest first.
    /// `head` is the other side, if this is base.
    pub fn other_arrangements(
        &self,
        project: &Project,
        changed: &[Utf8PathBuf],
        head: Option<&Self>,
    ) -> Vec<Arrangement> {
        let (first, tree) = (project.arrangement(), self.snapshot());
        let built = [self]
            .into_iter()
            .chain(head)
            .filter(|_| project.language() == Language::JavaScript)
            .flat_map(|side| node::built_copies(side.snapshot(), &side.generated(project)));
        let importing_built = Arrangement { built: built.collect(), ..first.clone() };
        let mut others = vec![
            importing_built.clone(),
            Arrangement { is_plain: project.has_a_plainer_form(tree), ..first.clone() },
            Arrangement { loads_need_application: project.language() == Language::Python, ..first.clone() },
            Arrangement { switches: Vec::new(), ..first.clone() },
        ];
        if project.runner().canary_path(tree, project.dir(), "canary").is_none() {
            let neighbours = placement::neighbours(project, tree, changed);
            let neighbours = neighbours.iter().filter(|test| Some(*test) != first.neighbour.as_ref());
            let neighbours = neighbours.take(OTHER_NEIGHBOURS).map(|test| Some(test.as_path())).chain([None]);
            others.extend(neighbours.map(|test| first.beside(test, tree)).chain([importing_built.beside(None, tree)]));
        }
        let place = |arrangement: &Arrangement| {
            (project.test_path_under(arrangement, tree, "a"), Arrangement { neighbour: None, ..arrangement.clone() })
        };
        [first].into_iter().chain(others).unique_by(place).skip(1).collect()
    }
}
