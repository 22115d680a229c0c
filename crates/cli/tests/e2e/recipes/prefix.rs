//! Several components in one prefix.

use super::{build, plain, recipe};
use crate::support::{LIBRARY, ONE_KERNEL, Workspace};

#[test]
fn builds_add_to_a_prefix_and_replace_only_their_own_files() {
    let work = Workspace::new();
    let has = |name: &str| work.path("dist/gfx1100").join(name).exists();
    let script = "echo hello >prefix/share/low; mkdir prefix/bin prefix/lib; touch prefix/bin/old prefix/lib/libold.so";
    recipe(&work, "low", "depends = [\"gemm\"]", "", script);
    work.edit("own/recipes/low.toml", "\"A file\"", r#""A ${b} # c\nLibs: -lwrong""#);
    recipe(
        &work,
        "high",
        "depends = [\"low\"]",
        "",
        "cp deps/share/low prefix/share/high\ntest ! -e deps/lib/rocblas",
    );
    plain(&work, "other", "");
    let types = format!("--types {ONE_KERNEL}");

    build(&work, "other", "").succeeds(&[]);
    assert!(work.read("dist/gfx1100/report.json").contains("\"component\": \"other\""));
    work.run("report --out page").succeeds(&[]);
    let built = build(&work, "high", &format!("{types} --json")).succeeds(&[]).json();
    assert_eq!(built["reports"][0]["component"], "high");
    assert_eq!(built["dependencies"][0]["component"], "low");
    assert_eq!(built["gemm"][0]["verification"]["simulated"]["status"], "passed");
    assert!(
        work.read("dist/gfx1100/lib/pkgconfig/old.pc")
            .contains("Description: A $ {b} \\# c Libs: -lwrong\n")
    );

    work.build(ONE_KERNEL, "").succeeds(&[]);
    build(&work, "other", "").succeeds(&[]);
    assert!(
        ["share/high", "share/low", "share/other", "bin/old", "lib/libold.so"].into_iter().all(has)
    );
    assert!(
        work.path(LIBRARY).exists() && work.read("dist/gfx1100/report.json").contains("\"tuning\"")
    );

    plain(&work, "low", "depends = [\"gemm\"]");
    build(&work, "low", &types).succeeds(&[]);
    assert!(has("share/high") && !has("bin/old") && !has("lib/libold.so"));

    work.build(ONE_KERNEL, "--stack trixie").fails(2, &["mix two stacks", "forky's low"]);
    work.write("dist/gfx1100/share/mine", "mine");
    build(&work, "other", "").succeeds(&[]);
    assert!(has("share/mine"));
    recipe(&work, "other", "", "", "echo hello >prefix/share/other; echo no >prefix/share/high");
    build(&work, "other", "").fails(1, &["two different files are both named `share/high`"]);
    assert_eq!(work.read("dist/gfx1100/share/high"), "hello\n");
}

#[test]
fn a_list_of_components_is_built_and_packaged_with_each_dependency_once() {
    let work = Workspace::new();
    plain(&work, "low", "");
    plain(&work, "left", "depends = [\"low\"]");
    plain(&work, "right", "depends = [\"low\"]");
    let built = build(&work, "left,right", "--json").succeeds(&[]).json();
    let names = |key: &str| {
        Vec::from_iter(built[key].as_array().unwrap().iter().map(|report| &report["component"]))
    };
    assert_eq!(names("reports"), ["left", "right"]);
    assert_eq!(names("dependencies"), ["low"]);
    assert_eq!(work.read("dist/gfx1100/share/right"), "hello\n");

    let line = "package --overlay own --component left,low --target gfx1100 --format deb --out debs --json";
    let packaged = work.run(line).succeeds(&[]).json();
    for name in ["rocsmith-left-gfx1100", "rocsmith-low-gfx1100"] {
        let packages = packaged["packages"].as_array().unwrap();
        assert_eq!(packages.iter().filter(|package| package["name"] == name).count(), 1, "{name}");
    }
}
