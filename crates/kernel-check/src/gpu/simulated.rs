//! The simulator as a [`Gpu`].

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::KernelLaunch;
use rocsmith_sim::{Config, Device, Disassembler, Executable, Launch, Module, Services};

use super::device::{Cost, Gpu, Purpose, SparseGpu};
use crate::failure::RunError;
use crate::library::Library;

/// Parsed code objects, by file name.
pub(super) type Executables = Mutex<BTreeMap<String, Executable>>;

pub(super) struct Simulated<'a> {
    library: &'a Library<'a>,
    executables: &'a Executables,
    disassembler: &'a Arc<dyn Disassembler>,
    device: Device,
    modules: BTreeMap<String, Module>,
    allocations: Vec<u64>,
}

impl<'a> Simulated<'a> {
    pub(super) fn new(
        library: &'a Library<'a>,
        executables: &'a Executables,
        disassembler: &'a Arc<dyn Disassembler>,
        purpose: Purpose,
    ) -> Result<Self> {
        let count_traffic = purpose == Purpose::Measure;
        let threads = if count_traffic { library.engine.config().jobs.get() } else { 1 };
        let device = Device::new(Config {
            threads,
            count_traffic,
            count_mnemonics: true,
            ..Config::default()
        })?;
        Ok(Self {
            library,
            executables,
            disassembler,
            device,
            modules: BTreeMap::new(),
            allocations: Vec::new(),
        })
    }

    fn load(&mut self, file: &str) -> Result<()> {
        if !self.modules.contains_key(file) {
            let module = self.device.load_executable(&self.executable(file)?)?;
            self.modules.insert(file.to_owned(), module);
        }
        Ok(())
    }

    fn executable(&self, file: &str) -> Result<Executable> {
        let mut all = self.executables.lock().unwrap_or_else(PoisonError::into_inner);
        if !all.contains_key(file) {
            let parsed =
                Executable::new(self.library.code().read(file)?, self.disassembler.clone())?;
            all.insert(file.to_owned(), parsed);
        }
        Ok(all[file].clone())
    }
}

impl Gpu for Simulated<'_> {
    fn is_exact(&self) -> bool {
        true
    }

    fn compute_units(&self) -> u32 {
        self.library.target.processor().multiprocessors()
    }

    fn alloc(&mut self, bytes: u64, label: &str) -> Result<u64> {
        let address = self.device.memory().alloc(bytes, label)?;
        self.allocations.push(address);
        Ok(address)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.device.memory().write(address, bytes)
    }

    fn read(&mut self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.device.memory().read(address, &mut bytes)?;
        Ok(bytes)
    }

    fn free_all(&mut self) -> Result<()> {
        for address in self.allocations.drain(..) {
            self.device.memory().free(address)?;
        }
        Ok(())
    }

    fn launch(&mut self, file: &str, launch: &KernelLaunch) -> Result<Cost, RunError> {
        self.load(file)?;
        let counts =
            self.device.launch(&self.modules[file], &launch.kernel, &launch_shape(launch))?;
        Ok(Cost { counts, microseconds: 0.0 })
    }

    fn time(&mut self, _: &str, _: &KernelLaunch) -> Result<Cost> {
        Ok(Cost::default())
    }

    fn sparse(&mut self) -> Option<&mut dyn SparseGpu> {
        Some(self)
    }
}

impl SparseGpu for Simulated<'_> {
    fn alloc_sparse(
        &mut self,
        bytes: u64,
        pieces: &[Range<u64>],
        filler: u8,
        label: &str,
    ) -> Result<u64> {
        let address = self.device.memory().alloc_sparse(bytes, pieces, filler, label)?;
        self.allocations.push(address);
        Ok(address)
    }

    fn launch_workgroups(
        &mut self,
        file: &str,
        launch: &KernelLaunch,
        ids: &[[u32; 3]],
    ) -> Result<Cost, RunError> {
        self.load(file)?;
        let module = &self.modules[file];
        let counts =
            self.device.launch_workgroups(module, &launch.kernel, &launch_shape(launch), ids)?;
        Ok(Cost { counts, microseconds: 0.0 })
    }
}

/// What rocBLAS asks HIP for. It cuts the count of threads in x to 32 bits.
pub fn launch_shape(launch: &KernelLaunch) -> Launch<'_> {
    let [x, y, z] = launch.groups;
    Launch {
        grid: [x.wrapping_mul(launch.threads), y, z],
        workgroup: [launch.threads, 1, 1],
        dynamic_lds: 0,
        services: Services::default(),
        kernarg: &launch.arguments,
    }
}
