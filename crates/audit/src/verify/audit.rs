//! Checks each library of an install, and gathers the findings.

use std::collections::BTreeSet;

use rocsmith_build::{HardwareResult, Verification};
use rocsmith_catalog::{Catalog, TargetId, Waiver};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_kernel_check::Inventory;
use serde::Serialize;

use super::finding::Finding;
use super::gpu::Gpu;
use super::hipblaslt::HipblasltLibrary;
use super::kinds;
use super::library::Library;
use super::options::Options;
use super::other_libraries::other_findings;
use crate::install::{Install, LibraryFolder, OtherLibrary};

/// The result of `verify`.
pub struct Audit {
    /// One for each library folder that was checked.
    pub libraries: Vec<Library>,
    /// The same for hipBLASLt.
    pub hipblaslt: Vec<HipblasltLibrary>,
    /// The shared libraries with kernels of their own, apart from rocBLAS.
    pub other_libraries: Vec<OtherLibrary>,
    /// About those.
    pub other_findings: Vec<Finding>,
    /// About what could not be checked at all. Each GPU has its own findings.
    pub unchecked: Vec<Finding>,
    /// The folders with the device libraries' bitcode.
    pub device_libraries: Vec<String>,
    pub(super) waivers: Vec<Waiver>,
    pub(super) hardware_results: Vec<HardwareResult>,
}

impl Audit {
    /// Makes the static checks.
    pub fn new(catalog: &Catalog, install: &Install, options: &Options<'_>) -> Result<Self> {
        let gpus = Vec::from_iter(
            options.targets.iter().flat_map(|target| catalog.targets().members(target)),
        );
        let empty = [LibraryFolder { name: install.name.clone(), ..LibraryFolder::default() }];
        let library_folders =
            if install.library_folders.is_empty() { &empty } else { &install.library_folders[..] };
        let other_libraries = install.other_libraries();
        let hipblaslt = Vec::from_iter(
            install
                .hipblaslt_folders
                .iter()
                .map(|folder| HipblasltLibrary::check(catalog, folder, &gpus, options)),
        );
        let has_others = !other_libraries.is_empty() || !hipblaslt.is_empty();
        let checks_rocblas = !has_others || install.has_rocblas();
        let mut libraries = Vec::new();
        if checks_rocblas {
            for (folder, asked) in assign(library_folders, &gpus) {
                libraries.push(Library::check(catalog, folder, &asked, options)?);
            }
        }
        if checks_rocblas && libraries.iter().all(|library| library.gpus.is_empty()) {
            let unknown = libraries.iter().flat_map(|library| &library.unknown_gpus);
            let mut error = install.holds_no_library();
            for gpu in unknown {
                error = error.reason(format!("{gpu}: the manifests have no such GPU"));
            }
            return Err(error);
        }
        Ok(Self {
            unchecked: unchecked_findings(install, &libraries, &options.waivers),
            libraries,
            hipblaslt,
            other_findings: other_findings(catalog, &other_libraries, &gpus, &options.waivers),
            other_libraries,
            device_libraries: install.device_libraries(),
            waivers: options.waivers.clone(),
            hardware_results: Vec::new(),
        })
    }

    pub(super) fn gpus(&self) -> impl Iterator<Item = &Gpu> {
        let hipblaslts = self.hipblaslt.iter().flat_map(|library| &library.gpus);
        self.libraries.iter().flat_map(|library| &library.gpus).chain(hipblaslts)
    }

    pub(super) fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.gpus().flat_map(|gpu| &gpu.findings).chain(&self.other_findings).chain(&self.unchecked)
    }

    pub(super) fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings().filter(|finding| finding.waived.is_none())
    }

    /// The waivers that accept no finding.
    pub fn unused_waivers(&self) -> impl Iterator<Item = &Waiver> {
        self.waivers
            .iter()
            .filter(|waiver| !self.findings().any(|finding| finding.is_accepted_by(waiver)))
    }

    /// The findings that are not waived, if there are any, as a short error. It is an error too if
    /// there is nothing that could be checked.
    pub fn error(&self) -> Option<Error> {
        if self.gpus().next().is_none() && self.other_libraries.is_empty() {
            let skipped = self.hipblaslt.iter().flat_map(|library| &library.skipped);
            return Some(skipped.fold(Error::failed("nothing was checked"), Error::reason));
        }
        let mut summary = Inventory::default();
        let mut seen = BTreeSet::new();
        for Finding { found, .. } in self.open_findings() {
            let is_from_run = [kinds::FAILED_RUN, kinds::INCONCLUSIVE_RUN].contains(&found.id);
            if !is_from_run && seen.insert((&found.file, &found.message)) {
                summary.findings.push(found.clone());
            }
        }
        let Err(error) = summary.require_sound() else {
            return self.gpus().find_map(|gpu| {
                Some(gpu.run_error.clone()?.context(format!("a kernel for {} fails", gpu.target)))
            });
        };
        // `--types` has its hint already.
        match self.open_findings().find(|finding| finding.found.id != kinds::UNSERVED_PROBLEM) {
            Some(first) => Some(error.hint(first.remedy.as_str())),
            None => Some(error),
        }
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
            hipblaslt: &'a [HipblasltLibrary],
            other_libraries: &'a [OtherLibrary],
            device_libraries: &'a [String],
            findings: Vec<&'a Finding>,
            unused_waivers: Vec<&'a Waiver>,
            targets: Vec<Sound<'a>>,
            hardware_results: &'a [HardwareResult],
        }
        let gpus = self.libraries.iter().flat_map(|library| &library.gpus);
        let sound = gpus.filter(|gpu| gpu.is_sound()).filter_map(|gpu| {
            Some(Sound { target: &gpu.target, verification: gpu.verification.as_ref()? })
        });
        Document {
            sound: self.open_findings().next().is_none(),
            libraries: &self.libraries,
            hipblaslt: &self.hipblaslt,
            other_libraries: &self.other_libraries,
            device_libraries: &self.device_libraries,
            findings: self.findings().collect(),
            unused_waivers: self.unused_waivers().collect(),
            targets: sound.collect(),
            hardware_results: &self.hardware_results,
        }
    }
}

/// Gives each GPU to the folders that have files for it. A GPU that none has goes to the first
/// folder, which then reports it as not served.
pub(crate) fn assign<'s>(
    library_folders: &'s [LibraryFolder],
    gpus: &[TargetId],
) -> Vec<(&'s LibraryFolder, Vec<TargetId>)> {
    let has = |folder: &LibraryFolder, gpu: &TargetId| {
        folder.processors().contains(&*gpu.processor().name)
    };
    let mut assigned = Vec::new();
    for (index, folder) in library_folders.iter().enumerate() {
        let belongs = |gpu: &&TargetId| {
            has(folder, gpu) || index == 0 && !library_folders.iter().any(|other| has(other, gpu))
        };
        let own = Vec::from_iter(gpus.iter().filter(belongs).cloned());
        if gpus.is_empty() || !own.is_empty() {
            assigned.push((folder, own));
        }
    }
    assigned
}

/// Findings that belong to no one GPU: one for each folder that could not be searched, and for each
/// GPU that the manifests lack.
fn unchecked_findings(
    install: &Install,
    libraries: &[Library],
    waivers: &[Waiver],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (folder, reason) in &install.unread_folders {
        let message = format!("the folder cannot be searched: {reason}");
        let found = rocsmith_kernel_check::Finding::new(kinds::UNREADABLE_FOLDER, folder, message);
        findings.push(Finding::new(found, "", "", &install.name, waivers));
    }
    for library in libraries {
        for gpu in &library.unknown_gpus {
            let message = format!("it is for {gpu} too, and the manifests have no such GPU");
            let found =
                rocsmith_kernel_check::Finding::new(kinds::UNKNOWN_GPU, &library.path, message);
            findings.push(Finding::new(found, gpu, "", &library.path, waivers));
        }
    }
    findings
}
