//! An operation together with its operands.

use super::dpp::{Dpp, MOVED};
use super::field::Field;
use super::operation::{Compute, Slots};
use super::staging::{Destination, Place, Source, denormals, split};
use crate::host::Host;
use crate::isa::operand::{Format, Uniform};
use crate::registers::{Halves, Register, Usage, VGPRS};
use crate::state::{LANES, Slot, Wave};

/// The spare registers: a pair for each source, then a pair for each part's result, then the flags.
const SOURCES: usize = VGPRS;
const RESULTS: usize = SOURCES + 8;
const FLAGS: usize = RESULTS + 4;

#[derive(Clone)]
pub(super) struct Part {
    pub compute: Compute,
    /// The vector registers that the operands name.
    pub slots: Slots,
    pub sources: Vec<Source>,
    pub result: Option<Destination>,
    /// The scalar registers that its lane mask goes to.
    flags: [Option<u8>; 2],
    pub dpp: Option<Box<Dpp>>,
}

impl Part {
    pub(super) fn new(
        compute: Compute,
        sources: Vec<Source>,
        result: Option<Destination>,
        flags: [Option<u8>; 2],
    ) -> Self {
        Self { compute, slots: Slots::default(), sources, result, flags, dpp: None }
    }

    /// Once all modifiers are known, records the vector registers that it uses, and works out which
    /// sources need no copy.
    pub(super) fn finished(mut self, usage: &mut Usage) -> Self {
        let mut record = |first, format: Format, high, field: Option<Field>, read| {
            let halves =
                if field.is_some() { Halves::Both } else { Halves::of(format.bits(), high) };
            usage.record(Register::vector(first), format.bits().div_ceil(32) as u8, halves, read);
        };
        if let Some(Destination { register, format, high, field, .. }) = self.result {
            record(register, format, high, field, false);
            self.slots.result = pair(register.into());
        }
        for (source, slots) in self.sources.iter_mut().zip(&mut self.slots.sources) {
            let Source { place: Place::Vgpr(first), format, high, abs, neg, field, .. } = *source
            else {
                continue;
            };
            record(first, format, high, field, true);
            *slots = pair(first.into());
            let moved = high || field.is_some() || self.dpp.is_some();
            source.direct = !(moved || abs || neg || format == Format::F16);
        }
        if self.dpp.is_some() {
            self.sources[0].place = Place::Vgpr(MOVED);
        }
        self
    }

    /// Whether it works straight to whole registers, given all lanes and all denormals.
    pub(super) fn is_plain(&self) -> bool {
        let whole = |result: Destination| {
            result.format.bits() > 16
                && result.field.is_none()
                && !result.clamp
                && result.scale == 1.0
        };
        self.result.is_some_and(whole) && self.flags == [None; 2] && self.dpp.is_none()
    }

    /// If it takes each source as it is: the uniform ones, each with a spare register to spread it
    /// over, and where the operation then finds all of them.
    pub(super) fn without_conversions(&self) -> Option<(Vec<(Uniform, Slot)>, Slots)> {
        let mut uniforms = Vec::new();
        let mut slots = self.slots;
        for (index, source) in self.sources.iter().enumerate().filter(|(_, source)| !source.direct)
        {
            let Source {
                place: Place::Uniform(value),
                format: Format::B32 | Format::F32,
                high: false,
                abs: false,
                neg: false,
                field: None,
                ..
            } = *source
            else {
                return None;
            };
            slots.sources[index] = pair(SOURCES + 2 * index);
            uniforms.push((value, slots.sources[index][0]));
        }
        Some((uniforms, slots))
    }

    /// Does a plain part.
    #[inline(always)]
    pub(super) fn execute_plainly(&self, wave: &mut Wave, host: Host) {
        host.run(
            #[inline(always)]
            move || {
                for half in 0..wave.halves {
                    self.compute(wave, half, self.slots.result, host);
                }
            },
        );
    }

    /// Whether it reads what a plain part of 32 bits writes.
    pub(super) fn reads_result_of(&self, other: &Self) -> bool {
        self.slots.sources[..self.sources.len()]
            .iter()
            .any(|slots| slots[0] == other.slots.result[0])
    }

    /// The result, or else the flag, of a part whose sources are the same in every lane.
    pub(super) fn evaluate(&self, wave: &mut Wave, host: Host) -> u32 {
        self.compute(wave, 0, pair(RESULTS), host);
        let mode = wave.mode;
        let file = wave.file(0);
        let Some(result) = &self.result else { return file[FLAGS][0] };
        result.convert(mode, split(file, RESULTS).1);
        file[RESULTS][0]
    }

    /// Computes one half into the pair `result`.
    #[inline(always)]
    fn compute(&self, wave: &mut Wave, half: usize, result: [Slot; 2], host: Host) {
        let mut slots = Slots { result, flags: Slot::new(FLAGS), ..self.slots };
        let mode = wave.mode;
        for (index, (source, slots)) in self.sources.iter().zip(&mut slots.sources).enumerate() {
            if source.direct && (mode.keeps_denormals() || denormals(mode, source.format).inputs) {
                continue;
            }
            let spare = SOURCES + 2 * index;
            source.fetch(wave, half, spare);
            let (_, words) = split(wave.file(half), spare);
            source.convert(mode, words);
            *slots = pair(spare);
        }
        self.compute.run(host, wave.file(half), &[slots]);
    }
}

#[inline(always)]
fn pair(first: usize) -> [Slot; 2] {
    [Slot::new(first), Slot::new(first + 1)]
}

#[inline(never)]
pub(super) fn execute(parts: &[Part], wave: &mut Wave, host: Host) {
    host.run(
        #[inline(always)]
        move || {
            let lanes = parts[0].dpp.as_ref().map_or(wave.exec(), |dpp| dpp.shuffle(wave));
            let mode = wave.mode;
            let mut flags = 0;
            for half in 0..wave.halves {
                let written = (lanes >> (LANES * half)) as u32;
                if written == 0 {
                    continue;
                }
                for (index, part) in parts.iter().enumerate() {
                    part.compute(wave, half, pair(RESULTS + 2 * index), host);
                }
                let file = wave.file(half);
                for (index, part) in parts.iter().enumerate() {
                    if let Some(result) = &part.result {
                        result.write(mode, file, RESULTS + 2 * index, written);
                    }
                }
                if parts[0].flags != [None; 2] {
                    flags |= u64::from(file[FLAGS].to_mask() & written) << (LANES * half);
                }
            }
            // The second half may still need what the mask replaces.
            for register in parts[0].flags.into_iter().flatten() {
                wave.set_mask(register, flags);
            }
        },
    );
}
