//! Finds the largest calls that rocBLAS would give a solution.
//!
//! Each call meets the solution's predicates and fits a GPU's memory, so a kernel that fails on
//! one would fail for a user too.

use std::fmt;

use rocsmith_formats::tensile::{
    Call, DataType, Demands, KernelLaunch, Loader, MAX_SIZE, Op, ProblemType, Solution,
    workspace_bytes,
};

use super::matrix::span_bytes;
use super::window::Window;
use crate::smoke::case::Case;
use crate::smoke::problem::{A, B, C, D, NAMES, Problem};

const GIB: u64 = 1 << 30;
/// One matrix fits a GPU of 24 GiB, and in f32 can have more than 2^32 elements.
const MAX_MATRIX_BYTES: u64 = 20 * GIB;
/// Room for two parts of the sums of such a matrix.
const MAX_WORKSPACE_BYTES: u64 = 2 * MAX_MATRIX_BYTES;

/// What is made as large as it can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// M, and so the grid's x.
    Tall,
    /// N, and so the grid's y.
    Wide,
    /// The batch count, and so the grid's z.
    ManyBatches,
    /// M and N together: the count of D's elements, and the arithmetic of a workgroup mapping.
    Square,
    /// The leading dimensions, until a tile spans just under 4 GiB. Its offsets then fit in 32 bits,
    /// but not with a sign.
    FarColumns,
    /// The same, until it spans well over 4 GiB.
    FartherColumns,
    /// The offsets, past 4 GiB, and the strides between batches, past 2^31 elements.
    FarBatches,
}

impl Kind {
    pub(super) const ALL: [Self; 7] = [
        Self::Tall,
        Self::Wide,
        Self::ManyBatches,
        Self::Square,
        Self::FarColumns,
        Self::FartherColumns,
        Self::FarBatches,
    ];
}

/// A call at a limit, and the part of it to run.
pub(super) struct Extreme {
    pub case: Case,
    /// Has no addresses yet.
    pub call: Call,
    pub window: Window,
}

/// What decides which calls a solution gets.
pub(super) struct Search<'a> {
    pub solution: &'a Solution,
    pub problem: ProblemType,
    pub demands: Demands,
    pub loader: Loader,
    pub processor: &'a str,
    pub generation: u32,
    pub compute_units: u32,
}

impl Search<'_> {
    /// `None` if the solution takes no call of that shape, however small.
    pub(super) fn find(&self, kind: Kind) -> Option<Extreme> {
        let [tile_m, tile_n, _] = self.solution.size_mapping.macro_tile;
        // AMD's kernels for packed int8 load four lines of a matrix, even if it has fewer.
        let few = if self.problem.types.input == DataType::Int8x4 { 4 } else { 1 };
        // A last tile with few rows and columns has little to check.
        let past_tiles = |side: u32, tile: u32| side / tile * tile + few;
        match kind {
            Kind::Tall => self.grow(MAX_SIZE, |m| ([m, few, 1], 1)),
            Kind::Wide => self.grow(MAX_SIZE, |n| ([few, n, 1], 1)),
            Kind::ManyBatches => {
                let most = self.loader.most_batches(self.generation);
                self.grow(most, |count| ([few, few, 1], count))
            }
            Kind::Square => self.grow(MAX_SIZE, |side| {
                ([past_tiles(side, tile_m), past_tiles(side, tile_n), 1], 1)
            }),
            Kind::FarColumns => self.spread_columns(4 * GIB),
            Kind::FartherColumns => self.spread_columns(8 * GIB),
            Kind::FarBatches => self.spread_batches([few + 2, few + 1, 1]),
        }
    }

    /// The call without padding for the largest number, up to `most`, that `shape` makes sizes and
    /// a batch count from.
    fn grow(&self, most: u32, shape: impl Fn(u32) -> ([u32; 3], u32)) -> Option<Extreme> {
        let wanted = |number| {
            let (size, batches) = shape(number);
            Case { batches, in_place: true, ..Case::plain(size) }
        };
        let mut number = largest(1, most, |number| self.takes(&self.call(&wanted(number))))?;
        // In a persistent kernel, the last tile's workgroup may have too many others to do first.
        while number > 0 {
            let call = self.call(&wanted(number));
            if let Some(extreme) = self.extreme(&wanted(number), call) {
                return Some(extreme);
            }
            number -= number.div_ceil(8);
        }
        None
    }

    /// A few tiles, each of which spans just under `bytes` of each matrix, or as much as it may. The
    /// last then starts beyond 4 GiB, even if the solution keeps a tile within 2 GiB.
    fn spread_columns(&self, bytes: u64) -> Option<Extreme> {
        let mapping = &self.solution.size_mapping;
        let [m, n, _] = mapping.macro_tile;
        let depth = mapping.depth_u;
        let [op_a, op_b] = self.problem.ops;
        // The rows of D are far apart only in a transposed A.
        let rows = if op_a == Op::N { m.min(7) } else { 4 * m };
        let wanted = Case::plain([rows, 4 * n, 3 * depth + 1]);
        let columns_a = if op_a == Op::N { depth } else { m };
        let columns_b = if op_b == Op::N { n } else { depth };

        let mut call = self.call(&wanted);
        for (which, columns) in [(A, columns_a), (B, columns_b), (C, n), (D, n)] {
            let column_bytes = bytes / u64::from(columns);
            let elements = column_bytes / u64::from(call.element_bytes()[which]) - 2;
            let most = elements.min(MAX_SIZE.into()) as u32;
            let least = call.matrices[which].leading;
            self.stretch(&mut call, which, least, most, |call, leading| {
                call.matrices[which].leading = leading;
            })?;
        }
        self.extreme(&wanted, call)
    }

    /// Two batches of `size`, far from the start of their memory and from each other.
    fn spread_batches(&self, size: [u32; 3]) -> Option<Extreme> {
        let wanted = Case { batches: 2, ..Case::plain(size) };
        let mut call = self.call(&wanted);
        for (which, extra) in [(A, 1), (B, 2), (C, 3), (D, 5)] {
            let offset = 4 * GIB / u64::from(call.element_bytes()[which]) + u64::from(extra);
            let least = call.matrices[which].batch_stride;
            self.stretch(&mut call, which, least, u32::MAX - extra, |call, stride| {
                call.matrices[which].offset = offset;
                call.matrices[which].batch_stride = stride;
            })?;
        }
        self.extreme(&wanted, call)
    }

    /// Lays out one matrix of `call` by `set`, with the largest number that the solution takes.
    fn stretch(
        &self,
        call: &mut Call,
        which: usize,
        least: u32,
        most: u32,
        set: impl Fn(&mut Call, u32),
    ) -> Option<()> {
        let apply = |call: &mut Call, number| {
            set(call, number);
            if self.demands.in_place {
                call.matrices[C] = call.matrices[D];
            }
        };
        if which == C && self.demands.in_place {
            return Some(());
        }
        let number = largest(least, most.max(least), |number| {
            apply(call, number);
            self.takes(call)
        })?;
        apply(call, number);
        Some(())
    }

    /// The call without padding that is nearest to `wanted` and meets the solution's demands.
    fn call(&self, wanted: &Case) -> Call {
        Problem::shape(self.problem, &wanted.fitted(&self.demands))
    }

    fn takes(&self, call: &Call) -> bool {
        let mut sizes = call.size.into_iter().chain([call.batches]);
        sizes.all(|size| (1..=MAX_SIZE).contains(&size))
            && [A, B, C, D].into_iter().all(|which| span_bytes(call, which) <= MAX_MATRIX_BYTES)
            && workspace_bytes(self.solution, call) <= MAX_WORKSPACE_BYTES
            && self.solution.problem_predicate.holds(call, self.processor)
    }

    /// `None` if the last tile of `call` costs too much to run.
    fn extreme(&self, wanted: &Case, mut call: Call) -> Option<Extreme> {
        if !self.takes(&call) {
            return None;
        }
        let case = wanted.fitted(&self.demands).shortened(wanted, self.solution);
        call.size = case.size;
        let launches: Vec<KernelLaunch> =
            self.loader.launches(self.solution, &call, self.compute_units).ok()?;
        let window =
            Window::new(&self.solution.size_mapping, &call, &launches, self.compute_units)?;
        Some(Extreme { case, call, window })
    }
}

/// The largest number from `least` to `most` that `suits`, if those that do come before the others.
fn largest(least: u32, most: u32, mut suits: impl FnMut(u32) -> bool) -> Option<u32> {
    if suits(most) {
        return Some(most);
    }
    if !suits(least) {
        return None;
    }
    let mut good = least;
    let mut bad = most;
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        if suits(middle) {
            good = middle;
        } else {
            bad = middle;
        }
    }
    Some(good)
}

/// The case, and whatever of its layout is not the tightest.
impl fmt::Display for Extreme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.case)?;
        let tight = Call::new(self.call.problem, self.call.size, self.call.batches);
        for ((name, matrix), tight) in NAMES.iter().zip(self.call.matrices).zip(tight.matrices) {
            let name = name.to_lowercase();
            if matrix.leading != tight.leading {
                write!(f, ", ld{name} {}", matrix.leading)?;
            }
            if self.call.batches > 1 && matrix.batch_stride != tight.batch_stride {
                write!(f, ", stride_{name} {}", matrix.batch_stride)?;
            }
            if matrix.offset != 0 {
                write!(f, ", offset_{name} {}", matrix.offset)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rocsmith_formats::tensile::{Batching, LoadLimits, Predicate, SizeMapping, Types};

    use super::*;

    fn find(kind: Kind, generation: u32, terms: &[Predicate]) -> Option<Call> {
        let input = DataType::Float;
        let output = DataType::Float;
        let types = Types::new(input, output, false);
        let problem = ProblemType { types, ops: [Op::N; 2], batching: Batching::Strided };
        let predicate = Predicate::And { value: terms.to_vec() };
        let mapping = SizeMapping::new([8, 8, 1], [32, 16], [4, 2], 8);
        let solution = Solution::new("k".into(), 0, problem, predicate, mapping);
        let search = Search {
            solution: &solution,
            problem,
            demands: solution.problem_predicate.demands(),
            loader: Loader::V6_4,
            processor: "any",
            generation,
            compute_units: 48,
        };
        search.find(kind).map(|extreme| extreme.call)
    }

    #[test]
    fn a_size_grows_until_a_predicate_or_rocblas_stops_it() {
        assert_eq!(find(Kind::Wide, 12, &[]).unwrap().size, [1, MAX_SIZE, 1]);
        let terms = [
            Predicate::SizeLessThan { index: 1, value: 1_000_003 },
            Predicate::SizeMultiple { index: 1, value: 4 },
            Predicate::Free0SizeMultiple { index: 0, value: 2 },
        ];
        assert_eq!(find(Kind::Wide, 12, &terms).unwrap().size, [2, 1_000_000, 1]);
        assert_eq!(find(Kind::Tall, 12, &terms[2..]).unwrap().size, [MAX_SIZE - 1, 1, 1]);
        // With no gaps, M is the leading dimension of D too.
        let stores = [Predicate::BufferStoreOffsetLimitCheck { value: 16 }];
        assert_eq!(find(Kind::Tall, 12, &stores).unwrap().size, [(1 << 26) - 1, 1, 1]);
        let batches =
            [11, 12].map(|generation| find(Kind::ManyBatches, generation, &[]).unwrap().batches);
        assert_eq!(batches, [MAX_SIZE, 65_536]);
    }

    #[test]
    fn each_leading_dimension_grows_until_a_predicate_stops_it() {
        let value = LoadLimits { columns_a: 32, columns_b: 16, extra_a: 0, extra_b: 0 };
        let terms = [Predicate::BufferLoadOffsetLimitCheck { value }];
        let call = find(Kind::FartherColumns, 11, &terms).unwrap();
        let memory_bound = ((MAX_MATRIX_BYTES / 4 - 7) / 63) as u32;
        let expected = [(1 << 25) - 1, (1 << 26) - 1, memory_bound, memory_bound];
        assert_eq!(call.matrices.map(|matrix| matrix.leading), expected);
    }

    #[test]
    fn a_solution_that_takes_nothing_has_no_limit() {
        for kind in Kind::ALL {
            assert!(find(kind, 11, &[]).is_some(), "{kind:?}");
            assert!(find(kind, 11, &[Predicate::Experimental]).is_none(), "{kind:?}");
        }
    }
}
