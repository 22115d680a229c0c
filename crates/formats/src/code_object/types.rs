//! What is known of a code object once it is read.

use std::collections::BTreeMap;
use std::ops::Range;

use super::descriptor::Descriptor;
use super::metadata::Metadata;

/// What a loader needs to know of a code object. Addresses are the ELF's own, before loading.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeObject {
    /// The code object version, 3 to 6, from the ELF header.
    pub version: u8,
    /// The processor's `EF_AMDGPU_MACH` number, such as 0x41 for gfx1100.
    pub machine: u8,
    /// The xnack setting that the code was built for.
    pub xnack: Feature,
    /// The sramecc setting that the code was built for.
    pub sramecc: Feature,
    /// As in `amdgcn-amd-amdhsa--gfx90a:xnack-`. Version 3 has none.
    pub target: Option<String>,
    /// Whether it has the section `.strtab`, which the HIP runtime insists on.
    pub has_string_table: bool,
    /// The loadable segments, each known to lie within the file.
    pub segments: Vec<Segment>,
    /// The relocations that the loader must apply.
    pub relocations: Vec<Relocation>,
    /// Variables, constants and kernel descriptors.
    pub data_symbols: BTreeMap<String, Range<u64>>,
    /// Symbols that are used or declared, and not defined. Sorted.
    pub undefined_symbols: Vec<String>,
    /// The code of each kernel and function, sorted and disjoint. One whose symbol has no size,
    /// as is usual in assembly, runs to the next.
    pub functions: Vec<Range<u64>>,
    /// The kernels, by the name that a program launches them under.
    pub kernels: BTreeMap<String, Kernel>,
}

/// What a code object's ELF header says of it. The fields are those of [`CodeObject`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct Identity {
    pub version: u8,
    pub machine: u8,
    pub xnack: Feature,
    pub sramecc: Feature,
}

impl Identity {
    /// The target ID, given the name of its processor.
    pub fn target_id(self, processor: &str) -> String {
        let setting = |name, feature| match feature {
            Feature::On => format!(":{name}+"),
            // Version 3 cannot tell "off" from a processor without the feature.
            Feature::Off if self.version > 3 => format!(":{name}-"),
            _ => String::new(),
        };
        format!("{processor}{}{}", setting("sramecc", self.sramecc), setting("xnack", self.xnack))
    }
}

/// The setting of a target feature.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    /// The processor does not have the feature.
    Unsupported,
    /// The code runs with the feature on or off.
    Any,
    /// The code needs it off.
    Off,
    /// The code needs it on.
    On,
}

/// A part of the file that is loaded into memory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Segment {
    /// Where it goes. What `file` does not fill is zero.
    pub memory: Range<u64>,
    /// Its bytes in the file.
    pub file: Range<usize>,
    /// Whether it holds code.
    pub executable: bool,
}

/// A place that the loader patches.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Relocation {
    /// The address to patch.
    pub address: u64,
    /// The `R_AMDGPU_*` number.
    pub kind: u32,
    /// The symbol's name; empty if there is none.
    pub symbol: String,
    /// The symbol's address, if this code object defines it.
    pub symbol_address: Option<u64>,
    /// What to add to the symbol's address, or to the load address.
    pub addend: i64,
}

/// An entry point.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Kernel {
    /// What the runtime is told.
    pub metadata: Metadata,
    /// What the hardware is told.
    pub descriptor: Descriptor,
    /// From its first instruction to the end of its function.
    pub code: Range<u64>,
}

impl CodeObject {
    /// What its ELF header says.
    pub fn identity(&self) -> Identity {
        let Self { version, machine, xnack, sramecc, .. } = *self;
        Identity { version, machine, xnack, sramecc }
    }

    /// The function that holds an address.
    pub fn function_at(&self, address: u64) -> Option<Range<u64>> {
        let index = self.functions.partition_point(|function| function.end <= address);
        self.functions.get(index).filter(|function| function.contains(&address)).cloned()
    }
}
