//! Chooses the `Arrangement`s to try.
//!
//! The first arrangement is the likeliest. Where the canaries misbehave under it, each of the others gives up one thing.

use std::collections::BTreeMap;
use std::sync::RwLockReadGuard;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::{Project, placement};
use crate::ecosystem::{Arrangement, BuildSwitches};
use crate::files::{Tree, workflows};

/// After the likeliest, this many more of the project's tests are tried as neighbours.
const OTHER_NEIGHBOURS: usize = 2;

impl Arrangement {
    /// What the reader should know of it, given that `first` did not work.
    pub fn notes(&self, first: &Self, project: &Project) -> Vec<String> {
        let (kind, lost) = (project.spec().switch_kind, first.switches.join(", "));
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
        let switches = self.ecosystem().switches(base, &self.view(head), changed, switches);
        // The change has no say in where the tests against it go, unless base has no test.
        let found = [base, head].into_iter().find_map(|tree| {
            let test = placement::neighbours(self, tree, changed).into_iter().find(|test| head.is_file(test))?;
            Some((test, tree))
        });
        // A `setup` is the user's own word on what comes first.
        let sides = [base, head].into_iter().filter(|_| self.settings.setup.is_empty());
        let of_jobs =
            sides.clone().filter(|_| self.dir == "").map(|tree| workflows::file_commands(tree, &self.launch.argv));
        let lacks_build =
            |tree| self.ecosystem.needs_build(tree, &self.dir) && self.launch.preparation(tree).is_empty();
        let needs_build = sides.clone().any(lacks_build);
        let file_commands = of_jobs.flatten().unique().collect();
        let plain = Arrangement { switches, file_commands, needs_build, ..Default::default() };
        found.map_or(plain.clone(), |(test, tree)| self.beside(Some(&test), &plain, tree))
    }

    /// What to try in place of the present arrangement, likeliest first. `built` is as `Arrangement::built`.
    pub(crate) fn other_arrangements(
        &self,
        tree: &Tree,
        changed: &[Utf8PathBuf],
        built: BTreeMap<Utf8PathBuf, Utf8PathBuf>,
    ) -> Vec<Arrangement> {
        let first = self.arrangement();
        let importing_built = Arrangement { built, ..first.clone() };
        let mut others = vec![
            importing_built.clone(),
            Arrangement { is_plain: self.has_a_plainer_form(tree), ..first.clone() },
            Arrangement { loads_need_application: self.spec().has_applications, ..first.clone() },
            Arrangement { switches: Vec::new(), ..first.clone() },
        ];
        if self.runner().canary_path(tree, self.dir(), "canary").is_none() {
            let neighbours = placement::neighbours(self, tree, changed);
            let neighbours = neighbours.iter().filter(|test| Some(*test) != first.neighbour.as_ref());
            let neighbours = neighbours.take(OTHER_NEIGHBOURS).map(|test| Some(test.as_path())).chain([None]);
            others.extend(neighbours.map(|test| self.beside(test, &first, tree)));
            others.push(self.beside(None, &importing_built, tree));
        }
        let place = |arrangement: &Arrangement| {
            (self.test_path_under(arrangement, tree, "a"), Arrangement { neighbour: None, ..arrangement.clone() })
        };
        [first].into_iter().chain(others).unique_by(place).skip(1).collect()
    }

    fn beside(&self, neighbour: Option<&Utf8Path>, rest: &Arrangement, tree: &Tree) -> Arrangement {
        let uses_require = neighbour.is_some_and(|test| self.ecosystem.uses_require(tree, test));
        Arrangement { neighbour: neighbour.map(Into::into), uses_require, ..rest.clone() }
    }
}
