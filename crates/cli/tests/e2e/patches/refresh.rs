//! `patch refresh`.

use serde_json::json;

use super::{numbers, replacing, write_series};
use crate::support::Workspace;

const REFRESH: &str = "patch refresh --base old --source new --series patches/series";

/// A patch to line 10 of each file, whose text in the new version is given.
fn versions(files: &[(&str, String)]) -> Workspace {
    let work = Workspace::without_toolchain();
    for (name, text) in files {
        work.write(&format!("old/{name}"), numbers());
        work.write(&format!("new/{name}"), text);
    }
    write_series(
        &work,
        &Vec::from_iter(files.iter().map(|(name, _)| (*name, replacing(name, 10, "ten")))),
    );
    work
}

#[test]
fn patches_are_merged_into_the_new_version_and_keep_their_headers() {
    let work = versions(&[
        ("same", numbers()),
        ("moved", format!("new\n{}", numbers())),
        ("near", numbers().replace("line 8\n", "eight\n")),
        ("has-it", numbers().replace("line 10", "ten")),
    ]);
    work.run("patch check --source new --series patches/series").fails(1, &["2 of 4"]);
    let answer = work.run(&format!("{REFRESH} --out fresh --json")).succeeds(&[]).json();
    let statuses = answer["patches"].as_array().unwrap().iter().map(|patch| &patch["status"]);
    assert_eq!(
        json!(Vec::from_iter(statuses)),
        json!(["unchanged", "moved", "merged", "upstream"])
    );

    assert_eq!(work.read("fresh/same"), work.read("patches/same"));
    assert_eq!(
        work.read("fresh/near"),
        work.read("patches/near").replace(" line 8\n", " eight\n").replace("@@\n", "@@ line 6\n")
    );
    assert_eq!(work.read("fresh/series"), "# In order.\nsame\nmoved\nnear\n# upstream: has-it\n");
    work.run("patch check --source new --series fresh/series").succeeds(&["    applies: 3\n"]);
}

#[test]
fn a_conflict_changes_nothing_until_it_is_resolved() {
    let work = versions(&[
        ("moved", format!("new\n{}", numbers())),
        ("both", numbers().replace("line 10", "TEN")),
    ]);
    let before = work.files("patches");
    let in_place = format!("{REFRESH} --out patches --json");
    let answer = work.run(&in_place).fails(1, &["1 of 2 patches cannot be merged"]).json();
    let name =
        format!("conflicts/{}", answer["patches"][1]["conflicts"][0]["name"].as_str().unwrap());
    let mut after = work.files("patches");
    let marked = String::from_utf8(after.remove(&name).unwrap()).unwrap();
    assert!(marked.contains("TEN\n||||||| base\nline 10\n=======\nten\n"), "{marked}");
    assert_eq!(after, before);

    work.write(&format!("patches/{name}"), numbers().replace("line 10", "TEN, ten"));
    work.run(&in_place).succeeds(&[]);
    assert!(work.read("patches/both").contains("-TEN\n+TEN, ten\n"));
    work.run("patch check --source new --series patches/series").succeeds(&["applies: 2"]);
}

#[test]
fn it_replaces_its_own_result_and_no_unrelated_file() {
    let work = versions(&[("moved", format!("new\n{}", numbers()))]);
    let line = format!("{REFRESH} --out fresh");
    for name in ["fresh/moved", "fresh/series"] {
        work.write(name, "mine");
        work.run(&line).fails(2, &[&format!("the refresh would replace {name}")]);
        assert_eq!(work.files("fresh").into_values().collect::<Vec<_>>(), [b"mine"]);
        std::fs::remove_file(work.path(name)).unwrap();
    }
    work.run(&line).succeeds(&[]);
    let first = work.read("fresh/moved");
    work.write("new/moved", format!("newer\nnew\n{}", numbers()));
    work.run(&line).succeeds(&[]);
    assert_ne!(work.read("fresh/moved"), first);
}

#[test]
fn a_merge_asks_for_the_base() {
    // Fuzz never passes over the line next to the change.
    let work = versions(&[("near", numbers().replace("line 9\n", "nine\n"))]);
    work.run("patch refresh --source new --series patches/series").fails(1, &["pass `--base DIR`"]);
}

#[test]
fn the_patches_for_device_libs_6_move_to_7() {
    let work = Workspace::new();
    let ran = work
        .run("patch refresh --component device-libs --stack bookworm --onto forky --out fresh")
        .fails(1, &["1 of 5 patches cannot be merged"]);
    assert!(ran.stdout.contains("already upstream      device-libs/gws-feature"), "{}", ran.stdout);
    assert!(ran.stdout.contains("ockl/src/gaaf.cl: the patch and the new version change the same"));
}
