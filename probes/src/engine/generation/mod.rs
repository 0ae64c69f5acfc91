//! Makes programs out of nothing but signatures, seeds and the programs that have worked.

pub(crate) mod corpus;
pub(crate) mod fixed;
mod mutation;
pub(crate) mod random;
mod shortest;
pub(crate) mod values;

use fastrand::Rng;

fn choose_by_weight<T>(
    rng: &mut Rng,
    mut all: impl Iterator<Item = T> + Clone,
    weight: impl Fn(&T) -> f64,
) -> Option<T> {
    let mut remaining = rng.f64() * all.clone().map(|item| weight(&item)).sum::<f64>();
    all.find(|item| {
        remaining -= weight(item);
        remaining <= 0.0
    })
}
