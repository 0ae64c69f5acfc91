//! Finds the hunk that causes each difference: the one without which it is gone.

use std::collections::BTreeSet;

use breaker_change::Hunk;
use itertools::Itertools;

/// For each difference, the position of its hunk.
///
/// `entered` has the markers that each passed on head. `are_gone` is given a hunk and the positions of some differences,
/// and runs those without it. It is asked no more than `max_runs` times.
pub(crate) async fn causes<E>(
    hunks: &[Hunk],
    entered: &[BTreeSet<usize>],
    max_runs: usize,
    mut are_gone: impl AsyncFnMut(&Hunk, &[usize]) -> Result<Vec<bool>, E>,
) -> Result<Vec<Option<usize>>, E> {
    let may_cause = |hunk: usize, difference: usize| {
        let (functions, entered) = (&hunks[hunk].functions, &entered[difference]);
        entered.is_empty() || functions.is_empty() || functions.iter().any(|function| entered.contains(function))
    };
    // One that came to a single hunk needs no run. Nothing shows that it came to one outside any function.
    let only_hunk = |difference: usize| {
        let hunk = (0..hunks.len()).filter(|hunk| may_cause(*hunk, difference)).exactly_one().ok()?;
        (hunks.len() == 1 || !hunks[hunk].functions.is_empty()).then_some(hunk)
    };
    let (mut causes, mut untried) = ((0..entered.len()).map(only_hunk).collect_vec(), (0..hunks.len()).collect_vec());
    for _ in 0..max_runs {
        let open = |hunk| (0..entered.len()).filter(|it| causes[*it].is_none() && may_cause(hunk, *it)).collect_vec();
        // Without an import or a declaration, the code that uses it seldom runs at all.
        let likelihood = |(hunk, open): &(usize, Vec<usize>)| (!hunks[*hunk].functions.is_empty(), open.len());
        let useful = untried.iter().rev().map(|hunk| (*hunk, open(*hunk))).filter(|(_, open)| !open.is_empty());
        let Some((hunk, open)) = useful.max_by_key(likelihood) else { break };
        untried.retain(|other| *other != hunk);
        for (difference, is_gone) in open.iter().zip(are_gone(&hunks[hunk], &open).await?) {
            causes[*difference] = is_gone.then_some(hunk);
        }
    }
    Ok(causes)
}
