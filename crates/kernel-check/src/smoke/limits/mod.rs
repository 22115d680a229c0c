//! The smoke test at the limits: the largest sizes, strides and offsets that a solution takes.
//!
//! Such a problem has gigabytes of data and millions of workgroups. Only the workgroups of its last
//! tile run, since that is where indexes and offsets are largest. Only what they need of each
//! matrix has memory behind it. That takes the simulator.

mod extreme;
mod matrix;
mod trial;
mod window;

use rocsmith_formats::tensile::{Shard, Solution};

use self::extreme::{Kind, Search};
use self::trial::LimitTrial;
use super::result::SmokeResult;
use crate::failure::RunError;
use crate::gpu::Gpu;
use crate::library::Library;

/// Runs `solution` at each of its limits, and adds the counts to `result`.
pub(super) fn run_at_limits(
    library: &Library<'_>,
    gpu: &mut dyn Gpu,
    shard: &Shard,
    solution: &Solution,
    result: &mut SmokeResult,
) -> Result<(), RunError> {
    // Nearly all of Tensile's kernels fail at some limit, which reports state as `TENSILE_LIMITS`.
    let Some(problem) = solution.problem().filter(|_| !solution.is_from_tensile()) else {
        result.cases_skipped += Kind::ALL.len();
        return Ok(());
    };
    let Some(gpu) = gpu.sparse() else {
        result.cases_skipped += Kind::ALL.len();
        return Ok(());
    };
    let generation = library.target.processor().generation;
    let search = Search {
        solution,
        problem,
        demands: solution.problem_predicate.demands(),
        loader: library.folder.loader(),
        processor: library.processor(),
        generation,
        compute_units: gpu.compute_units(),
    };
    for kind in Kind::ALL {
        let Some(extreme) = search.find(kind) else {
            result.cases_skipped += 1;
            continue;
        };
        let trial = LimitTrial { library, shard, solution, extreme };
        result.record(&solution.name, trial.run(gpu)?);
    }
    Ok(())
}
