//! The flag that turns checks of the simulator off.

use clap::{Args, ValueEnum};
use rocsmith_catalog::Allowance;

#[derive(Args)]
pub(crate) struct AllowFlags {
    /// Let kernels do this without a fault; repeatable, and takes a list
    #[arg(long, value_name = "WHAT", value_delimiter = ',', ignore_case = true)]
    allow: Vec<Allow>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Allow {
    /// Depend on memory that was never written
    Uninitialized,
    /// Use a register before its s_waitcnt
    MissingWait,
    /// Share LDS bytes between waves with no barrier
    LdsRace,
    /// Go outside the workgroup's LDS
    LdsOutOfBounds,
}

impl AllowFlags {
    pub(crate) fn allowances(&self) -> Vec<Allowance> {
        let allowance = |flag: &Allow| match flag {
            Allow::Uninitialized => Allowance::Uninitialized,
            Allow::MissingWait => Allowance::MissingWait,
            Allow::LdsRace => Allowance::LdsRace,
            Allow::LdsOutOfBounds => Allowance::LdsOutOfBounds,
        };
        self.allow.iter().map(allowance).collect()
    }
}
