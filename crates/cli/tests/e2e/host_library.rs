//! What stock `librocblas` does beside selecting from a library, and who is told.

use crate::programs::compile_in;
use crate::support::{ONE_KERNEL, Workspace, assert_has, stack_named};

const ROCBLAS: &str = "-D__HIP_PLATFORM_AMD__ -lrocblas -lamdhip64";

/// gfx1036 is the one that no release can name.
#[test]
fn a_second_kind_of_gpu_in_a_process_runs_its_own_kernels() {
    for (stack, layout) in [("forky", ""), ("experimental", ""), ("trixie", "--loading lazy")] {
        let work = Workspace::without_toolchain();
        let flags = format!("two_gpus.cpp {ROCBLAS}");
        compile_in(&stack_named(stack, "gfx1100"), &work, "rocblas", "two-gpus", &flags);
        // Each is built alone, and knows nothing of the other.
        for target in ["gfx1036", "gfx1100"] {
            let flags = format!("--stack {stack} --types {ONE_KERNEL} {layout} --run none");
            work.run(&format!("build --target {target} {flags}")).succeeds(&[]);
            for (name, bytes) in work.files(&format!("dist/{target}/lib/rocblas/library")) {
                work.write(&format!("both/{name}"), bytes);
            }
        }
        for (first, second, is_portable) in [
            ("gfx1036", "gfx1100", true),
            ("gfx1100", "gfx1036", true),
            ("gfx1036", "gfx1036", false),
        ] {
            let exec = format!("exec --stack {stack} --target {second} --layer rocblas");
            work.run(&format!("{exec} --library both --trace trace -- ./two-gpus {first}"))
                .succeeds(&[]);
            let trace = work.read("trace");
            assert_eq!(trace.contains("_portable"), is_portable, "{stack} {first}: {trace}");
        }
    }
}

#[test]
fn a_library_that_names_gpus_which_an_older_release_does_not_know_is_not_for_it() {
    stack_named("experimental", "gfx1103");
    let work = Workspace::without_toolchain();
    let types = format!("--types {ONE_KERNEL}");
    work.run(&format!("build --target gfx1103 --stack experimental {types} --run none"))
        .succeeds(&[]);
    work.run(&format!("verify dist/gfx1103 {types}"))
        .succeeds(&["rocBLAS 7.2, going by its files"]);
    work.run(&format!("verify dist/gfx1103 {types} --stack forky"))
        .fails(1, &["rocBLAS 6.4 does not know gfx1103", "wrong-release"]);
}

#[test]
fn the_report_names_a_narrow_gemm_ex_exactly_where_stock_rocblas_fails_on_it() {
    for (stack, target, fails) in [
        ("experimental", "gfx1103", true),
        ("experimental", "gfx1036", false),
        ("forky", "gfx1103", false),
    ] {
        stack_named(stack, target);
        let work = Workspace::without_toolchain();
        let flags = format!("--stack {stack} --target {target}");
        let built = work.run(&format!("build {flags} --types {ONE_KERNEL} --run none --json"));
        let calls =
            built.succeeds(&[]).json()["reports"][0]["host_library"]["failing_calls"].to_string();
        assert_has(&calls, &["every routine but GEMM"]);
        assert_eq!(calls.contains("M or N is 1"), fails, "{stack} {target}");

        // The bench's plain `gemm_ex` fills its matrices with a kernel of its own.
        let ran = work.run(&format!(
            "exec {flags} --layer rocblas --library dist/{target} -- rocblas-bench \
             -f gemm_strided_batched_ex -r z -m 8 -n 1 -k 8 -v 1 -i 1 -j 0"
        ));
        assert_eq!(ran.stderr.contains(&format!("no code for {target}")), fails, "{}", ran.stderr);
    }
}

#[test]
fn the_report_and_the_package_say_what_does_not_reach_the_library() {
    let work = Workspace::new();
    let flags = format!("--target gfx1201 --types {ONE_KERNEL} --run none");
    let words = ["librocblas4 has no device code for gfx1201", "ROCBLAS_USE_HIPBLASLT=0"];
    work.run(&format!("build {flags}")).succeeds(&words);
    work.run(&format!("package {flags} --format deb --out packages")).succeeds(&[]);
    let files = work.files("packages");
    let deb = files.keys().find(|name| name.contains("gfx1201") && name.ends_with(".deb")).unwrap();
    let mut show = std::process::Command::new("dpkg-deb");
    show.arg("--field").arg(work.path("packages").join(deb)).arg("Description");
    let description = String::from_utf8(show.output().unwrap().stdout).unwrap();
    assert_has(&Vec::from_iter(description.split_whitespace()).join(" "), &words);
}
