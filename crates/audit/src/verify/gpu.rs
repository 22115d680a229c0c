//! What was found for one GPU in one library folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rayon::prelude::*;
use rocsmith_build::{Verification, calls_needing_device_code, may_open, prefers_hipblaslt};
use rocsmith_catalog::{Catalog, TargetId, Waiver};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Entry, Tree};
use serde::Serialize;

use super::checker::{Checked, Checker};
use super::coverage::Coverage;
use super::finding::Finding;
use super::options::Options;
use super::release::Release;
use crate::install::{LibraryFolder, map};

/// One GPU's part of a library folder.
#[derive(Serialize)]
pub struct Gpu {
    /// The GPU.
    pub target: TargetId,
    /// The problem types that it is served.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// What rocBLAS takes it for.
    pub(crate) taken_for: String,
    /// Its faults, waived or not.
    #[serde(skip)]
    pub findings: Vec<Finding>,
    /// If its static checks leave no open finding, and it has a library.
    #[serde(skip)]
    pub verification: Option<Verification>,
    #[serde(skip)]
    pub(crate) run_error: Option<Error>,
    #[serde(skip)]
    pub(crate) files: BTreeMap<String, PathBuf>,
    #[serde(skip)]
    pub(crate) build_command: String,
    /// Whether the `librocblas` beside its library is built to send GEMM to hipBLASLt.
    #[serde(skip)]
    pub(crate) has_hipblaslt: bool,
    /// Whether that `librocblas` sends GEMM to hipBLASLt on this GPU while
    /// `ROCBLAS_USE_HIPBLASLT` is unset.
    pub uses_hipblaslt: bool,
    /// The calls that fail if that `librocblas` has no device code for it.
    #[serde(skip)]
    pub(crate) failing_calls: Vec<&'static str>,
    /// Whether the folder is hipBLASLt's. Only the target and the results then have a meaning.
    #[serde(skip)]
    is_in_hipblaslt: bool,
}

impl Gpu {
    pub(super) fn new(
        checker: &Checker<'_>,
        target: TargetId,
        checked: Checked,
        options: &Options<'_>,
    ) -> Result<Self> {
        let Checker { catalog, folder, release, .. } = *checker;
        let has_hipblaslt = checker.host.is_some_and(|host| host.has_hipblaslt);
        let mut gpu = Self {
            coverage: checked.coverage,
            taken_for: release.taken_for(&target.processor().name).to_owned(),
            findings: Vec::new(),
            verification: None,
            run_error: None,
            files: files_of(catalog, folder, release, &target),
            build_command: release.build_command(&target.to_string()),
            has_hipblaslt,
            uses_hipblaslt: has_hipblaslt && prefers_hipblaslt(&target.processor().name, None),
            failing_calls: calls_needing_device_code(release.loader, &target.processor().name),
            is_in_hipblaslt: false,
            target,
        };
        gpu.add_findings(checked.findings, &folder.name, &options.waivers);
        if gpu.is_sound()
            && let Some(inventory) = checked.inventory
        {
            let sha256 = if options.digests { digest(&gpu.files)? } else { String::new() };
            gpu.verification = Some(Verification::checked(inventory, sha256));
        }
        Ok(gpu)
    }

    /// One in a folder of hipBLASLt, with no findings yet.
    pub(super) fn of_hipblaslt(target: TargetId) -> Self {
        Self {
            coverage: Coverage::default(),
            taken_for: target.processor().name.clone(),
            findings: Vec::new(),
            verification: None,
            run_error: None,
            files: BTreeMap::new(),
            build_command: String::new(),
            has_hipblaslt: false,
            uses_hipblaslt: false,
            failing_calls: Vec::new(),
            is_in_hipblaslt: true,
            target,
        }
    }

    /// Adds each of `all` once, as many solutions name one kernel.
    pub(super) fn add_findings(
        &mut self,
        all: Vec<rocsmith_kernel_check::Finding>,
        library: &str,
        waivers: &[Waiver],
    ) {
        let mut seen = BTreeSet::new();
        for found in all {
            if seen.insert((found.file.clone(), found.message.clone())) {
                self.findings.push(self.finding(found, library, waivers));
            }
        }
    }

    /// A finding about this GPU's files in the folder `library`.
    pub(super) fn finding(
        &self,
        found: rocsmith_kernel_check::Finding,
        library: &str,
        waivers: &[Waiver],
    ) -> Finding {
        let finding =
            Finding::new(found, &self.target.to_string(), &self.build_command, library, waivers);
        if self.is_in_hipblaslt { finding.for_hipblaslt() } else { finding }
    }

    /// The findings that are not waived.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.waived.is_none())
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.open_findings().next().is_none()
    }
}

/// The files of `folder` that rocBLAS may open on `target`.
pub(crate) fn files_of(
    catalog: &Catalog,
    folder: &LibraryFolder,
    release: &Release<'_>,
    target: &TargetId,
) -> BTreeMap<String, PathBuf> {
    let taken_for = release.taken_for(&target.processor().name);
    let mut files = folder.files_for(taken_for).0.clone();
    files.retain(|name, _| may_open(catalog, target, taken_for, name));
    files
}

fn digest(files: &BTreeMap<String, PathBuf>) -> Result<String> {
    let digests = files.par_iter().map(|(name, path)| Ok((name, Digest::of(&map(path)?))));
    let mut tree = Tree::new();
    for (name, digest) in digests.collect::<Result<Vec<_>>>()? {
        tree.insert(name, Entry::file(digest))?;
    }
    Ok(tree.digest().hex())
}
