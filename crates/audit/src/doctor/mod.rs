//! `doctor`: this machine's GPUs, and whether its ROCm serves them.

mod devices;
mod installs;
mod overrides;
mod served;

use std::fmt;
use std::path::{Path, PathBuf};

use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_kernel_check::{Machine, RuntimeSettings};
use serde::Serialize;

use self::installs::Found;
pub(crate) use self::overrides::override_value;
use self::served::Gpu;
use crate::install::Root;
use crate::listed;

/// The variables that steer ROCm. Their paths are absolute, and below the root.
#[derive(Debug, Clone, Default)]
pub struct Environment {
    /// `ROCM_PATH`.
    pub rocm_path: Option<PathBuf>,
    /// `ROCBLAS_TENSILE_LIBPATH`.
    pub library_path: Option<PathBuf>,
    /// `ROCBLAS_USE_HIPBLASLT`.
    pub use_hipblaslt: Option<String>,
    /// Those that choose GPUs, and say what the runtime takes them for.
    pub runtime: RuntimeSettings,
}

/// The result of `doctor`. It is displayed as that prints it.
#[derive(Serialize)]
pub struct Diagnosis {
    gpus: Vec<Gpu>,
    installs: Vec<Found>,
    problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
struct Problem {
    id: &'static str,
    /// Otherwise it is a warning.
    #[serde(rename = "fault")]
    is_fault: bool,
    message: String,
    /// What mends it.
    command: String,
}

impl Problem {
    fn fault(id: &'static str, message: impl Into<String>, command: impl Into<String>) -> Self {
        Self { id, is_fault: true, message: message.into(), command: command.into() }
    }

    fn warning(id: &'static str, message: impl Into<String>, command: impl Into<String>) -> Self {
        Self { is_fault: false, ..Self::fault(id, message, command) }
    }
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
        let shelves = installs::shelves_in_use(&tree, environment, installs.first(), &mut problems);
        if installs.first().is_none_or(|install| install.shelves.is_empty()) {
            let message = "no rocBLAS is in ROCM_PATH, /opt/rocm, /usr/local or /usr";
            let problem = if shelves.is_empty() { Problem::fault } else { Problem::warning };
            problems.push(problem("no-rocblas", message, installs::install_command(&tree)));
        }
        let mut judge = served::Judge::new(catalog, environment, &shelves, &machine, problem_types);
        let gpus =
            detected.iter().map(|gpu| judge.gpu(gpu, &mut problems)).collect::<Result<_>>()?;
        // GPUs of one kind have the same problems.
        let all = std::mem::take(&mut problems);
        for problem in all {
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        Ok(Self { gpus, installs, problems })
    }

    /// The faults, if there are any, as a short error.
    pub fn error(&self) -> Option<Error> {
        let faults = Vec::from_iter(self.problems.iter().filter(|it| it.is_fault).map(|it| it.id));
        (!faults.is_empty())
            .then(|| Error::failed(format!("rocBLAS is not ready for use: {}", listed(faults))))
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.gpus.iter().try_for_each(|gpu| writeln!(f, "{gpu}"))?;
        for (index, install) in self.installs.iter().enumerate() {
            let use_ = if index == 0 { "" } else { ", not checked; ROCM_PATH chooses it" };
            writeln!(f, "ROCm in {}{use_}", install.prefix)?;
            writeln!(f, "  runtime      {}", listed(&install.runtime))?;
            writeln!(f, "  library      {}", listed(&install.libraries))?;
            writeln!(f, "  device-libs  {}", listed(&install.device_libraries))?;
        }
        for Problem { id, is_fault, message, command } in &self.problems {
            let kind = if *is_fault { "problem" } else { "warning" };
            writeln!(f, "{kind}: {message} [{id}]\n    {command}")?;
        }
        Ok(())
    }
}
