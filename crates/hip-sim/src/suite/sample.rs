//! A seeded sample that leaves out no function and no type.

use std::collections::BTreeMap;

use rocsmith_engine::Digest;

use super::case::Case;
use super::layout::Layout;

const STRATUM: [&str; 7] =
    ["function", "a_type", "b_type", "c_type", "d_type", "compute_type", "composite_compute_type"];

/// Takes one case from each combination of function and types in turn, until it has `count`.
///
/// A plain sample would be nearly all `gemm` and `gemm_ex`, which have most of the cases.
pub(super) fn draw(cases: Vec<Case>, layout: &Layout, count: usize, seed: u64) -> Vec<Case> {
    let mut strata = BTreeMap::<_, Vec<_>>::new();
    for case in cases {
        // A digest, rather than a generator, so that no library's update changes the sample.
        let lot = Digest::of(&[seed, case.index as u64].map(u64::to_le_bytes).concat());
        let stratum = STRATUM.map(|name| layout.bytes(&case.record, name)).concat();
        strata.entry(stratum).or_default().push((*lot.sha256(), case));
    }
    let mut turns = Vec::new();
    for mut stratum in strata.into_values() {
        stratum.sort_by_key(|(lot, _)| *lot);
        turns.extend(stratum.into_iter().enumerate().take(count));
    }
    turns.sort_by_key(|(turn, (lot, _))| (*turn, *lot));
    turns.into_iter().take(count).map(|(_, (_, case))| case).collect()
}

#[cfg(test)]
mod tests {
    use super::super::case::tests::record;
    use super::super::layout::tests::YAML;
    use super::*;

    #[test]
    fn rare_functions_and_types_are_drawn_and_the_seed_picks_the_rest() {
        let layout = Layout::parse(YAML).unwrap();
        let texts = |index| match index {
            0 => [("function", "gemm_batched"), ("a_type", "s")],
            1 | 2 => [("function", "gemm"), ("a_type", "d")],
            _ => [("function", "gemm"), ("a_type", "s")],
        };
        let sample = |count, seed| {
            let all = (0..500).map(|index| Case { index, record: record(&texts(index), [1; 4]) });
            let drawn = draw(all.collect(), &layout, count, seed);
            drawn.iter().map(|case| case.index).collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(sample(10, 1).len(), 10);
        assert!(sample(10, 1).iter().take(3).eq(&[0, 1, 2]));
        assert_eq!(sample(10, 1), sample(10, 1));
        assert_ne!(sample(10, 1), sample(10, 2));
        assert_eq!(sample(9999, 1).len(), 500);
    }
}
