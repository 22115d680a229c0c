//! A user's own kernel, in HIP or assembly.

use rocsmith_catalog::Processor;
use rocsmith_engine::Tree;
use rocsmith_formats::tensile::{
    Alternate, Assertion, CustomKernel, LoadLimits, Op, Predicate, ProblemType, ScalarValue,
    SizeMapping, Solution, Tuning,
};

use crate::kernel::check_workgroup;
use crate::solution::problem_predicates;

/// The largest side of a tile, and depth, for which launches are modelled.
const MAX_SIDE: u32 = 4096;

/// What a custom kernel is compiled from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CustomSource {
    /// The name of the file that defines it.
    pub main: String,
    /// That file, and the headers beside it.
    pub files: Tree,
}

impl CustomSource {
    pub(crate) fn is_assembly(&self) -> bool {
        self.main.ends_with(".s")
    }
}

/// A solution that names a custom kernel.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Custom {
    pub name: String,
    problem: ProblemType,
    alternate: Alternate,
    workgroup: [u32; 3],
    macro_tile: [u32; 2],
    thread_tile: [u32; 2],
    depth: u32,
    workgroup_mapping: i32,
    stagger: [u32; 2],
    pub uses_matrix_instruction: bool,
    assertions: Vec<Assertion>,
}

impl Custom {
    /// The solution for `tuning`, or why rocBLAS could not launch it.
    pub(crate) fn new(
        problem: ProblemType,
        tuning: &Tuning,
        kernel: &CustomKernel,
        processor: &Processor,
    ) -> Result<Self, String> {
        let Tuning { workgroup, macro_tile, thread_tile, depth, workgroup_mapping, .. } = *tuning;
        check_workgroup(workgroup, processor)?;
        if macro_tile.iter().chain([&depth]).any(|side| !(1..=MAX_SIDE).contains(side)) {
            return Err(format!("MacroTile0, MacroTile1 and DepthU must be from 1 to {MAX_SIDE}"));
        }
        if tuning.split_k != 1 || workgroup_mapping < 0 {
            return Err(
                "a custom kernel must have GlobalSplitU 1, and no negative WorkGroupMapping".into(),
            );
        }
        Ok(Self {
            name: kernel.name.clone(),
            problem,
            alternate: tuning.alternate,
            workgroup,
            macro_tile,
            thread_tile,
            depth,
            workgroup_mapping: workgroup_mapping.max(1),
            stagger: kernel.stagger,
            uses_matrix_instruction: tuning.matrix.is_some(),
            assertions: kernel.assertions.clone(),
        })
    }

    pub(crate) fn solution(&self, index: u32) -> Solution {
        let Self { problem, macro_tile: [m, n], depth, .. } = *self;
        // Like Tensile's kernels, a custom one may keep offsets within a tile in 32 bits.
        let columns_a = if problem.ops[0] == Op::N { depth } else { m };
        let columns_b = if problem.ops[1] == Op::N { n } else { depth };
        let reach = LoadLimits { columns_a, columns_b, extra_a: 0, extra_b: 0 };
        let mut value = problem_predicates(problem, self.alternate, self.uses_matrix_instruction);
        value.push(Predicate::BufferLoadOffsetLimitCheck { value: reach });
        value.push(Predicate::BufferStoreOffsetLimitCheck { value: n });
        value.extend(self.assertions.iter().flat_map(predicates));
        let mut mapping = SizeMapping::new(self.workgroup, [m, n], self.thread_tile, depth);
        mapping.work_group_mapping = self.workgroup_mapping;
        [mapping.stagger_u, mapping.stagger_stride_shift] = self.stagger;
        Solution::new(self.name.clone(), index, problem, Predicate::And { value }, mapping)
    }
}

fn predicates(assertion: &Assertion) -> Vec<Predicate> {
    let scalar = |negative| if negative { ScalarValue::MinusOne } else { ScalarValue::One };
    vec![match *assertion {
        Assertion::SizeMultiple { index, value } => Predicate::SizeMultiple { index, value },
        Assertion::SizeEqual { index, value } => {
            Predicate::SizeEqual { index, value: value.into() }
        }
        Assertion::SizeGreaterThan { index, value } => {
            Predicate::SizeGreaterThan { index, value: value.into() }
        }
        Assertion::SizeLessThan { index, value } => {
            Predicate::SizeLessThan { index, value: value.into() }
        }
        Assertion::Alpha(value) => Predicate::AlphaValue { value: scalar(value < 0) },
        Assertion::Beta(value) => Predicate::BetaValue { value: scalar(value < 0) },
        // rocBLAS compares the pointers alone.
        Assertion::CEqualsD => return vec![Predicate::CEqualsD, Predicate::CdStridesEqual],
    }]
}
