//! AMD's own programs as judges of a library.

use serde_json::Value;

use crate::support::Workspace;

/// Matrix and vector kernels, both batch modes, and a conjugate; but few to compile.
pub(crate) const FEW_TYPES: &str =
    "Cijk_Alik_Bljk_I8II_BH,Cijk_Ailk_Bljk_DB,Cijk_AlikC_Bjlk_CB_GB,Cijk_Ailk_Bjlk_HSS_BH";

fn launched(report: &Value, part: &str) -> bool {
    report["launches"].as_object().unwrap().keys().any(|kernel| kernel.contains(part))
}

#[test]
fn rocblas_bench_agrees_with_our_kernels() {
    let line = format!("test --bench --target gfx1100 --types {FEW_TYPES} --json");
    let report = &Workspace::new().run(&line).succeeds(&[]).json()["report"];
    assert_eq!(report["passed"].as_object().unwrap().len(), 6, "{report}");
    for kernel in FEW_TYPES.split(',') {
        assert!(launched(report, kernel), "{kernel} is not in {report}");
    }
}
