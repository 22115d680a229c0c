//! Predicts how long a kernel takes, from its machine code, its launch and a device's figures.
//!
//! ```text
//! launch --Profile::record--> Profile --replay--> Replayed --Prediction::new--> Prediction
//! ```
//!
//! - A [`Profile`] is what a few workgroups execute on the simulator, and what that asks of the
//!   caches. It depends on no fitted constant, so fitting records it once.
//! - [`Profile::replay`] runs the workgroups that share a compute unit, cycle by cycle.
//! - A [`Prediction`] adds up the rounds in which workgroups are dealt out, and the launches.
//!
//! [`Model`] joins these steps with the fitted [`Constants`], and says how far to trust the result.

mod architecture;
mod calibration;
mod constants;
mod cost;
mod explain;
mod gpu;
mod instruction;
mod loops;
mod model;
mod prediction;
mod profile;
mod replay;
mod roofline;
mod rounds;
mod sharing;
mod stream;
#[cfg(test)]
mod tests;
mod traffic;

pub use calibration::{Accuracy, ArchitectureFit, Calibration, ProcessorFit};
pub use constants::{Constant, Constants};
pub use explain::{ExplainedInstruction, Explanation};
pub use gpu::Gpu;
pub use instruction::Arithmetic;
pub use model::{Estimate, Grounds, Model};
pub use prediction::{Bound, Prediction};
pub use profile::{Profile, Sampling};
pub use replay::Cause;
pub use rounds::Replayed;
