//! The types of a matrix's elements.

use crate::dialect::Dialect;
use crate::isa::float8::Float8;
use crate::state::Lanes;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    U8,
    I8,
    Float8(Float8),
    F16,
    Bf16,
    /// An f32 of which only ten bits of the fraction count.
    Xf32,
    F32,
    I32,
    F64,
}

impl Element {
    /// From its name in a mnemonic. A modifier says which of the `iu8`s are signed.
    pub(super) fn parse(name: &str, dialect: Dialect) -> Option<Self> {
        Some(match name {
            "iu8" => Self::U8,
            "i8" => Self::I8,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "xf32" => Self::Xf32,
            "f32" => Self::F32,
            "i32" => Self::I32,
            "f64" => Self::F64,
            _ => Self::Float8(Float8::parse(name, dialect)?),
        })
    }

    #[inline(always)]
    pub(super) fn bits(self) -> usize {
        match self {
            Self::U8 | Self::I8 | Self::Float8(_) => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::Xf32 | Self::F32 | Self::I32 => 32,
            Self::F64 => 64,
        }
    }

    #[inline(always)]
    pub(super) fn words(self) -> usize {
        self.bits().div_ceil(32)
    }

    /// Turns the element at bit `shift` of each lane into an f32. An f64's words stay as they are.
    #[inline(always)]
    pub(super) fn widen(self, lanes: &mut Lanes, shift: usize, flushes: bool) {
        lanes.apply(|bits| bits >> shift);
        if flushes {
            let (exponent, sign) = match self {
                Self::F16 => (0x7c00, 0x8000),
                Self::Bf16 => (0x7f80, 0x8000),
                _ => (0x7f80_0000, 1 << 31),
            };
            lanes.apply(|bits| if bits & exponent == 0 { bits & sign } else { bits });
        }
        match self {
            Self::U8 => lanes.apply(|bits| f32::from(bits as u8).to_bits()),
            Self::I8 => lanes.apply(|bits| f32::from(bits as i8).to_bits()),
            Self::Float8(format) => {
                let values = format.values();
                lanes.apply(|bits| values[usize::from(bits as u8)].to_bits());
            }
            Self::F16 => lanes.widen_f16(),
            Self::Bf16 => lanes.apply(|bits| bits << 16),
            Self::Xf32 => lanes.apply(|bits| bits & !0x1fff),
            Self::F32 | Self::I32 | Self::F64 => {}
        }
    }
}
