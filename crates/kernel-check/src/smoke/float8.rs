//! CDNA 3's 8-bit floats. They have no infinity, and their one NaN has the place of negative zero.

use rocsmith_formats::tensile::DataType;

const SIGN: u8 = 0x80;
const LARGEST: u8 = 0x7f;

/// The number that `bits` stand for in `kind`.
pub(super) fn decode(kind: DataType, bits: u8) -> f64 {
    if bits == SIGN {
        return f64::NAN;
    }
    let (fraction_bits, bias) = if kind == DataType::Float8 { (3, 8) } else { (2, 16) };
    let exponent = i32::from((bits & LARGEST) >> fraction_bits);
    let fraction = f64::from(bits % (1 << fraction_bits)) / f64::from(1 << fraction_bits);
    let significand = if exponent == 0 { fraction } else { 1.0 + fraction };
    let magnitude = significand * 2f64.powi(exponent.max(1) - bias);
    if bits & SIGN == 0 { magnitude } else { -magnitude }
}

/// The numbers next to `value`, towards zero and away from it. They are the same where it is one of
/// them, or is beyond the largest.
pub(super) fn neighbours(kind: DataType, value: f64) -> [u8; 2] {
    let magnitudes: [u8; 128] = std::array::from_fn(|bits| bits as u8);
    let within = magnitudes.partition_point(|&bits| decode(kind, bits) <= value.abs());
    let inner = within.saturating_sub(1) as u8;
    let outer = if decode(kind, inner) == value.abs() { inner } else { LARGEST.min(inner + 1) };
    [inner, outer].map(|bits| if value < 0.0 && bits != 0 { bits | SIGN } else { bits })
}

/// The number nearest to `value`, with ties to even.
pub(super) fn nearest(kind: DataType, value: f64) -> u8 {
    let [inner, outer] = neighbours(kind, value);
    let rank = |bits: u8| ((decode(kind, bits) - value).abs(), bits % 2);
    if rank(inner) <= rank(outer) { inner } else { outer }
}

#[cfg(test)]
mod tests {
    use rocsmith_formats::tensile::DataType::{BFloat8, Float8};

    use super::*;

    #[test]
    fn each_format_has_its_documented_range() {
        assert_eq!([1, 0x40, 0xff].map(|bits| decode(Float8, bits)), [2f64.powi(-10), 1.0, -240.0]);
        assert_eq!(
            [1, 0x40, 0x7f].map(|bits| decode(BFloat8, bits)),
            [2f64.powi(-17), 1.0, 57344.0]
        );
    }

    #[test]
    fn rounding_takes_ties_to_even_and_clips() {
        let rounded = |value| decode(Float8, nearest(Float8, value));
        assert_eq!([17.0, 19.0, -17.5, 1e9, -1e-9].map(rounded), [16.0, 20.0, -18.0, 240.0, 0.0]);
    }
}
