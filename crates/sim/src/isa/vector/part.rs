//! Fetches an operation's sources from a wave, and writes its results back.

use rocsmith_formats::code_object::Denormals;

use super::dpp::Dpp;
use super::field::Field;
use super::operation::{Compute, Plain, Slots};
use crate::host::Host;
use crate::isa::operand::{Format, Operand, Uniform};
use crate::state::{File, Halves, LANES, Lanes, Mode, Register, Usage, VGPRS, Wave};

/// The spare registers: a pair for each source, then a pair for each part's result, then the flags.
const SOURCES: usize = VGPRS;
const RESULTS: usize = SOURCES + 8;
const FLAGS: usize = RESULTS + 4;

#[derive(Clone)]
pub(super) struct Part {
    /// The operation on the vector registers that the operands name.
    pub plain: Plain,
    pub sources: Vec<Source>,
    pub result: Option<Destination>,
    /// The scalar registers that its lane mask goes to.
    flags: [Option<u8>; 2],
    pub dpp: Option<Box<Dpp>>,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    Vgpr(u8),
    Uniform(Uniform),
    LaneNumber,
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    place: Place,
    pub format: Format,
    pub high: bool,
    abs: bool,
    pub neg: bool,
    pub sext: bool,
    pub field: Option<Field>,
    /// Whether the operation can read its registers as they are.
    direct: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub register: u8,
    pub format: Format,
    pub high: bool,
    pub field: Option<Field>,
    pub clamp: bool,
    pub scale: f32,
}

impl Source {
    pub(super) fn new(place: Place, format: Format, operand: Operand) -> Self {
        let Operand { high, abs, neg, sext, .. } = operand;
        Self { place, format, high, abs, neg, sext, field: None, direct: false }
    }

    #[inline(always)]
    fn fetch(&self, wave: &mut Wave, half: usize, slot: usize) {
        let wide = self.format.bits() == 64;
        let value = if let Place::Uniform(uniform) = self.place { uniform.read(wave) } else { 0 };
        let file = wave.file(half);
        match self.place {
            Place::Vgpr(first) => {
                file[slot] = file[usize::from(first)];
                if wide {
                    file[slot + 1] = file[usize::from(first) + 1];
                }
            }
            Place::Uniform(_) if self.format == Format::Mask => {
                file[slot] = Lanes::from_mask((value >> (LANES * half)) as u32);
            }
            Place::Uniform(_) => {
                file[slot] = Lanes::splat(value as u32);
                if wide {
                    file[slot + 1] = Lanes::splat((value >> 32) as u32);
                }
            }
            Place::LaneNumber => file[slot] = Lanes::from_fn(|lane| (LANES * half + lane) as u32),
        }
    }

    #[inline(always)]
    fn convert(&self, mode: Mode, words: &mut [Lanes; 2]) {
        if self.high {
            words[0].apply(|bits| bits >> 16);
        }
        if let Some(field) = self.field {
            field.extract(&mut words[0]);
        }
        if self.abs || self.neg {
            let sign = 1 << ((self.format.bits() - 1) % 32);
            let (clear, flip) = (sign * u32::from(self.abs), sign * u32::from(self.neg));
            words[usize::from(self.format.bits() == 64)].apply(|bits| bits & !clear ^ flip);
        }
        if !denormals(mode, self.format).inputs {
            flush(self.format, words);
        }
        if self.format == Format::F16 {
            words[0].widen_f16();
        }
    }
}

impl Destination {
    #[inline(always)]
    fn write(&self, mode: Mode, file: &mut File, slot: usize, mask: u32) {
        let (registers, words) = split(file, slot);
        self.convert(mode, words);
        let mut field = Halves::of(self.format.bits(), self.high).mask();
        if let Some(place) = self.field {
            words[0].apply(|bits| bits & field);
            field = place.place(&mut words[0]);
        }
        if self.high {
            words[0].apply(|bits| bits << 16);
        }
        registers[usize::from(self.register)].blend(&words[0], mask, field);
        if self.format.bits() == 64 {
            registers[usize::from(self.register) + 1].blend(&words[1], mask, field);
        }
    }

    #[inline(always)]
    fn convert(&self, mode: Mode, words: &mut [Lanes; 2]) {
        if self.clamp || self.scale != 1.0 {
            self.modify(mode, words);
        }
        if self.format == Format::F16 {
            words[0].narrow_to_f16();
        }
        if !denormals(mode, self.format).outputs {
            flush(self.format, words);
        }
    }

    /// The output modifiers of a floating-point result.
    #[cold]
    fn modify(&self, mode: Mode, [low, high]: &mut [Lanes; 2]) {
        let modified = |value: f64| match value * f64::from(self.scale) {
            scaled if !self.clamp => scaled,
            scaled if scaled.is_nan() && mode.dx10_clamp => 0.0,
            scaled => scaled.clamp(0.0, 1.0),
        };
        match self.format {
            Format::F16 | Format::F32 => {
                low.apply(|bits| (modified(f32::from_bits(bits).into()) as f32).to_bits());
            }
            Format::F64 => low.iter_mut().zip(high.iter_mut()).for_each(|(low, high)| {
                let bits = u64::from(*high) << 32 | u64::from(*low);
                let bits = modified(f64::from_bits(bits)).to_bits();
                (*low, *high) = (bits as u32, (bits >> 32) as u32);
            }),
            _ => {}
        }
    }
}

/// The registers before a spare pair, and that pair.
#[inline(always)]
fn split(file: &mut File, slot: usize) -> (&mut [Lanes], &mut [Lanes; 2]) {
    let (before, spare) = file.split_at_mut(slot);
    (before, &mut spare.as_chunks_mut().0[0])
}

#[inline(always)]
fn denormals(mode: Mode, format: Format) -> Denormals {
    match format {
        Format::F32 => mode.denormals_32,
        Format::F16 | Format::F64 => mode.denormals_16_64,
        _ => Denormals { inputs: true, outputs: true },
    }
}

/// Turns denormals into zeros of the same sign.
#[inline(always)]
fn flush(format: Format, [low, high]: &mut [Lanes; 2]) {
    match format {
        Format::F16 => low.apply(|bits| if bits & 0x7c00 == 0 { bits & 0x8000 } else { bits }),
        Format::F32 => {
            low.apply(|bits| if bits & 0x7f80_0000 == 0 { bits & 1 << 31 } else { bits })
        }
        _ => {
            for lane in (0..LANES).filter(|&lane| high[lane] & 0x7ff0_0000 == 0).collect::<Vec<_>>()
            {
                (low[lane], high[lane]) = (0, high[lane] & 1 << 31);
            }
        }
    }
}

impl Part {
    pub(super) fn new(
        compute: Compute,
        sources: Vec<Source>,
        result: Option<Destination>,
        flags: [Option<u8>; 2],
    ) -> Self {
        Self {
            plain: Plain { compute, slots: Slots::default() },
            sources,
            result,
            flags,
            dpp: None,
        }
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
            self.plain.slots.result = pair(register.into());
        }
        for (source, slots) in self.sources.iter_mut().zip(&mut self.plain.slots.sources) {
            let Source { place: Place::Vgpr(first), format, high, abs, neg, field, .. } = *source
            else {
                continue;
            };
            record(first, format, high, field, true);
            *slots = pair(first.into());
            let moved = high || field.is_some() || self.dpp.is_some();
            source.direct = !(moved || abs || neg || format == Format::F16);
        }
        self
    }

    /// Whether it works straight from and to whole registers, given all lanes and all denormals.
    pub(super) fn is_plain(&self) -> bool {
        let whole = |it: Destination| {
            it.format.bits() > 16 && it.field.is_none() && !it.clamp && it.scale == 1.0
        };
        self.sources.iter().all(|it| it.direct)
            && self.result.is_some_and(whole)
            && self.flags == [None; 2]
    }

    /// Whether it reads what a plain part of 32 bits writes.
    pub(super) fn reads_result_of(&self, other: &Self) -> bool {
        self.plain.slots.sources[..self.sources.len()]
            .iter()
            .any(|it| it[0] == other.plain.slots.result[0])
    }

    /// The result, or else the flag, of a part whose sources are the same in every lane.
    pub(super) fn evaluate(&self, wave: &mut Wave, host: Host) -> u32 {
        self.compute(wave, 0, u32::MAX, RESULTS, host);
        let (mode, file) = (wave.mode, wave.file(0));
        let Some(result) = &self.result else { return file[FLAGS][0] };
        result.convert(mode, split(file, RESULTS).1);
        file[RESULTS][0]
    }

    /// Computes one half into the spare pair at `result`, and returns the lanes to write.
    #[inline(always)]
    fn compute(&self, wave: &mut Wave, half: usize, exec: u32, result: usize, host: Host) -> u32 {
        let mut slots = Slots { result: pair(result), flags: FLAGS as u16, ..self.plain.slots };
        let (mode, mut written, mut dpp) = (wave.mode, exec, self.dpp.as_deref());
        for (index, (source, slots)) in self.sources.iter().zip(&mut slots.sources).enumerate() {
            if source.direct && (mode.keeps_denormals() || denormals(mode, source.format).inputs) {
                continue;
            }
            let spare = SOURCES + 2 * index;
            source.fetch(wave, half, spare);
            let (_, words) = split(wave.file(half), spare);
            if let Some(dpp) = dpp.take() {
                written = dpp.shuffle(&mut words[0], half, exec);
            }
            source.convert(mode, words);
            *slots = pair(spare);
        }
        (self.plain.compute)(host, wave.file(half), &slots);
        written
    }
}

#[inline(always)]
fn pair(first: usize) -> [u16; 2] {
    [first as u16, first as u16 + 1]
}

#[inline(never)]
pub(super) fn execute(parts: &[Part], wave: &mut Wave, host: Host) {
    host.run(
        #[inline(always)]
        move || {
            let (exec, mode, mut flags) = (wave.exec(), wave.mode, 0);
            for half in 0..wave.halves {
                let (exec, mut written) = ((exec >> (LANES * half)) as u32, [0; 2]);
                if exec == 0 {
                    continue;
                }
                for (index, part) in parts.iter().enumerate() {
                    written[index] = part.compute(wave, half, exec, RESULTS + 2 * index, host);
                }
                let file = wave.file(half);
                for (index, part) in parts.iter().enumerate() {
                    if let Some(result) = &part.result {
                        result.write(mode, file, RESULTS + 2 * index, written[index]);
                    }
                }
                if parts[0].flags != [None; 2] {
                    flags |= u64::from(file[FLAGS].to_mask() & written[0]) << (LANES * half);
                }
            }
            // The second half may still need what the mask replaces.
            for register in parts[0].flags.into_iter().flatten() {
                wave.set_mask(register, flags);
            }
        },
    );
}
