//! Elements of any type, held as pairs of f64.

use std::fmt;

use half::{bf16, f16};
use rocsmith_formats::tensile::{Alternate, DataType, Types};

use super::float8;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Number {
    pub re: f64,
    pub im: f64,
}

impl Number {
    pub(super) const ZERO: Self = Self { re: 0.0, im: 0.0 };

    /// Drops the imaginary part unless `kind` has one.
    pub(super) fn of(kind: DataType, re: f64, im: f64) -> Self {
        Self { re, im: if kind.is_complex() { im } else { 0.0 } }
    }

    /// `self + a * b`.
    pub(super) fn plus_product(self, a: Self, b: Self) -> Self {
        Self { re: self.re + a.re * b.re - a.im * b.im, im: self.im + a.re * b.im + a.im * b.re }
    }

    /// An f16 as the bf16 that a kernel for `fp16_alt_impl` multiplies.
    pub(super) fn narrowed(self, how: Alternate) -> Self {
        let carry = match how {
            Alternate::Off => return self,
            Alternate::Truncate => 0,
            Alternate::Round => 0x7fff,
        };
        let bits = ((self.re as f32).to_bits() + carry) & 0xffff_0000;
        Self { re: f32::from_bits(bits).into(), ..self }
    }

    /// The bytes of the nearest `kind`.
    pub(super) fn encode(self, kind: DataType) -> Vec<u8> {
        let Self { re, im } = self;
        match kind {
            DataType::Float | DataType::XFloat32 => (re as f32).to_le_bytes().into(),
            DataType::Double => re.to_le_bytes().into(),
            DataType::ComplexFloat => [re as f32, im as f32].map(f32::to_le_bytes).concat(),
            DataType::ComplexDouble => [re, im].map(f64::to_le_bytes).concat(),
            DataType::Half => f16::from_f32(re as f32).to_le_bytes().into(),
            DataType::BFloat16 => bf16::from_f32(re as f32).to_le_bytes().into(),
            DataType::Int8 => (re as i8).to_le_bytes().into(),
            DataType::Int32 | DataType::Int8x4 => (re as i32).to_le_bytes().into(),
            DataType::Float8
            | DataType::BFloat8
            | DataType::Float8BFloat8
            | DataType::BFloat8Float8 => vec![float8::nearest(kind, re)],
        }
    }

    /// Whether a kernel for `types` may round this result to `found`.
    pub(super) fn rounds_to(self, types: Types, found: Self) -> bool {
        let kind = types.output;
        if types.stochastic_rounding {
            let neighbours = float8::neighbours(kind, self.re);
            return neighbours.into_iter().any(|bits| float8::decode(kind, bits) == found.re);
        }
        Self::decode(kind, &self.encode(kind)) == found
    }

    /// Reads the `kind` that `bytes` starts with.
    pub(super) fn decode(kind: DataType, bytes: &[u8]) -> Self {
        fn at<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
            std::array::from_fn(|i| bytes[start + i])
        }
        let single = |start| f64::from(f32::from_le_bytes(at(bytes, start)));
        let double = |start| f64::from_le_bytes(at(bytes, start));
        let (re, im) = match kind {
            DataType::Float | DataType::XFloat32 => (single(0), 0.0),
            DataType::Double => (double(0), 0.0),
            DataType::ComplexFloat => (single(0), single(4)),
            DataType::ComplexDouble => (double(0), double(8)),
            DataType::Half => (f16::from_le_bytes(at(bytes, 0)).into(), 0.0),
            DataType::BFloat16 => (bf16::from_le_bytes(at(bytes, 0)).into(), 0.0),
            DataType::Int8 => (i8::from_le_bytes(at(bytes, 0)).into(), 0.0),
            DataType::Int32 | DataType::Int8x4 => (i32::from_le_bytes(at(bytes, 0)).into(), 0.0),
            DataType::Float8
            | DataType::BFloat8
            | DataType::Float8BFloat8
            | DataType::BFloat8Float8 => (float8::decode(kind, bytes[0]), 0.0),
        };
        Self { re, im }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { re, im } = self;
        if *im == 0.0 { write!(f, "{re}") } else { write!(f, "{re}{im:+}i") }
    }
}

/// `kind` holds every whole number of up to this many bits, with either sign.
pub(super) fn exact_bits(kind: DataType) -> i32 {
    match kind {
        DataType::BFloat8 | DataType::Float8BFloat8 | DataType::BFloat8Float8 => 3,
        DataType::Float8 => 4,
        DataType::Int8 => 7,
        DataType::BFloat16 => 8,
        DataType::Half | DataType::XFloat32 => 11,
        DataType::Float | DataType::ComplexFloat => 24,
        DataType::Int32 | DataType::Int8x4 => 31,
        DataType::Double | DataType::ComplexDouble => 53,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(kind: DataType, value: f64) -> f64 {
        Number::decode(kind, &Number::of(kind, value, 0.0).encode(kind)).re
    }

    #[test]
    fn each_type_holds_whole_numbers_up_to_its_exact_bits_and_no_further() {
        for kind in [
            DataType::BFloat8,
            DataType::Float8,
            DataType::Int8,
            DataType::BFloat16,
            DataType::Half,
            DataType::Float,
            DataType::ComplexFloat,
            DataType::Int32,
        ] {
            let limit = f64::from(1_u32 << exact_bits(kind));
            assert_eq!(rounded(kind, 1.0 - limit), 1.0 - limit, "{kind:?}");
            assert_ne!(rounded(kind, limit + 1.0), limit + 1.0, "{kind:?}");
        }
    }

    #[test]
    fn stochastic_rounding_may_give_either_neighbour_and_nothing_else() {
        let nearest = Types::new(DataType::Float8, DataType::Float8, true);
        let allowed = |types, exact| {
            let number = |re| Number { re, im: 0.0 };
            [15.0, 16.0, 18.0, 20.0].map(|found| number(exact).rounds_to(types, number(found)))
        };
        assert_eq!(allowed(nearest, 16.5), [false, true, false, false]);
        let stochastic = Types { stochastic_rounding: true, ..nearest };
        assert_eq!(allowed(stochastic, 16.5), [false, true, true, false]);
        assert_eq!(allowed(stochastic, 16.0), [false, true, false, false]);
    }

    #[test]
    fn fp16_alt_impl_truncates_or_rounds_to_bf16() {
        let narrowed = |re, how| Number { re, im: 0.0 }.narrowed(how).re;
        // From 512 on, bf16s are four apart.
        assert_eq!(narrowed(515.0, Alternate::Off), 515.0);
        assert_eq!(narrowed(515.0, Alternate::Truncate), 512.0);
        assert_eq!(narrowed(515.0, Alternate::Round), 516.0);
    }
}
