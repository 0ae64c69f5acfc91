//! The search, against two sides in memory. A variant's code is a number, and an edit puts another in its place.

use std::cell::RefCell;
use std::convert::Infallible;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use breaker_change::Hunk;
use breaker_change::testing::change;
use fastrand::Rng;
use itertools::Itertools;

use super::comparison::{ComparedRuns, Demand, SubjectFacts, VariantComparer};
use super::sweep::{SweepOutcome, SweepPlan, sweep};
use super::variant::{Variant, VariantExecutor, VariantRun, VariantRuns};
use crate::engine::difference::DifferenceKind;
use crate::engine::in_memory::CONVENTIONS;
use crate::engine::observation::{Content, Observation};
use crate::variations::code::splice::Splice;
use crate::variations::edits::Edit;

/// Gives the results of the one check, each time that it is passed. `None` raises.
type Program<'a> = &'a dyn Fn(u32, [bool; 2]) -> Option<Vec<u32>>;

/// The program is told which of the change's two hunks a side has.
struct Sides<'a> {
    program: Program<'a>,
    hunks: &'a [Hunk],
}

impl Sides<'_> {
    fn one(&self, variant: &Variant, hunks: [bool; 2]) -> VariantRun {
        let results = (self.program)(variant.code.parse().unwrap(), hunks);
        let look = |result: &u32| (0, vec![Observation::plain("int", result.to_string())]);
        let raised = Observation::Raised { error: CONVENTIONS.accidents[0].to_owned(), message: String::new() };
        let looks = results.iter().flatten().map(look).collect();
        VariantRun { looks, end: results.is_none().then_some(raised), micros: 1, ..Default::default() }
    }

    fn both(&self, variant: &Variant) -> VariantRuns {
        VariantRuns { base: self.one(variant, [false; 2]), head: self.one(variant, [true; 2]) }
    }
}

impl VariantExecutor for Sides<'_> {
    type Error = Infallible;

    async fn run(&mut self, all: &[Variant], numbers: &[usize]) -> Result<Vec<Option<VariantRuns>>, Infallible> {
        Ok(numbers.iter().map(|number| Some(self.both(&all[*number]))).collect())
    }

    async fn repeat(
        &mut self,
        all: &[Variant],
        numbers: &[usize],
        times: usize,
    ) -> Result<Vec<Vec<VariantRuns>>, Infallible> {
        Ok(numbers.iter().map(|number| (0..times).map(|_| self.both(&all[*number])).collect()).collect())
    }

    fn remake_base(&mut self) -> Result<(), Infallible> {
        Ok(())
    }

    async fn run_without(
        &mut self,
        hunk: &Hunk,
        all: &[Variant],
        numbers: &[usize],
    ) -> Result<Vec<Option<VariantRun>>, Infallible> {
        let kept = [0, 1].map(|position| self.hunks[position] != *hunk);
        Ok(numbers.iter().map(|number| Some(self.one(&all[*number], kept))).collect())
    }
}

fn comparer<'a>(subject: &'a dyn Fn(&Variant, usize, usize) -> SubjectFacts) -> VariantComparer<'a> {
    let (added_functions, new_routes, lost_names) = Default::default();
    VariantComparer {
        conventions: &CONVENTIONS,
        added_functions,
        new_routes,
        lost_names,
        new_texts: &[],
        versions: &[],
        subject,
    }
}

fn first_seed() -> Variant {
    Variant::seed(0, 0, "1".to_owned())
}

/// The seed is 1, and its edits give 0 to 39. `subject` is the code of what the check looks at.
fn search(program: Program, subject: &str, is_meant_to_differ: bool) -> SweepOutcome {
    let (change, _scratch) = change(&[("a.txt", "1\n\n\n\n\n2\n")], &[("a.txt", "3\n\n\n\n\n4\n")]);
    let hunks = change.hunks();
    let edit = |variant: &Variant, number: u32| {
        Edit::new(0, Splice { range: 0..variant.code.len(), code: number.to_string() })
    };
    let facts = |_: &Variant, _, _| SubjectFacts { code: subject.to_owned(), is_surrounding: false };
    let plan = SweepPlan {
        comparer: comparer(&facts),
        rounds: 2,
        variants_per_round: 25,
        edits_of: &|variant| (0..40).map(|number| edit(variant, number)).collect(),
        reading_back: &|_, _, _| None,
        asserts_a_new_result: &|_| is_meant_to_differ,
        is_new: &|_| false,
        is_for_a_route: &|_| false,
        is_wanted: &|_| true,
        hunks: &hunks,
        max_hunks_tried: 2,
        time_left: &|| Duration::MAX,
        progress: &|_| {},
    };
    let mut sides = Sides { program, hunks: &hunks };
    let Poll::Ready(Ok(outcome)) =
        std::pin::pin!(sweep(&mut sides, vec![first_seed()], &plan)).poll(&mut Context::from_waker(Waker::noop()))
    else {
        panic!("nothing in memory waits")
    };
    outcome
}

/// Each finding's input, kind and cause.
fn found(outcome: &SweepOutcome) -> Vec<(&str, DifferenceKind, Option<usize>)> {
    outcome.suspects.iter().map(|it| (&*outcome.variants[it.number].code, it.difference.kind, it.cause)).collect()
}

#[test]
fn equal_sides_give_no_difference_and_every_input_counts() {
    let outcome = search(&|input, _| Some(vec![input]), "size", false);
    assert_eq!((found(&outcome), outcome.agreed), (vec![], 40));
}

#[test]
fn each_hunk_and_kind_of_harm_gives_one_finding_and_the_gravest_comes_first() {
    let program = |input, [first, second]: [bool; 2]| match input {
        5..9 if first => Some(vec![77]),
        20..30 if second => Some(vec![78]),
        35.. if second => None,
        _ => Some(vec![70]),
    };
    use DifferenceKind::{Crashes, ReturnsOther};
    let expected = [("35", Crashes, Some(1)), ("5", ReturnsOther, Some(0)), ("20", ReturnsOther, Some(1))];
    assert_eq!(found(&search(&program, "size", false)), expected);
}

#[test]
fn an_input_that_base_does_not_finish_is_neither_reported_nor_counted() {
    let outcome = search(&|input, [is_head, _]| (input < 30 || is_head).then(|| vec![input]), "size", false);
    assert_eq!((found(&outcome), outcome.agreed), (vec![], 30));
}

#[test]
fn a_result_that_is_left_to_chance_accuses_nobody() {
    for seed in 0..200 {
        let rng = RefCell::new(Rng::with_seed(seed));
        let outcome = search(&|_, _| Some(vec![rng.borrow_mut().u32(..2)]), "size", false);
        assert_eq!(found(&outcome), [], "{seed}");
    }
}

#[test]
fn where_the_changes_own_test_declares_a_result_other_results_stop_nothing_by_themselves() {
    let meant = |input, [is_head, _]: [bool; 2]| Some(vec![input + u32::from(is_head)]);
    assert_eq!(found(&search(&meant, "size", true)), []);
    let crashing = |input, hunks: [bool; 2]| meant(input, hunks).filter(|_| input != 7 || !hunks[0]);
    assert_eq!(found(&search(&crashing, "size", true))[0], ("7", DifferenceKind::Crashes, Some(0)));
}

#[test]
fn a_fix_for_a_crash_is_accused_where_only_base_gives_what_its_test_asserts() {
    let program =
        |input, [is_head, _]: [bool; 2]| (is_head || input != 1).then(|| vec![u32::from(!is_head || input != 7)]);
    assert_eq!(found(&search(&program, "size", true))[0], ("7", DifferenceKind::ReturnsOther, Some(0)));
}

#[test]
fn an_input_that_base_answers_and_head_does_not_counts_though_the_test_then_stumbles() {
    let raised = |error: &str| Some(Observation::Raised { error: error.to_owned(), message: String::new() });
    let kind = |status: &str| {
        let parts = vec![("{0}.status_code".to_owned(), Content::Plain(status.to_owned()))];
        let reply = Observation::Value { ty: "Reply".to_owned(), content: Content::Parts("Reply".to_owned(), parts) };
        let looks = vec![(0, vec![Observation::Calls { callee: "Django".to_owned(), count: 1 }]), (1, vec![reply])];
        let base =
            VariantRun { looks, end: raised("KeyError"), has_ended_in_test: true, micros: 1, ..Default::default() };
        let head = VariantRun { end: raised(CONVENTIONS.accidents[0]), micros: 1, ..Default::default() };
        let seed = VariantRuns { base: base.clone(), head: head.clone() };
        let comparer = comparer(&|_, _, _| SubjectFacts::default());
        comparer
            .difference(ComparedRuns { variant: &first_seed(), base: &base, head: &head, seed: &seed })
            .map(|it| it.kind)
    };
    assert_eq!([kind("404"), kind("500")], [Some(DifferenceKind::Crashes), None]);
}

#[test]
fn a_status_is_read_by_the_direction_of_its_harm() {
    use DifferenceKind::{AcceptsMore, Crashes, GrantsAccess, Rejects, ReturnsOther};
    for (subject, before, after, kinds) in [
        ("reply.status_code", 403, 200, &[GrantsAccess][..]),
        ("reply.Code", 400, 201, &[AcceptsMore]),
        ("reply.status", 400, 500, &[Crashes]),
        ("reply.status", 200, 404, &[Rejects]),
        ("reply.status", 500, 200, &[]),
        ("price", 403, 200, &[ReturnsOther]),
    ] {
        let program = |input, [is_head, _]: [bool; 2]| Some(vec![if input == 3 && is_head { after } else { before }]);
        assert_eq!(
            found(&search(&program, subject, false)).iter().map(|it| it.1).collect_vec(),
            kinds,
            "{before} {after}"
        );
    }
}

#[test]
fn what_a_check_in_a_loop_asserts_holds_on_base_each_time() {
    let demands = |on_head: u32| {
        let program = |input, [is_head, _]: [bool; 2]| Some(vec![1, if input == 3 && is_head { on_head } else { 2 }]);
        let suspects = search(&program, "size", false).suspects.into_iter();
        let demand = |demand| if let Demand::Value(it) = demand { Some((it.is_equal, it.literal)) } else { None };
        suspects.filter_map(|suspect| demand(suspect.difference.demand)).collect_vec()
    };
    assert_eq!((demands(9), demands(1)), (vec![(false, "9".to_owned())], vec![]));
}

#[test]
fn a_difference_that_no_assertion_can_show_is_kept_unless_another_shows_its_cause() {
    let demands = |on_head: &[u32], shows_too: bool| {
        let program = |input, [is_head, _]: [bool; 2]| match input {
            3 if is_head => Some(on_head.to_vec()),
            4 if is_head && shows_too => Some(vec![9, 2]),
            _ => Some(vec![1, 2]),
        };
        search(&program, "size", false)
            .suspects
            .iter()
            .map(|it| it.difference.demand == Demand::Unwritable)
            .collect_vec()
    };
    assert_eq!([demands(&[1], false), demands(&[1, 1], false), demands(&[1], true)], [[true], [true], [false]]);
}

#[test]
fn an_errors_wording_is_no_difference() {
    for (subject, count) in [("err.Error()", 0), ("e.message", 0), ("str(exc)", 0), ("mail.message", 1)] {
        let program = |input, [is_head, _]: [bool; 2]| Some(vec![u32::from(input == 3 && is_head)]);
        assert_eq!(search(&program, subject, false).suspects.len(), count, "{subject}");
    }
}
