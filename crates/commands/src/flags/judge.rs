//! The flags that say what ranks a tuner's candidates.

use std::sync::Arc;

use clap::{Args, ValueEnum};
use rocsmith_build::Resolved;
use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_kernel_check::Hardware;
use rocsmith_timing::Model;

use super::{DeviceFlag, ModelFlags, SetFlags, chosen_gpu};
use crate::Context;

#[derive(Args)]
pub(crate) struct JudgeFlags {
    /// What picks the winners [default: a matching GPU if there is one, else the model]
    #[arg(long, value_name = "WHAT", ignore_case = true)]
    device: Option<Judge>,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Judge {
    /// The timing model, once the simulator has checked each kernel
    #[value(alias = "sim")]
    Model,
    /// This machine's GPU, among the kernels that the model ranks highest
    Gpu,
}

impl JudgeFlags {
    /// The model of the device that is tuned for.
    pub(crate) fn model(
        &self,
        context: &Context,
        set: &SetFlags,
        target: &TargetId,
    ) -> Result<Model> {
        if let [first, ..] = &target.processor().members[..] {
            return Err(Error::bad_input(format!("no GPU is a {target}")).hint(format!(
                "tune a member, such as {first}: the generic target takes its files"
            )));
        }
        self.model.model(context, set, target)
    }

    /// The GPU that picks, if one does.
    pub(crate) fn gpu(
        &self,
        engine: &Arc<Engine>,
        resolved: &Resolved<'_>,
        target: &TargetId,
    ) -> Result<Option<Hardware>> {
        let flag = self.device.map(|judge| match judge {
            Judge::Model => DeviceFlag::Sim,
            Judge::Gpu => DeviceFlag::Gpu,
        });
        chosen_gpu(flag, engine, resolved, target)
    }
}
