//! Decides how far a library is verified, and records what was and was not done.

use std::collections::BTreeMap;
use std::sync::Arc;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Entry, Tree};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_hip_sim::Objdump;
use rocsmith_kernel_check::{GpuError, Inventory, Library, Runner, Selection, SmokeResult};
use serde::Serialize;

use crate::report::Timings;
use crate::{LibraryFolder, Stack, TOOLCHAIN};

/// Where kernels are run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Run {
    /// Nowhere.
    None,
    /// On the simulator.
    Simulator,
    /// On a GPU, which must be there.
    Gpu,
    /// On the simulator, and on a GPU if there is one.
    Available,
}

/// How far to verify.
#[derive(Debug, Clone, Copy)]
pub struct VerifyOptions {
    /// Where kernels are run.
    pub run: Run,
    /// Which kernels.
    pub selection: Selection,
    /// Which sample of them.
    pub seed: u64,
    /// Whether to allow a layout that the stack's own rocBLAS and HIP runtime cannot load.
    pub any_layout: bool,
}

impl Default for VerifyOptions {
    fn default() -> Self {
        Self { run: Run::Available, selection: Selection::All, seed: 0, any_layout: false }
    }
}

/// One step of verification. A failed one is an error instead.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Step<T> {
    /// It was done.
    Passed(T),
    /// It was not.
    Skipped {
        /// Why not.
        reason: String,
    },
}

/// The evidence for a library.
#[derive(Debug, Clone, Serialize)]
pub struct Verification {
    /// The checks that run nothing.
    #[serde(rename = "static")]
    pub checks: Step<Inventory>,
    /// The smoke test on the simulator.
    pub simulated: Step<SmokeResult>,
    /// The smoke test on a GPU.
    pub hardware: Step<SmokeResult>,
    /// The name of that GPU.
    pub gpu: Option<String>,
    /// Its driver.
    pub driver: Option<String>,
    /// The user's variables that steered its runtime.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    /// Of the names and digests of the files that rocBLAS may open on this target.
    pub sha256: String,
}

impl Verification {
    /// Of a library that has passed the static checks, and has not been run.
    pub fn checked(inventory: Inventory, sha256: String) -> Self {
        let skipped = || Step::Skipped { reason: "not asked for".into() };
        let (checks, simulated, hardware) = (Step::Passed(inventory), skipped(), skipped());
        let environment = BTreeMap::new();
        Self { checks, simulated, hardware, gpu: None, driver: None, environment, sha256 }
    }
}

impl Stack<'_> {
    /// The files of `folder` that rocBLAS may open on `target`.
    pub fn installed_library(&self, target: &TargetId, folder: &LibraryFolder) -> Result<Tree> {
        let folder = folder.for_processor(self.loader_name(target));
        self.read_folder(&folder, |name| self.may_open(target, name))
    }

    /// `files` as the stack's rocBLAS sees them on `target`.
    pub fn open_library<'l>(
        &'l self,
        target: &'l TargetId,
        files: &'l Tree,
    ) -> Result<Library<'l>> {
        let name = self.loader_name(target);
        Ok(Library::open_as(&self.engine, target, files, self.loader, name)?
            .with_known_defects(self.known_defects())
            .with_relative(self.catalog.targets()))
    }

    /// Checks that `files` serve `problem_types` on `target`, and runs their kernels.
    pub fn verify(
        &self,
        target: &TargetId,
        files: &Tree,
        problem_types: &[ProblemType],
        options: VerifyOptions,
    ) -> Result<Verification> {
        self.verify_timed(target, files, problem_types, options, &mut Timings::default())
    }

    pub(crate) fn verify_timed(
        &self,
        target: &TargetId,
        files: &Tree,
        problem_types: &[ProblemType],
        VerifyOptions { run, selection, seed, any_layout }: VerifyOptions,
        timings: &mut Timings,
    ) -> Result<Verification> {
        if run == Run::Gpu {
            self.find_gpu(target)?;
        }
        let (library, inventory) = timings.of("static", || {
            let library = self.open_library(target, files)?.with_seed(seed);
            let problem_types = self.loader.problem_types(problem_types);
            let inventory = library.check(&problem_types, self.code_object_version()?);
            if !any_layout {
                self.require_loadable(inventory.layout)?;
            }
            inventory.require_sound().map(|()| (library, inventory))
        })?;
        let skipped = |reason: &str| Step::Skipped { reason: reason.to_owned() };
        let mut verification = Verification::checked(inventory, self.digest_for(target, files)?);
        if matches!(run, Run::Simulator | Run::Available) {
            let result =
                timings.of("simulated", || library.smoke_test(&self.simulator()?, selection));
            verification.simulated = Step::Passed(result?);
        }
        if matches!(run, Run::Gpu | Run::Available) {
            match self.hardware(target) {
                Ok(gpu) => {
                    let runner = Runner::Hardware(&gpu);
                    let result = timings.of("hardware", || library.smoke_test(&runner, selection));
                    verification = self.passed_on(&gpu, result?, verification);
                }
                Err(GpuError::Absent(error) | GpuError::Unusable(error))
                    if run == Run::Available =>
                {
                    verification.hardware = skipped(error.headline());
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(verification)
    }

    /// The SHA-256 of the names and digests of the `files` that rocBLAS may open on `target`. It is
    /// the same whether they were just built, or installed among other GPUs' in any mode.
    pub fn digest_for(&self, target: &TargetId, files: &Tree) -> Result<String> {
        let mut opened = Tree::new();
        for (name, entry) in files.iter().filter(|(name, _)| self.may_open(target, name)) {
            opened.insert(name, entry.digest().copied().map_or(entry.clone(), Entry::file))?;
        }
        Ok(opened.digest().hex())
    }

    pub(crate) fn disassembler(&self) -> Result<Objdump> {
        Ok(Objdump::new(self.engine.clone(), &self.sysroot(TOOLCHAIN)?, &self.llvm_bin()))
    }

    /// The simulator, decoding with the stack's own `llvm-objdump`.
    pub fn simulator(&self) -> Result<Runner<'static>> {
        Ok(Runner::Simulator {
            disassembler: Arc::new(self.disassembler()?),
            toolchain: self.sysroot(TOOLCHAIN)?.identity(),
        })
    }
}
