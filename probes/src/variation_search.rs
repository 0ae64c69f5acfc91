//! Varies the tests of one project: chooses them, has the sweep search, and writes up what that found.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use breaker_change::{Candidate, ChangeKind, Hunk, Oracle};
use breaker_runners::{Error, TestEnvironment};
use fastrand::Rng;
use itertools::Itertools;

use crate::candidate::{describe_both, persona, with_cause, wording};
use crate::languages;
use crate::search::{ProbeSearch, ProbeSummary, RANDOM_SEED};
use crate::source::project::ProjectSource;
use crate::variant_executor::{BatchRunner, SandboxExecutor};
use crate::variations::code::checks::checks_in;
use crate::variations::code::choice::ChosenTests;
use crate::variations::code::routes::Route;
use crate::variations::code::seeds::seeds_of;
use crate::variations::code::syntax::TestSyntax;
use crate::variations::code::test_file::FIRST_HELPER_CHECK;
use crate::variations::edits::EditSources;
use crate::variations::edits::examples::Examples;
use crate::variations::edits::hints::ChangeHints;
use crate::variations::search::comparison::{Demand, SubjectFacts, VariantComparer};
use crate::variations::search::sweep::{Suspect, SweepOutcome, SweepPlan, sweep};
use crate::variations::search::variant::Variant;
use crate::variations::written_test::{TestWriter, WrittenTest};

/// How much is tried in an interpreted language, and in a compiled one.
struct Budget {
    seeds: usize,
    rounds: usize,
    /// In each round, for each second of `--probe-time`.
    variants: usize,
    hunks: usize,
}

const INTERPRETED: Budget = Budget { seeds: 500, rounds: 3, variants: 100, hunks: 8 };
const COMPILED: Budget = Budget { seeds: 300, rounds: 2, variants: 40, hunks: 3 };
/// The clock only cuts short the sweep of a project whose tests are slow, at this many times `--probe-time`.
const MAX_SLOWDOWN: u32 = 5;
/// A runner must have time to start for each round, however short the search is.
const MIN_TIME_LIMIT: Duration = Duration::from_secs(30);
/// A round is cut to what is likely to fit, and its process is given this many times that.
const PROCESS_MARGIN: u32 = 2;
/// Keeps the files of one search apart from those of the next.
const NUMBERS_PER_SEARCH: usize = 100;

/// Both sides must be marked.
pub(crate) async fn vary_tests(
    search: &ProbeSearch<'_>,
    source: &ProjectSource<'_>,
    [head, base]: [&mut TestEnvironment; 2],
    progress: &dyn Fn(String),
) -> Result<(Vec<Candidate>, ProbeSummary), Error> {
    let (change, project) = (search.change, search.project);
    let Some(syntax) = languages::test_syntax(project).filter(|_| search.own_tests.is_some()) else {
        return Ok(Default::default());
    };
    let budget = if syntax.grammar().is_compiled { COMPILED } else { INTERPRETED };
    let mut hints = ChangeHints::read(change, source);
    let (chosen, suspected) = (choose_tests(search, &*syntax, &hints), search.suspected_values);
    hints.suspected = suspected.to_vec();
    let paths = || chosen.files.iter().map(|file| file.original.anchor().to_owned()).unique();
    hints.learn_from_tests(
        [&change.base, &change.head].map(|tree| tree.texts(paths()).map(|(_, code)| code).join("\n")),
    );
    let seeds = seeds(&chosen, &hints, budget.seeds);
    if seeds.is_empty() {
        return Ok(Default::default());
    }
    let mut examples = Examples::default();
    seeds.iter().for_each(|seed| examples.add_seed(chosen.file_of(seed.test), &seed.code, &hints));
    chosen.files.iter().for_each(|file| examples.add_file(file, &hints));
    let (sources, rng) = (EditSources { hints: &hints, examples }, RefCell::new(Rng::with_seed(RANDOM_SEED)));
    let (hunks, started, time_limit) =
        (change.hunks(), Instant::now(), (search.probe_time * MAX_SLOWDOWN).max(MIN_TIME_LIMIT));
    let plan = SweepPlan {
        comparer: VariantComparer {
            conventions: syntax.conventions(),
            added_functions: change.symbols.iter().positions(|it| it.change_kind == ChangeKind::Added).collect(),
            new_routes: hints.routes.iter().filter_map(|route| route.if_new(change)).collect(),
            new_texts: &hints.new_texts,
            lost_names: change.lost_names(),
            versions: &source.facts.versions,
            subject: &|variant, check, subject| subject_facts(&chosen, variant, check, subject).unwrap_or_default(),
        },
        rounds: if suspected.is_empty() { budget.rounds } else { 1 },
        variants_per_round: budget.variants * search.probe_time.as_secs() as usize,
        edits_of: &|variant| sources.edits_of(chosen.file_of(variant.test), &variant.code, &mut rng.borrow_mut()),
        reading_back: &|variant, check, subject| {
            sources.reading_back(chosen.file_of(variant.test), &variant.code, check, subject)
        },
        asserts_a_new_result: &|test| chosen.tests[test].asserts_a_new_result,
        is_new: &|test| chosen.tests[test].is_new,
        is_for_a_route: &|test| chosen.tests[test].is_for_a_route,
        is_wanted: &|kind| search.personas.contains(&persona(kind)),
        hunks: &hunks,
        max_hunks_tried: budget.hunks,
        // A build takes what it takes, and says nothing of how slow the tests are.
        time_left: &|| {
            if syntax.grammar().is_compiled { time_limit } else { time_limit.saturating_sub(started.elapsed()) }
        },
        progress: &|stage| progress(format!("variations, {stage}")),
    };
    let batches = BatchRunner { change, project, chosen: &chosen, time_limit: time_limit * PROCESS_MARGIN };
    let mut outcome = sweep(&mut SandboxExecutor { batches, head, base }, seeds, &plan).await?;

    if !suspected.is_empty() {
        // The first search has reported those.
        outcome.suspects.retain(|suspect| !outcome.variants[suspect.number].edits.is_empty());
    }
    let write = |(number, suspect): (usize, &Suspect)| {
        candidate(
            search,
            &chosen,
            &outcome.variants[suspect.number],
            suspect,
            suspect.cause.map(|at| &hunks[at]),
            number,
        )
    };
    let (candidates, unwritten): (Vec<_>, Vec<_>) = (search.searches_before * NUMBERS_PER_SEARCH + 1..)
        .zip(&outcome.suspects)
        .map(|it| write(it).ok_or(it.1))
        .partition_result();
    let unwritten_notes = unwritten.iter().map(|Suspect { number, .. }| {
        let variant = &outcome.variants[*number];
        format!("base and head differ in {}, in a way that no one assertion shows", in_words(&chosen, variant))
    });
    let open_routes = outcome.open_routes.iter().map(|function| &change.symbols[*function]).map(|it| {
        format!(
            "the new route `{}` in {} answers a caller with no credentials, where other routes refuse one",
            it.name, it.file
        )
    });
    let summary = ProbeSummary {
        more: outcome.more,
        unwritten: unwritten.len() + outcome.unrepeated,
        notes: unwritten_notes.chain(unvaried_files(&chosen, &outcome)).collect(),
        leads: open_routes.collect(),
        ..ProbeSummary::of(
            change,
            outcome.agreed,
            &outcome.entered_on_head,
            [&outcome.entered_on_head.keys().copied().collect(), &outcome.entered_on_base],
        )
    };
    Ok((candidates, summary))
}

fn in_words(chosen: &ChosenTests, variant: &Variant) -> String {
    let file = chosen.file_of(variant.test);
    let title = file.parse(variant.code.clone()).and_then(|parsed| Some(file.test_in(&parsed)?.title().to_owned()));
    let edits = if variant.edits.is_empty() { "as it is".to_owned() } else { variant.edits.join(" and ") };
    format!("the project's test `{}`, {edits}", title.unwrap_or_default())
}

/// Head's version of a file may well need what base lacks, so only a file of which neither version ran is named.
fn unvaried_files(chosen: &ChosenTests, outcome: &SweepOutcome) -> Option<String> {
    let path = |test: usize| chosen.file_of(test).original.anchor();
    let tried = outcome.variants.iter().map(|variant| path(variant.test)).unique();
    let unvaried = tried.filter(|file| outcome.tests_run.iter().all(|test| path(*test) != *file)).join(", ");
    (!unvaried.is_empty())
        .then(|| format!("the tests of {unvaried} were not varied: their copies did not run on both sides"))
}

/// `number` keeps its file apart from the others.
fn candidate(
    search: &ProbeSearch,
    chosen: &ChosenTests,
    variant: &Variant,
    suspect: &Suspect,
    cause: Option<&Hunk>,
    number: usize,
) -> Option<Candidate> {
    let (change, Suspect { difference, runs, .. }) = (search.change, suspect);
    let (file, test) = (chosen.file_of(variant.test), &chosen.tests[variant.test]);
    let (severity, [fault, claim, impact, fix]) = wording(difference.kind);
    // Such files share their names, and all may be exported.
    let own_claim =
        if file.syntax.grammar().shares_declarations { format!("{claim}_{number}") } else { claim.to_owned() };
    let WrittenTest { name, code, input, subject } =
        TestWriter { file, test, difference, runs }.write(&variant.code, &own_claim)?;
    // One hunk can lie in two neighbouring functions.
    let function = cause.and_then(|hunk| hunk.functions.iter().find_or_first(|it| runs.head.entered.contains(it)));
    let function = function.into_iter().chain(&runs.head.entered);
    let function = function.filter_map(|position| change.symbols.get(*position)).next();
    let [base, head] = describe_both([&difference.base, &difference.head]);
    let result = match (&difference.demand, subject) {
        (_, Some(subject)) => format!("in `{subject}`, base {base}, and head {head}"),
        (Demand::Completion, _) => format!("base finishes, and head {head}"),
        (_, None) => format!("base {base}, and head {head}"),
    };
    let candidate = Candidate {
        persona: Some(persona(difference.kind)),
        title: format!("{} {fault}", function.map_or("The change", |function| &function.name)),
        conditions: Some(format!("This is {}: {result}.", in_words(chosen, variant))),
        impact: Some(impact.to_owned()),
        fix: Some(fix.to_owned()),
        severity: Some(severity),
        oracle: Some(Oracle::Base),
        test: Some(chosen.copy(
            file,
            (search.project, &change.head),
            &format!("variation_{claim}_{number}"),
            &name,
            code,
        )?),
        input,
        // Where no one hunk is to blame, as after a dependency's upgrade, the changed functions that ran stand for it.
        cause: Some(format!("{:?} {claim}", runs.head.entered)),
        ..Default::default()
    };
    Some(with_cause(candidate, difference.kind, cause))
}

fn choose_tests<'a>(search: &ProbeSearch, syntax: &'a dyn TestSyntax, hints: &ChangeHints) -> ChosenTests<'a> {
    let (change, reaching) = (search.change, search.own_tests.unwrap_or_default());
    let test_files = || {
        let groups = search.project.test_groups(&change.base, |_| true).unwrap_or_default();
        groups.into_iter().flat_map(|group| group.files).unique().collect()
    };
    if !search.has_loaded_tests && !syntax.grammar().is_compiled {
        return ChosenTests::of_unloadable_files(syntax, change, test_files(), &hints.line_words);
    }
    let mut chosen = ChosenTests::new(syntax, change, reaching, &hints.line_words);
    let is_called = |route: &&Route| {
        route.function.as_ref().is_some_and(|key| reaching.iter().any(|test| test.reached.head.contains(key)))
    };
    let uncalled = hints.routes.iter().filter(|route| !is_called(route)).collect_vec();
    if !uncalled.is_empty() {
        chosen.add_for_routes(syntax, change, test_files(), &uncalled);
    }
    chosen
}

/// Each test has one before any has a second.
fn seeds(chosen: &ChosenTests, hints: &ChangeHints, most: usize) -> Vec<Variant> {
    let helpers = chosen.files.iter().map(|file| {
        let named = file.helpers().into_iter().filter_map(|it| it.field("name").or_else(|| it.parent()?.field("name")));
        named.map(|name| name.text()).collect_vec()
    });
    let helpers = helpers.collect_vec();
    let all = chosen.tests.iter().enumerate().flat_map(|(position, test)| {
        let seeds = seeds_of(&chosen.files[test.file], &helpers[test.file], &test.code).into_iter();
        seeds
            .filter(|code| !hints.gives_a_one_sided_option(code))
            .enumerate()
            .map(move |(turn, code)| (turn, position, code))
    });
    let variant = |(seed, (_, test, code))| Variant::seed(test, seed, code);
    all.sorted_by_key(|(turn, test, _)| (turn + 1) * (test + 4)).take(most).enumerate().map(variant).collect()
}

fn subject_facts(chosen: &ChosenTests, variant: &Variant, check: usize, subject: usize) -> Option<SubjectFacts> {
    let file = chosen.file_of(variant.test);
    let parsed = file.parse(variant.code.clone())?;
    let (checks, position) = match check.checked_sub(FIRST_HELPER_CHECK) {
        Some(position) => (file.helper_checks(), position),
        None => (checks_in(file.syntax, file.test_in(&parsed)?.body), check),
    };
    let subject = checks.get(position)?.subjects.get(subject)?;
    Some(SubjectFacts { code: subject.node.text().to_owned(), is_surrounding: subject.is_surrounding })
}
