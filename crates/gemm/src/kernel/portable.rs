//! The kernel that a GPU gets when rocBLAS has read another GPU's tables.

use rocsmith_formats::tensile::{Alternate, DataType, ProblemType, Scope};

use super::Kernel;
use super::shape::Shape;
use crate::plan::Tier;

impl Kernel {
    /// The portable kernel for `problem`, which takes every size. It is fitted to no processor: one
    /// GPU's tables must describe the kernel that was built for any other.
    pub(crate) fn portable(problem: ProblemType) -> Self {
        // The dot product of int8 takes four values of K at a time.
        let pack = if problem.types.input == DataType::Int8 { 4 } else { 1 };
        let shape = Shape {
            unit: None,
            grid: [16, 16],
            each: [4, 4],
            depth: 8 * pack,
            workgroup: [16, 16, 1],
            thread_tile: [4, 4],
            pack,
            padding: 16,
            unroll: 1,
            least_waves: 1,
        };
        Self {
            problem,
            tier: Tier::Fallback,
            is_portable: true,
            alternate: Alternate::Off,
            shape,
            parts: 1,
            band: 1,
            scope: Scope::default(),
        }
    }
}
