//! A tree that is a list of names, whose contents stay in a store until they are asked for.
//!
//! So a change to a huge repository is read without copying any of it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::ops::Bound;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::folder::Folder;
use super::{EntryKind, MAX_READ_BYTES, Tree, TreeSource};

/// Linux's own limit.
const MAX_LINKS_FOLLOWED: usize = 40;

/// Takes a content's position among those that were asked for, its size, and its bytes.
pub type BlobReceiver<'a> = dyn FnMut(usize, u64, &mut dyn Read) -> io::Result<()> + 'a;

/// Where the contents of listed files are kept.
pub trait BlobStore: Send + Sync {
    fn read(&self, ids: &[&str], receive: &mut BlobReceiver) -> io::Result<()>;
}

pub struct ListedFile {
    pub id: String,
    pub is_program: bool,
    /// Its content is then where it leads.
    pub is_link: bool,
}

struct Listing {
    entries: BTreeMap<PathBuf, ListedFile>,
    blobs: Box<dyn BlobStore>,
    read_error: OnceLock<String>,
}

impl Tree {
    pub fn listed(entries: BTreeMap<PathBuf, ListedFile>, blobs: Box<dyn BlobStore>) -> Self {
        Self(Arc::new(Listing { entries, blobs, read_error: OnceLock::new() }))
    }
}

impl Listing {
    fn under<'a>(&'a self, top: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a ListedFile)> {
        let onwards = self.entries.range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        onwards.take_while(move |(path, _)| path.starts_with(top))
    }

    fn kind_at(&self, resolved: &Path) -> Option<EntryKind> {
        self.under(resolved)
            .next()
            .map(|(path, listed)| if path == resolved { listed.kind() } else { EntryKind::Folder })
    }

    /// Most paths name a file outright.
    fn plain_file(&self, path: &Path) -> Option<&ListedFile> {
        self.entries.get(path).filter(|listed| !listed.is_link && !path.iter().contains(OsStr::new("..")))
    }

    /// The same place with no link, `.` or `..` on the way. `None` if that is outside, or nowhere.
    fn resolve(&self, path: &Path, follows_last: bool) -> Option<PathBuf> {
        if self.plain_file(path).is_some() {
            return Some(path.to_owned());
        }
        let backwards = |path: &Path| path.iter().rev().map(OsString::from).collect_vec();
        let (mut resolved, mut parts, mut links) = (PathBuf::new(), backwards(path), 0);
        while let Some(part) = parts.pop() {
            match part.as_bytes() {
                b"/" => return None,
                b"." => continue,
                b".." => resolved.pop().then_some(())?,
                _ => resolved.push(part),
            }
            match self.kind_at(&resolved)? {
                EntryKind::Link if follows_last || !parts.is_empty() => {
                    links += 1;
                    let link = self.entries.get(&resolved).filter(|_| links <= MAX_LINKS_FOLLOWED)?;
                    parts.extend(backwards(OsStr::from_bytes(&self.contents(&[link]).pop()??).as_ref()));
                    resolved.pop();
                }
                EntryKind::File if !parts.is_empty() => return None,
                _ => {}
            }
        }
        Some(resolved)
    }

    fn contents(&self, wanted: &[&ListedFile]) -> Vec<Option<Vec<u8>>> {
        let mut contents = vec![None; wanted.len()];
        let ids = wanted.iter().map(|listed| listed.id.as_str()).collect_vec();
        let read = self.blobs.read(&ids, &mut |position, size, content| match size {
            ..=MAX_READ_BYTES => content.read_exact(contents[position].insert(vec![0; size as usize])),
            _ => Ok(()),
        });
        if let Err(error) = read {
            self.read_error.get_or_init(|| error.to_string());
            contents.fill(None);
        }
        contents
    }
}

impl ListedFile {
    fn kind(&self) -> EntryKind {
        if self.is_link { EntryKind::Link } else { EntryKind::File }
    }
}

impl TreeSource for Listing {
    fn kind(&self, path: &Path, follows_link: bool) -> Option<EntryKind> {
        self.kind_at(&self.resolve(path, follows_link)?)
    }

    fn all(&self, kind: EntryKind) -> Vec<PathBuf> {
        self.entries.iter().filter(|(_, listed)| listed.kind() == kind).map(|(path, _)| path.clone()).collect()
    }

    fn names(&self, dir: &Path) -> Vec<String> {
        let Some(dir) = self.resolve(dir, true) else { return Vec::new() };
        let depth = dir.iter().count();
        self.under(&dir).filter_map(|(path, _)| path.iter().nth(depth)?.to_str()).dedup().map_into().collect()
    }

    fn read(&self, paths: &[&Path]) -> Vec<Option<Vec<u8>>> {
        let find = |path: &&Path| self.plain_file(path).or_else(|| self.entries.get(&self.resolve(path, true)?));
        let found = paths.iter().map(find).collect_vec();
        let mut contents = self.contents(&found.iter().copied().flatten().collect_vec()).into_iter();
        found.iter().map(|listed| listed.and_then(|_| contents.next()?)).collect()
    }

    /// The copies are as new as can be, so a compiler notices a file that is put back.
    fn copy(&self, top: &Path, into: &Folder, wanted: &dyn Fn(&Path) -> bool) -> io::Result<()> {
        let entries = self.under(top).filter(|(path, _)| wanted(path)).collect_vec();
        let ids = entries.iter().map(|(_, listed)| listed.id.as_str()).collect_vec();
        self.blobs.read(&ids, &mut |position, _, content| match entries[position] {
            (path, ListedFile { is_link: true, .. }) => {
                let mut target = Vec::new();
                content.read_to_end(&mut target)?;
                into.link(path, OsStr::from_bytes(&target))
            }
            (path, ListedFile { is_program, .. }) => into.write_from(path, content, *is_program).map(drop),
        })
    }

    fn read_error(&self) -> Option<&str> {
        self.read_error.get().map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each id is its own content, but for one that is lost.
    struct Echo;

    impl BlobStore for Echo {
        fn read(&self, ids: &[&str], receive: &mut BlobReceiver) -> io::Result<()> {
            ids.iter().enumerate().try_for_each(|(position, id)| match *id {
                "lost" => Err(io::Error::other("it is lost")),
                id => receive(position, id.len() as u64, &mut id.as_bytes()),
            })
        }
    }

    /// A content that starts with `@` makes a link.
    fn tree(files: &[(&str, &str)]) -> Tree {
        let listed = |id: &str| ListedFile { id: id.replace('@', ""), is_program: false, is_link: id.starts_with('@') };
        Tree::listed(files.iter().map(|(path, id)| (path.into(), listed(id))).collect(), Box::new(Echo))
    }

    #[test]
    fn it_answers_as_its_copy_on_disk_does() {
        let listed = tree(&[
            ("a/b/c", "deep"),
            ("a/up", "@../a.txt"),
            ("a.txt", "flat"),
            ("ab", "@a/b"),
            ("absolute", "@/a.txt"),
            ("circle", "@circle"),
            ("outside", "@../copy/a.txt"),
            ("through", "@missing/../a.txt"),
        ]);
        let scratch = tempfile::tempdir().unwrap();
        let copy = Folder::create(scratch.path().join("copy")).unwrap();
        copy.copy_tree_from(&listed, "".as_ref()).unwrap();

        let parts = ["a", "b", "c", "up", "a.txt", "ab", "absolute", "circle", "outside", "through", ".."];
        for path in (1..=3).flat_map(|length| vec![parts; length].into_iter().multi_cartesian_product()) {
            let path = path.join("/");
            let facts = |tree: &Tree| {
                (tree.exists(&path), tree.is_link(&path), tree.is_dir(&path), tree.text(&path), tree.names(&path))
            };
            assert_eq!(facts(&listed), facts(&copy), "{path}");
        }
        assert_eq!((listed.files(), listed.broken_links()), (copy.files(), copy.broken_links()));
        assert_eq!((listed.text("ab/../up").as_deref(), listed.broken_links().len()), (Some("flat"), 4));
    }

    #[test]
    fn a_content_that_cannot_be_read_is_reported() {
        let tree = tree(&[("kept", "text"), ("gone", "lost")]);
        assert_eq!((tree.text("kept").is_some(), tree.text("never"), tree.read_error()), (true, None, None));
        assert_eq!((tree.text("gone"), tree.read_error()), (None, Some("it is lost")));
    }
}
