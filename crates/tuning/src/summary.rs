//! What is in a logic file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{Metric, Variant};
use rocsmith_gemm::{Assessment, LogicFile};
use serde::Serialize;

/// How many kernels the text names.
const SHOWN: usize = 5;

/// One logic file, in brief.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    file: String,
    processor: Option<String>,
    problem_type: String,
    variant: Variant,
    metric: Metric,
    modelled: bool,
    #[serde(flatten)]
    assessment: Assessment,
    solutions: usize,
    unused_solutions: usize,
    rows: usize,
    /// The least and the greatest M, N and K.
    size_range: Option<[[u32; 3]; 2]>,
    /// What the solutions come down to, by how many rows each has.
    kernels: Vec<KernelUse>,
    /// Each one's assertions.
    custom_kernels: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Clone, Serialize)]
struct KernelUse {
    name: String,
    solutions: usize,
    rows: usize,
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

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gpu = self.variant.qualify(self.processor.as_deref().unwrap_or("any GPU"));
        writeln!(f, "{}\n  problem    {}\n  for        {gpu}", self.file, self.problem_type)?;
        writeln!(f, "  tuning     {}", self.assessment)?;
        let modelled = ", modelled from the simulator's counts and not timed";
        writeln!(f, "  metric     {}{}", self.metric, if self.modelled { modelled } else { "" })?;
        let solutions = self.solutions;
        let unused = self.unused_solutions;
        let kernels = self.kernels.len();
        writeln!(f, "  solutions  {solutions}, of which {unused} have no row; {kernels} kernels")?;
        write!(f, "  rows       {}", self.rows)?;
        if let Some([least, most]) = self.size_range {
            for (side, name) in ["M", "N", "K"].into_iter().enumerate() {
                write!(f, "; {name} {} to {}", least[side], most[side])?;
            }
        }
        writeln!(f)?;
        for KernelUse { name, rows, .. } in self.kernels.iter().take(SHOWN) {
            writeln!(f, "  kernel     {name}: {rows} rows")?;
        }
        if kernels > SHOWN {
            writeln!(f, "             and {} more, which `--json` lists", kernels - SHOWN)?;
        }
        for (name, assertions) in &self.custom_kernels {
            let calls = if assertions.is_empty() { "any call" } else { "calls in which " };
            writeln!(f, "  custom     {name}, for {calls}{}", assertions.join(", "))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::{GENERAL, gfx1100, logic_file};

    #[test]
    fn a_summary_counts_unused_solutions_and_gives_the_range_of_sizes() {
        let unused = "  - {MacroTile0: 8, MacroTile1: 8, DepthU: 8, ThreadTile: [1, 1], \
                      WorkGroup: [8, 8, 1]}\n- [2, 3";
        let text = GENERAL.replace("- [2, 3", unused).replace("[8, 8, 2, 8]", "[4, 90, 2, 8]");
        let summary = Summary::new(&logic_file("a.yaml", &text), &gfx1100()).unwrap();
        assert_eq!(Vec::from_iter(summary.kernels.iter().map(|kernel| kernel.rows)), [3, 0]);
        let text = summary.to_string();
        assert!(text.contains("2, of which 1 have no row; 2 kernels"), "{text}");
        assert!(text.contains("3; M 4 to 8; N 8 to 90; K 8 to 8"), "{text}");
    }
}
