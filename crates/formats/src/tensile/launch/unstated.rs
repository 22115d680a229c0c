//! The calls that AMD's solutions accept, though their kernels get them wrong.
//!
//! Tensile's kernels do much of their arithmetic in 32 bits, and its predicates cover only some of
//! that. The rest is at sizes that few programs reach.

use crate::tensile::library::Solution;
use crate::tensile::predicate::{LoadLimits, Predicate};
use crate::tensile::problem::{Batching, Op};

/// The assembly finds a batch's pointer at a 32-bit count of bytes.
const MOST_POINTERS: u64 = 1 << 29;
/// It divides y by the parts of a split K with a multiplier that is exact up to here.
const MOST_DIVIDED_Y: u64 = 1 << 16;

impl Solution {
    /// `Assembly` or `Source`, if Tensile generated the kernel.
    pub fn tensile_language(&self) -> Option<&str> {
        self.problem_predicate.terms().into_iter().find_map(|term| match term {
            Predicate::KernelLanguageCompatible { value } => Some(value.as_str()),
            _ => None,
        })
    }

    /// This solution, with the conditions that Tensile's kernels rely on and do not state.
    pub fn with_unstated_conditions(&self, generation: u32) -> Self {
        let mut narrowed = self.clone();
        let Some(language) = self.tensile_language() else { return narrowed };
        if language == "Assembly" {
            let mut terms = self.assembly_conditions();
            terms.push(narrowed.problem_predicate);
            narrowed.problem_predicate = Predicate::And { value: terms };
        }
        narrowed.keep_within_grid(generation);
        narrowed
    }

    fn assembly_conditions(&self) -> Vec<Predicate> {
        let Some(problem) = self.problem() else { return Vec::new() };
        let mapping = &self.size_mapping;
        let parts = self.size_mapping.global_split_u;
        let mut needed = Vec::new();
        if problem.batching == Batching::Pointers {
            needed.push(Predicate::SizeLessThan { index: 2, value: MOST_POINTERS + 1 });
        }
        if parts <= 1 {
            // It reads a tile of C with 32-bit offsets. No predicate bounds C's leading dimension,
            // so C has to share the bound on D's. With a split K, a helper kernel reads C.
            needed.push(Predicate::CdStridesEqual);
            return needed;
        }
        // A workgroup's step along K passes over the other parts, and is a 32-bit count of bytes.
        let step = mapping.depth_u.saturating_mul(parts);
        let [op_a, op_b] = problem.ops;
        let columns_a = if op_a == Op::N { step } else { 0 };
        let columns_b = if op_b == Op::N { 0 } else { step };
        let value = LoadLimits { columns_a, columns_b, extra_a: 0, extra_b: 0 };
        needed.push(Predicate::BufferLoadOffsetLimitCheck { value });
        if !parts.is_power_of_two() {
            let most_n = MOST_DIVIDED_Y / u64::from(parts) * u64::from(mapping.macro_tile[1]);
            needed.push(Predicate::SizeLessThan { index: 1, value: most_n + 1 });
        }
        needed
    }
}
