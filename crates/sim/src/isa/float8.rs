//! The 8-bit floats. Mnemonics call those with three bits of fraction `fp8`, and those with two `bf8`.

use std::sync::OnceLock;

use crate::dialect::Dialect;

/// One of the four formats.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Float8 {
    fraction_bits: i32,
    /// Whether it is gfx942's kind, with no infinity and one NaN in the place of negative zero.
    /// Later GPUs have the Open Compute Project's kind.
    is_fnuz: bool,
}

const SIGN: u8 = 0x80;

impl Float8 {
    pub(super) fn parse(name: &str, dialect: Dialect) -> Option<Self> {
        let fraction_bits = match name {
            "fp8" => 3,
            "bf8" => 2,
            _ => return None,
        };
        Some(Self { fraction_bits, is_fnuz: dialect.cdna == 3 })
    }

    /// The exponent of the smallest normal number.
    fn least_exponent(self) -> i32 {
        let exponent_bits = 7 - self.fraction_bits;
        2 - (1 << (exponent_bits - 1)) - i32::from(self.is_fnuz)
    }

    /// The bits of the largest finite number. The next are those of infinity, or else of a NaN.
    fn largest(self) -> u8 {
        match (self.is_fnuz, self.fraction_bits) {
            (true, _) => 0x7f,
            (false, 3) => 0x7e,
            (false, _) => 0x7b,
        }
    }

    /// What each of the 256 numbers is.
    pub(super) fn values(self) -> &'static [f32; 256] {
        static TABLES: [[OnceLock<[f32; 256]>; 2]; 2] =
            [const { [const { OnceLock::new() }; 2] }; 2];
        let table = &TABLES[usize::from(self.is_fnuz)][usize::from(self.fraction_bits == 3)];
        table.get_or_init(|| std::array::from_fn(|bits| self.to_f32(bits as u8)))
    }

    fn to_f32(self, bits: u8) -> f32 {
        let magnitude = bits & !SIGN;
        let size = if self.is_fnuz && bits == SIGN {
            f32::NAN
        } else if magnitude > self.largest() {
            if magnitude == 0x7c { f32::INFINITY } else { f32::NAN }
        } else {
            let exponent = (i32::from(magnitude) >> self.fraction_bits).max(1) - 1;
            let steps = i32::from(magnitude) - (exponent << self.fraction_bits);
            libm::scalbnf(steps as f32, exponent + self.least_exponent() - self.fraction_bits)
        };
        if bits & SIGN == 0 { size } else { -size }
    }

    /// Ties go to even. What is too large becomes infinity, or a NaN where there is none.
    pub(super) fn nearest(self, value: f32) -> u8 {
        self.rounded(value, f64::round_ties_even)
    }

    /// Rounds away from zero if the top bits of `random` carry into the last place that is kept.
    pub(super) fn stochastic(self, value: f32, random: u32) -> u8 {
        let dropped_bits = f32::MANTISSA_DIGITS as i32 - 1 - self.fraction_bits;
        let noise = libm::scalbn((random >> (32 - dropped_bits)).into(), -dropped_bits);
        self.rounded(value, |steps| (steps + noise).floor())
    }

    /// `round` gets the magnitude in units of the last place.
    fn rounded(self, value: f32, round: impl Fn(f64) -> f64) -> u8 {
        let sign = if value.is_sign_negative() { SIGN } else { 0 };
        if value.is_nan() {
            return if self.is_fnuz { SIGN } else { sign | 0x7f };
        }
        let size = f64::from(value.abs().min(f32::MAX));
        let exponent = libm::ilogb(size).max(self.least_exponent());
        let steps = round(libm::scalbn(size, self.fraction_bits - exponent)) as i32;
        let magnitude = ((exponent - self.least_exponent()) << self.fraction_bits) + steps;
        match magnitude.min(i32::from(self.largest()) + 1) as u8 {
            0 if self.is_fnuz => 0,
            magnitude => sign | magnitude,
        }
    }
}
