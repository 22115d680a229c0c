//! `report.json`, and its summary for the terminal.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Instant;

use rocsmith_catalog::{Defect, SelectedPatch, Strength, TargetId, Version};
use rocsmith_diagnostic::Result;
use rocsmith_engine::Isolation;
use rocsmith_formats::tensile::Layout;
use rocsmith_verify::SmokeResult;
use serde::Serialize;

use crate::device_libs::DEVICE_LIBS;
use crate::library::Made;
use crate::stack::{GEMM_SOURCES, ROCBLAS};
use crate::tuning_report::TuningReport;
use crate::{Kernels, Stack, Step, Verification};

/// What was built for one target, from what, and what is known of it.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    schema: u32,
    rocsmith: &'static str,
    revision: Option<String>,
    /// The folders of manifests and patches that were laid over rocsmith's own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overlays: Vec<String>,
    pub(crate) target: TargetId,
    stack: StackUsed,
    patches: Vec<SelectedPatch>,
    library: Contents,
    host_library: Option<HostLibrary>,
    pub(crate) tuning: TuningReport,
    verification: Verification,
    /// For each member of a generic target. `verification` is that of one of them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    members: BTreeMap<String, Verification>,
    isolation: Option<Isolation>,
    timings: Timings,
}

#[derive(Debug, Clone, Serialize)]
struct StackUsed {
    name: String,
    host: &'static str,
    versions: BTreeMap<String, Version>,
    /// The versions of the sources that were built or read, which need not be those above.
    sources: BTreeMap<String, Version>,
    /// The other stack that each of these components comes from.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    borrowed: BTreeMap<&'static str, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    toolchain: Option<Toolchain>,
    /// The folder or tarball that each of these sources was read from, and no lock pins.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    local_sources: BTreeMap<String, String>,
    loader: String,
    code_object_version: u8,
    strength: Strength,
}

/// The installed compiler that took the stack's place.
#[derive(Debug, Clone, Serialize)]
struct Toolchain {
    prefix: String,
    sha256: String,
    /// The folder of its own device libraries, if those were used.
    #[serde(skip_serializing_if = "Option::is_none")]
    device_libs: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
struct Contents {
    kernels: Kernels,
    /// The distro's package that they were cut from.
    package: Option<String>,
    /// Or else the install, by its last name.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    files: usize,
    bytes: u64,
    /// Of the list of the files' names and digests.
    sha256: String,
    kernels_compiled_now: usize,
    /// As the static checks found it.
    layout: Option<Layout>,
    /// Whether the stack's own rocBLAS and HIP runtime can load that.
    loadable: bool,
}

/// The distro's `librocblas`, which has the kernels of every routine but GEMM.
#[derive(Debug, Clone, Serialize)]
struct HostLibrary {
    package: String,
    has_device_code: bool,
    /// The target's GPUs that it has none for.
    lacks: Vec<String>,
}

/// Wall-clock seconds of each stage, on the machine that built.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Timings(BTreeMap<&'static str, f64>);

impl Timings {
    pub(crate) fn of<T>(
        &mut self,
        stage: &'static str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let start = Instant::now();
        let result = work();
        self.0.insert(stage, start.elapsed().as_millis() as f64 / 1000.0);
        result
    }
}

impl Report {
    pub(crate) fn new(
        stack: &Stack<'_>,
        target: &TargetId,
        made: &Made,
        verification: Verification,
        members: BTreeMap<String, Verification>,
        timings: Timings,
    ) -> Result<Self> {
        let (resolution, plan) = (&stack.resolution, made.plan.as_ref());
        let is_stacks = plan.is_none() && made.donor.is_none();
        let package = is_stacks.then(|| stack.rocblas_package()).transpose()?;
        let rocblas =
            stack.manifest.components.get(ROCBLAS).filter(|it| !it.device_code.is_empty());
        let host_library = rocblas.filter(|_| made.donor.is_none()).and_then(|it| {
            let gpus = target.processor().gpus().map(str::to_owned);
            let lacks = Vec::from_iter(gpus.filter(|gpu| !it.device_code.contains(gpu)));
            Some(HostLibrary {
                package: it.package.clone()?,
                has_device_code: lacks.is_empty(),
                lacks,
            })
        });
        let layout = match &verification.checks {
            Step::Passed(inventory) => Some(inventory.layout),
            Step::Skipped { .. } => None,
        };
        // Nothing says which release installed device libraries are of.
        let is_known = |name: &str| name != DEVICE_LIBS || stack.installed_bitcode().is_none();
        let mut versions = resolution.versions.clone();
        versions.retain(|name, _| is_known(name));
        Ok(Self {
            schema: 1,
            rocsmith: env!("CARGO_PKG_VERSION"),
            revision: stack.data.revision.clone(),
            overlays: stack
                .data
                .overlays
                .iter()
                .map(|it| it.folder.display().to_string())
                .collect(),
            target: target.clone(),
            stack: StackUsed {
                name: resolution.stack.clone(),
                host: stack.host.name(),
                versions,
                sources: (GEMM_SOURCES.iter().filter(|name| plan.is_some() && is_known(name)))
                    .map(|&name| Ok((name.to_owned(), stack.source_of(name)?.version.clone())))
                    .collect::<Result<_>>()?,
                borrowed: stack.borrowed(),
                toolchain: stack.installed.map(|it| Toolchain {
                    prefix: it.prefix.display().to_string(),
                    sha256: it.identity.hex(),
                    device_libs: it.bitcode.as_ref().map(|it| it.display().to_string()),
                }),
                local_sources: (stack.local_sources.iter())
                    .map(|(name, path)| (name.clone(), path.display().to_string()))
                    .collect(),
                loader: stack.loader.to_string(),
                code_object_version: stack.code_object_version()?,
                strength: resolution.strength,
            },
            patches: if plan.is_some() { resolution.patches.clone() } else { Vec::new() },
            library: Contents {
                kernels: if plan.is_some() { Kernels::Native } else { Kernels::Distro },
                package: package.map(|package| package.name().to_owned()),
                from: made.donor.clone(),
                files: made.files.len(),
                bytes: made
                    .files
                    .iter()
                    .filter_map(|(_, entry)| Some(entry.digest()?.size()))
                    .sum(),
                sha256: made.files.digest().hex(),
                kernels_compiled_now: made.compiled_kernels,
                layout,
                loadable: layout.is_some_and(|layout| stack.require_loadable(layout).is_ok()),
            },
            host_library,
            tuning: TuningReport::new(target, plan, made.donor.as_deref(), made.left_out.clone()),
            verification,
            members,
            isolation: made.isolation,
            timings,
        })
    }

    /// The target.
    pub fn target(&self) -> &TargetId {
        &self.target
    }

    /// The most that is known of its kernels: `compiled`, `simulated` or `hardware`.
    pub fn evidence(&self) -> &'static str {
        match &self.verification {
            Verification { hardware: Step::Passed(_), .. } => "hardware",
            Verification { simulated: Step::Passed(_), .. } => "simulated",
            _ => "compiled",
        }
    }

    /// Whose tuning the library has, in words.
    pub fn tuning(&self) -> &str {
        &self.tuning.summary
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let versions =
            self.stack.versions.iter().map(|(name, version)| format!("{name} {version}"));
        let versions = versions.collect::<Vec<_>>().join(", ");
        writeln!(f, "  stack      {}: {versions}", self.stack.name)?;
        if !self.stack.borrowed.is_empty() {
            let loans = self.stack.borrowed.iter().map(|(name, it)| format!("{name} from {it}"));
            writeln!(f, "  borrowed   {}", Vec::from_iter(loans).join(", "))?;
        }
        if let Some(Toolchain { prefix, device_libs, .. }) = &self.stack.toolchain {
            writeln!(f, "  toolchain  {prefix}, which no lock pins")?;
            if let Some(folder) = device_libs {
                writeln!(f, "  bitcode    the device libraries that are installed in {folder}")?;
            }
        }
        for (name, path) in &self.stack.local_sources {
            writeln!(f, "  source     {name} from {path}, taken to be the stack's version")?;
        }
        for (name, version) in &self.stack.sources {
            if self.stack.versions.get(name) != Some(version) {
                writeln!(f, "  source     {name} {version}, in place of the stack's version")?;
            }
        }
        for patch in &self.patches {
            writeln!(f, "  patch      {}", patch.id)?;
        }
        let Contents { files, bytes, package, from, kernels_compiled_now, .. } = &self.library;
        write!(f, "  library    {files} files, {:.1} MB; ", *bytes as f64 / 1e6)?;
        match (package, from) {
            (Some(it), _) => writeln!(f, "AMD's kernels from {it}, not built from source")?,
            (_, Some(it)) => writeln!(f, "cut out of {it}, not built from source")?,
            _ => writeln!(f, "{kernels_compiled_now} kernels compiled in this run")?,
        }
        if let Some(layout) = self.library.layout {
            let warning =
                if self.library.loadable { "" } else { "; the stack's rocBLAS cannot load it" };
            writeln!(f, "  layout     {layout}, for rocBLAS {}{warning}", self.stack.loader)?;
        }
        write!(f, "{}", self.tuning)?;
        if let Some(isolation) = self.isolation {
            writeln!(f, "  sandbox    {isolation}")?;
        }
        write!(f, "{}", self.verification)?;
        if !self.members.is_empty() {
            let names = Vec::from_iter(self.members.keys().map(String::as_str)).join(", ");
            writeln!(f, "  members    passed: {names}")?;
        }
        if let Some(HostLibrary { package, has_device_code: false, lacks }) = &self.host_library {
            let name = lacks.join(", ");
            writeln!(f, "  warning    {package} has no device code for {name}: GEMM works, and")?;
            writeln!(f, "             rocBLAS's other routines need a librocblas built for it,")?;
            writeln!(f, "             as `--component rocblas` makes")?;
        }
        Ok(())
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let smoke = |run: &SmokeResult| {
            let SmokeResult { kernels_run, kernels, cases, .. } = run;
            let helpers = match run.helpers_run.len() {
                0 => String::new(),
                count => format!(" and {count} helper kernels"),
            };
            format!(
                "{kernels_run} of {kernels} kernels{helpers} agree with the CPU in {cases} cases"
            )
        };
        self.checks.line(f, "static", |it| {
            format!(
                "{} problem types, {} kernels, {} table rows",
                it.problem_types, it.kernels, it.rows
            )
        })?;
        if let Step::Passed(inventory) = &self.checks {
            for Defect { solutions, reason, .. } in &inventory.known_defects {
                writeln!(
                    f,
                    "  warning    {} solutions have a known defect: {reason}",
                    solutions.len()
                )?;
            }
            if let count @ 1.. = inventory.unchecked_files.len() {
                writeln!(
                    f,
                    "  warning    solutions in 8-bit floats or xf32, in {count} files, are not checked"
                )?;
            }
        }
        self.simulated.line(f, "simulated", smoke)?;
        if let Step::Passed(SmokeResult { half_hazards, .. }) = &self.simulated
            && !half_hazards.is_empty()
        {
            let hazard =
                "use half a register while a load fills the other, which gfx11 can get wrong";
            writeln!(f, "  warning    {} kernels {hazard}", half_hazards.len())?;
        }
        if let Step::Passed(run) = &self.simulated {
            for name in &run.unconfirmed_instructions {
                let why = "no code of AMD's has checked the simulator's lane layout for it";
                writeln!(f, "  warning    {name} is unconfirmed: {why}")?;
            }
        }
        let gpu = self.gpu.as_deref().unwrap_or_default();
        self.hardware.line(f, "hardware", |run| format!("{}, on {gpu}", smoke(run)))
    }
}

impl<T> Step<T> {
    fn line(
        &self,
        f: &mut fmt::Formatter<'_>,
        name: &str,
        describe: impl Fn(&T) -> String,
    ) -> fmt::Result {
        match self {
            Self::Passed(result) => writeln!(f, "  {name:<11}passed: {}", describe(result)),
            Self::Skipped { reason } => writeln!(f, "  {name:<11}skipped: {reason}"),
        }
    }
}
