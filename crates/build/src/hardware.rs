//! Runs a library on this machine's GPU.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Program, Tree};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_kernel_check::{
    GpuError, Hardware, Machine, Runner, RuntimeSettings, SmokeResult, client_action,
};
use serde::{Deserialize, Serialize};

use crate::stack::HIP;
use crate::{Run, Stack, Step, Verification, VerifyOptions};

/// The smoke test of one library on one GPU, which its user sends back for `report` to merge. It
/// has either `passed` or `failure`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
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
    /// The user's variables that steered the runtime.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    /// What ran.
    pub passed: Option<SmokeResult>,
    /// What went wrong.
    pub failure: Option<String>,
}

impl Stack<'_> {
    /// This machine's GPUs, under the user's settings of the runtime.
    pub(crate) fn machine(&self) -> Machine {
        self.machine_with(&[])
    }

    /// The same, with `variables` set too.
    fn machine_with(&self, variables: &[(OsString, OsString)]) -> Machine {
        let users = self.engine.config().device_environment.clone();
        let text = |text: &OsString| text.to_string_lossy().into_owned();
        let further = variables.iter().map(|(name, value)| (text(name), text(value)));
        Machine::read(Path::new("/"), RuntimeSettings::new(users.into_iter().chain(further)))
    }

    /// Fails unless this user can run code for `target` on a GPU of this machine.
    pub fn find_gpu(&self, target: &TargetId) -> Result<(), GpuError> {
        self.find_gpu_with(target, &[])
    }

    /// The same for a program that gets `variables`.
    pub fn find_gpu_with(
        &self,
        target: &TargetId,
        variables: &[(OsString, OsString)],
    ) -> Result<(), GpuError> {
        self.machine_with(variables).find(target).map(drop)
    }

    /// Gives `program`, which has its own `variables`, this machine's GPUs for `target`.
    pub(crate) fn on_gpu(
        &self,
        mut program: Program,
        target: &TargetId,
        variables: &[(OsString, OsString)],
    ) -> Result<Program, GpuError> {
        let machine = self.machine_with(variables);
        for (name, value) in machine.variables_for(&machine.find(target)?) {
            program = program.env(name, value);
        }
        let devices = ["/dev/kfd", "/dev/dri"].into_iter().filter(|path| Path::new(path).exists());
        // The runtime reads the GPUs' properties from the KFD topology.
        Ok(devices.fold(program.bind("/sys", "/sys"), Program::bind_device))
    }

    /// The program that runs kernels through HIP, as a tree with the one file `gpu-client`.
    pub fn gpu_client(&self) -> Result<Tree> {
        let source = self.data.tree(self.engine.store(), "client")?;
        let action = client_action(&self.sysroot(HIP)?, &self.runtime_llvm_bin(), &source);
        Ok(self.engine.run(&action)?.outputs)
    }

    /// Opens this machine's GPU for `target` with the stack's HIP runtime.
    pub fn hardware(&self, target: &TargetId) -> Result<Hardware, GpuError> {
        let machine = self.machine();
        let gpus = machine.find(target)?;
        let cannot_start = |error: Error| {
            let error = error.context("cannot start the program that runs kernels on the GPU");
            GpuError::Failed(
                error.hint("to do without the GPU, pass `--run sim` or `--device sim`"),
            )
        };
        let client = self.gpu_client().and_then(|tree| self.materialise(&tree));
        let client = client.map_err(cannot_start)?;
        let sysroot = self.sysroot(HIP).map_err(cannot_start)?;
        let program = Program::new(&sysroot, ["/rocsmith/gpu-client"])
            .bind(client.path(), "/rocsmith")
            // HIP says why a call failed only in its log, where level 1 has the errors alone.
            .env("AMD_LOG_LEVEL", "1");
        let program = self.on_gpu(program, target, &[])?;
        let command = self.engine.command(&program).map_err(cannot_start)?;
        Ok(Hardware::start(command, target)?.with_real_processor(&gpus[0].processor))
    }

    /// `verification`, with the `smoke` test that `gpu` has passed.
    pub(crate) fn passed_on(
        &self,
        gpu: &Hardware,
        smoke: SmokeResult,
        verification: Verification,
    ) -> Verification {
        let machine = self.machine();
        Verification {
            hardware: Step::Passed(smoke),
            gpu: Some(gpu.name().to_owned()),
            driver: Some(machine.driver()),
            environment: machine.settings().variables().clone(),
            ..verification
        }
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
        let machine = self.machine();
        let result = HardwareResult {
            sha256: verification.sha256.clone(),
            target: target.to_string(),
            device: gpu.name().to_owned(),
            driver: machine.driver(),
            runtime: self.resolution.versions.get(HIP).map(ToString::to_string).unwrap_or_default(),
            environment: machine.settings().variables().clone(),
            passed: outcome.as_ref().ok().cloned(),
            failure: outcome.as_ref().err().map(ToString::to_string),
        };
        Ok((result, outcome.map(|smoke| self.passed_on(gpu, smoke, verification))))
    }
}
