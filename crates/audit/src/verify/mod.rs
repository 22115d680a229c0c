//! `verify`: every fault of an install, for each GPU that it should serve.

mod checker;
mod coverage;
mod gpu;
mod host_library;
mod junit;
pub(crate) mod kinds;
mod library;
mod reader;
mod release;
mod run;
mod tables;
mod text;
mod unchecked;

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_build::{HardwareResult, Verification};
use rocsmith_catalog::{Catalog, Stack, TargetId, Version, Waiver};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_kernel_check::Inventory;
use serde::Serialize;

pub(crate) use self::gpu::{Gpu, files_of};
pub use self::kinds::finding_ids;
pub(crate) use self::library::Library;
pub(crate) use self::release::Release;
pub use self::run::RunOptions;
use crate::Install;
use crate::install::Shelf;

/// What an install is held to.
#[derive(Clone)]
pub struct Options<'a> {
    /// The GPUs that it must serve. With none, each that it names.
    pub targets: Vec<TargetId>,
    /// The problem types that it must serve.
    pub problem_types: Vec<ProblemType>,
    /// The stack whose rocBLAS and runtime must load it. With none, those that are beside it.
    pub stack: Option<&'a Stack>,
    /// The version of the HIP runtime, in place of either.
    pub runtime: Option<Version>,
    /// Whether to allow a layout that they cannot load.
    pub any_layout: bool,
    /// The findings that are accepted.
    pub waivers: Vec<Waiver>,
    /// Whether to compute each [`Verification::sha256`], which reads every byte.
    pub digests: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            targets: Vec::new(),
            problem_types: ProblemType::all(),
            stack: None,
            runtime: None,
            any_layout: false,
            waivers: Vec::new(),
            digests: false,
        }
    }
}

/// A fault, with what follows from it.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Finding {
    #[serde(flatten)]
    pub found: rocsmith_kernel_check::Finding,
    pub target: String,
    pub library: String,
    pub consequence: &'static str,
    pub remedy: String,
    /// The reason of the waiver that accepts it.
    pub waived: Option<String>,
}

/// The result of `verify`. It is displayed as that prints it.
pub struct Audit {
    libraries: Vec<Library>,
    /// About what could not be checked at all. Each GPU has its own findings.
    unchecked: Vec<Finding>,
    device_libraries: Vec<String>,
    waivers: Vec<Waiver>,
    hardware_results: Vec<HardwareResult>,
}

impl Audit {
    /// Makes the static checks.
    pub fn new(catalog: &Catalog, install: &Install, options: &Options<'_>) -> Result<Self> {
        let gpus =
            Vec::from_iter(options.targets.iter().flat_map(|it| catalog.targets().members(it)));
        let empty = [Shelf { name: install.name.clone(), ..Shelf::default() }];
        let shelves = if install.shelves.is_empty() { &empty } else { &install.shelves[..] };
        let mut libraries = Vec::new();
        for (shelf, asked) in assign(shelves, &gpus) {
            libraries.push(Library::check(catalog, shelf, &asked, options)?);
        }
        if libraries.iter().all(|library| library.gpus.is_empty()) {
            let unknown = libraries.iter().flat_map(|library| &library.unknown_gpus);
            let reasons = unknown.map(|gpu| format!("{gpu}: the manifests have no such GPU"));
            return Err(reasons.fold(install.holds_no_library(), Error::reason));
        }
        let unchecked = unchecked::findings(install, &libraries, &options.waivers);
        let (device_libraries, waivers) = (install.device_libraries(), options.waivers.clone());
        Ok(Self { libraries, unchecked, device_libraries, waivers, hardware_results: Vec::new() })
    }

    fn gpus(&self) -> impl Iterator<Item = &Gpu> {
        self.libraries.iter().flat_map(|library| &library.gpus)
    }

    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.gpus().flat_map(|gpu| &gpu.findings).chain(&self.unchecked)
    }

    fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings().filter(|finding| finding.waived.is_none())
    }

    fn unused_waivers(&self) -> impl Iterator<Item = &Waiver> {
        self.waivers.iter().filter(|waiver| !self.findings().any(|it| it.is_accepted_by(waiver)))
    }

    /// The findings that are not waived, if there are any, as a short error.
    pub fn error(&self) -> Option<Error> {
        let (mut summary, mut seen) = (Inventory::default(), BTreeSet::new());
        let open = self.open_findings().map(|it| &it.found);
        let open = open.filter(|it| {
            ![kinds::FAILED_RUN, kinds::INCONCLUSIVE_RUN].contains(&it.id)
                && seen.insert((&it.file, &it.message))
        });
        summary.findings = open.cloned().collect();
        let Err(error) = summary.require_sound() else {
            return self.gpus().find_map(|gpu| {
                Some(gpu.run_error.clone()?.context(format!("a kernel for {} fails", gpu.target)))
            });
        };
        // `--types` has its hint already.
        let first = self.open_findings().find(|it| it.found.id != kinds::UNSERVED_PROBLEM);
        Some(first.into_iter().fold(error, |error, first| error.hint(&first.remedy)))
    }

    /// The JSON document.
    pub fn document(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Sound<'a> {
            target: &'a TargetId,
            verification: &'a Verification,
        }
        #[derive(Serialize)]
        struct Document<'a> {
            sound: bool,
            libraries: &'a [Library],
            device_libraries: &'a [String],
            findings: Vec<&'a Finding>,
            unused_waivers: Vec<&'a Waiver>,
            targets: Vec<Sound<'a>>,
            hardware_results: &'a [HardwareResult],
        }
        let sound = self.gpus().filter(|gpu| gpu.is_sound()).filter_map(|gpu| {
            Some(Sound { target: &gpu.target, verification: gpu.verification.as_ref()? })
        });
        Document {
            sound: self.open_findings().next().is_none(),
            libraries: &self.libraries,
            device_libraries: &self.device_libraries,
            findings: self.findings().collect(),
            unused_waivers: self.unused_waivers().collect(),
            targets: sound.collect(),
            hardware_results: &self.hardware_results,
        }
    }
}

/// Each GPU is for the folders that have files for it, or else for the first.
pub(crate) fn assign<'s>(
    shelves: &'s [Shelf],
    gpus: &[TargetId],
) -> Vec<(&'s Shelf, Vec<TargetId>)> {
    let has = |shelf: &Shelf, gpu: &TargetId| shelf.processors().contains(&*gpu.processor().name);
    let assigned = shelves.iter().enumerate().map(|(index, shelf)| {
        let is_its = |gpu: &&TargetId| {
            has(shelf, gpu) || index == 0 && !shelves.iter().any(|it| has(it, gpu))
        };
        (shelf, Vec::from_iter(gpus.iter().filter(is_its).cloned()))
    });
    assigned.filter(|(_, own)| gpus.is_empty() || !own.is_empty()).collect()
}

impl Finding {
    fn new(
        found: rocsmith_kernel_check::Finding,
        gpu: &Gpu,
        library: &str,
        waivers: &[Waiver],
    ) -> Self {
        Self::about(found, &gpu.target.to_string(), &gpu.build_command, library, waivers)
    }

    /// `target` and `build_command` are empty where the fault is not one GPU's.
    fn about(
        found: rocsmith_kernel_check::Finding,
        target: &str,
        build_command: &str,
        library: &str,
        waivers: &[Waiver],
    ) -> Self {
        let (consequence, remedy) = kinds::explain(found.id, build_command);
        let (target, library) = (target.to_owned(), library.to_owned());
        let this = Self { found, target, library, consequence, remedy, waived: None };
        let waiver = waivers.iter().find(|waiver| this.is_accepted_by(waiver));
        Self { waived: waiver.map(|it| it.reason.clone()), ..this }
    }

    fn is_accepted_by(&self, waiver: &Waiver) -> bool {
        waiver.accepts(self.found.id, &self.found.file, &self.target, &self.found.message)
    }
}

/// By the reason for which they are waived, and their ID.
fn by_kind(findings: &[Finding]) -> BTreeMap<(Option<&str>, &str), Vec<&Finding>> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for finding in findings {
        kinds.entry((finding.waived.as_deref(), finding.found.id)).or_default().push(finding);
    }
    kinds
}

/// An error's headline and reasons.
fn one_line(error: &Error) -> String {
    let reasons = error.reasons().iter().flat_map(|reason| reason.lines()).map(str::trim);
    Vec::from_iter([error.headline()].into_iter().chain(reasons)).join(": ")
}
