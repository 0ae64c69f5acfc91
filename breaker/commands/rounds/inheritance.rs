//! `--after` and `--from`: what a run takes over from an earlier one.

use breaker_change::looks_secret;
use breaker_personas::ReviewMode;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::{RoundsStart, here};
use crate::exit::{Fatal, usage};
use crate::record::{Record, RecordHeader, ReviewSubject, Round, RoundOptions, RoundsRequest, StopReason};
use crate::report::Report;
use crate::rounds::{original, stop_after};
use crate::settings::Settings;

impl RoundsStart {
    pub(super) async fn after(
        run: &Utf8Path,
        subject: ReviewSubject,
        method: &RoundOptions,
        settings: Settings,
    ) -> Result<Self, Fatal> {
        let earlier = Record::open(&Record::find(run)?)?;
        let Some(request) =
            earlier.header.rounds.as_ref().filter(|request| request.mode != ReviewMode::Ask && earlier.made_here)
        else {
            usage!("--after takes a run of `breaker review` or `breaker fix` that was made here, and {run} is not one")
        };
        let method = method.over(&request.method);
        // One that is incomplete is replaced.
        let rounds = earlier.journal.rounds.all.iter().filter(|round| round.score.is_some()).cloned().collect_vec();
        let is_inherited = |id: &String| rounds.iter().flat_map(|round| &round.findings).any(|old| old.id == *id);
        let mut findings = earlier.journal.rounds.all.iter().flat_map(|round| &round.findings);
        // Replacing its round would forget a verified failure.
        if findings.any(|finding| (finding.awaits_judge() || finding.is_defect()) && !is_inherited(&finding.id)) {
            usage!("{run} has a verified failure in an incomplete round; `{}` finishes it", earlier.resume_command());
        }
        if let Some(stop @ (StopReason::Tripped | StopReason::Cap)) = stop_after(&rounds, &method, earlier.fail_on()) {
            usage!(
                "{run} has stopped ({stop}). Start a new review, or first run `{} --then continue`",
                earlier.resume_command()
            );
        }
        let (mut same, snapshot) = (request.subject.clone(), &earlier.header.snapshot);
        same.change.why = subject.change.why.clone().or(same.change.why);
        same.change.spec.extend(subject.change.spec.iter().map(|spec| subject.dir.join(spec)));
        if same.change.target.as_ref().is_none_or(|target| same.dir.join(target).exists())
            && request.mode.is_about_code()
        {
            // The work may have been committed since, even to the default branch.
            (same.change.base, same.change.uncommitted) = (Some(snapshot.base.clone()), false);
        }
        let settings = settings.over(Settings { apply: false, ..earlier.safe_settings() });
        let mut start =
            Self::of_subject(if subject.names_nothing() { same } else { subject }, method, settings).await?;
        if start.request.mode.is_about_code() != request.mode.is_about_code() {
            usage!(
                "{run} reviewed in {} mode, and this would be {}; start a new review",
                request.mode,
                start.request.mode
            );
        }
        start.rounds = rounds.iter().map(|round| start.inherit(round, &earlier)).try_collect()?;
        Ok(start)
    }

    pub(super) async fn from_open_items(
        earlier: &Record,
        method: &RoundOptions,
        settings: Settings,
    ) -> Result<Self, Fatal> {
        let settings = settings.over(Settings { apply: false, ..earlier.safe_settings() });
        let repository = earlier.repository_if_any().await?;
        let RecordHeader { repository: root, snapshot, intent, config, rounds: request, .. } = earlier.header.clone();
        let root = repository.as_ref().map_or(root, |repository| repository.root.clone());
        let (header, fail_on) =
            (RecordHeader::new(root, snapshot, intent, config), settings.fail_on.unwrap_or(earlier.fail_on()));
        let (mut start, mut first) = match request {
            None => {
                let (subject, findings) =
                    (ReviewSubject { dir: here()?, ..Default::default() }, Report::saved_in(&earlier.dir)?.findings);
                (
                    Self::new(repository, header, subject, ReviewMode::Code, method.clone(), settings)?,
                    Round { findings, ..Default::default() },
                )
            }
            Some(_) if !earlier.journal.rounds.files().is_empty() => {
                usage!("{} has fixes of its own; go on with it by `{}`", earlier.dir, earlier.resume_command())
            }
            Some(request) if earlier.made_here => {
                let request = RoundsRequest { method: method.over(&request.method), ..request };
                let last = earlier.journal.rounds.standing_rounds().last().cloned().unwrap_or_default();
                let first =
                    Round { files: last.files, opinions: last.opinions, findings: last.findings, ..Default::default() };
                (Self { repository, header, request, settings, rounds: Vec::new() }, first)
            }
            Some(_) => usage!("{} is a copy; from a copy, only a plain run's true defects can be taken", earlier.dir),
        };
        first.opinions.get_or_insert_default().retain(|opinion| opinion.is_open(fail_on));
        if first.findings.iter().any(|finding| finding.awaits_judge() && !finding.accepted) {
            usage!(
                "{} has a verified failure that no Judge has seen; `{} --judge MODEL` comes first",
                earlier.dir,
                earlier.resume_command()
            );
        }
        first.findings.iter_mut().for_each(|finding| finding.apply_threshold(fail_on));
        first.findings.retain(|finding| finding.blocks);
        if first.opinions().is_empty() && first.findings.is_empty() {
            usage!("{} has no open opinion, and no defect that a Judge has confirmed", earlier.dir);
        }
        start.rounds = vec![Round { is_proved: true, ..first }];
        Ok(start)
    }

    /// An earlier run's round, with its copy told as a difference from this run's start.
    fn inherit(&self, round: &Round, earlier: &Record) -> Result<Round, Fatal> {
        let (then, repository) = (earlier.header.rounds.as_ref().unwrap_or(&self.request), self.repository.as_ref());
        let mut paths =
            self.request.named_files.iter().chain(&then.named_files).map(|file| file.name.clone()).collect_vec();
        if let Some(repository) = repository.filter(|_| self.request.mode.is_about_code()) {
            let differing = repository.diff(&earlier.header.snapshot.head, &self.header.snapshot.head, None)?;
            paths = differing.files.iter().flat_map(|file| file.paths().map(Into::into)).collect();
        }
        let at_its_start = |path: Utf8PathBuf| {
            let text = original(then, repository, &earlier.header.snapshot, &path).ok()?;
            let now = original(&self.request, repository, &self.header.snapshot, &path).ok()?;
            // The difference is shown to the reviewer.
            let is_secret = [&text, &now].iter().any(|text| looks_secret(&path, text.as_deref().unwrap_or_default()));
            let was_private = earlier.header.snapshot.uncommitted.private.contains(&path);
            (text != now && !is_secret && !was_private).then_some((path, text))
        };
        let files = paths.into_iter().filter_map(at_its_start).chain(round.files.clone()).collect();
        Ok(Round { files, is_inherited: true, ..round.clone() })
    }
}
