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
pub use checks::{Finding, Inventory};
pub use defect::{fingerprint, is_in};
pub use gpu::{Hardware, HostGpu, Runner, client_action, host_driver, host_gpus, kfd_gpus};
pub use library::{Library, stored_name};
pub use smoke::{Failure, Selection, SmokeResult, is_inconclusive};
pub use track::Track;
pub use view::{Bytes, Files, View};
