//! Each bad input gets a clear error, and leaves the cache usable.

use rocsmith_catalog::Host;

use crate::mirror::{FIRST_FILE, Serves, mirror};
use crate::support::{ONE_KERNEL, Ran, Workspace};

const LOCK: &str = "data/manifests/locks/forky.toml";

/// Edits the data, expects a build to fail, and expects it to pass with the edit undone.
#[track_caller]
fn refused(file: &str, from: &str, to: &str, code: i32, parts: &[&str]) {
    let work = Workspace::new().with_data();
    let text = work.read(file);
    assert!(text.contains(from));
    work.write(file, text.replace(from, to));
    work.build(ONE_KERNEL, "--data data --run none").fails(code, parts);
    assert!(!work.path("dist").exists());
    work.write(file, text);
    work.build(ONE_KERNEL, "--data data --run none").succeeds(&[]);
}

#[test]
fn a_malformed_manifest() {
    let file = "data/manifests/stacks/forky.toml";
    refused(file, "format = 1", "format = [1", 2, &["manifests/stacks/forky.toml:"]);
    refused(file, "priority =", "priorty =", 2, &["forky.toml:3", "priorty", "priority"]);
}

#[test]
fn a_patch_that_does_not_apply() {
    let file = "data/patches/device-libs/cmake-4-policy.patch";
    let parts = ["cmake-4-policy.patch is stale", "cmake/OCL.cmake", "hunk 1"];
    refused(file, "-cmake_policy(SET CMP0053 OLD)", "-cmake_policy(SET CMP0054 OLD)", 1, &parts);
}

#[test]
fn a_host_with_no_lock() {
    let host = Host::current().unwrap();
    let parts = [host.name(), "ppc64el", "update"];
    refused(LOCK, &format!("hosts.{host}."), "hosts.ppc64el.", 1, &parts);
}

#[test]
fn a_stack_that_has_changed_since_it_was_locked() {
    let file = "data/manifests/stacks/forky.toml";
    refused(file, "\"ninja-build\"", "\"ninja-build\", \"make\"", 1, &["make", "update"]);
}

/// Expects a build with an empty cache to fail on `mirror`, and the same cache to take the file
/// from a good mirror after that.
#[track_caller]
fn download_fails(work: &Workspace, serves: Serves, flags: &str, parts: &[&str]) {
    let run = |line: String| Ran::of(work.command(&line).env("ROCSMITH_CACHE", "cache"));
    let bad = mirror(serves);
    let good = mirror(Serves::Whole);
    let headline = format!("cannot download {FIRST_FILE}");
    run(format!("build --target gfx1100 --mirror {bad} {flags}"))
        .fails(1, &[&[headline.as_str(), &bad], parts].concat());
    assert!(work.files("cache/v1/tmp").is_empty() && !work.path("cache/v1/blobs").exists());
    run(format!("fetch --mirror {bad} --mirror {good}")).succeeds(&["the cache has all"]);
}

#[test]
fn a_mirror_that_has_dropped_a_file() {
    download_fails(&Workspace::new(), Serves::Nothing, "", &["404", "run `update`", "--mirror"]);
}

#[test]
fn a_mirror_that_has_other_bytes() {
    let parts = ["wrong SHA-256", "the lock expects"];
    download_fails(&Workspace::new(), Serves::OneWrongByte, "", &parts);
}

#[test]
fn a_wrong_digest_in_the_lock() {
    let work = Workspace::new().with_data();
    let zeros = "0".repeat(64);
    let lock = work.read(LOCK);
    let line = lock.lines().find(|line| line.contains(FIRST_FILE)).unwrap();
    let digest = line.rsplit('"').nth(1).unwrap();
    work.edit(LOCK, digest, &zeros);
    download_fails(&work, Serves::Whole, "--data data", &[digest, &zeros, "`update`"]);
}

#[test]
fn a_download_that_is_cut_off() {
    download_fails(&Workspace::new(), Serves::Half, "", &["cut off after", "check the network"]);
}

#[test]
fn a_full_disk_under_the_cache() {
    // The first size holds a few downloads, the second all of them but not the unpacked sources.
    let script = "
        mkdir cache; mount -t tmpfs -o size=8m none cache
        rocsmith fetch 2>first || echo first: $?
        mount -o remount,size=300m cache
        rocsmith fetch
        rocsmith build --target gfx1100 --offline 2>second || echo second: $?
        echo left: $(ls cache/v1/tmp).
        rocsmith fetch --offline";
    let work = Workspace::new();
    let mut command = work.with_mounts(script);
    command.env("ROCSMITH_CACHE", "cache").env("ROCSMITH_MIRROR", mirror(Serves::Whole));
    Ran::of(&mut command).succeeds(&["first: 1", "second: 1", "left: .", "; 0 were downloaded"]);
    for log in ["first", "second"] {
        let log = work.read(log);
        assert!(log.contains("hint: the disk is full"), "{log}");
    }
}

#[test]
fn a_full_disk_under_the_output() {
    let script = format!(
        "mkdir dist; mount -t tmpfs -o size=1m none dist
        rocsmith build --target gfx1100 --types {ONE_KERNEL} --run none
        cat /dev/zero >dist/filler 2>/dev/null || cp -r dist before
        rocsmith build --target gfx1100 --types {ONE_KERNEL},{ONE_KERNEL}_GB --run none || code=$?
        diff -r before dist || exit 9
        exit $code"
    );
    let work = Workspace::new();
    Ran::of(&mut work.with_mounts(&script))
        .fails(1, &["cannot write the output", "hint: the disk is full"]);
}
