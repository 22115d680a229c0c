//! Checks a GEMM library, ours or anyone's: first without running it ([`Library::check`]), then by
//! launching its kernels as rocBLAS would and comparing with the CPU ([`Library::smoke_test`]).

mod bench;
mod checks;
mod defect;
mod gpu;
mod library;
mod smoke;
mod track;
mod view;

pub use bench::{Counts, Measurement, Resources};
pub use checks::{Finding, Inventory, TENSILE_LIMITS};
pub use defect::{fingerprint, is_in};
pub use gpu::{
    GpuError, Hardware, HostGpu, Machine, OVERRIDE_VARIABLE, Override, Runner, RuntimeSettings,
    Visibility, client_action,
};
pub use library::{Library, stored_name};
pub use smoke::{Failure, Selection, SmokeResult, is_inconclusive};
pub use track::Track;
pub use view::{Bytes, Files, View};
