//! Fitting solutions to processors.

use rocsmith_catalog::{Catalog, Files};
use rocsmith_formats::tensile::{Logic, ProblemType, Scope};

use super::Kernel;
use crate::helper::Helper;
use crate::tier::Tier;

/// The kernel for a solution in f16 with f32 sums, on `processor`.
fn kernel(processor: &str, solution: &str) -> Kernel {
    kernel_in(Tier::Tuned, processor, solution)
}

fn kernel_in(tier: Tier, processor: &str, solution: &str) -> Kernel {
    let manifest = include_bytes!("../../../../manifests/targets.toml");
    let files = Files::from([("manifests/targets.toml".into(), manifest.into())]);
    let catalog = Catalog::load(&files).unwrap();
    let text = format!(
        "- {{MinimumRequiredVersion: 4.35.0}}\n- sample\n- {processor}\n- []
- {{DataType: 4, DestDataType: 4, ComputeDataType: 0, HighPrecisionAccumulate: true,
   IndexAssignmentsA: [0, 3, 2], IndexAssignmentsB: [3, 1, 2]}}
- [{{ThreadTile: [8, 8], {solution}}}]\n- [2, 3, 0, 1]\n- []\n- null\n"
    );
    let logic = Logic::parse("x.yaml", text.as_bytes()).unwrap();
    let processor = catalog.targets().processor(processor).unwrap();
    Kernel::new(logic.problem, tier, &logic.tunings[0], processor).unwrap()
}

fn mfma(tile: [u32; 3], instruction: [u32; 4], blocks: [u32; 2], more: &str) -> String {
    let [m, n, depth] = tile;
    format!(
        "MacroTile0: {m}, MacroTile1: {n}, DepthU: {depth}, WorkGroup: [64, 4, 1], \
         MatrixInstruction: {instruction:?}, MIWaveGroup: [4, 1], MIWaveTile: {blocks:?}{more}"
    )
}

#[test]
fn solutions_are_fitted_to_the_processor() {
    let usual = |more| mfma([192, 64, 32], [16, 16, 16, 1], [3, 4], more);
    let deep = "MacroTile0: 64, MacroTile1: 64, DepthU: 256, WorkGroup: [8, 8, 1]";
    for (processor, solution, part) in [
        ("gfx90a", usual(""), "_MT192x64x32_MI16x16x16x1_MIWG4_1_LP0_"),
        ("gfx90a", usual(", LdsNumElements: 32768"), "_MT192x64x32_MI16x16x16x1_MIWG4_1_LP32_"),
        // AMD's kernel has only B in LDS.
        (
            "gfx90a",
            mfma([256, 64, 32], [16, 16, 16, 1], [4, 4], ", LdsNumElements: 2048"),
            "_MT256x64x16_",
        ),
        ("gfx950", usual(""), "_MT192x64x32_MI16x16x32x1_"),
        ("gfx90a", mfma([256, 4, 8], [4, 4, 4, 16], [1, 1], ""), "_MT256x16x16_MI16x16x16x1_"),
        // The next tiles alone would take 256 registers.
        ("gfx1030", deep.into(), "_MT64x64x128_"),
    ] {
        let name = kernel(processor, &solution).name();
        assert!(name.contains(part), "{name} for {solution}");
    }
}

#[test]
fn widths_of_a_band_share_code_and_a_split_k_brings_its_helpers() {
    let with = |more| kernel("gfx90a", &mfma([64, 16, 16], [16, 16, 16, 1], [1, 1], more));
    let [plain, four, eight] = ["", ", WorkGroupMapping: 4", ", WorkGroupMapping: 8"].map(with);
    assert!(four.code() == eight.code() && four.code() != plain.code());
    assert_eq!(
        [plain, four, eight].map(|kernel| kernel.size_mapping().work_group_mapping),
        [1, 4, 8]
    );

    let split = with(", GlobalSplitU: 3");
    assert_eq!(split.size_mapping().workspace_size_per_elem_c, 12);
    let helpers = Helper::all_for(Default::default(), [&plain, &split].into_iter()).unwrap();
    let lines = Vec::from_iter(helpers.iter().map(|helper| helper.definition().line));
    assert_eq!(
        lines,
        [
            "ROCSMITH_REDUCE(Cijk_H_PostGSU3, Reduce<f16, f32, Batch::Strided, 1>)\n",
            "ROCSMITH_REDUCE(Cijk_H_PostGSU3_VW2, Reduce<f16, f32, Batch::Strided, 2>)\n"
        ]
    );
}

const VECTOR: &str = "MacroTile0: 64, MacroTile1: 64, DepthU: 8, WorkGroup: [8, 8, 1]";

#[track_caller]
fn check_definition(kernel: Kernel, expected: &str) {
    let definition = kernel.definition().line;
    assert!(definition.contains(expected), "{expected} is not in {definition}");
}

#[test]
fn a_portable_kernel_keeps_its_name_and_definition() {
    assert_eq!(
        Kernel::portable(ProblemType::all()[0]).definition().line,
        "ROCSMITH_GEMM(Cijk_Ailk_Bljk_SB_MT64x64x8_LP16_TT4_4_WG16_16_1_rocsmith64_portable, 1, \
         Gemm<f32, f32, f32, Op::N, Op::N, Change::None, Batch::Strided, Persistent, Plain, 1, \
         FarSource, VectorCore<f32, f32, 16, 16, 4, 4, 8, 1, 1, 16, 1>>)\n"
    );
}

#[test]
fn f16_is_packed_for_the_dot_product_if_it_is_tuned_and_its_depth_is_even() {
    let odd = VECTOR.replace("DepthU: 8", "DepthU: 7");
    check_definition(kernel("gfx1030", VECTOR), "VectorCore<f16, f32, 8, 8, 8, 8, 8, 1, 2, ");
    check_definition(kernel("gfx1030", &odd), "VectorCore<f16, f32, 8, 8, 8, 8, 7, 1, 1, ");
    let fallback = kernel_in(Tier::Fallback, "gfx1030", VECTOR);
    check_definition(fallback, "VectorCore<f16, f32, 8, 8, 8, 8, 8, 1, 1, ");
}

#[test]
fn a_fallback_takes_every_size_and_a_tuned_kernel_keeps_amds_conditions() {
    let solution = format!("{VECTOR}, AssertFree0ElementMultiple: 8");
    let tuned = kernel("gfx1030", &solution);
    assert!(tuned.scope != Scope::default() && tuned.size_mapping().persistent_kernel == 0);
    let fallback = kernel_in(Tier::Fallback, "gfx1030", &solution);
    assert!(fallback.scope == Scope::default() && fallback.size_mapping().persistent_kernel > 0);
    assert_eq!([tuned.offset_bits(), fallback.offset_bits()], [32, 64]);
}

#[test]
fn each_architecture_gets_its_own_matrix_instruction() {
    let solution = mfma([64, 16, 32], [16, 16, 16, 1], [1, 1], "");
    check_definition(kernel("gfx908", &solution), "Mfma<f16, f32, 16, 16>");
    check_definition(kernel("gfx950", &solution), "Mfma<f16, f32, 16, 32>");
    check_definition(
        kernel("gfx950", &solution.replace("U: 32", "U: 16")),
        "Mfma<f16, f32, 16, 16>",
    );
    check_definition(kernel("gfx1100", &solution.replace("[64, 4", "[32, 4")), "Wmma<f16, f32>");
}

#[test]
fn room_for_two_waves_is_asked_only_where_both_kinds_of_register_share_a_file() {
    let small = mfma([64, 16, 16], [16, 16, 16, 1], [1, 1], "");
    let large = mfma([256, 256, 16], [16, 16, 16, 1], [4, 16], "");
    for (processor, solution, waves) in
        [("gfx90a", &small, 2), ("gfx908", &small, 1), ("gfx90a", &large, 1)]
    {
        assert_eq!(kernel(processor, solution).shape.least_waves, waves, "{processor} {solution}");
    }
}

#[test]
fn tiles_that_fill_lds_get_no_padding() {
    let full = "MacroTile0: 256, MacroTile1: 256, DepthU: 64, WorkGroup: [32, 32, 1]";
    assert_eq!(kernel("gfx1030", full).shape.padding, 0);
    assert_eq!(kernel("gfx1030", &full.replace("U: 64", "U: 8")).shape.padding, 16);
}

#[test]
fn a_band_is_bounded_and_a_negative_one_walks_rows() {
    let with = |band: i32| kernel("gfx1030", &format!("{VECTOR}, WorkGroupMapping: {band}"));
    assert_eq!(with(0), with(1));
    assert_eq!(with(999).size_mapping().work_group_mapping, 128);
    assert_eq!(with(-4).size_mapping().work_group_mapping, 1);
    check_definition(with(-4), "BandsOfRows<4>");
}
