//! `install` over what is there.

use std::process::Command;

use super::{OTHER_KERNEL, both_kernels, build_library, build_line, has, recipe, remove};
use crate::support::{LIBRARY, ONE_KERNEL, Ran, Workspace, stack_named};

const KERNELS: &str = "staged/usr/local/lib/rocblas/library";

/// Asserts that two trees have the same files and folders, hidden and empty ones too.
#[track_caller]
fn assert_same_trees(work: &Workspace, one: &str, other: &str) {
    Ran::of(Command::new("diff").args(["-r", one, other]).current_dir(work.path(""))).succeeds(&[]);
}

#[test]
fn it_leaves_what_a_first_install_would_whether_or_not_the_cache_has_its_record() {
    let work = Workspace::new();
    build_library(&work, &both_kernels(), "--out more").succeeds(&[]);
    build_library(&work, ONE_KERNEL, "--loading single-file").succeeds(&[]);
    work.run("install --destdir fresh").succeeds(&[]);
    assert_eq!(std::fs::read_dir(work.path("fresh")).unwrap().count(), 1);

    work.run("install --from more --destdir staged").succeeds(&[]);
    work.run("install --destdir staged").succeeds(&["of an earlier install", OTHER_KERNEL]);
    assert_same_trees(&work, "fresh", "staged");

    work.run("install --from more --destdir unrecorded").succeeds(&[]);
    Ran::of(&mut work.with_cache("cache", "install --destdir unrecorded")).succeeds(&["removed"]);
    assert_same_trees(&work, "fresh", "unrecorded");
}

#[test]
fn a_component_that_has_left_the_build_goes_and_other_targets_stay() {
    let work = Workspace::new();
    recipe(&work, "extra", "");
    build_library(&work, ONE_KERNEL, "--target gfx1151").succeeds(&[]);
    work.run(&build_line("extra", "")).succeeds(&[]);
    work.run("install --destdir staged").succeeds(&[]);
    work.write("staged/usr/local/share/mine", "mine");

    remove(&work, "dist");
    build_library(&work, ONE_KERNEL, "").succeeds(&[]);
    work.run("install --destdir staged").succeeds(&["removed"]);
    assert!(!has(&work, "staged/usr/local/share/extra"));
    assert!(has(&work, "staged/usr/local/share/mine"));
    assert!(has(&work, &format!("{KERNELS}/on-request-gfx1151/TensileLibrary_lazy_gfx1151.dat")));
}

#[test]
fn it_replaces_no_file_of_anyone_else_and_none_that_was_edited() {
    let work = Workspace::new();
    recipe(&work, "extra", "");
    work.run(&build_line("extra", "")).succeeds(&[]);
    let path = "staged/usr/local/share/extra";
    work.write(path, "mine");
    work.run("install --destdir staged").fails(2, &[path, "no record"]);
    remove(&work, path);
    work.run("install --destdir staged").succeeds(&[]);
    work.write(path, "edited");
    work.run("install --destdir staged").fails(2, &[path, "has changed"]);
    assert_eq!(work.read(path), "edited");
}

#[test]
fn a_damaged_build_is_refused() {
    let work = Workspace::new();
    recipe(&work, "extra", "");
    build_library(&work, ONE_KERNEL, "").succeeds(&[]);
    work.run(&build_line("extra", "")).succeeds(&[]);
    let names = work.files(LIBRARY).into_keys();
    let mut paths = Vec::from_iter(names.map(|name| format!("lib/rocblas/library/{name}")));
    paths.push("share/extra".into());
    for name in &paths {
        let path = format!("dist/gfx1100/{name}");
        let sound = std::fs::read(work.path(&path)).unwrap();
        let mut flipped = sound.clone();
        flipped[sound.len() / 2] ^= 1;
        work.write(&path, flipped);
        work.run("install --destdir staged").fails(1, &["is damaged"]);
        remove(&work, &path);
        work.run("install --destdir staged").fails(1, &[&format!("{name} is missing")]);
        work.write(&path, sound);
    }
    assert!(!has(&work, "staged"));

    work.write(&format!("{LIBRARY}/my_tuning_gfx1100.yaml"), "mine");
    work.run("install --destdir staged").succeeds(&[]);
    assert!(work.files("staged").keys().all(|path| !path.contains("my_tuning")));
    remove(&work, "dist/gfx1100/reports");
    work.run("install --destdir staged").fails(1, &["extra@gfx1100 has no report"]);
}

#[test]
fn an_installed_prefix_has_one_stack() {
    stack_named("trixie", "gfx1100");
    let work = Workspace::new();
    recipe(&work, "extra", "");
    build_library(&work, ONE_KERNEL, "--stack trixie --out old").succeeds(&[]);
    work.run(&build_line("extra", "--stack forky")).succeeds(&[]);
    work.run("install --from old --destdir staged").succeeds(&[]);
    work.run("install --destdir staged").fails(2, &["mix two stacks", "trixie's gemm"]);
    work.run("install --destdir staged --prefix /opt/forky").succeeds(&[]);
}
