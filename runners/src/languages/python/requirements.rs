//! Follows all that a project asks for down to packages: those of an index, and those of the repository.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::for_tests::{TestImports, TestNeeds, is_plugin, main_file};
use super::need::{Need, extras_of, is_published, name_of};
use super::package::Package;
use super::{lock, pip};
use crate::files::Tree;

#[derive(Default)]
pub(super) struct Requirements {
    /// Where two conflict, the earlier is installed: the project's own come first, then what its tests plainly use.
    pub published: Vec<String>,
    /// The folders of the repository's packages that are to be installed, the project's own included.
    pub local: Vec<Utf8PathBuf>,
    /// Those that are given by an address.
    pub unobtainable: Vec<String>,
    /// The versions of the lock file, and of files of constraints.
    pub pins: Vec<String>,
}

impl Requirements {
    pub(super) fn of(tree: &Tree, dir: &Utf8Path) -> Self {
        let (own, files) = (Package::read(tree, dir), tree.files());
        let mut resolver = NeedResolver::new(&own, &files);
        let mut own_needs = own.dependencies();
        own_needs.extend(own.at("build-system").map(|_| Need::Folder(dir.to_owned())));
        resolver.follow(own_needs);
        let first = resolver.found.published.len();
        resolver.follow(main_file(tree, dir));

        let for_tests = dir.ancestors().find_map(|dir| TestNeeds::of(&Package::read(tree, dir)));
        let imports = TestImports::of(tree, dir, &files);
        if let Some(TestNeeds { whole, development, all }) = for_tests {
            resolver.follow(whole);
            resolver.pick(development, is_plugin);
            resolver.pick(all, |requirement| imports.has(requirement));
        }
        let mut found = resolver.found;
        // A package declares what it needs to run. An application's list may hold a tool that it runs itself.
        if own.can_be_installed() && first > 0 {
            found.published.extract_if(first.., |requirement| imports.is_idle_tool(requirement)).for_each(drop);
        }
        found.published[first..].sort_by_key(|requirement| !is_plugin(requirement) && !imports.has(requirement));
        found.published = found.published.into_iter().unique().collect();
        found.pins =
            lock::pins(tree, dir).into_iter().chain(found.pins).filter(|pin| is_published(pin)).unique().collect();
        found
    }
}

struct NeedResolver<'a> {
    own: &'a Package<'a>,
    /// The project itself, and those of the repository's packages that some manifest takes from there, by name.
    folders: BTreeMap<String, Utf8PathBuf>,
    /// The index may well have a stranger's package of such a name.
    from_an_address: BTreeSet<String>,
    followed: HashSet<Need>,
    found: Requirements,
}

impl<'a> NeedResolver<'a> {
    fn new(own: &'a Package<'a>, files: &[Utf8PathBuf]) -> Self {
        let manifests = files.iter().filter(|file| file.file_name() == Some("pyproject.toml"));
        let packages = manifests.filter_map(|file| Some(Package::read(own.tree, file.parent()?))).collect_vec();
        let sourced = |kinds| packages.iter().flat_map(|package| package.sourced(kinds)).collect::<BTreeSet<_>>();
        let local = sourced(["workspace", "path"]);
        let named = |package: &Package| Some((package.name()?, package.dir.clone()));
        let siblings = packages.iter().filter_map(named).filter(|(name, _)| local.contains(name));
        Self {
            own,
            folders: siblings.chain(named(own)).collect(),
            from_an_address: sourced(["git", "url"]),
            followed: HashSet::new(),
            found: Requirements::default(),
        }
    }

    fn follow(&mut self, needs: impl IntoIterator<Item = Need>) {
        let mut pending = needs.into_iter().collect_vec();
        pending.reverse();
        while let Some(need) = pending.pop() {
            if self.followed.insert(need.clone()) {
                pending.extend(self.take(need).into_iter().rev());
            }
        }
    }

    /// Takes from these lists only the published packages that are wanted, and that no list has given yet.
    fn pick(&mut self, lists: Vec<Need>, is_wanted: impl Fn(&str) -> bool) {
        let (mut found, followed) = (std::mem::take(&mut self.found), self.followed.clone());
        self.follow(lists);
        let known: HashSet<_> = found.published.iter().map(|requirement| name_of(requirement)).collect();
        let is_wanted = |requirement: &String| is_wanted(requirement) && !known.contains(&name_of(requirement));
        let identity = |it: &String| (name_of(it), it.split_once(';').map(|(_, marker)| marker.to_owned()));
        found.published.extend(self.found.published.drain(..).filter(is_wanted).unique_by(identity));
        found.unobtainable.extend(self.found.unobtainable.drain(..).filter(is_wanted));
        (self.found, self.followed) = (found, followed);
    }

    /// Notes the need, or returns those that it stands for.
    fn take(&mut self, need: Need) -> Vec<Need> {
        let tree = self.own.tree;
        let named = |lists: Vec<(String, Vec<Need>)>, name: &str| {
            lists.into_iter().filter(|(own, _)| own == name).flat_map(|(_, needs)| needs).collect()
        };
        match need {
            Need::File(file) => return pip::in_file(tree, &self.own.dir, &file),
            Need::Constraints(file) => {
                let as_constraint = |need| match need {
                    Need::Package(requirement) => Some(Need::Constraint(requirement)),
                    Need::File(file) | Need::Constraints(file) => Some(Need::Constraints(file)),
                    _ => None,
                };
                return pip::in_file(tree, &self.own.dir, &file).into_iter().filter_map(as_constraint).collect();
            }
            Need::Extra(dir, name) => return named(Package::read(tree, &dir).extras(), &name),
            Need::Group(dir, name) => return named(Package::read(tree, &dir).groups(), &name),
            Need::Folder(dir) => {
                let package = Package::read(tree, &dir);
                if package.can_be_installed() {
                    self.folders.extend(package.name().map(|name| (name, dir.clone())));
                    self.found.local.push(dir);
                    return [package.dependencies(), package.build_tools()].concat();
                } else if dir != self.own.dir && tree.is_file(&dir) {
                    self.found.unobtainable.push(dir.into());
                }
            }
            Need::Constraint(pin) => self.found.pins.push(pin),
            Need::Package(requirement) => match self.folders.get(&name_of(&requirement)) {
                Some(dir) => {
                    let extras = extras_of(&requirement).map(|extra| Need::Extra(dir.clone(), extra));
                    return extras.chain((*dir != self.own.dir).then(|| Need::Folder(dir.clone()))).collect();
                }
                None if requirement.contains("://") || self.from_an_address.contains(&name_of(&requirement)) => {
                    self.found.unobtainable.push(requirement);
                }
                None => self.found.published.extend(Some(requirement).filter(|requirement| is_published(requirement))),
            },
        }
        Vec::new()
    }
}
