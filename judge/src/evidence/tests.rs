use breaker_runners::{Canaries, ModuleLoad, Place};
use itertools::Itertools;

use super::*;

fn run(outcome: Outcome) -> Run {
    Run { outcome, command: String::new(), millis: 100, log: String::new() }
}

fn failing(kind: FailureKind, test_line: u32, in_project: bool) -> Run {
    let origin = in_project.then(|| Place { file: "src/lib.rs".into(), line: 1 });
    run(Outcome::Failed(Failure { kind, message: String::new(), test_lines: vec![test_line], origin }))
}

/// One letter for each run: `p`asses, fails an `a`ssertion, fails a `l`ater one, `c`rashes in the project, `t`imes
/// out, is stopped by its `r`unner, passes `s`lowly, has a t`y`po, is `n`ot built, gives no result (`-`).
fn runs(letters: &str) -> Vec<Run> {
    let panic = || FailureKind::Raised { error: "panic".to_owned() };
    let of = |letter| match letter {
        'p' => run(Outcome::Passed { test_millis: Some(1) }),
        's' => Run { millis: 1000, ..run(Outcome::Passed { test_millis: Some(10) }) },
        'a' => failing(panic(), 3, false),
        'l' => failing(panic(), 4, false),
        'c' => failing(panic(), 3, true),
        't' => failing(FailureKind::Timeout { limit_millis: 3000 }, 0, false),
        'r' => failing(FailureKind::RunnerTimeout { limit_millis: 30 }, 0, false),
        'y' => failing(FailureKind::Raised { error: "NameError".to_owned() }, 3, false),
        'n' => run(Outcome::NotBuilt),
        _ => run(Outcome::NoResult { why: String::new() }),
    };
    letters.chars().map(of).collect()
}

fn canaries(letters: &str) -> Canaries {
    let runs = runs(letters);
    let loads =
        (0..).zip(&runs[2..]).map(|(name, run)| ModuleLoad { files: vec![format!("{name}").into()], run: run.clone() });
    let loads = loads.collect();
    Canaries { passing: runs[0].clone(), failing: runs[1].clone(), loads, is_blank: false, failed_hooks: Vec::new() }
}

struct Case {
    oracle: Option<Oracle>,
    facts: CandidateFacts,
    canaries: [&'static str; 2],
    recorded: CandidateRuns,
}

fn case(head: &str, base: &str) -> Case {
    Case {
        oracle: Some(Oracle::Base),
        facts: CandidateFacts { uses_project: true, is_new: false, quote: QuoteOrigin::Missing },
        canaries: ["pap", "pap"],
        recorded: CandidateRuns { head: runs(head), base: BaseRuns::Runs(runs(base)), ..Default::default() },
    }
}

impl Case {
    fn with(mut self, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        self
    }

    fn new_code(self, oracle: Oracle) -> Self {
        self.with(|case| (case.facts.is_new, case.oracle) = (true, Some(oracle)))
    }

    fn quoting(self, standing: QuoteOrigin) -> Self {
        self.with(|case| {
            (case.facts.quote, case.oracle) =
                (standing, Some(Oracle::Quote { quote: String::new(), source: String::new() }))
        })
    }

    #[track_caller]
    fn is(self, expected: &str) {
        let [head, base] = self.canaries.map(canaries);
        let canaries = ProjectCanaries { head: Some(&head), base: Some(&base) };
        let evidence = classify(self.oracle.as_ref(), self.facts, canaries, &self.recorded);
        assert_eq!(format!("{} {}", evidence.status(), evidence.reason()), expected);
    }
}

#[test]
fn a_regression_fails_three_times_alike_and_passes_three_times() {
    case("aaa", "ppp").is("verified regression");
    case("aa", "ppp").is("unverified flaky");
    case("aap", "ppp").is("unverified flaky");
    case("ala", "ppp").is("unverified flaky");
    case("aca", "ppp").is("unverified flaky");
    case("pa", "ppp").is("unverified flaky");
    case("aaa", "pp").is("unverified no-baseline");
    case("aaa", "ppa").is("unverified no-baseline");
}

#[test]
fn a_timeout_counts_only_if_base_is_far_from_the_limit() {
    case("ttt", "ppp").is("verified regression");
    case("ttt", "pps").is("unverified no-baseline");
    case("rrr", "ppp").is("verified regression");
    case("rrr", "pps").is("unverified no-baseline");
    case("aaa", "sss").is("verified regression");
}

#[test]
fn a_failure_on_base_too_is_old_unless_the_change_promised_otherwise() {
    case("aaa", "aaa").is("discarded pre-existing");
    case("aaa", "aaa").quoting(QuoteOrigin::Old).is("discarded pre-existing");
    case("aaa", "aaa").quoting(QuoteOrigin::Own).is("verified unmet-claim");
    case("aaa", "lll").quoting(QuoteOrigin::Own).is("verified unmet-claim");
    case("aaa", "lll").is("unverified no-baseline");
    case("aaa", "aal").quoting(QuoteOrigin::Own).is("unverified no-baseline");
    case("aaa", "n").quoting(QuoteOrigin::Own).is("unverified no-baseline");
    case("ccc", "ccc").new_code(Oracle::Crash).is("discarded pre-existing");
}

#[test]
fn a_typo_in_the_test_breaks_no_promise() {
    case("yyy", "yyy").quoting(QuoteOrigin::Own).is("discarded pre-existing");
    case("yyy", "n").new_code(Oracle::Base).quoting(QuoteOrigin::Own).is("unverified no-oracle");
    case("yyy", "ppp").is("verified regression");
}

#[test]
fn new_code_needs_a_crash_in_the_project() {
    case("ccc", "n").new_code(Oracle::Crash).is("verified new-code");
    case("ccc", "aaa").new_code(Oracle::Crash).is("verified new-code");
    case("aaa", "n").new_code(Oracle::Crash).is("unverified no-oracle");
    case("ccc", "n").new_code(Oracle::Base).is("unverified no-oracle");
    case("ccc", "n").with(|case| case.oracle = Some(Oracle::Crash)).is("unverified no-baseline");
    case("ccc", "")
        .with(|case| (case.oracle, case.recorded.base) = (Some(Oracle::Crash), BaseRuns::NoProject))
        .is("verified new-code");
}

#[test]
fn a_hang_in_new_code_must_be_inside_it() {
    let hang = |unfinished: &[&str]| {
        let trace = Trace {
            entered: ["f".to_owned()].into(),
            unfinished: unfinished.iter().map(ToString::to_string).collect(),
        };
        case("ttt", "n").new_code(Oracle::Crash).with(|case| case.recorded.trace = Some(trace))
    };
    hang(&["f"]).is("verified new-code");
    hang(&[]).is("unverified no-oracle");
}

#[test]
fn or_a_law_with_a_passing_control_or_a_real_quote() {
    let property = |law: &str, control: &str| {
        let oracle = Oracle::Property { law: law.to_owned(), control: "control".to_owned() };
        case("aaa", "n").new_code(oracle).with(|case| case.recorded.control = runs(control).pop())
    };
    property("round trip", "p").is("verified new-code");
    property("round trip", "a").is("unverified no-oracle");
    property("round trip", "").is("unverified no-oracle");
    property(" ", "p").is("unverified no-oracle");
    case("aaa", "n").new_code(Oracle::Base).quoting(QuoteOrigin::Old).is("verified new-code");
    case("aaa", "n").new_code(Oracle::Base).quoting(QuoteOrigin::Missing).is("unverified no-oracle");
}

#[test]
fn a_control_must_enter_what_the_test_entered() {
    let property = |by_test: &[&str], by_control: &[&str]| {
        let trace = |names: &[&str]| {
            Some(Trace { entered: names.iter().map(ToString::to_string).collect(), ..Default::default() })
        };
        case("aaa", "n").new_code(Oracle::Property { law: "law".into(), control: "control".into() }).with(|case| {
            let recorded = &mut case.recorded;
            (recorded.control, recorded.trace, recorded.control_trace) =
                (runs("p").pop(), trace(by_test), trace(by_control));
        })
    };
    property(&["f"], &["f", "g"]).is("verified new-code");
    property(&[], &[]).is("verified new-code");
    property(&["f"], &["g"]).is("unverified no-oracle");
}

#[test]
fn only_a_test_that_ran_on_head_is_valid() {
    let is_valid = |reason| Evidence::Discarded(reason).is_valid_test();
    assert_eq!(
        [EvidenceReason::Refuted, EvidenceReason::Invalid, EvidenceReason::NotRun, EvidenceReason::ApiChanged]
            .map(is_valid),
        [true, false, false, false]
    );
}

#[test]
fn with_no_canary_to_write_a_runner_must_invent_no_result() {
    for (letters, is_sound) in [("--", true), ("n-", true), ("p-", false), ("-a", false)] {
        let blank = Canaries { is_blank: true, ..canaries(letters) };
        assert_eq!(ProjectCanaries { head: Some(&blank), base: None }.head_is_sound(), is_sound, "{letters}");
    }
}

#[test]
fn a_module_is_broken_by_the_change_only_if_base_could_load_it() {
    let broken = |head: Canaries, base| {
        let sides = ProjectCanaries { head: Some(&head), base: Some(&canaries(base)) };
        crate::modules_broken_by_the_change(sides).iter().map(|load| &load.files[0]).join(" ")
    };
    assert_eq!(broken(canaries("papaa"), "papap"), "2");
    assert_eq!(broken(Canaries { is_blank: true, ..canaries("---") }, "pap"), "");
}

#[test]
fn tests_that_show_nothing() {
    case("p", "").is("discarded refuted");
    case("n", "p").is("unverified api-changed");
    case("n", "n").is("discarded invalid");
    case("-", "p").is("discarded invalid");
    case("aaa", "aaa").with(|case| case.facts.uses_project = false).is("discarded invalid");
    case("", "").is("unverified not-run");
}

#[test]
fn nothing_is_verified_on_a_side_whose_canary_misbehaved() {
    for misbehaving in ["aap", "ppp", "ptp", "pan", "paaa"] {
        case("aaa", "ppp").with(|case| case.canaries[0] = misbehaving).is("unverified not-run");
        case("aaa", "ppp").with(|case| case.canaries[1] = misbehaving).is("unverified no-baseline");
        case("ccc", "n")
            .new_code(Oracle::Crash)
            .with(|case| case.canaries[1] = misbehaving)
            .is("unverified no-baseline");
    }
    case("aaa", "ppp").with(|case| case.canaries = ["paap", "paap"]).is("verified regression");
}

/// Not a sample: every sequence of up to three runs on head, against every kind of base, oracle and canary.
#[test]
fn nothing_is_verified_without_steady_failures_sound_canaries_and_a_base_or_new_code() {
    let letters = |count| (0..count).map(|_| "pacltrn-".chars()).multi_cartesian_product().map(String::from_iter);
    let bases = ["", "p", "pp", "ppp", "ppa", "aaa", "lll", "n", "-"];
    let canaries = ["pap", "aap", "ppp", "ptp", "paa", "nnn"].map(|letters| (letters, canaries(letters)));
    let oracles = [Oracle::Base, Oracle::Crash, Oracle::Quote { quote: String::new(), source: String::new() }];
    let mut verified = 0;
    for (head, base) in itertools::iproduct!((1..=3).flat_map(letters), bases) {
        let Case { mut facts, recorded, .. } = case(&head, base);
        let fails_steadily = head.len() == 3 && head.chars().all_equal() && !head.contains(['p', 'n', '-']);
        for (on_head, on_base, oracle, is_new) in itertools::iproduct!(&canaries, &canaries, &oracles, [false, true]) {
            (facts.is_new, facts.quote) =
                (is_new, if *oracle == oracles[2] { QuoteOrigin::Own } else { QuoteOrigin::Missing });
            let sides = ProjectCanaries { head: Some(&on_head.1), base: Some(&on_base.1) };
            if classify(Some(oracle), facts, sides, &recorded).status() == EvidenceStatus::Verified {
                let has_base = base.len() == 3 && base.chars().all_equal() || is_new && matches!(base, "n" | "-");
                assert!(
                    fails_steadily && has_base && [on_head.0, on_base.0] == ["pap"; 2],
                    "{head} {base} {on_head:?} {on_base:?}"
                );
                verified += 1;
            }
        }
    }
    assert!(verified > 0);
}
