use proptest::prelude::*;
use rocsmith_diagnostic::Result;

use super::*;
use crate::tensile::{Alternate, Predicate};

const SAMPLE: &str = include_str!("sample.yaml");

fn parse(text: &str) -> Result<Logic> {
    Logic::parse("x.yaml", text.as_bytes())
}

#[test]
fn reads_solutions_and_both_forms_of_row() {
    let logic = parse(SAMPLE).unwrap();
    assert_eq!(logic.problem.to_string(), "Cijk_Alik_Bljk_HHS_BH_GB");
    assert_eq!(logic.processor.as_deref(), Some("gfx1100"));
    assert_eq!((logic.tunings[0].macro_tile, logic.tunings[0].matrix), ([32, 16], None));
    assert_eq!((logic.tunings[1].split_k, logic.tunings[1].matrix.unwrap().blocks), (4, [2, 1]));
    assert_eq!(
        logic.sizes,
        [
            TunedSize::new([10, 20, 30], 1, 1, 1.5),
            TunedSize {
                leading: Some([40, 40, 60, 60]),
                ..TunedSize::new([40, 50, 60], 2, 0, 2.0)
            },
        ]
    );
    assert!(logic.parameters.contains("GlobalSplitU"));
}

#[test]
fn a_file_as_people_save_it_reads_the_same() {
    for text in [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{SAMPLE}"),
        SAMPLE.replace('\n', "  # note\n"),
        SAMPLE.replace("ComputeDataType: 0", "ComputeDataType: 4"),
        SAMPLE.replace("gfx1100", "\"gfx1100\"").replace("true", "True"),
        SAMPLE.replace("    - [7, 2]", "    - - 7\n      - 2"),
        SAMPLE.trim_end().to_owned(),
    ] {
        assert_eq!(parse(&text), parse(SAMPLE));
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (old, new, message) in [
        ("[3, 1.5]", "[9, 1.5]", "x.yaml:32: no solution has SolutionIndex 9"),
        ("[3, 1.5]", "[3, nan]", "x.yaml:32: expected a finite number"),
        ("DepthU: 16", "DepthU: -1", "x.yaml:13: expected a whole number"),
        (
            "ZeroPadA: []",
            "TileAwareSelection: true",
            "x.yaml:12: `TileAwareSelection` is on, and selection by tile (two-tier",
        ),
        (
            "ZeroPadA: []",
            "ConvolutionConfig: [a]",
            "x.yaml:12: `ConvolutionConfig` could change results: convolution forms",
        ),
        ("ZeroPadA: []", "OperationType: ConvolutionForward", "x.yaml:12: only `GEMM`"),
        (
            "ZeroPadA: []",
            "MirrorDimsB: [3]",
            "x.yaml:12: `MirrorDimsB` could change results: mirrored dimensions",
        ),
        ("ZeroPadA: []", "F32XdlMathOp: 4", "x.yaml:12: `F32XdlMathOp` can only be xf32"),
        (
            "ZeroPadA: []",
            "StochasticRounding: true",
            "`StochasticRounding` is for a D in 8-bit floats",
        ),
        (
            "GlobalSplitU: 4",
            "EnableF32XdlMathOp: true",
            "x.yaml:21: `EnableF32XdlMathOp` could change",
        ),
        ("ZeroPadA: []", "UseBeta: false", "x.yaml:12: `UseBeta` must be on"),
        ("GlobalSplitU: 4", "Novelty: 4", "x.yaml:21: `Novelty` could change results"),
        (
            "GlobalSplitU: 4",
            "PackBatchDims: 1",
            "x.yaml:21: `PackBatchDims` could change results: convolution",
        ),
        ("GlobalSplitU: 4", "Fp16AltImpl: true", "x.yaml:21: `Fp16AltImpl` is on here, and off"),
        ("GlobalSplitU: 4", "CustomKernelName: ../a", "x.yaml:21: expected a kernel's symbol"),
        ("GlobalSplitU: 4", "ProblemType: {MirrorDimsA: [0]}", "x.yaml:21: `MirrorDimsA` could"),
        (
            "GlobalSplitU: 4",
            "ProblemType: {DataType: 0, IndexAssignmentsA: [3, 0, 2], IndexAssignmentsB: [3, 1, 2]}",
            "x.yaml:21: this solution is for Cijk_Alik_Bljk_SB_GB",
        ),
        (
            "- gfx1100",
            "- {Architecture: gfx1100, Chip: 3}",
            "x.yaml:3: a GPU cannot be selected by `Chip`",
        ),
        ("- null\n", "- null\n- null\n- ExperimentalGrid\n", "x.yaml:37: expected `DeviceEff"),
        ("- null\n", "- null\n- ~\n- ~\n- ~\n- Ratio\n", "x.yaml:39: expected the distance"),
        (SAMPLE, "Library: []", "x.yaml:1: decision trees"),
        ("DepthU: 32", "Depth: 32", "x.yaml:20: this mapping has no `DepthU`"),
        ("ZeroPadA: []", "ZeroPadA: [1]", "x.yaml:12: `ZeroPadA` could change results"),
        ("ZeroPadA: []", "Novelty: true", "x.yaml:12: `Novelty` could change results"),
        ("[3, 0, 2]", "[2, 0, 3]", "x.yaml:9: these indices are not those of a batched GEMM"),
        ("  DataType: 4", "  DataType: 14", "x.yaml:6: data type 14 is not supported"),
        ("- null\n", "", "x.yaml:34: the file is cut short"),
        ("- null\n", "- null\n- [1]\n", "x.yaml:36: selection by tile"),
        ("DepthU: 16", "DepthU:\u{a0}16", "line 13 has a no-break space"),
        ("[8, 8, 1]", "[8, 8, 1]]", "x.yaml:19: "),
    ] {
        let error = parse(&SAMPLE.replace(old, new)).unwrap_err();
        assert!(error.to_string().contains(message), "{message}\n{error}");
        assert_eq!(error.exit_code(), 2);
    }
}

#[test]
fn old_files_with_repeated_indexes_and_size_ranges_are_read() {
    let old = SAMPLE.replace("Index: 3", "Index: 7").replace("- null\n", "- [[-1, 0]]\n");
    let old = old.replace("[3, 1.5]", "[1, 1.5]").replace("[7, 2]", "[0, 2]");
    assert_eq!(parse(&old), parse(SAMPLE));
}

#[test]
fn an_unknown_field_that_is_off_is_passed_over() {
    assert!(parse(&SAMPLE.replace("GlobalSplitU: 4", "Novelty: false")).is_ok());
}

#[test]
fn the_variant_is_read_from_the_processor_the_problem_type_and_the_last_parts() {
    let text = SAMPLE.replace("- gfx1100", "- {Architecture: gfx1100, CUCount: 80, IsAPU: 0}");
    let text = text.replace("ZeroPadA: []", "Fp16AltImpl: true");
    let logic = parse(&format!("{text}- null\n- CUEfficiency\n- null\n- Equality\n")).unwrap();
    let variant = "80 CUs, not an APU, CU efficiency, exact sizes, fp16_alt_impl";
    assert_eq!(logic.variant.to_string(), variant);
    assert!(logic.tunings.iter().all(|tuning| tuning.alternate == Alternate::Truncate));
}

#[test]
fn utf16_is_read_if_it_has_a_byte_order_mark_and_named_if_not() {
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(Logic::parse("x.yaml", &wide(&format!("\u{feff}{SAMPLE}"))), parse(SAMPLE));
    assert!(Logic::parse("x.yaml", &wide(SAMPLE)).unwrap_err().to_string().contains("UTF-16"));
}

#[test]
fn assertions_on_sizes_become_conditions() {
    let over = |index, value| Predicate::SizeGreaterThan { index, value };
    let under = |index, value| Predicate::SizeLessThan { index, value };
    for (fields, expected) in [
        ("AssertSizeEqual: {0: 8, 1: -1}", vec![over(0, 7), under(0, 9)]),
        ("AssertSizeLessThan: {3: 100}", vec![under(3, 100)]),
        ("AssertFree1ElementMultiple: 4", vec![Predicate::SizeMultiple { index: 1, value: 4 }]),
        ("GlobalSplitU: 2\n    _GlobalAccumulation: MultipleBuffer", vec![over(3, 511)]),
        ("GlobalSplitU: 2\n    _GlobalAccumulation: None", vec![]),
    ] {
        let logic = parse(&SAMPLE.replace("GlobalSplitU: 4", fields)).unwrap();
        assert_eq!(logic.tunings[1].scope.predicates(), expected, "{fields}");
    }
}

#[test]
fn a_custom_kernel_keeps_its_assertions_or_is_refused() {
    let custom = |more| {
        parse(&SAMPLE.replace("GlobalSplitU: 4", &format!("CustomKernelName: mine\n    {more}")))
    };
    let logic = custom("AssertSizeMultiple: {0: 1, 3: 32}\n    AssertBetaValue: -1").unwrap();
    let assertions = logic.custom_kernels[&1].assertions.iter().map(ToString::to_string);
    assert_eq!(Vec::from_iter(assertions), ["K is a multiple of 32", "beta is -1"]);
    for refused in ["AssertAlphaValue: 2", "AssertSizeEqual: {4: 1}", "AssertStrideAEqual: {1: 8}"]
    {
        assert!(custom(refused).unwrap_err().to_string().contains("x.yaml:22: "), "{refused}");
    }
}

#[test]
fn a_file_cut_before_the_end_of_its_table_is_refused() {
    for length in 0..SAMPLE.len() - "- null\n".len() {
        assert!(parse(&SAMPLE[..length]).is_err(), "cut at {length}");
    }
}

proptest! {
    #[test]
    fn a_damaged_file_never_has_a_row_without_a_solution(at in 0..SAMPLE.len(), byte: u8) {
        let mut bytes = SAMPLE.as_bytes().to_vec();
        bytes[at] = byte;
        if let Ok(logic) = Logic::parse("x.yaml", &bytes) {
            prop_assert!(logic.sizes.iter().all(|row| row.tuning < logic.tunings.len()));
        }
    }
}

#[test]
fn a_file_of_hipblaslts_gives_its_shapes_and_rows() {
    let epilogue =
        "  StridedBatched: false\n  ActivationType: hipblaslt_all\n  UseBias: 1\n  DataTypeA: 4";
    let text = SAMPLE
        .replace("  StridedBatched: false", epilogue)
        .replace("    SolutionIndex: 3", "    SolutionIndex: 3\n    ActivationFused: true");
    let with_distance = |distance| format!("{text}- null\n- DeviceEfficiency\n- {distance}\n");
    let grid = parse(&with_distance("GridBased")).unwrap();
    assert_eq!((&grid.sizes, grid.variant.exact), (&parse(SAMPLE).unwrap().sizes, false));
    assert!(parse(&with_distance("Equality")).unwrap().variant.exact);

    let automatic = parse(&text.replace("GlobalSplitU: 4", "GlobalSplitU: -1")).unwrap();
    assert_eq!(automatic.tunings[1].split_k, 1);
    for (old, new, why) in [
        ("DataTypeA: 4", "DataTypeA: 7", "must be stored in the type"),
        ("UseBias: 1", "Sparse: 1", "`Sparse` could change results"),
        ("ActivationType: hipblaslt_all", "Activation: true", "`Activation` could change results"),
    ] {
        let error = parse(&text.replace(old, new)).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}
