//! What a user with a GPU sends back, for `report` to merge.

use std::path::Path;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Entry, Tree};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_verify::{Hardware, Runner, SmokeResult, host_driver};
use serde::{Deserialize, Serialize};

use crate::stack::HIP;
use crate::{Run, Stack, Step, Verification, VerifyOptions};

/// The smoke test of one library on one GPU. It has either `passed` or `failure`.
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

    /// The same whether `files` were just built, or installed among other GPUs' in any mode.
    pub(crate) fn digest_for(&self, target: &TargetId, files: &Tree) -> Result<String> {
        let mut opened = Tree::new();
        for (name, entry) in files.iter().filter(|(name, _)| self.may_open(target, name)) {
            opened.insert(name, entry.digest().copied().map_or(entry.clone(), Entry::file))?;
        }
        Ok(opened.digest().hex())
    }
}
