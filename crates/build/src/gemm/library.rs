//! Makes a target's library folder: from the logic files, or from the distro's package.

use rocsmith_catalog::{Defect, TargetId};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Digest, Engine, Isolation, Receipt, Tree};
use rocsmith_gemm::{Built, Compiler, LibraryPlan};

use crate::device_libs::{device_bitcode, device_libs_part};
use crate::gemm::distro::{Mended, distro_library, mend, prebuilt_library};
use crate::gemm::layout::{arrange, name_for_each_gpu};
use crate::gemm::logic_files::{amds_logic, users_logic};
use crate::locked::{HIP, ROCBLAS, TOOLCHAIN};
use crate::options::{Kernels, LayoutOptions, LibraryOptions};
use crate::part::Part;
use crate::report::tuning::LeftOut;
use crate::resolved::{Resolved, check_library_options};
use crate::source::Sources;
use crate::timings::Timings;

/// A library folder, and how it came about.
pub(crate) struct LibraryBuild {
    pub files: Tree,
    pub prebuilt_from: Option<String>,
    /// The known defects whose solutions were taken out of a distro's library.
    pub removed_defects: Vec<Defect>,
    /// Its files as they were before that, if any was.
    pub with_defects: Option<Tree>,
    /// Whether a distro's solutions were given a limit on N, to keep them within the GPU's grid.
    pub limits_n: bool,
    /// Whether the manifest records that all of its kernels have run.
    pub is_fully_simulated: bool,
    pub plan: Option<LibraryPlan>,
    pub left_out: Vec<LeftOut>,
    pub compiled_kernels: usize,
    pub isolation: Option<Isolation>,
    pub parts: Vec<Part>,
    pub receipts: Vec<Receipt>,
}

pub(crate) fn make_library(
    engine: &Engine,
    resolved: &Resolved<'_>,
    target: &TargetId,
    options: &LibraryOptions,
    timings: &mut Timings,
) -> Result<LibraryBuild> {
    if options.kernels == Kernels::Distro {
        let (files, parts) = timings.of("library", || match &options.from {
            Some(prebuilt_from) => {
                Ok((prebuilt_library(engine, target, prebuilt_from)?, Vec::new()))
            }
            None => {
                distro_library(engine, resolved, target).map(|(files, part)| (files, vec![part]))
            }
        })?;
        let is_fully_simulated = resolved.rocblas.is_fully_simulated(target, &files)?;
        let Mended { files: mended, removed_defects, limits_n } =
            timings.of("defects", || mend(engine.store(), resolved, target, &files))?;
        return Ok(LibraryBuild {
            limits_n,
            files: mended,
            with_defects: (!removed_defects.is_empty()).then_some(files),
            removed_defects,
            is_fully_simulated,
            prebuilt_from: options.from.as_ref().map(|prebuilt_from| prebuilt_from.name.clone()),
            plan: None,
            left_out: Vec::new(),
            compiled_kernels: 0,
            isolation: None,
            parts,
            receipts: Vec::new(),
        });
    }
    // A bad patch or logic file is found before anything slow starts.
    let own = users_logic(engine, options)?;
    let (device_libs, found) = timings.of("sources", || {
        Ok((device_libs_part(engine, resolved)?, amds_logic(engine, resolved, target.processor())?))
    })?;
    let tuning = Sources::new(engine, resolved).source_part(
        ROCBLAS,
        found.licences.clone(),
        &found.files,
    )?;
    let parts = vec![tuning, device_libs, Part::rocsmith(engine.store())?];
    let (plan, left_out) = timings.of("logic", || {
        let (files, left_out) =
            found.into_files(engine, resolved, target.processor(), options, own)?;
        let wanted = resolved.rocblas.problem_types(target.processor(), &options.problem_types);
        Ok((LibraryPlan::new(target, &files, &wanted)?, left_out))
    })?;
    let Built { files, compiled_kernels, isolation, receipts, .. } =
        compile_library(engine, resolved, &plan, options.layout, timings)?;
    Ok(LibraryBuild {
        files,
        prebuilt_from: None,
        removed_defects: Vec::new(),
        with_defects: None,
        limits_n: false,
        is_fully_simulated: false,
        plan: Some(plan),
        left_out,
        compiled_kernels,
        isolation,
        parts,
        receipts,
    })
}

/// The library folder for `plan`, unverified, in the stack's usual layout.
pub fn compile_kernel_plan(
    engine: &Engine,
    resolved: &Resolved<'_>,
    plan: &LibraryPlan,
) -> Result<Tree> {
    check_library_options(resolved, plan.target(), &LibraryOptions::default())?;
    Ok(compile_library(engine, resolved, plan, LayoutOptions::default(), &mut Timings::default())?
        .files)
}

fn compile_library(
    engine: &Engine,
    resolved: &Resolved<'_>,
    plan: &LibraryPlan,
    layout: LayoutOptions,
    timings: &mut Timings,
) -> Result<Built> {
    // An installed compiler needs no sysroot, unless the host lacks a sandbox.
    if resolved.installed.is_none() {
        timings
            .of("sysroot", || engine.sysroot_folder(&resolved.toolchain().sysroot(TOOLCHAIN)?))?;
    }
    let layout = resolved.rocblas.layout(layout);
    let mut built = with_kernel_compiler(engine, resolved, timings, |compiler| {
        let mut compiler = compiler.lazy(layout.lazy);
        if plan.needs_hip() {
            compiler = compiler.with_hip(resolved.toolchain().compiler_sysroot(HIP)?);
        }
        compiler.build(engine, plan)
    })?;
    name_for_each_gpu(&mut built.files, plan.target())?;
    built.files =
        timings.of("layout", || arrange(engine, resolved, &built.files, plan.target(), layout))?;
    Ok(built)
}

/// What `build` makes with the stack's compiler. The device libraries are built first, and count
/// among its actions.
pub(crate) fn with_kernel_compiler(
    engine: &Engine,
    resolved: &Resolved<'_>,
    timings: &mut Timings,
    build: impl FnOnce(Compiler) -> Result<Built>,
) -> Result<Built> {
    let (bitcode, device_libs) = timings.of("device-libs", || device_bitcode(engine, resolved))?;
    let compiler = kernel_compiler(engine, resolved, &bitcode)?;
    let mut built = timings.of("library", || build(compiler))?;
    if let Some(device_libs) = device_libs {
        built.isolation = built.isolation.min(Some(device_libs.isolation));
        built.receipts.insert(0, device_libs.receipt);
    }
    Ok(built)
}

/// A digest of all that [`compile_kernel_plan`] builds kernels with.
pub fn kernel_compiler_identity(engine: &Engine, resolved: &Resolved<'_>) -> Result<Digest> {
    let (bitcode, _) = device_bitcode(engine, resolved)?;
    Ok(kernel_compiler(engine, resolved, &bitcode)?.identity())
}

/// The stack's compiler, with the templates and the device libraries in `bitcode`.
pub fn kernel_compiler(
    engine: &Engine,
    resolved: &Resolved<'_>,
    bitcode: &Tree,
) -> Result<Compiler> {
    let templates = resolved.data.tree(engine.store(), "kernels")?;
    let version = resolved.code_object_version()?;
    Compiler::new(
        &resolved.toolchain().sysroot(TOOLCHAIN)?,
        &resolved.toolchain().llvm_bin(),
        version,
        &templates,
        bitcode,
    )
    .map(|compiler| {
        compiler
            .called_by(resolved.rocblas.loader)
            .lacking(|capability| resolved.compiler_lacks(capability))
    })
}
