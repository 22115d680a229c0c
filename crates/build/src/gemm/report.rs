//! The details of a GEMM library's report: `report.json`, and its summary for the terminal.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_catalog::{Defect, SelectedPatch, Strength, TargetId, Version};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Engine, Isolation};
use rocsmith_formats::tensile::Layout;
use rocsmith_kernel_check::TENSILE_LIMITS;
use serde::Serialize;

use crate::evidence::{Evidence, Step, Verification, solutions_by_reason};
use crate::gemm::host_library::{
    HipblasLt, HostLibrary, distro_host_library, hipblaslt_preference,
};
use crate::gemm::library::LibraryBuild;
use crate::gemm::tuning::TuningReport;
use crate::locked::{DEVICE_LIBS, GEMM_SOURCES};
use crate::options::Kernels;
use crate::resolved::Resolved;
use crate::timings::Timings;

/// What a user must know of a distro's library whose solutions were given a limit on N.
const LIMIT_ON_N: &str = "Its solutions were given a limit on N, because this GPU cannot number \
    the workgroups of a larger call. rocBLAS fails a call that no solution accepts.";

/// What was built for one target, from what, and what is known of it.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct GemmReport {
    schema: u32,
    rocsmith: &'static str,
    revision: Option<String>,
    /// The folders of manifests and patches that were laid over rocsmith's own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    overlays: Vec<String>,
    target: TargetId,
    stack: StackUsed,
    patches: Vec<SelectedPatch>,
    library: Contents,
    host_library: Option<HostLibrary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hipblaslt: Option<HipblasLt>,
    tuning: TuningReport,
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
    toolchain: Option<InstalledToolchain>,
    /// The folder or tarball that each of these sources was read from, and no lock pins.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    local_sources: BTreeMap<String, String>,
    loader: String,
    code_object_version: u8,
    strength: Strength,
}

/// The installed compiler that took the stack's place.
#[derive(Debug, Clone, Serialize)]
struct InstalledToolchain {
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
    /// The known defects whose solutions were taken out of its tables.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    removed_defects: Vec<Defect>,
    /// Whether its solutions were given a limit on N, to keep them within the GPU's grid.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    limits_n: bool,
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

impl GemmReport {
    pub(crate) fn new(
        engine: &Engine,
        resolved: &Resolved<'_>,
        target: &TargetId,
        made: &LibraryBuild,
        verification: Verification,
        members: BTreeMap<String, Verification>,
        timings: Timings,
    ) -> Result<Self> {
        let resolution = &resolved.resolution;
        let plan = made.plan.as_ref();
        let is_stacks = plan.is_none() && made.prebuilt_from.is_none();
        let package = if is_stacks { Some(resolved.stack.rocblas_package()?) } else { None };
        let host_library = match made.prebuilt_from {
            Some(_) => None,
            None => distro_host_library(resolved, target),
        };
        let layout = match &verification.checks {
            Step::Passed(inventory) => Some(inventory.layout),
            Step::Skipped { .. } | Step::Failed { .. } => None,
        };
        // Nothing says which release installed device libraries are of.
        let is_known =
            |name: &str| name != DEVICE_LIBS || resolved.toolchain().installed_bitcode().is_none();
        let mut versions = resolution.versions.clone();
        versions.retain(|name, _| is_known(name));
        Ok(Self {
            schema: 1,
            rocsmith: env!("CARGO_PKG_VERSION"),
            revision: resolved.data.revision.clone(),
            overlays: resolved
                .data
                .overlays
                .iter()
                .map(|overlay| overlay.folder.display().to_string())
                .collect(),
            target: target.clone(),
            stack: StackUsed {
                name: resolution.stack.clone(),
                host: resolved.stack.host.name(),
                versions,
                sources: (GEMM_SOURCES.iter().filter(|name| plan.is_some() && is_known(name)))
                    .map(|&name| Ok((name.to_owned(), resolved.source_of(name)?.version.clone())))
                    .collect::<Result<_>>()?,
                borrowed: resolved.borrowed(),
                toolchain: resolved.installed.map(|compiler| InstalledToolchain {
                    prefix: compiler.prefix.display().to_string(),
                    sha256: compiler.identity.hex(),
                    device_libs: compiler
                        .bitcode
                        .as_ref()
                        .map(|folder| folder.display().to_string()),
                }),
                local_sources: (resolved.local_sources.iter())
                    .map(|(name, path)| (name.clone(), path.display().to_string()))
                    .collect(),
                loader: resolved.rocblas.loader.to_string(),
                code_object_version: resolved.code_object_version()?,
                strength: resolution.strength,
            },
            patches: if plan.is_some() { resolution.patches.clone() } else { Vec::new() },
            library: Contents {
                kernels: if plan.is_some() { Kernels::Native } else { Kernels::Distro },
                package: package.map(|package| package.name().to_owned()),
                from: made.prebuilt_from.clone(),
                removed_defects: made.removed_defects.clone(),
                limits_n: made.limits_n,
                files: made.files.len(),
                bytes: made
                    .files
                    .iter()
                    .filter_map(|(_, entry)| Some(entry.digest()?.size()))
                    .sum(),
                sha256: made.files.digest().hex(),
                kernels_compiled_now: made.compiled_kernels,
                layout,
                loadable: layout
                    .is_some_and(|layout| resolved.rocblas.require_loadable(layout).is_ok()),
            },
            host_library,
            hipblaslt: hipblaslt_preference(target),
            tuning: TuningReport::new(engine, resolved, target, made)?,
            verification,
            members,
            isolation: made.isolation,
            timings,
        })
    }

    pub(crate) fn evidence(&self) -> Evidence {
        self.verification.evidence()
    }

    /// Whose tuning the library has, in words.
    pub(crate) fn tuning(&self) -> &str {
        &self.tuning.summary
    }

    /// What was taken out of a distro's tables, in a few sentences, if anything was.
    fn removals(&self) -> Option<String> {
        let count: usize = solutions_by_reason(&self.library.removed_defects).values().sum();
        (count > 0).then(|| {
            format!(
                "Solutions with known defects were removed from the tables, {count} in all. \
                 rocBLAS takes the next best solution for their sizes."
            )
        })
    }

    /// All that a package's description must warn of.
    pub(crate) fn package_caveats(&self) -> Vec<String> {
        let mut caveats = Vec::from_iter(self.removals());
        if let Step::Passed(inventory) = &self.verification.checks
            && inventory.has_tensile_kernels
        {
            caveats.push(format!("{TENSILE_LIMITS}."));
        }
        caveats.extend(self.caveats());
        caveats
    }

    /// The calls that fail, or do not reach the library, each in a few sentences.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::from_iter(self.library.limits_n.then(|| LIMIT_ON_N.to_owned()));
        caveats.extend(self.host_library.as_ref().and_then(HostLibrary::caveat));
        caveats.extend(self.hipblaslt.as_ref().map(HipblasLt::caveat));
        caveats
    }
}

impl fmt::Display for GemmReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let versions =
            self.stack.versions.iter().map(|(name, version)| format!("{name} {version}"));
        let versions = versions.collect::<Vec<_>>().join(", ");
        writeln!(f, "  stack      {}: {versions}", self.stack.name)?;
        if !self.stack.borrowed.is_empty() {
            let borrowed =
                self.stack.borrowed.iter().map(|(name, stack)| format!("{name} from {stack}"));
            writeln!(f, "  borrowed   {}", Vec::from_iter(borrowed).join(", "))?;
        }
        if let Some(InstalledToolchain { prefix, device_libs, .. }) = &self.stack.toolchain {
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
            (Some(package), _) => {
                writeln!(f, "AMD's kernels from {package}, not built from source")?
            }
            (_, Some(install)) => writeln!(f, "cut out of {install}, not built from source")?,
            _ => writeln!(f, "{kernels_compiled_now} kernels compiled in this run")?,
        }
        for (reason, count) in solutions_by_reason(&self.library.removed_defects) {
            writeln!(f, "  removed    {count} solutions with a known defect: {reason}")?;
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
        for caveat in self.caveats() {
            writeln!(f, "  warning    {caveat}")?;
        }
        Ok(())
    }
}
