//! Replacing an output folder.

use std::fs;
use std::os::unix::fs::MetadataExt;

use rocsmith_engine::{Digest, Tree};

use crate::support::*;

const OLD: [(&str, &str); 2] = [("lib/old", "1"), ("report", "1")];
const NEW: [(&str, &str); 2] = [("lib/new", "2"), ("report", "2")];

#[test]
fn a_folder_that_is_all_ours_is_replaced_as_a_whole() {
    let world = World::new();
    let (engine, out) = (world.engine(), world.path("dist/target"));
    engine.publish(&tree(&engine, &OLD), &out).unwrap();
    let previous = fs::metadata(&out).unwrap().ino();
    write(&world.path("dist/.rocsmith-tmp-killed/new/x"), "");
    engine.publish(&tree(&engine, &NEW), &out).unwrap();
    assert_ne!(fs::metadata(&out).unwrap().ino(), previous);
    assert_eq!(Tree::from_folder(engine.store(), &out).unwrap(), tree(&engine, &NEW));
    assert_eq!(names(&world.path("dist")), ["target"]);
}

#[test]
fn the_users_files_and_links_survive() {
    let world = World::new();
    let (engine, out) = (world.engine(), world.path("out"));
    write(&world.path("real/notes/a"), "mine");
    std::os::unix::fs::symlink("real", &out).unwrap();
    engine.publish(&tree(&engine, &OLD), &out).unwrap();
    engine.publish(&tree(&engine, &NEW), &out).unwrap();
    let expected = tree(&engine, &[NEW[0], NEW[1], ("notes/a", "mine")]);
    assert_eq!(Tree::from_folder(engine.store(), &world.path("real")).unwrap(), expected);
    assert_eq!(names(&out), ["lib", "notes", "report"]);

    fails(engine.publish(&expected, &out.join("notes/a")), &["cannot write the output"]);
    assert_eq!(fs::read_to_string(out.join("notes/a")).unwrap(), "mine");
}

#[test]
fn a_damaged_blob_leaves_the_previous_output_whole() {
    let world = World::new();
    let (engine, out) = (world.engine(), world.path("out"));
    let (old, new) = (tree(&engine, &OLD), tree(&engine, &NEW));
    engine.publish(&old, &out).unwrap();
    world.rot(&Digest::of(b"2"));
    fails(engine.publish(&new, &out), &["damaged"]);
    assert_eq!(Tree::from_folder(engine.store(), &out).unwrap(), old);
}

#[test]
fn modes_and_times_do_not_follow_the_umask() {
    if let Some((engine, world)) = child_engine() {
        return engine.publish(&tree(&engine, &NEW), &world.join("out")).unwrap();
    }
    let world = World::new();
    world.run_child("umask 077");
    for (path, mode) in [("out", 0o755), ("out/lib", 0o755), ("out/lib/new", 0o644)] {
        let metadata = fs::metadata(world.path(path)).unwrap();
        assert_eq!((metadata.mode() & 0o7777, metadata.mtime()), (mode, 315_532_800));
    }
    assert_eq!(fs::metadata(world.path("out/report")).unwrap().nlink(), 1);
}
