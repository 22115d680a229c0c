//! Runs one kernel on all its cases.

use std::collections::BTreeSet;

use rocsmith_formats::tensile::{
    DataType, Predicate, ProblemType, Shard, Solution, helper_file_name,
};

use super::case::Case;
use super::limits::run_at_limits;
use super::matrices::RecentMatrices;
use super::result::SmokeResult;
use super::selection::{Chosen, Selection};
use super::trial::{self, Trial};
use crate::failure::RunError;
use crate::gpu::{Gpu, Runner};
use crate::library::Library;

/// The most multiplications in the smallest case that fills a tile.
const MAX_WORK: u128 = 1 << 31;

/// What the tests of one shard's kernels share.
pub(super) struct ShardTest<'a> {
    library: &'a Library<'a>,
    matrices: &'a RecentMatrices,
    shard: &'a Shard,
    selection: Selection,
    /// Whether the builds for `xnack` on can run too. A real GPU has only one setting.
    both_xnack_modes: bool,
    /// The indexes of the solutions that also get cases for the helper kernels.
    helper_testers: BTreeSet<u32>,
}

impl<'a> ShardTest<'a> {
    pub(super) fn new(
        library: &'a Library<'a>,
        runner: &Runner<'_>,
        matrices: &'a RecentMatrices,
        chosen: &Chosen<'a>,
        selection: Selection,
    ) -> Self {
        Self {
            library,
            matrices,
            shard: chosen.shard,
            selection,
            both_xnack_modes: matches!(runner, Runner::Simulator { .. }),
            helper_testers: helper_testers(&chosen.kernels),
        }
    }

    /// Runs the kernel that `solutions` share, and adds the counts to `result`.
    pub(super) fn run_kernel(
        &self,
        gpu: &mut dyn Gpu,
        solutions: &[&Solution],
        result: &mut SmokeResult,
    ) -> Result<(), RunError> {
        for (number, solution) in solutions.iter().enumerate() {
            let mut cases = match (self.selection, number) {
                (Selection::Census, 0) => Case::for_census(solution),
                _ => Case::for_solution(solution, &solutions[..number]),
            };
            if self.helper_testers.contains(&solution.index) {
                cases.extend(Case::for_helpers(solution, gpu.compute_units()));
            }
            self.run_solution(gpu, solution, cases, result)?;
        }
        if self.selection != Selection::Census {
            run_at_limits(self.library, gpu, self.shard, solutions[0], result)?;
        }
        if solutions[0].is_portable() {
            result.portable_kernels_run += 1;
        } else {
            result.kernels_run += 1;
        }
        Ok(())
    }

    fn run_solution(
        &self,
        gpu: &mut dyn Gpu,
        solution: &Solution,
        mut cases: Vec<Case>,
        result: &mut SmokeResult,
    ) -> Result<(), RunError> {
        let Self { library, matrices, shard, .. } = *self;
        let untestable = |why| RunError::untestable(&solution.name, why);
        let problem = solution.problem().ok_or_else(|| untestable("it is no plain GEMM"))?;
        let solution = &affordable(solution);
        if least_work(solution) > MAX_WORK {
            return Err(untestable("the smallest problem that it takes is too large"));
        }
        // AMD's kernels for packed int8 load up to four lines of a matrix that has fewer. That is no
        // fault in a release that never asks for them.
        if problem.types.input == DataType::Int8x4
            && !library.folder.loader().problem_types(&ProblemType::all()).contains(&problem)
        {
            for case in &mut cases {
                case.size = [case.size[0].max(4), case.size[1].max(4), case.size[2]];
            }
        }
        // Where a code object is built for each setting of `xnack`, the other build runs too.
        let has_two_builds =
            |name: String| self.both_xnack_modes && library.code().builds_of(&name).len() > 1;
        let repeated = if has_two_builds(shard.code_object(solution, library.processor())) {
            cases.len()
        } else {
            let has_helpers = solution.size_mapping.global_split_u > 1;
            usize::from(has_helpers && has_two_builds(helper_file_name(library.processor())))
        };
        cases.extend_from_within(..repeated);
        for case in cases.iter_mut().rev().take(repeated) {
            case.xnack = true;
        }

        let demands = solution.problem_predicate.demands();
        for (number, original) in cases.into_iter().enumerate() {
            let case = original.fitted(&demands);
            if trial::applies(solution, problem, &case, library.processor()) {
                let case = case.shortened(&original, solution);
                let trial = Trial { library, matrices, shard, solution, problem, case };
                result.record(&solution.name, trial.run(gpu, false)?);
            } else if number == 0 {
                return Err(untestable("its predicates turn down a problem of several tiles"));
            } else {
                result.cases_skipped += 1;
            }
        }
        Ok(())
    }
}

/// `solution`, without its lower bounds on sizes if those make every case too large to run. AMD sets
/// such bounds for speed, on kernels that are generated for any size, and the templates' kernels for
/// its solutions keep them.
fn affordable(solution: &Solution) -> Solution {
    let mut affordable = solution.clone();
    let takes_any_size = solution.is_from_tensile() || solution.is_from_rocsmith();
    if takes_any_size && least_work(solution) > MAX_WORK {
        let mut terms = solution.problem_predicate.terms();
        terms.retain(|term| !matches!(term, Predicate::SizeGreaterThan { .. }));
        let value = terms.into_iter().cloned().collect();
        affordable.problem_predicate = Predicate::And { value };
    }
    affordable
}

/// The multiplications in the smallest case that fills a tile of `solution`.
fn least_work(solution: &Solution) -> u128 {
    let mapping = &solution.size_mapping;
    let demands = solution.problem_predicate.demands();
    let [m, n, _] = mapping.macro_tile;
    let least = Case::plain([m, n, mapping.depth_u * mapping.global_split_u]);
    let [m, n, k] = least.fitted(&demands).shortened(&least, solution).size;
    [m.max(16), n.max(16), k, demands.fit_batches(2)].into_iter().map(u128::from).product()
}

/// The index of one solution for each way in which K is split through a workspace. Solutions that
/// split it in the same way have the same helper kernels.
fn helper_testers(kernels: &[Vec<&Solution>]) -> BTreeSet<u32> {
    let mut ways = BTreeSet::new();
    let mut indexes = BTreeSet::new();
    for solution in kernels.iter().flatten() {
        let mapping = &solution.size_mapping;
        let way = (solution.problem(), mapping.global_split_u, mapping.global_accumulation);
        if mapping.global_accumulation != 0 && ways.insert(way) {
            indexes.insert(solution.index);
        }
    }
    indexes
}

#[cfg(test)]
mod tests {
    use rocsmith_formats::tensile::SizeMapping;

    use super::*;

    #[test]
    fn a_lower_bound_is_dropped_for_our_kernels_and_kept_for_a_custom_one() {
        let is_affordable = |name: &str| {
            let bounds = [0, 1, 3].map(|index| Predicate::SizeGreaterThan { index, value: 2024 });
            let predicate = Predicate::And { value: bounds.into() };
            let mapping = SizeMapping {
                macro_tile: [144, 256, 1],
                depth_u: 32,
                global_split_u: 1,
                ..SizeMapping::default()
            };
            let solution = Solution::new(name.into(), 0, ProblemType::all()[0], predicate, mapping);
            least_work(&affordable(&solution)) <= MAX_WORK
        };
        assert!(is_affordable("MT144x256x32_rocsmith32"));
        assert!(!is_affordable("custom"));
    }
}
