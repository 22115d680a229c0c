//! What `patch check` tells apart, and that it agrees with GNU patch.

use rocsmith_build::LockedSource;
use rocsmith_engine::{Action, Tree};
use serde_json::{Value, json};

use super::{numbers, replacing, write_series};
use crate::support::{Workspace, assert_has, context, data, stack_named, stdout};

const CHECK: &str = "patch check --source source --series patches/series";

fn mixed() -> Workspace {
    let work = Workspace::without_toolchain();
    for (name, text) in [
        ("same", numbers()),
        ("moved", format!("new\nlines\n{}", numbers())),
        ("has-it", numbers().replace("line 10", "ten")),
        ("changed", numbers().replace("line 10", "other")),
        ("near", numbers().replace("line 7\n", "seven\n")),
    ] {
        work.write(&format!("source/{name}"), text);
    }
    let names = ["same", "moved", "has-it", "changed", "near", "gone"];
    write_series(&work, &names.map(|name| (name, replacing(name, 10, "ten"))));
    work
}

fn statuses(answer: &Value) -> Vec<&str> {
    answer["patches"]
        .as_array()
        .unwrap()
        .iter()
        .map(|patch| patch["status"].as_str().unwrap())
        .collect()
}

#[test]
fn five_results_are_told_apart_and_the_tree_is_untouched() {
    let work = mixed();
    let before = work.files("source");
    let answer = work.run(&format!("{CHECK} --json")).fails(1, &["4 of 6 patches"]).json();
    assert_eq!(statuses(&answer), ["applies", "offset", "upstream", "stale", "stale", "gone"]);
    let finding = |patch: usize, key| answer["patches"][patch]["findings"][0][key].clone();
    assert_eq!(
        [finding(1, "offset"), finding(3, "hunk"), finding(3, "file")],
        [json!(2), json!(1), json!("changed")]
    );
    assert_eq!([finding(3, "fuzz"), finding(4, "fuzz")], [Value::Null, json!(1)]);

    let text = work.run(CHECK).stdout;
    assert_has(
        &text,
        &[
            "changed: hunk 1, at line 7, does not match",
            "with fuzz 1, which only a refresh uses",
            "gone: no such file",
        ],
    );
    assert_eq!(work.files("source"), before);
}

#[test]
fn a_series_reads_the_same_however_it_was_saved() {
    let work = mixed();
    work.write(
        "patches/p0",
        replacing("same", 16, "sixteen").replace(" a/", " ").replace(" b/", " "),
    );
    for series in
        ["same\np0 -p0\nhas-it -R\n", "\u{feff}same\r\n\r\np0 -p 0 # from a list\r\n./has-it\t-R"]
    {
        work.write("patches/series", series);
        assert_eq!(
            statuses(&work.run(&format!("{CHECK} --json")).succeeds(&[]).json()),
            ["applies"; 3]
        );
    }
    work.run("patch list --series patches").succeeds(&["p0\n    Say sixteen\n    changes same"]);
}

#[test]
fn a_bad_series_names_each_line_and_nothing_outside_is_read() {
    let work = mixed();
    work.write("patches/series", "same\nmissing\nsame\n../source/same\nmoved --fuzz=3\n");
    let lines = ["line 2: cannot read", "line 3: same is listed twice", "line 4:", "line 5:"];
    work.run(CHECK).fails(2, &lines);
    work.run("patch check --source nowhere --series patches/same").fails(2, &["not a folder"]);

    work.write("outside/same", numbers());
    std::os::unix::fs::symlink("../outside", work.path("source/link")).unwrap();
    write_series(&work, &[("through", replacing("link/same", 10, "ten"))]);
    assert!(work.run(CHECK).fails(1, &[]).stdout.contains("it is a symbolic link, or below one"));
}

#[test]
fn debians_series_for_rocblas_gives_the_same_tree_as_gnu_patch() {
    let stack = stack_named("trixie", "gfx1100");
    let engine = stack.engine();
    let store = stack.engine().store();
    let locked =
        LockedSource::find(data(), context().catalog(), Some("trixie"), "rocblas").unwrap();
    let mut patches = locked.distro_series(engine).unwrap().patches;
    assert_eq!(patches.len(), 25);
    let source = locked.files(engine, &patches).unwrap();

    // Tensile's tarball is not served, so both refuse the patches to it.
    let answer = Workspace::new()
        .run("patch check --component rocblas --stack trixie --distro --json")
        .json();
    let mut inputs = Tree::new();
    inputs.merge("source", &source).unwrap();
    for (number, patch) in (10..).zip(&patches) {
        inputs.insert_bytes(store, format!("patches/{number}"), &patch.bytes).unwrap();
    }
    let script = r#"cp -rL source tree; chmod -R u+w tree; cd tree
        try() { patch -p1 -F0 -E -f -s --no-backup-if-mismatch "$@" >&2; }
        for file in ../patches/*; do
          if try --dry-run -i "$file"; then try -i "$file"; echo true; else echo false; fi
        done"#;
    let action =
        Action::new("GNU patch", &stack.sysroot("gnu-patch").unwrap(), ["sh", "-ec", script]);
    let theirs = engine.run(&action.inputs(inputs).output("tree")).unwrap();
    let applied = Vec::from_iter(stdout(&theirs).lines().map(|line| line == "true"));
    let ours = statuses(&answer).into_iter().map(|status| ["applies", "offset"].contains(&status));
    assert_eq!(Vec::from_iter(ours), applied);

    let mut applies = applied.into_iter();
    patches.retain(|_| applies.next().unwrap());
    let ours = rocsmith_patch::apply(store, &source, &patches).unwrap();
    assert_ne!(ours, source);
    assert_eq!(ours, theirs.outputs.subtree("tree"));
}

#[test]
fn every_patch_applies_to_the_locked_source_that_it_is_for() {
    let work = Workspace::new();
    let mut tried = Vec::new();
    for (component, stack) in [
        ("device-libs", "forky"),
        ("device-libs", "bookworm"),
        ("llvm", "bookworm"),
        ("rocblas", "forky"),
        ("hipblas", "trixie"),
        ("rocrand", "forky"),
        ("rocrand", "trixie"),
        ("rocfft", "forky"),
        ("rocprim", "forky"),
        ("hipsparse", "forky"),
        ("ggml", "forky"),
    ] {
        let line = format!("patch check --component {component} --stack {stack} --json");
        let answer = work.run(&line).succeeds(&[]).json();
        tried.extend(
            answer["patches"].as_array().unwrap().iter().map(|patch| patch["name"].clone()),
        );
    }
    for patch in work.run("patch list --json").json()["patches"].as_array().unwrap() {
        let is_record = patch["backport"]["published_at"].is_string() && patch["has_diff"] == false;
        assert_eq!(tried.contains(&patch["name"]), !is_record, "{patch}");
    }
}

#[test]
fn a_series_whose_lines_cannot_be_told_apart_is_refused() {
    let work = mixed();
    for (series, line) in [
        ("# In order.\rgone\r", 1),
        ("same\n# Later.\rgone\n", 2),
        ("# In order.\u{2028}gone\n", 1),
    ] {
        work.write("patches/series", series);
        work.run(CHECK).fails(2, &[&format!("line {line} has a carriage return alone")]);
    }
}

#[test]
fn no_part_of_a_patch_is_passed_over() {
    let work = mixed();
    let context_diff =
        "*** a/gone\n--- b/gone\n***************\n*** 1 ****\n! a\n--- 1 ----\n! b\n";
    write_series(&work, &[("both", replacing("same", 10, "ten") + context_diff)]);
    work.run(CHECK).fails(2, &["it has a context diff"]);
    write_series(&work, &[("old-mac", replacing("same", 10, "ten").replace('\n', "\r"))]);
    work.run(CHECK).fails(2, &["carriage return alone"]);

    work.write("folder/1.patch", replacing("same", 10, "ten"));
    work.write("folder/2.PATCH", replacing("gone", 10, "ten"));
    work.run("patch check --source source --series folder").fails(1, &["1 of 2 patches"]);
}

#[test]
fn trying_no_patch_is_no_pass() {
    let work = mixed();
    work.write("patches/series", "# same\n");
    work.run(CHECK).fails(1, &["nothing was checked", "the series lists no patch"]);
    work.run("patch refresh --source source --series patches").fails(1, &["nothing was refreshed"]);
    work.run("patch check --component gemm --source source").fails(1, &["gemm has no patches"]);
    let line = "patch check --component device-libs --for 5.4 --source source";
    let others = ["patches exist for other versions", "device-libs/fdot2-on-dot7 is for"];
    let record = "lacks the diff of device-libs/gentoo-5.4-llvm-15";
    work.run(line).fails(1, &["nothing was checked", record]).fails(1, &others);

    let header =
        "Format: 1\nDescription: A\n B.\nOrigin: vendor\nStrength: inferred\nVersions: =5.4\n";
    work.write("own/patches/device-libs/named.patch", format!("{header}Pull-Request: 7\n"));
    let line = format!("{line} --overlay own");
    work.run(&line).fails(1, &["nothing was checked", "has no diff"]);
    let diff = replacing("same", 10, "ten");
    let diff = &diff[diff.find("---").unwrap()..];
    work.write("own/patches/device-libs/whole.patch", format!("{header}{diff}"));
    work.run(&line).fails(1, &["could not be checked", "named.patch"]);
}
