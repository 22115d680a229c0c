//! Makes a target's folder of kernels for hipBLASLt: from the templates, or from AMD's.

use std::path::Path;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Engine, Isolation, Receipt, Tree};
use rocsmith_formats::tensile::COMPRESSED_SUFFIXES;
use rocsmith_hipblaslt::{Library, LibraryPlan, PRELUDE, Workload, is_for_gpu};
use rocsmith_kernel_check::Stored;

use crate::device_libs::device_libs_part;
use crate::gemm::distro::{cut_from_package, prebuilt_library};
use crate::gemm::library::with_kernel_compiler;
use crate::gemm::logic_files::users_logic;
use crate::gemm::shipped::shipped_tuning;
use crate::locked::HIPBLASLT;
use crate::options::{Kernels, LibraryOptions};
use crate::part::Part;
use crate::resolved::Resolved;
use crate::timings::Timings;

/// A folder, and how it came about.
#[derive(Default)]
pub(crate) struct LibraryBuild {
    pub files: Tree,
    /// The package or install that had AMD's kernels.
    pub cut_from: Option<String>,
    /// How many solutions a log selected, if it was cut down to one.
    pub logged_solutions: Option<usize>,
    /// Completes "the tuning is".
    pub tuning: String,
    pub unserved: Vec<&'static str>,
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
    match options.kernels {
        Kernels::Native => compile(engine, resolved, target, options, timings),
        Kernels::Distro => timings.of("library", || cut(engine, resolved, target, options)),
    }
}

fn compile(
    engine: &Engine,
    resolved: &Resolved<'_>,
    target: &TargetId,
    options: &LibraryOptions,
    timings: &mut Timings,
) -> Result<LibraryBuild> {
    let gpu = target.processor();
    let (path, shipped) = shipped_tuning(resolved.data, resolved.catalog, gpu)?
        .ok_or_else(|| Error::failed(format!("there is no tuning for {target}")))?;
    let mut users = users_logic(engine, options)?;
    users.retain(|file| options.modelled || !file.logic.modelled);
    let plan = LibraryPlan::new(gpu, &shipped, &users, &options.problem_types)?;
    let mut tuning =
        format!("rocsmith's, from {path} (predicted for rocBLAS's kernels, not timed)");
    if !users.is_empty() {
        tuning = format!("yours in {} logic files, and otherwise {tuning}", users.len());
    }

    let built = with_kernel_compiler(engine, resolved, timings, |compiler| {
        let code_objects = plan.code_objects();
        let mut built = compiler.build_code_objects(engine, target, PRELUDE, &code_objects)?;
        for (name, table) in plan.tables() {
            built.files.insert_bytes(engine.store(), name, &table)?;
        }
        Ok(built)
    })?;
    Ok(LibraryBuild {
        files: built.files,
        tuning,
        unserved: plan.unserved(),
        compiled_kernels: built.compiled_kernels,
        isolation: built.isolation,
        parts: vec![device_libs_part(engine, resolved)?, Part::rocsmith(engine.store())?],
        receipts: built.receipts,
        ..LibraryBuild::default()
    })
}

fn cut(
    engine: &Engine,
    resolved: &Resolved<'_>,
    target: &TargetId,
    options: &LibraryOptions,
) -> Result<LibraryBuild> {
    let workload = options.log.as_deref().map(read_log).transpose()?;
    let (mut files, parts, name) = match &options.from {
        Some(install) => (prebuilt_library(engine, target, install)?, Vec::new(), &*install.name),
        None => {
            let name = resolved.stack.package_name(HIPBLASLT)?;
            let (files, part) = cut_from_package(
                engine,
                resolved,
                target,
                HIPBLASLT,
                "hipblaslt/library",
                is_for_gpu,
            )?;
            (files, vec![part], name)
        }
    };
    if let Some(workload) = &workload {
        let slimmed =
            Library::new(target, &Stored { engine, files: &files }, None).slimmed(workload)?;
        for (name, bytes) in slimmed {
            for suffix in [""].iter().chain(&COMPRESSED_SUFFIXES) {
                files.remove(&format!("{name}{suffix}"));
            }
            files.insert_bytes(engine.store(), name, &bytes)?;
        }
    }
    Ok(LibraryBuild {
        files,
        cut_from: Some(name.to_owned()),
        logged_solutions: workload.as_ref().map(Workload::solutions),
        tuning: "AMD's".into(),
        parts,
        ..LibraryBuild::default()
    })
}

fn read_log(path: &Path) -> Result<Workload> {
    let name = path.display().to_string();
    if path.metadata().at("read", path)?.len() > Workload::MAX_BYTES {
        let limit = Workload::MAX_BYTES >> 30;
        return Err(Error::bad_input(format!("{name} is over the limit of {limit} GiB"))
            .hint("keep one of each line, with `sort -u`"));
    }
    Workload::parse(&name, &std::fs::read(path).at("read", path)?)
}
