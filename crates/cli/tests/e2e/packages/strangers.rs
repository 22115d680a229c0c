//! `rebuild` of a package whose record cannot be trusted.

use rocsmith_engine::Digest;

use super::{NOTE, file_of, note, offline};
use crate::support::{Ran, Workspace};

const COPY: &str = "cp source/greeting prefix/share/note";

/// Packages the note, and gives the package's file.
fn package(work: &Workspace, flags: &str) -> String {
    let ran = work.run(&format!("package {NOTE} --format deb --json {flags}")).succeeds(&[]);
    file_of(&ran, "rocsmith-note", "deb")
}

#[test]
fn where_only_proot_works_the_user_must_name_it() {
    let work = Workspace::new();
    note(&work, "", "echo hello >prefix/share/note");
    let file = package(&work, "");
    // The limit is that of the test's own user namespace.
    let without_namespaces = |flags: &str| {
        let script =
            format!("echo 0 >/proc/sys/user/max_user_namespaces; rocsmith rebuild {file} {flags}");
        Ran::of(&mut work.with_mounts(&script))
    };
    without_namespaces("").fails(1, &["runs only in bubblewrap", "`--sandbox proot`"]);
    without_namespaces("--sandbox proot").succeeds(&["gave the same bytes"]);
    without_namespaces("--sandbox none").fails(2, &["cannot run with no sandbox"]);
}

#[test]
fn a_repository_on_this_disk_is_not_read_and_a_bundle_supplies_it() {
    for scheme in ["", "file://"] {
        let work = Workspace::new();
        work.write("upstream/greeting", format!("hello {}", work.path("").display()));
        let commit = work.commit("upstream");
        let place = work.path("upstream").display().to_string();
        note(&work, &format!("[source]\ngit = \"{scheme}{place}\"\ncommit = \"{commit}\""), COPY);
        let file = package(&work, "");

        let refusal = ["the cache lacks the commit", "may not name a path", "--bundle"];
        work.run(&format!("rebuild {file}")).fails(1, &refusal);
        work.run(&format!("fetch --package {file} --bundle taken.tar")).fails(1, &refusal);
        work.run(&format!("fetch {NOTE} --bundle inputs.tar")).succeeds(&[]);
        offline(&work, "empty", &format!("rebuild {file} --bundle inputs.tar"))
            .succeeds(&["gave the same bytes"]);
    }
}

#[test]
fn nor_is_the_repository_of_a_backport() {
    let work = Workspace::new();
    work.write("upstream/greeting", "goodbye\n");
    work.commit("upstream");
    work.write("upstream/greeting", format!("hello {}\n", work.path("").display()));
    let commit = work.commit("upstream");
    let header = format!(
        "Format: 1\nDescription: Greet\nOrigin: upstream\nStrength: measured\nVersions: =1.0.0\n\
         Repository: {}\nCommit: {commit}\n",
        work.path("upstream").display()
    );
    work.write("own/patches/note/greet.patch", header);
    work.write("old/greeting", "goodbye\n");
    let pin = Digest::of(format!("greeting\0f\0{}\0", Digest::of(b"goodbye\n").hex()).as_bytes());
    let source = format!("folder = \"../../old\"\nsha256 = \"{}\"", pin.hex());
    note(&work, &format!("[source]\n{source}\npatches = [\"greet\"]"), COPY);
    let file = package(&work, "");
    work.run(&format!("rebuild {file}")).fails(1, &["the cache lacks the commit", &commit]);
}

#[test]
fn nor_is_a_tarball_at_a_file_url() {
    let work = Workspace::new();
    work.write("upstream/greeting", "hello\n");
    let mut tar = std::process::Command::new("tar");
    Ran::of(tar.args(["cf", "it.tar", "upstream"]).current_dir(work.path(""))).succeeds(&[]);
    let digest = Digest::of(&std::fs::read(work.path("it.tar")).unwrap());
    let source = format!(
        "[source]\ntarball = \"file://{}\"\nsha256 = \"{}\"\nsize = {}",
        work.path("it.tar").display(),
        digest.hex(),
        digest.size()
    );
    note(&work, &source, COPY);
    let file = package(&work, "");
    offline(&work, "empty", &format!("rebuild {file}"))
        .fails(1, &["the cache lacks the source of note", "--bundle"]);
}
