//! What rocsmith says of a library's tuning is what AMD's logic files show.

use std::collections::BTreeSet;
use std::fs;

use rocsmith_catalog::Request;
use rocsmith_formats::tensile::{Library, LibraryFile};
use serde_json::{Value, json};

use crate::support::{ROOT, Workspace, gfx1100};

const RECORD: &str = "crates/build/src/gemm/survey/record.tsv";
const LOGIC: &str = "library/src/blas3/Tensile/Logic/asm_full";
/// One row of speed zero on RDNA 3, so it takes few kernels.
const SGEMM: &str = "Cijk_Ailk_Bljk_SB";

/// The basis of the general table, and the GPU that was measured, as `logic show` has them.
fn shown(work: &Workspace, problem_type: &str, flags: &str) -> Value {
    let line = format!("logic show --tuning amd --types {problem_type} --json {flags}");
    let answer = work.run(&line).succeeds(&[]).json();
    let mut files = answer["files"].as_array().unwrap().iter();
    let is_general = |file: &&Value| {
        let variant = &file["variant"];
        variant["compute_units"].is_null() && variant["apu"].is_null() && variant["exact"] == false
    };
    let file = files.find(|file| !file["processor"].is_null() && is_general(file)).unwrap();
    json!([file["basis"], file["measured_on"]])
}

#[test]
fn the_record_is_what_the_locked_sources_show() {
    let records = ["trixie", "forky", "experimental"].map(|name| {
        let mut request = Request::new(vec![gfx1100()]);
        request.stack = Some(name.to_owned());
        crate::support::Fixture::new(&request).tuning_record().unwrap()
    });
    let expected = String::from_iter(BTreeSet::from(records));
    let fresh = concat!(env!("CARGO_TARGET_TMPDIR"), "/record.tsv");
    fs::create_dir_all(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::write(fresh, &expected).unwrap();
    let recorded = fs::read_to_string(format!("{ROOT}/{RECORD}")).unwrap();
    assert!(recorded == expected, "{RECORD} is stale; copy {fresh} over it");
}

#[test]
fn copies_and_placeholders_are_found_in_amds_files() {
    let work = Workspace::new();
    for (flags, types, expected) in [
        ("gfx1030", "SB", json!(["measured", "gfx1030"])),
        ("gfx1100", "SB", json!(["copied", "gfx1030"])),
        ("gfx1100 --stack trixie", "SB", json!(["placeholder", null])),
        ("gfx1100", "HHS_BH", json!(["measured", "gfx1100"])),
        ("gfx1101", "SB", json!(["placeholder", null])),
        ("gfx1103", "SB", json!(["placeholder", null])),
        ("gfx1103", "HHS_BH", json!(["borrowed", "gfx1102"])),
        ("gfx1151", "HHS_BH", json!(["copied", "gfx1102"])),
        ("gfx1201", "SB", json!(["borrowed", "gfx1030"])),
        ("gfx908", "HB", json!(["placeholder", null])),
        ("gfx942", "I8II_BH", json!(["copied", "gfx940"])),
    ] {
        let found = shown(&work, &format!("Cijk_Ailk_Bljk_{types}"), &format!("--target {flags}"));
        assert_eq!(found, expected, "{flags} {types}");
    }
    let listed = work.run("targets gfx1103 --json").succeeds(&[]).json();
    assert_eq!(
        listed["targets"][0]["tuning"]["amd_types"]["HB"],
        json!([{ "basis": "borrowed", "measured_on": "gfx1102", "problem_types": 8 }])
    );
}

#[test]
fn a_users_source_is_judged_by_its_own_files() {
    let work = Workspace::new();
    let folders = ["hip", "navi32", "navi33"].map(|folder| format!("{LOGIC}/{folder}"));
    work.unpack("forky", "rocblas", &folders.each_ref().map(String::as_str), "rocblas");
    let [earlier, later] = ["navi32", "navi33"]
        .map(|folder| format!("rocblas/{LOGIC}/{folder}/{folder}_{SGEMM}.yaml"));
    let builds = |tuning: &str| {
        work.run(&format!(
            "build --target gfx1102 --types {SGEMM} --source rocblas=rocblas --run none"
        ))
        .succeeds(&[&format!("tuning     {tuning} in 1 of 1")]);
    };

    work.edit(&later, "- [0, 0]\n", "- [0, 12.5]\n");
    builds("measured on gfx1102");
    work.write(&earlier, work.read(&later).replace("gfx1102", "gfx1101"));
    builds("copied from gfx1101");
    work.write(&earlier, "- cut short");
    builds("of unknown origin");
}

#[test]
fn the_report_verify_and_the_package_agree() {
    let work = Workspace::new();
    let flags = format!("--target gfx1101 --types {SGEMM} --run none");
    let says = "a placeholder in 1 of 1 problem types";
    work.run(&format!("build {flags}")).succeeds(&[&format!("tuning     {says}")]);
    let report: Value = work.read("dist/gfx1101/report.json").parse().unwrap();
    assert_eq!(report["tuning"]["basis"][SGEMM], "placeholder");
    assert_eq!(report["tuning"]["problem_types"][SGEMM], "amd");

    let verify = format!("verify dist --types {SGEMM}");
    work.run(&verify).succeeds(&["gfx1101  placeholder", says]);
    work.run(&format!("build {flags} --kernels distro --from dist --out cut")).succeeds(&[says]);
    work.run(&format!("package {flags} --format tar.zst --out packages")).succeeds(&[says]);
    let (_, sbom) =
        work.files("packages").into_iter().find(|(name, _)| name.ends_with(".spdx.json")).unwrap();
    assert!(String::from_utf8(sbom).unwrap().replace("\\n", " ").contains(says));
}

#[test]
fn verify_finds_a_copy_among_the_gpus_of_one_library_and_claims_no_more() {
    let work = Workspace::new();
    work.run(&format!("build --target gfx1101,gfx1102 --types {SGEMM} --run none")).succeeds(&[]);
    for (path, mut bytes) in work.files("dist") {
        let Some((_, name)) = path.split_once("/library/") else { continue };
        if name.contains("_Type_") && name.ends_with(".dat") && !name.contains("fallback") {
            let mut file = LibraryFile::parse(name, &bytes).unwrap();
            let Library::Matching { table, .. } = file.library.branches_mut().remove(0) else {
                panic!("{name} has no size table");
            };
            table[0].key = vec![64, 64, 64];
            table[0].speed = 12.5;
            bytes = file.to_bytes();
        }
        work.write(&format!("merged/{name}"), bytes);
    }
    let answer = work.run(&format!("verify merged --types {SGEMM} --json")).succeeds(&[]).json();
    let [earlier, later] = [0, 1].map(|position| &answer["libraries"][0]["gpus"][position]);
    assert_eq!(earlier["tuning"][SGEMM], json!({ "basis": "unknown", "measured_on": null }));
    assert_eq!(later["tuning"][SGEMM], json!({ "basis": "copied", "measured_on": "gfx1101" }));
    assert_eq!(later["coverage"][SGEMM], "tuned");
}
