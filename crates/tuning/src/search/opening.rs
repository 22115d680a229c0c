//! Chooses the designs that a search compiles first, by their estimates alone.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_gemm::Design;

use super::estimate::Estimator;
use super::space::Space;
use crate::size::Size;

/// A design must be worth a twentieth of the time at one size, or as much over several.
const LEAST_GAIN: f64 = 0.05;
/// What a size that nothing serves yet counts for, in times the least that it could take.
const UNSERVED: f64 = 1000.0;

pub(super) struct Opening<'a> {
    pub space: &'a Space<'a>,
    pub estimator: &'a Estimator<'a>,
    /// The sizes at which designs are compared.
    pub sizes: Vec<Size>,
}

impl Opening<'_> {
    /// Up to `most` of `designs`, with K split or not, that add most to `chosen`.
    pub(super) fn most_useful(
        &self,
        chosen: &[Design],
        designs: Vec<Design>,
        most: usize,
    ) -> Vec<Design> {
        let leaders =
            self.leaders(designs).filter_map(|design| Some((design, self.estimates(design)?)));
        let leaders = BTreeMap::from_iter(leaders);
        let mut best =
            Vec::from_iter(self.sizes.iter().map(|&size| UNSERVED * self.estimator.floor(size)));
        for times in chosen.iter().filter_map(|&design| self.estimates(design)) {
            improve(&mut best, &times);
        }
        let mut useful = Vec::new();
        while useful.len() < most {
            let gains = leaders.iter().map(|(&design, times)| (design, gain(&best, times)));
            match gains.max_by(|left, right| left.1.total_cmp(&right.1)) {
                Some((design, gain)) if gain > LEAST_GAIN => {
                    improve(&mut best, &leaders[&design]);
                    useful.push(design);
                }
                _ => break,
            }
        }
        useful
    }

    /// Those of `designs` that lead at some size, each with the split of K that suits that size.
    fn leaders(&self, designs: Vec<Design>) -> impl Iterator<Item = Design> {
        let mut leaders = vec![(f64::INFINITY, None); self.sizes.len()];
        for design in BTreeSet::from_iter(designs) {
            let Some(needs) = self.space.admit(&design) else { continue };
            for split in self.space.splits(design) {
                let rates = self.estimator.rates(split, &needs);
                for (leader, &size) in leaders.iter_mut().zip(&self.sizes) {
                    let time = self.estimator.microseconds(&rates, size);
                    if time < leader.0 {
                        *leader = (time, Some(split));
                    }
                }
            }
        }
        leaders.into_iter().filter_map(|(_, design)| design)
    }

    /// The time of `design` at each size.
    fn estimates(&self, design: Design) -> Option<Vec<f64>> {
        let needs = design.needs(self.space.problem, self.space.processor).ok()?;
        let rates = self.estimator.rates(design, &needs);
        Some(self.sizes.iter().map(|&size| self.estimator.microseconds(&rates, size)).collect())
    }
}

/// The sum of the logarithms of what `times` would gain over `best`.
fn gain(best: &[f64], times: &[f64]) -> f64 {
    best.iter().zip(times).map(|(best, time)| (best / time).ln().max(0.0)).sum()
}

fn improve(best: &mut [f64], times: &[f64]) {
    for (best, time) in best.iter_mut().zip(times) {
        *best = best.min(*time);
    }
}
