//! Runs the kernels of each GPU that has passed the static checks.

use std::sync::Arc;

use rocsmith_build::{
    HardwareResult, Resolved, Run, Step, TOOLCHAIN, VerifyOptions, can_build, find_gpu, open_gpu,
    run_on_gpu, simulator_runner, store_files,
};
use rocsmith_catalog::{Defect, TargetId, Waiver};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_formats::tensile::{Loader, entry_file_name};
use rocsmith_kernel_check::{Failure, FailureKind, Library};

use super::audit::Audit;
use super::gpu::Gpu;
use super::kinds;
use crate::text::one_line;

/// Why a run that found faults has no counts.
pub(super) const FAILED: &str = "not every kernel passed";

/// How to run.
pub struct RunOptions<'a, 's> {
    /// Where, and which kernels.
    pub how: VerifyOptions,
    /// Whether a GPU that this machine lacks is an error. Otherwise it is skipped.
    pub needs_every_gpu: bool,
    /// Runs the toolchain's programs.
    pub engine: &'a Arc<Engine>,
    /// Resolves a target. It is first told which stack has the library's rocBLAS.
    pub resolve: &'a dyn Fn(&TargetId, Option<&str>) -> Result<Resolved<'s>>,
}

impl Audit {
    /// A kernel that fails is a finding. An error means that none could be tried.
    pub fn run(&mut self, options: &RunOptions<'_, '_>) -> Result<()> {
        let on_hardware = options.how.run == Run::Gpu;
        let mut absent = None;
        let mut present = false;
        for library in &mut self.libraries {
            for gpu in &mut library.gpus {
                if gpu.verification.is_none() {
                    let what = format!("running the kernels of {}", gpu.target);
                    library.skipped.insert(format!("{what}: it has not passed the static checks"));
                }
                let failures = if on_hardware {
                    let resolved = (options.resolve)(&gpu.target, Some(&library.stack))?;
                    match find_gpu(options.engine.config(), &gpu.target).map_err(Error::from) {
                        Err(error) if options.needs_every_gpu => return Err(error),
                        Err(error) => {
                            let reason = error.headline().to_owned();
                            if let Some(verification) = &mut gpu.verification {
                                verification.hardware = Step::Skipped { reason };
                            }
                            absent = Some(error);
                            continue;
                        }
                        Ok(()) => present = true,
                    }
                    gpu.run_on_hardware(&resolved, options, &mut self.hardware_results)?
                } else {
                    gpu.simulate(&library.stack, library.loader, &library.defects, options)?
                };
                gpu.add_failures(failures, &library.path, &self.waivers);
            }
        }
        for library in &mut self.hipblaslt {
            library.run(options, &self.waivers)?;
        }
        match absent {
            Some(error) if !present => Err(error),
            _ => Ok(()),
        }
    }
}

impl Gpu {
    /// Makes a finding of each.
    pub(super) fn add_failures(
        &mut self,
        failures: Vec<Failure>,
        library: &str,
        waivers: &[Waiver],
    ) {
        for Failure { file, kind, error, .. } in failures {
            let id = match kind {
                FailureKind::Inconclusive => kinds::INCONCLUSIVE_RUN,
                FailureKind::Failed => kinds::FAILED_RUN,
            };
            let found = rocsmith_kernel_check::Finding::new(id, &file, one_line(&error));
            let finding = self.finding(found, library, waivers);
            if finding.waived.is_none() {
                self.run_error.get_or_insert(error);
            }
            self.findings.push(finding);
        }
    }

    fn simulate(
        &mut self,
        stack: &str,
        loader: Loader,
        defects: &[Defect],
        options: &RunOptions<'_, '_>,
    ) -> Result<Vec<Failure>> {
        let Some(verification) = &mut self.verification else { return Ok(Vec::new()) };
        if !can_build(self.target.processor()) {
            let reason = "the simulator does not model this GPU";
            verification.simulated = Step::Skipped { reason: reason.into() };
            let file = entry_file_name(&self.taken_for);
            let error = Error::failed(format!("no kernel was run: {reason}"));
            return Ok(vec![Failure {
                file,
                kernel: None,
                kind: FailureKind::Inconclusive,
                error,
            }]);
        }
        // A newer compiler's code can have encodings that an older disassembler does not know.
        let resolved = (options.resolve)(&self.target, Some(stack));
        let resolved = resolved.or_else(|_| (options.resolve)(&self.target, None))?;
        // A mirror that cannot be reached is no fault of the library's.
        options.engine.isolation(&resolved.toolchain().sysroot(TOOLCHAIN)?)?;
        let files = store_files(options.engine, &self.files)?;
        let simulator = simulator_runner(options.engine, &resolved)?;
        let library =
            Library::open_as(options.engine, &self.target, &files, loader, &self.taken_for)?;
        let library = library.with_known_defects(defects).with_seed(options.how.seed);
        let have_run = resolved.rocblas.is_fully_simulated(&self.target, &files)?;
        let selection = options.how.selection.or_sample_if(have_run);
        let outcome = library.smoke_test_all(&simulator, selection);
        verification.simulated =
            outcome.clone().map_or_else(|_| Step::Failed { reason: FAILED.into() }, Step::Passed);
        Ok(outcome.err().unwrap_or_default())
    }

    fn run_on_hardware(
        &mut self,
        resolved: &Resolved<'_>,
        options: &RunOptions<'_, '_>,
        results: &mut Vec<HardwareResult>,
    ) -> Result<Vec<Failure>> {
        let Some(verification) = &mut self.verification else { return Ok(Vec::new()) };
        let files = store_files(options.engine, &self.files)?;
        let gpu = open_gpu(options.engine, resolved, &self.target)?;
        // Checking again would not know what was waived.
        let (result, outcome) = run_on_gpu(
            options.engine,
            resolved,
            &gpu,
            &self.target,
            &files,
            verification.clone(),
            options.how,
        )?;
        results.push(result);
        verification.hardware = Step::Failed { reason: FAILED.into() };
        match outcome {
            Ok(passed) => {
                *verification = passed;
                Ok(Vec::new())
            }
            Err(error) => {
                let file = entry_file_name(&self.taken_for);
                Ok(vec![Failure { file, kernel: None, kind: FailureKind::Failed, error }])
            }
        }
    }
}
