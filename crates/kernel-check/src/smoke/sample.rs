//! Which of a shard's kernels the smoke test runs.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_formats::tensile::{Shard, Solution};

use super::Selection;
use crate::Library;

/// The chosen kernels, each with one solution for each way in which it is launched; and how many
/// kernels there were to choose from, apart from portable ones.
pub(super) fn select<'s>(
    library: &Library<'_>,
    shard: &'s Shard,
    selection: Selection,
) -> (Vec<Vec<&'s Solution>>, usize) {
    let mut solutions: Vec<_> = shard.reachable().collect();
    solutions.sort_by_key(|solution| &solution.name);
    solutions.dedup_by_key(|each| (&each.name, &each.size_mapping, &each.problem_type));
    let mut kernels: Vec<_> =
        solutions.chunk_by(|a, b| a.name == b.name).map(<[_]>::to_vec).collect();
    let count = kernels.iter().filter(|solutions| !solutions[0].is_portable()).count();
    kernels.retain_mut(|solutions| {
        solutions.retain(|it| library.defect_of(it).is_none_or(|defect| defect.harmless));
        !solutions.is_empty()
    });
    if let Selection::Sample(size) = selection {
        // A library in one file is sampled as if it had the files of a lazy one.
        let is_lazy = library.folder.layout().lazy;
        let group = |solution: &Solution| {
            let problem = solution.problem().filter(|_| !is_lazy)?;
            let alternate = solution.problem_predicate.demands().alternate;
            Some((problem.types, problem.ops, alternate, solution.size_mapping.source_kernel))
        };
        let seed =
            shard.stem.bytes().fold(0, |seed: u64, byte| seed.rotate_left(7) ^ u64::from(byte));
        fastrand::Rng::with_seed(seed ^ library.seed).shuffle(&mut kernels);
        // One for each matrix instruction comes first, since some are rare.
        let mut seen = BTreeSet::new();
        kernels.sort_by_cached_key(|it| !seen.insert((group(it[0]), matrix_shape(&it[0].name))));
        let mut taken = BTreeMap::new();
        kernels.retain(|it| {
            let count = taken.entry(group(it[0])).or_insert(0);
            *count += 1;
            *count <= size
        });
    }
    (kernels, count)
}

/// The part of a kernel's name such as `MI32x32x2x1`.
fn matrix_shape(name: &str) -> Option<&str> {
    let is_shape = |rest: &str| rest.starts_with(|it: char| it.is_ascii_digit());
    name.split('_').find(|part| part.strip_prefix("MI").is_some_and(is_shape))
}
