//! rocBLAS's 8-bit floats and xf32, which only CDNA 3 has.

use crate::programs::compile_in;
use crate::support::{Workspace, stack};

/// These bring those of the same transposes along.
const FLAGS: &str = "--target gfx942 --types Cijk_Alik_Bljk_SB,Cijk_Alik_Bljk_I8II_BH";

#[test]
fn each_types_kernels_are_right_and_rocblas_bench_agrees() {
    let work = Workspace::new();
    let built = work.run(&format!("build {FLAGS} --sample 2 --json")).succeeds(&[]).json();
    let served = &built["reports"][0]["tuning"]["problem_types"];
    let types = Vec::from_iter(served.as_object().unwrap().keys());
    assert_eq!(types.len(), 2 + 1 + 16, "{types:?}");

    let tested = work.run(&format!("test {FLAGS} --bench --json")).succeeds(&[]).json();
    let launched = tested["report"]["launches"].as_object().unwrap();
    for name in types.into_iter().filter(|name| !name.ends_with("_SR")) {
        assert!(launched.keys().any(|kernel| kernel.starts_with(&format!("{name}_MT"))), "{name}");
    }
}

#[test]
fn stochastic_rounding_is_right_on_average_and_takes_the_seed_of_each_call() {
    let work = Workspace::new();
    let flags = "-D__HIP_PLATFORM_AMD__ stochastic.cpp -lrocblas -lamdhip64";
    compile_in(stack(), &work, "rocblas", "stochastic", flags);
    let ran = work.run(&format!("exec {FLAGS} --layer rocblas ./stochastic")).succeeds(&["others"]);
    // A quarter, give or take nine standard deviations.
    let percent: u32 = ran.stdout.split(' ').next().unwrap().parse().unwrap();
    assert!((24..=26).contains(&percent), "{percent}");
}
