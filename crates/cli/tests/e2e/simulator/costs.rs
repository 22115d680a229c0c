//! One kernel for gfx1100, made worse in five ways. The timing model has to charge for each what a
//! calculation by hand says. Run with `--nocapture` to see both figures.
//!
//! A workgroup is two waves with 64 KiB of LDS, in CU mode. So a compute unit holds one, each wave is
//! alone on its SIMD, and nothing hides its waits. The grid fills the GPU exactly once. In each iteration
//! a wave starts the next one's global loads, passes a barrier, reads LDS, does its arithmetic, and waits
//! for those loads. They come from a table of 1 MiB, which L2 holds and the first cache does not.

use rocsmith_timing::Constant::{self, *};
use rocsmith_timing::{Calibration, Model, Profile, Sampling};

use super::{Run, assemble_for};

const ITERATIONS: u32 = 256;
const GLOBAL_LOADS: u32 = 16;
const LDS_LOADS: u32 = 32;
/// Pairs of multiply-adds.
const PAIRS: u32 = 1024;
const TABLE_BYTES: u32 = 1 << 20;

/// Figures of the RX 7900 XTX.
const COMPUTE_UNITS: u32 = 96;
const L2_MIB: f64 = 6.0;
const LINE_BYTES: u32 = 128;
const LANES: u32 = 32;
const L1_LATENCY: f64 = 73.0;
const WAVES_PER_COMPUTE_UNIT: u32 = 2;

/// How far the model's extra time may be from the calculation's.
const TOLERANCE: f64 = 0.12;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Variant {
    Original,
    NoPrefetch,
    BankConflicts,
    HalfOccupancy,
    ScatteredLoads,
    SingleIssue,
}

fn source(variant: Variant) -> String {
    let is_scattered = variant == Variant::ScatteredLoads;
    let global_stride = if is_scattered { GLOBAL_LOADS * LINE_BYTES } else { 4 };
    let step = GLOBAL_LOADS * LINE_BYTES * if is_scattered { LANES } else { 1 };
    let lds_stride = if variant == Variant::BankConflicts { 128 } else { 4 };
    let early_wait = if variant == Variant::NoPrefetch { "s_waitcnt vmcnt(0)" } else { "" };
    let repeat = |count: u32, line: &dyn Fn(u32) -> String| -> String {
        (0..count).map(|index| line(index) + "\n").collect()
    };
    let global_loads = repeat(GLOBAL_LOADS, &|index| {
        format!("global_load_b32 v{}, v4, s[4:5] offset:{}", 16 + index, LINE_BYTES * index)
    });
    let lds_loads =
        repeat(LDS_LOADS, &|index| format!("ds_load_b32 v{}, v6 offset:{}", 32 + index, 4 * index));
    // The four factors are in four banks of registers, and a sum is used again only after 16 pairs.
    let arithmetic = repeat(PAIRS, &|index| {
        let sum = 64 + 2 * (index % 16);
        let first = format!("fmac_f32 v{sum}, v32, v9");
        let second = format!("fmac_f32 v{}, v34, v11", sum + 1);
        if variant == Variant::SingleIssue {
            format!("v_{first}; v_{second}")
        } else {
            format!("v_dual_{first} :: v_dual_{second}")
        }
    });
    // `s8` is the wave's place in the table. Each starts at another.
    format!(
        ".amdhsa_workgroup_processor_mode 0
        v_readfirstlane_b32 s8, v0; v_and_b32 v0, 31, v0; s_mov_b32 s9, {ITERATIONS}
        v_mul_u32_u24 v5, {global_stride}, v0; v_mul_u32_u24 v6, {lds_stride}, v0
        s_lshl_b32 s2, s2, 6; s_add_u32 s8, s8, s2; s_mul_i32 s8, s8, 0x840
        again: s_and_b32 s8, s8, {TABLE_BYTES} - 1; v_add_nc_u32 v4, s8, v5
        {global_loads} {early_wait}
        s_barrier; {lds_loads} s_waitcnt lgkmcnt(0)
        {arithmetic} s_waitcnt vmcnt(0); v_mov_b32 v9, v16; v_mov_b32 v11, v17
        s_add_u32 s8, s8, {step}; s_sub_u32 s9, s9, 1; s_cmp_lg_u32 s9, 0; s_cbranch_scc1 again
        global_store_b32 v1, v64, s[6:7]"
    )
}

/// The shipped model, at a steady clock and with the table left in L2 by an earlier launch. Only the
/// last cache keeps data between launches, so the GPU has its Infinity Cache taken away.
fn model() -> Model {
    let mut model = Model::new(Run::default().gpu(), &Calibration::shipped().unwrap());
    model.gpu.device.l3_mib = None;
    model.constants[Throttle] = 0.0;
    model.constants[Retention] = 1.0;
    model
}

fn constant(constant: Constant) -> f64 {
    model().constants[constant]
}

/// The predicted time, in cycles an iteration.
fn predicted(variant: Variant) -> f64 {
    let waves = if variant == Variant::HalfOccupancy { 1 } else { WAVES_PER_COMPUTE_UNIT };
    let run = Run {
        grid: COMPUTE_UNITS * WAVES_PER_COMPUTE_UNIT * LANES,
        workgroup: waves * LANES,
        // The kernel has 1 KiB of its own.
        dynamic_lds: 63 * 1024,
        // An iteration may start at the table's end.
        input: vec![0; (TABLE_BYTES + GLOBAL_LOADS * LANES * LINE_BYTES) as usize / 4],
        ..Run::default()
    };
    let model = model();
    let kernel = assemble_for("gfx1100", LANES, 96, &source(variant));
    let profile = run.prepared(&kernel, |device, module, launch| {
        Profile::record(&model.gpu, device, module, "k", launch, Sampling::Spread).unwrap()
    });
    let microseconds = model.estimate(&[profile]).predicted_us;
    microseconds * model.constants.megahertz(&model.gpu) / f64::from(ITERATIONS)
}

#[track_caller]
fn assert_costs(variant: Variant, by_hand: f64) {
    let original = predicted(Variant::Original);
    let extra = predicted(variant) - original;
    let figures = format!(
        "{variant:?} adds {extra:.0} cycles to an iteration of {original:.0}; by hand, {by_hand:.0}"
    );
    println!("{figures}");
    assert!((extra / by_hand - 1.0).abs() <= TOLERANCE, "{figures}");
}

/// An iteration of the original. Each load and each pair issues in a cycle, and the wave waits once for
/// the barrier and once for LDS. Some ten other instructions and a taken branch make about 40 cycles.
fn original_by_hand() -> f64 {
    f64::from(GLOBAL_LOADS + LDS_LOADS + PAIRS) + constant(Barrier) + constant(LdsLatency) + 40.0
}

/// The cycles in which a compute unit gets so many `lines` from L2, while all others do too. It is the
/// longest of three times: for the lookups, for its share of the bandwidth, and, by Little's law, for
/// the bytes that it can have on their way.
fn fetching(lines: u32) -> f64 {
    let bytes = f64::from(lines * LINE_BYTES);
    let lookups = f64::from(lines) * constant(AddressCycles);
    let transfer = bytes / (constant(L2Bandwidth) * L2_MIB / f64::from(COMPUTE_UNITS));
    let on_their_way =
        bytes * (constant(L2Latency) - L1_LATENCY) / (1024.0 * constant(MissCapacity));
    lookups.max(transfer).max(on_their_way)
}

/// The waves now wait for L2 before they compute. Their 2 x 16 lines come one after another, and the
/// last of them a latency later. The original spent 16 of those cycles too, on issuing the loads. The two
/// compute units of a workgroup processor come to take turns, so each has the bandwidth of both.
#[test]
fn without_its_prefetch_it_waits_for_l2_in_each_iteration() {
    let lines = WAVES_PER_COMPUTE_UNIT * GLOBAL_LOADS;
    let arriving = (f64::from(lines) * constant(AddressCycles)).max(fetching(lines) / 2.0);
    assert_costs(Variant::NoPrefetch, constant(L2Latency) + arriving - f64::from(GLOBAL_LOADS));
}

/// LDS has 32 banks of 4 bytes, so lanes that are 128 bytes apart all use one, and a load takes 32
/// cycles, not 1. The two waves share the banks, and the barrier keeps them in step, so both wait for
/// all their loads: 2 x 32 x 31 = 1984 cycles more.
#[test]
fn bank_conflicts_serve_its_lanes_one_by_one() {
    assert_costs(
        Variant::BankConflicts,
        f64::from(WAVES_PER_COMPUTE_UNIT * LDS_LOADS * (LANES - 1)),
    );
}

/// A workgroup is now one wave, with as much LDS as before. That wave had its SIMD to itself already, so
/// it gets no faster, and the second half of the grid takes as long again.
#[test]
fn half_the_occupancy_takes_a_second_round() {
    assert_costs(Variant::HalfOccupancy, original_by_hand());
}

/// Each lane now has a line of its own, so a compute unit fetches 2 x 16 x 32 lines in an iteration.
/// That takes several times as long as the rest, which runs meanwhile.
#[test]
fn scattered_loads_fetch_a_line_for_each_lane() {
    let iteration = fetching(WAVES_PER_COMPUTE_UNIT * GLOBAL_LOADS * LANES);
    assert_costs(Variant::ScatteredLoads, iteration - original_by_hand());
}

/// A SIMD issues one vector instruction a cycle, so each pair takes two cycles, not one.
#[test]
fn without_dual_issue_each_pair_takes_another_cycle() {
    assert_costs(Variant::SingleIssue, f64::from(PAIRS));
}
