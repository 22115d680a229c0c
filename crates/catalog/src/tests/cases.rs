//! Sets that packagers have met, against the project's own manifests.

use super::scenarios::transcript;
use super::{PROJECT, request};
use crate::ShippedSet;
use crate::component::Want;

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
        (1, "gfx1030 llvm=16 device-libs=5.4", &[UNKNOWN, "--with llvm=15"]),
        (1, "gfx1100 llvm=22 device-libs=7.2.0 --no-patches", &[NO, "Gentoo's 7.2.0-llvm-22"]),
        (1, "gfx1100 rocblas=7.2 cmake=3.16.8 --no-patches", &[NO, "3.24.4"]),
        (1, "gfx1100 rocm=10.1 llvm=23 --no-patches", &[NO, "comgr/gentoo-10.1-llvm-23"]),
        (0, "gfx1100 llvm=16", &["cmake        4.3.4", "from forky's device-libs 7.0.2"]),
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
        (0, "gfx1100 device-libs=rocm-5.7.1 llvm=1:16.0.6-15~deb12u1", &["5.7.1", "16.0.6"]),
    ]);
}

#[test]
fn a_pair_that_nobody_has_tried_is_no_yes() {
    answers(&[
        (1, "gfx1100 --component rocblas rocblas=10.1 hip=5.2", &[UNKNOWN, "needs hip 10.1"]),
        (1, "gfx1100 --component rocblas rocblas=10.1 llvm=15", &[UNKNOWN]),
        (1, "gfx1100 --component rocfft hip=10.1 llvm=23", &[UNKNOWN]),
        (1, "gfx1100 --component rocfft llvm=22", &[UNKNOWN, "hip 6.4.3 needs llvm"]),
        (1, "gfx1100 --component hipblas rocm=7.2 hip=5.7", &[UNKNOWN]),
        (0, "gfx1100 llvm=22", &["hip          6.4.3"]),
        (1, "gfx1100 llvm=22 --no-patches", &[UNKNOWN, "forky's device-libs 7.0.2 will not do"]),
    ]);
}

#[test]
fn a_release_is_all_of_its_parts() {
    answers(&[
        (0, "gfx1100 rocm=10.1 llvm=23", &["patch comgr/gentoo-10.1-llvm-23"]),
        (0, "gfx1100 rocm=7.1 llvm=20 --component rocblas", &["patch tensile/gentoo-llvm-20"]),
        (0, "gfx1100 rocm=10.1 llvm=23 --component rocblas", &["rocblas      10.1.0"]),
        (0, "gfx1100 rocm=10 llvm=23", &["hip          10.1.0", "rocblas      10.1.0"]),
        (0, "gfx1100 rocm=7.14.0a20260601", &["hip          7.14.0"]),
        (0, "gfx1103 --component rocblas", &["patch rocblas/unlisted-rdna"]),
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
        (1, "gfx1030 tensile=4.28 llvm=21", &[UNKNOWN, "amd-llvm=13"]),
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
fn therocks_releases_work_with_their_own_compilers() {
    for release in ["7.12", "7.13", "7.14", "10.0", "10.1"] {
        let parts = format!("rocm={release} amd-llvm=rocm-{release} comgr={release}");
        transcript(
            &PROJECT,
            &[(0, &format!("gfx1100 --no-patches --component hipblaslt {parts}"))],
        );
    }
}

/// A distro, ROCm's release, upstream's LLVM, and the patches that the distro's package has because of that LLVM.
const SHIPPED: [(&str, &str, u8, &str); 20] = [
    ("Fedora", "5.0", 13, "comgr/fedora-5.0-llvm-13"),
    ("Gentoo", "5.1", 14, "comgr/gentoo-5.1-llvm-14"),
    ("Fedora", "5.2", 14, "comgr/fedora-5.2-llvm-14"),
    ("Gentoo", "5.3", 15, "comgr/gentoo-5.3-llvm-15"),
    ("Fedora", "5.4", 15, "device-libs/gentoo-5.4-llvm-15"),
    ("Gentoo", "5.5", 16, "comgr/gentoo-5.5-llvm-16 device-libs/gentoo-5.5-llvm-16"),
    ("Gentoo", "5.7", 17, "comgr/gentoo-5.7-llvm-17"),
    ("Gentoo", "6.0", 17, "comgr/gentoo-5.7-llvm-17"),
    ("Gentoo", "6.1", 18, "comgr/gentoo-6.1-llvm-18 device-libs/gentoo-6.1-llvm-18"),
    ("Gentoo", "6.2", 18, "comgr/gentoo-6.2-llvm-18 device-libs/gentoo-6.2-llvm-18"),
    ("Fedora", "6.2", 18, "comgr/gentoo-6.2-llvm-18 device-libs/gentoo-6.2-llvm-18"),
    ("Gentoo", "6.3", 19, "comgr/gentoo-6.3-llvm-19 device-libs/gentoo-6.3-llvm-19"),
    ("Gentoo", "6.4", 20, "comgr/gentoo-6.4-llvm-20"),
    ("Gentoo", "7.0", 20, "comgr/gentoo-7.0-llvm-20"),
    ("Debian", "7.0", 21, "comgr/debian-7.0-llvm-21"),
    ("Gentoo", "7.1", 20, "comgr/gentoo-7.0-llvm-20"),
    ("Gentoo", "7.2", 22, "comgr/gentoo-7.2-llvm-22 device-libs/gentoo-7.2-llvm-22"),
    ("Debian", "7.2.4", 22, "comgr/gentoo-7.2-llvm-22 device-libs/gentoo-7.2-llvm-22"),
    (
        "OpenMandriva",
        "7.14",
        23,
        "comgr/openmandriva-7.14-llvm-23 device-libs/openmandriva-7.14-llvm-23",
    ),
    ("Gentoo", "10.1", 23, "comgr/gentoo-10.1-llvm-23"),
];

#[test]
fn what_distros_ship_works_with_their_patches_and_not_without() {
    for (distro, release, llvm, patches) in SHIPPED {
        let line = format!("gfx906 --component comgr cmake=3 rocm={release} llvm={llvm}");
        let set = PROJECT.resolve(&request(&PROJECT, &line)).unwrap().into_result();
        let set = set.unwrap_or_else(|error| panic!("{distro}: {line}: {error}"));
        let chosen = Vec::from_iter(set.patches.iter().map(|patch| patch.id.as_str()));
        assert_eq!(chosen.join(" "), patches, "{distro}: {line}");
        transcript(&PROJECT, &[(1, &format!("{line} --no-patches"))]);
    }
}

#[test]
fn what_other_distros_ship_today_is_known_to_work() {
    assert!(!PROJECT.shipped_sets().is_empty());
    for ShippedSet { rocm, compiler, compiler_version, .. } in PROJECT.shipped_sets() {
        let line = format!("gfx1100 --component rocblas rocm={rocm} {compiler}={compiler_version}");
        transcript(&PROJECT, &[(0, &line)]);
    }
}

/// With no statement at all, the resolver would take every compiler to work.
#[test]
fn every_release_says_which_of_upstreams_compilers_it_works_with() {
    for name in ["device-libs", "comgr", "tensile", "hipblaslt", "composable-kernel", "hip"] {
        let component = &PROJECT.components[name];
        for version in &component.versions {
            let is_stated = component.requirements_of(version).iter().any(|requirement| {
                requirement.from == "llvm" && matches!(requirement.want, Want::Version(_))
            });
            assert!(is_stated, "{name} {version}");
        }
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
            let line = |with| format!("gfx906 --need {feature} {with}");
            transcript(catalog, &[(0, &line(first))]);
            if let Some(before) = before {
                let text = transcript(catalog, &[(1, &(line(before) + " --no-patches"))]);
                assert!(text.contains(NO) && text.contains(&format!("--with {first}")), "{text}");
            }
        }
    }
}
