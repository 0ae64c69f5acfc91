//! Compares what a variant did on the two sides, and says what a test of a difference can assert.

use std::collections::BTreeSet;

use itertools::Itertools;
use regex::regex;

use super::variant::{MAX_LOOKS, Variant, VariantRun, VariantRuns};
use crate::engine::comparison::{Comparison, Mismatch, compare};
use crate::engine::context::Conventions;
use crate::engine::difference::DifferenceKind;
use crate::engine::observation::{Content, Observation, WHOLE, through};
use crate::engine::value::{MARKUP, Type, Value};
use crate::variations::code::syntax::{Expectation, MORE_ROWS, VARIANT_WORD};

/// Base must be this many times quicker than the limit for a hang on head to mean something.
const HANG_MARGIN: u64 = 5;
/// An edit that adds rows adds five. One query for each is then well over what chance adds.
const MIN_ADDED_QUERIES: usize = 4;
/// What lies further from a value that a test looks into is the inner working of some other object.
const MAX_FIELDS_AWAY: usize = 2;

pub(crate) struct VariantComparer<'a> {
    pub conventions: &'static Conventions,
    /// The markers of the functions that only head has.
    pub added_functions: BTreeSet<usize>,
    /// The versions that the project declares for itself on base and on head, where they differ.
    pub versions: &'a [(String, String)],
    /// Is given the number of a variant's check, and a position among its subjects.
    pub subject: &'a dyn Fn(&Variant, usize, usize) -> SubjectFacts,
}

#[derive(Default)]
pub(crate) struct SubjectFacts {
    pub code: String,
    pub is_surrounding: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct VariantDifference {
    pub kind: DifferenceKind,
    /// The check that shows it. Where head ends early, that is the one which it did not get to.
    pub check: Option<usize>,
    pub demand: Demand,
    /// Whether it lies beside what the test looks at.
    pub is_surrounding: bool,
    /// Only the part that differs.
    pub base: Observation,
    pub head: Observation,
}

/// What holds on base and not on head.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Demand {
    Value(Expectation),
    /// The check's attempt raises.
    Refusal,
    /// The test gets past the check.
    Completion,
}

/// One variant's runs, and its seed's.
#[derive(Clone, Copy)]
pub(crate) struct ComparedRuns<'a> {
    pub variant: &'a Variant,
    pub base: &'a VariantRun,
    pub head: &'a VariantRun,
    pub seed: &'a VariantRuns,
}

impl VariantComparer<'_> {
    /// The gravest. An input on which base does not finish is not legal, and only a reply's status counts then.
    pub(crate) fn difference(&self, runs: ComparedRuns) -> Option<VariantDifference> {
        let mut found = Vec::new();
        for ((check, base), (_, head)) in aligned_looks(runs.base, runs.head) {
            let subjects = base.iter().zip(head).enumerate();
            found.extend(
                subjects.filter_map(|(subject, (base, head))| self.in_subject(runs, (*check, subject), base, head)),
            );
        }
        // A difference in a value says more than an error that it leads to in the test.
        found.extend(self.in_ending(runs).filter(|it| it.kind <= DifferenceKind::Crashes || found.is_empty()));
        let is_of_a_status = |it: &VariantDifference| {
            it.kind == DifferenceKind::GrantsAccess
                || it.kind == DifferenceKind::Crashes && it.demand != Demand::Completion
        };
        found.retain(|it| (runs.base.end.is_none() || is_of_a_status(it)) && !format!("{it:?}").contains(VARIANT_WORD));
        found.into_iter().min_by_key(|difference| (difference.kind, difference.is_surrounding))
    }

    /// Whether the sides agreed in something that could be compared, and differed in nothing.
    pub(crate) fn is_alike(&self, base: &VariantRun, head: &VariantRun) -> bool {
        let subjects = base.looks.iter().zip(&head.looks).flat_map(|(base, head)| base.1.iter().zip(&head.1));
        let comparisons = subjects.map(|(base, head)| compare(self.conventions, base, head)).collect_vec();
        base.end.is_none()
            && head.end.is_none()
            && base.looks.iter().map(|look| look.0).eq(head.looks.iter().map(|look| look.0))
            && comparisons.contains(&Comparison::Same)
            && !comparisons.iter().any(|comparison| matches!(comparison, Comparison::Different(_)))
    }

    fn in_ending(&self, ComparedRuns { variant, base, head, .. }: ComparedRuns) -> Option<VariantDifference> {
        let end = head.end.as_ref().filter(|_| base.end.is_none())?;
        let kind = match end {
            Observation::Hang | Observation::Stuck if base.micros * HANG_MARGIN > variant.millis * 1000 => return None,
            Observation::Hang | Observation::Stuck => DifferenceKind::Hangs,
            _ if head.has_ended_in_test || self.conventions.is_a_refusal(end) => DifferenceKind::Rejects,
            _ => DifferenceKind::Crashes,
        };
        // A process that ended could not say how far it got.
        let check = base.looks.get(head.looks.len()).filter(|_| head.micros > 0).map(|(check, _)| *check);
        let finished = Observation::Value { ty: String::new(), content: Content::Opaque };
        Some(VariantDifference {
            kind,
            check,
            demand: Demand::Completion,
            is_surrounding: false,
            base: finished,
            head: end.clone(),
        })
    }

    fn in_subject(
        &self,
        runs: ComparedRuns,
        place @ (check, subject): (usize, usize),
        base: &Observation,
        head: &Observation,
    ) -> Option<VariantDifference> {
        use Observation::{Raised, Refused, Value};
        let is_uniform =
            || runs.base.looks.len() < MAX_LOOKS && seen_at(runs.base, place).map(std::mem::discriminant).all_equal();
        let found = |kind, demand| {
            is_uniform().then(|| VariantDifference {
                kind,
                check: Some(check),
                demand,
                is_surrounding: false,
                base: base.clone(),
                head: head.clone(),
            })
        };
        let null = |is_equal| {
            let literal = self.conventions.nulls[0].to_owned();
            Demand::Value(Expectation { subject, view: WHOLE.to_owned(), ty: String::new(), literal, is_equal })
        };
        match (base, head) {
            // Any other error than the one that the test expects shows only that the input is not legal.
            (Raised { error, .. }, _)
                if !seen_at(&runs.seed.base, place)
                    .any(|it| matches!(it, Raised { error: usual, .. } if usual == error)) =>
            {
                None
            }
            (Raised { .. }, Value { .. }) => found(DifferenceKind::AcceptsMore, Demand::Refusal),
            (Raised { .. }, Raised { .. })
                if self.conventions.is_a_refusal(base) && !self.conventions.is_a_refusal(head) =>
            {
                found(DifferenceKind::Crashes, Demand::Refusal)
            }
            (Value { .. }, Raised { .. }) if self.conventions.is_a_refusal(head) => {
                found(DifferenceKind::Rejects, Demand::Completion)
            }
            (Value { .. }, Raised { .. }) => found(DifferenceKind::Crashes, Demand::Completion),
            (Value { .. }, Refused) if self.conventions.is_null(base) => found(DifferenceKind::Rejects, null(true)),
            (Refused, Value { .. }) if self.conventions.is_null(head) => {
                found(DifferenceKind::AcceptsMore, null(false))
            }
            (Observation::Queries { layer, .. }, _) => {
                let adds_rows = runs.variant.code.contains(MORE_ROWS);
                let literal = most_queries(runs, place).filter(|_| adds_rows)?.to_string();
                let expectation =
                    Expectation { subject, view: WHOLE.to_owned(), ty: layer.clone(), literal, is_equal: true };
                found(DifferenceKind::QueriesEachRow, Demand::Value(expectation))
            }
            (Value { ty, .. }, Value { ty: other, .. }) => {
                let Comparison::Different(Some(mismatch)) = compare(self.conventions, base, head) else { return None };
                let SubjectFacts { code, is_surrounding } = (self.subject)(runs.variant, check, subject);
                let is_far = is_surrounding && mismatch.view.matches('.').count() > MAX_FIELDS_AWAY;
                let kind = self.kind_of(runs, &code, base, &mismatch).filter(|_| !is_far)?;
                let expectation = self.expectation(runs.base, place, ty, &mismatch, kind).filter(|_| is_uniform())?;
                let (base, head) = (
                    Value { ty: ty.clone(), content: mismatch.base },
                    Value { ty: other.clone(), content: mismatch.head },
                );
                Some(VariantDifference {
                    kind,
                    check: Some(check),
                    demand: Demand::Value(expectation),
                    is_surrounding,
                    base,
                    head,
                })
            }
            _ => None,
        }
    }

    /// `whole` is all of base's subject.
    fn kind_of(
        &self,
        runs: ComparedRuns,
        subject: &str,
        whole: &Observation,
        mismatch: &Mismatch,
    ) -> Option<DifferenceKind> {
        let [before, after] = [&mismatch.base, &mismatch.head].map(|content| content.text().unwrap_or_default());
        let status = |text: &str| text.parse::<u16>().ok().filter(|status| (100..600).contains(status));
        let is_a_status = || {
            let code = through(&mismatch.view, subject);
            regex!(r"(?i)(status_?(code)?|\.code)(\(\))?$").is_match(&code)
        };
        let is_of_a_reply = || format!("{whole:?}").contains("{0}.status");
        let appears =
            |sign: &regex::Regex| sign.is_match(after) && !sign.is_match(before) && !sign.is_match(&runs.variant.code);
        Some(match status(before).zip(status(after)).filter(|_| is_a_status()) {
            Some((500.., _)) => return None,
            Some((_, 500..)) => DifferenceKind::Crashes,
            // A route that is new was not found before.
            Some((404 | 405, _)) if !self.added_functions.is_disjoint(&runs.head.entered) => return None,
            Some((401 | 403 | 404, 200..300)) => DifferenceKind::GrantsAccess,
            Some((300..400, 200..300)) if regex!(r"(?i)log_?in|sign_?in").is_match(&format!("{whole:?}")) => {
                DifferenceKind::GrantsAccess
            }
            Some((400.., ..400)) => DifferenceKind::AcceptsMore,
            Some((..400, 400..)) => DifferenceKind::Rejects,
            // A stack trace moves with any edit.
            _ if regex!(r"\.(py|rs|go|[cm]?[jt]sx?)(\W*, line |:)\d").is_match(&format!("{whole:?}")) => return None,
            _ if self.versions.iter().any(|(old, new)| before.contains(old) && before.replace(old, new) == after) => {
                return None;
            }
            _ if appears(regex!(r"(?i)password|secret|token|api_?key")) && is_of_a_reply() => {
                DifferenceKind::LeaksSecret
            }
            _ if runs.variant.code.contains(MARKUP)
                && after.contains(MARKUP)
                && before.contains("&lt;")
                && !before.contains(MARKUP) =>
            {
                DifferenceKind::StopsEscaping
            }
            _ => DifferenceKind::ReturnsOther,
        })
    }

    /// A check in a loop or a helper is passed many times, and what it asserts must hold on base each time.
    fn expectation(
        &self,
        base: &VariantRun,
        place: (usize, usize),
        ty: &str,
        mismatch: &Mismatch,
        kind: DifferenceKind,
    ) -> Option<Expectation> {
        let parts: Vec<_> = seen_at(base, place).map(|seen| part_at(seen, &mismatch.view)).collect::<Option<_>>()?;
        let is_equal = parts.iter().all_equal() && mismatch.base.text().is_some() && kind != DifferenceKind::Crashes;
        let is_other = |part: &&Content| **part != mismatch.head && !matches!(part, Content::Noisy { .. });
        let (view, literal) = match if is_equal { &mismatch.base } else { &mismatch.head } {
            _ if !is_equal && !parts.iter().all(is_other) => return None,
            Content::Plain(literal) => (mismatch.view.clone(), literal.clone()),
            Content::Shown(view, text) => {
                (through(view, &mismatch.view), (self.conventions.literal)(&Value::text(text), &Type::Any))
            }
            _ => return None,
        };
        Some(Expectation { subject: place.1, view, ty: ty.to_owned(), literal, is_equal })
    }
}

/// A limit that base keeps and head does not, if the edit added far more queries on head than on base.
fn most_queries(ComparedRuns { base, head, seed, .. }: ComparedRuns, place: (usize, usize)) -> Option<usize> {
    let count = |run| match seen_at(run, place).exactly_one() {
        Ok(Observation::Queries { count, .. }) => Some(*count),
        _ => None,
    };
    // Head may make some more whatever the rows.
    let usual = count(base)? + count(&seed.head)?.saturating_sub(count(&seed.base)?);
    (count(head)? >= usual + MIN_ADDED_QUERIES).then_some(usual + 1)
}

type Look = (usize, Vec<Observation>);

/// For as long as both sides pass the same checks. What follows an error on base means nothing.
fn aligned_looks<'a>(base: &'a VariantRun, head: &'a VariantRun) -> impl Iterator<Item = (&'a Look, &'a Look)> {
    let aligned = base.looks.iter().zip(&head.looks).take_while(|(base, head)| base.0 == head.0);
    aligned.take_while_inclusive(|(base, _)| !base.1.contains(&Observation::Refused))
}

fn seen_at(run: &VariantRun, (check, subject): (usize, usize)) -> impl Iterator<Item = &Observation> {
    run.looks.iter().filter(move |look| look.0 == check).filter_map(move |look| look.1.get(subject))
}

fn part_at<'a>(seen: &'a Observation, wanted: &str) -> Option<&'a Content> {
    let Observation::Value { content, .. } = seen else { return None };
    let mut pending = vec![(WHOLE.to_owned(), content)];
    while let Some((view, content)) = pending.pop() {
        match content {
            _ if view == wanted => return Some(content),
            Content::Parts(_, parts) => pending.extend(parts.iter().map(|(inner, part)| (through(inner, &view), part))),
            _ => {}
        }
    }
    None
}
