//! A functional simulator for AMDGPU code objects.
//!
//! A [`Device`] has [`Memory`], loads code objects as [`Module`]s and runs their kernels. It
//! decodes the text that a [`Disassembler`] gives it, and does no I/O of its own. It models what
//! instructions compute, not how long they take. A [`Tracer`] records what the timing model needs.

mod census;
mod config;
mod decoder;
mod device;
mod dialect;
mod disassembly;
mod executable;
mod fault;
mod function;
mod host;
mod isa;
mod launch;
mod memory;
mod module;
mod registers;
mod run;
mod scattered;
mod state;
mod stats;
mod trace;

pub use census::{Census, Unmodelled};
pub use config::{Checks, Config};
pub use device::Device;
pub use dialect::models;
pub use disassembly::{Disassembler, OBJDUMP_ARGS};
pub use executable::{Executable, Inspection};
pub use fault::{Fault, FaultKind, Location};
pub use isa::{CONFIRMATIONS, Confirmation, Judge};
pub use launch::{Launch, Services};
pub use memory::{Allocation, Memory};
pub use module::Module;
pub use stats::{Class, Stats};
pub use trace::{Access, Operation, Tracer, WaveTrace};
