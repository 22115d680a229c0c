//! The types of a matrix's elements, and Tensile's names for them.

use serde::{Deserialize, Serialize};

/// The type of an element. The variants have the names that library files use, and are in the order
/// of their numbers in logic files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum DataType {
    Float,
    Double,
    ComplexFloat,
    ComplexDouble,
    Half,
    Int8x4,
    Int32,
    BFloat16,
    Int8,
    /// Stored as f32, and multiplied with ten bits of fraction.
    XFloat32,
    /// CDNA 3's E4M3, which has no infinity and no negative zero.
    Float8,
    /// Its E5M2, likewise.
    BFloat8,
    /// An input whose A is in the first type, and whose B is in the second.
    Float8BFloat8,
    BFloat8Float8,
}

impl DataType {
    const ALL: [Self; 14] = [
        Self::Float,
        Self::Double,
        Self::ComplexFloat,
        Self::ComplexDouble,
        Self::Half,
        Self::Int8x4,
        Self::Int32,
        Self::BFloat16,
        Self::Int8,
        Self::XFloat32,
        Self::Float8,
        Self::BFloat8,
        Self::Float8BFloat8,
        Self::BFloat8Float8,
    ];

    /// The type that a logic file means by `number`.
    pub(super) fn from_number(number: u32) -> Option<Self> {
        Self::ALL.get(number as usize).copied()
    }

    /// The number by which a logic file means it.
    pub(super) fn number(self) -> u32 {
        self as u32
    }

    /// The input that is [`Self::stored`] so, and has that [`Self::f32_math`].
    pub(super) fn of_input(stored: [Self; 2], f32_math: Self) -> Option<Self> {
        Self::ALL.into_iter().find(|input| input.stored() == stored && input.f32_math() == f32_math)
    }

    /// The types of A and of B in memory, when this is the input.
    pub fn stored(self) -> [Self; 2] {
        match self {
            Self::XFloat32 => [Self::Float; 2],
            Self::Float8BFloat8 => [Self::Float8, Self::BFloat8],
            Self::BFloat8Float8 => [Self::BFloat8, Self::Float8],
            plain => [plain; 2],
        }
    }

    /// Tensile's `F32XdlMathOp` for this input: how values of f32 are multiplied.
    pub fn f32_math(self) -> Self {
        if self == Self::XFloat32 { self } else { Self::Float }
    }

    pub(super) fn in_words(self) -> &'static str {
        match self {
            Self::Float => "f32",
            Self::Double => "f64",
            Self::ComplexFloat => "complex f32",
            Self::ComplexDouble => "complex f64",
            Self::Half => "f16",
            Self::Int8x4 => "packed int8",
            Self::Int32 => "int32",
            Self::BFloat16 => "bf16",
            Self::Int8 => "int8",
            Self::XFloat32 => "xf32",
            Self::Float8 => "f8",
            Self::BFloat8 => "bf8",
            Self::Float8BFloat8 => "f8 by bf8",
            Self::BFloat8Float8 => "bf8 by f8",
        }
    }

    /// The size of one element.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Int8 | Self::Float8 | Self::BFloat8 => 1,
            Self::Float8BFloat8 | Self::BFloat8Float8 => 1,
            Self::Half | Self::BFloat16 => 2,
            Self::Float | Self::XFloat32 | Self::Int32 | Self::Int8x4 => 4,
            Self::Double | Self::ComplexFloat => 8,
            Self::ComplexDouble => 16,
        }
    }

    /// Whether an element has an imaginary part.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::ComplexFloat | Self::ComplexDouble)
    }

    /// Whether it is an 8-bit float, or a pair of them.
    pub fn is_float8(self) -> bool {
        matches!(self.stored()[0], Self::Float8 | Self::BFloat8)
    }

    /// Whether rocBLAS multiplies it on CDNA 3 alone.
    pub fn needs_cdna3(self) -> bool {
        self.is_float8() || self == Self::XFloat32
    }

    /// The type's letters in the names of files and kernels.
    pub fn letters(self) -> &'static str {
        match self {
            Self::Float => "S",
            Self::Double => "D",
            Self::ComplexFloat => "C",
            Self::ComplexDouble => "Z",
            Self::Half => "H",
            Self::Int8x4 => "4xi8",
            Self::Int32 => "I",
            Self::BFloat16 => "B",
            Self::Int8 => "I8",
            Self::XFloat32 => "X",
            Self::Float8 => "F8",
            Self::BFloat8 => "B8",
            Self::Float8BFloat8 => "F8B8",
            Self::BFloat8Float8 => "B8F8",
        }
    }
}
