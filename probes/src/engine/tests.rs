//! Whole searches of small projects with planted bugs, each under several seeds.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use itertools::Itertools;

use super::assertion::Assertion;
use super::context::{ChangeFacts, SearchContext};
use super::difference::Difference;
use super::difference::DifferenceKind::{self, *};
use super::in_memory::{CONVENTIONS, Call, Function, InMemory, OBJECT, Outcome, at_once, function, of_kind, raise};
use super::noise::NoiseStats;
use super::observation::Observation;
use super::program::{OperationKind, Program, Step};
use super::replay::Replayer;
use super::search::{SearchOutcome, SearchPlan, search};
use super::shrinking::shrink;
use super::value::{IntegerType, Type, Value};

const SEEDS: Range<u64> = 0..4;
const TEXT: (&str, Type) = ("text", Type::Text);
const NUMBER: (&str, Type) = ("number", Type::Int(IntegerType::DYNAMIC));
/// The functions that only head has.
const ADDED: [&str; 3] = ["initial", "pack", "unpack"];
const NOTHING: Outcome = Ok(Value::Null);

/// What the search must find in each project, and nothing else.
fn planted_bugs() -> Vec<(&'static [DifferenceKind], Vec<Function>)> {
    let with_callback = |body| function("send", &[("done", Type::Function), NUMBER], body);
    vec![
        (&[LeaksSecret], leaking()),
        (&[ChangesPrototype], vec![function(OBJECT, &[("options", Type::Dict(Vec::new()))], copy)]),
        (
            &[StopsEscaping],
            vec![function("render", &[TEXT], |call| {
                Ok(Value::text(if call.is_head && call.text().contains("<b>") { call.text() } else { "plain" }))
            })],
        ),
        (
            &[Hangs],
            vec![function("halve", &[NUMBER], |call| {
                if call.is_head && call.number() == 9 { Err(Observation::Hang) } else { NOTHING }
            })],
        ),
        (
            &[Crashes],
            vec![function("first", &[TEXT], |call| {
                if call.is_head && call.text().is_empty() { raise("OutOfBounds") } else { NOTHING }
            })],
        ),
        (
            &[BreaksRoundTrip, ReturnsOther],
            vec![
                function("encode", &[TEXT], |call| Ok(Value::text(format!("#{}", call.text())))),
                function("decode", &[TEXT], |call| {
                    let text = call.text().replacen('#', "", 1);
                    Ok(Value::text(if call.is_head { text.trim() } else { &text }))
                }),
            ],
        ),
        (&[StopsCalling], vec![with_callback(|call| call_back(call, !call.is_head || call.number() != 0))]),
        (
            &[GrowsFaster],
            vec![function("count", &[TEXT], |call| {
                *call.micros += (call.text().len() as u64).pow(if call.is_head { 2 } else { 1 }) / 50;
                NOTHING
            })],
        ),
        (
            &[AcceptsMore],
            vec![function("check_role", &[TEXT], |call| {
                if call.is_head && call.text().len() > 2 { NOTHING } else { raise("Unknown") }
            })],
        ),
        (
            &[AltersArgument],
            vec![function("last", &[("items", Type::List(NUMBER.1.into()))], |call| {
                if let (true, Value::List(items)) = (call.is_head, &mut call.arguments[0]) {
                    items.reverse();
                }
                NOTHING
            })],
        ),
        (&[StartsCalling], vec![with_callback(|call| call_back(call, call.is_head && call.number() == 0))]),
        (
            &[Rejects],
            vec![function("store", &[TEXT], |call| {
                if call.is_head && !call.text().is_ascii() { Err(Observation::Refused) } else { NOTHING }
            })],
        ),
        (
            &[ReturnsOther],
            vec![function("clamp", &[NUMBER], |call| {
                Ok(Value::Int(call.number().min(if call.is_head { 255 } else { 256 })))
            })],
        ),
        (&[ReturnsOther], forgetful()),
        (&[ReturnsOther], stale()),
        // Results that only look like an address or a version are compared like any other.
        (
            &[ReturnsOther],
            vec![function("handle", &[], |call| Ok(Value::text(format!("0x{:08x}", u8::from(call.is_head)))))],
        ),
        (
            &[ReturnsOther],
            vec![function("host", &[], |call| Ok(Value::text(format!("10.0.{}.1", u8::from(call.is_head)))))],
        ),
        (&[], vec![function("agent", &[], |call| Ok(Value::text(format!("shop/2.{}.0", u8::from(call.is_head)))))]),
        (
            &[NewCodeCrashes],
            vec![function("initial", &[TEXT], |call| {
                new_code(call, if call.text().is_empty() { raise("OutOfBounds") } else { NOTHING })
            })],
        ),
        (
            &[NewCodeBreaksRoundTrip],
            vec![
                function("pack", &[TEXT], |call| new_code(call, Ok(Value::text(call.text().replace('%', ""))))),
                function("unpack", &[TEXT], |call| new_code(call, Ok(call.arguments[0].clone()))),
            ],
        ),
    ]
}

fn new_code(call: &Call, outcome: Outcome) -> Outcome {
    if call.is_head { outcome } else { Err(Observation::Absent) }
}

fn call_back(call: &mut Call, does: bool) -> Outcome {
    call.has_called_back = does;
    NOTHING
}

fn copy(call: &mut Call) -> Outcome {
    let Value::Dict(fields) = &call.arguments[0] else { return NOTHING };
    let prototype = fields.iter().find(|(key, _)| call.is_head && key == "__proto__").map(|(_, value)| value.clone());
    Ok(prototype.unwrap_or(Value::Dict(Vec::new())))
}

fn this() -> (&'static str, Type) {
    ("self", Type::Object(OBJECT.to_owned()))
}

fn leaking() -> Vec<Function> {
    let show = function("show", &[this()], |call| Ok(Value::text(if call.is_head { call.text() } else { "***" })));
    let new = function(OBJECT, &[("password", Type::Text)], |call| Ok(call.arguments[0].clone()));
    vec![new, of_kind(OperationKind::Debug, show)]
}

/// Head drops the third item, which only a sequence of calls can show.
fn forgetful() -> Vec<Function> {
    let add = function("add", &[this(), NUMBER], |call| {
        if let Value::Int(count) = &mut call.arguments[0] {
            *count += i128::from(!call.is_head || *count < 2);
        }
        NOTHING
    });
    vec![
        function(OBJECT, &[], |_| Ok(Value::Int(0))),
        add,
        function("count", &[this()], |it| Ok(it.arguments[0].clone())),
    ]
}

/// Head ignores a 0 that should replace a larger number, which takes one method twice and then the one look among many that shows it.
fn stale() -> Vec<Function> {
    let set = function("set", &[this(), NUMBER], |call| {
        if !call.is_head || call.number() != 0 || !matches!(call.arguments[0], Value::Int(9..)) {
            call.arguments[0] = Value::Int(call.number());
        }
        NOTHING
    });
    let get = function("get", &[this()], |it| Ok(it.arguments[0].clone()));
    let others = ["name", "size", "owner"].map(|name| function(name, &[this()], |_| NOTHING));
    [function(OBJECT, &[], |_| Ok(Value::Int(0))), set, get].into_iter().chain(others).collect()
}

/// A clock, a coin, a failure now and then, an order from hashing, and last a function with no noise.
fn noisy() -> Vec<Function> {
    vec![
        function("now", &[NUMBER], |call| Ok(Value::Int(call.rng.i128(..)))),
        function("coin", &[NUMBER], |call| Ok(Value::Bool(call.rng.bool()))),
        function("fetch", &[NUMBER], |call| if call.rng.u8(..3) == 0 { raise("Timeout") } else { NOTHING }),
        function("letters", &[TEXT], |call| {
            let mut letters = call.text().chars().unique().map(Value::text).collect_vec();
            Rng::with_seed(call.process).shuffle(&mut letters);
            Ok(Value::List(letters))
        }),
        function("double", &[NUMBER], |call| Ok(Value::Int(2 * call.number()))),
    ]
}

/// It leaves out the check of growth, whose inputs are megabytes long.
fn plan(seed: u64) -> SearchPlan<'static> {
    SearchPlan {
        seed,
        rounds: 4,
        programs_per_round: 250,
        is_wanted: &|kind| kind != GrowsFaster,
        is_cut_short: &|| false,
        progress: &drop,
    }
}

fn run(executor: &mut InMemory, plan: &SearchPlan) -> SearchOutcome {
    let operations = executor.operations();
    let distances = operations.iter().map(|operation| (operation.title.clone(), 0)).collect();
    let (added, versions) = (ADDED.map(str::to_owned).into(), vec![("2.0.0".to_owned(), "2.1.0".to_owned())]);
    let change = &ChangeFacts { distances, added, versions, function_markers: operations.len(), ..Default::default() };
    at_once(search(executor, &mut SearchContext { operations, change, conventions: &CONVENTIONS }, plan))
}

/// Whether the test would pass after a program that ends in this way.
fn holds(assertion: &Assertion, last: &Observation) -> bool {
    match *assertion {
        Assertion::Equals { literal, .. } => last.literal() == Some(literal),
        Assertion::Lacks(marker) => last.text().is_some_and(|text| !text.contains(marker)),
        Assertion::IsNotEmpty => last.literal().is_some_and(|list| list != "[]"),
        Assertion::Survives => last.is_value() || CONVENTIONS.is_a_refusal(last),
        Assertion::Succeeds => last.is_value(),
        Assertion::Refuses => CONVENTIONS.is_a_refusal(last),
        Assertion::Finishes => *last != Observation::Hang,
        Assertion::Shows(..) | Assertion::IsNot(_) | Assertion::GrowsGently => {
            panic!("{assertion:?} does not suit {last:?}")
        }
    }
}

/// Runs it once more: it must give what was reported, and its test must pass on base and fail on head.
fn assert_is_true(executor: &mut InMemory, difference: &Difference) {
    let mut last = |is_head, program: &Program| {
        executor.run_side(is_head, std::slice::from_ref(program)).remove(0).steps.pop().unwrap()
    };
    let (base, head) = (last(false, &difference.program), last(true, &difference.program));
    let assertion = Assertion::of(difference).unwrap();
    assert!(head == difference.head && !holds(&assertion, &head), "{difference:#?}");
    match &difference.control {
        Some((program, expected)) => assert_eq!(last(true, program), *expected),
        None if difference.kind == NewCodeCrashes => assert_eq!(base, Observation::Absent),
        None => assert!(base == difference.base && holds(&assertion, &base), "{difference:#?}"),
    }
}

#[test]
fn each_planted_bug_is_found_as_its_kind_and_its_test_says_what_was_observed() {
    let mut wrong = Vec::new();
    for ((expected, functions), seed) in planted_bugs().into_iter().cartesian_product(SEEDS) {
        let is_wanted = &|kind| kind != GrowsFaster || expected.contains(&kind);
        let mut executor = InMemory::new(functions, seed);
        let found = run(&mut executor, &SearchPlan { is_wanted, ..plan(seed) }).differences;
        let kinds: BTreeSet<_> = found.iter().map(|difference| difference.kind).collect();
        wrong.extend(kinds.iter().ne(expected).then(|| format!("seed {seed}: {kinds:?} in place of {expected:?}")));
        found.iter().filter(|it| it.kind != GrowsFaster).for_each(|it| assert_is_true(&mut executor, it));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_shrunk_difference_still_differs_and_has_only_the_calls_that_it_needs() {
    for seed in SEEDS {
        let mut executor = InMemory::new(forgetful(), seed);
        let change = &ChangeFacts::default();
        let context = &SearchContext { operations: executor.operations(), change, conventions: &CONVENTIONS };
        let (new, add) = (Step::new(0, []), Step::new(1, [Value::Result(0), Value::Int(65_536)]));
        let steps = [vec![new; 2], vec![add; 5], vec![Step::new(2, [Value::Result(0)])]].concat();
        let mut replayer = Replayer { executor: &mut executor, context, noise: &mut NoiseStats::default() };
        let mut found = [at_once(replayer.differences(vec![Program { steps }], 0)).remove(0).unwrap()];
        at_once(shrink(&mut replayer, &mut found, &mut Rng::with_seed(seed)));
        assert_eq!(
            found[0].program.steps.iter().map(|step| step.operation).collect_vec(),
            [0, 1, 1, 1, 2],
            "seed {seed}"
        );
        assert_is_true(&mut executor, &found[0]);
    }
}

#[test]
fn equal_sides_give_no_difference_and_only_steady_functions_count_as_compared() {
    for seed in SEEDS {
        let outcome = run(&mut InMemory::new(noisy(), seed), &plan(seed));
        assert!(outcome.differences.is_empty() && outcome.unexamined == 0, "seed {seed}: {:#?}", outcome.differences);
        assert_eq!(outcome.coverage.head, [3, 4].into(), "seed {seed}");
    }
}

#[test]
fn noise_hides_no_bug_and_the_gravest_comes_first() {
    for seed in SEEDS {
        let planted =
            planted_bugs().into_iter().filter(|(kinds, _)| matches!(kinds, [Rejects | Crashes | LeaksSecret]));
        let functions = noisy().into_iter().chain(planted.flat_map(|(_, functions)| functions)).collect();
        let found = run(&mut InMemory::new(functions, seed), &plan(seed)).differences;
        assert_eq!(found.iter().map(|it| it.kind).collect_vec(), [LeaksSecret, Crashes, Rejects], "seed {seed}");
    }
}

#[test]
fn one_seed_gives_one_search_however_long_the_calls_take() {
    let searched = |seed, most_delay_micros| {
        let mut executor = InMemory::new(forgetful(), 0);
        executor.most_delay_micros = most_delay_micros;
        let outcome = run(&mut executor, &plan(seed));
        (executor.asked, format!("{:?}", outcome.differences), outcome.coverage.programs)
    };
    for seed in SEEDS {
        let first = searched(seed, 0);
        assert!(first == searched(seed, 200_000), "seed {seed}");
        assert!(first.0 != searched(seed + 1, 0).0, "seed {seed}");
    }
}

#[test]
fn a_search_that_is_cut_short_still_tries_the_odd_inputs() {
    let stages = std::cell::RefCell::new(Vec::new());
    let (progress, is_cut_short) = (&|stage| stages.borrow_mut().push(stage), &|| !stages.borrow().is_empty());
    run(&mut InMemory::new(forgetful(), 0), &SearchPlan { progress, is_cut_short, ..plan(0) });
    assert_eq!(*stages.borrow(), ["random ones, round 1 of 4", "every odd input", "shrinking differences"]);
}

#[test]
fn a_crash_that_needs_a_kind_of_value_which_no_caller_gives_is_not_reported() {
    let kinds = |needs_text: bool| {
        let on_text: fn(&mut Call) -> Outcome = |call| crash_if(call, |it| matches!(it, Value::Text(_)));
        let on_float: fn(&mut Call) -> Outcome = |call| crash_if(call, |it| matches!(it, Value::Float(_)));
        let mut parse = function("parse", &[("input", Type::Any)], if needs_text { on_text } else { on_float });
        parse.0.parameters[0].is_declared = false;
        let outcome = run(&mut InMemory::new(vec![parse], 0), &plan(0));
        outcome.differences.iter().map(|difference| difference.kind).dedup().collect_vec()
    };
    assert_eq!([kinds(true), kinds(false)], [vec![Crashes], vec![]]);
}

fn crash_if(call: &Call, is_fatal: fn(&Value) -> bool) -> Outcome {
    if call.is_head && is_fatal(&call.arguments[0]) { raise("OutOfBounds") } else { NOTHING }
}
