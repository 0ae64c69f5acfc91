//! Asks the finders, and makes one list of what they say, with ids that last from round to round.

use breaker_change::{Finder, OpinionText, is_private, is_source};
use breaker_judge::{AttributedText, Opinion};
use breaker_models::ModelChain;
use breaker_personas::ReviewPrompt;
use breaker_runners::excerpt;
use camino::Utf8PathBuf;
use futures_util::future::join_all;
use itertools::Itertools;
use serde_json::json;

use super::Consultation;
use super::private_copy::CopyView;
use crate::exit::Fatal;
use crate::findings::GapKind;
use crate::record::{FinderSubmission, Round, RoundEvent};
use crate::terminal::some_of;
use crate::{patch, progress};

impl Consultation {
    /// Returns whether every finder has answered.
    pub(super) async fn find(&mut self, view: &CopyView) -> Result<bool, Fatal> {
        let (parts, too_large, unread) = self.review_prompt_builder(view).parts();
        let withheld = view.prompt_builder.iter().flat_map(|prompt_builder| &prompt_builder.withheld);
        let withheld = withheld.filter(|path| view.documents.iter().all(|plan| plan.name != **path)).collect_vec();
        self.note_unread(view, &unread, &withheld, parts.is_empty());
        if !self.gaps.is_empty() {
            return Ok(false);
        } else if parts.is_empty() && self.rounds_journal().rounds.len() == 1 {
            self.has_nothing_to_review = true;
            return Ok(false);
        }
        let mut notes = self.ask_finders(&parts, view).await?;
        if !self.gaps.is_empty() {
            return Ok(false);
        }
        let cut = parts.iter().flat_map(|part| part.cut.clone()).unique().collect();
        let withheld = withheld.into_iter().cloned().chain(view.file_lookup.withheld.take()).unique().map(String::from);
        let (private, withheld) = withheld.partition(|path| is_private(path.as_ref()));
        for (names, why) in [
            (too_large, "Not read, for lack of room"),
            (cut, "Not read whole"),
            (withheld, "Withheld, as possible secrets"),
            (private, "Withheld until you `git add` them, since they are not source"),
        ] {
            notes.extend((!Vec::is_empty(&names)).then(|| format!("{why}: {}", names.join(", "))));
        }
        self.minute(RoundEvent::Noted { notes })?;
        self.minute(RoundEvent::OpinionsChanged { opinions: self.merged() })?;
        Ok(true)
    }

    /// A review that passes over some of the code must not approve it. `is_all` says that nothing else has changed.
    fn note_unread(&mut self, view: &CopyView, too_large: &[String], withheld: &[&Utf8PathBuf], is_all: bool) {
        if !too_large.is_empty() {
            self.gaps.push(format!(
                "no model saw {}, for lack of room. Try a larger --context, or review one path at a time",
                some_of(too_large)
            ));
        }
        let Some(review) = &view.review else { return };
        let matters = |path: &&&Utf8PathBuf| is_all || is_source(path) || review.scope.critical.contains(**path);
        let (private, secret): (Vec<_>, Vec<&&Utf8PathBuf>) =
            withheld.iter().filter(matters).partition(|path| is_private(path));
        for (paths, why) in [
            (secret, "as possible secrets"),
            (private, "as untracked files that are not source. Stage them with `git add`"),
        ] {
            self.gaps.extend((!paths.is_empty()).then(|| format!("no model saw {}, {why}", some_of(paths))));
        }
        let omissions = &review.scope.omissions;
        let unread = review.gaps.iter().chain(&omissions.gaps).filter(|gap| gap.kind == GapKind::Unread);
        self.gaps.extend(unread.map(|gap| gap.cause.clone()));
        self.notes.extend(omissions.notes.iter().cloned());
    }

    /// Returns notes on an outside finder that was skipped.
    async fn ask_finders(&mut self, parts: &[ReviewPrompt], view: &CopyView) -> Result<Vec<String>, Fatal> {
        let own = if self.request.method.panel { &Finder::PANEL[..] } else { &[Finder::General] };
        let outside = self
            .settings()
            .outside
            .iter()
            .map(|model| (Finder::Outside, ModelChain { models: vec![model.clone()], last_resort: None }));
        let finders = own.iter().map(|finder| (*finder, self.settings().reviewers())).chain(outside).collect_vec();
        let is_answered = |part: usize, finder: Finder| {
            self.round().submissions.iter().any(|done| (done.part, done.finder) == (part, finder))
        };
        let open = (0..parts.len())
            .cartesian_product(&finders)
            .filter(|(part, (finder, _))| !is_answered(*part, *finder))
            .collect_vec();
        let (number, past) = (self.rounds_journal().rounds.len(), self.past());
        progress::step(format!("round {number}: asking {}", finders.iter().map(|(finder, _)| finder).join(", ")));
        let ask = async |(part, (finder, chain)): &(usize, &(Finder, ModelChain))| {
            self.consult(chain, &parts[*part].find(*finder, past.as_ref()), &view.file_lookup).await
        };
        let (answers, mut notes) = (join_all(open.iter().map(ask)).await, Vec::new());
        for ((part, &(finder, _)), answer) in open.into_iter().zip(answers) {
            match answer {
                Ok(remarks) => {
                    self.record.save(
                        format!("rounds/{number}/{finder}-{}.json", part + 1),
                        &format!("{:#}\n", json!(remarks)),
                    )?;
                    self.minute(RoundEvent::Found(FinderSubmission { finder, part, remarks }))?;
                }
                Err(failure) if finder == Finder::Outside && !failure.is_pending() => {
                    notes.push(format!("The outside finder was skipped: {failure}"))
                }
                Err(failure) => self.note_unanswered("a finder gave no answer", &failure, "--reviewer"),
            }
        }
        Ok(notes)
    }

    /// No back end keeps a conversation for us, so a reviewer remembers by being told.
    fn past(&self) -> Option<(String, String)> {
        let [.., previous, current] = &self.rounds_journal().rounds[..] else { return None };
        let edits = excerpt(&self.patch(&previous.files, &current.files), self.context.extra_bytes() / 2);
        self.request.method.remembers().then(|| (self.history(), edits))
    }

    /// What was said and done in each round that has a score.
    pub(super) fn history(&self) -> String {
        let opinion = |opinion: &Opinion| {
            let against = opinion.votes.iter().filter(|vote| !vote.answer.valid).map(|vote| &vote.answer.reason);
            let OpinionText { title, file, line, severity, .. } = &opinion.text;
            json!({"id": opinion.id, "title": title, "file": file, "line": line, "severity": severity, "standing": opinion.standing, "against": against.collect_vec()})
        };
        let round = |round: &Round| {
            let defects = round.findings.iter().filter(|finding| finding.is_defect());
            let done = round
                .attempts
                .iter()
                .map(|done| json!({"id": done.id, "outcome": done.outcome, "reason": done.reason.lines().next()}));
            Some(json!({
                "score": round.score.as_ref()?,
                "proven_defects": defects.map(|finding| json!({"id": finding.id, "title": finding.title})).collect_vec(),
                "opinions": round.opinions().iter().map(opinion).collect_vec(),
                "done": done.collect_vec(),
            }))
        };
        excerpt(&self.rounds_journal().rounds.iter().filter_map(round).join("\n"), self.context.extra_bytes())
    }

    fn merged(&self) -> Vec<Opinion> {
        let submissions =
            self.round().submissions.iter().sorted_by_key(|submission| (submission.finder, submission.part));
        let attributed = |by, text: &OpinionText| {
            let file = text.file.as_deref().map(|file| file.trim_start_matches("./").to_owned());
            AttributedText { by, text: OpinionText { file, ..text.clone() } }
        };
        let texts =
            submissions.flat_map(|answer| answer.remarks.opinions.iter().map(|text| attributed(answer.finder, text)));
        let mut opinions = Opinion::merge(texts.collect(), !self.request.method.no_vote);
        let mut earlier = self.earlier_opinions();
        let mut last =
            earlier.iter().filter_map(|old| old.id.strip_prefix('O')?.parse::<u64>().ok()).max().unwrap_or(0);
        let unfixed = self.unfixed(&earlier);
        let all_earlier = earlier.clone();
        for opinion in &mut opinions {
            opinion.recurring = all_earlier.iter().any(|old| old.text.overlaps(&opinion.text));
            opinion.id = match earlier.iter().position(|old| old.text.overlaps(&opinion.text)) {
                Some(position) => earlier.remove(position).id,
                None => {
                    last += 1;
                    format!("O{last}")
                }
            };
        }
        // Neither a reviewer's silence nor a milder remark on the same lines closes what nobody has fixed.
        for old in unfixed {
            if !opinions.iter().any(|new| old.text.overlaps(&new.text) && new.text.severity >= old.text.severity) {
                opinions.retain(|new| !old.text.overlaps(&new.text));
                opinions.push(Opinion { recurring: true, ..old });
            }
        }
        opinions
    }

    /// The latest under each id, at the lines that it has now.
    fn earlier_opinions(&self) -> Vec<Opinion> {
        let (current, earlier) = self.rounds_journal().rounds.split_last().expect("there is a round");
        let followed = |round: &Round, old: &Opinion| {
            let mut old = old.clone();
            if let Some((file, lines)) = old.text.file.as_deref().zip(old.text.lines())
                && let [Ok(Some(then)), Ok(Some(now))] =
                    [round, current].map(|round| self.text_in(&round.files, file.into()))
            {
                let lines = patch::follow(&lines, &then, &now);
                (old.text.line, old.text.end_line) = (Some(*lines.start()), Some(*lines.end()));
            }
            old
        };
        let all = earlier.iter().rev().flat_map(|round| round.opinions().iter().map(move |old| (round, old)));
        all.unique_by(|(_, old)| &old.id).map(|(round, old)| followed(round, old)).collect()
    }

    fn unfixed(&self, earlier: &[Opinion]) -> Vec<Opinion> {
        let [.., previous, _] = &self.rounds_journal().rounds[..] else { return Vec::new() };
        let is_unfixed = |old: &&Opinion| {
            previous.attempts.iter().rfind(|done| done.id == old.id).is_some_and(|done| done.outcome.leaves_it_open())
        };
        earlier.iter().filter(is_unfixed).filter(|_| !previous.is_inherited).cloned().collect()
    }
}
