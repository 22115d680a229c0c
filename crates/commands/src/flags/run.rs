//! The flags that say where kernels run, and which.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use rocsmith_build::{Resolved, Run, VerifyOptions, find_gpu, open_gpu, simulator_runner};
use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_engine::Engine;
use rocsmith_kernel_check::{Hardware, Runner, Selection};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum RunFlag {
    /// Run no kernel
    None,
    /// On the simulator
    Sim,
    /// On this machine's GPU
    Gpu,
}

impl From<RunFlag> for Run {
    fn from(flag: RunFlag) -> Self {
        match flag {
            RunFlag::None => Self::None,
            RunFlag::Sim => Self::Simulator,
            RunFlag::Gpu => Self::Gpu,
        }
    }
}

/// How far a build is verified.
#[derive(Args)]
pub(crate) struct VerificationFlags {
    /// Where to run the kernels [default: the simulator; for `build`, a matching GPU too]
    #[arg(long, value_name = "WHERE", ignore_case = true)]
    run: Option<RunFlag>,
    /// Run this many kernels of each library file, or `all` [default: all; 4 of Debian's, which
    /// have all run before]
    #[arg(long, value_name = "N")]
    sample: Option<Sample>,
}

impl VerificationFlags {
    pub(crate) fn options(&self, usual: Run) -> VerifyOptions {
        VerifyOptions {
            run: self.run.map_or(usual, Run::from),
            selection: self.sample.map_or(Selection::Default, |sample| sample.0),
            ..VerifyOptions::default()
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum DeviceFlag {
    /// The simulator
    Sim,
    /// This machine's GPU
    Gpu,
}

/// The GPU that `device` asks for; by default one for `target`, if this machine has it.
pub(crate) fn chosen_gpu(
    device: Option<DeviceFlag>,
    engine: &Arc<Engine>,
    resolved: &Resolved<'_>,
    target: &TargetId,
) -> Result<Option<Hardware>> {
    let is_wanted = match device {
        Some(device) => device == DeviceFlag::Gpu,
        None => find_gpu(engine.config(), target).is_ok(),
    };
    if is_wanted { Ok(Some(open_gpu(engine, resolved, target)?)) } else { Ok(None) }
}

/// `gpu`, or with none the simulator.
pub(crate) fn runner<'a>(
    engine: &Arc<Engine>,
    resolved: &Resolved<'_>,
    gpu: Option<&'a Hardware>,
) -> Result<Runner<'a>> {
    gpu.map_or_else(|| simulator_runner(engine, resolved), |gpu| Ok(Runner::Hardware(gpu)))
}

/// `all`, or a number of kernels for each library file.
#[derive(Clone, Copy)]
pub(crate) struct Sample(pub Selection);

impl FromStr for Sample {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse::<NonZeroUsize>() {
            Ok(size) => Ok(Self(Selection::Sample(size.get()))),
            Err(_) if text.eq_ignore_ascii_case("all") => Ok(Self(Selection::All)),
            Err(_) => Err("expected `all` or a number from 1"),
        }
    }
}
