//! Writing to a user's folder.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use rocsmith_diagnostic::Result;
use rocsmith_engine::{Content, Digest, FolderKind, Output, OutputFolder, edit_file};

use super::support::*;

const OLD: [(&str, &str); 2] = [("lib/old", "1"), ("report", "1")];
const NEW: [(&str, &str); 2] = [("lib/new", "2"), ("report", "2")];

fn write_as(kind: FolderKind, out: &Path, owner: &str, files: &[(&str, &str)]) -> Result<()> {
    let mut output = Output::new(owner);
    for (path, text) in files {
        output.files.insert((*path).to_owned(), Content::bytes(*text));
    }
    OutputFolder::create(out, kind, "the test")?.write(&[output]).map(drop)
}

fn publish(out: &Path, owner: &str, files: &[(&str, &str)]) -> Result<()> {
    write_as(FolderKind::Prefix, out, owner, files)
}

/// The text of every file below `folder`, but for the records.
fn texts(folder: &Path) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    for name in names(folder).into_iter().filter(|name| name != ".rocsmith") {
        let path = folder.join(&name);
        if path.is_dir() {
            all.extend(
                texts(&path).into_iter().map(|(inner, text)| (format!("{name}/{inner}"), text)),
            );
        } else {
            all.insert(name, fs::read_to_string(path).unwrap());
        }
    }
    all
}

#[track_caller]
fn assert_holds(folder: &Path, files: &[(&str, &str)]) {
    let expected = files.iter().map(|(path, text)| (path.to_string(), text.to_string()));
    assert_eq!(texts(folder), BTreeMap::from_iter(expected));
}

#[test]
fn a_folder_that_is_all_ours_is_replaced_in_one_step() {
    let fixture = Fixture::new();
    let out = fixture.path("dist/target");
    publish(&out, "a", &OLD).unwrap();
    let previous = fs::metadata(out.join("lib")).unwrap().ino();
    publish(&out, "a", &NEW).unwrap();
    assert_ne!(fs::metadata(out.join("lib")).unwrap().ino(), previous);
    assert_holds(&out, &NEW);
    publish(&out, "a", &[]).unwrap();
    assert_eq!(names(&out), [""; 0]);
}

#[test]
fn the_users_files_folders_and_links_survive() {
    let fixture = Fixture::new();
    let out = fixture.path("out");
    fs::create_dir_all(fixture.path("real/bin")).unwrap();
    symlink("real", &out).unwrap();
    publish(&out, "a", &[OLD[0], OLD[1], ("bin/tool", "1"), ("lib/edited", "1")]).unwrap();
    write(&out.join("lib/mine"), "mine");
    write(&out.join("lib/edited"), "mine");
    publish(&out, "a", &NEW).unwrap();
    assert_holds(
        &fixture.path("real"),
        &[NEW[0], NEW[1], ("lib/mine", "mine"), ("lib/edited", "mine")],
    );
    assert!(out.is_symlink() && out.join("bin").is_dir());

    fails(publish(&out.join("lib/mine"), "a", &NEW), &["is not a folder"]);
    fails(publish(&out, "a", &[("lib/mine/below", "")]), &["would replace", "lib/mine"]);
    fails(publish(&out, "a", &[("bin", "")]), &["would replace", "bin"]);
    fails(publish(&out, "a", &[(".rocsmith/b.files", "")]), &["keeps the record"]);
}

#[test]
fn a_file_of_the_users_with_the_same_bytes_stays_the_users() {
    let fixture = Fixture::new();
    let out = fixture.path("out");
    write(&out.join("report"), "1");
    publish(&out, "a", &OLD).unwrap();
    fails(publish(&out, "a", &NEW), &["no record of writing"]);
    publish(&out, "a", &[]).unwrap();
    assert_holds(&out, &[OLD[1]]);
}

#[test]
fn a_file_that_two_owners_share_stays_until_both_give_it_up() {
    let fixture = Fixture::new();
    let out = fixture.path("out");
    publish(&out, "a", &OLD).unwrap();
    publish(&out, "b", &OLD[1..]).unwrap();
    fails(publish(&out, "a", &NEW), &["both named `report`", "belongs to b"]);
    publish(&out, "a", &[]).unwrap();
    assert_holds(&out, &OLD[1..]);
    publish(&out, "b", &[]).unwrap();
    assert_holds(&out, &[]);
}

/// The model is the definition: a file is ours from when we write it until the user does.
#[test]
fn no_seeded_history_of_writes_and_edits_loses_a_file_of_the_users() {
    const PATHS: [&str; 6] = ["a", "a/b", "a/c/d", "a/c", "e/f", "g"];
    let fixture = Fixture::new();
    let mut state = 1_u64;
    let mut random = |below: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % below
    };
    let mut accepted = 0;
    for history in 0..40 {
        let out = fixture.path(&history.to_string());
        publish(&out, "a", &[]).unwrap();
        let mut ours = BTreeMap::new();
        let mut users = BTreeMap::new();
        for step in 0..12 {
            let path = PATHS[random(PATHS.len())];
            let text = step.to_string();
            let place = out.join(path);
            match random(5) {
                0 if fs::create_dir_all(place.parent().unwrap()).is_ok() && !place.is_dir() => {
                    write(&place, &text);
                    ours.remove(path);
                    users.insert(path, text);
                }
                1 if fs::remove_file(&place).is_ok() => {
                    ours.remove(path);
                    users.remove(path);
                }
                _ => {
                    let files = [(path, &*text), (PATHS[random(PATHS.len())], &*text)];
                    if publish(&out, "a", &files).is_ok() {
                        ours = files.map(|(path, text)| (path, text.to_owned())).into();
                        accepted += 1;
                    }
                }
            }
            let expected = ours.iter().chain(&users).map(|(path, text)| (*path, text.as_str()));
            assert_holds(&out, &Vec::from_iter(expected));
        }
    }
    assert!(accepted > 100, "{accepted}");
}

#[test]
fn a_record_that_cannot_be_trusted_is_refused() {
    let fixture = Fixture::new();
    let out = fixture.path("out");
    publish(&out, "a", &OLD).unwrap();
    let path = out.join(".rocsmith/a.files");
    let record = fs::read_to_string(&path).unwrap();
    for (text, says) in [
        (record.replace("\"format\":1", "\"format\":2"), "upgrade rocsmith"),
        (record.replace("lib/old", "../old"), "leaves its folder"),
        (record[..20].to_owned(), "delete it"),
    ] {
        write(&path, &text);
        fails(publish(&out, "a", &NEW), &["a.files", says]);
    }
    assert_holds(&out, &OLD);
}

#[test]
fn nothing_is_deleted_through_a_link_that_has_taken_a_folders_place() {
    let fixture = Fixture::new();
    let out = fixture.path("out");
    publish(&out, "a", &OLD).unwrap();
    fs::rename(out.join("lib"), fixture.path("kept")).unwrap();
    symlink("../kept", out.join("lib")).unwrap();
    fails(publish(&out, "a", &NEW), &["would replace", "out/lib"]);
    publish(&out, "a", &[]).unwrap();
    assert_holds(&fixture.path("kept"), &[("old", "1")]);
}

#[test]
fn a_staged_tree_has_no_record_and_knows_a_file_under_each_of_its_names() {
    let fixture = Fixture::new();
    let out = fixture.path("staged");
    let install =
        |files| write_as(FolderKind::Staged { cache: fixture.path("cache") }, &out, "a", files);
    fs::create_dir_all(out.join("usr/lib")).unwrap();
    symlink("usr/lib", out.join("lib")).unwrap();
    install(&[("lib/a", "1"), ("lib/b", "1")]).unwrap();
    install(&[("usr/lib/a", "2")]).unwrap();
    assert_holds(&out.join("usr"), &[("lib/a", "2")]);
    assert_eq!(names(&out), ["lib", "usr"]);
}

#[test]
fn the_lock_is_on_the_folder_whatever_it_is_called() {
    let fixture = Fixture::new();
    let held = OutputFolder::create(&fixture.path("out"), FolderKind::Prefix, "the test").unwrap();
    symlink("out", fixture.path("link")).unwrap();
    let rival = fs::File::open(fixture.path("link")).unwrap();
    assert!(rival.try_lock().is_err());
    drop(held);
    assert!(rival.try_lock().is_ok());
}

#[test]
fn an_edited_file_keeps_its_mode_and_its_links() {
    let fixture = Fixture::new();
    write(&fixture.path("real"), "old");
    fs::set_permissions(fixture.path("real"), fs::Permissions::from_mode(0o666)).unwrap();
    symlink("real", fixture.path("link")).unwrap();
    edit_file(&fixture.path("link"), b"new").unwrap();
    assert_eq!(fs::read_to_string(fixture.path("real")).unwrap(), "new");
    assert_eq!(fs::metadata(fixture.path("real")).unwrap().mode() & 0o777, 0o666);
    assert_eq!(names(&fixture.path("")), ["link", "mirror", "real"]);
}

#[test]
fn a_damaged_blob_leaves_the_previous_output_whole() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    let out = fixture.path("out");
    publish(&out, "a", &OLD).unwrap();
    let record = fs::read(out.join(".rocsmith/a.files")).unwrap();
    let output = Output::of_tree("a", engine.store(), &tree(&engine, &[NEW[0], ("report", "3")]));
    fixture.corrupt(&Digest::of(b"3"));
    let mut folder = OutputFolder::create(&out, FolderKind::Prefix, "the test").unwrap();
    fails(folder.write(&[output]), &["damaged"]);
    assert_holds(&out, &OLD);
    assert_eq!(fs::read(out.join(".rocsmith/a.files")).unwrap(), record);
}

#[test]
fn modes_and_times_do_not_follow_the_umask() {
    if let Some((_, fixture)) = child_engine() {
        return publish(&fixture.join("out"), "a", &NEW).unwrap();
    }
    let fixture = Fixture::new();
    fixture.run_child("umask 077");
    for (path, mode) in [("out/lib", 0o755), ("out/lib/new", 0o644)] {
        let metadata = fs::metadata(fixture.path(path)).unwrap();
        assert_eq!((metadata.mode() & 0o7777, metadata.mtime()), (mode, 315_532_800));
    }
    for (path, mode) in [("out", 0o755), ("out/.rocsmith", 0o755), ("out/.rocsmith/a.files", 0o644)]
    {
        assert_eq!(fs::metadata(fixture.path(path)).unwrap().mode() & 0o7777, mode, "{path}");
    }
}
