//! The data for a case, and its right answer.
//!
//! The values are whole numbers, as large as they can be while every partial sum is still exact in
//! the compute type. So the order of additions does not matter, the result must match to the bit,
//! and a kernel that keeps its sums in a narrower type fails.

use rocsmith_formats::tensile::{Alternate, Call, DataType, Op, ProblemType, ScalarValue};

use super::case::Case;
use super::numbers::{Number, exact_bits};

// The places of the four matrices in a `Call`.
pub(super) const A: usize = 0;
pub(super) const B: usize = 1;
pub(crate) const C: usize = 2;
pub(crate) const D: usize = 3;
pub(super) const NAMES: [&str; 4] = ["A", "B", "C", "D"];

/// The batches of one matrix, column-major and without gaps.
pub(super) type Batches = Vec<Vec<Number>>;

pub(crate) struct Problem {
    /// Has no addresses yet.
    pub call: Call,
    /// A, B and C.
    pub(super) inputs: [Batches; 3],
    alpha: Number,
    beta: Number,
    /// The largest input.
    bound: f64,
    /// How the kernel turns A and B into bf16, if it does.
    narrowing: Alternate,
}

impl Problem {
    /// The call for `case`, without addresses.
    pub(crate) fn shape(problem: ProblemType, case: &Case) -> Call {
        let mut call = Call::new(problem, case.size, case.batches);
        if case.padded {
            let shapes = call.shapes();
            for (which, gap) in [1, 2, 3, 5].into_iter().enumerate() {
                let matrix = &mut call.matrices[which];
                matrix.offset = gap.into();
                matrix.leading += gap;
                matrix.batch_stride = matrix.leading * shapes[which][1] + gap;
            }
        }
        if case.in_place {
            call.matrices[C] = call.matrices[D];
        }
        call.scalars =
            Self::scalars(problem, case).map(|scalar| scalar.encode(problem.types.compute()));
        call.alternate = case.alternate;
        call
    }

    /// Alpha and beta.
    fn scalars(ProblemType { types, .. }: ProblemType, case: &Case) -> [Number; 2] {
        // f16 ends at 65504, so a wider sum is scaled down on its way there. E4M3 ends at 240, which
        // some sums still pass, and are clipped.
        let scale = match types.output {
            DataType::Half if types.high_precision => -1.0 / 256.0,
            output if output.is_float8() => -1.0 / 8.0,
            _ => -2.0,
        };
        let scalar = |used: bool, demanded, re, im| match demanded {
            _ if !used => Number::ZERO,
            ScalarValue::Any => Number::of(types.compute(), re, im),
            ScalarValue::One => Number { re: 1.0, im: 0.0 },
            ScalarValue::MinusOne => Number { re: -1.0, im: 0.0 },
        };
        let [alpha, beta] = case.scalars;
        [scalar(case.uses_ab, alpha, scale, 1.0), scalar(case.uses_c, beta, 3.0, -2.0)]
    }

    pub(super) fn new(problem: ProblemType, case: &Case) -> Self {
        let types = problem.types;
        let compute = problem.types.compute();
        let [alpha, beta] = Self::scalars(problem, case);

        // Half of the range is for alpha times the sum, and half for beta times C.
        let growth = if compute.is_complex() { 6.0 } else { 2.0 };
        let terms = growth * f64::from(case.size[2].max(1));
        let largest = 2f64.powi(exact_bits(types.input)) - 1.0;
        let unscaled = types.output == DataType::Half && case.scalars[0] != ScalarValue::Any;
        let bits = if unscaled { exact_bits(compute).min(16) } else { exact_bits(compute) };
        let bound = (2f64.powi(bits - 1) / terms).sqrt().clamp(1.0, largest).floor();

        let call = Self::shape(problem, case);
        let mut random = fastrand::Rng::with_seed(case.size.map(u64::from).iter().sum());
        let [a, b, c, _] = call.shapes();
        // All four bytes of a packed int8 count.
        let factor = if types.input == DataType::Int8x4 { largest } else { bound };
        let inputs = [(a, factor), (b, factor), (c, bound)].map(|([rows, columns], bound)| {
            let mut draw = || random.i64(-bound as i64..=bound as i64) as f64;
            let count = rows as usize * columns as usize;
            let batch = |_| (0..count).map(|_| Number::of(compute, draw(), draw())).collect();
            (0..case.batches).map(batch).collect()
        });
        let narrowing = if case.narrows { case.alternate } else { Alternate::Off };
        Self { call, inputs, alpha, beta, bound, narrowing }
    }

    /// D for one batch, before it is rounded to its type.
    pub(super) fn reference(&self, batch: usize) -> Vec<Number> {
        let [m, n, k] = self.call.size.map(|side| side as usize);
        let [a, b, c] = [A, B, C].map(|matrix| &self.inputs[matrix][batch]);
        let apply = |op, stored: &[Number], rows: usize, columns: usize| -> Vec<Number> {
            let element = |at: usize| match (op, stored[at / rows + at % rows * columns]) {
                (Op::N, _) => stored[at],
                (Op::T, value) => value,
                (Op::C, value) => Number { im: -value.im, ..value },
            };
            (0..rows * columns).map(|at| element(at).narrowed(self.narrowing)).collect()
        };
        let [op_a, op_b] = self.call.problem.ops;
        let mut a = apply(op_a, a, m, k);
        let mut b = apply(op_b, b, k, n);
        let mut k = k;
        // Each element of a packed int8 holds four steps of K.
        if self.call.problem.types.input == DataType::Int8x4 {
            let mut columns = Vec::new();
            for column in a.chunks(m) {
                for byte in 0..4 {
                    columns.extend(column.iter().map(|packed| unpack_int8(packed)[byte]));
                }
            }
            a = columns;
            b = b.iter().flat_map(unpack_int8).collect();
            k *= 4;
        }
        let part = |all: &[Number], of: fn(&Number) -> f64| Vec::from_iter(all.iter().map(of));
        let product = |of_a, of_b| real_product(&part(&a, of_a), &part(&b, of_b), [m, n, k]);
        let re = |number: &Number| number.re;
        let im = |number: &Number| number.im;
        let mut d = Vec::from_iter(product(re, re).into_iter().map(|re| Number { re, im: 0.0 }));
        if self.call.problem.types.input.is_complex() {
            let others = product(im, im).into_iter().zip(product(re, im)).zip(product(im, re));
            for (sum, ((ii, ri), ir)) in d.iter_mut().zip(others) {
                *sum = Number { re: sum.re - ii, im: ri + ir };
            }
        }
        for (sum, &c) in d.iter_mut().zip(c) {
            *sum = Number::ZERO.plus_product(self.alpha, *sum).plus_product(self.beta, c);
        }
        d
    }

    /// How far from `expected` a real GPU's result may be. Matrix units do not promise IEEE
    /// arithmetic, so each term may be off by a unit in the last place, and so may the result.
    pub(super) fn hardware_tolerance(&self, expected: f64) -> f64 {
        let types = self.call.problem.types;
        if types.compute() == DataType::Int32 {
            return 0.0;
        }
        let unit = |kind| 2f64.powi(1 - exact_bits(kind));
        let largest_sum = self.alpha.re.abs() * f64::from(self.call.size[2]) * self.bound.powi(2);
        largest_sum * unit(types.compute()) + expected.abs() * unit(types.output)
    }
}

fn unpack_int8(packed: &Number) -> [Number; 4] {
    (packed.re as i32).to_le_bytes().map(|byte| Number { re: (byte as i8).into(), im: 0.0 })
}

fn real_product(a: &[f64], b: &[f64], [m, n, k]: [usize; 3]) -> Vec<f64> {
    let mut d = vec![0.0; m * n];
    for (j, column) in d.chunks_mut(m).enumerate() {
        for (a, &b) in a.chunks(m).zip(&b[j * k..][..k]) {
            column.iter_mut().zip(a).for_each(|(sum, a)| *sum += a * b);
        }
    }
    d
}

#[cfg(test)]
mod tests {
    use rocsmith_formats::tensile::{Batching, Types};

    use super::*;

    #[test]
    fn the_reference_conjugates_transposes_and_scales() {
        let kind = DataType::ComplexFloat;
        let types = Types::new(kind, kind, false);
        let kind = ProblemType { types, ops: [Op::C, Op::T], batching: Batching::Strided };
        let mut problem = Problem::new(kind, &Case::plain([2, 1, 2]));
        let numbers = |all: &[(f64, f64)]| all.iter().map(|&(re, im)| Number { re, im }).collect();
        problem.inputs = [
            vec![numbers(&[(1., 1.), (2., 0.), (0., 3.), (4., 0.)])],
            vec![numbers(&[(1., 0.), (0., 1.)])],
            vec![numbers(&[(1., 0.), (0., 0.)])],
        ];
        // The products are 1+i and i; alpha is -2+i and beta 3-2i.
        let expected: Vec<Number> = numbers(&[(0., -3.), (-1., -2.)]);
        assert_eq!(problem.reference(0), expected);
    }
}
