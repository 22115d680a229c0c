//! hipBLASLt's folder: Debian's, and copies of it that are broken in one way each.

use std::fs;
use std::path::PathBuf;

use rmpv::Value;

use super::doctor::{doctor, ids, with_gpus};
use super::{finds, prefix, says, verify};
use crate::support::{Ran, Workspace, stack_named};

const FOLDER: &str = "usr/lib64/hipblaslt/library";
const ENTRY: &str = "TensileLibrary_lazy_gfx1102.dat";
const MAPPING: &str = "TensileLiteLibrary_lazy_Mapping.dat";
const HELPERS: &str = "Kernels.so-000-gfx1102.hsaco";
const STEM: &str =
    "TensileLibrary_HH_HH_HA_Bias_SAV_UA_Type_HH_HPA_Contraction_l_Ailk_Bljk_Cijk_Dijk_gfx1102";

fn debians_folder() -> PathBuf {
    let stack = stack_named("experimental", "gfx1102");
    let root = stack.engine().sysroot_folder(&stack.sysroot("hipblaslt-tests").unwrap()).unwrap();
    let pattern = |entry: fs::DirEntry| entry.path().join("hipblaslt/library");
    let mut folders = fs::read_dir(root.join("usr/lib")).unwrap().flatten().map(pattern);
    folders.find(|folder| folder.exists()).unwrap()
}

/// Adds Debian's files for gfx1102 to the prefix `usr`.
fn with_hipblaslt(work: Workspace) -> Workspace {
    for entry in fs::read_dir(debians_folder()).unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        if name.contains("gfx1102") || !name.contains("gfx") {
            work.write(&format!("{FOLDER}/{name}"), fs::read(entry.path()).unwrap());
        }
    }
    work
}

fn field<'a>(map: &'a mut Value, name: &str) -> &'a mut Value {
    let Value::Map(pairs) = map else { panic!("{name} is not in a map") };
    &mut pairs.iter_mut().find(|(key, _)| key.as_str() == Some(name)).unwrap().1
}

/// The table of `STEM`, with `change` made to each of its solutions.
fn with_solutions(work: &Workspace, change: impl Fn(&mut Value)) -> Vec<u8> {
    let bytes = fs::read(work.path(&format!("{FOLDER}/{STEM}.dat"))).unwrap();
    let mut table = rmpv::decode::read_value(&mut &bytes[..]).unwrap();
    let Value::Array(solutions) = field(&mut table, "solutions") else { panic!("no solutions") };
    solutions.iter_mut().for_each(change);
    let mut changed = Vec::new();
    rmpv::encode::write_value(&mut changed, &table).unwrap();
    changed
}

/// Calls `check` while the file `name` has `bytes`, or is gone.
fn while_changed(work: &Workspace, name: &str, bytes: Option<Vec<u8>>, check: impl FnOnce()) {
    let name = format!("{FOLDER}/{name}");
    let whole = fs::read(work.path(&name)).unwrap();
    fs::remove_file(work.path(&name)).unwrap();
    bytes.into_iter().for_each(|bytes| work.write(&name, bytes));
    check();
    work.write(&name, whole);
}

#[test]
fn debians_is_sound_and_its_kernels_agree_with_the_cpu() {
    let work = Workspace::new();
    // Those for gfx908 have gradients and grouped GEMM, and those for gfx1102 an auxiliary output.
    let mut command = work.command("verify --target gfx908,gfx1102 --run sim --sample 1 --json");
    let answer = Ran::of(command.arg(debians_folder())).succeeds(&[]).json();
    let library = &answer["hipblaslt"][0];
    assert_eq!(library["skipped"], serde_json::json!([]));
    for gpu in [0, 1] {
        let simulated = &library["gpus"][gpu]["verification"]["simulated"];
        assert!(simulated["kernels_run"].as_u64().unwrap() > 30, "{simulated}");
    }
}

#[test]
fn each_way_of_breaking_it_is_a_finding() {
    let work = with_hipblaslt(Workspace::new());
    verify(&work, "usr").succeeds(&["hipBLASLt", "gfx1102: sound"]);
    says(&finds(&work, "usr --target gfx1100", "not-served"), &["GPU_TARGETS"]);
    finds(&work, "usr --with hip=5.7", "code-object-too-new");

    let [table, code] = ["dat", "co"].map(|extension| format!("{STEM}.{extension}"));
    let set = |path: &[&str], value: Value| {
        Some(with_solutions(&work, |solution| {
            *path.iter().fold(solution, |map, name| field(map, name)) = value.clone();
        }))
    };
    let sides = |sides: [u32; 3]| Value::Array(sides.map(Value::from).to_vec());
    let other_gpus = debians_folder().join(code.replace("gfx1102", "gfx1100"));
    let one_file = rmp_serde::to_vec(&std::collections::BTreeMap::from([(0, STEM)])).unwrap();
    for (name, bytes, id) in [
        (&*table, None, "missing-file"),
        (&code, None, "missing-file"),
        (HELPERS, None, "missing-file"),
        ("extop_gfx1102.co", None, "missing-file"),
        ("hipblasltTransform.hsaco", Some(b"text".to_vec()), "unreadable-code-object"),
        ("hipblasltExtOpLibrary.dat", Some(vec![0x80]), "missing-kernel"),
        (ENTRY, Some(vec![0x82, 0xa9]), "unreadable-table"),
        (MAPPING, Some(one_file), "duplicate-index"),
        (&code, Some(fs::read(other_gpus).unwrap()), "unreadable-code-object"),
        (&table, set(&["kernelName"], "Cijk_absent".into()), "missing-kernel"),
        (&table, set(&["sizeMapping", "macroTile"], sides([0, 16, 1])), "impossible-solution"),
        (&table, set(&["sizeMapping", "workGroup"], sides([64, 64, 1])), "workgroup-too-large"),
    ] {
        while_changed(&work, name, bytes, || drop(finds(&work, "usr", id)));
    }
    while_changed(&work, &table, set(&["index"], 0.into()), || {
        verify(&work, "usr").fails(1, &["[duplicate-index]", "[dangling-row]"]);
    });
    // Too few workgroups are launched for a tile that is said to be larger than it is.
    while_changed(&work, &table, set(&["sizeMapping", "macroTile"], sides([300, 300, 1])), || {
        says(&finds(&work, "usr --run sim --sample 1", "failed-run"), &[STEM, "should be"]);
    });
}

#[test]
fn another_release_is_skipped_by_name_and_never_passed() {
    let work = with_hipblaslt(Workspace::new());
    work.write("usr/lib64/libhipblaslt.so.0.10", "");
    verify(&work, "usr").fails(1, &["nothing was checked", "libhipblaslt.so.0.10"]);
    with_gpus(&work, &[110002]);
    assert!(ids(&doctor(&work, &[])).contains(&"unchecked-hipblaslt"));
}

#[test]
fn inspect_and_doctor_read_it_too() {
    let work = with_hipblaslt(prefix("gfx1100,gfx1102", ""));
    work.run(&format!("inspect {FOLDER}/{STEM}.dat")).succeeds(&["of hipBLASLt", "Cijk_Ailk_Bljk"]);
    with_gpus(&work, &[110002, 110000]);
    let answer = doctor(&work, &[]);
    assert_eq!(ids(&answer), ["not-served"]);
    assert_eq!(answer["problems"][0]["fault"], false);
    says(&answer["gpus"][0]["hipblaslt"], &[FOLDER]);
    assert!(answer["gpus"][1]["hipblaslt"].is_null());
    assert_eq!(answer["gpus"][0]["gemm"], "rocblas");

    // The variable's folder takes the place of the GPU's files, and of no others.
    with_gpus(&work, &[110002, 110002]);
    for (name, bytes) in
        work.files(FOLDER).iter().filter(|(name, _)| !name.starts_with("hipblaslt"))
    {
        work.write(&format!("mine/{name}"), bytes);
    }
    fs::remove_file(work.path(FOLDER).join(HELPERS)).unwrap();
    assert!(ids(&doctor(&work, &[])).contains(&"missing-file"));
    assert_eq!(ids(&doctor(&work, &[("HIPBLASLT_TENSILE_LIBPATH", "/mine")])), [""; 0]);
    let misnamed = doctor(&work, &[("HIPBLASLT_TENSILE_LIBPATH", "/dev")]);
    assert!(ids(&misnamed).contains(&"bad-library-path"));
}
