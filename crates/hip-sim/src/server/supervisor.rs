//! Lets the runner of a test suite set limits on a program, and take over its faults.

use rocsmith_sim::Fault;

/// Is asked before each allocation and launch of a program, which waits meanwhile.
///
/// A supervised program never hears of a fault: the launch succeeds with its work half done. So one
/// process can go on to further test cases, and the supervisor must see to it that this one fails.
pub(crate) trait Supervisor: Sync {
    /// Whether the program may have this many bytes allocated on a GPU at once.
    fn may_hold(&self, bytes: u64) -> bool;

    /// The most wave instructions that the next launch may execute. With `None` it is not run.
    fn instruction_limit(&self) -> Option<u64>;

    /// Takes the wave instructions that a launch executed, or its fault.
    fn launched(&self, result: Result<u64, Fault>);
}
