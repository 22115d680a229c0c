//! A simulated GPU.

use std::sync::Arc;

use rocsmith_diagnostic::Result;

use crate::config::{Checks, Config};
use crate::disassembly::Disassembler;
use crate::executable::Executable;
use crate::fault::{Fault, FaultKind};
use crate::launch::Launch;
use crate::memory::Memory;
use crate::module::{LoadedCode, Module};
use crate::stats::Stats;
use crate::trace::{Tracer, with_tracer};

/// A simulated GPU. It is cheap to make, and can be shared between threads.
pub struct Device {
    config: Config,
    memory: Memory,
    loaded: LoadedCode,
}

impl Device {
    /// Makes a device with no memory allocated.
    pub fn new(config: Config) -> Result<Self> {
        Ok(Self::several(&config, 1)?.remove(0))
    }

    /// Makes `count` devices that share an address space, as the GPUs of one machine do.
    pub fn several(config: &Config, count: usize) -> Result<Vec<Self>> {
        let memories = Memory::several(config, count)?;
        Ok(memories
            .into_iter()
            .map(|memory| Self { config: config.clone(), memory, loaded: LoadedCode::default() })
            .collect())
    }

    /// What [`Self::launch`] looks for.
    pub fn checks(&self) -> Checks {
        self.config.checks
    }

    /// The device's memory.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Parses and loads a code object.
    pub fn load(
        &self,
        code_object: impl Into<Vec<u8>>,
        disassembler: Arc<dyn Disassembler>,
    ) -> Result<Module> {
        self.load_executable(&Executable::new(code_object, disassembler)?)
    }

    /// Loads a code object that is already parsed, and may be loaded on other devices too.
    pub fn load_executable(&self, executable: &Executable) -> Result<Module> {
        Module::load(&self.memory, &self.loaded, executable)
    }

    /// Runs a kernel to its end. Other threads can allocate and free meanwhile.
    pub fn launch(&self, module: &Module, kernel: &str, launch: &Launch) -> Result<Stats, Fault> {
        crate::run::launch(&self.config, module, kernel, launch, None)
    }

    /// The same with other `checks`. It fails as [`FaultKind::OverLimit`] after `limit` wave instructions.
    pub fn launch_within(
        &self,
        module: &Module,
        kernel: &str,
        launch: &Launch,
        limit: u64,
        checks: Checks,
    ) -> Result<Stats, Fault> {
        let instruction_budget = self.config.instruction_budget.min(limit);
        let config =
            Config { instruction_budget, launch_limit: limit, checks, ..self.config.clone() };
        crate::run::launch(&config, module, kernel, launch, None).map_err(|fault| {
            match fault.kind {
                FaultKind::Endless if instruction_budget == limit => {
                    Fault { kind: FaultKind::OverLimit, ..fault }
                }
                _ => fault,
            }
        })
    }

    /// As [`Self::launch`], but only the workgroups with these `ids` run. Each sees the whole grid.
    pub fn launch_workgroups(
        &self,
        module: &Module,
        kernel: &str,
        launch: &Launch,
        ids: &[[u32; 3]],
    ) -> Result<Stats, Fault> {
        crate::run::launch(&self.config, module, kernel, launch, Some(ids))
    }

    /// Gives `work` a [`Tracer`] for a launch. The device's memory is the same afterwards.
    pub fn trace<T>(
        &self,
        module: &Module,
        kernel: &str,
        launch: &Launch,
        work: impl FnOnce(&mut Tracer<'_>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        with_tracer(&self.config, module, kernel, launch, work)
    }
}
