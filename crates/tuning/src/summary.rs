//! What is in a logic file.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{Metric, Variant};
use rocsmith_gemm::{Assessment, LogicFile};
use serde::Serialize;

/// One logic file, in brief.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    /// Its name.
    pub file: String,
    /// Nothing, if it suits any GPU.
    pub processor: Option<String>,
    /// The GEMM that it serves.
    pub problem_type: String,
    /// The devices and calls that it is for.
    pub variant: Variant,
    /// What its rows are ranked by.
    pub metric: Metric,
    /// Whether any speed in it was modelled and not timed.
    pub modelled: bool,
    /// What its tuning rests on.
    #[serde(flatten)]
    pub assessment: Assessment,
    /// How many it has.
    pub solutions: usize,
    /// How many of those no row names.
    pub unused_solutions: usize,
    /// The length of its size table.
    pub rows: usize,
    /// The least and the greatest M, N and K.
    pub size_range: Option<[[u32; 3]; 2]>,
    /// What the solutions come down to, by how many rows each has.
    pub kernels: Vec<KernelUse>,
    /// Each one's assertions.
    pub custom_kernels: BTreeMap<String, Vec<String>>,
}

/// How much of a logic file comes down to one kernel.
#[derive(Debug, Clone, Serialize)]
pub struct KernelUse {
    /// The kernel's name.
    pub name: String,
    /// How many solutions it stands for.
    pub solutions: usize,
    /// How many rows name those.
    pub rows: usize,
}

impl Summary {
    /// The kernels are those that a build for `target` makes.
    pub fn new(file: &LogicFile, target: &TargetId) -> Result<Self> {
        let logic = &file.logic;
        let solutions = file.solutions(target)?;
        let mut kernels = BTreeMap::new();
        for solution in &solutions {
            let unused = KernelUse { name: solution.name.clone(), solutions: 0, rows: 0 };
            kernels.entry(&solution.name).or_insert(unused).solutions += 1;
        }
        for row in &logic.sizes {
            kernels.entry(&solutions[row.tuning].name).and_modify(|kernel| kernel.rows += 1);
        }
        let mut kernels = Vec::from_iter(kernels.into_values());
        kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.rows));
        let extreme = |pick: fn(u32, u32) -> u32| {
            let sizes = logic.sizes.iter().map(|row| row.size);
            sizes.reduce(|best, size| [0, 1, 2].map(|side| pick(best[side], size[side])))
        };
        let used = BTreeSet::from_iter(logic.sizes.iter().map(|row| row.tuning));
        let custom = logic.custom_kernels.values().map(|kernel| {
            (kernel.name.clone(), kernel.assertions.iter().map(ToString::to_string).collect())
        });
        Ok(Self {
            file: file.name.clone(),
            processor: logic.processor.clone(),
            problem_type: logic.problem.to_string(),
            variant: logic.variant,
            metric: logic.variant.metric,
            modelled: logic.modelled,
            assessment: file.assessment(&target.processor().name),
            solutions: solutions.len(),
            unused_solutions: solutions.len() - used.len(),
            rows: logic.sizes.len(),
            size_range: extreme(u32::min).zip(extreme(u32::max)).map(Into::into),
            kernels,
            custom_kernels: custom.collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::{GENERAL, logic_file, target};

    #[test]
    fn a_summary_counts_unused_solutions_and_gives_the_range_of_sizes() {
        let unused = "  - {MacroTile0: 8, MacroTile1: 8, DepthU: 8, ThreadTile: [1, 1], \
                      WorkGroup: [8, 8, 1]}\n- [2, 3";
        let text = GENERAL.replace("- [2, 3", unused).replace("[8, 8, 2, 8]", "[4, 90, 2, 8]");
        let summary = Summary::new(&logic_file("a.yaml", &text), &target("gfx1100")).unwrap();
        assert_eq!(Vec::from_iter(summary.kernels.iter().map(|kernel| kernel.rows)), [3, 0]);
        assert_eq!([summary.solutions, summary.unused_solutions, summary.rows], [2, 1, 3]);
        assert_eq!(summary.size_range, Some([[4, 8, 8], [8, 90, 8]]));
    }
}
