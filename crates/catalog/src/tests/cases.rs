//! Sets that packagers have met, against the project's own manifests.

use super::PROJECT;
use super::scenarios::transcript;

/// Each case is an exit code, the arguments of `check`, and parts of the answer.
fn answers(cases: &[(u8, &str, &[&str])]) {
    let catalog = &*PROJECT;
    for &(code, arguments, parts) in cases {
        let text = transcript(catalog, &[(code, arguments)]);
        let (_, answer) = text.split_once('\n').unwrap();
        for part in parts {
            assert!(answer.contains(part), "no `{part}` in\n{text}");
        }
    }
}

const NO: &str = "no compatible set";
const UNKNOWN: &str = "it is unknown whether there is";

#[test]
fn version_sets() {
    answers(&[
        (1, "gfx1030 llvm=16 device-libs=5.7.0 --no-patches", &[NO, "`dot10-insts`"]),
        (1, "gfx1030 llvm=17 device-libs=5.6.0 --no-patches", &[NO, "`fdot2`", "`dot7-insts`"]),
        (0, "gfx1030 llvm=16 device-libs=5.4", &["patches: none"]),
        (
            0,
            "gfx1030 llvm=16 device-libs=6.0",
            &["patch device-libs/", "`dot10-insts`", "=dynamic`"],
        ),
        (1, "gfx1030 llvm=15 bitcode=16", &[NO, "llvm 15", "bitcode 16", "rebuild device-libs"]),
        (1, "gfx1100 llvm=14", &[NO, "llvm 15 is the first", "--with llvm=15"]),
        (0, "gfx1100 llvm=21 hip=6.2", &["code object version: 5"]),
        (1, "gfx1030 rocblas=6.1 tensile=4.44.0", &[NO, "--with tensile=4.40"]),
        (1, "gfx1030 tensile=4.27.0", &[NO, "tensile 4.28 is the first"]),
        (0, "gfx1030 tensile=4.28.0", &["4.3.0"]),
        (1, "gfx1010 rocblas=5.6 tensile=4.37 --need lazy-loading", &[NO, "1888 first", "1897"]),
        (
            1,
            "gfx90a;gfx1100 hiptensor=7.1",
            &[NO, "support for gfx1100", "hiptensor 7.1 does not", "`--target gfx90a`"],
        ),
        (0, "gfx90a hiptensor=7.1", &["composable-kernel"]),
        (1, "gfx906 gcc=13 llvm=12", &[NO, "13.0.1"]),
        (
            1,
            "gfx906 gcc=11 --need 16-workers-a-gang",
            &[NO, "in place of one", "gcc 12 is the first"],
        ),
        (0, "gfx1100 rocm=rocm-5.7.1 llvm=1:16.0.6-15~deb12u1", &["5.7.1", "16.0.6"]),
    ]);
}

#[test]
fn features_forks_and_gaps() {
    answers(&[
        (0, "gfx906 gcc=12 --need GCC/many-gangs-a-cu --need 40-workers-a-cu", &["13.0.1"]),
        (1, "gfx906 tensile=4.28 --need custom-kernels", &[NO, "--with tensile=4.30"]),
        (1, "gfx1100 --stack trixie --need dot11-insts", &[NO, "llvm 19 is the first"]),
        (1, "gfx1036 llvm=14 device-libs=5.2", &[NO]),
        (0, "gfx1036 amd-llvm=14 device-libs=5.2", &["amd-llvm"]),
        (1, "gfx1100 amd-llvm=16 --need dot10-insts", &[NO, "amd-llvm 17 is the first"]),
        (0, "gfx1100 rocm=6.2 comgr=6.2 hsa-runtime=6.2 hipblas=6.2", &["version: 5"]),
        (1, "gfx1100 rocm=5.2", &[NO, "`--with rocm=5.3`"]),
        (1, "gfx1100 llvm=14 --component hipblas", &["gfx1100\n  rocblas", "gfx1100\n  llvm 14"]),
        (0, "gfx906 gcc=11", &["9.0.1"]),
        (
            0,
            "gfx1030 tensile=rocm-6.1.0 amd-llvm=rocm-6.1.2 --need TargetID",
            &["4.40.0", "17.0.0"],
        ),
        (1, "gfx90a hiptensor=2.0.0", &[UNKNOWN, "`hiptensor=7.0`"]),
        (1, "gfx1030 tensile=4.28 llvm=21", &[UNKNOWN]),
        (1, "gfx1100 hipblas=5.7 rocblas=6.4", &[UNKNOWN]),
        (1, "gfx942 hipblaslt=7.1", &[UNKNOWN]),
        (1, "gfx1101 gcc=15", &[UNKNOWN]),
        (2, "gfx1100 --need dot10-inst", &["did you mean `dot10-insts`"]),
        (0, "gfx1100 --need code-object-v5", &["code object version: 5"]),
        (1, "gfx1100 hip=6.2 --need code-object-v6", &[NO, "hip 6.3 is the first"]),
        (2, "gfx11-generic --need code-object-v5", &["it needs version 6"]),
        (1, "gfx1100 hip=6.2 --need generic-targets", &[NO, "hip 6.4 is the first"]),
        (2, "gfx1100 --component llvm --need generic-targets", &["`--need hip/generic-targets`"]),
        (2, "gfx1100 --need gfx1100", &["--target"]),
        (2, "gfx1100 clang=17", &["there are amd-llvm, "]),
        (2, "gfx1100 llvm=17 amd-llvm=17", &["both llvm and amd-llvm"]),
    ]);
}

/// Whatever else the manifests say, AMD did make each release from its own parts.
#[test]
fn every_release_works_with_its_own_compiler_and_tensile() {
    let catalog = &*PROJECT;
    let releases =
        "4.1 4.2 4.3 4.5 5.0 5.1 5.2 5.3 5.4 5.5 5.6 5.7 6.0 6.1 6.2 6.3 6.4 7.0 7.1 7.2";
    for release in releases.split(' ') {
        let mut line = format!("gfx908 --no-patches rocm={release}");
        let contraction = (release >= "5.7").then_some("hiptensor");
        let parts = ["amd-llvm", "tensile", "comgr", "hsa-runtime", "hipblas"];
        for part in parts.into_iter().chain(contraction) {
            line += &format!(" {part}=rocm-{release}");
        }
        transcript(catalog, &[(0, &line)]);
    }
}

#[test]
fn each_feature_starts_with_its_release() {
    let catalog = &*PROJECT;
    for (features, before, first) in [
        ("target-id int8-mfma", None, "tensile=4.26"),
        ("general-batches ldc!=ldd", Some("tensile=4.26"), "tensile=4.27"),
        ("tensile/gfx1030 retuning", Some("tensile=4.27"), "tensile=4.28"),
        ("custom-kernels", Some("tensile=4.29"), "tensile=4.30"),
        ("gfx101x-mapping", Some("tensile=4.30"), "tensile=4.31"),
        ("16-workers-a-gang 40-workers-a-cu many-gangs-a-cu", Some("gcc=11"), "gcc=12"),
        ("dot9-insts", Some("llvm=15"), "llvm=16"),
        ("dot10-insts denormal-fp-math-dynamic", Some("llvm=16"), "llvm=17"),
    ] {
        for feature in features.split(' ') {
            let line = |with| format!("gfx906 --no-patches --need {feature} {with}");
            transcript(catalog, &[(0, &line(first))]);
            if let Some(before) = before {
                let text = transcript(catalog, &[(1, &line(before))]);
                assert!(text.contains(NO) && text.contains(&format!("--with {first}")), "{text}");
            }
        }
    }
}
