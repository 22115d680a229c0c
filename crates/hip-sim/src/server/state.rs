//! What the sessions of a program's processes share.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::{Arc, Mutex};

use rocsmith_sim::{Config, Disassembler, Executable, Fault};
use rocsmith_timing::Model;

use super::image::Origin;
use super::predictions::KernelTimes;
use super::trace::Trace;
use crate::gpu::Gpu;

/// What a program asked of the GPU, over all its processes.
#[derive(Debug, Clone, Default)]
pub struct Activity {
    /// The launches that did not finish: at most one for each process, since a fault is sticky.
    pub faults: Vec<Fault>,
    /// How often each call that is not modelled was made.
    pub unmodelled: BTreeMap<String, u64>,
    /// How often each kernel ran to its end.
    pub launches: BTreeMap<String, u64>,
    /// The wave instructions that those launches executed.
    pub instructions: u64,
    /// The predicted times of each kernel that was launched, if there is a timing model.
    pub predictions: BTreeMap<String, KernelTimes>,
}

/// Serves any number of programs, which share the code objects that it has parsed.
pub(crate) struct Server {
    /// What each process sees. There is at least one.
    pub(crate) gpus: Vec<Gpu>,
    pub(crate) trace: Option<Trace>,
    pub(super) dry_run: bool,
    pub(super) model: Option<Model>,
    pub(super) config: Config,
    pub(super) disassembler: Arc<dyn Disassembler>,
    pub(super) executables: Mutex<BTreeMap<Origin, Executable>>,
}

impl Server {
    pub(crate) fn new(
        mut gpus: Vec<Gpu>,
        config: Config,
        disassembler: Arc<dyn Disassembler>,
        trace: Option<File>,
        dry_run: bool,
        model: Option<Model>,
    ) -> Self {
        let config = Config { shared_memory: true, ..config };
        let trace = trace.map(Trace::new);
        if let Some(model) = &model {
            // Programs size their grids and choose their kernels by what HIP reports.
            let gpu = &mut gpus[0];
            gpu.processor.device.compute_units = model.gpu.device.compute_units;
            gpu.processor.device.name.clone_from(&model.gpu.device.name);
        }
        Self { gpus, trace, dry_run, model, config, disassembler, executables: Mutex::default() }
    }
}
