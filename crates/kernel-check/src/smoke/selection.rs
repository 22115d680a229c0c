//! Which of a shard's kernels the smoke test runs.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_formats::tensile::{Shard, Solution};

use crate::library::Library;

/// How many kernels of each shard run by default, in a library whose kernels have all run before.
const DEFAULT_SAMPLE: usize = 4;

/// Which kernels to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    /// Every one that a solution names.
    All,
    /// So many from each shard, the same ones each time.
    Sample(usize),
    /// Every one, in a few cases each. That makes a whole distro's kernels affordable.
    Census,
    /// Every one, unless all are on record as having run before. See [`Self::or_sample_if`].
    Default,
}

impl Selection {
    /// Settles the default: a few kernels of each shard will do if all `have_run` before.
    #[must_use]
    pub fn or_sample_if(self, have_run: bool) -> Self {
        match self {
            Self::Default if have_run => Self::Sample(DEFAULT_SAMPLE),
            Self::Default => Self::All,
            chosen => chosen,
        }
    }
}

/// The kernels of one shard that are to run.
pub(super) struct Chosen<'s> {
    pub shard: &'s Shard,
    /// For each kernel, one solution for each way in which it is launched.
    pub kernels: Vec<Vec<&'s Solution>>,
    /// How many kernels there were to choose from, apart from portable ones.
    pub available: usize,
}

pub(super) fn select<'s>(
    library: &Library<'_>,
    shard: &'s Shard,
    selection: Selection,
) -> Chosen<'s> {
    let mut solutions: Vec<_> = shard.reachable().collect();
    solutions.sort_by_key(|solution| &solution.name);
    solutions
        .dedup_by_key(|solution| (&solution.name, &solution.size_mapping, &solution.problem_type));
    let mut kernels: Vec<_> =
        solutions.chunk_by(|a, b| a.name == b.name).map(<[_]>::to_vec).collect();
    let available = kernels.iter().filter(|solutions| !solutions[0].is_portable()).count();
    // Other GPUs have other 8-bit floats, and no rocBLAS launches such a kernel on them.
    if library.target.processor().architecture != "cdna3" {
        kernels.retain(|solutions| !solutions[0].problem_type.a_type.is_float8());
    }
    kernels.retain_mut(|solutions| {
        solutions
            .retain(|solution| library.defect_of(solution).is_none_or(|defect| defect.harmless));
        !solutions.is_empty()
    });
    if let Selection::Sample(size) = selection {
        // A library in one file is sampled as if it had the files of a lazy one.
        let is_lazy = library.folder.layout().lazy;
        let group = |solution: &Solution| {
            if is_lazy {
                return None;
            }
            let problem = solution.problem()?;
            let alternate = solution.problem_predicate.demands().alternate;
            Some((problem.types, problem.ops, alternate, solution.size_mapping.source_kernel))
        };
        let seed =
            shard.stem.bytes().fold(0, |seed: u64, byte| seed.rotate_left(7) ^ u64::from(byte));
        fastrand::Rng::with_seed(seed ^ library.seed).shuffle(&mut kernels);
        // One for each matrix instruction comes first, since some are rare.
        let mut seen = BTreeSet::new();
        kernels.sort_by_cached_key(|solutions| {
            !seen.insert((group(solutions[0]), matrix_shape(&solutions[0].name)))
        });
        let mut taken = BTreeMap::new();
        kernels.retain(|solutions| {
            let count = taken.entry(group(solutions[0])).or_insert(0);
            *count += 1;
            *count <= size
        });
    }
    Chosen { shard, kernels, available }
}

/// The part of a kernel's name such as `MI32x32x2x1`.
fn matrix_shape(name: &str) -> Option<&str> {
    let is_shape = |rest: &str| rest.starts_with(|first: char| first.is_ascii_digit());
    name.split('_').find(|part| part.strip_prefix("MI").is_some_and(is_shape))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_default_becomes_a_sample_and_only_of_kernels_that_have_run() {
        assert_eq!(Selection::Default.or_sample_if(true), Selection::Sample(DEFAULT_SAMPLE));
        assert_eq!(Selection::Default.or_sample_if(false), Selection::All);
        assert_eq!(Selection::All.or_sample_if(true), Selection::All);
    }

    #[test]
    fn the_matrix_shape_is_not_confused_with_other_parts_of_a_name() {
        assert_eq!(matrix_shape("Cijk_MT64x64x16_MIAV0_MI32x32x2x1_SN"), Some("MI32x32x2x1"));
        assert_eq!(matrix_shape("Cijk_MT64x64x16_MIWG2_2"), None);
    }
}
