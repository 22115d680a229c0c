//! Decides the kernels and tables of a library of ours. Nothing here does I/O.

mod helpers;
mod kinds;
mod sizes;
mod solution;
pub(crate) mod tables;

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::{Matrix, Processor};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Batching, Op, ProblemType, helper_file_name};
use rocsmith_gemm::{Definition, Design, LogicFile, ShippedTuning, Tiling};

use self::kinds::Types;
use self::solution::{Kind, Solution};

/// What each source file of kernels starts with.
pub const PRELUDE: &str = "#include \"hipblaslt/matmul.hpp\"\nusing namespace rocsmith;\n\
                           using namespace rocsmith::hipblaslt;\n";

const TRANSPOSES: [[Op; 2]; 4] = [[Op::N, Op::N], [Op::N, Op::T], [Op::T, Op::N], [Op::T, Op::T]];

/// Everything about a library that does not take a compiler.
pub struct LibraryPlan {
    gpu: Processor,
    shards: Vec<Shard>,
}

/// One pair of files, with every form of one set of types and transposes.
struct Shard {
    /// Their name, without its extension.
    stem: String,
    types: Types,
    ops: [Op; 2],
    /// Those of each form are together.
    rows: Vec<Row>,
}

struct Row {
    /// M, N, the count of batches, and K.
    key: [u32; 4],
    solution: Solution,
}

/// Whether `gpu` can have a library. hipBLASLt finds each file by one GPU's name.
pub fn can_plan(gpu: &Processor) -> bool {
    gpu.matrix != Matrix::None && !gpu.is_generic()
}

impl LibraryPlan {
    /// Plans the types that take their tuning from rocBLAS's `wanted` problem types. The size tables
    /// are those in `shipped`, unless the `users` logic files have any for the same types. A file
    /// for exact sizes adds its rows.
    pub fn new(
        gpu: &Processor,
        shipped: &ShippedTuning,
        users: &[LogicFile],
        wanted: &[ProblemType],
    ) -> Result<Self> {
        let strided = |problem: ProblemType| ProblemType { batching: Batching::Strided, ..problem };
        let wanted = BTreeSet::from_iter(wanted.iter().copied().map(strided));
        let mut users_rows = Vec::new();
        for file in users {
            users_rows.push((
                tuned_by(file, gpu)?,
                file.logic.variant.exact,
                sizes::users_rows(file, gpu)?,
            ));
        }
        let mut shards = Vec::new();
        for types in Types::all_for(gpu) {
            for ops in TRANSPOSES.into_iter().filter(|ops| wanted.contains(&types.tuned_as(*ops))) {
                let problem = types.tuned_as(ops);
                let of_users = |is_exact: bool| {
                    let files =
                        users_rows.iter().filter(|file| (file.0, file.1) == (problem, is_exact));
                    let rows = files.flat_map(|(_, _, rows)| rows.iter().copied());
                    Vec::from_iter(rows.filter(|row| can_multiply(types, &row.design)))
                };
                let mut rows = of_users(false);
                if rows.is_empty() {
                    rows = sizes::shipped_rows(shipped, problem);
                }
                shards.push(Shard::new(types, ops, &sizes::overlaid(rows, of_users(true)), gpu)?);
            }
        }
        if shards.is_empty() {
            return Err(Error::bad_input("hipBLASLt has none of these problem types")
                .hint("name f16, bf16, f32, f64 or int8, which brings the 8-bit floats along"));
        }
        Ok(Self { gpu: gpu.clone(), shards })
    }

    /// The kernels of each code object, by its name.
    pub fn code_objects(&self) -> BTreeMap<String, Vec<Definition>> {
        let mut files = BTreeMap::new();
        let mut kinds = BTreeSet::new();
        for shard in &self.shards {
            let mut solutions = Vec::from_iter(shard.solutions());
            solutions.dedup_by_key(|solution| (solution.kind, solution.tiling));
            kinds.extend(solutions.iter().map(|solution| solution.kind));
            let kernels = solutions.iter().map(Solution::definition).collect();
            files.insert(format!("{}.co", shard.stem), kernels);
        }
        files.insert(helper_file_name(&self.gpu.name), helpers::helpers(kinds.into_iter()));
        files
    }

    /// The kinds of call for which hipBLASLt will find no solution, even with every problem type.
    pub fn unserved(&self) -> Vec<&'static str> {
        kinds::unserved(&self.gpu)
    }
}

/// The problem type whose table a user's `file` is.
fn tuned_by(file: &LogicFile, gpu: &Processor) -> Result<ProblemType> {
    let ProblemType { types, ops, .. } = file.logic.problem;
    let mut all = Types::all_for(gpu).into_iter().map(|types| types.tuned_as(ops));
    // int8 has one table for both types of D.
    let suits = |problem: &ProblemType| {
        problem.types == types || problem.types.input == types.input && types.input.bytes() == 1
    };
    all.find(suits).ok_or_else(|| {
        Error::bad_input(format!("cannot use {} for hipBLASLt", file.name))
            .reason(format!("it has no GEMM of {}", types.in_words()))
    })
}

fn can_multiply(types: Types, design: &Design) -> bool {
    design.matrix.is_some() || !types.needs_matrix_unit()
}

impl Shard {
    fn new(types: Types, ops: [Op; 2], tuned: &[sizes::Row], gpu: &Processor) -> Result<Self> {
        let problem = types.tuned_as(ops);
        let unusable = |why: String| {
            Error::bad_input(format!("the tuning of {problem} does not suit {}", gpu.name))
                .reason(why)
        };
        // Many rows have one design, and fitting it to the GPU once is enough.
        let mut tilings = BTreeMap::new();
        let mut rows = Vec::new();
        for &form in types.forms() {
            let most = types.most_kernels(form, ops).unwrap_or(usize::MAX);
            for row in sizes::thinned(tuned, most, |design| can_multiply(types, design)) {
                let sizes::Row { size: [m, n, k], batches, design } = row;
                let tiling =
                    tilings.entry(design).or_insert_with(|| Tiling::new(&design, problem, gpu));
                let solution = Solution {
                    kind: Kind { types, ops, form },
                    tiling: tiling.clone().map_err(unusable)?,
                    parts: if form.splits_k() { design.parts } else { 1 },
                    band: design.band,
                };
                rows.push(Row { key: [m, n, batches, k], solution });
            }
        }
        if rows.is_empty() {
            return Err(unusable(format!("it has no kernel for {}", types.letters())));
        }
        let stem = format!(
            "TensileLibrary_rocsmith_Type_{}_{}_{}",
            types.letters(),
            Op::identifier(ops),
            gpu.name
        );
        Ok(Self { stem, types, ops, rows })
    }

    fn solutions(&self) -> BTreeSet<Solution> {
        self.rows.iter().map(|row| row.solution).collect()
    }
}
