//! The kinds of call that a library of ours has kernels for: sets of types, and forms of epilogue.

use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::{self, Batching, Op, ProblemType};

use crate::numbers::DataType::{self, *};

/// What hipBLASLt can ask for, and gets no solution for on any GPU.
const NEVER_SERVED: [&str; 8] = [
    "swizzled matrices",
    "an 8-bit float with a 16-bit one",
    "floats of 4 or 6 bits, and scales for blocks",
    "f32 that is multiplied as f16 or bf16",
    "a bias with int8 or f64",
    "an auxiliary output of another type than D's",
    "amax, vectors of scales, an auxiliary output and gradients, if two of them are asked for",
    "scales in a grouped GEMM",
];

/// What a kernel does beyond scalar scales, a vector of alpha, a bias and an activation. The
/// variants are those of `Form` in `kernels/hipblaslt/arguments.hpp`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    Forward,
    VectorScales,
    Auxiliary,
    Amax,
    ActivationGradient,
    BiasGradientOfA,
    BiasGradientOfB,
    Grouped,
}

impl Form {
    /// Whether there is a helper kernel that adds up its parts of K.
    pub(super) fn splits_k(self) -> bool {
        matches!(self, Self::Forward | Self::VectorScales)
    }

    pub(super) fn has_e(self) -> bool {
        matches!(self, Self::Auxiliary | Self::ActivationGradient)
    }

    /// The matrix whose lines it sums to the gradient of a bias: 0 is A, 1 B and 3 D.
    pub(super) fn gradient_source(self) -> Option<u32> {
        match self {
            Self::BiasGradientOfA => Some(0),
            Self::BiasGradientOfB => Some(1),
            Self::ActivationGradient => Some(3),
            _ => None,
        }
    }
}

/// The types of one GEMM.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Types {
    pub a: DataType,
    pub b: DataType,
    /// Of C and E too.
    pub d: DataType,
    /// Whether f16 is rounded to bf16 before it is multiplied.
    pub as_bf16: bool,
}

impl Types {
    /// All that `gpu` gets.
    pub(super) fn all_for(gpu: &Processor) -> Vec<Self> {
        let plain = |(a, d)| Self { a, b: a, d, as_bf16: false };
        let mut all = Vec::from(
            [
                (Half, Half),
                (Half, Float),
                (BFloat16, BFloat16),
                (BFloat16, Float),
                (Float, Float),
                (Double, Double),
                (Int8, Int32),
                (Int8, Int8),
            ]
            .map(plain),
        );
        // Their matrix instructions for f16 flush subnormal numbers, so programs ask for this.
        if gpu.architecture == "cdna2" {
            all.push(Self { as_bf16: true, ..plain((Half, Half)) });
        }
        if let Some([fp8, bf8]) = float8_types(gpu) {
            for (a, b) in [(fp8, fp8), (fp8, bf8), (bf8, fp8), (bf8, bf8)] {
                let outputs = [Half, BFloat16, Float, fp8, bf8];
                all.extend(outputs.map(|d| Self { a, b, d, as_bf16: false }));
            }
        }
        all
    }

    /// The type of the sums, of alpha and of the activation.
    pub(super) fn compute(self) -> DataType {
        match self.a {
            Double => Double,
            Int8 => Int32,
            _ => Float,
        }
    }

    pub(super) fn is_float8(self) -> bool {
        self.a.is_float8()
    }

    /// Whether both factors are E4M3, as in nearly all inference with 8-bit floats.
    fn is_e4m3(self) -> bool {
        self.a == self.b && matches!(self.a, Float8 | Float8Fnuz)
    }

    /// Whether it takes rounded or 8-bit floats, which only matrix instructions multiply here.
    pub(super) fn needs_matrix_unit(self) -> bool {
        self.as_bf16 || self.is_float8()
    }

    pub(super) fn forms(self) -> &'static [Form] {
        use Form::*;
        let is_wide = self.d.bytes() > 1;
        match self.a {
            _ if self.is_e4m3() && is_wide => &[Forward, VectorScales, Auxiliary, Amax],
            _ if self.is_float8() && !is_wide => &[Forward, Amax],
            _ if self.needs_matrix_unit() || self.compute() != Float => &[Forward],
            a if a == self.d => &[
                Forward,
                Auxiliary,
                Amax,
                ActivationGradient,
                BiasGradientOfA,
                BiasGradientOfB,
                Grouped,
            ],
            _ => &[Forward, Grouped],
        }
    }

    /// The most kernels that `form` gets with `ops`, if it does not get all of its size table's.
    /// Rare kinds get few, which keeps the library small and quick to build.
    pub(super) fn most_kernels(self, form: Form, ops: [Op; 2]) -> Option<usize> {
        let is_usual_float8 = self.is_e4m3() && ops == [Op::T, Op::N] && self.d.bytes() > 1;
        match form {
            Form::Forward | Form::VectorScales if is_usual_float8 => None,
            _ if self.is_float8() => Some(2),
            Form::Forward if !self.as_bf16 => None,
            // AMD's sample for grouped GEMM takes it that there are eight.
            Form::Grouped => Some(8),
            _ => Some(3),
        }
    }

    /// The problem type of rocBLAS's whose tuning it takes. All 8-bit types take that of int8.
    pub(super) fn tuned_as(self, ops: [Op; 2]) -> ProblemType {
        use tensile::DataType as Tensile;
        let narrow = |input| (input, if self.d == Float { Tensile::Float } else { input });
        let (input, output) = match self.a {
            Double => (Tensile::Double, Tensile::Double),
            Float => (Tensile::Float, Tensile::Float),
            Half if !self.as_bf16 => narrow(Tensile::Half),
            Half | BFloat16 => narrow(Tensile::BFloat16),
            _ => (Tensile::Int8, Tensile::Int32),
        };
        let types = tensile::Types::new(input, output, input.bytes() < 4);
        ProblemType { types, ops, batching: Batching::Strided }
    }

    /// hipBLASLt's name for the types in which A and B are multiplied.
    pub(super) fn multiplied_in(self) -> &'static str {
        match (self.a, self.b) {
            _ if self.as_bf16 => "BFloat16",
            (Float8, BFloat8) => "Float8BFloat8",
            (BFloat8, Float8) => "BFloat8Float8",
            (Float8Fnuz, BFloat8Fnuz) => "Float8BFloat8_fnuz",
            (BFloat8Fnuz, Float8Fnuz) => "BFloat8Float8_fnuz",
            (Float8Fnuz, _) => "Float8_fnuz",
            (BFloat8Fnuz, _) => "BFloat8_fnuz",
            (Float8, _) => "Float8",
            (BFloat8, _) => "BFloat8",
            (Half, _) => "Half",
            (BFloat16, _) => "BFloat16",
            (Float, _) => "Float",
            (Double, _) => "Double",
            _ => "Int8",
        }
    }

    /// As in the names of files and kernels: the types of A and B, and then of D.
    pub(super) fn letters(self) -> String {
        let [a, b, d] = [self.a, self.b, self.d].map(DataType::letters);
        format!("{a}{b}_{d}{}", if self.as_bf16 { "_AsB" } else { "" })
    }

    /// The types that a bias may have.
    pub(super) fn bias_types(self) -> &'static [DataType] {
        if self.compute() == Float { &[Float, Half, BFloat16] } else { &[] }
    }
}

/// E4M3 and E5M2, if `gpu` multiplies them.
fn float8_types(gpu: &Processor) -> Option<[DataType; 2]> {
    match gpu.architecture.as_str() {
        "cdna3" => Some([Float8Fnuz, BFloat8Fnuz]),
        "cdna4" | "rdna4" => Some([Float8, BFloat8]),
        _ => None,
    }
}

/// The kinds of call that get no solution on `gpu`.
pub(super) fn unserved(gpu: &Processor) -> Vec<&'static str> {
    let mut kinds = Vec::from(NEVER_SERVED);
    if !Types::all_for(gpu).iter().any(|types| types.as_bf16) {
        kinds.push("f16 that is multiplied as bf16");
    }
    kinds.extend(match float8_types(gpu) {
        Some(_) => [
            "gradients and grouped GEMM in 8-bit floats",
            "vectors of scales, except from E4M3 to a wider type",
        ],
        None => ["8-bit floats", "vectors of scales"],
    });
    kinds.push("an auxiliary output, amax and gradients from f16 or bf16 to f32");
    kinds
}

/// A type of C and D, or of 8-bit floats in A and B, as the templates spell it.
pub(super) fn cxx_type(data_type: DataType) -> &'static str {
    match data_type {
        Double => "f64",
        Half => "f16",
        BFloat16 => "bf16",
        Float8 | Float8Fnuz => "fp8",
        BFloat8 | BFloat8Fnuz => "bf8",
        Int32 => "i32",
        Int8 => "SaturatingI8",
        Float | Other => "f32",
    }
}
