//! What every role is shown of the thing under review, split to fit a model's context.

use breaker_change::{Document, is_source};
use breaker_models::{BYTES_PER_TOKEN, render};
use breaker_runners::{excerpt, is_manifest_or_lock};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strum::Display;

use crate::change_prompt::{ChangePrompt, ChangePromptBuilder, Reader};
use crate::context::{ContextWindow, packed};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ReviewMode {
    Code,
    CodeVsPlan,
    Plan,
    Content,
    Ask,
}

/// What is the same for each part of a review.
pub struct ReviewPromptBuilder<'a> {
    pub mode: ReviewMode,
    /// `None` where there is no change, and the documents are what is reviewed.
    pub prompt_builder: Option<&'a ChangePromptBuilder>,
    /// The plan, or the files.
    pub documents: &'a [Document],
    pub conventions: &'a [Document],
    pub why: Option<&'a str>,
    pub specs: &'a [Document],
    pub focus: Option<&'a str>,
    pub context: ContextWindow,
}

/// One part, as it starts a prompt.
pub struct ReviewPrompt {
    pub text: String,
    pub(crate) mode: ReviewMode,
    /// What nobody was shown whole.
    pub cut: Vec<String>,
}

/// Some of a document's lines, numbered.
#[derive(Clone, Serialize)]
struct DocumentPage {
    name: String,
    first_line: u32,
    text: String,
    is_cut: bool,
}

impl ReviewMode {
    pub fn is_about_code(self) -> bool {
        matches!(self, Self::Code | Self::CodeVsPlan)
    }
}

impl ReviewPromptBuilder<'_> {
    /// Also names what is too large for any part, and then all that is under review and that no part shows whole.
    pub fn parts(&self) -> (Vec<ReviewPrompt>, Vec<String>, Vec<String>) {
        let Some(builder) = self.prompt_builder else {
            let parts = self.page_groups().iter().map(|group| self.prompt(None, group)).collect_vec();
            let unread = parts.iter().flat_map(|part| part.cut.clone()).unique().collect();
            return (parts, Vec::new(), unread);
        };
        let (mut parts, too_large) = builder.split(builder.units.iter(), self.room_for_code());
        let mut unread = builder.unseen_essentials(&parts, &too_large);
        if builder.units.is_empty() && self.mode == ReviewMode::CodeVsPlan {
            parts.push(Vec::new());
        }
        let parts = parts.iter().map(|part| {
            self.prompt(Some(&builder.showing(part, Reader::Reviewer, self.room_for_code())), &self.plan())
        });
        let parts = parts.collect_vec();
        // Nobody reads a lock file, and every large update of dependencies has one.
        unread.extend(too_large.iter().filter(|unit| !is_manifest_or_lock(&unit.path)).map(|unit| unit.name.clone()));
        let code = builder.change.files.iter().filter(|file| is_source(&file.path)).map(|file| file.path.to_string());
        let beside = code.chain(self.documents.iter().map(|plan| plan.name.clone()));
        unread.extend(beside.filter(|name| !parts.is_empty() && parts.iter().all(|part| part.cut.contains(name))));
        (parts, too_large.iter().map(|unit| unit.name.clone()).collect(), unread.into_iter().unique().collect())
    }

    /// The part that best shows this place.
    pub fn around(&self, file: Option<&str>, line: Option<u32>) -> ReviewPrompt {
        let Some(builder) = self.prompt_builder else {
            let page_groups = self.page_groups();
            let is_before =
                |page: &DocumentPage| Some(page.name.as_str()) == file && page.first_line <= line.unwrap_or(1).max(1);
            let group = page_groups.iter().rfind(|group| group.iter().any(is_before)).or(page_groups.first());
            return self.prompt(None, group.map_or(&[], Vec::as_slice));
        };
        let unit = file.and_then(|file| builder.unit_at(file, line));
        self.prompt(Some(&builder.around(unit.as_slice(), Reader::Reviewer, self.room_for_code())), &self.plan())
    }

    fn prompt(&self, change_prompt: Option<&ChangePrompt>, pages: &[DocumentPage]) -> ReviewPrompt {
        let is_whole = |document: &&Document| {
            let own = pages.iter().filter(|page| page.name == document.name);
            own.map(|page| page.text.lines().count()).sum::<usize>() == document.text.lines().count()
        };
        let elsewhere = self.documents.iter().filter(|document| !is_whole(document)).map(|document| &document.name);
        let room = self.bytes() / 10 / self.specs.len().max(1);
        let spec = |Document { name, text }: &Document| json!({"name": name, "text": excerpt(text, room)});
        let facts = json!({
            "mode": self.mode,
            "change": change_prompt.map(|shown| &shown.text),
            "why": self.why,
            "specs": self.specs.iter().map(spec).collect_vec(),
            "pages": pages,
            "elsewhere": elsewhere.clone().filter(|_| change_prompt.is_none()).collect_vec(),
            "conventions": self.conventions,
            "focus": self.focus,
        });
        // Beside code there is room for only the start of a plan.
        let cut = change_prompt.into_iter().flat_map(|shown| shown.cut.iter().chain(elsewhere.clone()));
        let cut = cut.chain(pages.iter().filter(|page| page.is_cut).map(|page| &page.name));
        let text = render(include_str!("../prompts/review.md"), facts);
        ReviewPrompt { text, mode: self.mode, cut: cut.cloned().collect() }
    }

    fn bytes(&self) -> usize {
        self.context.tokens * BYTES_PER_TOKEN
    }

    fn plan(&self) -> Vec<DocumentPage> {
        self.documents.iter().filter_map(|plan| pages(plan, self.bytes() / 5).into_iter().next()).collect()
    }

    fn room_for_code(&self) -> ContextWindow {
        let plan: usize = self.plan().iter().map(|page| page.text.len()).sum();
        let conventions: usize = self.conventions.iter().map(|convention| convention.text.len()).sum();
        ContextWindow { tokens: self.context.tokens.saturating_sub((plan + conventions) / BYTES_PER_TOKEN) }
    }

    /// The documents' pages, in piles that each fit a request.
    fn page_groups(&self) -> Vec<Vec<DocumentPage>> {
        let most = self.bytes() * 2 / 5;
        packed(self.documents.iter().flat_map(|document| pages(document, most)), most, |page| page.text.len())
    }
}

fn pages(document: &Document, max_bytes: usize) -> Vec<DocumentPage> {
    let mut pages = Vec::<DocumentPage>::new();
    for (number, line) in (1..).zip(document.text.lines()) {
        let whole = format!("{number} {line}");
        let shown = &whole[..whole.floor_char_boundary(max_bytes - 1)];
        if pages.last().is_none_or(|page| page.text.len() + shown.len() >= max_bytes) {
            pages.push(DocumentPage {
                name: document.name.clone(),
                first_line: number,
                text: String::new(),
                is_cut: false,
            });
        }
        let page = pages.last_mut().expect("one was just added");
        page.text.extend([shown, "\n"]);
        page.is_cut |= shown.len() < whole.len();
    }
    pages
}
