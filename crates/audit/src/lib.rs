//! Looks at ROCm installs that others have built: [`Audit`] finds their faults, [`Contents`] lists
//! what a file holds, and [`Diagnosis`] says whether they serve this machine's GPUs.

mod doctor;
mod inspect;
mod install;
mod override_value;
mod slim;
mod text;
mod verify;

pub use doctor::{DetectedGpu, Diagnosis, Environment, Problem, RocmInstall};
pub use inspect::{
    Change, Contents, Difference, Gap, Gaps, MachineCode, Resources, Target, TargetChange,
};
pub use install::{Install, OtherLibrary};
pub use slim::{cut, cut_hipblaslt};
pub use verify::{
    Audit, Coverage, Finding, Gpu, HipblasltLibrary, Library, Options, RunOptions, Runtime,
    by_kind, finding_ids,
};
