//! Fetches an operation's sources from a wave, and writes its results back.

use rocsmith_formats::code_object::Denormals;

use super::dpp::Dpp;
use super::operation::{Compute, Inputs, Outputs};
use crate::host::Host;
use crate::isa::operand::{Format, Operand, Uniform};
use crate::state::{Halves, LANES, Lanes, Mode, Register, Usage, Wave};

pub(super) struct Part {
    compute: Compute,
    pub sources: Vec<Source>,
    pub result: Option<Destination>,
    /// The scalar register that its lane mask goes to.
    flags: Option<u8>,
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
    /// Its low and high register, if the operation can read them as they are.
    direct: Option<[u8; 2]>,
}

#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub register: u8,
    pub format: Format,
    pub high: bool,
    pub clamp: bool,
    pub scale: f32,
}

/// Working space, so that no instruction pays for clearing it.
#[derive(Default)]
pub(crate) struct Buffers {
    sources: [[Lanes; 2]; 4],
    results: [Outputs; 2],
}

impl Source {
    pub(super) fn new(place: Place, format: Format, operand: Operand) -> Self {
        let Operand { high, abs, neg, .. } = operand;
        Self { place, format, high, abs, neg, direct: None }
    }

    #[inline(always)]
    fn fetch(&self, wave: &Wave, half: usize, words: &mut [Lanes; 2]) {
        let wide = self.format.bits() == 64;
        match self.place {
            Place::Vgpr(first) => {
                words[0] = *wave.vgpr(half, first);
                if wide {
                    words[1] = *wave.vgpr(half, first + 1);
                }
            }
            Place::Uniform(mask) if self.format == Format::Mask => {
                words[0] = Lanes::from_mask((mask.read(wave) >> (LANES * half)) as u32);
            }
            Place::Uniform(uniform) => {
                let value = uniform.read(wave);
                words[0] = Lanes::splat(value as u32);
                if wide {
                    words[1] = Lanes::splat((value >> 32) as u32);
                }
            }
            Place::LaneNumber => words[0] = Lanes::from_fn(|lane| (LANES * half + lane) as u32),
        }
    }

    #[inline(always)]
    fn convert(&self, mode: Mode, words: &mut [Lanes; 2]) {
        if self.high {
            words[0].apply(|bits| bits >> 16);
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
    fn write(&self, wave: &mut Wave, half: usize, mask: u32, words: &mut [Lanes; 2]) {
        if self.clamp || self.scale != 1.0 {
            self.modify(wave.mode, words);
        }
        if self.format == Format::F16 {
            words[0].narrow_to_f16();
        }
        if !denormals(wave.mode, self.format).outputs {
            flush(self.format, words);
        }
        let field = Halves::of(self.format.bits(), self.high).mask();
        if self.high {
            words[0].apply(|bits| bits << 16);
        }
        wave.vgpr_mut(half, self.register).blend(&words[0], mask, field);
        if self.format.bits() == 64 {
            wave.vgpr_mut(half, self.register + 1).blend(&words[1], mask, field);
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
        flags: Option<u8>,
    ) -> Self {
        Self { compute, sources, result, flags, dpp: None }
    }

    /// Another part with the same operands.
    pub(super) fn twin(&self, compute: Compute) -> Self {
        Self::new(compute, self.sources.clone(), self.result, self.flags)
    }

    /// Once all modifiers are known, records the vector registers that it uses, and works out which
    /// sources need no copy.
    pub(super) fn finished(mut self, usage: &mut Usage) -> Self {
        let mut record = |first, format: Format, high, read| {
            let (count, halves) =
                (format.bits().div_ceil(32) as u8, Halves::of(format.bits(), high));
            usage.record(Register::vector(first), count, halves, read);
        };
        if let Some(Destination { register, format, high, .. }) = self.result {
            record(register, format, high, false);
        }
        for source in &mut self.sources {
            let Source { place: Place::Vgpr(first), format, high, abs, neg, .. } = *source else {
                continue;
            };
            record(first, format, high, true);
            if !(high || abs || neg || format == Format::F16 || self.dpp.is_some()) {
                source.direct = Some([first, first + u8::from(format.bits() == 64)]);
            }
        }
        self
    }

    /// Computes one half, and returns the lanes to write.
    #[inline(always)]
    fn compute(
        &self,
        (wave, half, exec): (&Wave, usize, u32),
        buffers: &mut [[Lanes; 2]; 4],
        outputs: &mut Outputs,
        host: Host,
    ) -> u32 {
        let (mut inputs, mut written): (Inputs<'_>, _) = ([[wave.vgpr(0, 0); 2]; 4], exec);
        let keeps_all = wave.mode.denormals_32.inputs && wave.mode.denormals_16_64.inputs;
        let mut dpp = self.dpp.as_deref();
        for ((source, words), input) in self.sources.iter().zip(buffers).zip(&mut inputs) {
            if let Some([low, high]) = source.direct
                && (keeps_all || denormals(wave.mode, source.format).inputs)
            {
                *input = [wave.vgpr(half, low), wave.vgpr(half, high)];
                continue;
            }
            source.fetch(wave, half, words);
            if let Some(dpp) = dpp.take() {
                written = dpp.shuffle(&mut words[0], half, exec);
            }
            source.convert(wave.mode, words);
            *input = [&words[0], &words[1]];
        }
        (self.compute)(host, &inputs, outputs);
        written
    }
}

#[inline(never)]
pub(super) fn execute(parts: &[Part], wave: &mut Wave, buffers: &mut Buffers, host: Host) {
    host.run(
        #[inline(always)]
        move || {
            let (exec, mut flags) = (wave.exec(), 0);
            for half in 0..wave.halves {
                let exec = (exec >> (LANES * half)) as u32;
                if exec == 0 {
                    continue;
                }
                let mut written = [0; 2];
                for ((part, outputs), mask) in
                    parts.iter().zip(&mut buffers.results).zip(&mut written)
                {
                    *mask = part.compute((wave, half, exec), &mut buffers.sources, outputs, host);
                }
                for ((part, outputs), mask) in parts.iter().zip(&mut buffers.results).zip(written) {
                    if let Some(result) = &part.result {
                        result.write(wave, half, mask, &mut outputs.words);
                    }
                    if part.flags.is_some() {
                        flags |= u64::from(outputs.flags.to_mask() & mask) << (LANES * half);
                    }
                }
            }
            // The second half may still need what the mask replaces.
            if let Some(register) = parts[0].flags {
                wave.set_mask(register, flags);
            }
        },
    );
}
