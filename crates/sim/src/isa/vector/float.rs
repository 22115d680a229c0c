//! What each floating-point vector instruction computes. Approximations such as `v_rcp_f32` are
//! correctly rounded here, where a GPU may be one unit in the last place off.

use std::f64::consts::TAU;

use half::{bf16, f16};
use libm::{frexp, frexpf, scalbn, scalbnf};

use super::operation::{Implied, Operation, op1, op2, op3};
use super::{divide, reduce};
use crate::dialect::Dialect;
use crate::isa::float8::Float8;

/// The instructions that f32 and f64 have in common.
macro_rules! common {
    ($stem:expr, $float:ident, $frexp:ident, $scalbn:ident) => {{
        // Unlike the host's, these order the zeros.
        let min = |a: $float, b: $float| {
            if a < b || b.is_nan() || a == b && a.is_sign_negative() { a } else { b }
        };
        let max = |a: $float, b: $float| {
            if a > b || b.is_nan() || a == b && b.is_sign_negative() { a } else { b }
        };
        // These pass a NaN on.
        let minimum =
            move |a: $float, b: $float| if a.is_nan() || b.is_nan() { a + b } else { min(a, b) };
        let maximum =
            move |a: $float, b: $float| if a.is_nan() || b.is_nan() { a + b } else { max(a, b) };
        Some(match $stem {
            "add" => op2(|a: $float, b: $float| a + b),
            "sub" => op2(|a: $float, b: $float| a - b),
            "subrev" => op2(|a: $float, b: $float| b - a),
            "mul" => op2(|a: $float, b: $float| a * b),
            "fma" | "fmaak" | "fmamk" => op3($float::mul_add),
            "fmac" => op3($float::mul_add).implying(Implied::Destination),
            "min" => op2(min),
            "max" => op2(max),
            "minimum" => op2(minimum),
            "maximum" => op2(maximum),
            "minimum3" => op3(move |a, b, c| minimum(minimum(a, b), c)),
            "maximum3" => op3(move |a, b, c| maximum(maximum(a, b), c)),
            "min3" => op3(move |a, b, c| min(min(a, b), c)),
            "max3" => op3(move |a, b, c| max(max(a, b), c)),
            "minmax" => op3(move |a, b, c| max(min(a, b), c)),
            "maxmin" => op3(move |a, b, c| min(max(a, b), c)),
            "med3" => op3(move |a: $float, b: $float, c: $float| {
                let unordered = a.is_nan() || b.is_nan() || c.is_nan();
                if unordered { min(min(a, b), c) } else { max(min(a, b), min(max(a, b), c)) }
            }),
            "floor" => op1($float::floor),
            "ceil" => op1($float::ceil),
            "trunc" => op1($float::trunc),
            "rndne" => op1($float::round_ties_even),
            "fract" => op1(|a: $float| {
                let fraction = a - a.floor();
                if fraction == 1.0 { fraction.next_down() } else { fraction }
            }),
            "rcp" | "rcp_iflag" => op1($float::recip),
            "sqrt" => op1($float::sqrt),
            "rsq" => op1(|a: $float| f64::from(a).sqrt().recip() as $float),
            "ldexp" => op2($scalbn),
            "frexp_mant" => op1(|a: $float| $frexp(a).0),
            "frexp_exp_i32" => op1(|a: $float| $frexp(a).1),
            "cvt_i32" => op1(|a: $float| a as i32),
            "cvt_u32" => op1(|a: $float| a as u32),
            _ => return None,
        })
    }};
}

/// `name` is the mnemonic after `v_`.
pub(super) fn find(name: &str) -> Option<Operation> {
    conversion(name).or_else(|| divide::find(name)).or_else(|| match name.rsplit_once('_')? {
        (stem, "f16") => narrow(stem),
        (stem, "f32") => single(stem),
        ("trig_preop", "f64") => Some(op2(reduce::piece)),
        (stem, "f64") => common!(stem, f64, frexp, scalbn),
        _ => None,
    })
}

fn single(stem: &str) -> Option<Operation> {
    match stem {
        "mad" | "madak" | "madmk" => Some(op3(unfused)),
        "mac" => Some(op3(unfused).implying(Implied::Destination)),
        "exp" => Some(op1(libm::exp2f)),
        "log" => Some(op1(libm::log2f)),
        // These take turns, not radians.
        "sin" => Some(op1(|a: f32| sine(a.into()))),
        "cos" => Some(op1(|a: f32| sine(f64::from(a).fract() + 0.25))),
        _ => common!(stem, f32, frexpf, scalbnf),
    }
}

/// The angle is folded into the first quarter turn, so that half a turn gives exactly zero.
fn sine(turns: f64) -> f32 {
    let within = turns - turns.round();
    let folded = if within.abs() > 0.25 { 0.5_f64.copysign(within) - within } else { within };
    libm::sin(folded * TAU) as f32
}

/// The older multiply-add, which rounds twice and never keeps denormals.
#[inline(always)]
fn unfused(a: f32, b: f32, c: f32) -> f32 {
    let flushed =
        |value: f32| if value.abs() < f32::MIN_POSITIVE { 0.0_f32.copysign(value) } else { value };
    flushed(flushed(flushed(a) * flushed(b)) + flushed(c))
}

/// The sum of two products of f16s, and of an accumulator.
pub(super) fn dot2(flushes: bool) -> Operation {
    let wide = move |value: f16| {
        if flushes && value.to_bits() & 0x7c00 == 0 { 0.0 } else { value.to_f64() }
    };
    op3(move |a: [f16; 2], b: [f16; 2], c: f32| {
        (wide(a[0]) * wide(b[0]) + wide(a[1]) * wide(b[1]) + f64::from(c)) as f32
    })
}

fn narrow(stem: &str) -> Option<Operation> {
    let mad = |a: f32, b: f32, c: f32| f16::from_f32(a * b).to_f32() + c;
    let wide = match stem {
        "fma" | "fmaak" | "fmamk" => fma_for_f16(),
        "fmac" => fma_for_f16().implying(Implied::Destination),
        "mad" | "madak" | "madmk" => op3(mad),
        "mac" => op3(mad).implying(Implied::Destination),
        "ldexp" => op2(|a: f32, by: i16| scalbnf(a, by.into())),
        "fract" => op1(|a: f32| (a - a.floor()).clamp(0.0, 2047.0 / 2048.0)),
        "cvt_u16" => op1(|a: f32| a as u16),
        "cvt_i16" => op1(|a: f32| a as i16),
        _ => single(stem)?,
    };
    Some(wide.on_f16().giving_f16())
}

/// A product of f16s is exact in f32. The sum is rounded to odd, so that rounding it again, to
/// f16, gives what rounding the exact sum once would.
fn fma_for_f16() -> Operation {
    op3(
        #[inline(always)]
        |a: f32, b: f32, c: f32| {
            let product = a * b;
            let sum = a * b + c;
            let from_c = sum - product;
            let error = (product - (sum - from_c)) + (c - from_c);
            let too_large = (error < 0.0) != (sum < 0.0);
            let odd = sum.to_bits().wrapping_sub(too_large.into()) | 1;
            if error.abs() > 0.0 { f32::from_bits(odd) } else { sum }
        },
    )
}

fn conversion(name: &str) -> Option<Operation> {
    let byte = |index: u32| op1(move |a: u32| (a >> (8 * index) & 0xff) as f32);
    Some(match name {
        "cvt_f32_f16" => op1(|a: f32| a).on_f16(),
        "cvt_f16_f32" => op1(|a: f32| a).giving_f16(),
        "cvt_f16_u16" => op1(|a: u16| f32::from(a)).giving_f16(),
        "cvt_f16_i16" => op1(|a: i16| f32::from(a)).giving_f16(),
        "cvt_pk_f16_f32" => op2(|a: f32, b: f32| [a, b].map(f16::from_f32)),
        "cvt_pk_bf16_f32" => op2(|a: f32, b: f32| {
            u32::from(bf16::from_f32(b).to_bits()) << 16 | u32::from(bf16::from_f32(a).to_bits())
        }),
        "cvt_f32_bf16" => op1(|a: u16| u32::from(a) << 16),
        "dot2_f32_bf16" | "dot2acc_f32_bf16" => op3(|a: u32, b: u32, c: f32| {
            let [low, high] = [|pair: u32| pair << 16, |pair: u32| pair & !0xffff].map(|part| {
                f64::from(f32::from_bits(part(a))) * f64::from(f32::from_bits(part(b)))
            });
            (low + high + f64::from(c)) as f32
        })
        .implying(Implied::Destination),
        "cvt_f32_u32" => op1(|a: u32| a as f32),
        "cvt_f32_i32" => op1(|a: i32| a as f32),
        "cvt_f32_f64" => op1(|a: f64| a as f32),
        "cvt_f64_f32" => op1(|a: f32| f64::from(a)),
        "cvt_f64_u32" => op1(|a: u32| f64::from(a)),
        "cvt_f64_i32" => op1(|a: i32| f64::from(a)),
        "cvt_f32_ubyte0" => byte(0),
        "cvt_f32_ubyte1" => byte(1),
        "cvt_f32_ubyte2" => byte(2),
        "cvt_f32_ubyte3" => byte(3),
        _ => return None,
    })
}

/// The conversions from and to 8-bit floats.
pub(super) fn of_8_bits(name: &str, dialect: Dialect) -> Option<Operation> {
    let words = Vec::from_iter(name.strip_prefix("cvt_")?.split('_'));
    let format = words.iter().find_map(|word| Float8::parse(word, dialect))?;
    let values = format.values();
    Some(match words[..] {
        ["f32", _] => op1(move |a: u32| values[usize::from(a as u8)]),
        ["pk", "f32", _] => op1(move |pair: u16| {
            let [low, high] = pair.to_le_bytes().map(|bits| values[usize::from(bits)].to_bits());
            u64::from(high) << 32 | u64::from(low)
        }),
        ["pk", _, "f32"] => {
            op2(move |a: f32, b: f32| u16::from_le_bytes([format.nearest(a), format.nearest(b)]))
        }
        ["sr", _, "f32"] => op2(move |a: f32, random: u32| u32::from(format.stochastic(a, random))),
        _ => return None,
    })
}
