//! The matrix instructions that the templates use.

use rocsmith_catalog::{Matrix, Processor};
use rocsmith_formats::tensile::{DataType, Types};

/// An instruction that multiplies `side` lines by as many, each `depth` long.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MatrixUnit {
    pub side: u32,
    pub depth: u32,
    pub lanes: u32,
    /// How many groups of lanes supply different values of K.
    pub shares: u32,
}

impl MatrixUnit {
    /// The instructions of `processor` that stand for `wanted` (M, N, K and blocks), deepest first.
    /// One of several blocks becomes several of one block.
    pub(super) fn choices(processor: &Processor, types: Types, wanted: [u32; 4]) -> Vec<Self> {
        use DataType::*;
        let narrow = matches!(types.input, Half | BFloat16 | Int8);
        match (processor.matrix, wanted) {
            (Matrix::Wmma, [16, 16, 16, 1]) if narrow => {
                let shares = if processor.generation == 11 { 1 } else { 2 };
                vec![Self { side: 16, depth: 16, lanes: 32, shares }]
            }
            (Matrix::Mfma, [m @ (4 | 16 | 32), n, ..]) if m == n => {
                // How many values each lane supplies.
                let values: &[u32] = match (types.input, processor.architecture.as_str()) {
                    (Int8x4, _) | (Double | ComplexDouble, "cdna1") => &[],
                    (Double | ComplexDouble, _) if m == 32 => &[],
                    (BFloat16, "cdna1") => &[2],
                    (Half | BFloat16, "cdna4") => &[8, 4],
                    (Half | BFloat16, _) | (Int8, "cdna1" | "cdna2") => &[4],
                    (Int8, "cdna4") => &[16, 8],
                    (Int8, _) => &[8],
                    (XFloat32, "cdna3") => &[2],
                    (input, "cdna3") if input.is_float8() => &[8],
                    (input, _) if input.needs_cdna3() => &[],
                    _ => &[1],
                };
                let side = m.max(16);
                let shares = 64 / side;
                let unit = |values| Self { side, depth: values * shares, lanes: 64, shares };
                values.iter().map(unit).collect()
            }
            _ => Vec::new(),
        }
    }

    /// How many values of K each lane supplies.
    pub(super) fn values(self) -> u32 {
        self.depth / self.shares
    }
}
