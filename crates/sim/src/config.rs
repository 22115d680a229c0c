//! How a device is set up.

/// The settings of a [`Device`](crate::Device).
#[derive(Debug, Clone)]
pub struct Config {
    /// How many workgroups run at once. Results do not depend on it, unless workgroups race
    /// in global memory. The default is 1.
    pub threads: usize,
    /// The most bytes that may be allocated at once. Only pages in use take host memory.
    pub memory_bytes: u64,
    /// The device address at which memory starts; a multiple of 64 KiB.
    pub memory_base: u64,
    /// Whether another process can map the memory, through [`Memory::fd`](crate::Memory::fd).
    pub shared_memory: bool,
    /// The most wave instructions that one workgroup may execute before it counts as endless.
    pub instruction_budget: u64,
    /// The most wave instructions that a whole launch may execute. By default there is no limit.
    pub launch_limit: u64,
    /// Whether [`Stats`](crate::Stats) has counts by mnemonic.
    pub count_mnemonics: bool,
    /// Whether [`Stats`](crate::Stats) has the bytes moved and the LDS bank conflicts.
    pub count_traffic: bool,
    /// Whether to use the host's vector extensions. That changes no result but a NaN's payload.
    pub host_features: bool,
    /// Which checks are on. By default, all.
    pub checks: Checks,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            threads: 1,
            memory_bytes: 24 << 30,
            memory_base: 0x2000_0000_0000,
            shared_memory: false,
            instruction_budget: 1 << 28,
            launch_limit: u64::MAX,
            count_mnemonics: false,
            count_traffic: false,
            host_features: true,
            checks: Checks::default(),
        }
    }
}

/// The checks that can be turned off. An access outside every allocation is always a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Checks {
    /// An access outside the workgroup's LDS. When off, it reads zero and writes nothing.
    pub lds_bounds: bool,
    /// A store, an address or a barrier that depends on memory never written.
    pub uninitialized: bool,
    /// A register used before the `s_waitcnt` for its load.
    pub waitcnt: bool,
    /// Two waves that use the same LDS bytes with no barrier between them.
    pub lds_races: bool,
}

impl Default for Checks {
    fn default() -> Self {
        Self { lds_bounds: true, uninitialized: true, waitcnt: true, lds_races: true }
    }
}
