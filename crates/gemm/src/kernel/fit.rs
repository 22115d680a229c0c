//! Settles what a logic file leaves to the templates, within a processor's LDS and registers.

use rocsmith_catalog::{Footprint, Processor};
use rocsmith_formats::tensile::{DataType, MainLoop, Tuning, Types};

use super::shape::Shape;
use crate::tier::Tier;

/// The widest access to LDS.
const WIDEST: u32 = 16;
/// The width of all banks of LDS together.
const BANKS: u32 = 128;
/// Registers for addresses and the like.
const OVERHEAD: u32 = 16;
/// How far the compiler's count of registers can be above the estimate.
const MARGIN: u32 = 12;
/// The most vector or matrix instructions in one pass of the loop over K. This many hide the loop's
/// own instructions, and more only cost compile time.
const VECTOR_PASS: u32 = 128;
const MATRIX_PASS: u32 = 32;

/// The most padding that a solution may ask for.
const MAX_PADDING: u32 = 256;
/// The most instructions of arithmetic in an overlapped loop, which is unrolled in full.
const MAX_UNROLLED: u32 = 4096;
/// The most that are worth it, in a vector kernel and in a matrix kernel.
const LONG_VECTOR_LOOP: f64 = 512.0;
const LONG_MATRIX_LOOP: f64 = 128.0;

/// What a kernel takes of a compute unit, as far as that is known before it is compiled.
#[derive(Debug, Clone, Copy)]
pub struct Needs {
    /// The registers in which a thread accumulates D.
    pub sum_registers: u32,
    /// Whether a thread can have the vector registers that it is estimated to need, and some more.
    pub has_spare_registers: bool,
    /// How many waves a SIMD runs at once.
    pub waves: f64,
    /// The size of a value of A or B in LDS.
    pub staged_bytes: u32,
    /// How long its unrolled loop is, as a fraction of the longest that is worth building. A longer
    /// one gains little, and makes a library larger and slower to build.
    pub unrolled: f64,
}

pub(super) struct Fitter<'a> {
    pub types: Types,
    pub tier: Tier,
    pub processor: &'a Processor,
}

impl Fitter<'_> {
    /// Settles the depth, the layout of LDS and the unrolling, or says why the tiles do not fit.
    pub(super) fn fit(&self, mut shape: Shape, tuning: &Tuning) -> Result<Shape, String> {
        let amd_lds_bytes =
            tuning.lds_elements.map(|elements| elements.saturating_mul(self.types.input.bytes()));
        if shape.is_designed {
            shape.pack = self.pack(&shape);
            self.check_design(&shape)?;
        } else {
            // Only AMD's matrix kernels keep an operand out of LDS.
            let budget = if shape.unit.is_some() { amd_lds_bytes } else { None };
            self.fit_depth(&mut shape, budget);
        }
        let needed = self.lds_bytes(&shape);
        let limit = self.processor.lds_bytes;
        if needed > limit {
            return Err(format!("the tiles of A and B need {needed} bytes of LDS, of {limit}"));
        }
        if !shape.is_designed {
            shape.padding = self.padding(&shape, amd_lds_bytes.unwrap_or(0));
        }
        shape.unroll = self.unroll(&shape);
        // With room for two waves, CDNA 2 and later keep sums in plain registers, and move none.
        let Processor { agprs, vgprs, simd, .. } = *self.processor;
        if agprs > 0
            && simd.is_some_and(|simd| simd.vgprs > vgprs)
            && self.registers(&shape) + MARGIN <= vgprs
        {
            shape.least_waves = 2;
        }
        Ok(shape)
    }

    pub(super) fn needs(&self, shape: &Shape) -> Needs {
        let registers = self.registers(shape);
        let products = shape.steps() * self.products(shape);
        Needs {
            sum_registers: self.sum_registers(shape),
            has_spare_registers: registers + MARGIN / 2 <= self.most_registers(shape),
            waves: self.waves(shape, registers, self.lds_bytes(shape)).unwrap_or(1.0),
            staged_bytes: shape.staged(self.types).bytes(),
            unrolled: match (shape.main_loop, shape.unit) {
                (MainLoop::TakingTurns, _) => 0.0,
                (_, None) => {
                    f64::from(products * if self.types.input.is_complex() { 4 } else { 1 })
                        / LONG_VECTOR_LOOP
                }
                (_, Some(_)) => f64::from(products) / LONG_MATRIX_LOOP,
            },
        }
    }

    /// A designed kernel is made as it is, or not at all.
    fn check_design(&self, shape: &Shape) -> Result<(), String> {
        let step = shape.layers() * shape.unit.map_or(shape.pack, |unit| unit.depth);
        if !shape.depth.is_multiple_of(step) {
            return Err(format!("DepthU must be a multiple of {step}"));
        }
        if !shape.padding.is_multiple_of(WIDEST) || shape.padding > MAX_PADDING {
            return Err(format!("the padding must be a multiple of {WIDEST}, up to {MAX_PADDING}"));
        }
        if shape.cu_mode && (self.processor.generation < 10 || shape.threads() > 512) {
            return Err("CU mode is for RDNA, and for up to 512 threads".into());
        }
        if shape.main_loop == MainLoop::TakingTurns {
            Ok(())
        } else if self.tier == Tier::Fallback {
            Err("the loop of a fallback must be `TakingTurns`".into())
        } else if !shape.steps().is_multiple_of(2) {
            Err(format!("an overlapped loop needs DepthU to be a multiple of {}", 2 * step))
        } else if shape.steps() * self.products(shape) > MAX_UNROLLED {
            Err(format!("an overlapped loop can have up to {MAX_UNROLLED} products in a pass"))
        } else {
            Ok(())
        }
    }

    /// The vector or matrix instructions of one step.
    fn products(&self, shape: &Shape) -> u32 {
        let each = shape.unit.map_or(1, |unit| shape.pack.max(unit.values()) / unit.values());
        shape.each[0] * shape.each[1] * each
    }

    /// Makes tiles as deep as a matrix instruction needs, and shallower where they do not fit.
    /// Some of AMD's kernels keep A or B out of LDS, and take only `amd_lds_bytes`. Tiles are then
    /// made so shallow that as many workgroups fit.
    fn fit_depth(&self, shape: &mut Shape, amd_lds_bytes: Option<u32>) {
        let dot = if self.types.input == DataType::Int8 { 4 } else { 1 };
        let step = shape.layers() * shape.unit.map_or(dot, |unit| unit.depth);
        shape.depth = shape.depth.next_multiple_of(step);
        loop {
            shape.pack = self.pack(shape);
            let registers = self.registers(shape);
            let our_lds_bytes = self.lds_bytes(shape);
            let waves = |lds_bytes| self.waves(shape, registers, lds_bytes);
            let fits = our_lds_bytes <= self.processor.lds_bytes
                && registers <= self.most_registers(shape)
                && waves(our_lds_bytes) >= waves(amd_lds_bytes.unwrap_or(our_lds_bytes));
            if fits || !shape.depth.is_multiple_of(2 * step) {
                return;
            }
            shape.depth /= 2;
        }
    }

    /// [`Shape::pack`]: as many values of K as one instruction, or one read of LDS, takes.
    fn pack(&self, shape: &Shape) -> u32 {
        let each = (shape.depth / shape.layers() / shape.least_steps()).max(1);
        match (shape.unit, self.types.input) {
            (Some(unit), input) => {
                (WIDEST / input.bytes()).min(1 << (each / unit.shares).max(1).trailing_zeros())
            }
            (None, DataType::Int8) => 4,
            // A fallback does without the dot product for f16, as AMD's do.
            (None, DataType::Half) if self.types.high_precision && self.tier == Tier::Tuned => {
                2 - each % 2
            }
            _ => 1,
        }
    }

    /// [`Shape::padding`]. It is zero if any would leave room for fewer workgroups than a kernel
    /// with `amd_lds_bytes` of LDS does.
    fn padding(&self, shape: &Shape, amd_lds_bytes: u32) -> u32 {
        let rows = (shape.depth / shape.pack).next_power_of_two();
        let padding = if shape.unit.is_some() { (BANKS / rows).clamp(WIDEST, 64) } else { WIDEST };
        let padded = self.lds_bytes(&Shape { padding, ..*shape });
        let waves = |lds_bytes| self.waves(shape, self.sum_registers(shape), lds_bytes);
        // A second wave hides more than padding does, whatever a file says of AMD's kernel.
        let amd_lds_bytes = if waves(padded) < Some(2.0) { 0 } else { amd_lds_bytes };
        let costs_waves = waves(padded) < waves(amd_lds_bytes.max(self.lds_bytes(shape)));
        if padded > self.processor.lds_bytes || costs_waves { 0 } else { padding }
    }

    /// The compiler reads all of a pass's operands at its start, so a longer one takes registers.
    fn unroll(&self, shape: &Shape) -> u32 {
        if shape.main_loop != MainLoop::TakingTurns {
            return 1;
        }
        let pass = if shape.unit.is_some() { MATRIX_PASS } else { VECTOR_PASS };
        let steps = shape.steps();
        let most = (pass / self.products(shape)).min(8);
        let registers = |unroll| self.registers(&Shape { unroll, ..*shape });
        let waves = |registers| self.waves(shape, registers, self.lds_bytes(shape));
        let suits = |&unroll: &u32| {
            unroll <= most
                && steps.is_multiple_of(unroll)
                && registers(unroll) + MARGIN
                    <= self.most_registers(shape).min(self.processor.vgprs)
                && waves(registers(unroll) + MARGIN / 2) >= waves(registers(1))
        };
        [8, 4, 2].into_iter().find(suits).unwrap_or(1)
    }

    /// How many waves a SIMD runs at once, if the processor's SIMDs are described.
    fn waves(&self, shape: &Shape, vgprs: u32, lds_bytes: u32) -> Option<f64> {
        let threads = shape.threads();
        let wave_size = self.processor.default_wave_size;
        self.processor.occupancy(Footprint { threads, wave_size, vgprs, sgprs: 0, lds_bytes })
    }

    /// As `kernels/layout.hpp` works it out.
    fn lds_bytes(&self, shape: &Shape) -> u32 {
        let row =
            |lines: u32| lines * shape.pack * shape.staged(self.types).bytes() + shape.padding;
        let tile = |lines| (row(lines) * (shape.depth / shape.pack)).next_multiple_of(WIDEST);
        shape.macro_tile().map(tile).iter().sum::<u32>() * shape.main_loop.buffers()
    }

    fn sum_registers(&self, shape: &Shape) -> u32 {
        // Only vector instructions keep two f16 in a register.
        shape.sums() * self.types.compute().bytes().max(if shape.unit.is_some() { 4 } else { 2 })
            / 4
    }

    /// An estimate of the vector registers of a thread.
    fn registers(&self, shape: &Shape) -> u32 {
        let [m, n] = shape.macro_tile();
        let [i, j] = shape.each;
        let bytes = self.types.input.bytes();
        let fetched =
            [m, n].map(|lines| (lines * shape.depth * bytes).div_ceil(4 * shape.threads()));
        let line_bytes = match shape.unit {
            Some(unit) => shape.pack.max(unit.values()) * bytes,
            // Those that are widened take a register each.
            None => (shape.pack * bytes).max(self.types.compute().bytes()),
        };
        let lines = match shape.main_loop {
            MainLoop::TakingTurns if shape.unit.is_some() && shape.unroll == 1 => i.min(j) + 2,
            MainLoop::TakingTurns => i + j,
            _ => 2 * (i + j),
        };
        let operands = lines * shape.unroll * line_bytes / 4;
        // Between matrix instructions, an overlapped loop holds more addresses and transposes tiles.
        let overlaps = shape.unit.is_some() && shape.main_loop != MainLoop::TakingTurns;
        let overhead = if overlaps { 2 * OVERHEAD } else { OVERHEAD };
        self.sum_registers(shape) + fetched[0] + fetched[1] + operands + overhead
    }

    /// The most vector registers that a thread can have, with the whole workgroup running.
    fn most_registers(&self, shape: &Shape) -> u32 {
        let Processor { vgprs, agprs, simd, default_wave_size, .. } = *self.processor;
        let addressable = vgprs + if shape.unit.is_some() { agprs } else { 0 };
        let file = simd.map_or(u32::MAX, |simd| simd.vgprs.max(addressable));
        addressable.min(file / shape.threads().div_ceil(4 * default_wave_size))
    }
}
