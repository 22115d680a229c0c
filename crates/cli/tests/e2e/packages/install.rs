//! `install`, and the local sources that a distro builds from.

use std::os::unix::fs::symlink;

use super::distro::SOURCE;
use super::{NOTE, note};
use crate::support::{LIBRARY, ONE_KERNEL, Workspace, stack_named};

#[test]
fn kernels_go_into_each_systems_library_folder() {
    let work = Workspace::new();
    work.run("install --destdir a").fails(2, &["there is no build in dist"]);
    work.build(ONE_KERNEL, "").succeeds(&[]);
    for (flags, folder) in [
        ("", "usr/local/lib/rocblas/library"),
        ("--prefix /usr --libdir lib64", "usr/lib64/rocblas/library"),
        (
            "--prefix /usr/ --libdir /usr/lib/x86_64-linux-gnu",
            "usr/lib/x86_64-linux-gnu/rocblas/4.4.1/library",
        ),
        ("--library-dir /opt/k", "opt/k"),
    ] {
        work.run(&format!("install --destdir a {flags}")).succeeds(&[folder]);
        assert!(work.files(&format!("a/{folder}/on-request-gfx1100")) == work.files(LIBRARY));
    }
    // A library of every type takes over.
    work.run("build --target gfx1010 --kernels distro --run none --out full").succeeds(&[]);
    work.run("install --from full --destdir c").succeeds(&[]);
    assert!(
        work.files("c/usr/local/lib/rocblas/library/gfx1010")
            == work.files("full/gfx1010/lib/rocblas/library")
    );
    assert!(
        work.read("a/usr/share/licenses/rocblas-override-kernels-gfx1100/rocblas/LICENSE.md")
            .contains("Advanced Micro")
    );
    for flags in ["--prefix usr", "--libdir ../../../out"] {
        work.run(&format!("install --destdir b {flags}")).fails(2, &["use no `..`"]);
    }
    work.write("b/kept", "");
    symlink(work.path("a"), work.path("b/usr")).unwrap();
    work.run("install --destdir b").fails(2, &["leads out of `--destdir`"]);
}

#[test]
fn each_stacks_library_folder_is_where_its_package_has_the_kernels() {
    for name in ["forky", "trixie", "experimental"] {
        let stack = stack_named(name, "gfx1100");
        let root = stack.engine().sysroot_folder(&stack.sysroot("rocblas").unwrap()).unwrap();
        let folder = stack.manifest().components["rocblas"].library_folder.as_ref().unwrap();
        assert!(
            root.join("usr/lib/x86_64-linux-gnu")
                .join(folder)
                .join("Kernels.so-000-gfx1100.hsaco")
                .exists(),
            "{name}"
        );
    }
}

#[test]
fn two_targets_that_differ_need_a_prefix_each() {
    let work = Workspace::new();
    note(&work, "", "echo hello $ROCSMITH_TARGET >prefix/share/note");
    work.edit(
        "own/recipes/note.toml",
        "per-target = false\nlayer = \"sandbox\"",
        "layer = \"hip\"",
    );
    work.run(&format!("build {NOTE},gfx1030")).succeeds(&[]);
    work.run("install --destdir a").fails(1, &["cannot be installed together", "--side-by-side"]);
    work.run("install --destdir a --side-by-side").succeeds(&["note for gfx1030"]);
    assert_eq!(work.read("a/usr/local/lib/rocsmith/gfx1100/share/note"), "hello gfx1100\n");
}

#[test]
fn a_cmake_package_follows_its_library_into_lib64() {
    let work = Workspace::new();
    work.run(&format!(
        "build --component hipblas --stack trixie --target gfx1100 --types {ONE_KERNEL} --run none"
    ))
    .succeeds(&[]);
    work.run("install --destdir b --target gfx1100 --prefix /usr --libdir lib64").succeeds(&[]);
    let targets = work.read("b/usr/lib64/cmake/hipblas/hipblas-targets-release.cmake");
    assert!(
        targets.contains("${_IMPORT_PREFIX}/lib64/libhipblas.so")
            && work.path("b/usr/lib64/libhipblas.so").exists()
    );
}

#[test]
fn a_local_source_takes_the_place_of_the_locked_one() {
    let work = Workspace::new();
    work.build(ONE_KERNEL, "--out locked").succeeds(&[]);
    work.unpack("forky", "rocblas", &SOURCE, "rocblas");
    work.build(ONE_KERNEL, "--source rocblas=rocblas").succeeds(&["source     rocblas from"]);
    assert!(work.files("locked/gfx1100/lib") == work.files("dist/gfx1100/lib"));
    for (source, says) in [
        ("rocblas", "is not COMPONENT=PATH"),
        ("rocblas=~/rocblas", "write $HOME"),
        ("rocfft=rocblas", "reads no source of `rocfft`"),
    ] {
        work.build(ONE_KERNEL, &format!("--source {source}")).fails(2, &[says]);
    }
    work.build(ONE_KERNEL, "--source rocblas=locked")
        .fails(1, &["takes the top folder of rocBLAS"]);
    note(
        &work,
        "[source]\ngit = \"nowhere\"\ncommit = \"0123456789012345678901234567890123456789\"",
        "cp source/it prefix/share/note",
    );
    work.write("mine/it", "hello");
    work.run(&format!("build {NOTE} --source note=mine")).succeeds(&["passed"]);
}
