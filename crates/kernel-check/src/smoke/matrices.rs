//! A case's matrices as the bytes that go to the GPU, and the bytes that must come back.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Batching, Call, ProblemType};

use super::case::Case;
use super::numbers::Number;
use super::problem::{A, B, Batches, C, D, Problem};

/// Fills the gaps in a matrix, and D before the run. In floats of 16 bits and more it makes a NaN.
const UNTOUCHED: u8 = 0xff;
/// How many cases' matrices are kept. Kernels run in the order of their names, so those with one
/// tile, and thus the same cases, come together.
const KEPT_CASES: usize = 32;

/// One matrix: a buffer for each batch, or one for all if they are strided. Each buffer ends with
/// its last element.
pub(super) type Buffers = Vec<Vec<u8>>;

pub(super) struct Matrices {
    pub problem: Problem,
    /// A, B, C and D before the run.
    pub before: [Buffers; 4],
    /// D after it, and the same before it is rounded to its type.
    expected: Buffers,
    results: Batches,
}

/// The matrices of the latest cases. Making them costs about as much as running a kernel on them.
#[derive(Default)]
pub(crate) struct RecentMatrices(Mutex<VecDeque<(ProblemType, Case, Arc<Matrices>)>>);

impl RecentMatrices {
    pub(super) fn get(&self, problem: ProblemType, case: Case) -> Arc<Matrices> {
        let recent = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., matrices)) =
            recent().iter().find(|kept| (kept.0, kept.1) == (problem, case))
        {
            return Arc::clone(matrices);
        }
        let matrices = Arc::new(Matrices::new(problem, &case));
        let mut recent = recent();
        recent.push_front((problem, case, Arc::clone(&matrices)));
        recent.truncate(KEPT_CASES);
        matrices
    }
}

impl Matrices {
    fn new(problem: ProblemType, case: &Case) -> Self {
        let problem = Problem::new(problem, case);
        let call = &problem.call;
        let [a, b, c] = &problem.inputs;
        let before = [
            encode(call, A, Some(a)),
            encode(call, B, Some(b)),
            encode(call, C, Some(c)),
            encode(call, D, case.in_place.then_some(c)),
        ];
        let results = (0..call.batches as usize).map(|batch| problem.reference(batch)).collect();
        let expected = encode(call, D, Some(&results));
        Self { problem, before, expected, results }
    }

    /// Fails unless `found` is the right D, with its gaps unchanged. Unless the GPU's arithmetic is
    /// `exact`, each element may be a little off.
    pub(super) fn judge(&self, mut found: Buffers, exact: bool) -> Result<()> {
        if found == self.expected {
            return Ok(());
        }
        let call = &self.problem.call;
        let kind = call.problem.types.output;
        let rows = call.size[0] as usize;
        for Element { batch, place, buffer, byte } in elements(call, D) {
            let bytes = byte..byte + kind.bytes() as usize;
            let found_bytes = &mut found[buffer][bytes.clone()];
            let expected_bytes = &self.expected[buffer][bytes];
            if found_bytes == expected_bytes {
                continue;
            }
            let actual = Number::decode(kind, found_bytes);
            let expected = Number::decode(kind, expected_bytes);
            let close = |actual: f64, expected: f64| {
                let tolerance = if exact { 0.0 } else { self.problem.hardware_tolerance(expected) };
                (actual - expected).abs() <= tolerance
            };
            let is_close = close(actual.re, expected.re) && close(actual.im, expected.im);
            if !is_close && !self.results[batch][place].rounds_to(call.problem.types, actual) {
                let row = place % rows;
                let column = place / rows;
                return Err(Error::failed(format!(
                    "wrong result: D[{row}, {column}] of batch {batch} is {actual}, and should be {expected}"
                )));
            }
            found_bytes.copy_from_slice(expected_bytes);
        }
        // Every element is right now, so any difference is in a gap.
        for (found, expected) in found.iter().zip(&self.expected) {
            if let Some(byte) =
                found.iter().zip(expected).position(|(found, expected)| found != expected)
            {
                return Err(Error::failed(format!(
                    "stray store: byte {byte} of D's buffer changed, and is no element of D"
                )));
            }
        }
        Ok(())
    }
}

/// Where an element of a matrix is.
struct Element {
    batch: usize,
    /// Its number in that batch, counting down each column.
    place: usize,
    buffer: usize,
    /// Its first byte in that buffer.
    byte: usize,
}

fn elements(call: &Call, which: usize) -> impl Iterator<Item = Element> + use<> {
    let matrix = call.matrices[which];
    let size = call.element_bytes()[which] as usize;
    let [rows, columns] = call.shapes()[which].map(|side| side as usize);
    let strided = call.problem.batching == Batching::Strided;
    (0..call.batches as usize).flat_map(move |batch| {
        let (buffer, skip) =
            if strided { (0, batch * matrix.batch_stride as usize) } else { (batch, 0) };
        (0..columns).flat_map(move |column| {
            let first = matrix.offset as usize + skip + column * matrix.leading as usize;
            (0..rows).map(move |row| Element {
                batch,
                place: column * rows + row,
                buffer,
                byte: (first + row) * size,
            })
        })
    })
}

/// With no `values`, every byte is [`UNTOUCHED`].
fn encode(call: &Call, which: usize, values: Option<&Batches>) -> Buffers {
    let kind = call.problem.types.stored()[which];
    let mut buffers = Buffers::new();
    for Element { batch, place, buffer, byte } in elements(call, which) {
        buffers.resize(buffer + 1, Vec::new());
        buffers[buffer].resize(byte + kind.bytes() as usize, UNTOUCHED);
        if let Some(values) = values {
            buffers[buffer][byte..].copy_from_slice(&values[batch][place].encode(kind));
        }
    }
    buffers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_element_and_a_changed_gap_both_fail() {
        let case = Case { padded: true, ..Case::plain([3, 2, 4]) };
        let matrices = Matrices::new(ProblemType::all()[0], &case);
        let judge_with_changed = |byte: usize| {
            let mut found = matrices.expected.clone();
            found[0][byte] ^= 0x40;
            matrices.judge(found, true).unwrap_err().headline().to_owned()
        };
        assert_eq!(matrices.judge(matrices.expected.clone(), true), Ok(()));
        let last = matrices.expected[0].len() - 1;
        assert!(judge_with_changed(last).starts_with("wrong result: D[2, 1] of batch 0"));
        assert!(judge_with_changed(0).starts_with("stray store: byte 0"));
    }
}
