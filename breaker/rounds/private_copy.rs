//! The private copy: its text, its patches, and the view of it that models are given.

use std::cell::RefCell;
use std::rc::Rc;

use breaker_change::Document;
use breaker_personas::{ContextWindow, FileLookup, ReviewPromptBuilder};
use breaker_runners::{Folder, Tree, decode};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::exit::Fatal;
use crate::git::{FileEdits, Repository};
use crate::patch;
use crate::record::{NamedFile, RecordHeader, RoundsRequest};
use crate::review::{TreeReview, TreeTestRuns};
use crate::scratch::{ScratchFolder, no_room};
use crate::settings::Settings;
use crate::target::Snapshot;

/// One state of the copy, laid out to be read.
pub(super) struct CopyView {
    /// `None` where documents are reviewed.
    pub review: Option<TreeReview>,
    pub documents: Vec<Document>,
    pub file_lookup: FileLookup,
    _scratch: ScratchFolder,
}

/// A file's exact text when the run started, or `None` if there was none. `Err` says why it cannot be edited.
pub(crate) fn original(
    request: &RoundsRequest,
    repository: Option<&Repository>,
    snapshot: &Snapshot,
    path: &Utf8Path,
) -> Result<Option<String>, String> {
    match repository.filter(|_| request.mode.is_about_code()) {
        Some(repository) => {
            let text = repository.bytes(&snapshot.head, path.as_str()).map(String::from_utf8);
            text.transpose().map_err(|_| format!("{path} is not UTF-8 text"))
        }
        None => Ok(request.named_files.iter().find(|file| file.name == path).map(|file| file.text.clone())),
    }
}

/// The code or the documents that a fixer edits. A state of it is the `FileEdits` since the run started.
pub(super) struct PrivateCopy {
    pub request: RoundsRequest,
    /// `None` for documents that lie in none.
    pub repository: Option<Repository>,
    pub header: RecordHeader,
    pub settings: Settings,
    pub context: ContextWindow,
    /// What tests did on each state. One fix's afterwards is the next one's before.
    pub known_runs: RefCell<Vec<(FileEdits, Rc<TreeTestRuns>)>>,
}

impl PrivateCopy {
    pub(super) fn text_in(&self, files: &FileEdits, path: &Utf8Path) -> Result<Option<String>, String> {
        let at_start = || original(&self.request, self.repository.as_ref(), &self.header.snapshot, path);
        files.get(path).cloned().map_or_else(at_start, Ok)
    }

    /// From one state of the copy to another.
    pub(crate) fn patch(&self, from: &FileEdits, to: &FileEdits) -> String {
        let of_file = |path: &Utf8PathBuf| {
            let [old, new] = [from, to].map(|files| self.text_in(files, path).unwrap_or_default());
            patch::of_file(path, old.as_deref(), new.as_deref())
        };
        from.keys().merge(to.keys()).dedup().map(of_file).collect()
    }

    pub(super) fn view(&self, files: &FileEdits) -> Result<CopyView, Fatal> {
        self.view_with_record_in(files, None)
    }

    pub(super) fn view_with_record_in(&self, files: &FileEdits, dir: Option<Utf8PathBuf>) -> Result<CopyView, Fatal> {
        let (scratch, header) = (ScratchFolder::new()?, &self.header);
        let current = |file: &NamedFile| {
            let edited = files.get(&file.name).filter(|_| !self.request.mode.is_about_code());
            Some(Document {
                name: file.name.to_string(),
                text: decode(edited.map_or(Some(&file.text), Option::as_ref)?.as_bytes()),
            })
        };
        let documents = self.request.named_files.iter().filter_map(current).collect_vec();
        let quotable = [documents.clone(), header.intent.documents()].concat();
        let review = match &self.repository {
            Some(repository) if self.request.mode.is_about_code() => {
                let tree = repository.with_files(&header.snapshot.head, files)?;
                let dir = dir.unwrap_or(scratch.path().join("record").to_string_lossy().as_ref().into());
                Some(TreeReview::open(repository, header, &tree, self.settings.for_proofs(), &dir)?)
            }
            _ => None,
        };
        let file_lookup = match &review {
            Some(review) => FileLookup::new(review.change.head.clone(), review.change.base.clone(), quotable),
            None => {
                let tree = match &self.repository {
                    Some(repository) => repository.files(&header.snapshot.head)?.0,
                    None => Tree::clone(&*Folder::create(scratch.path()).map_err(no_room)?),
                };
                FileLookup::new(tree.clone(), tree, quotable)
            }
        };
        Ok(CopyView { review, documents, file_lookup, _scratch: scratch })
    }

    pub(super) fn review_prompt_builder<'a>(&'a self, view: &'a CopyView) -> ReviewPromptBuilder<'a> {
        ReviewPromptBuilder {
            mode: self.request.mode,
            prompt_builder: view.review.as_ref().map(|review| review.change.prompt_builder()),
            documents: &view.documents,
            conventions: &self.request.conventions,
            why: self.header.intent.why.as_deref(),
            specs: &self.header.intent.specs,
            focus: self.settings.focus.as_deref(),
            context: self.context,
        }
    }
}
