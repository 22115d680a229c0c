//! The kernels, grids and argument blocks that rocBLAS derives from a solution.

mod block;
mod gemm;
mod grid;
mod helpers;

use rocsmith_diagnostic::{Error, Result};

pub use self::block::KernelLaunch;
pub use self::grid::MAX_SIZE;
use self::helpers::MULTIPLE_BUFFER;
use super::call::Call;
use super::library::{SizeMapping, Solution};
use super::loader::Loader;
use super::problem::Batching;

/// How much scratch memory `solution` needs for `call`.
pub fn workspace_bytes(solution: &Solution, call: &Call) -> u64 {
    let factors =
        [solution.size_mapping.workspace_size_per_elem_c, call.size[0], call.size[1], call.batches];
    factors.into_iter().fold(1, |product, factor| product.saturating_mul(factor.into()))
}

/// [`Loader::launches`] for rocBLAS 6.4.
pub fn launches(solution: &Solution, call: &Call, compute_units: u32) -> Result<Vec<KernelLaunch>> {
    Loader::V6_4.launches(solution, call, compute_units)
}

impl Loader {
    /// What rocBLAS launches, in order, to compute `call` with `solution` on a GPU for
    /// which HIP reports `compute_units` multiprocessors. Nothing is launched for an empty D.
    pub fn launches(
        self,
        solution: &Solution,
        call: &Call,
        compute_units: u32,
    ) -> Result<Vec<KernelLaunch>> {
        let mapping = &solution.size_mapping;
        if let Some(field) = unmodelled(self, mapping, call) {
            return Err(Error::failed(format!("cannot launch {}", solution.name))
                .reason(format!("its sizeMapping has a `{field}` that rocsmith does not model")));
        }
        if call.size[0] == 0 || call.size[1] == 0 || call.batches == 0 {
            return Ok(Vec::new());
        }
        let mut all = vec![gemm::launch(self, solution, call, compute_units)];
        if mapping.global_split_u > 1 && mapping.global_accumulation != MULTIPLE_BUFFER {
            all.insert(0, helpers::beta_only(self, mapping, call));
        }
        if mapping.global_accumulation != 0 {
            all.push(helpers::reduction(self, mapping, call, compute_units));
        }
        Ok(all)
    }
}

fn unmodelled(loader: Loader, mapping: &SizeMapping, call: &Call) -> Option<&'static str> {
    let is_persistent = mapping.persistent_kernel != 0;
    let can_preload = !mapping.source_kernel && call.problem.batching == Batching::Strided;
    [
        ("macroTile", mapping.macro_tile.iter().any(|side| !(1..=4096).contains(side))),
        ("depthU", !(1..=4096).contains(&mapping.depth_u)),
        ("globalSplitU", !(1..=4096).contains(&mapping.global_split_u)),
        ("globalAccumulation", mapping.global_accumulation > MULTIPLE_BUFFER),
        ("workGroupMapping", mapping.work_group_mapping < 0 && loader == Loader::V5_5),
        ("staggerStrideShift", mapping.stagger_stride_shift > 31),
        ("packSummationDims", mapping.pack_summation_dims != 0),
        ("packBatchDims", mapping.pack_batch_dims != 0),
        ("streamK", mapping.stream_k != 0),
        ("persistentKernel", mapping.persistent_kernel < -1),
        ("persistentKernelAlongBatch", mapping.persistent_kernel_along_batch && !is_persistent),
        ("preloadKernargs", mapping.preload_kernargs != 0 && !can_preload),
    ]
    .into_iter()
    .find_map(|(field, unmodelled)| unmodelled.then_some(field))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensile::{DataType, Op, Predicate, ProblemType, Types};

    fn launch(kind: DataType, change: impl Fn(&mut SizeMapping)) -> Result<Vec<KernelLaunch>> {
        let types = Types::new(kind, kind, false);
        let problem = ProblemType { types, ops: [Op::N; 2], batching: Batching::Strided };
        let mut mapping = SizeMapping::new([8, 8, 1], [32, 16], [4, 2], 8);
        change(&mut mapping);
        let solution = Solution::new("k".into(), 0, problem, Predicate::TruePred, mapping);
        launches(&solution, &Call::new(problem, [33, 33, 5], 2), 48)
    }

    /// The sizes are those that stock rocBLAS 6.4.4 passes.
    #[test]
    fn argument_blocks_have_the_observed_sizes() {
        let sgemm = &launch(DataType::Float, |_| {}).unwrap()[0];
        assert_eq!((sgemm.arguments.len(), sgemm.groups, sgemm.threads), (116, [2, 3, 2], 64));
        let dgemm = launch(DataType::Double, |mapping| {
            mapping.source_kernel = true;
            mapping.stagger_u = 32;
        });
        assert_eq!(dgemm.unwrap()[0].arguments.len(), 108);
    }

    #[test]
    fn split_k_brings_its_helper() {
        let names = |all: Result<Vec<KernelLaunch>>| {
            all.unwrap().into_iter().map(|launch| launch.kernel).collect::<Vec<_>>()
        };
        assert_eq!(
            names(launch(DataType::Float, |mapping| mapping.global_split_u = 4)),
            ["Cijk_S", "k"]
        );
        let buffered = |mapping: &mut SizeMapping| {
            mapping.global_split_u = 60;
            mapping.global_accumulation = 2;
        };
        assert_eq!(names(launch(DataType::Float, buffered)), ["k", "Cijk_S_PostGSU12_mod16"]);
    }

    #[test]
    fn an_unmodelled_convention_is_refused_by_name() {
        let error = launch(DataType::Float, |mapping| mapping.stream_k = 1).unwrap_err();
        assert!(error.to_string().contains("`streamK`"));
    }

    #[test]
    fn an_empty_d_launches_nothing_and_a_workspace_goes_by_the_size_of_d() {
        let problem = ProblemType::all()[0];
        let plain = SizeMapping::new([8, 8, 1], [32, 16], [4, 2], 8);
        let mapping = SizeMapping { workspace_size_per_elem_c: 8, ..plain };
        let solution = Solution::new("k".into(), 0, problem, Predicate::TruePred, mapping);
        for (size, batches, count, bytes) in
            [([0, 3, 5], 7, 0, 0), ([2, 3, 5], 0, 0, 0), ([2, 3, 0], 7, 1, 336)]
        {
            let call = Call::new(problem, size, batches);
            assert_eq!(launches(&solution, &call, 1).unwrap().len(), count);
            assert_eq!(workspace_bytes(&solution, &call), bytes);
        }
    }
}
