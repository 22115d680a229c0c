//! Runs unmodified HIP programs on the simulator.
//!
//! A stand-in for `libamdhip64`, built from `runtime/`, takes the real library's place in the
//! sandbox. It maps the simulated GPUs' memory and sends its requests to a server in this process.
//! GCC's programs get a stand-in for `libhsa-runtime64` that does the same.
//! A [`Simulator`] sets both up, and runs a program or a library's test [`suite`].

mod exec;
mod gpu;
mod objdump;
mod server;
mod stand_in;
pub mod suite;
mod sync;

pub use exec::{Invocation, Outcome, Setup, Simulator, checks_allowing};
pub use gpu::{Gpu, MAX_GPUS};
pub use objdump::Objdump;
pub use server::{Activity, KernelTimes, is_trace};
pub use stand_in::StandIn;
