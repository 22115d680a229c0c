//! The sizes that a solution was tuned for.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::tensile::predicate::Predicate;
use crate::tensile::yaml::{LineError, Node};

/// Tensile's numbers for M, N and K, and for the batch count.
const INDEXES: [u32; 3] = [0, 1, 3];
const BATCH_INDEX: u32 = 2;
/// Tensile splits K through a workspace only into parts this long, unless a solution says otherwise.
const LEAST_PART: u32 = 256;

/// The sizes for which Tensile lets rocBLAS pick a solution. For any other, rocBLAS goes on to the
/// next nearest row of the table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Scope {
    least: [u32; 3],
    most: [u32; 3],
    multiple: [u32; 3],
    /// The least and the most batches.
    batches: [u32; 2],
}

impl Default for Scope {
    fn default() -> Self {
        Self { least: [0; 3], most: [u32::MAX; 3], multiple: [1; 3], batches: [0, u32::MAX] }
    }
}

/// The least number that is a multiple of both. Zero asserts nothing.
fn common_multiple(a: u32, b: u32) -> u32 {
    if a == 0 || b == 0 {
        return a.max(b);
    }
    (a / num_integer::gcd(a, b)).saturating_mul(b)
}

/// What the assertion called `name` says of the size with `index`. Tensile writes -1 for nothing.
fn bound(solution: &Node, name: &str, index: u32) -> Result<Option<u32>, LineError> {
    let node = solution.get(name).and_then(|all| all.get(&index.to_string()));
    node.map_or(Ok(None), |node| Ok(u32::try_from(node.integer()?).ok()))
}

impl Scope {
    /// Any M, N and K, with a batch count in this range.
    pub fn of_batches(batches: RangeInclusive<u32>) -> Self {
        Self { batches: [*batches.start(), *batches.end()], ..Self::default() }
    }

    /// Whether it has the call with these `sides` and so many `batches`.
    pub fn admits(&self, sides: [u32; 3], batches: u32) -> bool {
        let has = |side: usize| {
            (self.least[side]..=self.most[side]).contains(&sides[side])
                && sides[side].is_multiple_of(self.multiple[side].max(1))
        };
        (self.batches[0]..=self.batches[1]).contains(&batches) && (0..3).all(has)
    }

    /// The fields by which a solution with rocsmith's own parameters has this scope.
    pub(super) fn assertions(&self) -> Vec<String> {
        let mut by_field = BTreeMap::<_, Vec<String>>::new();
        for predicate in self.predicates() {
            let (field, entry) = match predicate {
                Predicate::SizeGreaterThan { index, value } => {
                    ("GreaterThan", format!("{index}: {value}"))
                }
                Predicate::SizeLessThan { index, value } => {
                    ("LessThan", format!("{index}: {value}"))
                }
                Predicate::SizeMultiple { index, value } => {
                    ("Multiple", format!("{index}: {value}"))
                }
                _ => continue,
            };
            by_field.entry(field).or_default().push(entry);
        }
        by_field
            .iter()
            .map(|(field, entries)| format!("AssertSize{field}: {{{}}}", entries.join(", ")))
            .collect()
    }

    pub(super) fn from_yaml(solution: &Node, split_k: u32) -> Result<Self, LineError> {
        let count = |name, default| solution.get(name).map_or(Ok(default), Node::count);
        let mut scope = Self::default();
        let multiples = [
            "AssertFree0ElementMultiple",
            "AssertFree1ElementMultiple",
            "AssertSummationElementMultiple",
        ];
        for (side, index) in INDEXES.into_iter().enumerate() {
            let bound = |name| bound(solution, name, index);
            scope.multiple[side] = common_multiple(
                count(multiples[side], 1)?,
                bound("AssertSizeMultiple")?.unwrap_or(1),
            );
            let equal = bound("AssertSizeEqual")?;
            scope.least[side] = equal
                .or(bound("AssertSizeGreaterThan")?.map(|size| size.saturating_add(1)))
                .unwrap_or(0);
            let below = bound("AssertSizeLessThan")?.map(|size| size.saturating_sub(1));
            scope.most[side] = equal.or(below).unwrap_or(u32::MAX);
        }
        // AMD restricts the batch count only where its own kernel needs that.
        if solution.get("RocsmithLoop").is_some() {
            let above = bound(solution, "AssertSizeGreaterThan", BATCH_INDEX)?;
            let below = bound(solution, "AssertSizeLessThan", BATCH_INDEX)?;
            scope.batches = [
                above.map_or(0, |count| count.saturating_add(1)),
                below.map_or(u32::MAX, |count| count.saturating_sub(1)),
            ];
        }
        // A matrix whose lines lie side by side needs as many as one load takes.
        let loads = [("TLUA", "GlobalLoadVectorWidthA"), ("TLUB", "GlobalLoadVectorWidthB")];
        for (least, (across, width)) in scope.least.iter_mut().zip(loads) {
            let across = solution.get("ProblemType").and_then(|problem| problem.get(across));
            if across.is_some_and(|across| !across.is_off()) {
                *least = count(width, 0)?.max(*least);
            }
        }
        let workspace = solution.get("_GlobalAccumulation").filter(|how| !how.is_off());
        if split_k > 1 && workspace.is_some_and(|how| !matches!(how.text(), Ok("None"))) {
            let least = count("MinKForGSU", LEAST_PART)?.saturating_mul(split_k);
            scope.least[2] = scope.least[2].max(least);
        }
        Ok(scope)
    }

    /// The conditions by which a library file restricts a solution to these sizes.
    pub fn predicates(&self) -> Vec<Predicate> {
        let mut all = Vec::new();
        let sides = (0..3)
            .map(|side| (INDEXES[side], [self.least[side], self.most[side]], self.multiple[side]));
        for (index, [least, most], value) in sides.chain([(BATCH_INDEX, self.batches, 1)]) {
            if least > 1 {
                all.push(Predicate::SizeGreaterThan { index, value: u64::from(least) - 1 });
            }
            if most < u32::MAX {
                all.push(Predicate::SizeLessThan { index, value: u64::from(most) + 1 });
            }
            if value > 1 {
                all.push(Predicate::SizeMultiple { index, value });
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_multiples_are_both_kept() {
        for (a, b, both) in [(1, 8, 8), (4, 8, 8), (4, 6, 12), (0, 3, 3), (1 << 31, 3, u32::MAX)] {
            assert_eq!([common_multiple(a, b), common_multiple(b, a)], [both; 2]);
        }
    }
}
