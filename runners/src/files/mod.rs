//! Reads and writes files safely: a side's tree, its working copy, the cache, and what a path says of a file.

pub(crate) mod cache;
mod checkout;
mod names;
mod paths;
mod stamps;
mod tree;
pub(crate) mod workflows;

pub(crate) use self::cache::CachedPaths;
pub use self::cache::{Cache, CacheSection};
pub(crate) use self::checkout::{Checkout, Layer};
pub(crate) use self::names::is_test_path_in;
pub use self::names::{Language, is_test_path, is_test_setup};
pub use self::paths::RepoPath;
pub(crate) use self::paths::{dot_relative, files_in, nearest, relative};
pub(crate) use self::stamps::FolderStamps;
pub(crate) use self::tree::EntryKind;
pub use self::tree::folder::Folder;
#[cfg(test)]
pub(crate) use self::tree::folder::scratch_folder;
pub use self::tree::listing::{BlobReceiver, BlobStore, ListedFile};
pub use self::tree::{Tree, decode};
pub(crate) use self::workflows::CiJob;
