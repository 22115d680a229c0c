//! `doctor`: this machine's GPUs, and whether its ROCm serves them.

mod devices;
mod environment;
mod installs;
mod overrides;
mod problem;
mod served;

use std::path::Path;

use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_kernel_check::Machine;
use serde::Serialize;

pub use self::environment::Environment;
pub use self::installs::RocmInstall;
pub use self::problem::Problem;
pub use self::served::DetectedGpu;
use crate::install::{OtherLibrary, Root};
use crate::text::listed;

/// The result of `doctor`.
#[derive(Serialize)]
pub struct Diagnosis {
    /// The GPUs that the kernel lists.
    pub gpus: Vec<DetectedGpu>,
    /// Only the first is checked, since programs use that one.
    pub installs: Vec<RocmInstall>,
    /// The libraries with kernels of their own that programs load, apart from rocBLAS.
    pub other_libraries: Vec<OtherLibrary>,
    /// Faults and warnings, each once.
    pub problems: Vec<Problem>,
}

impl Diagnosis {
    /// Looks at the system below `root`, which is `/` for this one. No kernel is run.
    pub fn new(
        catalog: &Catalog,
        root: &Path,
        environment: &Environment,
        problem_types: Vec<ProblemType>,
    ) -> Result<Self> {
        let machine = Machine::read(root, environment.runtime.clone());
        let detected = machine.gpus();
        let tree = Root::host(root);
        let mut problems = if detected.is_empty() {
            vec![devices::no_gpu(root)]
        } else {
            devices::check(root, detected)
        };
        let installs = installs::find(&tree, environment, &mut problems);
        let library_folders =
            installs::folders_in_use(&tree, environment, installs.first(), &mut problems);
        if installs.first().is_none_or(|install| install.library_folders.is_empty()) {
            let message = "no rocBLAS is in ROCM_PATH, /opt/rocm, /usr/local or /usr";
            let problem =
                if library_folders.is_empty() { Problem::fault } else { Problem::warning };
            problems.push(problem("no-rocblas", message, installs::install_command(&tree)));
        }
        let other_libraries = installs::other_libraries_in_use(&tree, environment, &installs);
        let hipblaslt = installs::hipblaslt_in_use(&tree, environment, &installs, &mut problems);
        let mut checker = served::GpuChecker::new(
            catalog,
            environment,
            &library_folders,
            &other_libraries,
            hipblaslt.as_ref(),
            &machine,
            problem_types,
        );
        let gpus =
            detected.iter().map(|gpu| checker.gpu(gpu, &mut problems)).collect::<Result<_>>()?;
        // GPUs of one kind have the same problems.
        let all = std::mem::take(&mut problems);
        for problem in all {
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        Ok(Self { gpus, installs, other_libraries, problems })
    }

    /// The faults, if there are any, as a short error.
    pub fn error(&self) -> Option<Error> {
        let faults = Vec::from_iter(
            self.problems.iter().filter(|problem| problem.is_fault).map(|problem| problem.id),
        );
        (!faults.is_empty())
            .then(|| Error::failed(format!("ROCm is not ready for use: {}", listed(faults))))
    }
}
