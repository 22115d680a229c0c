//! The verbs that write single files, or a few with fixed names.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;

use super::{both_kernels, build_library, has, remove};
use crate::note::{NOTE, note};
use crate::support::{ONE_KERNEL, Ran, Workspace};

const MATRIX: &str =
    "format = 1\nstacks = ['forky']\ncomponents = ['note']\ntargets = ['gfx1100']\n";

fn workspace() -> Workspace {
    let work = Workspace::new();
    note(&work, "", "echo hello >prefix/share/note");
    work.write("m.toml", MATRIX);
    work
}

/// Checks that `line`, which writes `path`, replaces its own output and nothing else.
#[track_caller]
fn replaces_only_its_own(work: &Workspace, line: &str, path: &str) {
    let refused = |why: &str| {
        let before = std::fs::read(work.path(path)).unwrap();
        work.run(line).fails(2, &[&format!("would replace {path}\n"), why]);
        assert_eq!(std::fs::read(work.path(path)).unwrap(), before);
        remove(work, path);
    };
    work.write(path, "mine");
    refused("no record of writing");
    work.run(line).succeeds(&[]);
    work.run(line).succeeds(&[]);
    work.write(path, [std::fs::read(work.path(path)).unwrap(), b"mine\n".into()].concat());
    refused("has changed since");
    work.run(line).succeeds(&[]);

    // With no record, as from the first release, the file is known by what it holds.
    let mut moved = path.to_owned();
    moved.replace_range(..3, "new");
    work.write(&moved, std::fs::read(work.path(path)).unwrap());
    work.run(&line.replace(" out", " new")).succeeds(&[]);
    remove(work, "new");
    remove(work, "out");
}

#[test]
fn each_verb_replaces_only_its_own_output() {
    let work = workspace();
    build_library(&work, ONE_KERNEL, "").succeeds(&[]);
    let matrix = "matrix run --overlay own --file m.toml --out out";
    let report = "report --target gfx1100 --component gemm --out out";
    let timings = format!("build {NOTE} --timings --out out");
    for (line, path) in [
        (&*format!("verify dist --types {ONE_KERNEL} --junit out/a.xml"), "out/a.xml"),
        (&format!("fetch {NOTE} --bundle out/a.tar"), "out/a.tar"),
        ("matrix export github --overlay own --file m.toml --out out/a.yml", "out/a.yml"),
        ("extras --out out", "out/man/man1/rocsmith.1"),
        (matrix, "out/matrix.json"),
        (matrix, "out/matrix.md"),
        (matrix, "out/matrix.xml"),
        (report, "out/index.html"),
        (report, "out/compatibility.json"),
        (report, "out/compatibility.md"),
        (&timings, "out/timings.html"),
        (&timings, "out/timings.trace.json"),
    ] {
        replaces_only_its_own(&work, line, path);
    }
}

#[test]
fn a_trace_replaces_only_a_trace() {
    let work = Workspace::new();
    let line = "exec --target gfx1100 --layer hip --trace launches -- true";
    work.write("launches", "mine");
    work.run(line).fails(2, &["the trace would replace launches"]);
    // This is what a kill can leave.
    work.write("launches", "{\"grid\":[1,1,1],\"kernel\":\"k\",\"schema\":1}\n{\"argum");
    work.run(line).succeeds(&[]);
    assert_eq!(work.read("launches"), "");
}

#[test]
fn a_flag_can_name_standard_output_or_an_empty_file() {
    let work = workspace();
    let line = "matrix export github --overlay own --file m.toml --out";
    work.run(&format!("{line} /dev/stdout")).succeeds(&["name: matrix", "wrote /dev/stdout"]);
    work.write("log", "earlier\n");
    let log = File::options().append(true).open(work.path("log")).unwrap();
    Ran::of(work.command(&format!("{line} /dev/stdout")).stdout(log)).succeeds(&[]);
    assert!(work.read("log").starts_with("earlier\n# Written by"));
    work.write("empty", "");
    work.run(&format!("{line} empty")).succeeds(&[]);
    assert!(work.read("empty").contains("name: matrix"));
    assert!(!has(&work, ".rocsmith"));
}

#[test]
fn package_keeps_other_checksums_and_a_package_that_was_signed() {
    let work = workspace();
    let theirs = format!("# Ours\nSHA256 (notes.txt) = {0}\n{0} *image.iso\n", "0".repeat(64));
    work.write("dist/SHA256SUMS", &theirs);
    let line = format!("package {NOTE} --format deb");
    let answer = work.run(&format!("{line} --json")).succeeds(&[]).json();
    let file = answer["packages"][0]["file"].as_str().unwrap();
    // With no record, a package is known by its provenance.
    remove(&work, "dist/.rocsmith");
    work.run(&format!("{line} --description other")).succeeds(&[]);
    let checksums = work.read("dist/SHA256SUMS");
    assert_eq!(checksums.strip_prefix(&theirs).unwrap().lines().count(), 3);

    work.write(file, "signed");
    work.run(&line).fails(2, &[file, "has changed since"]);
    assert_eq!(work.read(file), "signed");
}

#[test]
fn a_package_of_fewer_types_does_not_replace_a_fuller_one() {
    let work = Workspace::new();
    let line = "package --target gfx1100 --format tar.zst --run none --types";
    work.run(&format!("{line} {}", both_kernels())).succeeds(&[]);
    work.run(&format!("{line} {ONE_KERNEL}")).fails(2, &["would replace the fuller dist/"]);
}

#[test]
fn a_path_that_is_not_utf_8_is_an_error() {
    let work = workspace();
    for line in [
        "install --destdir",
        "install --destdir staged --from",
        &format!("package {NOTE} --format deb --json --out"),
        &format!("build {NOTE} --out"),
        &format!("fetch {NOTE} --bundle"),
        "matrix export github --out",
        "targets --overlay",
    ] {
        let ran = Ran::of(work.command(line).arg(OsStr::from_bytes(b"caf\xe9")));
        let ran = ran.fails(2, &["\"caf\\xE9\" is not UTF-8"]);
        assert!(!line.contains("--json") || ran.json()["error"].is_object());
    }
}
