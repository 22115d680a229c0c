//! WMMA: D = A B + C on 16 by 16 matrices, whatever EXEC says.
//!
//! Lane `l` holds row `l % 16` of A and column `l % 16` of B, with K running through its registers.
//! Each group of 16 lanes needs its own copy of both. Of C and D it holds that column too: with `g`
//! groups in the wave, register `r` has row `r * g + l / 16`.

use super::Decoded;
use super::operand::{Format, Kind};
use super::text::Text;
use crate::host::Host;
use crate::state::{LANES, Lanes, Register, Wave};

const K: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Element {
    F16,
    Bf16,
    U8,
    I8,
    /// f32 or i32.
    Word,
}

#[derive(Clone, Copy)]
enum Addend {
    Vgprs(u8),
    Constant(u32),
}

pub(super) struct Matrix {
    d: u8,
    a: (u8, Element),
    b: (u8, Element),
    c: Addend,
    result: Element,
    /// Where a 16-bit C and D lie in their registers.
    shift: u32,
}

impl Matrix {
    /// Only those that AMD's own kernels confirm.
    pub(super) fn decode(text: &mut Text<'_>) -> Decoded<Self> {
        let (result, a, b) = match text.written {
            "v_wmma_f32_16x16x16_f16" => (Element::Word, Element::F16, Element::F16),
            "v_wmma_f32_16x16x16_bf16" => (Element::Word, Element::Bf16, Element::Bf16),
            "v_wmma_f16_16x16x16_f16" => (Element::F16, Element::F16, Element::F16),
            "v_wmma_i32_16x16x16_iu8" => {
                let signed = text.bits("neg_lo", false)?;
                let byte = |index| if signed(index) { Element::I8 } else { Element::U8 };
                (Element::Word, byte(0), byte(1))
            }
            _ => return Err(text.unknown()),
        };
        let (rows, words) =
            (if text.dialect.wave64 { 4 } else { 8 }, (K as u32 * a.bits() / 32) as u8);
        let d = text.write_vgprs(rows)?;
        let (a, b) = ((text.read_vgprs(words)?, a), (text.read_vgprs(words)?, b));
        let addend = text.operand()?;
        let format = if result == Element::F16 { Format::F16 } else { Format::B32 };
        let c = match (addend.kind, addend.constant(format)) {
            (Kind::Vgpr(first), _) if addend.count == rows => {
                text.usage.reads(Register::vector(first), rows);
                Addend::Vgprs(first)
            }
            (_, Some(bits)) => Addend::Constant(bits as u32),
            _ => return Err(text.bad_operands()),
        };
        let high = result == Element::F16 && text.bits("op_sel", false)?(2);
        Ok(Self { d, a, b, c, result, shift: if high { 16 } else { 0 } })
    }

    #[inline(never)]
    pub(super) fn execute(&self, wave: &mut Wave, host: Host) {
        host.run(
            #[inline(always)]
            || {
                for half in 0..wave.halves {
                    if self.a.1.bits() == 8 {
                        self.multiply(wave, half, |a, b, c| a.wrapping_mul(b).wrapping_add(c));
                    } else {
                        let float = f32::from_bits;
                        self.multiply(wave, half, |a, b, c| {
                            float(a).mul_add(float(b), float(c)).to_bits()
                        });
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn multiply(&self, wave: &mut Wave, half: usize, add_product: impl Fn(u32, u32, u32) -> u32) {
        let (mut a, mut b) = ([Lanes::splat(0); K], [Lanes::splat(0); K]);
        unpack(wave, half, self.a, &mut a);
        unpack(wave, half, self.b, &mut b);
        let (groups, mut sums) = (2 * wave.halves, [Lanes::splat(0); 8]);
        let sums = &mut sums[..K / groups];
        for (register, slot) in sums.iter_mut().enumerate() {
            let mut sum = match self.c {
                Addend::Vgprs(first) => *wave.vgpr(half, first + register as u8),
                Addend::Constant(bits) => Lanes::splat(bits << self.shift),
            };
            self.result.extract(&mut sum, self.shift);
            let row = register * groups + 2 * half;
            for (a, b) in a.iter().zip(&b) {
                let (lower, upper) = (a[row], a[K + row + 1]);
                for lane in 0..LANES {
                    sum[lane] =
                        add_product(if lane < K { lower } else { upper }, b[lane], sum[lane]);
                }
            }
            *slot = sum;
        }
        for (register, sum) in sums.iter_mut().enumerate() {
            let mut field = u32::MAX;
            if self.result == Element::F16 {
                sum.narrow_to_f16();
                sum.apply(|bits| bits << self.shift);
                field = 0xffff << self.shift;
            }
            wave.vgpr_mut(half, self.d + register as u8).blend(sum, u32::MAX, field);
        }
    }
}

#[inline(always)]
fn unpack(wave: &Wave, half: usize, (first, element): (u8, Element), to: &mut [Lanes; K]) {
    for (k, lanes) in to.iter_mut().enumerate() {
        let position = k as u32 * element.bits();
        *lanes = *wave.vgpr(half, first + (position / 32) as u8);
        element.extract(lanes, position % 32);
    }
}

impl Element {
    #[inline(always)]
    fn bits(self) -> u32 {
        match self {
            Self::U8 | Self::I8 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::Word => 32,
        }
    }

    /// Turns the element at bit `shift` of each lane into an f32 or an i32.
    #[inline(always)]
    fn extract(self, lanes: &mut Lanes, shift: u32) {
        lanes.apply(|bits| bits >> shift);
        match self {
            Self::F16 => lanes.widen_f16(),
            Self::Bf16 => lanes.apply(|bits| bits << 16),
            Self::U8 => lanes.apply(|bits| bits & 0xff),
            Self::I8 => lanes.apply(|bits| bits as i8 as u32),
            Self::Word => {}
        }
    }
}
