//! Runs chosen cases of `rocblas-test` and `rocblas-bench` on the simulator.
//!
//! `rocblas-test` takes a minute just to list its 933 MB of cases. They are records of a fixed
//! size, so the wanted ones are cut out into small data files, and each file gets a process.

mod bench;
mod bench_output;
mod case;
mod data_file;
mod layout;
mod options;
mod report;
mod run;
mod sample;
mod test_output;
mod verdict;

pub use self::options::{Cases, Routines, Suite};
pub use self::report::{Finding, Report};

/// The folders of rocBLAS's source that a [`Simulator`](crate::Simulator) needs for a suite.
pub const SOURCE_FOLDERS: [&str; 2] = ["clients/common", "clients/include"];
