//! The MessagePack note that describes the kernels to the runtime.

use rmp_serde::decode::Error;
use serde::Deserialize;

/// Real notes nest six deep.
const MAX_DEPTH: usize = 32;

/// What the runtime is told about a kernel.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Metadata {
    /// The descriptor's symbol: the kernel's name and `.kd`.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    /// The arguments, with the hidden ones.
    #[serde(rename = ".args", default)]
    pub args: Vec<Argument>,
    /// The size of the argument block, with the hidden arguments.
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_bytes: u32,
    /// LDS bytes for each workgroup, without dynamic LDS.
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u32,
    /// Scratch bytes for each work-item.
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: u32,
    /// Vector registers used.
    #[serde(rename = ".vgpr_count")]
    pub vgpr_count: u32,
    /// Scalar registers used.
    #[serde(rename = ".sgpr_count")]
    pub sgpr_count: u32,
    /// Vector registers spilled.
    #[serde(rename = ".vgpr_spill_count", default)]
    pub vgpr_spill_count: u32,
    /// Scalar registers spilled.
    #[serde(rename = ".sgpr_spill_count", default)]
    pub sgpr_spill_count: u32,
    /// 32 or 64.
    #[serde(rename = ".wavefront_size")]
    pub wavefront_size: u32,
    /// The most work-items that a workgroup may have.
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_workgroup_size: u32,
    /// 1 if its code takes every workgroup to be whole, so that a grid must be a multiple of one.
    #[serde(rename = ".uniform_work_group_size", default)]
    pub uniform_workgroups: u32,
}

impl Metadata {
    /// Whether it has an argument of this [kind](Argument::kind).
    pub fn has_argument(&self, kind: &str) -> bool {
        self.args.iter().any(|argument| argument.kind == kind)
    }
}

/// One argument of a kernel.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Argument {
    /// Its name in the source, if that was kept.
    #[serde(rename = ".name", default)]
    pub name: Option<String>,
    /// Where it is in the argument block.
    #[serde(rename = ".offset")]
    pub offset: u32,
    /// Its size in bytes.
    #[serde(rename = ".size")]
    pub size: u32,
    /// As in `by_value`, `global_buffer` or `hidden_block_count_x`.
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

impl Argument {
    /// Whether the runtime supplies it, rather than the program.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

#[derive(Deserialize)]
struct Note {
    #[serde(rename = "amdhsa.target", default)]
    target: Option<String>,
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<Metadata>,
}

type Named = (String, Metadata);

/// The target and the kernels of one note. A file linked from many objects has many notes.
pub(super) fn parse(bytes: &[u8]) -> Result<(Option<String>, Vec<Named>), Error> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
    deserializer.set_max_depth(MAX_DEPTH);
    let note = Note::deserialize(&mut deserializer)?;
    let named = |kernel: Metadata| {
        (kernel.symbol.strip_suffix(".kd").unwrap_or(&kernel.symbol).to_owned(), kernel)
    };
    Ok((note.target, note.kernels.into_iter().map(named).collect()))
}
