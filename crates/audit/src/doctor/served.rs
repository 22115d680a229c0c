//! Whether the libraries in use serve a GPU.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_build::{USE_HIPBLASLT, prefers_hipblaslt};
use rocsmith_catalog::{Catalog, TargetId};
use rocsmith_diagnostic::Result;
use rocsmith_engine::shell_word;
use rocsmith_formats::tensile::ProblemType;
use rocsmith_kernel_check::{HostGpu, Machine, OVERRIDE_VARIABLE};
use serde::Serialize;

use super::environment::Environment;
use super::overrides;
use super::problem::Problem;
use crate::install::{HipblasltFolder, LibraryFolder, OtherLibrary};
use crate::override_value::override_value;
use crate::verify::other_libraries::build_command;
use crate::verify::{self, HipblasltLibrary, Library, Options, assign, kinds};

/// A GPU of this machine.
#[derive(Serialize)]
pub struct DetectedGpu {
    /// Its number in the kernel's KFD topology.
    pub node: u32,
    /// Its processor.
    pub target: String,
    /// What an override makes of it.
    pub taken_for: Option<String>,
    /// Whether HIP shows it to programs. If not, it is not checked.
    pub visible: bool,
    /// Whether the static checks of rocBLAS find no fault for it.
    pub served: bool,
    /// The folder that was checked.
    pub library: Option<String>,
    /// The other libraries that have no code for it.
    pub missing: Vec<String>,
    /// The folder of hipBLASLt, if the static checks find it sound for this GPU.
    pub hipblaslt: Option<String>,
    /// Which library runs a GEMM that a program asks of rocBLAS: `rocblas` or `hipblaslt`.
    pub gemm: Option<&'static str>,
}

pub(super) struct GpuChecker<'a> {
    catalog: &'a Catalog,
    environment: &'a Environment,
    machine: &'a Machine,
    library_folders: &'a [LibraryFolder],
    other_libraries: &'a [OtherLibrary],
    hipblaslt: Option<&'a HipblasltFolder>,
    /// Whether the GPUs differ, so that an override must name its node.
    is_mixed: bool,
    options: Options<'a>,
    checked: BTreeMap<TargetId, Library>,
}

impl<'a> GpuChecker<'a> {
    pub(super) fn new(
        catalog: &'a Catalog,
        environment: &'a Environment,
        library_folders: &'a [LibraryFolder],
        other_libraries: &'a [OtherLibrary],
        hipblaslt: Option<&'a HipblasltFolder>,
        machine: &'a Machine,
        problem_types: Vec<ProblemType>,
    ) -> Self {
        let gpus = machine.gpus();
        let is_mixed = gpus.iter().any(|gpu| gpu.processor != gpus[0].processor);
        let options = Options { problem_types, ..Options::default() };
        let checked = BTreeMap::new();
        Self {
            catalog,
            environment,
            machine,
            library_folders,
            other_libraries,
            hipblaslt,
            is_mixed,
            options,
            checked,
        }
    }

    pub(super) fn gpu(
        &mut self,
        gpu: &HostGpu,
        problems: &mut Vec<Problem>,
    ) -> Result<DetectedGpu> {
        let overridden = if gpu.is_shown() { overrides::check(self.catalog, gpu) } else { None };
        let mut is_broken = false;
        let mut taken_for = None;
        if let Some(overridden) = &overridden {
            problems.extend(overridden.problem.clone());
            is_broken = overridden.taken_for.is_none();
            taken_for = overridden.taken_for.clone().filter(|other| *other != gpu.processor);
        }
        let name = taken_for.clone().unwrap_or_else(|| gpu.processor.clone());
        let mut result = DetectedGpu {
            node: gpu.node,
            target: gpu.processor.clone(),
            taken_for,
            visible: gpu.is_shown(),
            served: false,
            library: None,
            missing: Vec::new(),
            hipblaslt: None,
            gemm: None,
        };
        if !result.visible {
            return Ok(result);
        }
        let Some(target) = self.target_id(&name, gpu) else {
            let message =
                format!("{name} is not in the manifests, so whether it is served is unknown");
            problems.push(Problem::fault("unknown-gpu", message, "rocsmith targets"));
            return Ok(result);
        };
        result.missing = self.check_other_libraries(&target, problems);
        result.hipblaslt = self.check_hipblaslt(&target, problems);
        let Self { library_folders, is_mixed, environment, .. } = *self;
        let Some(library) = self.check(&target)? else { return Ok(result) };
        let checked = &library.gpus[0];
        problems.extend(problems_of(checked, &name));
        let tries_hipblaslt =
            checked.has_hipblaslt && prefers_hipblaslt(&name, environment.use_hipblaslt.as_deref());
        result.gemm = match tries_hipblaslt && result.hipblaslt.is_some() {
            true => Some("hipblaslt"),
            false => (checked.is_sound() && !tries_hipblaslt).then_some("rocblas"),
        };
        if tries_hipblaslt {
            problems.push(Problem::warning(
                "uses-hipblaslt",
                format!(
                    "rocBLAS sends GEMM on {name} to hipBLASLt, and uses {} \
                     only for what that does not take",
                    library.path
                ),
                format!("export {USE_HIPBLASLT}=0"),
            ));
        }
        if !checked.is_sound()
            && overridden.is_none()
            && let Some(relative) = &target.processor().runs_code_of
            && library_folders.iter().any(|folder| folder.serves(relative))
        {
            let node = if is_mixed { format!("_{}", gpu.runtime_node) } else { String::new() };
            problems.push(Problem::warning(
                "override-possible",
                format!("{name} can run the code for {relative} instead. That is unofficial"),
                format!("export {OVERRIDE_VARIABLE}{node}={}", override_value(relative)),
            ));
        }
        result.served = checked.is_sound() && !is_broken;
        result.library = Some(library.path.clone());
        Ok(result)
    }

    /// Returns the folder's name if it is sound for `target`. Programs can do without hipBLASLt,
    /// so a GPU that it lacks gets only a warning.
    fn check_hipblaslt(&self, target: &TargetId, problems: &mut Vec<Problem>) -> Option<String> {
        let found = self.hipblaslt?;
        let library = HipblasltLibrary::check(
            self.catalog,
            found,
            std::slice::from_ref(target),
            &self.options,
        );
        let path = library.path;
        let command = format!("rocsmith verify {} --target {target}", shell_word(&path));
        if let Some(why) = found.why_untraced() {
            problems.push(Problem::warning(
                "unchecked-hipblaslt",
                format!("{path} is not checked: {why}"),
                command,
            ));
            return None;
        }
        let Some(finding) = library.gpus.first()?.findings.first() else { return Some(path) };
        let id = finding.found.id;
        let problem = if id == kinds::NOT_SERVED { Problem::warning } else { Problem::fault };
        let message = format!("{path}: {}, so {}", finding.found.message, finding.consequence);
        problems.push(problem(id, message, command));
        None
    }

    /// Returns the names of those that have no code for `target`.
    fn check_other_libraries(&self, target: &TargetId, problems: &mut Vec<Problem>) -> Vec<String> {
        let name = &target.processor().name;
        let mut missing = Vec::new();
        for library in self.other_libraries {
            let path = &library.path;
            if let Some(why) = &library.unreadable {
                let message = format!("{path} cannot be read: {why}");
                let command = format!("rocsmith inspect {}", shell_word(path));
                problems.push(Problem::fault(kinds::UNREADABLE_HOST, message, command));
            } else if !library.serves(self.catalog, target) {
                let message =
                    format!("{path} has no device code for {name}, so programs that call it fail");
                let is_built = self
                    .catalog
                    .stacks()
                    .iter()
                    .any(|stack| stack.source(&library.component()).is_ok());
                let command = if is_built {
                    build_and_use(&library.component(), name)
                } else {
                    format!("cmake -DGPU_TARGETS={name} SOURCE")
                };
                problems.push(Problem::fault(kinds::MISSING_DEVICE_CODE, message, command));
                missing.push(library.name.clone());
            }
        }
        missing
    }

    /// `processor`, with the settings that the runtime will report for `gpu`.
    fn target_id(&self, processor: &str, gpu: &HostGpu) -> Option<TargetId> {
        let facts = self.catalog.targets().processor(processor)?;
        let sramecc = gpu.sramecc().filter(|_| facts.sramecc);
        let xnack = facts.xnack.then(|| self.machine.xnack());
        let mut id = processor.to_owned();
        for (feature, setting) in [("sramecc", sramecc), ("xnack", xnack)] {
            if let Some(on) = setting {
                id += &format!(":{feature}{}", if on { '+' } else { '-' });
            }
        }
        self.catalog.targets().parse_one(&id).ok()
    }

    fn check(&mut self, target: &TargetId) -> Result<Option<&Library>> {
        if !self.checked.contains_key(target)
            && let Some((folder, asked)) =
                assign(self.library_folders, std::slice::from_ref(target)).pop()
        {
            let library = Library::check(self.catalog, folder, &asked, &self.options)?;
            self.checked.insert(target.clone(), library);
        }
        Ok(self.checked.get(target))
    }
}

/// The first finding of each kind for the processor `name`, with the command that mends it.
fn problems_of(checked: &verify::Gpu, name: &str) -> Vec<Problem> {
    let build = format!(
        "{} && export ROCBLAS_TENSILE_LIBPATH=\"$PWD/dist/{name}/lib/rocblas/library\"",
        checked.build_command.replace(&checked.target.to_string(), name)
    );
    let is_unserved =
        checked.findings.first().is_some_and(|finding| finding.found.id == kinds::NOT_SERVED);
    let mut problems = Vec::new();
    let mut kinds_seen = BTreeSet::new();
    for finding in checked.findings.iter().filter(|finding| kinds_seen.insert(finding.found.id)) {
        let rocsmith_kernel_check::Finding { id, file, message: what, .. } = &finding.found;
        let id = *id;
        let (message, command) = match id {
            kinds::NOT_SERVED => (format!("{name} is not served: {what}"), build.clone()),
            kinds::HOST_MISMATCH if is_unserved => continue,
            kinds::HOST_MISMATCH => {
                let calls = checked.failing_calls.join("; ");
                let rest = format!("GEMM works, but for some calls. These fail: {calls}");
                (format!("{file}: {what}. {rest}"), build_and_use("rocblas", name))
            }
            _ => (format!("{file}: {what}, so {}", finding.consequence), build.clone()),
        };
        problems.push(Problem::fault(id, message, command));
    }
    problems
}

/// The commands that build `component` for `processor`, and have the shell's programs load it.
fn build_and_use(component: &str, processor: &str) -> String {
    let build = build_command(component, processor);
    format!("{build} && eval \"$(rocsmith env --prefix dist/{processor})\"")
}
