//! The largest sizes that rocBLAS can ask for, and the smallest hosts that the simulator runs on.

mod address_space;
mod grids;
mod smoke;

use rocsmith_build::problem_types;
use rocsmith_formats::tensile::ProblemType;

use crate::support::Workspace;

/// f16 to f32. AMD has no tuning for it on RDNA, so only a fallback is built beside our own logic.
/// A is transposed, so that no bound on its leading dimension bounds M.
const TYPE: &str = "Cijk_Alik_Bljk_HSS_BH";

fn problem() -> ProblemType {
    problem_types(&[TYPE.into()]).unwrap()[0]
}

/// Writes `logic.yaml`, with one kernel for `target`. It has 64 threads for a tile of 8 by 8, so its
/// grid outgrows every limit early, and it splits K into `parts`.
fn write_logic(work: &Workspace, target: &str, parts: u32) {
    let logic = format!(
        "- {{MinimumRequiredVersion: 4.35.0}}\n- mine\n- {target}\n- []
- {{DataType: 4, DestDataType: 0, ComputeDataType: 0, HighPrecisionAccumulate: true,
   IndexAssignmentsA: [3, 0, 2], IndexAssignmentsB: [3, 1, 2]}}
- - {{MacroTile0: 8, MacroTile1: 8, DepthU: 4, ThreadTile: [1, 1], WorkGroup: [8, 8, 1],
     WorkGroupMapping: 4, GlobalSplitU: {parts}}}
- [2, 3, 0, 1]\n- [[[8, 8, 1, 8], [0, 1.0]]]\n- null\n"
    );
    work.write("logic.yaml", logic);
}
