//! Runs chosen cases of a library's own test suite on the simulator.
//!
//! ```text
//! Harness::list --> all cases --select--> a sample --run--> processes, each under a Watch --> Report
//! ```
//!
//! A [`Harness`](harness::Harness) knows one kind of test program. All else that is particular to a
//! suite is in its manifest, an [`UpstreamSuite`](rocsmith_catalog::UpstreamSuite).

mod case;
mod ggml;
mod googletest;
mod harness;
mod junit;
mod options;
mod records;
mod report;
mod rocblas;
mod run;
mod select;
mod watch;

pub use self::junit::is_junit;
pub use self::options::{Cases, Routines, Shard, Suite};
pub use self::report::{Finding, KnownFailure, Report};
pub use self::rocblas::{BenchCases, SOURCE_FOLDERS};
pub use self::run::Programs;
