//! `build --dry-run`, lists of components, and `list`.

use serde_json::Value;

use crate::recipes::plain;
use crate::support::{Ran, Workspace, stack};

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect()
}

/// Runs `line` offline, with a cache that does not exist.
fn with_no_cache(work: &Workspace, line: &str) -> Ran {
    let mut command = work.command(&format!("{line} --offline"));
    Ran::of(command.env("ROCSMITH_CACHE", work.path("no-cache")))
}

#[test]
fn a_dry_run_shows_the_plan_and_writes_nothing() {
    let work = Workspace::without_toolchain();
    let line = "build --dry-run --target gfx1100 --component hipblas,rocrand --stack trixie";
    with_no_cache(&work, line).succeeds(&[
        "gemm",
        "as a dependency",
        "0 files cached",
        "to download",
    ]);
    let plan = with_no_cache(&work, &format!("{line} --json")).succeeds(&[]).json();
    assert_eq!(names(&plan["components"]), ["gemm", "hipblas", "rocrand"]);
    assert!(plan["download_bytes"].as_u64().unwrap() > 100_000_000);
    assert!(!work.path("no-cache").exists() && !work.path("dist").exists());
}

#[test]
fn a_dry_run_counts_what_fetch_has_cached() {
    let work = Workspace::new();
    let fetched = work.run("fetch --target gfx1100 --json").succeeds(&[]).json();
    let plan = work.run("build --dry-run --target gfx1100 --json").succeeds(&[]).json();
    assert_eq!(plan["download_bytes"], 0);
    assert_eq!(plan["cached_bytes"], fetched["bytes"]);
    assert_eq!(plan["stack"], stack().manifest().name);
}

#[test]
fn a_dry_run_refuses_what_a_build_would() {
    let work = Workspace::without_toolchain();
    with_no_cache(&work, "build --dry-run --target gfx1100 --component gemm,hip")
        .fails(1, &["there is no recipe for hip"]);
    with_no_cache(&work, "bench --target gfx1100 --component gemm,rocrand")
        .fails(2, &["takes one component"]);
    work.run("package --format deb --name both --target gfx1100 --component gemm,rocrand")
        .fails(2, &["are for one component"]);
}

#[test]
fn list_says_what_each_stack_builds_and_for_which_gpus() {
    let work = Workspace::without_toolchain();
    let listed = with_no_cache(&work, "list components --json").succeeds(&[]).json();
    assert!(names(&listed["components"]).contains(&"rocfft"));
    let gemm = &listed["components"][0]["builds"][0];
    assert_eq!(gemm["stack"], "forky");
    assert!(gemm["source_version"].is_string());
    assert!(gemm["gpus"].as_array().unwrap().contains(&"gfx1100".into()));
    with_no_cache(&work, "list stacks").succeeds(&["trixie: ", "gemm", "gfx1030"]);
    assert!(!work.path("no-cache").exists());
}

#[test]
fn list_leaves_out_what_the_lock_does_not_pin() {
    let work = Workspace::without_toolchain().with_data();
    let line = "list components --data data";
    with_no_cache(&work, line).succeeds(&["rocrand: rocRAND\n  forky"]);
    let lock = "data/manifests/locks/forky.toml";
    work.edit(lock, "[sources.rocrand]", "[sources.other]");
    with_no_cache(&work, line).succeeds(&["rocrand: rocRAND\n  trixie"]);
}

#[test]
fn a_broken_recipe_fails_its_own_check_and_hides_no_other_component() {
    let work = Workspace::without_toolchain();
    plain(&work, "below", "colour = 'red'");
    plain(&work, "above", "depends = ['below']");
    plain(&work, "apart", "");
    let check =
        |name| work.run(&format!("check --overlay own --target gfx1100 --component {name}"));
    check("apart").succeeds(&[]);
    for name in ["below", "above"] {
        check(name).fails(2, &["below.toml", "colour"]);
    }
    let listed = work.run("list components --overlay own").fails(2, &["below.toml"]);
    assert!(listed.stdout.contains("apart: A file"), "{}", listed.stdout);
}
