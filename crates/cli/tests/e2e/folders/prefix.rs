//! `build` and `matrix run`.

use std::os::unix::fs::symlink;
use std::process::Command;

use super::{OTHER_KERNEL, both_kernels, build_library, build_line, has, recipe, remove};
use crate::note::{NOTE, note};
use crate::support::{LIBRARY, ONE_KERNEL, Ran, Workspace, stack_named};

const ENTRY_FILE: &str = "TensileLibrary_lazy_gfx1100.dat";

#[test]
fn the_users_files_stay_whatever_their_names() {
    let work = Workspace::new();
    let mine = [
        &format!("{LIBRARY}/backup-gfx1100/{ENTRY_FILE}"),
        &format!("{LIBRARY}/my_tuning_gfx1100.yaml"),
        &format!("{LIBRARY}/{ENTRY_FILE}.bak"),
        &format!("{LIBRARY}/TensileLibrary_lazy_gfx1030.dat"),
        "dist/gfx1100/lib/libmine.so",
        "dist/gfx1100/licenses/gemm/NOTES",
    ];
    mine.iter().for_each(|path| work.write(path, "mine"));
    build_library(&work, ONE_KERNEL, "").succeeds(&[]);
    build_library(&work, ONE_KERNEL, "--loading single-file").succeeds(&[]);
    assert!(mine.iter().all(|path| work.read(path) == "mine"));
    assert!(!has(&work, &format!("{LIBRARY}/{ENTRY_FILE}")));
}

#[test]
fn what_is_in_the_way_is_refused_before_anything_is_downloaded() {
    // With an empty cache and no network, any later refusal would be for want of the toolchain.
    let refused = |work: &Workspace, parts: &[&str]| {
        Ran::of(&mut work.with_cache("cache", "build --target gfx1100 --offline")).fails(2, parts);
    };
    for name in ["report.json", "lib", "licenses", &format!("lib/rocblas/library/{ENTRY_FILE}")] {
        let work = Workspace::without_toolchain();
        let path = format!("dist/gfx1100/{name}");
        work.write(&path, r#"{"schema": 1}"#);
        refused(&work, &[&format!("would replace {path}"), "no record of writing"]);
        assert_eq!(work.read(&path), r#"{"schema": 1}"#);
    }

    let work = Workspace::without_toolchain();
    work.write("dist/gfx1100/elsewhere/libmine.so", "mine");
    symlink("elsewhere", work.path("dist/gfx1100/lib")).unwrap();
    refused(&work, &["would replace dist/gfx1100/lib\n"]);
    remove(&work, "dist/gfx1100");
    work.write(&format!("{LIBRARY}/gfx1100/notes"), "mine");
    refused(&work, &["library/gfx1100 would hide the library"]);
}

#[test]
fn an_edited_file_is_the_users_until_it_is_deleted() {
    let work = Workspace::new();
    build_library(&work, ONE_KERNEL, "").succeeds(&[]);
    for path in [&format!("{LIBRARY}/{ENTRY_FILE}"), "dist/gfx1100/report.json"] {
        let mut edited = std::fs::read(work.path(path)).unwrap();
        edited.push(b'\n');
        work.write(path, &edited);
        build_library(&work, ONE_KERNEL, "").fails(2, &[path, "has changed since"]);
        assert_eq!(std::fs::read(work.path(path)).unwrap(), edited);
        remove(&work, path);
        build_library(&work, ONE_KERNEL, "").succeeds(&[]);
    }
}

#[test]
fn a_program_for_the_host_replaces_only_its_own_files() {
    let work = Workspace::new();
    let script = "echo hello >prefix/share/note; mkdir prefix/bin prefix/lib; touch prefix/lib/a";
    note(&work, "", &format!("{script} prefix/bin/old"));
    work.run(&format!("build {NOTE}")).succeeds(&[]);
    let mine = ["dist/note/bin/mine", "dist/note/lib/mine"];
    mine.iter().for_each(|path| work.write(path, "mine"));
    note(&work, "", &format!("{script} prefix/bin/new"));
    work.run(&format!("build {NOTE}")).succeeds(&[]);
    assert!(mine.iter().all(|path| work.read(path) == "mine"));
    assert!(has(&work, "dist/note/bin/new") && !has(&work, "dist/note/bin/old"));
}

#[test]
fn builds_at_once_through_a_link_all_arrive() {
    let work = Workspace::new();
    std::fs::create_dir(work.path("dist")).unwrap();
    symlink("dist", work.path("link")).unwrap();
    let builds = [("a", "dist"), ("b", "./link"), ("c", "link/../dist")];
    builds.iter().for_each(|(name, _)| recipe(&work, name, ""));
    for _ in 0..3 {
        std::thread::scope(|scope| {
            for (name, out) in builds {
                let mut command = work.command(&build_line(name, &format!("--out {out}")));
                scope.spawn(move || Ran::of(&mut command).succeeds(&[]));
            }
        });
        assert_eq!(Vec::from_iter(work.files("dist/gfx1100/share").into_keys()), ["a", "b", "c"]);
        assert_eq!(work.files("dist/gfx1100/reports").len(), 3);
        remove(&work, "dist/gfx1100");
    }
}

#[test]
fn fewer_types_do_not_take_the_place_of_more() {
    let work = Workspace::new();
    build_library(&work, ONE_KERNEL, "").succeeds(&[]);
    build_library(&work, OTHER_KERNEL, "").fails(2, &["a fuller gemm", ONE_KERNEL]);
    build_library(&work, &both_kernels(), "").succeeds(&[]);
    let before = work.files(LIBRARY);
    remove(&work, "dist/gfx1100/report.json");
    build_library(&work, ONE_KERNEL, "").fails(2, &["leaves out 1 of", OTHER_KERNEL]);
    assert!(work.files(LIBRARY) == before);
    remove(&work, "dist/gfx1100/lib");
    build_library(&work, ONE_KERNEL, "").succeeds(&[]);
}

#[test]
fn the_cells_of_a_matrix_keep_each_others_types() {
    let work = Workspace::new();
    let cell = |types: &str| {
        format!(
            "stacks = ['forky']\ncomponents = ['gemm']\ntargets = ['gfx1100']\ntypes = ['{types}']\n"
        )
    };
    let matrix = format!("format = 1\n{}[[include]]\n{}", cell(ONE_KERNEL), cell(OTHER_KERNEL));
    work.write("m.toml", matrix);
    work.run("matrix run --file m.toml").succeeds(&["2 passed"]);
    work.run(&format!("verify dist/forky/gfx1100 --types {}", both_kernels())).succeeds(&["sound"]);
}

#[test]
fn a_prefix_has_one_stack() {
    stack_named("trixie", "gfx1100");
    let work = Workspace::new();
    build_library(&work, ONE_KERNEL, "--stack trixie").succeeds(&[]);
    // rocFFT depends on nothing that is there, and is refused before its source is needed.
    let line = "build --component rocfft --stack forky --target gfx1100 --offline";
    Ran::of(&mut work.with_cache("cache", line)).fails(2, &["mix two stacks", "trixie's gemm"]);
    // A build that replaces all that is there can change the stack.
    build_library(&work, ONE_KERNEL, "--stack forky").succeeds(&[]);
}

#[test]
fn prefixes_that_are_copied_into_one_can_be_built_again() {
    let work = Workspace::new();
    build_library(&work, ONE_KERNEL, "--target gfx1151").succeeds(&[]);
    let mut copy = Command::new("cp");
    copy.args(["-a", "dist/gfx1151/.", "dist/gfx1100"]).current_dir(work.path(""));
    Ran::of(&mut copy).succeeds(&[]);
    build_library(&work, &both_kernels(), "").succeeds(&[]);
    work.run(&format!("verify dist/gfx1100 --types {ONE_KERNEL}"))
        .succeeds(&["gfx1100: sound", "gfx1151: sound"]);
}
