//! The size of a GEMM, and what else about a call can decide its kernel.

use std::fmt;
use std::str::FromStr;

use rocsmith_formats::tensile::{Alternate, Call, ProblemType, ScalarValue, TunedSize};
use serde::Serialize;

/// The longest K that is traced, and the most elements of A, B and D together.
const MOST_TRACED_DEPTH: u32 = 1 << 16;
const MOST_TRACED_ELEMENTS: u128 = 1 << 31;

/// A speed as it is written to a logic file.
pub(crate) fn six_figures(speed: f64) -> f64 {
    format!("{speed:.5e}").parse().unwrap_or(speed)
}

/// M, N, K and the batch count, none of them zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Size {
    m: u32,
    n: u32,
    k: u32,
    batches: u32,
}

impl Size {
    /// Unless one of them is zero, or more than rocBLAS's 32-bit integers hold.
    pub fn new([m, n, k]: [u32; 3], batches: u32) -> Option<Self> {
        let fits = [m, n, k, batches].iter().all(|side| (1..=i32::MAX as u32).contains(side));
        fits.then_some(Self { m, n, k, batches })
    }

    /// That of a row of a size table.
    pub(crate) fn of(row: &TunedSize) -> Self {
        let [m, n, k] = row.size;
        let batches = row.batches;
        Self { m, n, k, batches }
    }

    pub(crate) fn sides(self) -> [u32; 3] {
        [self.m, self.n, self.k]
    }

    pub(crate) fn batches(self) -> u32 {
        self.batches
    }

    /// `rows` in the order in which rocBLAS prefers them.
    pub(crate) fn nearest_first(self, rows: &[TunedSize]) -> Vec<&TunedSize> {
        let mut rows = Vec::from_iter(rows);
        rows.sort_by(|left, right| left.compare_for(self.sides(), right));
        rows
    }

    fn factors(self) -> [u32; 4] {
        [self.m, self.n, self.k, self.batches]
    }

    /// How many products of two elements it has.
    pub(crate) fn products(self) -> f64 {
        self.factors().map(f64::from).into_iter().product()
    }

    /// Of M, N, K and the batch count, to base 2.
    pub(crate) fn logarithms(self) -> [f64; 4] {
        self.factors().map(|factor| f64::from(factor).log2())
    }

    /// This size, or if that is too large for the model, a part of it that runs at the same rate.
    pub(crate) fn small_enough_to_trace(self) -> Self {
        let mut factors = self.factors();
        factors[2] = factors[2].min(MOST_TRACED_DEPTH);
        loop {
            let [m, n, k, batches] = factors;
            let [rows, columns, depth, count] = factors.map(u128::from);
            if (rows * columns + (rows + columns) * depth) * count <= MOST_TRACED_ELEMENTS {
                return Self { m, n, k, batches };
            }
            let longest = [0, 1, 3].into_iter().max_by_key(|&axis| factors[axis]).unwrap_or(0);
            factors[longest] = factors[longest].div_ceil(2);
        }
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sides = text.split(['x', 'X', '×', ',']).map(|side| side.trim().parse().ok());
        match sides.collect::<Option<Vec<u32>>>().as_deref() {
            Some(&[m, n, k]) => Self::new([m, n, k], 1),
            Some(&[m, n, k, batches]) => Self::new([m, n, k], batches),
            _ => None,
        }
        .ok_or("expected MxNxK or MxNxKxBATCH, each from 1 to 2147483647, as in 256x128x64")
    }
}

/// As it is parsed.
impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { m, n, k, batches } = self;
        let batches = if *batches == 1 { String::new() } else { format!("x{batches}") };
        f.pad(&format!("{m}x{n}x{k}{batches}"))
    }
}

/// What a custom kernel can assert of a call, beyond its size.
#[derive(Debug, Clone, Copy, Default)]
pub struct Conditions {
    /// Alpha and beta.
    pub scalars: [ScalarValue; 2],
    /// Whether C is D.
    pub in_place: bool,
}

impl Conditions {
    pub(crate) fn call(self, problem: ProblemType, alternate: Alternate, size: Size) -> Call {
        let mut call = Call::new(problem, size.sides(), size.batches);
        for (which, value) in self.scalars.into_iter().enumerate() {
            if value != ScalarValue::Any {
                call.scalars[which] = call.unit(value == ScalarValue::MinusOne);
            }
        }
        // C is at address 0, and conditions ask only whether D is there too.
        call.matrices[3].address = u64::from(!self.in_place);
        call.alternate = alternate;
        call
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_has_three_or_four_sides_that_rocblas_can_take() {
        for (text, expected) in [
            ("1x2x3", Some("1x2x3")),
            ("1X2×3, 1", Some("1x2x3")),
            ("2147483647x2x3x4", Some("2147483647x2x3x4")),
            ("2147483648x2x3", None),
            ("0x2x3", None),
            ("1x2", None),
            ("1x2x3x4x5", None),
            ("1x-2x3", None),
        ] {
            assert_eq!(text.parse::<Size>().ok().map(|size| size.to_string()).as_deref(), expected);
        }
    }
}
