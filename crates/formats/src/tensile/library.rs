//! A `.dat` file: solutions, and a tree that selects among them, in MessagePack.
//!
//! The types here mirror the file, field for field and under its names. rocBLAS requires some
//! fields that no kernel of ours uses.
#![allow(missing_docs)]

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_diagnostic::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::data_type::DataType;
use super::predicate::Predicate;
use super::problem::{Batching, Op, ProblemType, Types};

/// AMD's trees nest about twenty deep.
pub(super) const MAX_DEPTH: usize = 96;

/// The content of one `.dat` file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LibraryFile {
    pub solutions: Vec<Solution>,
    pub library: Library,
}

impl LibraryFile {
    /// Reads the file called `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        from_slice(bytes).map_err(|error| unreadable(name, error))
    }

    /// The file's bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("every length is known, and a Vec takes any write")
    }

    /// The processors that have branches of their own at its top.
    pub fn processors(&self) -> BTreeSet<&str> {
        let Library::Hardware { rows } = &self.library else { return BTreeSet::new() };
        rows.iter().filter_map(processor_of).collect()
    }

    /// The branches and solutions for one processor, if it has those of others too.
    pub fn for_processor(&self, processor: &str) -> Option<Self> {
        let Library::Hardware { rows: all } = &self.library else { return None };
        let rows = all.iter().filter(|row| processor_of(row).is_none_or(|own| own == processor));
        if rows.clone().count() == all.len() {
            return None;
        }
        let library = Library::Hardware { rows: rows.cloned().collect() };
        let mut named = BTreeSet::from_iter(library.table_rows().map(|row| row.index));
        for node in library.nodes() {
            if let Library::Single { index } = node {
                named.insert(*index);
            }
        }
        let solutions = self.solutions.iter().filter(|solution| named.contains(&solution.index));
        Some(Self { solutions: solutions.cloned().collect(), library })
    }
}

fn processor_of(row: &Row) -> Option<&str> {
    row.predicate.terms().into_iter().find_map(|term| match term {
        Predicate::Processor { value } => Some(value.as_str()),
        _ => None,
    })
}

pub(super) fn from_slice<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, rmp_serde::decode::Error> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
    reader.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut reader)
}

pub(super) fn unreadable(name: &str, why: impl ToString) -> Error {
    Error::failed(format!("{name} is not a library file that rocsmith can read"))
        .reason(format!("{:.300}", why.to_string()))
}

/// A node of the selection tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", try_from = "Fields")]
pub enum Library {
    /// The first row that suits the GPU and has a solution.
    Hardware { rows: Vec<Row> },
    /// The first row that suits the problem and has a solution.
    Problem { rows: Vec<Row> },
    /// The entry for the problem's transposes.
    ProblemMap { property: Property, map: BTreeMap<String, Library> },
    /// The tree in the file `<value>.dat`, loaded on first use.
    Placeholder { value: String },
    /// The nearest row whose solution suits the problem. The table is sorted by key.
    Matching { properties: Vec<Property>, table: Vec<TableRow>, distance: String },
    /// One solution, if it suits the problem.
    Single { index: u32 },
    /// A trained forest, found only on the branches that rocBLAS skips by default.
    #[serde(rename_all = "camelCase")]
    DecisionTree { features: Vec<rmpv::Value>, trees: Vec<Decision>, null_value: Box<Library> },
}

/// The fields of every kind of [`Library`], which can be read directly. Serde reads a tagged enum by
/// copying all that is under it, and so would copy each size table once for every level above it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    #[serde(rename = "type")]
    kind: String,
    rows: Option<Vec<Row>>,
    property: Option<Property>,
    map: Option<BTreeMap<String, Library>>,
    value: Option<String>,
    properties: Option<Vec<Property>>,
    table: Option<Vec<TableRow>>,
    distance: Option<String>,
    index: Option<u32>,
    features: Option<Vec<rmpv::Value>>,
    trees: Option<Vec<Decision>>,
    null_value: Option<Box<Library>>,
}

impl TryFrom<Fields> for Library {
    type Error = String;

    fn try_from(fields: Fields) -> Result<Self, String> {
        fn need<T>(field: Option<T>, name: &str) -> Result<T, String> {
            field.ok_or_else(|| format!("missing field `{name}`"))
        }
        Ok(match fields.kind.as_str() {
            "Hardware" => Self::Hardware { rows: need(fields.rows, "rows")? },
            "Problem" => Self::Problem { rows: need(fields.rows, "rows")? },
            "ProblemMap" => Self::ProblemMap {
                property: need(fields.property, "property")?,
                map: need(fields.map, "map")?,
            },
            "Placeholder" => Self::Placeholder { value: need(fields.value, "value")? },
            "Matching" => Self::Matching {
                properties: need(fields.properties, "properties")?,
                table: need(fields.table, "table")?,
                distance: need(fields.distance, "distance")?,
            },
            "Single" => Self::Single { index: need(fields.index, "index")? },
            "DecisionTree" => Self::DecisionTree {
                features: need(fields.features, "features")?,
                trees: need(fields.trees, "trees")?,
                // In rocBLAS 5 a forest has no answer of its own, and leaves fields to the next branch.
                null_value: fields
                    .null_value
                    .unwrap_or_else(|| Self::Problem { rows: vec![] }.into()),
            },
            other => return Err(format!("unknown kind of library `{other}`")),
        })
    }
}

/// A tree of a forest, and what is selected if it says yes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub tree: Vec<rmpv::Value>,
    pub value: Library,
}

impl Library {
    /// This node and all that are under it in the same file.
    pub fn nodes(&self) -> Vec<&Self> {
        let mut nodes = vec![self];
        match self {
            Self::Hardware { rows } | Self::Problem { rows } => {
                nodes.extend(rows.iter().flat_map(|row| row.library.nodes()));
            }
            Self::ProblemMap { map, .. } => nodes.extend(map.values().flat_map(Self::nodes)),
            Self::DecisionTree { trees, null_value, .. } => {
                nodes.extend(trees.iter().flat_map(|tree| tree.value.nodes()));
                nodes.extend(null_value.nodes());
            }
            Self::Placeholder { .. } | Self::Matching { .. } | Self::Single { .. } => {}
        }
        nodes
    }

    /// The nodes directly under this one that choose among solutions or files.
    pub fn branches_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Hardware { rows } | Self::Problem { rows } => {
                rows.iter_mut().map(|row| &mut row.library).collect()
            }
            Self::ProblemMap { map, .. } => map.values_mut().collect(),
            _ => Vec::new(),
        }
    }

    /// The stems of the files that are named under this node.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.nodes().into_iter().filter_map(|node| match node {
            Self::Placeholder { value } => Some(value.as_str()),
            _ => None,
        })
    }

    /// Every row of the size tables under this node.
    pub fn table_rows(&self) -> impl Iterator<Item = &TableRow> {
        self.nodes().into_iter().flat_map(|node| match node {
            Self::Matching { table, .. } => table.as_slice(),
            _ => &[],
        })
    }
}

/// A branch of the tree, and when to take it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub predicate: Predicate,
    pub library: Library,
}

/// Something about a problem that the tree selects by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Property {
    OperationIdentifier,
    FreeSizeA { index: u32 },
    FreeSizeB { index: u32 },
    BatchSize { index: u32 },
    BoundSize { index: u32 },
}

/// A measured size, and the solution that won it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TableRow {
    pub key: Vec<u32>,
    pub index: u32,
    #[serde(default)]
    pub speed: f64,
}

/// A kernel, when it may be used, and how to launch it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Solution {
    /// The kernel's symbol.
    pub name: String,
    pub problem_type: SolutionProblem,
    pub hardware_predicate: Predicate,
    pub problem_predicate: Predicate,
    pub task_predicate: Predicate,
    pub size_mapping: SizeMapping,
    pub debug_kernel: bool,
    pub library_logic_index: i32,
    /// Unique among all the files that one process loads.
    pub index: u32,
    pub ideals: BTreeMap<String, f64>,
    pub linear_model: BTreeMap<String, f64>,
}

impl Solution {
    /// Whether Tensile generated its kernel. Only those say in which language they are written.
    pub fn is_from_tensile(&self) -> bool {
        let terms = self.problem_predicate.terms();
        terms.iter().any(|term| matches!(term, Predicate::KernelLanguageCompatible { .. }))
    }

    /// Whether its kernel is an instance of rocsmith's templates.
    pub fn is_from_rocsmith(&self) -> bool {
        self.name.contains("_rocsmith")
    }

    /// A solution that suits any GPU, and the problems for which `predicate` holds.
    pub fn new(
        name: String,
        index: u32,
        problem: ProblemType,
        predicate: Predicate,
        size_mapping: SizeMapping,
    ) -> Self {
        let Types { input, high_precision, stochastic_rounding, .. } = problem.types;
        let [a_type, b_type, c_type, d_type] = problem.types.stored();
        Self {
            name,
            problem_type: SolutionProblem {
                operation_identifier: Op::identifier(problem.ops),
                a_type,
                b_type,
                c_type,
                d_type,
                use_beta: true,
                high_precision_accumulate: high_precision,
                use_initial_strides_ab: false,
                use_initial_strides_cd: false,
                strided_batched: problem.batching == Batching::Strided,
                f32_xdl_math_op: input.f32_math(),
                stochastic_rounding,
            },
            hardware_predicate: Predicate::TruePred,
            problem_predicate: predicate,
            task_predicate: Predicate::TruePred,
            size_mapping,
            debug_kernel: false,
            library_logic_index: 0,
            index,
            ideals: BTreeMap::new(),
            linear_model: BTreeMap::new(),
        }
    }

    /// The kind of GEMM that this computes, unless it is something other than a plain one.
    pub fn problem(&self) -> Option<ProblemType> {
        let stated = &self.problem_type;
        let plain = stated.c_type == stated.d_type
            && stated.use_beta
            && !(stated.use_initial_strides_ab || stated.use_initial_strides_cd);
        if !plain {
            return None;
        }
        let types = Types {
            input: DataType::of_input([stated.a_type, stated.b_type], stated.f32_xdl_math_op)?,
            output: stated.d_type,
            high_precision: stated.high_precision_accumulate,
            stochastic_rounding: stated.stochastic_rounding,
        };
        Some(ProblemType {
            types,
            ops: Op::of_identifier(&stated.operation_identifier)?,
            batching: if stated.strided_batched { Batching::Strided } else { Batching::Pointers },
        })
    }
}

/// A solution's problem type, as the file spells it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SolutionProblem {
    pub operation_identifier: String,
    pub a_type: DataType,
    pub b_type: DataType,
    pub c_type: DataType,
    pub d_type: DataType,
    pub use_beta: bool,
    pub high_precision_accumulate: bool,
    #[serde(rename = "useInitialStridesAB")]
    pub use_initial_strides_ab: bool,
    #[serde(rename = "useInitialStridesCD")]
    pub use_initial_strides_cd: bool,
    pub strided_batched: bool,
    pub f32_xdl_math_op: DataType,
    pub stochastic_rounding: bool,
}

/// What the host computes a kernel's grid and arguments from: its calling convention.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SizeMapping {
    pub work_group: [u32; 3],
    pub macro_tile: [u32; 3],
    pub thread_tile: [u32; 2],
    pub depth_u: u32,
    pub stagger_u: u32,
    pub global_split_u: u32,
    pub stagger_stride_shift: u32,
    pub work_group_mapping: i32,
    pub pack_summation_dims: u32,
    pub pack_batch_dims: u32,
    pub magic_div_alg: u32,
    pub stream_k: u32,
    pub stream_k_atomic: u32,
    pub persistent_kernel: i32,
    pub persistent_kernel_along_batch: bool,
    /// Selects both the layout of the arguments and the file that holds the kernel.
    pub source_kernel: bool,
    pub global_accumulation: u32,
    pub workspace_size_per_elem_c: u32,
    pub preload_kernargs: u32,
}

impl SizeMapping {
    /// The `global_accumulation` of a split K whose workspace has a buffer of sums for each part.
    pub const BUFFER_FOR_EACH_PART: u32 = 2;

    /// One workgroup for each macro tile, in plain order, with the assembly argument layout.
    pub fn new(work_group: [u32; 3], [m, n]: [u32; 2], thread_tile: [u32; 2], depth: u32) -> Self {
        Self {
            work_group,
            macro_tile: [m, n, 1],
            thread_tile,
            depth_u: depth,
            global_split_u: 1,
            work_group_mapping: 1,
            magic_div_alg: 2,
            ..Self::default()
        }
    }

    /// Threads in a workgroup.
    pub fn threads(&self) -> u32 {
        self.work_group.iter().fold(1, |product, &side| product.saturating_mul(side))
    }
}
