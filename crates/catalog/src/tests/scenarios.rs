//! Requests to the resolver, with their whole answers.

use crate::{Answer, Catalog, Strength, upstream_version};

use super::{PROJECT, load, patch, project_files, request};

/// Each scenario is an exit code and the arguments of `check`.
pub(super) fn transcript(catalog: &Catalog, scenarios: &[(u8, &str)]) -> String {
    let answers = scenarios.iter().map(|&(expected, arguments)| {
        let (code, text) =
            match catalog.resolve(&request(catalog, arguments)).and_then(Answer::into_result) {
                Ok(set) => (0, set.to_string()),
                Err(error) => (error.exit_code(), format!("error: {error}")),
            };
        assert_eq!(code, expected, "{arguments}\n{text}");
        format!("$ {arguments}\n{text}\n")
    });
    answers.collect::<Vec<_>>().join("\n")
}

#[test]
fn sets_that_work() {
    let scenarios = [
        "gfx1100",
        "gfx1030 llvm=15 device-libs=5.3",
        "gfx1030 device-libs=4.5",
        "gfx1100 llvm=22 device-libs=7.2",
        "gfx1100 llvm=21 hip=6.2",
        "gfx1100 llvm=21 --keep-stack",
        "gfx90a:xnack-,gfx1100 rocm=rocm-5.7.1",
        "gfx1100 rocm=6.4.4-1 hip=6.3 llvm=1:20.1.4-1~deb12u1",
        "gfx11-generic",
        "gfx1100 --component llvm --no-patches",
    ];
    insta::assert_snapshot!(transcript(&PROJECT, &scenarios.map(|line| (0, line))));
}

#[test]
fn conflicts_and_unknowns() {
    let scenarios = [
        "gfx1100 --no-patches",
        "gfx1100 --no-patches --keep-stack",
        "gfx1030 llvm=16 device-libs=5.7.0 --no-patches",
        "gfx1030 llvm=17 device-libs=5.6.0 --no-patches",
        "gfx1030 llvm=15 bitcode=16",
        "gfx1100 llvm=14",
        "gfx1100,gfx940",
        "gfx11-generic hip=6.2",
        "gfx1100 llvm=21 device-libs=7.2",
        "gfx1100 llvm=22 device-libs=7.1",
        "gfx1100 llvm=25",
        "gfx1170 llvm=23",
        "gfx1100 llvm=22 device-libs=7.2.0 --no-patches",
        "gfx1103 --component hipblas --stack trixie",
        "gfx1031 --component rocblas --no-patches",
        "gfx1031 --component rocblas rocblas=6.3",
    ];
    insta::assert_snapshot!(transcript(&PROJECT, &scenarios.map(|line| (1, line))));
}

#[test]
fn requests_that_cannot_be_understood() {
    let scenarios = [
        "gfx1100 lvm=16",
        "gfx1100 llvm",
        "gfx1100 llvm=sixteen",
        "gfx1100 llvm=16 llvm=17",
        "gfx1100 --stack froky",
        "gfx1100 --component device_libs",
    ];
    insta::assert_snapshot!(transcript(&PROJECT, &scenarios.map(|line| (2, line))));
}

#[test]
fn a_stacks_package_can_have_more_than_its_release() {
    let mut files = project_files();
    let on_trixie = "gfx1151 --stack trixie";
    let scenarios = [(0, on_trixie), (1, "gfx1151 llvm=17 device-libs=6.0")];
    assert!(transcript(&load(&files), &scenarios).contains("device-libs 6.0 does not have it"));
    transcript(&load(&files), &[(1, "gfx1151 --stack trixie device-libs=5.7")]);

    super::edit(&mut files, "manifests/stacks/trixie.toml", ", \"gfx1151\"]", "]");
    transcript(&load(&files), &[(1, on_trixie)]);
}

/// The headers of these patches are made up for the test.
#[test]
fn patches_are_chosen_with_versions() {
    let mut files = project_files();
    files.retain(|path, _| !path.starts_with("patches/"));
    for (id, fields) in [
        ("llvm/split-dot7", "Versions: =16\nProvides: dot10-insts\nRemoves: fdot2-on-dot7"),
        ("device-libs/z-groundwork", "Versions: =6.0"),
        ("device-libs/math", "Versions: =6.0\nNo-Longer-Requires: llvm/math-builtins"),
        (
            "device-libs/no-dynamic-denormals",
            "Versions: =6.0\nPrerequisites: z-groundwork\nNo-Longer-Requires: llvm/denormal-fp-math-dynamic",
        ),
        (
            "device-libs/fdot2-on-dot7",
            "Versions: >=5.7, <6.1\nNo-Longer-Requires: llvm/dot10-insts\nRequires: llvm/fdot2-on-dot7",
        ),
    ] {
        files.insert(format!("patches/{id}.patch"), patch(fields));
    }
    let scenarios = [
        (1, "gfx1100 llvm=16 device-libs=6.0 --no-patches"),
        (0, "gfx1100 llvm=16 device-libs=6.0"),
        (0, "gfx1100 llvm=16"),
    ];
    insta::assert_snapshot!(transcript(&load(&files), &scenarios));
}

#[test]
fn forky_serves_every_target_that_its_compiler_and_libraries_know() {
    let catalog = &*PROJECT;
    let refused =
        catalog.targets().processors().map(|processor| processor.name.as_str()).filter(|name| {
            match catalog.resolve(&request(catalog, name)).unwrap() {
                Answer::Compatible(set) => {
                    !set.supplied_by_stack || set.strength < Strength::Documented
                }
                Answer::Conflict(_) => true,
            }
        });
    assert_eq!(
        refused.collect::<Vec<_>>().join(" "),
        "gfx940 gfx941 gfx1154 gfx1170 gfx1171 gfx1172 gfx1250 gfx1251 gfx1310 gfx11-7-generic \
         gfx12-5-generic gfx13-generic"
    );
}

#[test]
fn json_tells_yes_from_no_from_unknown() {
    let catalog = &*PROJECT;
    let json = |arguments| {
        serde_json::to_value(catalog.resolve(&request(catalog, arguments)).unwrap()).unwrap()
    };
    let yes = json("gfx90a:xnack-");
    assert_eq!(yes["verdict"], "yes");
    assert_eq!(yes["targets"][0], "gfx90a:xnack-");
    assert_eq!(yes["versions"]["llvm"], "21.1.8");
    assert_eq!(
        catalog.patch(yes["patches"][0]["id"].as_str().unwrap()).unwrap().component,
        "device-libs"
    );
    assert_eq!(json("gfx1100 llvm=14")["verdict"], "no");
    assert_eq!(json("gfx1100 llvm=25")["verdict"], "unknown");
}

#[test]
fn package_versions_give_component_versions() {
    for (package, version) in [
        ("1:21.1.8-13", "21.1.8"),
        ("7.0.2+dfsg-3", "7.0.2"),
        ("6.0+git20231212-5", "6.0.0"),
        ("1:16.0.6-15~deb12u1", "16.0.6"),
        ("22.0.0git", "22.0.0"),
        ("rocm-5.7.1", "5.7.1"),
        ("6.4.4-1", "6.4.4"),
        ("6.4.4.60404-129~22.04", "6.4.4"),
        ("18.1.8-1.fc40", "18.1.8"),
        ("16.0.6_p1", "16.0.6"),
        ("llvmorg-18.1.0-rc1", "18.1.0"),
        ("18.1.0rc1", "18.1.0"),
        ("Clang-17", "17.0.0"),
        ("releases/gcc-13.2.0", "13.2.0"),
        (" v5.7.x\r\n", "5.7.0"),
    ] {
        assert_eq!(upstream_version(package).unwrap().to_string(), version);
    }
    for bad in ["", "1:", "5.", "1.2.3.4", "99999999999999999999"] {
        assert!(upstream_version(bad).is_err(), "{bad}");
    }
}
