//! Checks a GEMM library, ours or anyone's: first without running it ([`View::check`]), then by
//! launching its kernels as rocBLAS would and comparing with the CPU ([`Library::smoke_test`]).

mod bench;
mod checks;
mod code_files;
mod defect;
mod failure;
mod gpu;
mod library;
mod profiler;
mod recorder;
mod smoke;
mod view;

pub use bench::{
    Counts, Measurement, PLAUSIBLE_MICROSECONDS, Predicted, Resources, geometric_mean,
};
pub use checks::{Builds, Finding, Inventory, TENSILE_LIMITS, check_launch};
pub use code_files::CodeFiles;
pub use defect::{fingerprint, is_defect_in};
pub use failure::{Failure, FailureKind};
pub use gpu::{
    GpuError, Hardware, HostGpu, Machine, OVERRIDE_VARIABLE, Override, Runner, RuntimeSettings,
    Visibility, client_action, launch_shape,
};
pub use library::{Library, Stored, stored_name};
pub use profiler::Profiler;
pub use recorder::Recorder;
pub use smoke::{Selection, SmokeResult};
pub use view::{Bytes, Files, View};
