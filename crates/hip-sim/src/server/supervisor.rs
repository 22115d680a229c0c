//! Lets the runner of a test suite set limits on a program, and take over its faults.

use rocsmith_sim::{Checks, Fault};

/// Is asked before each allocation and launch of a program, which waits meanwhile.
///
/// A supervised program never hears of a fault: the launch succeeds with its work half done. So one
/// process can go on to further test cases, and the supervisor must see to it that this one fails.
pub(crate) trait Supervisor: Sync {
    /// Whether the program may have this many bytes allocated on a GPU at once.
    fn may_hold(&self, bytes: u64) -> bool;

    /// How to run a launch of `kernel`. With `None` it is not run.
    fn terms(&self, kernel: &str) -> Option<Terms>;

    /// Takes the wave instructions that a launch executed, or its fault.
    fn launched(&self, result: Result<u64, Fault>);
}

pub(crate) struct Terms {
    /// The most wave instructions that the launch may execute.
    pub(crate) limit: u64,
    pub(crate) checks: Checks,
}
