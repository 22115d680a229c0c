//! Runs one solution on one case, and judges the result.

use std::collections::BTreeSet;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Batching, Call, ProblemType, Shard, Solution, workspace_bytes};

use super::case::Case;
use super::numbers::Number;
use super::problem::{Batches, Problem};
use crate::Library;
use crate::gpu::{Cost, Gpu};

/// Fills the gaps in a matrix, and D before the run. In every float type it makes a NaN.
const UNTOUCHED: u8 = 0xff;
const NAMES: [&str; 4] = ["A", "B", "C", "D"];
const D: usize = 3;

/// What a passed trial did.
#[derive(Debug, Default)]
pub(crate) struct Passed {
    pub kernels: BTreeSet<String>,
    pub cost: Cost,
}

pub(crate) struct Trial<'a> {
    pub library: &'a Library<'a>,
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
    pub(crate) fn run(&self, gpu: &mut dyn Gpu, timed: bool) -> Result<Passed> {
        let result = self.attempt(gpu, timed);
        let freed = gpu.free_all();
        let headline = format!("{} fails at {}", self.solution.name, self.case);
        result.and_then(|passed| freed.map(|()| passed)).map_err(|error| error.context(headline))
    }

    fn attempt(&self, gpu: &mut dyn Gpu, timed: bool) -> Result<Passed> {
        let (case, problem) = (&self.case, Problem::new(self.problem, &self.case));
        let mut call = problem.call.clone();
        let [a, b, c] = &problem.inputs;
        if case.uses_ab {
            place(gpu, &mut call, 0, Some(a))?;
            place(gpu, &mut call, 1, Some(b))?;
        }
        let results = place(gpu, &mut call, D, case.in_place.then_some(c))?;
        if case.in_place {
            call.matrices[2] = call.matrices[D];
        } else if case.uses_c {
            place(gpu, &mut call, 2, Some(c))?;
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
        judge(&problem, buffers, gpu.is_exact())?;
        if timed {
            for (file, launch) in &all {
                passed.cost += gpu.time(file, launch)?;
            }
        }
        Ok(passed)
    }
}

/// Where each element of a matrix is: the batch, its place in that, its buffer, and its byte.
fn layout(call: &Call, which: usize) -> impl Iterator<Item = (usize, usize, usize, usize)> + use<> {
    let (matrix, size) = (call.matrices[which], call.element_bytes()[which] as usize);
    let [rows, columns] = call.shapes()[which].map(|side| side as usize);
    let strided = call.problem.batching == Batching::Strided;
    (0..call.batches as usize).flat_map(move |batch| {
        let (buffer, skip) =
            if strided { (0, batch * matrix.batch_stride as usize) } else { (batch, 0) };
        (0..rows * columns).map(move |at| {
            let within = at / rows * matrix.leading as usize + at % rows;
            (batch, at, buffer, (matrix.offset as usize + skip + within) * size)
        })
    })
}

/// Puts a matrix on the GPU, in buffers that end with their last element, and returns those.
fn place(
    gpu: &mut dyn Gpu,
    call: &mut Call,
    which: usize,
    values: Option<&Batches>,
) -> Result<Vec<(u64, usize)>> {
    let types = call.problem.types;
    let kind = if which < 2 { types.input } else { types.output };
    let size = kind.bytes() as usize;
    let mut buffers: Vec<Vec<u8>> = Vec::new();
    for (batch, at, buffer, byte) in layout(call, which) {
        buffers.resize(buffer + 1, Vec::new());
        buffers[buffer].resize(byte + size, UNTOUCHED);
        if let Some(values) = values {
            buffers[buffer][byte..].copy_from_slice(&values[batch][at].encode(kind));
        }
    }
    let mut upload = |bytes: &[u8], label: &str| {
        let address = gpu.alloc(bytes.len() as u64, &format!("{label} {}", NAMES[which]))?;
        gpu.write(address, bytes).map(|()| (address, bytes.len()))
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

fn judge(problem: &Problem, mut buffers: Vec<Vec<u8>>, exact: bool) -> Result<()> {
    let call = &problem.call;
    let (kind, rows) = (call.problem.types.output, call.size[0] as usize);
    let references: Batches = (0..call.batches as usize).map(|b| problem.reference(b)).collect();
    for (batch, at, buffer, byte) in layout(call, D) {
        let bytes = &mut buffers[buffer][byte..][..kind.bytes() as usize];
        let expected = Number::decode(kind, &references[batch][at].encode(kind));
        let found = Number::decode(kind, bytes);
        let close = |found: f64, expected: f64| {
            (found - expected).abs()
                <= if exact { 0.0 } else { problem.hardware_tolerance(expected) }
        };
        if !(close(found.re, expected.re) && close(found.im, expected.im)) {
            let (row, column) = (at % rows, at / rows);
            return Err(Error::failed(format!(
                "wrong result: D[{row}, {column}] of batch {batch} is {found}, and should be {expected}"
            )));
        }
        bytes.fill(UNTOUCHED);
    }
    match buffers.iter().find_map(|bytes| bytes.iter().position(|&byte| byte != UNTOUCHED)) {
        None => Ok(()),
        Some(byte) => Err(Error::failed(format!(
            "stray store: byte {byte} of D's buffer changed, and is no element of D"
        ))),
    }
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
