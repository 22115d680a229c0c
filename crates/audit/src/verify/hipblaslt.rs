//! The checks of one of hipBLASLt's folders, for all of its GPUs.

use std::collections::BTreeSet;
use std::sync::Arc;

use rocsmith_build::{Run, Step, TOOLCHAIN, Verification, can_build, stack_disassembler};
use rocsmith_catalog::{Catalog, TargetId, Version, Waiver};
use rocsmith_diagnostic::Result;
use rocsmith_hipblaslt::{EXTENSIONS_FILE, Library};
use rocsmith_kernel_check::Files;
use serde::Serialize;

use super::finding::Finding;
use super::gpu::Gpu;
use super::options::Options;
use super::release::{Runtime, newest_code_object, runtime};
use super::run::{FAILED, RunOptions};
use super::{kinds, library::named_gpus};
use crate::install::HipblasltFolder;
use crate::text::listed;

const COMPONENT: &str = "hipblaslt";
/// The release of ROCm whose hipBLASLt is known here, and the stack that has its compiler.
const RELEASE: Version = Version::new(7, 2, 0);
const STACK: &str = "experimental";

/// What was found in one folder of hipBLASLt.
#[derive(Serialize)]
pub struct HipblasltLibrary {
    /// The folder, as messages name it.
    pub path: String,
    /// The name of the `libhipblaslt` beside it.
    pub host_library: Option<String>,
    /// The runtime that must load its code, if that is known.
    pub runtime: Option<Runtime>,
    /// The checks that could not be made, and why.
    pub skipped: BTreeSet<String>,
    /// The GPUs that it was checked for.
    #[serde(serialize_with = "with_verification")]
    pub gpus: Vec<Gpu>,
    #[serde(skip)]
    folder: HipblasltFolder,
}

impl HipblasltLibrary {
    /// With no GPU `asked` for, each that the folder names is checked.
    pub(crate) fn check(
        catalog: &Catalog,
        found: &HipblasltFolder,
        asked: &[TargetId],
        options: &Options<'_>,
    ) -> Self {
        let folder = &found.folder;
        let mut library = Self {
            path: folder.name.clone(),
            host_library: found.host_library.as_ref().map(|library| library.name.clone()),
            runtime: runtime(folder, None, options),
            skipped: BTreeSet::new(),
            gpus: Vec::new(),
            folder: found.clone(),
        };
        if let Some(why) = found.why_untraced() {
            library.skipped.insert(format!("every check: {why}"));
            return library;
        }
        if library.runtime.is_none() {
            let why = "no libamdhip64.so.X.Y is beside it; name one with `--with hip=VERSION`";
            library.skipped.insert(format!("whether the runtime loads its code: {why}"));
        }
        let (targets, unknown) = match asked {
            [] => named_gpus(catalog, folder, None),
            asked => (asked.to_vec(), Vec::new()),
        };
        for name in unknown {
            library.skipped.insert(format!("{name}: the manifests have no such GPU"));
        }
        let newest = newest_code_object(catalog, library.runtime.as_ref());
        for target in targets {
            if catalog.has(COMPONENT, &RELEASE, &target.processor().name) == Some(false) {
                library.skipped.insert(format!("{target}: no hipBLASLt supports this GPU"));
            } else {
                library.gpus.push(check_gpu(found, target, newest, &options.waivers));
            }
        }
        library
    }

    /// Runs the kernels of each GPU that has passed the static checks.
    pub(super) fn run(&mut self, options: &RunOptions<'_, '_>, waivers: &[Waiver]) -> Result<()> {
        for gpu in &mut self.gpus {
            let target = gpu.target.clone();
            let mut skip =
                |why: &str| self.skipped.insert(format!("running the kernels of {target}: {why}"));
            let Some(verification) = &mut gpu.verification else {
                skip("it has not passed the static checks");
                continue;
            };
            if options.how.run == Run::Gpu || !can_build(target.processor()) {
                skip("they run only on the simulator, for the GPUs that it models");
                continue;
            }
            let resolved = (options.resolve)(&target, Some(STACK))?;
            // A mirror that cannot be reached is no fault of the library's.
            options.engine.isolation(&resolved.toolchain().sysroot(TOOLCHAIN)?)?;
            let disassembler = Arc::new(stack_disassembler(options.engine, &resolved)?) as _;
            let selection = options.how.selection.or_sample_if(true);
            let library = open(&self.folder, &target);
            let outcome = library.smoke_test(&disassembler, selection, options.how.seed)?;
            for (kind, count) in outcome.left_out {
                skip(&format!("{count} are for {kind}, whose launches are not known here"));
            }
            verification.simulated = match outcome.failures.is_empty() {
                true => Step::Passed(outcome.result),
                false => Step::Failed { reason: FAILED.into() },
            };
            gpu.add_failures(outcome.failures, &self.path, waivers);
        }
        Ok(())
    }
}

fn open<'a>(found: &'a HipblasltFolder, target: &'a TargetId) -> Library<'a> {
    let files = &found.folder.files;
    let needs_shared_files = found.host_library.is_some() || files.has(EXTENSIONS_FILE);
    let shared_files = needs_shared_files.then_some(files as &dyn Files);
    Library::new(target, found.folder.files_for(&target.processor().name), shared_files)
}

fn check_gpu(
    found: &HipblasltFolder,
    target: TargetId,
    newest_version: u8,
    waivers: &[Waiver],
) -> Gpu {
    let folder = &found.folder;
    let library = open(found, &target);
    let entry = library.entry_file();
    let mut gpu = Gpu::of_hipblaslt(target.clone());
    if !folder.files_for(&target.processor().name).has(&entry) {
        let message = format!("{entry} is missing; the folder has {}", listed(folder.processors()));
        let found = rocsmith_kernel_check::Finding::new(kinds::NOT_SERVED, &entry, message);
        gpu.findings.push(gpu.finding(found, &folder.name, waivers));
        return gpu;
    }
    let mut inventory = library.check(newest_version);
    gpu.add_findings(std::mem::take(&mut inventory.findings), &folder.name, waivers);
    if gpu.is_sound() {
        gpu.verification = Some(Verification::checked(inventory, String::new()));
    }
    gpu
}

impl Finding {
    /// The same finding, in the words that are true of hipBLASLt.
    pub(super) fn for_hipblaslt(self) -> Self {
        let (consequence, remedy) = kinds::explain_for_hipblaslt(self.found.id, &self.target);
        Self { consequence, remedy, ..self }
    }
}

fn with_verification<S: serde::Serializer>(gpus: &[Gpu], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Shown<'a> {
        target: &'a TargetId,
        verification: &'a Option<Verification>,
    }
    let shown =
        gpus.iter().map(|gpu| Shown { target: &gpu.target, verification: &gpu.verification });
    serializer.collect_seq(shown)
}
