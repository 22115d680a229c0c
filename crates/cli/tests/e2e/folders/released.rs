//! Outputs of the first release, which have a report and no record.
//!
//! The reports are as that release wrote them. Each file of the library holds only its own name,
//! and `library.sha256` in its report is that of these stand-ins.

use std::os::unix::fs::symlink;

use super::{OTHER_KERNEL, build_library, build_line, has, recipe, remove};
use crate::note::{NOTE, note};
use crate::support::{LIBRARY, ONE_KERNEL, Workspace};

const LIBRARY_FILES: [&str; 4] = [
    "Kernels.so-000-gfx1100.hsaco",
    "TensileLibrary_Type_ZZ_Contraction_l_Ailk_Bljk_Cijk_Dijk_fallback_gfx1100.co",
    "TensileLibrary_Type_ZZ_Contraction_l_Ailk_Bljk_Cijk_Dijk_fallback_gfx1100.dat",
    "TensileLibrary_lazy_gfx1100.dat",
];

fn with_library() -> Workspace {
    let work = Workspace::new();
    for name in LIBRARY_FILES {
        work.write(&format!("{LIBRARY}/{name}"), name);
    }
    work.write("dist/gfx1100/licenses/gemm/rocsmith/LICENSE-MIT", "an earlier text");
    work.write("dist/gfx1100/report.json", include_str!("released/gemm.json"));
    work
}

/// What the recipe `name` installed in `folder`.
fn write_recipes_files(work: &Workspace, folder: &str, name: &str) {
    use std::os::unix::fs::PermissionsExt;
    work.write(&format!("{folder}/share/{name}"), "hello\n");
    let program = format!("{folder}/bin/old");
    work.write(&program, "old\n");
    std::fs::set_permissions(work.path(&program), PermissionsExt::from_mode(0o755)).unwrap();
    symlink("old", work.path(&format!("{folder}/bin/link"))).unwrap();
}

#[test]
fn a_library_is_replaced_and_the_users_files_beside_it_stay() {
    let work = with_library();
    let mine = format!("{LIBRARY}/my_tuning_gfx1100.yaml");
    work.write(&mine, "mine");
    build_library(&work, OTHER_KERNEL, "").fails(2, &["a fuller gemm"]);
    build_library(&work, ONE_KERNEL, "--loading single-file").succeeds(&[]);
    let names = Vec::from_iter(work.files(LIBRARY).into_keys());
    assert!(!names.iter().any(|name| name.contains("lazy")), "{names:?}");
    assert_eq!(work.read(&mine), "mine");
}

#[test]
fn a_library_that_differs_from_its_report_is_neither_replaced_nor_installed() {
    let work = with_library();
    work.write(&format!("{LIBRARY}/{}", LIBRARY_FILES[1]), "patched");
    let before = work.files("dist");
    build_library(&work, ONE_KERNEL, "").fails(2, &["would replace", "differs from its report"]);
    work.run("install --destdir staged").fails(1, &["is damaged"]);
    assert!(work.files("dist") == before);
    remove(&work, "dist/gfx1100/lib");
    build_library(&work, ONE_KERNEL, "").succeeds(&[]);
}

#[test]
fn a_library_that_matches_its_report_must_still_verify_to_be_installed() {
    let work = with_library();
    work.run("install --destdir staged").fails(1, &["does not verify"]);
    assert!(!has(&work, "staged"));
}

#[test]
fn a_recipe_is_replaced_after_another_build_has_added_to_its_prefix() {
    let work = with_library();
    write_recipes_files(&work, "dist/gfx1100", "low");
    work.write("dist/gfx1100/reports/low.json", include_str!("released/low.json"));
    build_library(&work, ONE_KERNEL, "--stack trixie").fails(2, &["forky's low"]);
    build_library(&work, ONE_KERNEL, "").succeeds(&[]);
    assert!(has(&work, "dist/gfx1100/bin/link"));
    recipe(&work, "low", "echo hello again >prefix/share/low");
    work.run(&build_line("low", "")).succeeds(&[]);
    assert_eq!(work.read("dist/gfx1100/share/low"), "hello again\n");
    assert!(!has(&work, "dist/gfx1100/bin"));
}

#[test]
fn a_program_for_the_host_is_installed_and_replaced() {
    let work = Workspace::new();
    write_recipes_files(&work, "dist/note", "note");
    work.write("dist/note/report.json", include_str!("released/note.json"));
    work.write("dist/note/bin/mine", "mine");
    work.run("install --destdir staged").succeeds(&["note: 3 files"]);
    note(&work, "", "echo hello again >prefix/share/note");
    work.run(&format!("build {NOTE}")).succeeds(&[]);
    assert_eq!(Vec::from_iter(work.files("dist/note/bin").into_keys()), ["mine"]);
}
