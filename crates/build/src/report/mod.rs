//! `report.json`.

mod text;
mod timings;
mod tuning;

use std::collections::BTreeMap;

use rocsmith_catalog::{Defect, SelectedPatch, Strength, TargetId, Version};
use rocsmith_diagnostic::Result;
use rocsmith_engine::Isolation;
use rocsmith_formats::tensile::Layout;
use serde::Serialize;

pub(crate) use self::timings::Timings;
use self::tuning::TuningReport;
use crate::device_libs::DEVICE_LIBS;
use crate::host_library::{HipblasLt, HostLibrary};
use crate::library::Made;
use crate::stack::GEMM_SOURCES;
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
    /// The known defects whose solutions were taken out of its tables.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    removed_defects: Vec<Defect>,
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
        let host_library = stack.host_library(target).filter(|_| made.donor.is_none());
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
                removed_defects: made.removed_defects.clone(),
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
            hipblaslt: stack.hipblaslt(target),
            tuning: TuningReport::new(stack, target, made)?,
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

    /// The calls that fail, or do not reach the library, each in a few sentences.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::from_iter(self.host_library.as_ref().and_then(HostLibrary::caveat));
        caveats.extend(self.hipblaslt.as_ref().map(HipblasLt::caveat));
        caveats
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }
}
