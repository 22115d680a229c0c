//! hipBLASLt's kernels: ours under AMD's own client, AMD's cut down to a log, and their packages.

use crate::support::{Ran, Workspace, assert_has};

const F16: &str = "--component hipblaslt --types Cijk_Alik_Bljk_HHS_BH";
/// Prints a line for each call, which ends with the error, or says that there is no solution.
const BENCH: &str = r#"while read -r flags; do
    hipblaslt-bench -v -i 1 -j 0 --initialization rand_int -m 70 -n 45 -k 200 --transA T $flags 2>&1 | tail -n 1
done < calls"#;

/// Runs `hipblaslt-bench` once with each of `calls`, and gives its last line for each.
fn bench(work: &Workspace, flags: &str, calls: &[&str]) -> Vec<String> {
    work.write("calls", calls.join("\n") + "\n");
    work.write("bench.sh", BENCH);
    let ran = work.run(&format!("exec --component hipblaslt {flags} -- sh bench.sh")).succeeds(&[]);
    let lines = Vec::from_iter(ran.stdout.lines().map(str::to_owned));
    assert_eq!(lines.len(), calls.len(), "{lines:?}");
    lines
}

fn assert_agree(work: &Workspace, flags: &str, calls: &[&str]) {
    for (call, line) in calls.iter().zip(bench(work, flags, calls)) {
        // The last three columns are the norm of the error, and two tolerances.
        let error = line.rsplit(',').nth(2).and_then(|norm| norm.parse::<f64>().ok());
        assert!(error.is_some_and(|error| error < 0.01), "{call}: {line}");
    }
}

#[test]
fn amds_client_agrees_with_each_epilogue_on_a_gpu_that_debian_leaves_out() {
    let work = Workspace::new();
    work.run(&format!("build --target gfx1103 {F16}"))
        .succeeds(&["agree with the CPU", "unserved   swizzled matrices"]);
    work.run("verify dist/gfx1103").succeeds(&["gfx1103: sound"]);
    work.run("env --prefix dist/gfx1103").succeeds(&["HIPBLASLT_TENSILE_LIBPATH="]);

    let flags = "--target gfx1103 --prefix dist/gfx1103";
    assert_agree(
        &work,
        flags,
        &[
            "--beta 2 --batch_count 7",
            "--bias_vector --activation_type gelu --scaleA 1 --scaleB 1",
            "--bias_vector --bias_type f32_r --activation_type relu --scaleAlpha_vector",
            "--activation_type swish --activation_arg1 1",
            "--activation_type clamp --activation_arg1 -2 --activation_arg2 30",
            "--activation_type gelu --use_e --bias_vector",
            "--activation_type gelu --use_e --gradient --bias_vector",
            "--gradient --bias_vector --bias_source a",
            "--gradient --bias_vector --bias_source b",
            "--amaxD",
            "--api_method cpp --splitk 3 --wgm 2 --bias_vector --activation_type gelu",
            "--api_method cpp --grouped_gemm -m 33 -n 20 -k 64 --bias_vector",
            "--api_method cpp --grouped_gemm -m 33 -n 20 -k 64 --use_user_args",
        ],
    );
    let unserved = [
        "-r f32_r",
        "--amaxD --activation_type gelu --use_e",
        "--api_method cpp --splitk 3 --amaxD",
        "--gradient --bias_vector --bias_source a --batch_count 2",
    ];
    for line in bench(&work, flags, &unserved) {
        assert_has(&line, &["NO solution found"]);
    }
}

#[test]
fn a_logic_file_gives_the_tiles_also_on_a_gpu_that_hipblaslt_has_no_name_for() {
    let work = Workspace::new();
    work.write("logic.yaml", include_str!("hipblaslt.yaml"));
    let flags = "--target gfx1152 --types Cijk_Alik_Bljk_HHS_BH --logic logic.yaml";
    assert_agree(&work, flags, &["--bias_vector"]);
    assert_has(&bench(&work, flags, &["--print_kernel_info"])[0], &["_MT32x32x32_", "_MIWG2_2_"]);
}

#[test]
fn eight_bit_floats_agree_with_their_scales() {
    let flags = "--target gfx942 --types Cijk_Ailk_Bljk_I8II_BH";
    let e4m3 = "--transA N --a_type f8_fnuz_r --b_type f8_fnuz_r";
    let to_e5m2 = "--c_type bf8_fnuz_r --d_type bf8_fnuz_r --scaleC 1 --scaleD 1 --beta 1";
    assert_agree(
        &Workspace::new(),
        flags,
        &[
            "--transA N -r i8_r --compute_type i32_r",
            &format!("{e4m3} --scaleA 1 --scaleB 1 --bias_vector"),
            &format!("{e4m3} --scaleA 2 --scaleB 2"),
            &format!("{e4m3} {to_e5m2} --amaxD"),
            "--transA N --a_type bf8_fnuz_r --b_type f8_fnuz_r",
        ],
    );
}

#[test]
fn a_fault_in_any_form_fails_the_smoke_test() {
    let work = Workspace::new().with_data();
    for (file, right, wrong) in [
        (
            "matmul.hpp",
            "__hip_atomic_exchange(largest, 0U,",
            "1 + __hip_atomic_exchange(largest, 0U,",
        ),
        ("matmul.hpp", "first + line, sum)", "first + line, sum + 1)"),
        ("matmul.hpp", "group.whole(index)", "group.whole(0)"),
        ("helpers.hpp", "Bias, row, sum)", "Bias, row, sum + 1)"),
    ] {
        work.edit(&format!("data/kernels/hipblaslt/{file}"), right, wrong);
    }
    let build = format!("--data data build --target gfx1103 {F16}");
    work.run(&build).fails(1, &["kernels for gfx1103 fail"]);
    assert!(!work.path("dist").exists());

    work.run(&format!("{build} --run none")).succeeds(&[]);
    let ran = work.run("verify dist/gfx1103 --run sim --sample 100 --json").fails(1, &[]);
    let findings = ran.json()["findings"].to_string();
    let count = |what: &str| findings.matches(what).count();
    // Three forms take the gradient of a bias, and each form but the grouped one has three kernels.
    assert_eq!([count("of amax"), count("of the gradient of the bias")], [3, 9], "{findings}");
    assert_eq!([count("of D in batch 1"), count("of D in batch 0")], [6, 0], "{findings}");
}

#[test]
fn a_log_keeps_its_solutions_and_every_other_size_still_has_one() {
    let work = Workspace::new();
    let cut = "build --target gfx1102 --component hipblaslt --kernels distro";
    let bytes = |ran: Ran| ran.succeeds(&[]).json()["reports"][0]["bytes"].as_u64().unwrap();
    let whole = bytes(work.run(&format!("{cut} --out whole --json")));

    let calls = ["--bias_vector", "-r bf16_r -n 900", "-r f32_r"];
    let logged = |prefix: &str| {
        let log = "--env HIPBLASLT_LOG_MASK=32 --env HIPBLASLT_LOG_FILE=call-%i.log";
        assert_agree(&work, &format!("--target gfx1102 --prefix {prefix}/gfx1102 {log}"), &calls);
        let mut lines = Vec::new();
        for entry in std::fs::read_dir(work.path("")).unwrap().flatten() {
            if entry.path().extension().is_some_and(|end| end == "log") {
                lines.extend(
                    std::fs::read_to_string(entry.path()).unwrap().lines().map(String::from),
                );
                std::fs::remove_file(entry.path()).unwrap();
            }
        }
        lines.sort();
        lines.join("\n")
    };
    let log = logged("whole");
    work.write("calls.txt", &log);
    let slim =
        bytes(work.run(&format!("{cut} --from whole/gfx1102 --log calls.txt --out slim --json")));
    assert!(slim * 3 < whole, "{slim} of {whole}");
    assert_eq!(logged("slim"), log);
    let others =
        ["-k 77 --batch_count 3", "-r i8_r --compute_type i32_r", "-r f64_r --compute_type f64_r"];
    assert_agree(&work, "--target gfx1102 --prefix slim/gfx1102", &others);

    work.write("calls.txt", log.replace("--transA T", "--transA N"));
    work.run(&format!("{cut} --log calls.txt --out other"))
        .fails(2, &["is not a log of this library", "line 1"]);
}

#[test]
fn a_package_takes_over_only_where_it_hides_nothing() {
    let work = Workspace::new();
    let ran = work.run(&format!("package --target gfx1103 {F16} --format deb,rpm --json"));
    let answer = ran.succeeds(&[]).json();
    let [deb, rpm] = [1, 3].map(|number| &answer["packages"][number]);
    assert_eq!(deb["name"], "hipblaslt-override-kernels-gfx1103");
    assert!(deb["on_request"].is_null(), "{deb}");
    assert_eq!(rpm["on_request"], "/usr/lib64/hipblaslt/library/on-request-gfx1103");
    let file = deb["file"].as_str().unwrap();
    work.run(&format!("verify {file}")).succeeds(&["hipBLASLt", "gfx1103: sound"]);
}

#[test]
fn what_cannot_be_made_is_refused_before_any_download() {
    let work = Workspace::without_toolchain();
    for (flags, code, why) in [
        ("--target gfx1030", 1, "it can for gfx908"),
        ("--target gfx11-generic", 1, "for one GPU"),
        ("--target gfx1100 --stack forky", 1, "pass `--stack experimental`"),
        ("--target gfx1100 --compress", 2, "cannot be chosen"),
        ("--target gfx1100 --log calls.txt", 2, "--kernels distro"),
    ] {
        let line = format!("build --offline --component hipblaslt {flags}");
        Ran::of(&mut work.with_cache("cache", &line)).fails(code, &[why]);
    }
    let work = work.with_data();
    let stack = "data/manifests/stacks/experimental.toml";
    work.edit(stack, "hipblaslt]\nversion = \"7.2.4\"", "hipblaslt]\nversion = \"7.1.0\"");
    work.run("--data data build --target gfx1100 --component hipblaslt --dry-run")
        .fails(1, &["hipBLASLt of ROCm 7.1.0"]);
}
