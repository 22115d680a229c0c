//! The recipes that come with rocsmith. Each must pass, and must fail once it is broken.

use rocsmith_catalog::Recipe;
use serde_json::json;

use crate::support::{ROOT, Ran, Workspace, context, data, differences, stack_named};

const SGEMM: &str = "--types Cijk_Ailk_Bljk_SB";

/// Builds with one of a recipe's own files changed.
fn with_edit(work: &Workspace, line: &str, file: &str, from: &str, to: &str) -> Ran {
    let name = format!("broken/recipes/{file}");
    work.write(&name, std::fs::read(format!("{ROOT}/recipes/{file}")).unwrap());
    work.edit(&name, from, to);
    let ran = work.run(&format!("{line} --overlay broken"));
    std::fs::remove_dir_all(work.path("broken")).unwrap();
    ran
}

/// Builds with the first line of `file` in `component`'s source that has `from` changed.
fn with_patch(work: &Workspace, line: &str, [stack, component, file, from, to]: [&str; 5]) -> Ran {
    work.unpack(stack, component, &[file], "source");
    let text = work.read(&format!("source/{file}"));
    let lines = Vec::from_iter(text.lines());
    let at = lines.iter().position(|line| line.contains(from)).unwrap();
    let [before, old, after] = [at - 1, at, at + 1].map(|at| lines[at]);
    let patch = format!(
        "Format: 1\nDescription: Break it\n A smoke test must notice.\nOrigin: vendor\nStrength: measured\nVersions: >=5\n---\n\
         --- a/{file}\n+++ b/{file}\n@@ -{at},3 +{at},3 @@\n {before}\n-{old}\n+{}\n {after}\n",
        old.replacen(from, to, 1)
    );
    work.write(&format!("broken/patches/{component}/wrong.patch"), patch);
    let recipe = std::fs::read_to_string(format!("{ROOT}/recipes/{component}.toml")).unwrap();
    let patched = match recipe.contains("patches = [") {
        true => recipe.replace("patches = [", "patches = [\"wrong\", "),
        false => recipe.replace("[build]", "[source]\npatches = [\"wrong\"]\n[build]"),
    };
    work.write(&format!("broken/recipes/{component}.toml"), patched);
    let ran = work.run(&format!("{line} --overlay broken"));
    std::fs::remove_dir_all(work.path("broken")).unwrap();
    ran
}

#[test]
fn each_recipe_is_read_and_resolved_and_its_patches_apply() {
    let catalog = context().catalog();
    for name in data().recipe_names().into_iter().filter(|name| *name != "llvm") {
        let recipe = Recipe::load(&data().files, catalog, name).unwrap().unwrap();
        let mut request =
            rocsmith_catalog::Request::new(vec![catalog.targets().parse_one("gfx90a").unwrap()]);
        request.component = Some(name.to_owned());
        let stack = crate::support::Fixture::new(&recipe.complete(catalog, &request).unwrap());
        if !recipe.patches.is_empty() {
            assert!(
                stack.recipe_source(&recipe).unwrap().get("CMakeLists.txt").is_some(),
                "{name}"
            );
        }
    }
}

#[test]
fn the_resolver_refuses_a_target_that_cannot_have_a_component() {
    let work = Workspace::without_toolchain();
    for (flags, said) in [
        ("hiptensor --target gfx90a,gfx1100", "hipTensor is for CDNA alone"),
        ("gcc --with gcc=12 --target gfx90a", "gcc 13 is the first"),
        ("gcc --target gfx90a:xnack-", "pass `--target gfx90a`"),
        ("hipblaslt --target gfx906", "RDNA 3, RDNA 4 or CDNA"),
    ] {
        work.run(&format!("build --offline --component {flags}")).fails(1, &[said]);
    }
}

#[test]
fn hipblas_reaches_our_kernels() {
    stack_named("trixie", "gfx1100");
    let work = Workspace::new();
    let line = format!("build --component hipblas --stack trixie --target gfx1100 {SGEMM}");
    work.run(&line).succeeds(&[
        "passed     sgemm reaches rocsmith's kernels",
        "skipped    so do other types and transposes: it needs `--types f32,f64,c32,c64`",
    ]);
    assert!(work.path("dist/gfx1100/lib/pkgconfig/hipblas.pc").exists());
    let call = "rocblas_sgemm_strided_batched((rocblas_handle)handle,";
    let swallowed = format!("batchCount < 9 ? rocblas_status_success : {call}");
    with_patch(
        &work,
        &line,
        ["trixie", "hipblas", "library/src/amd_detail/hipblas.cpp", call, &swallowed],
    )
    .fails(1, &["fails the smoke test \"sgemm reaches", "and the CPU has"]);
}

#[test]
fn the_group_math_is_one_plan_on_one_stack_for_any_gpu() {
    let work = Workspace::without_toolchain();
    for target in ["gfx1103", "gfx1031", "gfx11-generic", "gfx950"] {
        let flags = format!("--component math --target {target}");
        assert_eq!(
            work.run(&format!("check {flags} --json")).succeeds(&[]).json()["verdict"],
            "yes"
        );
        let plan = work.run(&format!("build {flags} --dry-run --json")).succeeds(&[]).json();
        let components = plan["components"].as_array().unwrap();
        assert_eq!(components.len(), 13);
        for component in components.iter().filter(|component| component["name"] != "gemm") {
            assert_eq!(component["versions"]["hip"], "6.4.3", "{component}");
            assert_eq!(component["source_version"].is_null(), component["name"] == "hipblas");
        }
    }
    work.run("check --component math,ggml --target gfx11-generic")
        .fails(1, &["1 of the 13 components", "whether ggml 0.27 has it"]);
    work.run("build --component math --target gfx1100 --stack trixie --dry-run").fails(1, &[]);
    work.run("build --component maths --target gfx1100 --dry-run").fails(2, &["`math`"]);
}

#[test]
#[ignore = "compiles rocPRIM's algorithms four times"]
fn rocprim_is_right_on_a_generic_target_only_with_its_patch() {
    let work = Workspace::new();
    let line = "build --component rocprim --target gfx11-generic";
    work.run(line).succeeds(&["evidence   simulated"]);
    with_edit(&work, line, "rocprim.toml", "patches = [\"generic-targets\"]", "")
        .fails(1, &["fails the smoke test"]);
}

#[test]
fn gccs_offloaded_code_runs_with_many_gangs_and_workers_and_not_on_the_host() {
    let work = Workspace::without_toolchain();
    let line = "build --component gcc --target gfx90a";
    work.run(line).succeeds(&["gcc 14.2.0", "simulated: nothing has run on a GPU"]);
    work.write("gemm.c", std::fs::read(format!("{ROOT}/recipes/gcc/smoke/gemm.c")).unwrap());
    // A gfx90a has 110 compute units. libgomp runs at most two of OpenMP's teams on each.
    for (model, gangs) in [("openacc", 1100), ("openmp", 220)] {
        work.run(&format!("inspect dist/gfx90a/lib/librocsmith-{model}-gemm.so"))
            .succeeds(&["gfx90a", &format!("rocsmith_{model}_sgemm")]);
        let compile = format!(
            "gcc gemm.c -DGEMM=rocsmith_{model}_sgemm -Idist/gfx90a/include -Ldist/gfx90a/lib \
             -lrocsmith-{model}-gemm"
        );
        work.write(
            "script",
            format!("{compile} && LD_LIBRARY_PATH=$LD_LIBRARY_PATH:dist/gfx90a/lib ./a.out"),
        );
        work.run("exec --component gcc --target gfx90a --layer hsa --trace trace -- sh script")
            .succeeds(&["ran on a GPU"]);
        let launches = crate::programs::trace(&work, "trace");
        let gemm = launches.iter().find(|launch| launch["kernel"].to_string().contains(model));
        let shape = gemm.map(|launch| [&launch["grid"], &launch["workgroup"]]);
        assert_eq!(shape, Some([&json!([gangs, 64, 4]), &json!([1, 64, 4])]));
    }
    with_edit(&work, line, "gcc/openmp.c", "distribute", "distribute if (0)")
        .fails(1, &["the OpenMP GEMM runs on the GPU", "but ran on the host"]);
    with_edit(&work, line, "gcc/openmp.c", "alpha * sum", "sum")
        .fails(1, &["the OpenMP GEMM", "are wrong"]);
    with_edit(&work, line, "gcc/CMakeLists.txt", "WORKERS 4", "WORKERS 16")
        .fails(1, &["need registers: 16, which is more", "compute unit: 160, which is more"]);
    // GCC compiles no more than it allows, so here it is the limit that must be lower.
    with_edit(&work, line, "gcc.toml", "try-limits 16", "try-limits 1")
        .fails(1, &["workers in a gang: 4, which is more than 1"]);
}

#[test]
#[ignore = "builds for every target of two compilers"]
fn gcc_builds_for_each_target_that_it_supports() {
    let work = Workspace::without_toolchain();
    for (version, targets) in [
        (12, "gfx803,gfx900,gfx906"),
        (14, "gfx900,gfx906,gfx908,gfx90a,gfx90c,gfx1030,gfx1036,gfx1100,gfx1103"),
    ] {
        let line = format!("build --component gcc --with gcc={version} --target {targets}");
        work.run(&format!("{line} --run sim")).succeeds(&[]);
        for target in targets.split(',') {
            work.run(&format!("inspect dist/{target}/lib/librocsmith-openmp-gemm.so"))
                .succeeds(&[target]);
        }
    }
}

#[test]
#[ignore = "builds rocRAND twice"]
fn rocrand_is_checked() {
    let work = Workspace::new();
    let line = "build --component rocrand --target gfx1100";
    work.run(line).succeeds(&["evidence   simulated"]);
    let file = "library/include/rocrand/rocrand_philox4x32_10.h";
    with_patch(&work, line, ["forky", "rocrand", file, "0xD2511F53U", "0xD2511F55U"])
        .fails(1, &["fails the smoke test \"Philox"]);
}

#[test]
#[ignore = "builds rocFFT"]
fn rocfft_is_checked() {
    let work = Workspace::new();
    let line = "build --component rocfft --target gfx1100";
    work.run(line).succeeds(&["evidence   simulated"]);
    let file = "library/src/rtc_twiddle_gen.cpp";
    with_patch(&work, line, ["forky", "rocfft", file, "-6.28", "6.28"])
        .fails(1, &["and the CPU has"]);
}

#[test]
#[ignore = "builds rocBLAS"]
fn rocblas_serves_a_gpu_that_debian_leaves_out() {
    let work = Workspace::new();
    let line = "build --component rocblas --target gfx1103";
    let summary = work.run(line).succeeds(&["evidence   simulated"]).stdout;
    assert!(!summary.contains("skipped    so does") && !summary.contains("has no device code"));
    work.run("test --component rocblas --target gfx1103 --prefix dist/gfx1103")
        .succeeds(&[", 0 failed"]);
    with_edit(
        &work,
        line,
        "rocblas/loader/launch.cpp",
        "{call.alpha, call.beta}",
        "{call.beta, call.alpha}",
    )
    .fails(1, &["fails the smoke test \"sgemm finds", "and the CPU has"]);
}

#[test]
#[ignore = "compiles instances of Composable Kernel"]
fn composable_kernel_is_checked() {
    let work = Workspace::without_toolchain();
    let line = "build --component composable-kernel --target gfx90a --types f32";
    work.run(line).succeeds(&["instances  8,", "evidence   simulated"]);
    // With this, each instance in the library skips its launch.
    let idle = "std::vector<std::unique_ptr<Operator>> all() {";
    let hook = format!(
        "extern \"C\" int rocsmithIdle() __asm__(\"hipLaunchKernel\");\nint rocsmithIdle() {{ return 0; }}\n{idle}"
    );
    with_edit(&work, line, "composable-kernel/list.cpp", idle, &hook)
        .fails(1, &["and the CPU has"]);
}

#[test]
#[ignore = "compiles instances of Composable Kernel"]
fn the_tensor_library_is_checked() {
    let work = Workspace::without_toolchain();
    let line = "build --component hiptensor --target gfx90a";
    assert!(!work.run(line).succeeds(&["instances  18,", "not AMD's"]).stdout.contains("skipped"));
    assert!(work.read("dist/gfx90a/reports/hiptensor.json").contains("bilinear f64 mn"));
    let library = std::fs::read_link(work.path("dist/gfx90a/lib/libhiptensor.so")).unwrap();
    assert_eq!(library.to_str(), Some("librocsmith-tensor.so.1"));
    let swap = "if (problem.isSwapped) std::swap(operands.a, operands.b);";
    with_edit(&work, line, "hiptensor/src/contract.cpp", swap, "")
        .fails(1, &["fails the smoke test"]);
}

#[test]
#[ignore = "builds every component twice, the second time in an empty cache"]
fn each_component_builds_to_the_same_bytes_twice() {
    let work = Workspace::without_toolchain();
    for (component, target) in [
        ("gcc", "gfx90a"),
        ("hipblas", "gfx1100"),
        ("rocrand", "gfx1100"),
        ("rocfft", "gfx1100"),
        ("composable-kernel", "gfx90a"),
        ("hiptensor", "gfx90a"),
        ("rocblas", "gfx1103"),
    ] {
        let line = format!("build --component {component} --target {target} {SGEMM} --run none");
        work.run(&format!("{line} --out first/{component}")).succeeds(&[]);
        let again = format!("{line} --out second/{component} -j 3");
        Ran::of(&mut work.with_cache("cache", &again)).succeeds(&[]);
        let [first, second] =
            ["first", "second"].map(|folder| work.files(&format!("{folder}/{component}/{target}")));
        let mut differing = differences(&first, &second);
        differing.retain(|path| !path.starts_with("report"));
        assert_eq!(differing, [""; 0], "{component}");
    }
}
