//! A patch that is only a header, which names a commit in a git repository.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::numbers;
use crate::support::{Ran, Workspace};

const CHECK: &str = "patch check --overlay own --component device-libs --for 5.4 --source old";

fn backport(work: &Workspace, name: &str, commit: &str, more: &str) {
    let repository = work.path("upstream");
    work.write(
        &format!("own/patches/device-libs/{name}.patch"),
        format!(
            "Format: 1\nDescription: A backport\nOrigin: upstream\nStrength: documented\nVersions: =5.4\n\
             Repository: {}\nCommit: {commit}\nFolder: libs\n{more}",
            repository.display()
        ),
    );
}

fn run(work: &Workspace, line: &str) -> Ran {
    Ran::of(work.command(line).env("ROCSMITH_CACHE", "cache"))
}

#[test]
fn commits_apply_in_the_order_of_their_prerequisites_and_are_needed_only_once() {
    let work = Workspace::without_toolchain();
    for folder in ["old", "upstream/libs"] {
        work.write(&format!("{folder}/a"), numbers());
        work.write(&format!("{folder}/run"), "true\n");
    }
    work.commit("upstream");
    fs::rename(work.path("upstream/libs/a"), work.path("upstream/libs/b")).unwrap();
    fs::set_permissions(work.path("upstream/libs/run"), PermissionsExt::from_mode(0o755)).unwrap();
    work.write("upstream/libs/new", "fresh\n");
    work.write("upstream/elsewhere", "not of this component\n");
    let first = work.commit("upstream");
    work.edit("upstream/libs/b", "line 10", "ten");
    let second = work.commit("upstream");

    backport(&work, "edit", &second, "");
    backport(&work, "rename", &first, "");
    assert!(run(&work, CHECK).fails(1, &[]).stdout.contains("b: no such file"));
    backport(&work, "edit", &second, "Prerequisites: rename\n");
    run(&work, CHECK).succeeds(&["rename.patch\napplies ", "applies: 2"]);
    run(&work, &CHECK.replace("old", "upstream/libs")).fails(1, &["already upstream"]);
    run(&work, &CHECK.replace("5.4", "5.5")).fails(1, &["nothing was checked", "other versions"]);

    backport(&work, "lost", &"1".repeat(40), "");
    run(&work, CHECK).fails(1, &["lost.patch", "no such commit"]);
    backport(&work, "lost", &first[..12], "");
    run(&work, CHECK).fails(2, &["lost.patch:7", "not a full hash"]);
    fs::remove_file(work.path("own/patches/device-libs/lost.patch")).unwrap();
    fs::remove_dir_all(work.path("upstream")).unwrap();
    run(&work, &format!("{CHECK} --offline")).succeeds(&["applies: 2"]);
}

#[test]
fn a_build_applies_the_commit_that_the_resolver_chose() {
    let work = Workspace::new();
    work.write("upstream/libs/cmake/OCL.cmake", "not what the release has\n");
    work.commit("upstream");
    work.write("upstream/libs/cmake/OCL.cmake", "mended\n");
    backport(
        &work,
        "cmake-4-policy",
        &work.commit("upstream"),
        "No-Longer-Requires: cmake/cmp0053-old\n",
    );
    work.edit("own/patches/device-libs/cmake-4-policy.patch", "=5.4", "=7.0.2");
    work.run("build --target gfx1100 --overlay own")
        .fails(1, &["cmake-4-policy.patch is stale", "cmake/OCL.cmake: hunk 1"]);
}
