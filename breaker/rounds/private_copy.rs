//! The private copy: its text, its patches, and the view of it that models are given.

use std::rc::Rc;

use breaker_change::Document;
use breaker_personas::{ChangePromptBuilder, FileLookup, ReviewPromptBuilder};
use breaker_runners::{Folder, Tree};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::Consultation;
use crate::commands::document;
use crate::exit::{Fatal, usage};
use crate::git::{FileEdits, Repository};
use crate::patch;
use crate::record::{NamedFile, RoundsRequest};
use crate::review::Review;
use crate::scratch::{ScratchFolder, no_room};
use crate::target::Snapshot;

/// One state of the copy, laid out to be read.
pub(super) struct CopyView {
    /// `None` where documents are reviewed.
    pub review: Option<Review>,
    pub prompt_builder: Option<Rc<ChangePromptBuilder>>,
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

impl Consultation {
    pub(super) fn text_in(&self, files: &FileEdits, path: &Utf8Path) -> Result<Option<String>, String> {
        let at_start = || original(&self.request, self.repository.as_ref(), &self.record.header.snapshot, path);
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

    pub(super) fn save_patches(&self) -> Result<(), Fatal> {
        for (number, round) in (1..).zip(&self.rounds_journal().rounds).filter(|(_, round)| !round.is_inherited) {
            let mut files = round.files.clone();
            for attempt in round.attempts.iter().filter(|attempt| !attempt.files.is_empty()) {
                let before = files.clone();
                files.extend(attempt.files.clone());
                self.record.save(attempt.patch_name(number, &round.attempts), &self.patch(&before, &files))?;
            }
        }
        match self.patch(&FileEdits::new(), &self.rounds_journal().files()) {
            whole if whole.is_empty() && !self.request.method.fixes => Ok(()),
            whole => self.record.save("fix.patch", &whole).map(drop),
        }
    }

    /// Its proofs are a run of their own, inside this one's record.
    pub(super) fn desk_for_round(&self) -> Result<CopyView, Fatal> {
        let dir = self.record.dir.join(format!("rounds/{}/proofs", self.rounds_journal().rounds.len()));
        if dir.ancestors().take(3).any(Utf8Path::is_symlink) {
            usage!("{dir} is behind a link, which no run record holds");
        }
        self.desk_in(&self.round().files, self.request.method.prove.then_some(dir))
    }

    pub(super) fn view(&self, files: &FileEdits) -> Result<CopyView, Fatal> {
        self.desk_in(files, None)
    }

    fn desk_in(&self, files: &FileEdits, dir: Option<Utf8PathBuf>) -> Result<CopyView, Fatal> {
        let (scratch, header) = (ScratchFolder::new()?, &self.record.header);
        let current = |file: &NamedFile| {
            let edited = files.get(&file.name).filter(|_| !self.request.mode.is_about_code());
            Some(document(&file.name, edited.map_or(Some(&file.text), Option::as_ref)?))
        };
        let documents = self.request.named_files.iter().filter_map(current).collect_vec();
        let quotable = [documents.clone(), header.intent.documents()].concat();
        let review = match &self.repository {
            Some(repository) if self.request.mode.is_about_code() => {
                let tree = repository.with_files(&header.snapshot.head, files)?;
                let dir = dir.unwrap_or(scratch.path().join("record").to_string_lossy().as_ref().into());
                Some(
                    Review::of_tree(repository, header, &tree, self.settings().for_proofs(), &dir)?
                        .using(&self.model_client),
                )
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
        Ok(CopyView {
            prompt_builder: review.as_ref().map(Review::prompt_builder),
            review,
            documents,
            file_lookup,
            _scratch: scratch,
        })
    }

    pub(super) fn review_prompt_builder<'a>(&'a self, view: &'a CopyView) -> ReviewPromptBuilder<'a> {
        ReviewPromptBuilder {
            mode: self.request.mode,
            prompt_builder: view.prompt_builder.as_deref(),
            documents: &view.documents,
            conventions: &self.request.conventions,
            why: self.record.header.intent.why.as_deref(),
            specs: &self.record.header.intent.specs,
            focus: self.settings().focus.as_deref(),
            context: self.context,
        }
    }
}
