//! Which project each file of a review belongs to.

use std::collections::{HashMap, HashSet};

use breaker_change::FileRole;
use breaker_runners::{Arrangement, Language, Project, ProjectOverrides};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::Review;

/// All that decides which project a file belongs to: its folder and its language.
type Neighbourhood = (Option<Utf8PathBuf>, Option<Language>);

#[derive(Default)]
pub(super) struct Owners {
    by_place: HashMap<Neighbourhood, Option<Project>>,
    /// Everybody gets a clone of these, and so sees their arrangements.
    projects: HashSet<Project>,
}

impl Review {
    pub(crate) fn project_owning(&self, file: &Utf8Path) -> Option<Project> {
        let place = (file.parent().map(Into::into), Language::of(file));
        if let Some(known) = self.owners.borrow().by_place.get(&place) {
            return known.clone();
        }
        let overrides =
            ProjectOverrides { command: self.settings().test.as_ref(), projects: &self.record.header.config.projects };
        let found = Project::owning(&self.change.head, file, overrides);
        let mut owners = self.owners.borrow_mut();
        let is_new = found.clone().is_some_and(|project| owners.projects.insert(project));
        let project = found.and_then(|project| owners.projects.get(&project).cloned());
        owners.by_place.insert(place, project.clone());
        drop(owners);
        if let Some(project) = project.as_ref().filter(|_| is_new) {
            let settled = self.record.journal.arrangement_of(project).cloned();
            project.arrange(settled.unwrap_or_else(|| self.likeliest_arrangement(project)));
        }
        project
    }

    pub(super) fn likeliest_arrangement(&self, project: &Project) -> Arrangement {
        // Asking which project owns each would go round in a circle.
        let is_its_code = |path: &Utf8PathBuf| {
            path.starts_with(project.dir()) && Language::of(path).is_some_and(|it| it.mixes_with(project.language()))
        };
        let files = self.change.files.iter().filter(|file| is_its_code(&file.path));
        let all = files.clone().map(|file| file.path.clone()).collect_vec();
        let product = files.filter(|file| file.role() == FileRole::Product).map(|file| file.path.clone()).collect_vec();
        project.likeliest_arrangement(&self.change.base, &self.change.head, &product, &self.change.switches_for(&all))
    }
}
