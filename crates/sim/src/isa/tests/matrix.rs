//! Matrix instructions against a plain sum over matrices. The elements are placed by closed
//! formulas for the layout, where the simulator has it case by case.

use half::{bf16, f16};

use super::harness::{GFX90A, GFX908, GFX942, GFX950, GFX1100, GFX1201, Workgroup, check, single};
use crate::FaultKind;
use crate::dialect::Dialect;
use crate::registers::{ACCUMULATORS, Vgpr};

/// The elements that each lane has of one matrix.
type Elements = Vec<Vec<f64>>;

/// Whole numbers that fit a signed byte, with no pattern that a wrong layout would keep.
fn elements(lanes: usize, count: usize, seed: u64) -> Elements {
    let mut state = seed;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        f64::from((state >> 56) as i8)
    };
    (0..lanes).map(|_| (0..count).map(|_| next()).collect()).collect()
}

/// The words of one lane's registers.
fn words(kind: &str, values: &[f64]) -> Vec<u32> {
    let mut bytes = Vec::new();
    for &value in values {
        match kind {
            "i8" | "iu8" => bytes.push(value as i8 as u8),
            "f16" => bytes.extend(f16::from_f64(value).to_le_bytes()),
            "bf16" => bytes.extend(bf16::from_f64(value).to_le_bytes()),
            "f32" | "xf32" => bytes.extend((value as f32).to_le_bytes()),
            "i32" => bytes.extend((value as i32).to_le_bytes()),
            _ => bytes.extend(value.to_le_bytes()),
        }
    }
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Asserts that `mnemonic` makes D of A, B and C. On CDNA, C and D are in accumulation registers.
#[track_caller]
fn multiply(dialect: Dialect, mnemonic: &str, input: &str, [a, b, c, d]: [&Elements; 4]) {
    let result = mnemonic.split('_').nth(2).unwrap();
    let (file, sums) = if dialect.cdna > 0 { ('a', ACCUMULATORS) } else { ('v', 0) };
    let mut workgroup = Workgroup::new(dialect);
    for (first, kind, matrix) in [(8, input, a), (16, input, b), (sums + 32, result, c)] {
        for (lane, values) in matrix.iter().enumerate() {
            for (register, word) in (first..).zip(words(kind, values)) {
                workgroup.waves[0].set_lane(register, lane, word);
            }
        }
    }
    let factor_words = words(input, &a[0]).len();
    let sum_words = words(result, &c[0]).len();
    let registers =
        |file: char, first: usize, count: usize| format!("{file}[{first}:{}]", first + count - 1);
    let operands = [
        registers(file, 64, sum_words),
        registers('v', 8, factor_words),
        registers('v', 16, factor_words),
        registers(file, 32, sum_words),
    ];
    let signs = if input == "iu8" { " neg_lo:[1,1,0]" } else { "" };
    workgroup.run(0, &format!("{mnemonic} {}{signs}", operands.join(", ")));
    for (lane, values) in d.iter().enumerate() {
        let found =
            (0..sum_words as Vgpr).map(|word| workgroup.waves[0].lane(sums + 64 + word, lane));
        assert_eq!(Vec::from_iter(found), words(result, values), "{mnemonic}, lane {lane}");
    }
}

/// An MFMA of `blocks` products, each `m` by `m` by `k`.
#[track_caller]
fn check_mfma(dialect: Dialect, name: &str, input: &str, [m, k, blocks]: [usize; 3]) {
    let depth = k * blocks * m / 64;
    let a = elements(64, depth, 1);
    let b = elements(64, depth, 2);
    let c = elements(64, blocks * m * m / 64, 3);
    // A lane has its rows of D in groups of `height`.
    let height = if input == "f64" { 1 } else { 4 };
    let blocks_in_register = 64_usize.div_ceil(m * m / height);
    let rows_in_register = 64 / blocks_in_register / m;
    let groups = m / (height * rows_in_register);
    let mut d = c.clone();
    for index in 0..blocks * m * m {
        let block = index / m / m;
        let row = index / m % m;
        let column = index % m;
        let group = row / (height * rows_in_register) + groups * (block / blocks_in_register);
        let run = row / height % rows_in_register + rows_in_register * (block % blocks_in_register);
        let lane =
            if input == "f64" && m == 4 { column + 4 * block + 16 * row } else { column + m * run };
        let at = |matrix: &Elements, line: usize, step: usize| {
            matrix[line + m * (block + blocks * (step / depth))][step % depth]
        };
        d[lane][row % height + height * group] +=
            (0..k).map(|step| at(&a, row, step) * at(&b, column, step)).sum::<f64>();
    }
    multiply(dialect, &format!("v_mfma_{name}"), input, [&a, &b, &c, &d]);
}

/// The five shapes of a type of which a lane has `depth` elements.
#[track_caller]
fn check_shapes(dialect: Dialect, result: &str, input: &str, depth: usize, suffix: &str) {
    for [m, groups, blocks] in [[32, 1, 2], [16, 1, 4], [4, 1, 16], [32, 2, 1], [16, 4, 1]] {
        let k = groups * depth;
        check_mfma(dialect, &format!("{result}_{m}x{m}x{k}{input}{suffix}"), input, [m, k, blocks]);
    }
}

#[test]
fn every_mfma_of_gfx908() {
    check_shapes(GFX908, "f32", "f32", 1, "");
    check_shapes(GFX908, "f32", "f16", 4, "");
    check_shapes(GFX908, "f32", "bf16", 2, "");
    check_shapes(GFX908, "i32", "i8", 4, "");
}

#[test]
fn the_mfmas_that_gfx90a_adds() {
    check_shapes(GFX90A, "f32", "bf16", 4, "_1k");
    check_mfma(GFX90A, "f64_16x16x4f64", "f64", [16, 4, 1]);
    check_mfma(GFX90A, "f64_4x4x4f64", "f64", [4, 4, 4]);
}

#[test]
fn the_deeper_mfmas_of_gfx942_and_gfx950() {
    check_mfma(GFX942, "f32_16x16x4_4b_f16", "f16", [16, 4, 4]);
    check_mfma(GFX942, "f32_32x32x4_xf32", "xf32", [32, 4, 1]);
    check_mfma(GFX942, "i32_16x16x32_i8", "i8", [16, 32, 1]);
    check_mfma(GFX950, "f32_32x32x16_bf16", "bf16", [32, 16, 1]);
    check_mfma(GFX950, "i32_16x16x64_i8", "i8", [16, 64, 1]);
}

const WMMAS: [(&str, &str); 3] = [
    ("v_wmma_f32_16x16x16_f16", "f16"),
    ("v_wmma_f32_16x16x16_bf16", "bf16"),
    ("v_wmma_i32_16x16x16_iu8", "iu8"),
];

fn dot(row: &[f64], column: &[f64]) -> f64 {
    row.iter().zip(column).map(|(a, b)| a * b).sum()
}

#[test]
fn wmma_on_gfx11_repeats_its_factors_and_alternates_rows() {
    let [a, b] = [1, 2].map(|seed| vec![elements(16, 16, seed); 2].concat());
    let c = elements(32, 8, 3);
    let mut d = c.clone();
    for row in 0..16 {
        for column in 0..16 {
            d[row % 2 * 16 + column][row / 2] += dot(&a[row], &b[column]);
        }
    }
    for (mnemonic, input) in WMMAS {
        multiply(GFX1100, mnemonic, input, [&a, &b, &c, &d]);
    }
}

#[test]
fn wmma_on_gfx12_splits_k_and_the_rows_between_the_halves_of_the_wave() {
    let [a, b, c] = [1, 2, 3].map(|seed| elements(32, 8, seed));
    let mut d = c.clone();
    for row in 0..16 {
        for column in 0..16 {
            d[row / 8 * 16 + column][row % 8] +=
                dot(&a[row], &b[column]) + dot(&a[row + 16], &b[column + 16]);
        }
    }
    for (mnemonic, input) in WMMAS {
        multiply(GFX1201, mnemonic, input, [&a, &b, &c, &d]);
    }
}

#[test]
fn only_gfx90a_takes_f16_denormals_for_zeros() {
    let program = "v_mfma_f32_16x16x16f16 a[0:3], v[4:5], v[6:7], 0; v_accvgpr_read_b32 v2, a0";
    let factors = [0x0001_0001_0001_0001, 0x3c00_3c00_3c00_3c00];
    check(GFX908, &[(program, &factors, single(1.0 / 1_048_576.0))]);
    check(GFX90A, &[(program, &factors, 0)]);
}

#[test]
fn sharing_lanes_between_blocks_is_refused_by_name() {
    for (modifiers, name) in [("cbsz:1 abid:1", "`cbsz`"), ("blgp:3", "`blgp`")] {
        let line = format!("v_mfma_f32_4x4x1f32 a[0:3], v0, v0, 0 {modifiers}");
        Workgroup::new(GFX90A).faults(0, &line, FaultKind::Unsupported, name);
    }
}

#[test]
fn xf32_keeps_ten_bits_of_the_fraction() {
    check(
        GFX942,
        &[(
            "v_mfma_f32_16x16x8_xf32 v[12:15], v[4:5], v[6:7], 0; v_mov_b32_e32 v2, v12",
            &[0x3f80_3fff, single(1.0)],
            0x4080_2000,
        )],
    );
}

#[test]
fn a_clamped_sum_of_bytes_saturates() {
    let sum = |modifier| {
        let mut workgroup = Workgroup::new(GFX1201);
        let factors = "v_mov_b32 v4, 0x01010101; v_mov_b32 v5, v4; v_mov_b32 v8, 0x7ffffff8";
        let product = "v_wmma_i32_16x16x16_iu8 v[8:15], v[4:5], v[4:5], v[8:15]";
        workgroup.run(0, &format!("{factors}; {product} {modifier}"));
        workgroup.lanes(8)[0] as i32
    };
    assert_eq!([sum(""), sum("clamp")], [0x7fff_fff8_i32.wrapping_add(16), i32::MAX]);
}

#[test]
fn each_factor_has_its_own_kind_of_8_bit_float() {
    // 0x48 is 4 as fp8 and 8 as bf8, and 0x40 is 2 as both. gfx942's formats have half of each.
    let factors = [0x4848_4848_4848_4848, 0x4040_4040_4040_4040];
    for (kinds, product) in [("fp8_bf8", 8.0), ("bf8_fp8", 16.0)] {
        let wmma =
            format!("v_wmma_f32_16x16x16_{kinds} v[16:23], v[4:5], v[6:7], 0; v_mov_b32 v2, v16");
        check(GFX1201, &[(&wmma, &factors, single(16.0 * product))]);
        let mfma =
            format!("v_mfma_f32_16x16x32_{kinds} v[16:19], v[4:5], v[6:7], 0; v_mov_b32 v2, v16");
        check(GFX942, &[(&mfma, &factors, single(32.0 * product / 4.0))]);
    }
}
