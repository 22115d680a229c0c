//! Runs a library on this machine's GPU.

use std::path::Path;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Program, Tree};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_verify::{Hardware, Runner, SmokeResult, client_action, host_driver, host_gpus};
use serde::{Deserialize, Serialize};

use crate::stack::HIP;
use crate::{Run, Stack, Step, Verification, VerifyOptions};

/// The smoke test of one library on one GPU, which its user sends back for `report` to merge. It
/// has either `passed` or `failure`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HardwareResult {
    /// The library's [`Verification::sha256`].
    pub sha256: String,
    /// The GPU, such as `gfx1100`.
    pub target: String,
    /// What the runtime calls it.
    pub device: String,
    /// The kernel's driver.
    pub driver: String,
    /// The version of the HIP runtime.
    pub runtime: String,
    /// What ran.
    pub passed: Option<SmokeResult>,
    /// What went wrong.
    pub failure: Option<String>,
}

impl Stack<'_> {
    /// Fails unless this machine has a GPU for `target`.
    pub fn find_gpu(&self, target: &TargetId) -> Result<()> {
        let found: Vec<_> =
            host_gpus(Path::new("/")).into_iter().map(|gpu| gpu.processor).collect();
        if found.contains(&target.processor().name) {
            return Ok(());
        }
        let reason = match found.as_slice() {
            [] => "there is no /dev/kfd, or the kernel's KFD topology lists no GPU".to_owned(),
            _ => format!("it has {}", found.join(", ")),
        };
        Err(Error::failed(format!("this machine has no {target} GPU")).reason(reason).hint(
            "use the simulator, which needs none; in a container, pass in /dev/kfd and /dev/dri",
        ))
    }

    /// The program that runs kernels through HIP, as a tree with the one file `gpu-client`.
    pub fn gpu_client(&self) -> Result<Tree> {
        let source = self.data.tree(self.engine.store(), "client")?;
        let action = client_action(&self.sysroot(HIP)?, &self.runtime_llvm_bin(), &source);
        Ok(self.engine.run(&action)?.outputs)
    }

    /// Opens this machine's GPU for `target` with the stack's HIP runtime.
    pub fn hardware(&self, target: &TargetId) -> Result<Hardware> {
        self.find_gpu(target)?;
        let client = self.materialise(&self.gpu_client()?)?;
        let program = with_gpus(Program::new(&self.sysroot(HIP)?, ["/rocsmith/gpu-client"]));
        let command = self.engine.command(&program.bind(client.path(), "/rocsmith"))?;
        Hardware::start(command, &target.processor().name)
    }

    /// Checks `files`, and runs their kernels on `gpu`. A failure there is a result worth sending
    /// too, so it is the inner error.
    pub fn verify_on(
        &self,
        gpu: &Hardware,
        target: &TargetId,
        files: &Tree,
        problem_types: &[ProblemType],
        options: VerifyOptions,
    ) -> Result<(HardwareResult, Result<Verification>)> {
        let checks = VerifyOptions { run: Run::None, ..options };
        let verification = self.verify(target, files, problem_types, checks)?;
        self.run_on(gpu, target, files, verification, options)
    }

    /// The same for `files` that have been checked, and have that `verification`.
    pub fn run_on(
        &self,
        gpu: &Hardware,
        target: &TargetId,
        files: &Tree,
        verification: Verification,
        options: VerifyOptions,
    ) -> Result<(HardwareResult, Result<Verification>)> {
        let library = self.open_library(target, files)?.with_seed(options.seed);
        let outcome = library.smoke_test(&Runner::Hardware(gpu), options.selection);
        let result = HardwareResult {
            sha256: verification.sha256.clone(),
            target: target.to_string(),
            device: gpu.name().to_owned(),
            driver: host_driver(Path::new("/")),
            runtime: self.resolution.versions.get(HIP).map(ToString::to_string).unwrap_or_default(),
            passed: outcome.as_ref().ok().cloned(),
            failure: outcome.as_ref().err().map(ToString::to_string),
        };
        let (gpu, driver) = (Some(result.device.clone()), Some(result.driver.clone()));
        let passed =
            |smoke| Verification { hardware: Step::Passed(smoke), gpu, driver, ..verification };
        Ok((result, outcome.map(passed)))
    }
}

/// Gives `program` this machine's GPUs, if there are any.
pub(crate) fn with_gpus(program: Program) -> Program {
    let devices = ["/dev/kfd", "/dev/dri"].into_iter().filter(|path| Path::new(path).exists());
    // The runtime reads the GPUs' properties from the KFD topology.
    devices.fold(program.bind("/sys", "/sys"), Program::bind_device)
}
