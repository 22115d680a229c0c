//! The tuner, its shipped results, logic files of the user's own, and the tools for them.

mod custom;
mod overlay;
mod retune;
mod search;
mod shipped;
mod tools;

use rocsmith_kernel_check::Hardware;
use rocsmith_timing::{Calibration, Gpu, Model};
use rocsmith_tuning::Workbench;

use crate::programs::trace;
use crate::rocblas_bench::assert_no_error;
use crate::support::{Workspace, context, gfx1100, stack};

/// AMD has no tuning for it on gfx1100, and its fallback has two kernels.
const DGEMM: &str = "Cijk_Ailk_Bljk_DB";

/// A logic file for [`DGEMM`] on `gpu`. Each of `rows` has a size and a solution of its own, whose
/// macro tile has that side. `last` are the parts after the table's `null`.
fn logic(gpu: &str, rows: &[([u32; 3], u32)], last: &str) -> String {
    let mut text = format!(
        "- {{MinimumRequiredVersion: 4.35.0}}\n- mine\n- {gpu}\n- [Device 0000]\n\
         - {{DataType: 1, IndexAssignmentsA: [0, 3, 2], IndexAssignmentsB: [3, 1, 2]}}\n-\n"
    );
    for (_, side) in rows {
        text += &format!(
            "  - MacroTile0: {side}\n    MacroTile1: {side}\n    DepthU: 4\n    \
             ThreadTile: [{each}, {each}]\n    WorkGroup: [8, 8, 1]\n",
            each = side / 8
        );
    }
    text += "- [2, 3, 0, 1]\n-\n";
    for (index, ([m, n, k], _)) in rows.iter().enumerate() {
        text += &format!("  - - [{m}, {n}, 1, {k}]\n    - [{index}, 1.5]\n");
    }
    text + "- null\n" + last
}

/// The kernel that stock `rocblas-bench` launches for a DGEMM with `flags`, from `dist/gfx1100`.
/// Its result must be right.
fn launched(work: &Workspace, flags: &str) -> String {
    let exec = "exec --target gfx1100 --library dist/gfx1100 --trace launches --";
    let bench = "rocblas-bench -v 1 -i 1 -j 0 -r d --initialization rand_int";
    let ran = work.run(&format!("{exec} {bench} {flags}")).succeeds(&["norm_error"]);
    assert_no_error(&ran.stdout);
    let launches = trace(work, "launches");
    std::fs::remove_file(work.path("launches")).unwrap();
    let mut kernels = launches.iter().map(|launch| launch["kernel"].as_str().unwrap());
    kernels.rfind(|name| name.contains("_MT") || name.contains("dgemm")).unwrap().to_owned()
}

/// Gives `work` a workbench on which `gpu` picks, for gfx1100.
fn workbench_with<T>(gpu: &Hardware, work: impl FnOnce(&Workbench<'_>) -> T) -> T {
    let target = gfx1100();
    let device =
        Gpu::new(target.processor(), context().catalog().device("gfx1100").unwrap()).unwrap();
    let model = Model::new(device, &Calibration::shipped().unwrap());
    let (engine, resolved) = (stack().engine(), stack().resolved());
    work(&Workbench { engine, resolved, target: &target, model: &model, gpu: Some(gpu) })
}
