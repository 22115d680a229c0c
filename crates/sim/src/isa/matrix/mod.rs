//! Matrix instructions: D = A B + C across the whole wave, whatever EXEC says.

mod confirmed;
mod element;
mod layout;
mod product;

use self::element::Element;
use self::layout::{Layout, Shape};
use super::operand::{Format, Kind};
use super::text::{Decoded, Text};
use crate::host::Host;
use crate::registers::{Register, VGPRS, Vgpr};
use crate::state::{Lanes, Wave};
pub(crate) use confirmed::is_confirmed;
pub use confirmed::{CONFIRMATIONS, Confirmation, Judge};
pub(super) use product::Factors;

/// Where a 16-bit result is summed, as f32.
const SPARE: usize = VGPRS;

#[derive(Clone, Copy)]
enum Addend {
    Vgprs(Vgpr),
    Constant(u64),
}

pub(super) struct Matrix {
    d: Vgpr,
    factors: [(Vgpr, Element); 2],
    c: Addend,
    result: Element,
    layout: Layout,
    /// The bit at which a 16-bit C and D start, and how many bits lie between their items.
    spacing: (usize, usize),
    flushes: bool,
    /// Whether a sum of integers stops at the ends of their range.
    saturates: bool,
}

impl Matrix {
    /// Modifiers that share lanes between blocks are not taken, and so are refused by name.
    pub(super) fn decode(text: &mut Text<'_>) -> Decoded<Self> {
        let shape = Shape::parse(text.written, text.dialect).ok_or_else(|| text.unknown())?;
        if text.dialect.wave64 && !text.dialect.is_gcn() {
            return Err(text.unknown() + " in waves of 64");
        }
        let words = text.registers_of(1);
        let layout = Layout::of(&shape, text.dialect, words.into());
        let layout = layout.ok_or_else(|| text.bad_operands())?;
        let mut inputs = shape.inputs;
        if inputs[0] == Element::U8 {
            let signed = text.bits("neg_lo", false)?;
            inputs = [0, 1].map(|index| if signed(index) { Element::I8 } else { Element::U8 });
        }
        let spacing = match (shape.result, text.dialect.generation) {
            (Element::F16, 11) => (if text.bits("op_sel", false)?(2) { 16 } else { 0 }, 32),
            (result, _) => (0, result.bits()),
        };
        let rows = (layout.items * spacing.1 / 32) as u8;
        let d = text.write_vgprs(rows)?;
        let factors = [(text.read_vgprs(words)?, inputs[0]), (text.read_vgprs(words)?, inputs[1])];
        let addend = text.operand()?;
        let format = match shape.result {
            Element::F16 => Format::F16,
            Element::F64 => Format::F64,
            _ => Format::B32,
        };
        let c = match (addend.kind, addend.constant(format)) {
            (Kind::Vgpr(first), _) if addend.count == rows => {
                text.usage.reads(Register::vector(first), rows);
                Addend::Vgprs(first)
            }
            (_, Some(bits)) => Addend::Constant(bits),
            _ => return Err(text.bad_operands()),
        };
        let flushes = text.dialect.flushes_dot_products() && inputs[0].bits() == 16;
        let saturates = shape.result == Element::I32 && text.flag("clamp");
        Ok(Self { d, factors, c, result: shape.result, layout, spacing, flushes, saturates })
    }

    #[inline(never)]
    pub(super) fn execute(&self, wave: &mut Wave, factors: &mut Factors, host: Host) {
        let sums = if self.result == Element::F16 { SPARE } else { self.d.into() };
        host.run(
            #[inline(always)]
            || {
                for half in 0..wave.halves {
                    self.unpack(wave.file(half), half, factors);
                    self.start(wave.file(half), sums);
                }
            },
        );
        product::add(&self.layout, self.result, self.saturates, factors, wave, sums, host);
        if self.result == Element::F16 || self.flushes {
            host.run(
                #[inline(always)]
                || {
                    for half in 0..wave.halves {
                        self.finish(wave.file(half), sums);
                    }
                },
            );
        }
    }

    #[inline(always)]
    fn unpack(&self, file: &[Lanes], half: usize, factors: &mut Factors) {
        for (&(first, element), to) in self.factors.iter().zip(&mut factors.0) {
            let bits = element.bits().min(32);
            for (word, to) in to[..self.layout.depth * element.words()].iter_mut().enumerate() {
                let mut lanes = file[usize::from(first) + word * bits / 32];
                element.widen(&mut lanes, word * bits % 32, self.flushes);
                to[half] = lanes;
            }
        }
    }

    /// Puts C where the products are added to it.
    #[inline(always)]
    fn start(&self, file: &mut [Lanes], sums: usize) {
        let words = self.result.words();
        let narrow = self.result == Element::F16;
        let count = self.layout.items * words;
        match self.c {
            Addend::Vgprs(first) if narrow => {
                for item in 0..count {
                    let at = self.spacing.0 + item * self.spacing.1;
                    file[sums + item] = file[usize::from(first) + at / 32];
                    self.result.widen(&mut file[sums + item], at % 32, false);
                }
            }
            Addend::Vgprs(first) if usize::from(first) == sums => {}
            Addend::Vgprs(first) => {
                file.copy_within(first.into()..usize::from(first) + count, sums)
            }
            Addend::Constant(bits) => {
                for (index, lanes) in file[sums..][..count].iter_mut().enumerate() {
                    *lanes = Lanes::splat((bits >> (index % words * 32)) as u32);
                    if narrow {
                        lanes.widen_f16();
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn finish(&self, file: &mut [Lanes], sums: usize) {
        for item in 0..self.layout.items {
            if self.result != Element::F16 {
                Element::F32.widen(&mut file[sums + item], 0, self.flushes);
                continue;
            }
            let mut sum = file[sums + item];
            let at = self.spacing.0 + item * self.spacing.1;
            sum.narrow_to_f16();
            sum.apply(|bits| bits << (at % 32));
            file[usize::from(self.d) + at / 32].blend(&sum, u32::MAX, 0xffff << (at % 32));
        }
    }
}
