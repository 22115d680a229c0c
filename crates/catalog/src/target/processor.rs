//! The facts about one GPU.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::citation::{Citation, Strength};

/// A processor, or a generic target that runs on several.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Processor {
    /// The compiler's name for it, such as `gfx1100`.
    pub name: String,
    /// Its microarchitecture, such as `rdna3`.
    pub architecture: String,
    /// The major version of its instruction set: 11 for gfx1100.
    pub generation: u32,
    /// `EF_AMDGPU_MACH`, the low byte of a code object's `e_flags`.
    pub elf_machine: u8,
    /// Whether a target ID may set `xnack`.
    pub xnack: bool,
    /// Whether a target ID may set `sramecc`.
    pub sramecc: bool,
    /// The wave sizes that it can run.
    pub wave_sizes: Vec<u32>,
    /// The wave size that the compiler picks.
    pub default_wave_size: u32,
    /// The most LDS that one workgroup may use.
    pub lds_bytes: u32,
    /// The most vector registers that a lane can address, not counting accumulation registers.
    pub vgprs: u32,
    /// The most accumulation registers that a lane can address.
    pub agprs: u32,
    /// The most scalar registers that a wave can address, not counting VCC.
    pub sgprs: u32,
    /// What one of its SIMDs holds at once, if that is known.
    pub simd: Option<Simd>,
    /// The most work-items in a workgroup.
    pub max_workgroup_size: u32,
    /// Its matrix instructions.
    pub matrix: Matrix,
    /// The lowest code object version that can name it, if some cannot.
    pub min_code_object: Option<u8>,
    /// For a generic target, the processors that it runs on. Otherwise empty.
    pub members: Vec<String>,
    /// The ELF machine numbers of the generic targets whose code it runs too.
    #[serde(skip)]
    pub generic_machines: Vec<u8>,
    /// A processor whose whole instruction set it has, and that ROCm can be told to take it for.
    pub runs_code_of: Option<String>,
    /// The families that it belongs to.
    pub families: Vec<String>,
    /// The products that contain it.
    pub products: Vec<Product>,
    /// The names of its chips, such as `Navi 31`.
    pub code_names: Vec<String>,
    /// A typical product. A generic target has that of its first member.
    pub device: SimulatedDevice,
    /// Where its GEMM tuning comes from.
    pub tuning: Tuning,
    /// The grounds for the ELF machine number and the features.
    #[serde(rename = "evidence")]
    pub citation: Citation,
    /// The grounds for the limits that it shares with its architecture.
    #[serde(rename = "limits_evidence")]
    pub limits_citation: Citation,
}

/// What one SIMD holds at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Simd {
    /// Waves.
    pub waves: u32,
    /// Vector registers for each lane, of waves of the default size.
    pub vgprs: u32,
    /// A wave gets vector registers in multiples of this.
    pub vgpr_granule: u32,
    /// Scalar registers, unless there are enough for every wave.
    pub sgprs: Option<u32>,
}

/// A kind of matrix instruction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Matrix {
    /// It has none.
    #[default]
    None,
    /// `v_wmma_*`, from RDNA 3 on.
    Wmma,
    /// `v_mfma_*`, on CDNA.
    Mfma,
}

/// A name that a processor is sold under.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Product {
    /// Such as `Radeon RX 6700 XT`.
    pub name: String,
    /// How well it is known that the product has this processor.
    pub strength: Strength,
}

/// What a simulated device reports about itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct SimulatedDevice {
    /// The product's name.
    pub name: String,
    /// Its compute units. From generation 10 on, two of them make a workgroup processor.
    pub compute_units: u32,
    /// Whether it is an APU: built into a CPU, whose memory it shares.
    pub integrated: bool,
    /// How well that count is known.
    pub strength: Strength,
}

/// Where a processor's GEMM tuning comes from. With neither field set, there is only the fallback.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Tuning {
    /// Its own folders of logic files in rocBLAS: the general one, then variants for some devices.
    pub logic: Vec<String>,
    /// A relative with logic of its own, to use where a release has none for this processor.
    pub borrow_from: Option<String>,
    /// A relative with a like device, whose file in `tuning/` it shares.
    pub tuned_as: Option<String>,
}

impl Processor {
    /// Whether this is a generic target.
    pub fn is_generic(&self) -> bool {
        !self.members.is_empty()
    }

    /// Whether a list of processors and families has it. An empty one stands for all.
    pub(crate) fn is_among(&self, names: &[String]) -> bool {
        names.is_empty()
            || names.iter().any(|name| *name == self.name || self.families.contains(name))
    }

    /// The names that GPUs which run its code go by: its members', or else its own.
    pub fn gpus(&self) -> impl Iterator<Item = &str> {
        let names =
            if self.is_generic() { &self.members[..] } else { std::slice::from_ref(&self.name) };
        names.iter().map(String::as_str)
    }

    /// The count that HIP reports, and rocBLAS sizes launches by: from generation 10 on, it is of
    /// workgroup processors.
    pub fn multiprocessors(&self) -> u32 {
        self.device.compute_units / if self.generation >= 10 { 2 } else { 1 }
    }
}
