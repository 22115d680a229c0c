//! The builder of hipBLASLt's folder of kernels: makes it for a target, verifies it, and reports on it.

mod library;

use std::sync::Arc;

use rocsmith_catalog::{Catalog, Request, TargetId, Version};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_hipblaslt::{EXTENSIONS_FILE, Library, can_plan};
use rocsmith_kernel_check::{Files, Stored};

pub(crate) use self::library::make_library;
use crate::evidence::{Step, Verification};
use crate::folder::HIPBLASLT_LIBRARY;
use crate::gemm::shipped::shipped_path;
use crate::locked::{DEVICE_LIBS, GEMM, HIPBLASLT, TOOLCHAIN};
use crate::options::{
    BuildOptions, Kernels, LayoutOptions, LibraryOptions, Run, Tables, VerifyOptions,
};
use crate::product::Product;
use crate::release::can_build;
use crate::report::files::FileTotals;
use crate::report::hipblaslt::HipblasltDetails;
use crate::report::{Details, Report};
use crate::resolved::Resolved;
use crate::source::Sources;
use crate::timings::Timings;
use crate::verify::stack_disassembler;

/// The release of ROCm whose hipBLASLt has been traced.
const TRACED_RELEASE: [u64; 2] = [7, 2];

/// `request` on a stack that has hipBLASLt. Only kernels are built, so the set is that of the GEMM
/// library.
pub fn hipblaslt_request(catalog: &Catalog, request: &Request) -> Result<Request> {
    let first = catalog.stacks().iter().find(|stack| stack.components.contains_key(HIPBLASLT));
    let stack = match first {
        Some(first) if request.stack.is_none() => first,
        _ => catalog.stack(request.stack.as_deref())?,
    };
    let Some(supply) = stack.components.get(HIPBLASLT) else {
        let error = Error::failed(format!("{} has no hipBLASLt", stack.name));
        return Err(first
            .iter()
            .fold(error, |error, first| error.hint(format!("pass `--stack {}`", first.name))));
    };
    let version = &supply.version;
    if [version.major, version.minor] != TRACED_RELEASE {
        return Err(Error::failed(format!(
            "cannot make kernels for the hipBLASLt of ROCm {version}"
        ))
        .reason("only the tables and arguments of hipBLASLt 1.2, in ROCm 7.2, are known"));
    }
    Ok(Request { component: Some(GEMM.into()), stack: Some(stack.name.clone()), ..request.clone() })
}

/// That of the stack's hipBLASLt, by its release of ROCm.
pub(crate) fn version(resolved: &Resolved<'_>) -> Version {
    let supply = resolved.manifest().components.get(HIPBLASLT);
    supply.map_or(Version::new(0, 0, 0), |supply| supply.version.clone())
}

/// Whether the templates can give `target` a library.
pub(crate) fn can_compile(resolved: &Resolved<'_>, target: &TargetId) -> bool {
    let gpu = target.processor();
    can_plan(gpu) && can_build(gpu) && shipped_path(resolved.data, resolved.catalog, gpu).is_some()
}

/// Refuses what cannot be made, before anything is downloaded.
pub(crate) fn check_options(
    resolved: &Resolved<'_>,
    target: &TargetId,
    options: &LibraryOptions,
) -> Result<()> {
    resolved.require_unpatched_compiler()?;
    if options.layout != LayoutOptions::default() || options.tables != Tables::Best {
        return Err(Error::bad_input(
            "the layout and tuning of hipBLASLt's kernels cannot be chosen",
        )
        .hint(
            "drop `--library-format`, `--loading`, `--compress`, `--any-layout` and `--tuning`",
        ));
    }
    if options.kernels == Kernels::Distro && options.logic.is_some() {
        return Err(Error::bad_input("`--logic` has no effect on `--kernels distro`"));
    }
    if options.kernels == Kernels::Distro && !target.processor().is_generic()
        || can_compile(resolved, target)
    {
        return Ok(());
    }
    let others = resolved.catalog.targets().all().filter(|other| can_compile(resolved, other));
    Err(Error::failed(format!("rocsmith cannot make hipBLASLt's kernels for {target}"))
        .reason("they are for one GPU of RDNA 3, RDNA 4 or CDNA")
        .hint(format!(
            "it can for {}",
            Vec::from_iter(others.map(|other| other.to_string())).join(", ")
        )))
}

/// Builds and verifies the folder for `target`.
pub(crate) fn build_hipblaslt(
    engine: &Arc<Engine>,
    resolved: &Resolved<'_>,
    target: &TargetId,
    options: &BuildOptions,
) -> Result<Product> {
    let prebuilt = options.library.kernels == Kernels::Distro;
    let mut timings = Timings::default();
    let made = make_library(engine, resolved, target, &options.library, &mut timings)?;
    let selection = options.verify.selection.or_sample_if(prebuilt);
    // A few of AMD's kernels read past the end of B, so those run only on request.
    let run = match options.verify.run {
        Run::Available if prebuilt => Run::None,
        run => run,
    };
    let how = VerifyOptions { run, selection, ..options.verify };
    let verification = verify(engine, resolved, target, &made.files, how, &mut timings)?;

    let mut files = Tree::new();
    files.merge(HIPBLASLT_LIBRARY, &made.files)?;
    let types = options.library.problem_types.iter().filter(|_| !prebuilt);
    let details = HipblasltDetails {
        component: HIPBLASLT,
        version: version(resolved),
        stack: resolved.manifest().name.clone(),
        versions: resolved.resolution.versions.clone(),
        kernels: options.library.kernels,
        cut_from: made.cut_from,
        logged_solutions: made.logged_solutions,
        instances: types.map(ToString::to_string).collect(),
        kernels_compiled_now: made.compiled_kernels,
        tuning: made.tuning,
        unserved: made.unserved,
        totals: FileTotals::of(&files),
        evidence: verification.evidence(),
        verification,
        timings,
        paths: files.iter().map(|(path, _)| path.to_owned()).collect(),
    };
    let patches = if prebuilt { Vec::new() } else { resolved.patches_of(DEVICE_LIBS) };
    Ok(Product {
        component: HIPBLASLT.to_owned(),
        version: details.version.clone(),
        description: details.tuning.clone(),
        caveats: Vec::from_iter(details.caveat()),
        target: Some(target.clone()),
        files,
        depends: Vec::new(),
        prebuilt,
        headers_only: false,
        report: Report::new(Some(target), made.isolation, Details::Hipblaslt(Box::new(details))),
        patches: Sources::new(engine, resolved).patch_digests(patches, &made.parts)?,
        parts: made.parts,
        tools: if prebuilt { Vec::new() } else { resolved.toolchain().tools(TOOLCHAIN)? },
        receipts: made.receipts,
    })
}

fn verify(
    engine: &Arc<Engine>,
    resolved: &Resolved<'_>,
    target: &TargetId,
    files: &Tree,
    how: VerifyOptions,
    timings: &mut Timings,
) -> Result<Verification> {
    let stored = Stored { engine, files };
    let library =
        Library::new(target, &stored, stored.has(EXTENSIONS_FILE).then_some(&stored as _));
    let inventory = timings.of("static", || Ok(library.check(resolved.code_object_version()?)))?;
    inventory.require_sound()?;
    let mut verification = Verification::checked(inventory, files.digest().hex());
    verification.hardware = Step::Skipped { reason: "they run only on the simulator".into() };
    if how.run == Run::None {
        return Ok(verification);
    }
    let disassembler = Arc::new(stack_disassembler(engine, resolved)?) as _;
    engine.progress().message(format!("simulating hipBLASLt's kernels for {target}"));
    let outcome =
        timings.of("simulated", || library.smoke_test(&disassembler, how.selection, how.seed))?;
    if let Some(failure) = outcome.failures.first() {
        let count = outcome.failures.len();
        let kernel = failure.kernel.as_deref().unwrap_or(&failure.file);
        let headline =
            format!("{count} of hipBLASLt's kernels for {target} fail, the first being {kernel}");
        return Err(failure.error.clone().context(headline));
    }
    verification.simulated = Step::Passed(outcome.result);
    Ok(verification)
}
