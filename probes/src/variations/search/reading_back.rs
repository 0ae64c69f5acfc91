//! Chooses the texts that the project is given back to read. A text may be meant to differ, but not to be unreadable.

use std::collections::HashMap;

use itertools::Itertools;

use super::sweep::{SeedRuns, SweepPlan};
use super::variant::{Variant, VariantRuns};

const MAX_VARIANTS: usize = 600;
const MAX_MICROS: u64 = 4_000_000;

/// For each text that head wrote and base did not: the numbers of its variant and its check, and its subject's position.
#[derive(Default)]
pub(super) struct DifferingTexts(Vec<(String, [usize; 3])>);

impl DifferingTexts {
    pub(super) fn see(&mut self, variant: usize, VariantRuns { base, head }: &VariantRuns) {
        let aligned = base.looks.iter().zip(&head.looks).take_while(|(base, head)| base.0 == head.0);
        for ((check, before), (_, after)) in aligned.filter(|_| base.end.is_none()) {
            for (subject, (before, after)) in before.iter().zip(after).enumerate().filter(|(_, it)| it.0 != it.1) {
                let texts = [before, after].map(|seen| seen.literal().filter(|it| it.starts_with(['"', '\''])));
                self.0.extend(texts[0].and(texts[1]).map(|text| (text.to_owned(), [variant, *check, subject])));
            }
        }
    }

    /// As many new variants as there is time for.
    pub(super) fn read_back(
        &self,
        plan: &SweepPlan,
        all: &[Variant],
        seeds: &HashMap<usize, SeedRuns>,
    ) -> Vec<Variant> {
        let variants = self.0.iter().unique_by(|(text, _)| text).filter_map(|&(_, [number, check, subject])| {
            let edit = (plan.reading_back)(&all[number], check, subject)?;
            Some(Variant { read_back: Some(check), ..all[number].with(&edit) })
        });
        let mut micros = 0;
        let fitting = variants.take(MAX_VARIANTS).take_while(|variant| {
            micros += seeds[&variant.seed].micros;
            micros < MAX_MICROS
        });
        fitting.collect()
    }
}
