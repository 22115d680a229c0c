//! hipBLASLt's types of numbers, and small whole numbers in each.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum DataType {
    Double,
    Float,
    Half,
    BFloat16,
    /// E4M3.
    Float8,
    /// E5M2.
    BFloat8,
    /// gfx942's E4M3, whose exponent has a bias of one more, and which has no negative zero.
    #[serde(rename = "Float8_fnuz")]
    Float8Fnuz,
    /// Its E5M2, likewise.
    #[serde(rename = "BFloat8_fnuz")]
    BFloat8Fnuz,
    Int32,
    Int8,
    /// Such as the floats of 4 and 6 bits.
    #[serde(other)]
    Other,
}

impl DataType {
    /// How the names of helper kernels write it.
    pub(crate) fn letters(self) -> &'static str {
        match self {
            Self::Double => "D",
            Self::Float => "S",
            Self::Half => "H",
            Self::BFloat16 => "B",
            Self::Float8 => "F8",
            Self::BFloat8 => "B8",
            Self::Float8Fnuz => "F8N",
            Self::BFloat8Fnuz => "B8N",
            Self::Int32 => "I",
            Self::Int8 => "I8",
            Self::Other => "?",
        }
    }

    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Double => 8,
            Self::Float | Self::Int32 => 4,
            Self::Half | Self::BFloat16 => 2,
            _ => 1,
        }
    }

    pub(crate) fn is_float8(self) -> bool {
        self.bytes() == 1 && self.exponent_bits().is_some()
    }

    fn is_fnuz(self) -> bool {
        matches!(self, Self::Float8Fnuz | Self::BFloat8Fnuz)
    }

    /// How a kernel is told that its bias has this type.
    pub(crate) fn number(self) -> u32 {
        match self {
            Self::Double => 1,
            Self::Half => 4,
            Self::Int32 => 6,
            Self::BFloat16 => 7,
            Self::Int8 => 8,
            _ => 0,
        }
    }

    /// The bits of its exponent, if it is a float.
    fn exponent_bits(self) -> Option<u32> {
        match self {
            Self::Double => Some(11),
            Self::Float | Self::BFloat16 => Some(8),
            Self::Half | Self::BFloat8 | Self::BFloat8Fnuz => Some(5),
            Self::Float8 | Self::Float8Fnuz => Some(4),
            Self::Int32 | Self::Int8 | Self::Other => None,
        }
    }

    /// The bytes of `value`, which the type must be able to hold exactly.
    pub(crate) fn encode(self, value: i32) -> Vec<u8> {
        let bits = match self.exponent_bits() {
            Some(exponent_bits) if value != 0 => {
                let sign = 8 * self.bytes() as u32 - 1;
                let fraction_bits = sign - exponent_bits;
                let magnitude = u128::from(value.unsigned_abs());
                let power = magnitude.ilog2();
                let bias = (1 << (exponent_bits - 1)) - u64::from(!self.is_fnuz());
                let exponent = u64::from(power) + bias;
                let fraction = ((magnitude - (1 << power)) << fraction_bits) >> power;
                u64::from(value < 0) << sign | exponent << fraction_bits | fraction as u64
            }
            _ => i64::from(value) as u64,
        };
        bits.to_le_bytes()[..self.bytes()].to_vec()
    }

    /// Whether `bytes` are `value`. A float's zero may have either sign.
    pub(crate) fn holds(self, bytes: &[u8], value: i32) -> bool {
        let mut expected = self.encode(value);
        if value == 0 && self.exponent_bits().is_some() && !self.is_fnuz() {
            expected[self.bytes() - 1] = bytes[self.bytes() - 1] & 0x80;
        }
        bytes == expected
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_have_the_bits_that_each_format_defines() {
        for value in -256..=256 {
            assert_eq!(DataType::Double.encode(value), f64::from(value).to_le_bytes());
            assert_eq!(DataType::Float.encode(value), (value as f32).to_le_bytes());
            assert_eq!(DataType::BFloat16.encode(value), (value as f32).to_le_bytes()[2..]);
            assert_eq!(DataType::Int32.encode(value), value.to_le_bytes());
        }
        assert_eq!(DataType::Half.encode(-3), [0x00, 0xc2]);
        assert_eq!(DataType::Float8.encode(3), [0x44]);
        assert_eq!(DataType::BFloat8.encode(-3), [0xc2]);
        assert_eq!(DataType::Float8Fnuz.encode(3), [0x4c]);
        assert!(!DataType::Float8Fnuz.holds(&[0x80], 0));
        assert!(DataType::Half.holds(&[0, 0x80], 0) && !DataType::Int8.holds(&[0x80], 0));
    }
}
