//! A second machine, as far as one can be had on the first.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::mirror::{Serves, mirror};
use crate::support::{LIBRARY, Ran, Workspace, differences};

/// Vector kernels that take several units, WMMA kernels, and fallbacks.
const TYPES: &str = "Cijk_Alik_Bjlk_SB,Cijk_Alik_Bljk_HHS_BH_GB,Cijk_AlikC_Bljk_ZB";

/// Runs the program with another cache, user, time zone, locale and umask. Only root can become
/// another user; anyone else gets another user's name and home.
fn elsewhere(there: &Workspace, line: &str) -> Ran {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("umask 077; exec ./rocsmith {line}")]);
    command.current_dir(there.path("")).env_clear().env("HOME", there.path("héme sweet"));
    command.envs([("USER", "nobody"), ("TZ", "Pacific/Kiritimati"), ("LC_ALL", "tr_TR.UTF-8")]);
    command.envs([("SOURCE_DATE_EPOCH", "2000000000"), ("CCC_OVERRIDE_OPTIONS", "+-O0")]);
    there.drop_root(&mut command);
    Ran::of(&mut command)
}

/// One test, because each step needs the cache that the one before has paid for.
#[test]
fn fetch_and_an_offline_build_give_the_same_bytes_and_a_second_run_does_nothing() {
    let here = Workspace::new();
    let there = Workspace::new();
    here.build(TYPES, "--tuning best --run none -j 1").succeeds(&[]);
    there.copy_program();

    let mirror = mirror(Serves::Whole);
    let fetched =
        elsewhere(&there, &format!("fetch --mirror {mirror} --json")).succeeds(&[]).json();
    assert_eq!(fetched["downloaded"], fetched["files"]);
    let build = format!("build --target gfx1100 --types {TYPES} --offline --locked -j 3 --json");
    let first = &elsewhere(&there, &build).succeeds(&[]).json()["reports"][0];
    let count = |name: &str| first["verification"]["static"][name].as_u64().unwrap();
    assert_eq!(
        first["library"]["kernels_compiled_now"],
        count("kernels") + count("portable_kernels")
    );
    assert_eq!(differences(&here.files(LIBRARY), &there.files(LIBRARY)), [""; 0]);
    for name in here.files(LIBRARY).keys() {
        let [ours, theirs] = [&here, &there].map(|side| {
            let metadata = fs::metadata(side.path(LIBRARY).join(name)).unwrap();
            (metadata.mode() & 0o7777, metadata.mtime())
        });
        assert_eq!((ours, ours.0), (theirs, 0o644), "{name}");
    }

    // Every piece of work that is done writes a record, to a new file.
    let records = || {
        let folder = "héme sweet/.cache/rocsmith/v1/records";
        let inode = |name| fs::metadata(there.path(folder).join(name)).unwrap().ino();
        there.files(folder).into_keys().map(inode).collect::<Vec<_>>()
    };
    let before = records();
    let second = &elsewhere(&there, &build).succeeds(&[]).json()["reports"][0];
    assert_eq!(second["library"]["kernels_compiled_now"], 0);
    assert_eq!(second["library"]["sha256"], first["library"]["sha256"]);
    assert_eq!(second["verification"], first["verification"]);
    assert_eq!(records(), before);
}
