//! Decides which problem types need a search of their own, and which searches help each other.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::{Alternate, Batching, DataType, Op, ProblemType, Types};
use rocsmith_gemm::Design;

use crate::log::Workload;
use crate::size::Size;

/// One search.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Job {
    /// What is searched.
    pub problem: ProblemType,
    pub alternate: Alternate,
    /// Empty for the default grid.
    pub sizes: BTreeSet<Size>,
    /// The problem types that take its result.
    pub serves: Vec<ProblemType>,
}

/// The searches for `workload`, in groups that differ only in their transposes. `is_measured` tells
/// whether AMD has measured a table for a problem type on `processor`.
pub(super) fn families(
    workload: &Workload,
    processor: &Processor,
    is_measured: impl Fn(ProblemType) -> bool,
) -> Vec<Vec<Job>> {
    let mut jobs = BTreeMap::<_, Vec<ProblemType>>::new();
    for (&(problem, alternate), sizes) in workload {
        let searched = twin(problem, processor, &is_measured);
        jobs.entry((searched.types, alternate, searched.ops, sizes)).or_default().push(problem);
    }
    let mut families = BTreeMap::<_, Vec<Job>>::new();
    for ((types, alternate, ops, sizes), mut serves) in jobs {
        let problem = ProblemType { types, ops, batching: Batching::Strided };
        serves.sort_by_key(|served| *served != problem);
        let job = Job { problem, alternate, sizes: sizes.clone(), serves };
        families.entry((types, alternate)).or_default().push(job);
    }
    families.into_values().collect()
}

/// The problem type whose kernels have the same loop as those of `problem`. How batches are found,
/// a conjugate and the type of D make no difference to that, and neither does the 16-bit type of a
/// matrix instruction. But types that AMD has measured are compared with its table for them.
fn twin(
    problem: ProblemType,
    processor: &Processor,
    is_measured: impl Fn(ProblemType) -> bool,
) -> ProblemType {
    let ops = problem.ops.map(|op| if op == Op::C { Op::T } else { op });
    let plain = ProblemType { types: problem.types, ops, batching: Batching::Strided };
    let input = problem.types.input;
    if !matches!(input, DataType::Half | DataType::BFloat16) || is_measured(plain) {
        return plain;
    }
    let types = if Design::matrix_sides(processor, problem.types).is_empty() {
        Types { output: input, ..problem.types }
    } else {
        Types::new(DataType::Half, DataType::Half, true)
    };
    ProblemType { types, ..plain }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::target;

    #[test]
    fn every_problem_type_is_served_once_and_by_few_searches() {
        let all = ProblemType::all();
        let workload =
            all.iter().map(|&problem| ((problem, Alternate::Off), BTreeSet::new())).collect();
        for (gpu, is_measured, expected) in
            [("gfx1103", false, 6), ("gfx1031", false, 8), ("gfx90a", true, 10)]
        {
            let families = families(&workload, target(gpu).processor(), |_| is_measured);
            assert_eq!(families.len(), expected, "{gpu}");
            assert!(families.iter().all(|family| family.len() == 4));
            let served = Vec::from_iter(families.iter().flatten().flat_map(|job| &job.serves));
            assert_eq!(
                (served.len(), BTreeSet::from_iter(served)),
                (all.len(), BTreeSet::from_iter(&all))
            );
        }
    }

    #[test]
    fn twins_with_different_sizes_are_searched_apart() {
        let all = ProblemType::all();
        let with = |problem, size: &str| {
            ((problem, Alternate::Off), BTreeSet::from([size.parse().unwrap()]))
        };
        for (second, expected) in [("8x8x8", 1), ("9x8x8", 2)] {
            let workload = Workload::from([with(all[0], "8x8x8"), with(all[1], second)]);
            assert_eq!(
                families(&workload, target("gfx1100").processor(), |_| false)[0].len(),
                expected
            );
        }
    }
}
