//! What hipBLASLt's kernels share with rocBLAS's: all that lies between the arguments and the epilogue.

use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::{ProblemType, SizeMapping};

use super::definition::{Definition, cxx_type};
use super::design::Design;
use super::instance::Kernel;
use crate::tier::Tier;

/// A design that is fitted to a processor, without its parts of K and its band.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tiling(Kernel);

impl Tiling {
    /// `design` for the types and transposes of `problem`, or why the templates cannot make it.
    pub fn new(
        design: &Design,
        problem: ProblemType,
        processor: &Processor,
    ) -> Result<Self, String> {
        let tuning = Design { parts: 1, band: 1, ..*design }.tuning(problem.types, processor);
        Kernel::new(problem, Tier::Tuned, &tuning, processor).map(Self)
    }

    /// How a kernel's name ends.
    pub fn name(&self) -> String {
        self.0.name_after_problem()
    }

    /// Its workgroup, tiles and depth.
    pub fn size_mapping(&self) -> SizeMapping {
        self.0.size_mapping()
    }

    /// How many columns of A and of B, as they are stored, must lie within 2 GiB.
    pub fn columns_spanned(&self) -> [u32; 2] {
        self.0.columns_spanned().map(|columns| columns / 2)
    }

    /// Defines `name` as the template that begins with `start`, and ends with a core and a loop.
    /// A matrix tiling for int8 can multiply the 8-bit floats that `float8` names instead.
    pub fn definition(&self, name: &str, start: &str, float8: Option<[&str; 2]>) -> Definition {
        let types = self.0.problem.types;
        let factors = match float8 {
            Some([a, b]) => format!("Float8<{a}, {b}"),
            None => {
                format!("<{}, {}", cxx_type(self.0.shape.staged(types)), cxx_type(types.compute()))
            }
        };
        self.0.defined_as(name, start, &factors)
    }
}
