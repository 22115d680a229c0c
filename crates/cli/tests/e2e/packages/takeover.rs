//! No package, and no `install`, hides a GEMM that rocBLAS served without it.

use rocsmith_build::{Gaps, LIBRARY};
use rocsmith_engine::Tree;
use rocsmith_formats::tensile::ProblemType;
use rocsmith_gemm::{LibraryPlan, read_logic};
use serde_json::{Value, json};

use super::package;
use crate::support::{ONE_KERNEL, Workspace, context, gfx1100, stack};

#[test]
fn stock_rocblas_keeps_its_own_kernels_beside_a_library_of_fewer_types() {
    let work = Workspace::new();
    let build = |flags: &str| work.run(&format!("build --target gfx1010 --run none {flags}"));
    build("--kernels distro --out system").succeeds(&[]);
    build(&format!("--types {ONE_KERNEL}")).succeeds(&[]);
    let folder = format!("system/gfx1010/{LIBRARY}");
    let ours = format!("{folder}/on-request-gfx1010");
    work.run(&format!("install --destdir . --library-dir /{folder}"))
        .succeeds(&[&ours, "ROCBLAS_TENSILE_LIBPATH"]);

    let launched = |library: &str, precision: &str| {
        work.run(&format!(
            "exec --target gfx1010 --layer rocblas --library {library} --trace launches -- \
             rocblas-bench -f gemm -r {precision} -m 9 -n 9 -k 9 -i 1 -j 0"
        ))
        .succeeds(&[]);
        work.read("launches")
    };
    assert!(launched(&folder, "f32_r").contains("Cijk_Ailk_Bljk_SB"));
    assert!(launched(&ours, "f64_c").contains("_rocsmith"));
}

#[test]
fn a_package_with_gaps_takes_over_only_where_the_system_is_known_to_have_nothing() {
    let work = Workspace::new();
    let loaded_on_request = |flags: &str| -> Value {
        let answer = package(&work, &format!("{flags} --run none --json")).succeeds(&[]).json();
        let mut packages = answer["packages"].as_array().unwrap().iter();
        packages.find(|package| !package["tuning"].is_null()).unwrap()["on_request"].clone()
    };
    let debians = "/usr/lib/x86_64-linux-gnu/rocblas/4.4.1/library";
    for (flags, expected) in [
        ("deb --target gfx1100", json!(format!("{debians}/on-request-gfx1100"))),
        ("deb --target gfx11-generic", json!(format!("{debians}/on-request-gfx11-generic"))),
        ("deb --target gfx1103", Value::Null),
        ("rpm --target gfx1103", json!("/usr/lib64/rocblas/library/on-request-gfx1103")),
        ("conda --target gfx1103", json!("$CONDA_PREFIX/lib/rocblas/library/on-request-gfx1103")),
        ("tar.zst --target gfx1100", Value::Null),
    ] {
        assert_eq!(loaded_on_request(&format!("--format {flags}")), expected, "{flags}");
    }
}

#[test]
fn a_folder_that_the_system_has_for_the_gpu_stays_as_it_is() {
    let work = Workspace::new();
    work.run("build --target gfx1010 --run none --kernels distro").succeeds(&[]);
    let install = |root: &str| {
        let line = format!("install --destdir {root} --prefix /usr --libdir lib --json");
        work.run(&line).succeeds(&[]).json()["installed"][0]["variable"].clone()
    };
    for (root, folder) in [("plain", "gfx1010"), ("xnack", "gfx1010-xnack-")] {
        let theirs = format!("{root}/usr/{LIBRARY}/{folder}/TensileLibrary_lazy_gfx1010.dat");
        work.write(&theirs, "AMD's");
        assert_eq!([install(root), install(root)], ["ROCBLAS_TENSILE_LIBPATH"; 2]);
        assert_eq!(work.read(&theirs), "AMD's");
    }
    assert_eq!([install("empty"), install("empty")], [Value::Null, Value::Null]);
}

/// The tables alone show a gap, so no kernel is compiled.
#[test]
fn a_library_of_the_usual_types_has_a_gap_where_rocblas_asks_for_xf32_too() {
    let catalog = context().catalog();
    let engine = stack().engine();
    let fallbacks = stack().logic_files(&gfx1100()).unwrap().subtree("hip");
    let logic = read_logic(engine, &fallbacks).unwrap();
    let manifest = catalog.stack(Some("experimental")).unwrap();
    for (name, expected) in [
        ("gfx90a", None),
        ("gfx1201", None),
        ("gfx942", Some("4 of the 104 problem types")),
        ("gfx950", None),
    ] {
        let target = catalog.targets().parse_one(name).unwrap();
        let mut prefix = Tree::new();
        for (name, table) in
            LibraryPlan::new(&target, &logic, &ProblemType::all()).unwrap().tables()
        {
            prefix
                .insert_bytes(engine.store(), format!("{LIBRARY}/{name}"), &table.to_bytes())
                .unwrap();
        }
        let gaps = Gaps::of(engine.store(), catalog, manifest, &target, &prefix).unwrap();
        assert_eq!(gaps.map(|gaps| gaps.to_string()).as_deref(), expected, "{name}");
    }
}
