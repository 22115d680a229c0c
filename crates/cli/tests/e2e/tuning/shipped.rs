//! The files in `tuning/`, and the libraries that are built from them.

use std::collections::BTreeSet;

use rocsmith_build::can_build;
use rocsmith_formats::tensile::ProblemType;
use rocsmith_gemm::{ShippedTable, ShippedTuning};
use serde_json::Value;

use crate::support::{Workspace, context, data};

const SGEMM: &str = "Cijk_Ailk_Bljk_SB";
const HGEMM: &str = "Cijk_Ailk_Bljk_HHS_BH";

fn shipped(gpu: &str) -> ShippedTuning {
    ShippedTuning::parse(gpu, &data().files[&format!("tuning/{gpu}.toml")]).unwrap()
}

/// Whether tuning `problem` again, with further `flags`, gives what is shipped for `gpu`.
fn is_current(work: &Workspace, gpu: &str, problem: &str, flags: &str) -> bool {
    work.run(&format!("tune --target {gpu} --types {problem} --compact {flags}")).succeeds(&[]);
    let fresh =
        ShippedTuning::parse(gpu, work.read(&format!("tuned/{gpu}.toml")).as_bytes()).unwrap();
    let shipped = shipped(gpu);
    let table = &fresh.tables[0];
    let is_same = |other: &ShippedTable| {
        other.problem_types[0] == table.problem_types[0]
            && (&other.kernels, &other.rows, &other.compared_with)
                == (&table.kernels, &table.rows, &table.compared_with)
    };
    fresh.grids == shipped.grids && shipped.tables.iter().any(is_same)
}

/// A sample with each core, and with a table that AMD measured. Each is the first of its family, so
/// it starts from no other search.
#[test]
fn a_sample_is_what_the_templates_and_the_model_give_today() {
    for (gpu, problem) in
        [("gfx1103", SGEMM), ("gfx1100", HGEMM), ("gfx942", "Cijk_Ailk_Bljk_I8II_BH")]
    {
        assert!(
            is_current(&Workspace::new(), gpu, problem, ""),
            "tuning/{gpu}.toml is stale; see CONTRIBUTING.md"
        );
    }
}

#[test]
fn a_change_to_the_templates_outdates_it() {
    let work = Workspace::new().with_data();
    work.edit(
        "data/kernels/loop.hpp",
        "      a.stage();",
        "      __builtin_amdgcn_s_sleep(30);\n      a.stage();",
    );
    assert!(!is_current(&work, "gfx1103", "Cijk_Ailk_Bljk_ZB", "--data data"));
}

#[test]
fn every_gpu_with_a_library_has_a_table_that_fits_it_for_every_problem_type() {
    for processor in context().catalog().targets().processors().filter(|each| can_build(each)) {
        let name = &processor.name;
        let tuning = shipped(processor.tuning.tuned_as.as_ref().unwrap_or(name));
        let mut served = BTreeSet::new();
        for table in &tuning.tables {
            for &problem in &table.problem_types {
                assert!(served.insert(problem), "{name} has two tables for {problem}");
                for design in &table.kernels {
                    assert_eq!(
                        design.needs(problem, processor).err(),
                        None,
                        "{name}, {problem}: {design}"
                    );
                }
            }
        }
        assert_eq!(served, BTreeSet::from_iter(ProblemType::all()), "{name}");
    }
}

#[test]
fn the_report_verify_and_the_package_say_what_is_predicted() {
    let work = Workspace::new();
    let types = format!("--types {SGEMM},{HGEMM}");
    let flags = format!("--target gfx1100 {types} --tuning best --run none");
    let says = "measured on gfx1100 in 1, rocsmith's (predicted, not timed) in 1 of 2";
    work.run(&format!("build {flags}"))
        .succeeds(&[says, "sizes in AMD's tables get a kernel of rocsmith's"]);
    let report: Value = work.read("dist/gfx1100/report.json").parse().unwrap();
    assert_eq!(report["tuning"]["basis"][SGEMM], "predicted");
    assert_eq!(report["tuning"]["problem_types"][SGEMM], "rocsmith");
    work.run(&format!("verify dist {types}")).succeeds(&[says]);
    work.run(&format!("package {flags} --format tar.zst --out packages")).succeeds(&[says]);
    let package =
        work.files("packages").into_keys().find(|name| name.ends_with(".tar.zst")).unwrap();
    work.run(&format!("rebuild packages/{package}")).succeeds(&[]);
    work.run("targets gfx1100").succeeds(&["measured, predicted"]);
}

/// These have each loop and each core between them, and the oldest compiler and the newest.
#[test]
fn tuned_kernels_give_right_results_on_each_generation_and_stack() {
    for (target, stack, types) in [
        ("gfx803", "forky", "Cijk_Alik_Bljk_BBS_BH"),
        ("gfx906", "trixie", "Cijk_Alik_Bljk_HB"),
        ("gfx90a", "trixie", "Cijk_Ailk_Bjlk_HB"),
        ("gfx950", "forky", "Cijk_Alik_Bljk_I8II_BH"),
        ("gfx1031", "experimental", "Cijk_Ailk_Bjlk_I8II_BH"),
        ("gfx1101", "trixie", "Cijk_AlikC_Bljk_CB"),
        ("gfx1201", "experimental", "Cijk_Alik_Bljk_BSS_BH"),
    ] {
        Workspace::new()
            .run(&format!("build --target {target} --stack {stack} --types {types} --tuning best"))
            .succeeds(&["simulated  passed"]);
    }
}

#[test]
fn where_amd_has_a_placeholder_ours_is_predicted_twice_as_fast() {
    let speed = |tuning: &str| {
        let line = format!(
            "bench --target gfx1103 --device model --types {SGEMM} --size 3000x2500x2100 --json"
        );
        let answer =
            Workspace::new().run(&format!("{line} --tuning {tuning}")).succeeds(&[]).json();
        answer["cases"][0]["ours"]["gigaflops"].as_f64().unwrap()
    };
    assert!(speed("best") > 2.0 * speed("amd"));
}

#[test]
fn a_few_types_do_not_replace_a_file_with_more() {
    let work = Workspace::new();
    let whole = &data().files["tuning/gfx1103.toml"];
    work.write("tuned/gfx1103.toml", whole);
    work.run(&format!("tune --target gfx1103 --types {SGEMM} --compact"))
        .fails(2, &["which this run would not write", "--force"]);
    assert_eq!(work.read("tuned/gfx1103.toml").as_bytes(), &whole[..]);
}
