//! `fetch --bundle`, for a machine with no network.

use super::{NOTE, file_of, note, offline};
use crate::support::Workspace;

#[test]
fn a_bundle_has_the_toolchain_and_a_commit_and_serves_a_build_and_a_rebuild() {
    let work = Workspace::new();
    work.write("upstream/greeting", format!("hello {}", work.path("").display()));
    let commit = work.commit("upstream");
    note(
        &work,
        &format!("[source]\ngit = \"../../upstream\"\ncommit = \"{commit}\""),
        "cp source/greeting prefix/share/note",
    );
    work.run(&format!("fetch {NOTE} --bundle inputs.tar")).succeeds(&["inputs.tar has them"]);

    offline(&work, "a", &format!("build {NOTE}")).fails(1, &[]);
    let ran =
        offline(&work, "a", &format!("package {NOTE} --format rpm --bundle inputs.tar --json"))
            .succeeds(&[]);
    let file = file_of(&ran, "rocsmith-note", "rpm");
    offline(&work, "a", &format!("fetch --package {file} --bundle own.tar")).succeeds(&[]);
    std::fs::remove_dir_all(work.path("upstream")).unwrap();
    offline(&work, "b", &format!("rebuild {file} --bundle own.tar"))
        .succeeds(&["gave the same bytes"]);

    // A file that is not the one that the lock pins is as good as none.
    let mut bytes = std::fs::read(work.path("own.tar")).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle..middle + 8].fill(7);
    work.write("own.tar", &bytes);
    offline(&work, "c", &format!("rebuild {file} --bundle own.tar"))
        .fails(1, &["the cache lacks 1 file"]);
    work.write("own.tar", &bytes[..middle]);
    for name in ["own.tar", &file, "nothing"] {
        offline(&work, "d", &format!("rebuild {file} --bundle {name}"))
            .fails(2, &["cannot read the bundle"]);
    }
}

#[test]
fn another_architectures_files_are_fetched_by_its_lock() {
    let work = Workspace::new();
    note(&work, "", "");
    work.run(&format!("fetch {NOTE} --host arm64 --bundle arm.tar")).succeeds(&[]);
    let bytes = std::fs::read(work.path("arm.tar")).unwrap();
    let has = |text: &str| bytes.windows(text.len()).any(|window| window == text.as_bytes());
    assert!(has("_arm64.deb") && !has("_amd64.deb"));
    work.run("fetch --target gfx1100 --host riscv64").fails(1, &["no lock for riscv64"]);
}
