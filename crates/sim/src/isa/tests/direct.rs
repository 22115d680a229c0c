//! The direct way to memory against the long one, which is taken whenever traffic is counted.

use super::harness::{GFX900, GFX1100, Workgroup};

/// A load or a store at addresses that often overlap, and sometimes go out of bounds.
fn random_access(random: &mut fastrand::Rng) -> String {
    let (kind, count) = [("b32", 1), ("b64", 2), ("b128", 4)][random.usize(..3)];
    // The registers may include `v8`, which has the address.
    let first = random.u8(5..10);
    let data = format!("v[{first}:{}]", first + count - 1);
    let offset = 4 * random.u32(..40);
    let access = match random.u8(..8) {
        0 | 1 => format!("ds_load_{kind} {data}, v8 offset:{offset}"),
        2 => format!("ds_store_{kind} v8, {data} offset:{offset}"),
        3 => format!("ds_load_2addr_b32 v[{first}:{}], v8 offset0:3 offset1:{offset}", first + 1),
        4 => format!("ds_store_2addr_b32 v8, v0, v{first} offset0:1 offset1:{offset}"),
        5 => format!("global_load_{kind} {data}, v8, s[4:5] offset:{offset}"),
        6 => format!("global_store_{kind} v8, {data}, s[4:5] offset:{offset}"),
        _ => format!("buffer_load_{kind} {data}, v8, s[4:7], 0 offen offset:{offset}"),
    };
    let lanes = [u64::MAX, u64::MAX, random.u64(..), 1 << random.u8(..64)][random.usize(..4)];
    let mask = [0, 0x1c, 0x40, 0x7c, 0x1fc][random.usize(..5)];
    let scale = [1, 1, 1, 4, 33][random.usize(..5)];
    format!(
        "s_waitcnt 0; s_mov_b64 exec, -1; v_and_b32 v8, {mask}, v1; v_mul_u32_u24 v8, {scale}, v8
        s_mov_b64 exec, {lanes:#x}; {access}"
    )
}

#[test]
fn both_ways_give_the_same_values_and_the_same_faults() {
    let mut outcomes = [0; 2];
    for seed in 0..300 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (dialect, flags) = [(GFX1100, 0x3000_0000), (GFX900, 0)][random.usize(..2)];
        let mut both = [true, false].map(|counts_traffic| {
            let mut workgroup = Workgroup::new(dialect);
            workgroup.counts_traffic = counts_traffic;
            for wave in 0..2 {
                workgroup.run(wave, &format!("s_mov_b32 s6, 200; s_mov_b32 s7, {flags:#x}"));
            }
            workgroup
        });
        loop {
            if random.bool() {
                both.iter_mut().for_each(Workgroup::barrier);
            }
            let (wave, program) = (random.usize(..2), random_access(random));
            let [long, direct] = both.each_mut().map(|each| each.try_run(wave, &program));
            assert_eq!(format!("{long:?}"), format!("{direct:?}"), "seed {seed}: {program}");
            outcomes[usize::from(long.is_ok())] += 1;
            if long.is_err() {
                break;
            }
            for register in 5..13 {
                let [long, direct] = both.each_ref().map(|each| each.lanes(register));
                assert_eq!(long, direct, "seed {seed}: {program}");
            }
        }
    }
    assert!(outcomes[1] > 3 * outcomes[0], "{outcomes:?}");
}
