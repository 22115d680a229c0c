//! Runs the window of one extreme call, and judges the result.

use std::collections::BTreeSet;
use std::ops::Range;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Batching, Call, Shard, Solution, workspace_bytes};

use super::extreme::Extreme;
use super::matrix;
use crate::failure::RunError;
use crate::gpu::SparseGpu;
use crate::library::Library;
use crate::smoke::case::Case;
use crate::smoke::numbers::Number;
use crate::smoke::problem::{A, B, Batches, C, D, NAMES, Problem};
use crate::smoke::trial::Passed;

/// What the rest of each matrix reads as. In floats of 16 bits and more it makes a NaN.
const FILLER: u8 = 0xff;
const POINTER_BYTES: u64 = 8;

pub(super) struct LimitTrial<'a> {
    pub library: &'a Library<'a>,
    pub shard: &'a Shard,
    pub solution: &'a Solution,
    pub extreme: Extreme,
}

impl LimitTrial<'_> {
    pub(super) fn run(&self, gpu: &mut dyn SparseGpu) -> Result<Passed, RunError> {
        let result = self.attempt(gpu);
        let freed = gpu.free_all();
        let mut error = match (result, freed) {
            (Ok(passed), Ok(())) => return Ok(passed),
            (Err(error), _) => error,
            (_, Err(error)) => error.into(),
        };
        if let Some(reason) = self.sizes_beyond_the_grid() {
            error = error.reason(reason);
        }
        Err(error.context(format!("{} fails at {}", self.solution.name, self.extreme)))
    }

    /// Says from which size on calls fail, if this one is too large for a grid.
    fn sizes_beyond_the_grid(&self) -> Option<String> {
        let generation = self.library.target.processor().generation;
        let call = &self.extreme.call;
        let sizes = [("M", call.size[0]), ("N", call.size[1]), ("batch count", call.batches)];
        let mut bounded =
            sizes.into_iter().zip(self.solution.size_mapping.largest_sizes(generation));
        let ((name, _), most) = bounded.find(|((_, size), most)| size > most)?;
        Some(format!(
            "no grid holds its workgroups once {name} is over {most}, and no predicate says so"
        ))
    }

    fn attempt(&self, gpu: &mut dyn SparseGpu) -> Result<Passed, RunError> {
        let Extreme { case, call, window } = &self.extreme;
        // The window alone is a small problem, whose data are spread over the large one.
        let size = [window.rows.len() as u32, window.columns.len() as u32, case.size[2]];
        let small = Case { size, batches: window.batches.len() as u32, ..*case };
        let problem = Problem::new(call.problem, &small);

        let mut call = call.clone();
        let [a, b, c] = &problem.inputs;
        self.place(gpu, &mut call, A, Some(a))?;
        self.place(gpu, &mut call, B, Some(b))?;
        let d = self.place(gpu, &mut call, D, case.in_place.then_some(c))?;
        if case.in_place {
            call.matrices[C] = call.matrices[D];
        } else {
            self.place(gpu, &mut call, C, Some(c))?;
        }
        let workspace = workspace_bytes(self.solution, &call);
        if workspace != 0 {
            let pieces = matrix::sums(self.solution, &call, window);
            call.workspace = gpu.alloc_sparse(workspace, &pieces, FILLER, "the workspace")?;
        }

        let loader = self.library.folder.loader();
        let launches = loader.launches(self.solution, &call, gpu.compute_units())?;
        let mut passed = Passed::default();
        for (launch, workgroups) in launches.iter().zip(&window.workgroups) {
            let threads = u64::from(launch.groups[0]) * u64::from(launch.threads);
            if !launch.helper && threads > u32::MAX.into() {
                return Err(Error::failed(format!(
                    "wrong result: rocBLAS cuts the grid's {threads} threads in x to 32 bits, so the \
                     last rows of D are never written"
                )).into());
            }
            let file = self.library.file_of(self.shard, self.solution, launch, case.xnack);
            passed.cost += gpu.launch_workgroups(&file, launch, workgroups)?;
            passed.kernels.insert(launch.kernel.clone());
        }
        self.judge(gpu, &problem, d)?;
        Ok(passed)
    }

    /// Puts the window's part of a matrix on the GPU, and returns the address of its memory.
    fn place(
        &self,
        gpu: &mut dyn SparseGpu,
        call: &mut Call,
        which: usize,
        values: Option<&Batches>,
    ) -> Result<u64> {
        let window = &self.extreme.window;
        let needed = matrix::needed(call, which, window);
        let (helper_batches, helper_writes): (Vec<u32>, Vec<Range<u64>>) =
            matrix::helper_writes(call, window).into_iter().unzip();
        let pieces =
            if which == D { [&needed[..], &helper_writes].concat() } else { needed.clone() };
        let label = format!("matrix {}", NAMES[which]);
        let start = gpu.alloc_sparse(matrix::span_bytes(call, which), &pieces, FILLER, &label)?;

        if let Some(values) = values {
            let kind = call.problem.types.stored()[which];
            let bytes =
                Vec::from_iter(values.iter().flatten().flat_map(|value| value.encode(kind)));
            let mut rest = bytes.as_slice();
            for piece in needed {
                let (these, later) = rest.split_at((piece.end - piece.start) as usize);
                gpu.write(start + piece.start, these)?;
                rest = later;
            }
        }
        call.matrices[which].address = match call.problem.batching {
            Batching::Strided => start,
            Batching::Pointers => {
                let batches = window.batches.iter().copied().chain(helper_batches).collect();
                place_pointers(gpu, call, which, start, &batches)?
            }
        };
        Ok(start)
    }

    /// Compares the window's part of the matrix D, whose memory starts at `d`, with the reference.
    fn judge(&self, gpu: &mut dyn SparseGpu, problem: &Problem, d: u64) -> Result<()> {
        let Extreme { call, window, .. } = &self.extreme;
        let kind = call.problem.types.output;
        let mut bytes = Vec::new();
        for piece in matrix::needed(call, D, window) {
            bytes.extend(gpu.read(d + piece.start, (piece.end - piece.start) as usize)?);
        }
        let mut elements = bytes.chunks(kind.bytes() as usize);
        for (number, batch) in window.batches.iter().enumerate() {
            let pairs = problem.reference(number).into_iter().zip(&mut elements);
            for (at, (exact, element)) in pairs.enumerate() {
                let found = Number::decode(kind, element);
                if !exact.rounds_to(call.problem.types, found) {
                    let expected = Number::decode(kind, &exact.encode(kind));
                    let row = window.rows[at % window.rows.len()];
                    let column = window.columns[at / window.rows.len()];
                    return Err(Error::failed(format!(
                        "wrong result: D[{row}, {column}] of batch {batch} is {found}, and should be {expected}"
                    )));
                }
            }
        }
        Ok(())
    }
}

/// Makes the array of pointers to a matrix whose batches lie a stride apart from `start` on. Only
/// the pointers to `batches` are valid.
fn place_pointers(
    gpu: &mut dyn SparseGpu,
    call: &Call,
    which: usize,
    start: u64,
    batches: &BTreeSet<u32>,
) -> Result<u64> {
    let slot = |batch: u32| u64::from(batch) * POINTER_BYTES;
    let pieces = Vec::from_iter(batches.iter().map(|&batch| slot(batch)..slot(batch + 1)));
    let label = format!("the pointers to {}", NAMES[which]);
    let array = gpu.alloc_sparse(slot(call.batches), &pieces, FILLER, &label)?;
    let stride = u64::from(call.matrices[which].batch_stride);
    let stride_bytes = stride * u64::from(call.element_bytes()[which]);
    for &batch in batches {
        let pointer = start + u64::from(batch) * stride_bytes;
        gpu.write(array + slot(batch), &pointer.to_le_bytes())?;
    }
    Ok(array)
}
