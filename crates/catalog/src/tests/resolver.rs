//! One rule of the resolver in each test, on the small catalog.

use super::scenarios::transcript;
use super::{GEMM, LLVM, STACK, edit, load, patch, request, small_files};
use crate::{Files, Premise, Version};

const EVIDENCE: &str = "strength = 'measured'\nsource = 's'";

/// Expects `check ARGUMENTS` to exit with `code`, and to print each of `parts`.
#[track_caller]
fn check(files: &Files, arguments: &str, code: u8, parts: &[&str]) {
    let text = transcript(&load(files), &[(code, arguments)]);
    for part in parts {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
}

/// The small catalog, with one more fact in the manifest `path`.
fn with_fact(path: &str, fact: &str) -> Files {
    let mut files = small_files();
    files.get_mut(path).unwrap().extend(format!("{fact}\n{EVIDENCE}\n").bytes());
    files
}

fn with_patches(patches: &[(&str, &str)]) -> Files {
    let mut files = small_files();
    files.extend(patches.iter().map(|(id, fields)| (format!("patches/{id}.patch"), patch(fields))));
    files
}

/// The small catalog, with a second stack that has llvm 3 and no `gemm`.
fn with_newer_stack() -> Files {
    let mut files = small_files();
    let newer = "manifests/stacks/newer.toml";
    files.insert(newer.to_owned(), files[STACK].clone());
    edit(&mut files, newer, "2.0.0", "3.0.0");
    edit(&mut files, newer, "components.gemm", "#");
    files
}

const COMPILER_PATCH: (&str, &str) = ("llvm/add-fast", "Versions: =1\nProvides: fast");
const LIBRARY_PATCH: (&str, &str) = ("gemm/go-slow", "Versions: *\nNo-Longer-Requires: llvm/fast");

#[test]
fn without_with_the_answer_is_the_stacks_set() {
    check(&small_files(), "gfx1", 0, &["llvm  2.0.0", "old supplies this set", "patches: none"]);
}

#[test]
fn the_answer_is_as_strong_as_its_weakest_fact() {
    check(&small_files(), "gfx1", 0, &["weakest fact: documented"]);
}

#[test]
fn a_conflict_names_the_need_the_first_version_that_meets_it_and_the_flag() {
    let parts = [
        "no compatible set",
        "gemm 1.0.0 needs fast math",
        "llvm 2 is the first",
        "use `--with llvm=2`",
    ];
    check(&small_files(), "gfx1 llvm=1", 1, &parts);
}

#[test]
fn a_gap_in_the_manifests_is_unknown_and_not_no() {
    check(
        &small_files(),
        "gfx1 llvm=4",
        1,
        &["it is unknown whether there is", "record the result"],
    );
}

#[test]
fn any_with_frees_the_components_that_it_does_not_name() {
    check(&small_files(), "gfx2", 1, &["llvm 3 is the first"]);
    check(&small_files(), "gfx2 gemm=1", 0, &["llvm  3.0.0", "old does not supply this set"]);
    check(&small_files(), "gfx2 gemm=1 --keep-stack", 1, &["no compatible set"]);
}

#[test]
fn a_free_component_stays_at_the_stacks_version_if_that_works() {
    check(&small_files(), "gfx1 gemm=1", 0, &["llvm  2.0.0"]);
}

#[test]
fn a_hint_leaves_out_the_targets_that_cannot_be_served() {
    check(&small_files(), "gfx1,gfx2", 1, &["to do without gfx2, pass `--target gfx1`"]);
}

#[test]
fn an_unlisted_release_is_like_the_rest_of_its_series() {
    check(&small_files(), "gfx1 llvm=2.5.1", 0, &["inferred (llvm 2.5.1 is like the rest of 2)"]);
    check(
        &small_files(),
        "gfx1 llvm=9",
        1,
        &["llvm 9 is not in the manifests, which have 1, 2, 3, 4"],
    );
}

#[test]
fn a_requirement_for_some_targets_spares_the_others() {
    let files =
        with_fact(GEMM, "[[requires]]\nfrom = 'llvm'\ntargets = ['gfx2']\nfails-with = '=3'");
    check(&files, "gfx1 llvm=3", 0, &[]);
    check(&files, "gfx2 llvm=3", 1, &["for gfx2", "gemm 1.0.0 does not work with llvm 3.0.0"]);
}

#[test]
fn a_version_outside_works_with_is_unknown_and_gets_the_manifests_hint() {
    let files =
        with_fact(GEMM, "[[requires]]\nfrom = 'llvm'\nworks-with = '=2'\nhint = 'ask upstream'");
    check(&files, "gfx1 llvm=2", 0, &[]);
    check(
        &files,
        "gfx1 llvm=3",
        1,
        &["llvm 3.0.0 is not known to work with it", "hint: ask upstream"],
    );
}

#[test]
fn the_highest_code_object_version_is_chosen() {
    let files = with_fact(
        LLVM,
        "[[provides]]\ncapabilities = ['code-object-v4', 'code-object-v5']\nversions = '*'",
    );
    check(&files, "gfx1", 0, &["code object version: 5"]);
}

#[test]
fn need_asks_for_a_capability_that_no_manifest_requires() {
    check(&small_files(), "gfx1 --component llvm llvm=1", 0, &[]);
    check(
        &small_files(),
        "gfx1 --component llvm --need fast llvm=1",
        1,
        &["`--need` asks for fast math"],
    );
}

#[test]
fn a_patch_is_applied_only_where_it_is_needed() {
    let files = with_patches(&[LIBRARY_PATCH]);
    check(&files, "gfx1", 0, &["patches: none"]);
    check(&files, "gfx1 llvm=1", 0, &["patch gemm/go-slow", "needs fast math"]);
}

#[test]
fn a_library_is_patched_before_its_compiler_is() {
    check(&with_patches(&[COMPILER_PATCH]), "gfx1 llvm=1", 0, &["patch llvm/add-fast"]);
    check(
        &with_patches(&[COMPILER_PATCH, LIBRARY_PATCH]),
        "gfx1 llvm=1",
        0,
        &["patch gemm/go-slow"],
    );
}

#[test]
fn what_is_not_named_stays_at_the_stacks_version_and_a_move_is_explained() {
    let files = with_patches(&[("llvm/add-gfx2", "Versions: =2\nProvides: gfx2")]);
    check(&files, "gfx2", 0, &["patch llvm/add-gfx2", "old does not supply this set"]);
    check(&files, "gfx2 gemm=1", 0, &["llvm  2.0.0", "patch llvm/add-gfx2"]);
    let moved = "moved from old's llvm 2.0.0 to llvm 3.0.0\n  gemm 1.0.0 needs support for gfx2";
    check(&files, "gfx2 gemm=1 --no-patches", 0, &[moved]);
}

/// `gemm` fails with llvm 3, and nothing is known of it with the others.
fn with_a_failing_pair() -> Files {
    let mut files = small_files();
    let pair =
        "[[requires]]\nfrom = 'llvm'\nfails-with = '=3'\nstrength = 'measured'\nsource = 's'";
    edit(&mut files, GEMM, "[[requires]]", &format!("{pair}\n[[requires]]"));
    files
}

#[test]
fn a_distros_patch_makes_only_its_own_pair_work() {
    let mut files = with_a_failing_pair();
    let header = "Format: 1\nDescription: It\nOrigin: other\nStrength: documented\nVersions: =1\n\
                  Works-With: llvm =3\nPublished-At: a distro's three.patch\n";
    files.insert("patches/gemm/three.patch".into(), header.into());
    check(&files, "gfx1 llvm=3", 0, &["does not have its diff: see a distro's three.patch"]);
    check(&files, "gfx1 llvm=3 --no-patches", 1, &["no compatible set", "see a distro's three"]);
    check(&files, "gfx1 llvm=2", 1, &["nothing shows that gemm 1.0.0 works with llvm 2.0.0"]);
}

#[test]
fn a_fork_has_its_own_pairs_and_stands_in_where_the_original_is_not_named() {
    let mut files = with_a_failing_pair();
    let fork = "manifests/components/fork.toml";
    files.insert(fork.to_owned(), files[LLVM].clone());
    let releases = "replaces = 'llvm'\nrocm-releases = { '1' = '3' }";
    edit(&mut files, fork, "capabilities = { fast = 'fast math' }", releases);
    let own = "optional = ['fork']\nseries = 1\nsources.s = 'A manual'\n[[requires]]\n\
               from = 'fork'\nsame-release = true\nstrength = 'measured'\nsource = 's'";
    edit(&mut files, GEMM, "sources.s = 'A manual'", own);
    check(&files, "gfx1 fork=3", 0, &[]);
    check(&files, "gfx1 fork=2", 1, &["gemm 1.0.0 needs fork 3"]);
    check(&files, "gfx1 gemm=1", 0, &["moved from old's llvm 2.0.0 to fork 3.0.0"]);
    check(&files, "gfx1 llvm=3", 1, &["use `--with fork=3` in place of llvm"]);
}

#[test]
fn a_plain_dep_3_patch_is_always_applied() {
    for header in [
        "Description: Mend it\nAuthor: A <a@example.org>\nForwarded: no\n",
        "From 0123 Mon Sep 17 00:00:00 2001\nFrom: A\nSubject: Mend it\n\nSome text.\n---\n",
        "# Description: Mend it\n#  for a reason\n",
    ] {
        let mut files = small_files();
        let text = format!("{header}--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n");
        files.insert("patches/gemm/plain.patch".into(), text.into());
        check(&files, "gfx1", 0, &["patch gemm/plain: Mend it", "always applied"]);
        check(&files, "gfx1 --no-patches", 0, &["patches: none"]);
    }
}

#[test]
fn a_distros_patch_needs_no_header_and_keeps_its_name() {
    let diff = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n";
    let mut files = small_files();
    files.insert("patches/gemm/0001-Fix_the-Build.patch".into(), diff.into());
    check(&files, "gfx1", 0, &["patch gemm/0001-Fix_the-Build", "always applied"]);
    files.insert("patches/gemm/other.diff".into(), diff.into());
    let error = crate::Catalog::load(&files).unwrap_err().to_string();
    assert!(error.contains("other.diff") && error.contains("must end in `.patch`"), "{error}");
}

#[test]
fn a_hint_names_a_stack_that_works() {
    let mut files = small_files();
    let newer = "manifests/stacks/newer.toml";
    files.insert(newer.to_owned(), files[STACK].clone());
    edit(&mut files, newer, "priority = 1", "priority = 2");
    edit(&mut files, newer, "2.0.0", "3.0.0");
    check(&files, "gfx2", 1, &["use `--stack newer`"]);
}

#[test]
fn a_patch_brings_its_prerequisites_first() {
    let files = with_patches(&[
        ("llvm/a", "Versions: =1\nProvides: fast\nPrerequisites: z"),
        ("llvm/z", "Versions: =1"),
    ]);
    check(
        &files,
        "gfx1 llvm=1",
        0,
        &["patch llvm/z: A test\n  llvm/a needs it first\npatch llvm/a"],
    );
}

#[test]
fn a_patch_that_takes_away_what_is_needed_does_not_help() {
    let files = with_patches(&[("llvm/swap", "Versions: =1\nProvides: fast\nRemoves: gfx1")]);
    check(&files, "gfx1 llvm=1", 1, &["no compatible set"]);
}

#[test]
fn no_patches_offers_each_patch_that_would_do() {
    let parts = ["drop `--no-patches` to allow one of", "rebuilds gemm", "rebuilds llvm"];
    check(&with_patches(&[COMPILER_PATCH, LIBRARY_PATCH]), "gfx1 llvm=1 --no-patches", 1, &parts);
}

#[test]
fn a_fork_takes_its_originals_place() {
    let mut files = small_files();
    let fork = "manifests/components/fork.toml";
    files.insert(fork.to_owned(), files[LLVM].clone());
    edit(&mut files, fork, "capabilities = { fast = 'fast math' }", "replaces = 'llvm'");
    check(&files, "gfx1 fork=3", 0, &["fork  3.0.0\n  gemm  1.0.0\npatches"]);
    check(&files, "gfx1 fork=1", 1, &["needs fast math", "fork 2 is the first"]);
    check(&files, "gfx1 fork=3 llvm=3", 2, &["both llvm and fork are named"]);
}

#[test]
fn a_survey_names_the_capabilities_that_decide() {
    let catalog = load(&small_files());
    for (major, capabilities) in [(2, vec!["fast", "gfx1"]), (1, vec!["fast"])] {
        let survey = catalog.survey(&request(&catalog, &format!("gfx1 llvm={major}"))).unwrap();
        let expected = Premise {
            component: "llvm".to_owned(),
            version: Version::new(major, 0, 0),
            is_patched: false,
            capabilities: capabilities.into_iter().map(str::to_owned).collect(),
        };
        assert_eq!(survey.premises, [expected]);
    }
}

#[test]
fn a_build_takes_its_compiler_from_another_stack_only_for_with() {
    let catalog = load(&with_newer_stack());
    assert!(catalog.supply(&request(&catalog, "gfx1 llvm=2")).unwrap().other_stacks.is_empty());
    assert!(catalog.supply(&request(&catalog, "gfx2")).is_err());
    let supplied = catalog.supply(&request(&catalog, "gfx2 llvm=3")).unwrap();
    assert_eq!(supplied.stack.name, "old");
    assert_eq!(supplied.other_stacks["llvm"].name, "newer");
}

#[test]
fn a_build_refuses_a_working_set_that_no_stack_has() {
    let catalog = load(&small_files());
    let error = catalog.supply(&request(&catalog, "gfx1 llvm=3")).unwrap_err();
    assert_eq!(error.headline(), "no stack supplies this set");
    assert_eq!(error.reasons(), ["it has llvm 3.0.0; the stacks have 2.0.0 in old"]);
}

#[test]
fn many_patches_for_each_of_several_components_are_weighed() {
    let mut files = super::project_files();
    for component in ["llvm", "device-libs", "rocblas", "hip"] {
        for number in 0..8 {
            let header = patch("Versions: =21 || =7.0 || =6.4\nProvides: gfx1170");
            files.retain(|path, _| !path.contains("device-libs/gentoo"));
            files.insert(format!("patches/{component}/extra-{number}.patch"), header);
        }
    }
    check(&files, "gfx1170 cmake=3", 0, &["patch llvm/extra-", "patch device-libs/extra-"]);
}
