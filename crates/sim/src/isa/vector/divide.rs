//! The steps around a Newton division: scale the operands out of the ranges where it would lose
//! bits, undo that in the last multiply-add, and mend the special cases.

use libm::{frexp, scalbn};

use super::operation::{Implied, Operation, op3, op4};

/// What the steps need to know of a type. They work in f64, which holds every f32.
#[derive(Clone, Copy)]
struct Limits {
    /// The power of two that operands are scaled by.
    scale: i32,
    /// The difference of exponents from which the quotient is near overflow.
    gap: i32,
    precision: i32,
    /// The smallest normal number.
    normal: f64,
}

const SINGLE: Limits =
    Limits { scale: 64, gap: 96, precision: 24, normal: f32::MIN_POSITIVE as f64 };
const DOUBLE: Limits = Limits { scale: 128, gap: 768, precision: 53, normal: f64::MIN_POSITIVE };

pub(super) fn find(name: &str) -> Option<Operation> {
    let fixup_f32 = |a: f32, b: f32, c: f32| SINGLE.fixup(a.into(), b.into(), c.into()) as f32;
    Some(match name {
        "div_scale_f32" => op3(|a: f32, b: f32, c: f32| {
            let (scaled, undo) = SINGLE.scale(a.into(), b.into(), c.into());
            (scaled as f32, undo)
        }),
        "div_scale_f64" => op3(|a, b, c| DOUBLE.scale(a, b, c)),
        "div_fmas_f32" => op4(|a: f32, b: f32, c: f32, undo: bool| {
            if undo { SINGLE.undo(a.into(), b.into(), c.into()) as f32 } else { a.mul_add(b, c) }
        })
        .implying(Implied::Vcc),
        "div_fmas_f64" => op4(
            |a: f64, b: f64, c: f64, undo: bool| {
                if undo { DOUBLE.undo(a, b, c) } else { a.mul_add(b, c) }
            },
        )
        .implying(Implied::Vcc),
        "div_fixup_f16" => op3(fixup_f32).on_f16().giving_f16(),
        "div_fixup_f32" => op3(fixup_f32),
        "div_fixup_f64" => op3(|a, b, c| DOUBLE.fixup(a, b, c)),
        _ => return None,
    })
}

impl Limits {
    /// `value` is one of the other two. Also returns whether the quotient will need scaling back.
    fn scale(self, value: f64, denominator: f64, numerator: f64) -> (f64, bool) {
        let by = |wanted: bool, power: i32| if wanted { scalbn(value, power) } else { value };
        let huge_denominator = denominator.abs() > self.normal.recip();
        let tiny_quotient = (numerator / denominator).abs() < self.normal;
        if numerator == 0.0 || denominator == 0.0 {
            (f64::NAN, false)
        } else if frexp(numerator).1 - frexp(denominator).1 >= self.gap {
            (by(value == denominator, self.scale), true)
        } else if denominator.abs() < self.normal {
            (by(true, self.scale), false)
        } else if huge_denominator {
            (by(!tiny_quotient || value == denominator, -self.scale), tiny_quotient)
        } else if tiny_quotient {
            (by(value == numerator, self.scale), true)
        } else {
            (by(numerator.abs() < scalbn(self.normal, self.precision), self.scale), false)
        }
    }

    /// `a * b + quotient`, scaled back in the direction that the quotient's size shows.
    fn undo(self, a: f64, b: f64, quotient: f64) -> f64 {
        let power = if quotient.abs() >= 1.0 { self.scale } else { -self.scale };
        let sum = a.mul_add(b, quotient);
        let error = a.mul_add(b, quotient - sum);
        let scaled = scalbn(sum, power);
        // A GPU rounds once. Rounding twice differs only where the sum is halfway between two
        // denormals, and there the first rounding's error says which is nearer.
        let halfway =
            power < 0 && (sum - scalbn(scaled, -power)).abs() == scalbn(0.5, -1074 - power);
        if !halfway || error == 0.0 {
            return scaled;
        }
        scalbn(if error > 0.0 { sum.next_up() } else { sum.next_down() }, power)
    }

    fn fixup(self, quotient: f64, denominator: f64, numerator: f64) -> f64 {
        let ordinary = |value: f64| value.is_finite() && value != 0.0;
        let exact = numerator / denominator;
        if !ordinary(numerator) || !ordinary(denominator) || exact == 0.0 {
            exact
        } else if quotient.is_finite() || exact.abs() < self.normal {
            (if quotient.is_finite() { quotient } else { 0.0 }).copysign(exact)
        } else {
            f64::INFINITY.copysign(exact)
        }
    }
}
