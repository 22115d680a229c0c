//! Generic targets, and target IDs of one processor.

use rocsmith_formats::code_object::{CodeObject, Feature};

use crate::rocblas_bench::assert_no_error;
use crate::support::{Files, Ran, Workspace};

const DGEMM: &str = "Cijk_Alik_Bjlk_DB";

fn library(work: &Workspace, folder: &str) -> Files {
    work.files(&format!("dist/{folder}/lib/rocblas/library"))
}

/// Stock `rocblas-bench` gets the right result on `target`, from the library in `folder`.
fn runs_gemm(work: &Workspace, target: &str, folder: &str) {
    let bench = "rocblas-bench -v 1 -i 1 -j 0 -r d -f gemm --transposeA T --transposeB T \
        -m 40 -n 30 -k 20 --initialization rand_int";
    let ran = work.run(&format!("exec --target {target} --library {folder} -- {bench}"));
    let ran = ran.succeeds(&["norm_error"]);
    assert_no_error(&ran.stdout);
}

#[test]
fn a_generic_target_is_compiled_once_and_serves_each_member() {
    let work = Workspace::new();
    let folder = "dist/gfx11-generic";
    let build = format!("build --target gfx11-generic --types {DGEMM} --json");
    let answer = work.run(&build).succeeds(&[]).json();
    let members = answer["reports"][0]["members"].as_object().unwrap();
    assert_eq!(members.len(), 8);
    let files = library(&work, "gfx11-generic");
    assert_eq!(files.keys().filter(|name| name.ends_with(".co")).count(), 1);
    for (member, verification) in members {
        assert_eq!(verification["simulated"]["status"], "passed");
        assert!(files.contains_key(&format!("TensileLibrary_lazy_{member}.dat")));
    }
    runs_gemm(&work, "gfx1103", folder);
    // It replaces its own output.
    work.run(&build).succeeds(&[]);

    let verify = format!("verify {folder} --types {DGEMM} --target gfx11-generic");
    work.run(&verify).succeeds(&["gfx1100: sound", "gfx1153: sound"]);
    let path = |name| format!("{folder}/lib/rocblas/library/{name}");
    std::fs::remove_file(work.path(&path("Kernels.so-000-gfx1152.hsaco"))).unwrap();
    work.run(&verify).fails(1, &["Kernels.so-000-gfx1152.hsaco"]);
    // Its code is no good to a processor that is not a member.
    work.write(&path("TensileLibrary_lazy_gfx1030.dat"), &files["TensileLibrary_lazy_gfx1100.dat"]);
    work.run(&verify.replace("target gfx11-generic", "target gfx1030")).fails(1, &["gfx1030"]);
}

#[test]
fn both_settings_of_xnack_share_their_kernels_and_a_folder() {
    let work = Workspace::new();
    let line = format!("build --target gfx90a:xnack+;gfx90a:xnack- --types {DGEMM} --sample 1");
    let answer = work.run(&format!("{line} --json")).succeeds(&[]).json();
    let left_out = answer["reports"][0]["tuning"]["left_out"].as_array().unwrap();
    let reason =
        |part| left_out.iter().find(|entry| entry["file"].as_str().unwrap().contains(part));
    assert!(reason("_dtree").unwrap()["reason"].as_str().unwrap().contains("experimental"));

    let mut merged = Files::new();
    for (setting, feature) in [("xnack+", Feature::On), ("xnack-", Feature::Off)] {
        let files = library(&work, &format!("gfx90a-{setting}"));
        let helpers = &files[&format!("Kernels.so-000-gfx90a-{setting}.hsaco")];
        assert_eq!(CodeObject::parse(helpers).unwrap().xnack, feature);
        for (name, bytes) in files {
            work.write(&format!("all/{name}"), &bytes);
            assert!(merged.insert(name, bytes.clone()).is_none_or(|other| other == bytes));
        }
    }
    assert_eq!(merged.len(), library(&work, "gfx90a-xnack+").len() + 1);
    work.run(&format!("verify all --target gfx90a --types {DGEMM}")).succeeds(&[]);
    runs_gemm(&work, "gfx90a:sramecc+:xnack-", "all");
    runs_gemm(&work, "gfx90a:xnack+", "all");
}

#[test]
fn targets_that_rocblas_cannot_tell_apart_are_refused_before_any_work() {
    for (targets, reason) in [
        ("gfx90a:sramecc+,gfx90a:sramecc-", "carry xnack, and not sramecc"),
        ("gfx11-generic,gfx906,gfx1103", "rocBLAS opens TensileLibrary_lazy_gfx1103.dat"),
    ] {
        let work = Workspace::without_toolchain();
        let mut command = work.command(&format!("build --offline --target {targets}"));
        Ran::of(command.env("ROCSMITH_CACHE", "cache")).fails(1, &["cannot tell", reason]);
    }
}
