//! The GEMM builder: makes rocBLAS's library of kernels and size tables for a target, verifies it,
//! and reports on it.

pub(crate) mod distro;
pub(crate) mod gaps;
pub(crate) mod host_library;
pub(crate) mod layout;
pub(crate) mod library;
pub(crate) mod logic_files;
mod report;
pub(crate) mod shipped;
pub(crate) mod survey;
mod tuning;

use std::collections::BTreeMap;
use std::sync::Arc;

use rocsmith_catalog::{TargetId, Version};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_kernel_check::Selection;

use crate::evidence::Step;
use crate::folder::LIBRARY;
use crate::gemm::library::{LibraryBuild, make_library};
use crate::gemm::report::library_details;
use crate::hardware::gpus_of;
use crate::locked::{GEMM, ROCBLAS, TOOLCHAIN};
use crate::options::{BuildOptions, Kernels, LibraryOptions, VerifyOptions};
use crate::product::Product;
use crate::report::library::LibraryDetails;
use crate::report::{Details, Report};
use crate::resolved::Resolved;
use crate::source::Sources;
use crate::timings::Timings;
use crate::verify::{verify_members, verify_timed};

/// Builds and verifies the GEMM library for `target`.
pub(crate) fn build_gemm(
    engine: &Arc<Engine>,
    resolved: &Resolved<'_>,
    target: &TargetId,
    options: &BuildOptions,
) -> Result<Product> {
    let BuildOptions { library, verify, .. } = options;
    let mut timings = Timings::default();
    let made = make_library(engine, resolved, target, library, &mut timings)?;
    let types = &library.problem_types;
    let verify = VerifyOptions {
        selection: verify.selection.or_sample_if(made.is_fully_simulated),
        any_layout: verify.any_layout || library.layout.any,
        ..*verify
    };
    let gpus = gpus_of(engine, resolved, target);
    let verification =
        verify_timed(engine, resolved, &gpus[0], &made.files, types, verify, &mut timings)?;
    // AMD's code objects hold kernels that no solution names. Ours must not, as none would run.
    if let (Step::Passed(held), Step::Passed(run)) = (&verification.checks, &verification.simulated)
        && (library.kernels, verify.selection) == (Kernels::Native, Selection::All)
        && let gemms = held.kernels - held.helper_kernels
        && let ran = run.kernels_run
        && gemms != ran
    {
        return Err(Error::failed(format!(
            "the library for {target} has kernels that no solution names"
        ))
        .reason(format!("its code objects hold {gemms}, and {ran} could be run")));
    }

    let mut members = BTreeMap::new();
    if target.processor().is_generic() {
        members = timings.of("members", || {
            verify_members(engine, resolved, &gpus[1..], &made.files, types, verify)
        })?;
        members.insert(gpus[0].to_string(), verification.clone());
    }

    let details = library_details(engine, resolved, target, &made, verification, members, timings)?;
    gemm_product(engine, resolved, target, library, made, details)
}

fn gemm_product(
    engine: &Engine,
    resolved: &Resolved<'_>,
    target: &TargetId,
    options: &LibraryOptions,
    made: LibraryBuild,
    details: LibraryDetails,
) -> Result<Product> {
    let mut files = Tree::new();
    let prebuilt = options.kernels == Kernels::Distro;
    files.merge(LIBRARY, &made.files)?;
    let applied = if prebuilt { &[][..] } else { &resolved.resolution.patches };
    let patches = applied.iter().map(|patch| patch.id.clone());
    Ok(Product {
        component: GEMM.to_owned(),
        version: resolved
            .resolution
            .versions
            .get(ROCBLAS)
            .cloned()
            .unwrap_or(Version::new(0, 0, 0)),
        description: details.tuning.summary.clone(),
        caveats: details.package_caveats(),
        target: Some(target.clone()),
        files,
        depends: Vec::new(),
        prebuilt,
        headers_only: false,
        report: Report::new(Some(target), made.isolation, Details::Library(Box::new(details))),
        patches: Sources::new(engine, resolved).patch_digests(patches, &made.parts)?,
        parts: made.parts,
        tools: if prebuilt { Vec::new() } else { resolved.toolchain().tools(TOOLCHAIN)? },
        receipts: made.receipts,
    })
}
