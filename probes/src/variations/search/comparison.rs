//! Compares what a variant did on the two sides, and says what a test of a difference can assert.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use regex::regex;

use super::replies::{as_status, harm_of_status, leak, names_a_status, only_gains_fields, status_of};
use super::variant::{MAX_LOOKS, Variant, VariantRun, VariantRuns};
use crate::engine::comparison::{Comparison, Mismatch, compare};
use crate::engine::context::Conventions;
use crate::engine::difference::DifferenceKind;
use crate::engine::observation::{Content, Observation, WHOLE, through};
use crate::engine::value::{MARKUP, Type, Value};
use crate::variations::code::syntax::{Expectation, MORE_ROWS, VARIANT_WORD};

/// Base must be this many times quicker than the limit for a hang on head to mean something.
const HANG_MARGIN: u64 = 5;
/// An edit that adds rows adds five. One call for each is then well over what chance adds.
const MIN_ADDED_CALLS: usize = 4;
/// What lies further from a value that a test looks into is the inner working of some other object.
const MAX_FIELDS_AWAY: usize = 2;

pub(crate) struct VariantComparer<'a> {
    pub conventions: &'static Conventions,
    /// The markers of the functions that only head has.
    pub added_functions: BTreeSet<usize>,
    /// Those of them that serve a route, each with a part of its path.
    pub new_routes: BTreeMap<usize, String>,
    /// The words that head's code looks for, and base's nowhere has.
    pub new_texts: &'a [String],
    /// The names that base's changed files have, and head's do not.
    pub lost_names: BTreeSet<String>,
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

impl VariantDifference {
    /// Whether the values differ only in ids, addresses, times and temporary files. Repeats will tell for sure.
    pub(crate) fn looks_random(&self) -> bool {
        let pattern =
            regex!(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12,}|/tmp/[\w/.-]+|\d\d:\d\d[\d:.]+");
        let [base, head] = [&self.base, &self.head].map(|seen| seen.text().map(|text| pattern.replace_all(text, "")));
        base.is_some() && base == head
    }
}

/// What holds on base and not on head.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Demand {
    Value(Expectation),
    /// The check's attempt raises.
    Refusal,
    /// The test gets past the check.
    Completion,
    /// No one assertion can say, as when a check is passed once less.
    Unwritable,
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
        let says_more = !found.is_empty() && runs.variant.read_back.is_none();
        let ending = self.in_ending(runs).filter(|it| it.kind <= DifferenceKind::Crashes || !says_more);
        found.extend(ending.clone());
        found.extend(self.in_number_of_looks(runs).filter(|_| found.is_empty()));
        let is_of_a_status = |it: &VariantDifference| {
            it.kind == DifferenceKind::GrantsAccess
                || it.kind == DifferenceKind::Crashes && it.demand != Demand::Completion
        };
        let names_the_variant = |it: &VariantDifference| {
            [&it.base, &it.head].iter().any(|seen| seen.is_value() && format!("{seen:?}").contains(VARIANT_WORD))
        };
        // To accept a word that the change brings in is what the change is for.
        let is_a_new_feature = |it: &VariantDifference| {
            let is_given = |text: &String| runs.variant.edits.iter().any(|edit| edit.contains(text));
            it.kind == DifferenceKind::AcceptsMore && self.new_texts.iter().any(is_given)
        };
        found.retain(|it| {
            (runs.base.end.is_none() || is_of_a_status(it) || Some(it) == ending.as_ref())
                && !names_the_variant(it)
                && !is_a_new_feature(it)
        });
        found.into_iter().min_by_key(|it| (it.demand == Demand::Unwritable, it.kind, it.is_surrounding))
    }

    /// Whether all that the test's checks are about could be compared. One part that agrees says nothing of the rest.
    pub(crate) fn has_compared_all(&self, variant: &Variant, base: &VariantRun, head: &VariantRun) -> bool {
        let uncompared = base.looks.iter().zip(&head.looks).flat_map(|((check, base), (_, head))| {
            let is_uncompared = |(base, head): (&Observation, _)| {
                !matches!(base, Observation::Calls { .. }) && compare(self.conventions, base, head) != Comparison::Same
            };
            base.iter().zip(head).positions(is_uncompared).map(|subject| (*check, subject)).collect_vec()
        });
        uncompared.unique().all(|(check, subject)| (self.subject)(variant, check, subject).is_surrounding)
    }

    /// Such as a callback that is called once less, or a loop over fewer results.
    fn in_number_of_looks(&self, ComparedRuns { base, head, .. }: ComparedRuns) -> Option<VariantDifference> {
        let is_whole = |run: &VariantRun| run.end.is_none() && run.looks.len() < MAX_LOOKS;
        let count = |run: &VariantRun, check: usize| run.looks.iter().filter(|look| look.0 == check).count();
        let mut checks = base.looks.iter().chain(&head.looks).map(|look| look.0).unique();
        let check = checks.find(|check| count(base, *check) != count(head, *check))?;
        // After a difference that is no news, such as in an error, the test may well go another way.
        let mut subjects = aligned_looks(base, head).flat_map(|(base, head)| base.1.iter().zip(&head.1));
        let has_parted = subjects.any(|(base, head)| !base.is_value() || !head.is_value());
        let [base_count, head_count] = [base, head].map(|run| Observation::plain("", count(run, check).to_string()));
        (is_whole(base) && is_whole(head) && !has_parted).then_some(VariantDifference {
            kind: DifferenceKind::ReturnsOther,
            check: Some(check),
            demand: Demand::Unwritable,
            is_surrounding: false,
            base: base_count,
            head: head_count,
        })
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
        let is_of_values = |(_, subjects): &&Look| subjects.iter().any(Observation::is_value);
        // A test may stumble over a reply that it did not expect. The project has answered by then, as head has not.
        let has_answered = base.has_ended_in_test
            && head.micros > 0
            && base.looks.iter().skip(head.looks.len()).find(is_of_values).is_some_and(has_a_status);
        let end = head.end.as_ref().filter(|_| base.end.is_none() || has_answered)?;
        let kind = match end {
            Observation::Hang | Observation::Stuck if base.micros * HANG_MARGIN > variant.time_limit_millis * 1000 => {
                return None;
            }
            Observation::Hang | Observation::Stuck => DifferenceKind::Hangs,
            _ if head.has_ended_in_server => DifferenceKind::Crashes,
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
            Some(VariantDifference {
                kind,
                check: Some(check),
                demand: if is_uniform() { demand } else { Demand::Unwritable },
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
            (Observation::Calls { callee, .. }, _) => {
                let adds_rows = runs.variant.code.contains(MORE_ROWS);
                let literal = most_calls(runs, place).filter(|_| adds_rows)?.to_string();
                let expectation =
                    Expectation { subject, view: WHOLE.to_owned(), ty: callee.clone(), literal, is_equal: true };
                let kind = if subject == 0 { DifferenceKind::QueriesEachRow } else { DifferenceKind::CallsOutEachRow };
                found(kind, Demand::Value(expectation))
            }
            (Value { ty, .. }, Value { ty: other, .. }) => {
                let Comparison::Different(Some(mismatch)) = compare(self.conventions, base, head) else { return None };
                let facts @ SubjectFacts { is_surrounding, .. } = (self.subject)(runs.variant, check, subject);
                let is_far = is_surrounding && mismatch.view.matches('.').count() > MAX_FIELDS_AWAY;
                let kind = self.kind_of(runs, facts, [base, head], &mismatch).filter(|_| !is_far)?;
                let demand = match self.expectation(runs.base, place, ty, &mismatch, kind).filter(|_| is_uniform()) {
                    Some(expectation) => Demand::Value(expectation),
                    None if !is_surrounding && mismatch.base.text().and(mismatch.head.text()).is_some() => {
                        Demand::Unwritable
                    }
                    None => return None,
                };
                let (base, head) = (
                    Value { ty: ty.clone(), content: mismatch.base },
                    Value { ty: other.clone(), content: mismatch.head },
                );
                Some(VariantDifference { kind, check: Some(check), demand, is_surrounding, base, head })
            }
            _ => None,
        }
    }

    /// `base` and `head` are all of the subject.
    fn kind_of(
        &self,
        runs: ComparedRuns,
        SubjectFacts { code: subject, is_surrounding }: SubjectFacts,
        [base, head]: [&Observation; 2],
        mismatch: &Mismatch,
    ) -> Option<DifferenceKind> {
        let [before, after] = [&mismatch.base, &mismatch.head].map(|content| content.text().unwrap_or_default());
        let (code, part) = (&runs.variant.code, through(&mismatch.view, &subject));
        if let Some((before, after)) = as_status(before).zip(as_status(after)).filter(|_| names_a_status(&part)) {
            let was_not_there = matches!((before, after), (404 | 405, ..500)) && self.is_of_a_new_route(runs);
            return harm_of_status(before, after, base).filter(|_| !was_not_there);
        }
        let is_of_the_version =
            |(old, new): &(String, String)| before.contains(old) && before.replace(old, new) == after;
        if promises_nothing(&part, [before, after])
            || has_a_stack_trace(base)
            || self.versions.iter().any(is_of_the_version)
        {
            return None;
        }
        let stops_escaping =
            code.contains(MARKUP) && after.contains(MARKUP) && before.contains("&lt;") && !before.contains(MARKUP);
        let other = if stops_escaping { DifferenceKind::StopsEscaping } else { DifferenceKind::ReturnsOther };
        let is_of_a_body = is_surrounding || regex!(r"(?i)json|body").is_match(&part);
        leak(code, base, head).or(Some(other).filter(|_| !(is_of_a_body && only_gains_fields(&part, [before, after]))))
    }

    /// An old route may have gained a new helper, but then base ran changed code too.
    fn is_of_a_new_route(&self, ComparedRuns { base, head, .. }: ComparedRuns) -> bool {
        self.new_routes.keys().any(|function| head.entered.contains(function))
            || base.entered.is_empty() && !self.added_functions.is_disjoint(&head.entered)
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

/// Whether the difference is only in an error's wording, or in the fields that `Debug` shows. `code` reads the value.
fn promises_nothing(code: &str, texts: [&str; 2]) -> bool {
    let wording_pattern = regex!(
        r"(?i)\.Error\(\)$|\b(e|ex|exc|\w*err|\w*error)\.message$|^str(ing)?\((e|ex|exc|err|error)\)$|_err\(\)\.to_string\(\)$"
    );
    let [before, after] = texts.map(|text| regex!(r#""(?:[^"\\]|\\.)*""#).replace_all(text, ""));
    let names = |pattern: &regex::Regex| {
        [&before, &after].map(|text| pattern.find_iter(text).map(|it| it.as_str().to_owned()).collect::<BTreeSet<_>>())
    };
    let ([old_types, new_types], [old_fields, new_fields]) = (names(regex!(r"[A-Z]\w* \{")), names(regex!(r"\w+: ")));
    wording_pattern.is_match(code)
        || before.starts_with("Err(") && before == after
        || !old_types.is_empty() && old_types.is_subset(&new_types) && old_fields != new_fields
}

/// It moves with any edit.
fn has_a_stack_trace(seen: &Observation) -> bool {
    let pattern = regex!(r#"\.py\W*, line \d|(\bat [^\\]*|/breaker/repo/\S*)\.(py|rs|go|[cm]?[jt]sx?):\d"#);
    pattern.is_match(&format!("{seen:?}"))
}

/// A limit that base keeps and head does not, if the edit added far more calls on head than on base.
fn most_calls(ComparedRuns { base, head, seed, .. }: ComparedRuns, place: (usize, usize)) -> Option<usize> {
    let count = |run| match seen_at(run, place).exactly_one() {
        Ok(Observation::Calls { count, .. }) => Some(*count),
        _ => None,
    };
    // Head may make some more whatever the rows.
    let usual = count(base)? + count(&seed.head)?.saturating_sub(count(&seed.base)?);
    (count(head)? >= usual + MIN_ADDED_CALLS).then_some(usual + 1)
}

fn has_a_status((_, subjects): &Look) -> bool {
    subjects.iter().filter_map(status_of).any(|status| status < 500)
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

#[cfg(test)]
mod tests {
    use super::promises_nothing;

    #[test]
    fn a_new_field_or_another_message_is_no_difference_but_another_value_or_variant_is() {
        for texts in [["Some(V { a: 1 })", "Some(V { a: 1, b: None })"], [r#"Err("bad")"#, r#"Err("bad: x")"#]] {
            assert!(promises_nothing("parse(text)", texts), "{texts:?}");
        }
        for texts in [["V { a: 1 }", "V { a: 2 }"], ["V { a: 1 }", "W { b: 1 }"], ["Err(Empty)", "Err(Long)"]] {
            assert!(!promises_nothing("parse(text)", texts), "{texts:?}");
        }
    }
}
