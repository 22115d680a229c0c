//! The problems that each kernel is given.

use std::fmt;

use rocsmith_formats::tensile::{Alternate, Demands, ScalarValue, Solution};

/// The most elements of D, times the parts of a split K, in a case that only tries a
/// workgroup mapping.
const MAX_BANDED: u64 = 1 << 15;

/// rocBLAS splits K only when it is long, which for a thousand parts is too long to try. That is for
/// speed alone, so no case is made deeper than this to meet it.
const LONG_K: u32 = 1024;

/// One problem, without its data.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Case {
    /// M, N and K.
    pub size: [u32; 3],
    pub batches: u32,
    /// If not, alpha is zero, and A and B are null.
    pub uses_ab: bool,
    /// If not, beta is zero, and C is null.
    pub uses_c: bool,
    /// Whether C and D are one matrix.
    pub in_place: bool,
    /// Whether matrices have offsets, and gaps between columns and batches, each its own.
    pub padded: bool,
    /// What alpha and beta are, where they are not zero and the kernel leaves no choice.
    pub scalars: [ScalarValue; 2],
    /// The call's `fp16_alt_impl` flags.
    pub alternate: Alternate,
    /// Whether the kernel acts on those. Only matrix instructions need to.
    pub narrows: bool,
    /// Whether the GPU has `xnack` on, where the target leaves that open.
    pub xnack: bool,
}

impl Case {
    /// One batch with no padding, as in a benchmark.
    pub(crate) fn plain(size: [u32; 3]) -> Self {
        Self { size, batches: 1, uses_ab: true, uses_c: true, ..Self::default() }
    }

    /// Whether D has no element, so that rocBLAS would launch nothing.
    pub(crate) fn is_empty(&self) -> bool {
        self.size[0] == 0 || self.size[1] == 0 || self.batches == 0
    }

    /// The nearest case that meets a solution's `demands`. A zero alpha or beta stays zero.
    pub(crate) fn fitted(self, demands: &Demands) -> Self {
        let [m, n, k] = demands.fit(self.size);
        Self {
            size: [m, n, if self.uses_ab { k } else { 0 }],
            batches: demands.fit_batches(self.batches),
            in_place: self.in_place || demands.in_place,
            scalars: demands.scalars,
            alternate: demands.alternate,
            narrows: demands.matrix_unit,
            ..self
        }
    }

    /// This fitted case, with no more of K than `original` had or a split K needs.
    pub(crate) fn shortened(mut self, original: &Self, solution: &Solution) -> Self {
        if solution.size_mapping.global_split_u > 1 {
            let step = solution.problem_predicate.multiples()[2].max(1);
            self.size[2] = self.size[2].min(original.size[2].max(LONG_K).next_multiple_of(step));
        }
        self
    }

    /// What to run `solution` on, after `earlier` solutions with the same kernel. The first case
    /// must suit its predicates; the others need not.
    pub(crate) fn for_solution(solution: &Solution, earlier: &[&Solution]) -> Vec<Self> {
        let unmapped = |solution: &Solution| {
            let mut mapping = solution.size_mapping.clone();
            mapping.work_group_mapping = 1;
            (mapping, solution.problem())
        };
        let banded = Self::banded_for(solution);
        if earlier.iter().any(|other| unmapped(other) == unmapped(solution)) {
            let [m, n, _] = solution.size_mapping.macro_tile;
            return vec![banded.unwrap_or(Self::plain([m + 1, n + 1, 1]))];
        }
        Self::all_for(solution).into_iter().chain(banded).collect()
    }

    /// The cases of a census: at a fifth of the work, they reach the main loop and its tail, whole
    /// and ragged tiles, a second column of tiles, a second batch, and the smallest matrices.
    pub(crate) fn for_census(solution: &Solution) -> Vec<Self> {
        let [m, n, _] = solution.size_mapping.macro_tile;
        let [long, _, short, _, small, smallest] = Self::all_for(solution);
        let one_tile = Self { size: [(m / 2) | 1, (n / 2) | 1, long.size[2]], batches: 1, ..long };
        // Each part of a split K is a workgroup, so one tile already costs as much as the others.
        if solution.size_mapping.global_split_u > 1 {
            return vec![one_tile];
        }
        vec![
            one_tile,
            Self { size: [m, n + 1, short.size[2]], uses_c: true, ..short },
            Self { batches: long.batches, uses_c: false, ..small },
            smallest,
        ]
    }

    /// Two whole bands of a workgroup mapping and a part of one, if the tiles are small enough.
    fn banded_for(solution: &Solution) -> Option<Self> {
        let mapping = &solution.size_mapping;
        let [m, n, _] = mapping.macro_tile;
        let band = mapping.work_group_mapping.unsigned_abs();
        let columns = n.saturating_mul(band).saturating_mul(2).saturating_add(1);
        let work = u64::from(m) * u64::from(columns) * u64::from(mapping.global_split_u);
        (band > 1 && work <= MAX_BANDED).then(|| Self::plain([m + 1, columns, 1]))
    }

    /// The cases that between them reach every path of `solution`'s kernel.
    fn all_for(solution: &Solution) -> [Self; 6] {
        let mapping = &solution.size_mapping;
        let [m, n, _] = mapping.macro_tile;
        // Each part of a split K gets its own iterations.
        let depth = mapping.depth_u * mapping.global_split_u;
        let least_k = solution.problem_predicate.least_k().min(LONG_K).next_multiple_of(depth);
        // With hundreds of parts, one batch and one iteration of each is all that can be afforded.
        let most = if mapping.global_split_u < 64 { u32::MAX } else { 1 };
        let k = |iterations: u32, tail: u32| (iterations.min(most) * depth).max(least_k) + tail;
        // An odd edge cuts through every wide load, and this one has whole ones before it.
        let ragged = |tile: u32| tile + ((tile / 4) | 3);
        let tail = mapping.depth_u / 2 + 1;
        let padded = |size| Self { padded: true, ..Self::plain(size) };
        [
            Self { batches: most.min(2), ..padded([ragged(m), ragged(n), k(3, tail)]) },
            Self { in_place: true, ..Self::plain([m, n, k(1, 0)]) },
            Self { uses_c: false, ..padded([m + 1, (n / 2) | 1, k(0, tail)]) },
            Self { uses_ab: false, in_place: true, ..padded([(m / 2) | 1, n + 1, 0]) },
            padded([3, 2, k(1, 1)]),
            Self::plain([1, 1, k(0, 1)]),
        ]
    }

    /// Sizes of D at which rocBLAS adds up the parts of a split K with other helper kernels.
    pub(crate) fn for_helpers(solution: &Solution, compute_units: u32) -> Vec<Self> {
        let demands = solution.problem_predicate.demands();
        let parts = solution.size_mapping.global_split_u;
        // Several threads can share an element only if there are very many parts.
        let rows: &[u32] =
            if parts >= 64 && parts.is_power_of_two() { &[512, 255, 96] } else { &[512] };
        let case = |&m: &u32| {
            // Where the solution takes few rows or columns, the other side makes up for it.
            let area = m * (compute_units + 1);
            let [m, n, _] = demands.fit([m, compute_units + 1, 1]).map(|side| side.max(1));
            let m = if n <= compute_units { area.div_ceil(n).next_multiple_of(2) } else { m };
            let [m, _, _] = demands.fit([m, n, 1]);
            Self { padded: true, ..Self::plain([m, n.max(area.div_ceil(m.max(1))), 1]) }
        };
        rows.iter().map(case).collect()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [m, n, k] = self.size;
        write!(f, "M {m}, N {n}, K {k}, batch {}", self.batches)?;
        let notes = [
            (!self.uses_ab, "alpha 0"),
            (!self.uses_c, "beta 0"),
            (self.in_place, "C is D"),
            (self.alternate != Alternate::Off, "fp16_alt_impl"),
            (self.xnack, "xnack+"),
        ];
        for (holds, note) in notes {
            if holds {
                write!(f, ", {note}")?;
            }
        }
        Ok(())
    }
}
