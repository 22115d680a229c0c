//! One wave's registers.

use rocsmith_formats::code_object::{Denormals, Descriptor};

use super::counters::Counters;
use super::file::File;
use super::lanes::{LANES, Lanes};
use super::scratch::Scratch;
use crate::dialect::Dialect;
use crate::registers::{ACCUMULATORS, EXEC, Vgpr};

/// What a register holds before it is written: a NaN as f32, and no plausible address or size.
const UNSET: u32 = 0x7fed_beef;

const CLOCK_STEP: u64 = 1000;

#[derive(Clone)]
pub(crate) struct Wave {
    /// Its number in the workgroup.
    pub index: usize,
    pub dialect: Dialect,
    /// 1 for 32 lanes, 2 for 64.
    pub halves: usize,
    vgprs: Vec<File>,
    /// Any `u8` and the run of registers after it is a valid index.
    sgprs: [u32; 256 + 16],
    pub scc: bool,
    /// Whether it is between the two parts of a split barrier.
    pub signalled: bool,
    /// Which opening of the grid's barrier it is waiting for.
    pub ticket: Option<u64>,
    clock: u64,
    pub mode: Mode,
    pub scratch: Scratch,
    pub counters: Counters,
}

/// The floating-point settings.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mode {
    pub denormals_32: Denormals,
    pub denormals_16_64: Denormals,
    /// Whether `clamp` turns NaN into zero.
    pub dx10_clamp: bool,
}

impl Mode {
    #[inline(always)]
    pub(crate) fn keeps_denormals(self) -> bool {
        let single = self.denormals_32;
        let other = self.denormals_16_64;
        single.inputs & single.outputs & other.inputs & other.outputs
    }

    fn at_start(descriptor: &Descriptor, dialect: Dialect) -> Self {
        let Descriptor { denormals_32, denormals_16_64, dx10_clamp, .. } = *descriptor;
        // On gfx12 it always does, and the bit means something else.
        Self { denormals_32, denormals_16_64, dx10_clamp: dx10_clamp || dialect.generation >= 12 }
    }
}

impl Wave {
    pub(crate) fn new(
        index: usize,
        dialect: Dialect,
        descriptor: &Descriptor,
        scratch_bytes: u32,
    ) -> Self {
        let halves = descriptor.wavefront_size as usize / LANES;
        Self {
            index,
            dialect,
            halves,
            vgprs: vec![[Lanes::default(); _]; halves],
            sgprs: [UNSET; _],
            scc: false,
            signalled: false,
            ticket: None,
            clock: 0,
            mode: Mode::at_start(descriptor, dialect),
            scratch: Scratch::new(scratch_bytes as usize, halves * LANES),
            counters: Counters::new(dialect.registers(descriptor)),
        }
    }

    /// Forgets the workgroup before, so that no result depends on which one that was.
    pub(crate) fn reset(&mut self, descriptor: &Descriptor) {
        for half in &mut self.vgprs {
            for (file, given) in half.chunks_mut(ACCUMULATORS.into()).zip(self.counters.given()) {
                file[..given.into()].fill(Lanes::splat(UNSET));
            }
        }
        self.sgprs.fill(UNSET);
        self.scc = false;
        self.signalled = false;
        self.ticket = None;
        self.clock = 0;
        self.mode = Mode::at_start(descriptor, self.dialect);
        self.scratch.reset();
        self.counters.wait([0; 3]);
    }

    /// Each reading is later than the last by the same step, so that a kernel which waits for some
    /// time to pass ends, and does the same on every run.
    pub(crate) fn read_clock(&mut self) -> u64 {
        self.clock += CLOCK_STEP;
        self.clock
    }

    #[inline(always)]
    pub(crate) fn file(&mut self, half: usize) -> &mut File {
        &mut self.vgprs[half]
    }

    #[inline(always)]
    pub(crate) fn vgpr(&self, half: usize, number: Vgpr) -> &Lanes {
        &self.vgprs[half][usize::from(number)]
    }

    #[inline(always)]
    pub(crate) fn vgpr_mut(&mut self, half: usize, number: Vgpr) -> &mut Lanes {
        &mut self.vgprs[half][usize::from(number)]
    }

    /// One lane of a vector register, counted across both halves.
    #[inline(always)]
    pub(crate) fn lane(&self, number: Vgpr, lane: usize) -> u32 {
        self.vgpr(lane / LANES, number)[lane % LANES]
    }

    pub(crate) fn set_lane(&mut self, number: Vgpr, lane: usize, value: u32) {
        self.vgpr_mut(lane / LANES, number)[lane % LANES] = value;
    }

    pub(crate) fn lanes(&self) -> usize {
        self.halves * LANES
    }

    #[inline(always)]
    pub(crate) fn sgpr(&self, number: u8) -> u32 {
        self.sgprs[usize::from(number)]
    }

    pub(crate) fn sgprs_mut(&mut self, first: u8, count: usize) -> &mut [u32] {
        &mut self.sgprs[first.into()..][..count]
    }

    /// A scalar register, or the pair that starts there.
    #[inline(always)]
    pub(crate) fn scalar(&self, number: u8, pair: bool) -> u64 {
        let high = if pair { self.sgprs[usize::from(number) + 1] } else { 0 };
        u64::from(high) << 32 | u64::from(self.sgpr(number))
    }

    #[inline(always)]
    pub(crate) fn set_scalar(&mut self, number: u8, pair: bool, value: u64) {
        self.sgprs[usize::from(number)] = value as u32;
        if pair {
            self.sgprs[usize::from(number) + 1] = (value >> 32) as u32;
        }
    }

    /// A lane mask, which takes one scalar register for each half.
    #[inline(always)]
    pub(crate) fn mask(&self, number: u8) -> u64 {
        self.scalar(number, self.halves == 2)
    }

    #[inline(always)]
    pub(crate) fn set_mask(&mut self, number: u8, mask: u64) {
        self.set_scalar(number, self.halves == 2, mask);
    }

    #[inline(always)]
    pub(crate) fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    #[inline(always)]
    pub(crate) fn all_active(&self) -> bool {
        self.sgpr(EXEC) & self.sgpr(EXEC + u8::from(self.halves == 2)) == u32::MAX
    }

    /// The lowest active lane, or 0 if there is none.
    pub(crate) fn first_lane(&self) -> usize {
        self.exec().trailing_zeros() as usize % 64
    }
}
