//! Runs one solution on one case, and judges the result.

use std::collections::BTreeSet;

use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{Batching, Call, ProblemType, Shard, Solution, workspace_bytes};

use super::case::Case;
use super::matrices::{Buffers, RecentMatrices};
use super::problem::{A, B, C, D, NAMES, Problem};
use crate::failure::RunError;
use crate::gpu::{Cost, Gpu};
use crate::library::Library;

/// What a passed trial did.
#[derive(Debug, Default)]
pub(crate) struct Passed {
    pub kernels: BTreeSet<String>,
    pub cost: Cost,
}

pub(crate) struct Trial<'a> {
    pub library: &'a Library<'a>,
    pub matrices: &'a RecentMatrices,
    pub shard: &'a Shard,
    pub solution: &'a Solution,
    pub problem: ProblemType,
    pub case: Case,
}

/// Whether rocBLAS could launch `solution` for `case`.
pub(super) fn applies(
    solution: &Solution,
    problem: ProblemType,
    case: &Case,
    processor: &str,
) -> bool {
    !case.is_empty() && solution.problem_predicate.holds(&Problem::shape(problem, case), processor)
}

impl Trial<'_> {
    /// With `timed`, a right result is followed by repeats for the GPU to time.
    pub(crate) fn run(&self, gpu: &mut dyn Gpu, timed: bool) -> Result<Passed, RunError> {
        let result = self.attempt(gpu, timed);
        let freed = gpu.free_all();
        let headline = format!("{} fails at {}", self.solution.name, self.case);
        match (result, freed) {
            (Ok(passed), Ok(())) => Ok(passed),
            (Err(error), _) => Err(error.context(headline)),
            (_, Err(error)) => Err(error.context(headline).into()),
        }
    }

    fn attempt(&self, gpu: &mut dyn Gpu, timed: bool) -> Result<Passed, RunError> {
        let case = &self.case;
        let matrices = self.matrices.get(self.problem, *case);
        let mut call = matrices.problem.call.clone();
        let [a, b, c, d] = &matrices.before;
        if case.uses_ab {
            place(gpu, &mut call, A, a)?;
            place(gpu, &mut call, B, b)?;
        }
        let results = place(gpu, &mut call, D, d)?;
        if case.in_place {
            call.matrices[C] = call.matrices[D];
        } else if case.uses_c {
            place(gpu, &mut call, C, c)?;
        }
        match workspace_bytes(self.solution, &call) {
            0 => {}
            bytes => call.workspace = gpu.alloc(bytes, "the workspace")?,
        }

        let all =
            self.library.folder.loader().launches(self.solution, &call, gpu.compute_units())?;
        let file = |launch| self.library.file_of(self.shard, self.solution, launch, case.xnack);
        let all: Vec<_> = all.iter().map(|launch| (file(launch), launch)).collect();
        let mut passed = Passed::default();
        for (file, launch) in &all {
            passed.cost += gpu.launch(file, launch)?;
            passed.kernels.insert(launch.kernel.clone());
        }
        let mut buffers = Vec::new();
        for (address, length) in results {
            buffers.push(gpu.read(address, length)?);
        }
        matrices.judge(buffers, gpu.is_exact())?;
        if timed {
            for (file, launch) in &all {
                passed.cost += gpu.time(file, launch)?;
            }
        }
        Ok(passed)
    }
}

/// Puts a matrix on the GPU, and returns the address and the length of each of its buffers.
fn place(
    gpu: &mut dyn Gpu,
    call: &mut Call,
    which: usize,
    buffers: &Buffers,
) -> Result<Vec<(u64, usize)>> {
    let mut upload = |bytes: &[u8], label: &str| -> Result<(u64, usize)> {
        let address = gpu.alloc(bytes.len() as u64, &format!("{label} {}", NAMES[which]))?;
        gpu.write(address, bytes)?;
        Ok((address, bytes.len()))
    };
    let placed = buffers.iter().map(|bytes| upload(bytes, "matrix")).collect::<Result<Vec<_>>>()?;
    let pointers: Vec<u8> = placed.iter().flat_map(|(address, _)| address.to_le_bytes()).collect();
    call.matrices[which].address = match (placed.first(), call.problem.batching) {
        (None, _) => 0,
        (Some(&(address, _)), Batching::Strided) => address,
        (Some(_), Batching::Pointers) => upload(&pointers, "the pointers to")?.0,
    };
    Ok(placed)
}

#[cfg(test)]
mod tests {
    use rocsmith_formats::tensile::{Predicate, SizeMapping};

    use super::*;

    #[test]
    fn no_case_applies_to_a_solution_that_takes_only_an_empty_d() {
        let problem = ProblemType::all()[0];
        // The indexes are those of M, N and the batch count.
        for index in 0..3 {
            for (value, expected) in [(1, false), (2, true)] {
                let predicate = Predicate::SizeLessThan { index, value };
                let case = Case::plain([8; 3]).fitted(&predicate.demands());
                let mapping = SizeMapping::new([8, 8, 1], [32, 16], [4, 2], 8);
                let solution = Solution::new("k".into(), 0, problem, predicate, mapping);
                assert_eq!(applies(&solution, problem, &case, "gfx1100"), expected, "{case}");
            }
        }
    }
}
