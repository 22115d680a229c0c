//! hipBLASLt's types of numbers, and small whole numbers in each.

use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub(crate) enum DataType {
    Double,
    Float,
    Half,
    BFloat16,
    /// E4M3.
    Float8,
    /// E5M2.
    BFloat8,
    Int32,
    Int8,
    /// Such as the 8-bit floats of gfx942, or those of 4 and 6 bits.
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
            Self::Float8 | Self::BFloat8 | Self::Int8 | Self::Other => 1,
        }
    }

    /// The bits of its exponent, if it is a float.
    fn exponent_bits(self) -> Option<u32> {
        match self {
            Self::Double => Some(11),
            Self::Float | Self::BFloat16 => Some(8),
            Self::Half | Self::BFloat8 => Some(5),
            Self::Float8 => Some(4),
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
                let exponent = u64::from(power) + (1 << (exponent_bits - 1)) - 1;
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
        if value == 0 && self.exponent_bits().is_some() {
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
        assert!(DataType::Half.holds(&[0, 0x80], 0) && !DataType::Int8.holds(&[0x80], 0));
    }
}
