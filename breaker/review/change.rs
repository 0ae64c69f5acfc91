//! The change under review, and the projects that its files belong to.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Deref;
use std::rc::Rc;

use breaker_change::{Candidate, Change, ChangedFile, FileRole};
use breaker_personas::ChangePromptBuilder;
use breaker_runners::{
    Arrangement, Language, Project, ProjectOverrides, ProjectSettings, TestCommand, is_manifest_or_lock, is_test_path,
};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::scope::ReviewScope;
use crate::exit::Fatal;
use crate::findings::{Gap, GapKind};
use crate::git::Repository;
use crate::record::{Record, RecordHeader};
use crate::settings::config;

/// For a change that lies in no project, such as a workspace's lock file, this many stand in.
const MAX_STAND_IN_PROJECTS: usize = 3;

/// Stages read it, and none alters it.
pub(crate) struct ReviewedChange {
    change: Rc<Change>,
    pub scope: ReviewScope,
    /// Those of the changed files.
    pub projects: Vec<Project>,
    test_command: Option<TestCommand>,
    project_settings: Vec<ProjectSettings>,
    /// The arrangements that an earlier part of this run has confirmed, by project.
    settled: BTreeMap<String, Arrangement>,
    owners: RefCell<ProjectsByFolder>,
    prompt_builder: OnceCell<ChangePromptBuilder>,
}

/// All that decides which project a file belongs to: its folder, its language, and whether it is code or a manifest.
type FilePlace = (Option<Utf8PathBuf>, Option<Language>, bool);

#[derive(Default)]
struct ProjectsByFolder {
    by_place: HashMap<FilePlace, Option<Project>>,
    /// Everybody gets a clone of these, and so sees their arrangements.
    projects: HashSet<Project>,
}

impl Deref for ReviewedChange {
    type Target = Change;

    fn deref(&self) -> &Change {
        &self.change
    }
}

impl ReviewedChange {
    /// The record gets a gap or a note for each submodule that is not here.
    pub(crate) fn read(repository: &Repository, record: &mut Record, mut scope: ReviewScope) -> Result<Self, Fatal> {
        if let Some(excess) = scope.excess {
            return Err(Fatal::Unable(excess));
        }
        let RecordHeader { snapshot, intent, shard, config, .. } = &record.header;
        let ([head, base], absent) = repository.both_sides(&snapshot.head, &snapshot.base)?;
        for path in absent {
            let words = format!(
                "the submodule {path} is not here at the commit that a side needs. Run `git submodule update --init`, and `git fetch` in it"
            );
            if scope.files.iter().any(|file| file.path == path) {
                record.gaps.push(Gap::new(GapKind::Unread, words).at(path, None));
            } else {
                record.notes.push(words);
            }
        }
        let mut change = Change::read(head, base, std::mem::take(&mut scope.files), intent.clone());
        if let Some(shard) = *shard {
            change.is_in_shard = Box::new(move |position| shard.takes(position));
        }
        let mut change = Self {
            change: change.into(),
            scope,
            projects: Vec::new(),
            test_command: None,
            project_settings: config.projects.clone(),
            settled: record.journal.arrangements.clone(),
            owners: RefCell::default(),
            prompt_builder: OnceCell::new(),
        };
        change.check_the_snapshots()?;
        change.use_test_command(record.settings().test.clone());
        Ok(change)
    }

    pub(super) fn use_test_command(&mut self, command: Option<TestCommand>) {
        (self.test_command, self.owners) = (command, RefCell::default());
        self.projects = self.find_projects();
    }

    pub(crate) fn prompt_builder(&self) -> &ChangePromptBuilder {
        self.prompt_builder
            .get_or_init(|| ChangePromptBuilder::new(self.change.clone(), &self.projects, &self.scope.critical))
    }

    fn find_projects(&self) -> Vec<Project> {
        let changed = self.files.iter().filter(|file| file.role() != FileRole::Prose).map(|file| &file.path);
        let (mut projects, mut orphans) = (Vec::new(), Vec::new());
        for path in changed.unique_by(|path| (path.parent(), path.extension(), is_manifest_or_lock(path))) {
            match self.project_owning(path) {
                Some(project) => projects.push(project),
                None => orphans.push(path),
            }
        }
        if projects.is_empty() && orphans.iter().any(|path| Language::of(path).is_none()) {
            let manifests =
                self.head.files().into_iter().filter(|path| is_manifest_or_lock(path) && !is_test_path(path));
            let nearest =
                manifests.sorted_by_key(|path| path.iter().count()).filter_map(|path| self.project_owning(&path));
            return nearest.unique().take(MAX_STAND_IN_PROJECTS).collect();
        }
        projects.into_iter().unique().collect()
    }

    /// The change's projects, and those of these files.
    pub(crate) fn projects_with(&self, files: &[Utf8PathBuf]) -> Vec<Project> {
        self.projects
            .iter()
            .cloned()
            .chain(files.iter().filter_map(|file| self.project_owning(file)))
            .unique()
            .collect()
    }

    pub(crate) fn project_owning(&self, file: &Utf8Path) -> Option<Project> {
        let is_code = Language::of(file).is_some() || is_manifest_or_lock(file);
        let place = (file.parent().map(Into::into), Language::of(file), is_code);
        if let Some(known) = self.owners.borrow().by_place.get(&place) {
            return known.clone();
        }
        let overrides = ProjectOverrides { command: self.test_command.as_ref(), projects: &self.project_settings };
        let found = Project::owning(&self.head, file, overrides);
        let found = found.filter(|project| is_code || !self.only_holds_other_projects(project));
        let mut owners = self.owners.borrow_mut();
        let is_new = found.clone().is_some_and(|project| owners.projects.insert(project));
        let project = found.and_then(|project| owners.projects.get(&project).cloned());
        owners.by_place.insert(place, project.clone());
        drop(owners);
        if let Some(project) = project.as_ref().filter(|_| is_new) {
            let settled = self.settled.get(&project.to_string()).cloned();
            project.arrange(settled.unwrap_or_else(|| self.likeliest_arrangement(project)));
        }
        project
    }

    /// As a workspace's root often does. Its runner may take no test there, so a file such as its `.gitignore` is not its own.
    fn only_holds_other_projects(&self, project: &Project) -> bool {
        let owner = |file: &Utf8Path| Language::of(file).and_then(|_| self.project_owning(file));
        let is_anothers_test = |file: &Utf8PathBuf| {
            file.starts_with(project.dir())
                && is_test_path(file)
                && owner(file).is_some_and(|it| it.dir() != project.dir())
        };
        let own_tests = || project.test_groups(&self.head, |file| owner(file).as_ref() == Some(project));
        self.head.files().iter().any(is_anothers_test) && own_tests().is_some_and(|groups| groups.is_empty())
    }

    pub(super) fn likeliest_arrangement(&self, project: &Project) -> Arrangement {
        // Asking which project owns each would go round in a circle.
        let is_its_code = |path: &Utf8PathBuf| {
            path.starts_with(project.dir()) && Language::of(path).is_some_and(|it| it.mixes_with(project.language()))
        };
        let files = self.files.iter().filter(|file| is_its_code(&file.path));
        let all = files.clone().map(|file| file.path.clone()).collect_vec();
        let product = files.filter(|file| file.role() == FileRole::Product).map(|file| file.path.clone()).collect_vec();
        project.likeliest_arrangement(&self.base, &self.head, &product, &self.switches_for(&all))
    }

    /// A file that could not be read has been taken for missing, and old code would then look new.
    pub(super) fn check_the_snapshots(&self) -> Result<(), Fatal> {
        let fault = self.head.read_error().or(self.base.read_error());
        fault.map_or(Ok(()), |fault| Err(Fatal::cannot("read the snapshot", fault)))
    }

    pub(crate) fn project_of(&self, candidate: &Candidate) -> Option<Project> {
        candidate.test.as_ref().and_then(|test| self.project_owning(test.anchor()))
    }

    /// Whether it is critical, and nothing but a test that reads it can check it.
    pub(crate) fn must_be_read(&self, file: &ChangedFile) -> bool {
        let is_checked_otherwise = self.is_measured(file)
            || file.role() == FileRole::Test
            || is_manifest_or_lock(&file.path)
            || file.path == config::FILE_NAME;
        self.scope.critical.contains(&file.path) && !is_checked_otherwise
    }

    /// Goes by its code and not by its manifest, which a change may add to old code, or move.
    pub(super) fn is_on_base(&self, project: &Project) -> bool {
        let is_its_code = |path: &Utf8PathBuf| {
            path.starts_with(project.dir())
                && Language::of(path).unwrap_or(Language::Other).mixes_with(project.language())
        };
        self.files.iter().any(|file| file.old_path.is_some() && is_its_code(&file.path))
            || self.base.files().iter().any(is_its_code)
    }

    pub(super) fn changed_modules(&self, project: &Project) -> Vec<Utf8PathBuf> {
        let product = self.files.iter().filter(|file| file.role() == FileRole::Product).flat_map(|file| file.paths());
        product
            .filter(|path| Language::of(path).is_some() && self.project_owning(path).as_ref() == Some(project))
            .map(Into::into)
            .collect()
    }
}
