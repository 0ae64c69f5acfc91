//! Decides which of a project's tests are to run in which version, and in what order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use breaker_change::{Change, FileRole, Side};
use breaker_runners::TestGroup;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::results::OwnTestResults;

/// Of the changed names, this many are looked for in each test file to tell how near it is.
const MAX_NAMES: usize = 100;

/// To be laid over a side. `None` hides a file.
pub(super) type Overlay = BTreeMap<Utf8PathBuf, Option<Vec<u8>>>;

/// Every list holds this shard's groups, the nearest to the change first.
pub(super) struct OwnTestPlan<'a> {
    pub old: Vec<&'a TestGroup>,
    /// The bytes of each one's files.
    pub old_sizes: Vec<usize>,
    pub new: Vec<&'a TestGroup>,
    /// Those of head's that the change edits.
    pub edited: Vec<&'a TestGroup>,
    /// Those of head's that a run of base's copies does not stand for.
    pub differing: Vec<&'a TestGroup>,
    /// Whether there are two versions of the product to compare.
    pub compares: bool,
    /// Base's version of each changed test, helper, snapshot and setting.
    pub old_files: Overlay,
    /// Of those, the ones that hold tests.
    pub old_tests: Overlay,
}

impl<'a> OwnTestPlan<'a> {
    /// `old` and `new` are all the groups of base and of head.
    pub(super) fn new(change: &Change, old: &'a [TestGroup], new: &'a [TestGroup], has_base: bool) -> Self {
        let with_tests: BTreeSet<_> = old.iter().chain(new).flat_map(|group| &group.files).collect();
        let old_files = change.test_files_of(Side::Base);
        let old_tests: Overlay = old_files.clone().into_iter().filter(|(path, _)| with_tests.contains(path)).collect();
        let edited_files =
            change.files.iter().filter(|file| file.role() == FileRole::Test || change.alters_tests_in(file));
        let edited_files: BTreeSet<_> = edited_files.map(|file| &file.path).collect();
        let is_edited =
            |group: &&TestGroup| !group.is_documentation && group.files.iter().any(|file| edited_files.contains(file));

        let (old, old_sizes): (Vec<_>, _) = nearest_first(change, old).unzip();
        let new = nearest_first(change, new).map(|(group, _)| group).collect_vec();
        let alters_product = change.files.iter().any(|file| file.role() == FileRole::Product);
        let affects_all = old_tests.len() < old_files.len() || !alters_product && !new.iter().any(is_edited);
        let differs = |group: &&TestGroup| match group.is_documentation {
            _ if !has_base => true,
            // They are always head's own, so only those that base lacks are still to run.
            true => alters_product && old.iter().all(|old| old.target != group.target),
            false => affects_all || is_edited(group),
        };
        let [edited, differing] = [&is_edited as &dyn Fn(&&TestGroup) -> bool, &differs]
            .map(|wanted| new.iter().copied().filter(wanted).collect());
        Self { edited, differing, old, old_sizes, new, compares: alters_product && has_base, old_files, old_tests }
    }

    /// Whether it changes helpers, snapshots or settings.
    pub(super) fn alters_setup(&self) -> bool {
        self.old_tests.len() < self.old_files.len()
    }

    pub(super) fn blank_results(&self) -> OwnTestResults {
        let target = |group: &&TestGroup| group.target.clone();
        let deleted = self.old.iter().filter(|group| self.new.iter().all(|new| new.target != group.target));
        let documentation = self.old.iter().chain(&self.new).filter(|group| group.is_documentation);
        OwnTestResults {
            deleted: deleted.map(target).collect(),
            documentation: documentation.map(target).collect(),
            ..Default::default()
        }
    }

    /// The groups that the time budget left out.
    pub(super) fn unrun(&self, results: &OwnTestResults) -> Vec<&'a TestGroup> {
        let has_run = |group: &TestGroup| {
            results.old_on_head.0.contains_key(&group.target) || results.unaffected.contains(&group.target)
        };
        let old = self.old.iter().filter(|group| self.compares && !has_run(group));
        old.chain(self.differing.iter().filter(|group| !results.new_on_head.0.contains_key(&group.target)))
            .copied()
            .collect()
    }
}

/// Each with its size on base. Of those that are equally near, the smallest comes first.
fn nearest_first<'a>(change: &Change, groups: &'a [TestGroup]) -> impl Iterator<Item = (&'a TestGroup, usize)> {
    let stems = change.files.iter().filter_map(|file| module_name(&file.path));
    let names = change
        .symbols
        .iter()
        .filter_map(|symbol| symbol.name.rsplit(['.', ':']).next())
        .chain(stems.clone())
        .unique()
        .take(MAX_NAMES)
        .collect_vec();
    let nearness = |path: &Utf8PathBuf| {
        let is_edited = change.files.iter().any(|file| file.path == *path);
        let text = change.base.text(path).unwrap_or_default();
        let shared =
            change.files.iter().map(|file| file.path.iter().zip(path).take_while(|(one, other)| one == other).count());
        let is_namesake = stems.clone().any(|stem| path.file_stem().is_some_and(|own| own.contains(stem)));
        ((is_edited, is_namesake, names.iter().filter(|name| text.contains(**name)).count(), shared.max()), text.len())
    };
    // By its name, so that both sides give a group to one shard.
    let is_shared_here = |group: &&TestGroup| (change.is_in_shard)(group.target.bytes().map(usize::from).sum());
    let own = groups.iter().filter(is_shared_here);
    let keyed = own.map(|group| {
        let (near, sizes): (Vec<_>, Vec<usize>) = group.files.iter().map(nearness).unzip();
        ((group.is_documentation, Reverse(near.into_iter().max()), sizes.iter().sum()), group)
    });
    keyed.sorted_by_key(|(key, _)| *key).map(|((.., size), group)| (group, size))
}

/// A folder's main file goes by the folder's name.
fn module_name(file: &Utf8Path) -> Option<&str> {
    file.file_stem().filter(|stem| !["__init__", "index", "mod"].contains(stem)).or_else(|| file.parent()?.file_name())
}
