//! Instructions that work across lanes, whose modifiers the disassembler spells in many ways.

use super::{Run, assemble, compile_hip};
use crate::support::tree;

/// Asserts what `body` leaves in `v2`, which starts as 99, for each work-item.
#[track_caller]
fn check(lanes: u32, body: &str, expected: impl Fn(u32) -> u32) {
    let kernel = assemble(
        &format!("v_mov_b32 v2, 99; {body}; s_waitcnt 0; global_store_b32 v1, v2, s[6:7]"),
        lanes,
    );
    let output = Run::default().of(&kernel).unwrap_or_else(|fault| panic!("{fault}")).0;
    assert_eq!(output, (0..64).map(expected).collect::<Vec<_>>(), "{body}, {lanes} lanes");
}

#[test]
fn data_parallel_primitives() {
    type Expected = fn(u32) -> u32;
    let cases: [(&str, Expected); 8] = [
        ("quad_perm:[1,0,3,2]", |item| item ^ 1),
        ("row_shl:3", |item| if item % 16 < 13 { item + 3 } else { 99 }),
        ("row_shr:3 bound_ctrl:1", |item| if item % 16 >= 3 { item - 3 } else { 0 }),
        ("row_ror:1", |item| if item % 16 == 0 { item + 15 } else { item - 1 }),
        ("row_mirror bank_mask:1", |item| if item % 16 < 4 { item ^ 15 } else { 99 }),
        ("row_share:5", |item| item / 16 * 16 + 5),
        ("row_xmask:9", |item| item ^ 9),
        ("dpp8:[7,7,7,7,0,0,0,0]", |item| item / 8 * 8 + if item % 8 < 4 { 7 } else { 0 }),
    ];
    for (control, expected) in cases {
        check(64, &format!("v_mov_b32_dpp v2, v0 {control}"), expected);
    }
}

#[test]
fn permutes_stay_within_32_lanes() {
    for lanes in [32, 64] {
        check(lanes, "ds_bpermute_b32 v2, v1, v0 offset:4", |item| {
            item / 32 * 32 + (item + 1) % 32
        });
        check(lanes, "ds_permute_b32 v2, v1, v0 offset:4", |item| {
            item / 32 * 32 + (item + 31) % 32
        });
    }
    let select = "s_mov_b32 s8, 0x89abcdef; s_mov_b32 s9, 0x01234567";
    check(64, &format!("{select}; v_permlane16_b32 v2, v0, s8, s9"), |item| item ^ 15);
    check(64, &format!("{select}; v_permlanex16_b32 v2, v0, s8, s9"), |item| item ^ 31);
}

#[test]
fn amds_device_library_sums_and_scans_a_wave_as_the_host_does() {
    for (processor, lanes) in [("gfx906", 64), ("gfx90a", 64), ("gfx1030", 32), ("gfx1201", 32)] {
        let code = compile_hip(processor, tree(&[("k.hip", include_bytes!("waves.hip"))]));
        let input = Vec::from_iter((0..64).map(|item| item * item + 1));
        let of_wave = |wave: &[u32]| {
            let sum = |count: usize| wave[..count].iter().sum::<u32>();
            Vec::from_iter((0..lanes).flat_map(|lane| [sum(lanes), sum(lane)]))
        };
        let expected = Vec::from_iter(input.chunks(lanes).flat_map(of_wave));
        let run = Run { input, output: 128, ..Run::default() };
        assert_eq!(run.of(&code).unwrap_or_else(|fault| panic!("{fault}")).0, expected);
    }
}
