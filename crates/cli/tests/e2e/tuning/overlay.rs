//! `--logic`, and the variants of a problem type.

use rocsmith_build::LibraryOptions;
use rocsmith_formats::tensile::{LibraryFile, ProblemType};
use rocsmith_gemm::LibraryPlan;

use super::{DGEMM, launched, logic};
use crate::support::{LIBRARY, Workspace, context, differences, gfx1100, stack};

const TYPE: &str = "Cijk_Alik_Bjlk_I8II_BH";
const TABLE: &str = "TensileLibrary_Type_I8I_HPA_Contraction_l_Alik_Bjlk_Cijk_Dijk_gfx1100.dat";
const FILE: &str = "logic/mine.yaml";

/// Has a copy of AMD's file for [`TYPE`] at [`FILE`].
fn workspace() -> Workspace {
    let work = Workspace::new();
    let files = stack().logic_files(&gfx1100()).unwrap();
    let name = format!("navi31/navi31_{TYPE}.yaml");
    work.write(FILE, files.read(stack().engine().store(), &name).unwrap());
    work
}

#[test]
fn a_changed_row_changes_its_table_and_compiles_no_kernel() {
    let work = workspace();
    work.build(TYPE, "--run none").succeeds(&[]);
    let before = work.files(LIBRARY);
    work.build(TYPE, "--run none --logic logic").succeeds(&["yours in 1 of 1"]);
    assert_eq!(differences(&before, &work.files(LIBRARY)), [""; 0]);

    // The first row's M gets a digit in front.
    work.edit(FILE, "\n- - - [", "\n- - - [9");
    work.build(TYPE, &format!("--logic {FILE}")).succeeds(&["; 0 kernels compiled"]);
    let after = work.files(LIBRARY);
    assert_eq!(differences(&before, &after), [TABLE]);
    let [old, new] = [before, after].map(|files| LibraryFile::parse(TABLE, &files[TABLE]).unwrap());
    let is_new = |row: &_| old.library.table_rows().all(|other| other != row);
    let changed: Vec<_> = new.library.table_rows().filter(|row| is_new(row)).collect();
    assert!(matches!(changed[..], [row] if row.key[0].to_string().starts_with('9')), "{changed:?}");
}

#[test]
fn a_file_that_cannot_be_used_is_refused_with_its_line() {
    for (from, to, parts) in [
        ("- gfx1100", "- gfx1101", ["mine.yaml for gfx1100", "tuned for gfx1101"]),
        (" MacroTile0: ", " MacroTile0: 1", ["mine.yaml:", "but the threads cover"]),
        (" DepthU: ", " DepthU: x", ["cannot read the logic file", "mine.yaml:"]),
    ] {
        let work = workspace();
        work.edit(FILE, from, to);
        work.build(TYPE, "--logic logic").fails(2, &parts);
    }
    let work = workspace();
    work.write("logic/a.yaml", "- [");
    work.write("logic/z/b.yaml", "text");
    work.build(TYPE, "--logic logic").fails(2, &["2 logic files", "a.yaml", "b.yaml"]);
    Workspace::new().build(TYPE, "--logic .").fails(2, &["has no `.yaml` file"]);
}

#[test]
fn two_files_of_one_kind_are_both_used_with_a_warning() {
    let work = Workspace::new();
    work.write("logic/a.yaml", logic("gfx1100", &[([10; 3], 8)], ""));
    work.write("logic/b.yaml", logic("gfx1100", &[([90; 3], 16)], ""));
    work.build(DGEMM, "--logic logic").succeeds(&["a.yaml and b.yaml share one table"]);
    assert!(launched(&work, "-f gemm -m 11 -n 11 -k 11").contains("_MT8x8x"));
    assert!(launched(&work, "-f gemm -m 80 -n 80 -k 80").contains("_MT16x16x"));
}

#[test]
fn stock_rocblas_and_show_pick_the_most_specific_variant_from_nested_folders() {
    let work = Workspace::new();
    let gpu = |more| format!("{{Architecture: gfx1100, {more}}}");
    let far = [900; 3];
    let exact = "- null\n- DeviceEfficiency\n- null\n- Equality\n";
    for (name, gpu, size, side, last) in [
        ("general", "gfx1100".to_owned(), far, 8, ""),
        // The simulated GPU is no APU, and reports 48 workgroup processors.
        ("a/other", gpu("CUCount: 50"), far, 16, ""),
        ("a/apu", gpu("CUCount: 48, IsAPU: 1"), far, 16, ""),
        ("a/b/exact", gpu("CUCount: 48, IsAPU: 0"), [40, 30, 20], 24, exact),
        ("a/b/cu", "gfx1100".to_owned(), far, 32, "- null\n- CUEfficiency\n"),
    ] {
        work.write(&format!("logic/{name}.yaml"), logic(&gpu, &[(size, side)], last));
    }
    let variants = "48 CUs, not an APU, exact sizes (yours); 50 CUs (yours); CU efficiency (yours)";
    work.build(DGEMM, "--logic logic").succeeds(&["yours in 1 of 1", variants]);
    for (k, tile) in [(20, "_MT24x24x"), (21, "_MT8x8x")] {
        let kernel = launched(&work, &format!("-f gemm -m 40 -n 30 -k {k}"));
        assert!(kernel.contains(tile), "{kernel}");
        let line = format!("logic show logic --size 40x30x{k} --json");
        assert_eq!(work.run(&line).succeeds(&[]).json()["choices"][0]["kernel"], kernel);
    }
    assert!(launched(&work, "-f gemm_ex --flags 2 -m 40 -n 30 -k 21").contains("_MT32x32x"));
}

#[test]
fn all_of_cdnas_logic_is_read_and_each_variant_keeps_its_rows() {
    for (name, variant) in [
        ("gfx908", "CU efficiency"),
        ("gfx90a", "104 CUs, fp16_alt_impl_rnz"),
        ("gfx942", "80 CUs, not an APU, exact sizes"),
    ] {
        let target = context().catalog().targets().parse_one(name).unwrap();
        let files = stack()
            .logic(
                &target,
                &LibraryOptions {
                    tables: rocsmith_build::Tables::Amd,
                    ..LibraryOptions::default()
                },
            )
            .unwrap();
        let usual = ProblemType::all();
        let wanted = [stack().loader().cdna3_problem_types(&usual), usual].concat();
        let plan = LibraryPlan::new(&target, &files, &wanted).unwrap();
        assert!(plan.coverage().iter().any(|file| file.variant == variant), "{name}");
        let stood_in = plan.coverage().iter().flat_map(|file| &file.replaced_custom_kernels);
        assert_eq!(stood_in.count(), if name == "gfx90a" { 2 } else { 0 });
        let tables = plan.tables();
        let rows: usize = tables.values().map(|file| file.library.table_rows().count()).sum();
        assert_eq!(rows, files.iter().map(|file| file.logic.sizes.len()).sum::<usize>());
        let mut indexes =
            tables.values().flat_map(|file| &file.solutions).map(|solution| solution.index >> 20);
        assert!(indexes.all(|range| range == u32::from(target.processor().elf_machine)));
    }
}
