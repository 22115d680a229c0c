//! Chooses the cases to run: by name, then a seeded sample, then a shard.

use std::collections::BTreeMap;

use rocsmith_catalog::{UpstreamSuite, matches_any};
use rocsmith_engine::Digest;

use super::case::Case;
use super::options::{Cases, Suite};

pub(super) fn select(mut cases: Vec<Case>, upstream: &UpstreamSuite, suite: &Suite) -> Vec<Case> {
    let is_named = |case: &Case| {
        suite.filter.is_empty()
            || matches_any(&suite.filter, &case.name)
            || matches_any(&suite.filter, &case.group)
    };
    cases.retain(|case| is_named(case) && !matches_any(&upstream.exclude, &case.name));
    if let Cases::Sample { count, seed } = suite.cases {
        cases = draw(cases, count, seed);
    }
    if let Some(shard) = suite.shard {
        cases = cases.into_iter().skip(shard.number - 1).step_by(shard.of).collect();
    }
    cases
}

/// Takes one case of each kind in turn, until it has `count`. In the first turn the groups alternate,
/// so that even a small sample has every routine.
///
/// A plain sample would be nearly all of the few routines that have most of the cases.
fn draw(cases: Vec<Case>, count: usize, seed: u64) -> Vec<Case> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for case in cases {
        // A digest, rather than a generator, so that no library's update changes the sample.
        let lot = Digest::of(&[seed, case.index as u64].map(u64::to_le_bytes).concat());
        kinds
            .entry((case.group.clone(), case.kind.clone()))
            .or_default()
            .push((*lot.sha256(), case));
    }
    let mut turns = Vec::new();
    for mut kind in kinds.into_values() {
        kind.sort_by_key(|(lot, _)| *lot);
        turns.extend(kind.into_iter().enumerate().take(count));
    }
    turns.sort_by_key(|(turn, (lot, _))| (*turn, *lot));

    let mut drawn_of_group = BTreeMap::<String, usize>::new();
    let mut ranked = Vec::new();
    for (turn, (_, case)) in turns {
        let drawn = drawn_of_group.entry(case.group.clone()).or_default();
        ranked.push((if turn == 0 { *drawn } else { usize::MAX }, case));
        *drawn += 1;
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(count).map(|(_, case)| case).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::suite::run::tests::{options, upstream};

    /// Case 0 has a routine of its own, and cases 1 and 2 a type.
    fn chosen(suite: &Suite, manifest: &str) -> BTreeSet<usize> {
        let case = |index: usize| Case {
            index,
            name: format!("case{index}"),
            group: if index == 0 { "rare" } else { "common" }.into(),
            kind: vec![if index <= 2 { 0 } else { 1 + (index % 5) as u8 }],
            ..Case::default()
        };
        let cases = select((0..500).map(case).collect(), &upstream(manifest), suite);
        cases.iter().map(|case| case.index).collect()
    }

    fn sample(count: usize, seed: u64) -> Suite {
        Suite { cases: Cases::Sample { count, seed }, ..options() }
    }

    #[test]
    fn rare_routines_and_types_are_drawn_and_the_seed_picks_the_rest() {
        let draw = |count, seed| chosen(&sample(count, seed), "");
        assert_eq!(draw(20, 1).len(), 20);
        assert!(draw(20, 1).iter().take(3).eq(&[0, 1, 2]));
        assert!((0..20).all(|seed| draw(2, seed).contains(&0)));
        assert_eq!(draw(20, 1), draw(20, 1));
        assert_ne!(draw(20, 1), draw(20, 2));
        assert_eq!(draw(9999, 1).len(), 500);
    }

    #[test]
    fn the_shards_are_the_sample_once_over() {
        let shard = |text: &str| chosen(&Suite { shard: text.parse().ok(), ..sample(20, 1) }, "");
        let shards = ["1/3", "2/3", "3/3"].map(shard);
        assert_eq!(shards.each_ref().map(BTreeSet::len), [7, 7, 6]);
        assert_eq!(BTreeSet::from_iter(shards.into_iter().flatten()), chosen(&sample(20, 1), ""));
    }

    #[test]
    fn names_and_routines_are_filtered_and_excluded() {
        let suite = Suite { filter: vec!["rare".into(), "case49?".into()], ..options() };
        let manifest = "exclude = ['*1', '*2', '*3', '*9']";
        assert!(chosen(&suite, manifest).iter().eq(&[0, 490, 494, 495, 496, 497, 498]));
    }
}
