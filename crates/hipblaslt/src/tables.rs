//! The `.dat` files: a tree of conditions that leads to solutions, or to further files.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::Format;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::numbers::DataType;

/// AMD's files are under 20 deep.
const MAX_DEPTH: usize = 64;

/// A GPU's entry file, or one of the files that it names.
#[derive(Deserialize)]
pub struct Table {
    pub(crate) solutions: Vec<Solution>,
    library: Node,
}

/// One kind of node has `rows`, another `map`, and so on, so one type reads them all.
#[derive(Deserialize)]
struct Node {
    #[serde(default)]
    rows: Vec<Branch>,
    #[serde(default)]
    map: BTreeMap<String, Node>,
    /// A table of sizes.
    #[serde(default)]
    table: Vec<Row>,
    /// How the table finds a row for a size.
    distance: Option<String>,
    /// The one solution of a leaf.
    index: Option<u32>,
    /// The file that a placeholder stands for, without its extension.
    value: Option<String>,
}

#[derive(Deserialize)]
struct Branch {
    library: Node,
}

/// A table of free sizes has only the indexes.
#[derive(Deserialize)]
#[serde(untagged)]
enum Row {
    Sized { index: u32 },
    Free(u32),
}

/// A kernel, with what it computes and how it is launched.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Solution {
    pub index: u32,
    pub kernel_name: String,
    pub problem_type: ProblemType,
    problem_predicate: Conditions,
    pub size_mapping: SizeMapping,
    pub internal_args_support: Convention,
    pub debug_kernel: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ProblemType {
    pub trans_a: bool,
    pub trans_b: bool,
    pub a_type: DataType,
    pub b_type: DataType,
    pub c_type: DataType,
    pub d_type: DataType,
    pub e_type: DataType,
    pub compute_type: DataType,
    pub use_beta: bool,
    /// 1 for a bias along M. 2 is along N, and 3 either.
    pub use_bias: u32,
    pub bias_data_type_white_list: Vec<DataType>,
    /// The matrices that a bias gradient can be taken from: 0 is A, 1 B and 3 D.
    pub bias_src_white_list: Vec<u32>,
    /// Whether it has the auxiliary matrix E, which holds the result before the activation.
    pub use_e: bool,
    pub use_gradient: bool,
    /// Empty, `Scalar` or `Vector`.
    #[serde(rename = "useScaleAB")]
    pub use_scale_ab: String,
    #[serde(rename = "useScaleCD")]
    pub use_scale_cd: bool,
    /// As `use_bias`, for a vector of alpha.
    pub use_scale_alpha_vec: u32,
    /// `None`, or `Hipblaslt_all` if an argument chooses it.
    pub activation_type: String,
    pub activation_arg_length: u8,
    pub activation_compute_data_type: DataType,
    pub strided_batched: bool,
    pub grouped_gemm: bool,
    pub sparse: u32,
    pub output_amax_d: bool,
    pub swizzle_tensor_a: bool,
    pub swizzle_tensor_b: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SizeMapping {
    pub work_group: [u16; 3],
    pub macro_tile: [u16; 3],
    pub depth_u: u16,
    /// Into how many parts K is split. With -1 the host chooses.
    pub global_split_u: i16,
    /// The most parts that the helper kernel adds up at once.
    #[serde(rename = "globalSplitUPGR")]
    pub parts_at_once: u16,
    /// 2 if the parts are added up by a helper kernel.
    pub global_accumulation: u32,
    pub stream_k: u32,
    pub pack_batch_dims: u32,
    pub stagger_u: u8,
    pub stagger_u_mapping: u8,
    pub stagger_stride_shift: u8,
    pub work_group_mapping: i16,
    #[serde(rename = "workGroupMappingXCC")]
    pub dies: i32,
    #[serde(rename = "workGroupMappingXCCGroup")]
    pub units_of_dies: i32,
    #[serde(rename = "globalSplitUCoalesced")]
    pub parts_are_contiguous: bool,
    #[serde(rename = "globalSplitUWorkGroupMappingRoundRobin")]
    pub parts_take_turns: bool,
}

/// Which of the words before the sizes a kernel reads.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Convention {
    pub version: u32,
    pub use_universal_args: bool,
    #[serde(rename = "useSFC", default)]
    pub uses_space_filling_curve: bool,
}

/// The terms of an `And`.
#[derive(Deserialize)]
struct Conditions {
    #[serde(default)]
    value: Vec<Condition>,
}

#[derive(Deserialize)]
struct Condition {
    #[serde(rename = "type")]
    kind: String,
    value: Option<Operand>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Operand {
    Number(u16),
    Other(IgnoredAny),
}

/// Reads MessagePack, which later releases compress.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let unreadable = |why: String| Error::bad_input("it is no table of hipBLASLt 1.2").reason(why);
    let bytes = Format::decompressed(bytes).map_err(unreadable)?;
    let mut reader = rmp_serde::Deserializer::from_read_ref(&*bytes);
    reader.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut reader).map_err(|error| unreadable(error.to_string()))
}

impl Table {
    /// Reads a file.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        decode(bytes)
    }

    /// An entry file has no solutions, so rocBLAS's can be read as one too. The files that it names
    /// tell the two apart: only hipBLASLt's have the types of A, B, C and D before `Type`.
    pub fn is_hipblaslts(&self) -> bool {
        let is_own =
            |stem: &str| stem.contains("_Type_") && !stem.starts_with("TensileLibrary_Type_");
        !self.solutions.is_empty() || self.placeholders().any(is_own)
    }

    /// The kernel of each solution.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.solutions.iter().map(|solution| solution.kernel_name.as_str())
    }

    /// The files that it leads to, without their extension.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.nodes().into_iter().filter_map(|node| node.value.as_deref())
    }

    /// The solution that each row of its tables names.
    pub fn rows(&self) -> impl Iterator<Item = u32> {
        self.nodes().into_iter().flat_map(Node::indexes)
    }

    /// Those of them that a size can select with no row of its own.
    pub(crate) fn rows_for_any_size(&self) -> BTreeSet<u32> {
        let is_exact = |node: &&Node| node.distance.as_deref() == Some("Equality");
        self.nodes().into_iter().filter(|node| !is_exact(node)).flat_map(Node::indexes).collect()
    }

    fn nodes(&self) -> Vec<&Node> {
        let mut nodes = vec![&self.library];
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            nodes.extend(node.rows.iter().map(|branch| &branch.library).chain(node.map.values()));
            next += 1;
        }
        nodes
    }
}

impl Node {
    fn indexes(&self) -> impl Iterator<Item = u32> {
        let rows = self.table.iter().map(|(Row::Sized { index } | Row::Free(index))| *index);
        rows.chain(self.index)
    }
}

impl Solution {
    /// How many of its conditions turn down some small sizes.
    pub(crate) fn demands_on_sizes(&self) -> usize {
        let is_demand = |condition: &&Condition| {
            let kind = &condition.kind;
            let is_of_sizes = kind.contains("Size") || kind.starts_with("AI");
            is_of_sizes && !matches!(condition.value, Some(Operand::Number(0 | 1)))
        };
        self.problem_predicate.value.iter().filter(is_demand).count()
    }

    /// The number in its condition `kind`, such as `Free0SizeMultiple`, or else 1.
    pub(crate) fn condition(&self, kind: &str) -> u32 {
        let found = self.problem_predicate.value.iter().find(|condition| condition.kind == kind);
        match found.and_then(|condition| condition.value.as_ref()) {
            Some(Operand::Number(number)) => u32::from(*number).max(1),
            _ => 1,
        }
    }
}
