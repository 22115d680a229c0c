//! Makes a target's library folder: from the logic files, or from the distro's package.

use std::path::PathBuf;

use rocsmith_catalog::{Defect, Processor, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Isolation, Receipt, Tree};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_gemm::{Built, Compiler, LibraryPlan};
use serde::{Deserialize, Serialize};

use crate::logic_files::LeftOut;
use crate::members::name_for_each_gpu;
use crate::narrowing::within_grid;
use crate::report::Timings;
use crate::stack::{HIP, ROCBLAS};
use crate::{Donor, LayoutOptions, Part, Stack, TOOLCHAIN};

/// Whether a library can be made for `processor`. The resolver knows many more.
pub fn can_build(processor: &Processor) -> bool {
    rocsmith_sim::models(processor.elf_machine)
}

/// Whose kernels a library has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kernels {
    /// Compiled from the templates in `kernels/`.
    #[default]
    Native,
    /// AMD's, as the distro built them.
    Distro,
}

/// Which library to make.
#[derive(Debug, Clone)]
pub struct LibraryOptions {
    /// Whose kernels.
    pub kernels: Kernels,
    /// Where [`Kernels::Distro`] takes them from, if not from the stack's package.
    pub from: Option<Donor>,
    /// What it must serve. A distro's library is never cut down to these.
    pub problem_types: Vec<ProblemType>,
    /// A logic file, or a folder of them, to use in place of AMD's for the same problem types.
    pub logic: Option<PathBuf>,
    /// Whether to use those of them that the simulator ranked. Otherwise they are left out.
    pub modelled: bool,
    /// How it is stored.
    pub layout: LayoutOptions,
}

impl Default for LibraryOptions {
    fn default() -> Self {
        Self {
            kernels: Kernels::Native,
            from: None,
            problem_types: ProblemType::all(),
            logic: None,
            modelled: false,
            layout: LayoutOptions::default(),
        }
    }
}

/// A library folder, and how it came about.
pub(crate) struct Made {
    pub files: Tree,
    pub donor: Option<String>,
    /// The known defects whose solutions were taken out of a distro's library.
    pub removed_defects: Vec<Defect>,
    /// Its files as they were before that, if any was.
    pub with_defects: Option<Tree>,
    /// Whether the manifest records that all of its kernels have run.
    pub is_fully_simulated: bool,
    pub plan: Option<LibraryPlan>,
    pub left_out: Vec<LeftOut>,
    pub compiled_kernels: usize,
    pub isolation: Option<Isolation>,
    pub parts: Vec<Part>,
    pub receipts: Vec<Receipt>,
}

impl Stack<'_> {
    /// The library folder for `target`, unverified.
    pub fn library(&self, target: &TargetId, options: &LibraryOptions) -> Result<Tree> {
        Ok(self.make(target, options, &mut Timings::default())?.files)
    }

    /// Refuses what cannot be made, before anything is downloaded.
    pub(crate) fn admit(&self, target: &TargetId, options: &LibraryOptions) -> Result<()> {
        if options.kernels == Kernels::Distro && options.logic.is_some() {
            return Err(Error::bad_input("`--logic` has no effect on `--kernels distro`"));
        }
        self.admit_layout(options)?;
        self.require_unpatched_compiler()?;
        if options.kernels == Kernels::Distro || can_build(target.processor()) {
            return Ok(());
        }
        let others = self.catalog.targets().processors().filter(|other| can_build(other));
        let others: Vec<_> = others.map(|processor| processor.name.as_str()).collect();
        Err(Error::failed(format!("rocsmith cannot make a GEMM library for {target}"))
            .reason("the simulator does not model it, so no kernel could be verified")
            .hint(format!("it can for {}", others.join(", "))))
    }

    pub(crate) fn make(
        &self,
        target: &TargetId,
        options: &LibraryOptions,
        timings: &mut Timings,
    ) -> Result<Made> {
        self.admit(target, options)?;
        if options.kernels == Kernels::Distro {
            let (files, parts) = timings.of("library", || match &options.from {
                Some(donor) => Ok((self.donated_library(target, donor)?, Vec::new())),
                None => self.distro_library(target).map(|(files, part)| (files, vec![part])),
            })?;
            let is_fully_simulated = self.is_fully_simulated(target, &files)?;
            let (mended, removed_defects) =
                timings.of("defects", || self.without_known_defects(target, files.clone()))?;
            return Ok(Made {
                files: within_grid(self.engine.store(), target, mended)?,
                with_defects: (!removed_defects.is_empty()).then_some(files),
                removed_defects,
                is_fully_simulated,
                donor: options.from.as_ref().map(|donor| donor.name.clone()),
                plan: None,
                left_out: Vec::new(),
                compiled_kernels: 0,
                isolation: None,
                parts,
                receipts: Vec::new(),
            });
        }
        // A bad patch or logic file is found before anything slow starts.
        let own = self.users_logic(options)?;
        let (device_libs, found) = timings.of("sources", || {
            Ok((self.device_libs_part()?, self.amds_logic(target.processor())?))
        })?;
        let tuning = self.source_part(ROCBLAS, found.licences.clone(), &found.files)?;
        let parts = vec![tuning, device_libs, Part::rocsmith(self.engine.store())?];
        let (plan, left_out) = timings.of("logic", || {
            let (mut files, left_out) = found.under(self, own, options.modelled)?;
            let wanted = self.loader.problem_types(&options.problem_types);
            self.compare_logic(&mut files, &wanted)?;
            Ok((LibraryPlan::new(target, &files, &wanted)?, left_out))
        })?;
        let Built { files, compiled_kernels, isolation, receipts, .. } =
            self.compile(&plan, options.layout, timings)?;
        Ok(Made {
            files,
            donor: None,
            removed_defects: Vec::new(),
            with_defects: None,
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
    pub fn build_plan(&self, plan: &LibraryPlan) -> Result<Tree> {
        self.admit(plan.target(), &LibraryOptions::default())?;
        Ok(self.compile(plan, LayoutOptions::default(), &mut Timings::default())?.files)
    }

    fn compile(
        &self,
        plan: &LibraryPlan,
        layout: LayoutOptions,
        timings: &mut Timings,
    ) -> Result<Built> {
        // An installed compiler needs no sysroot, unless the host lacks a sandbox.
        if self.installed.is_none() {
            timings.of("sysroot", || self.engine.sysroot_folder(&self.sysroot(TOOLCHAIN)?))?;
        }
        let (bitcode, device_libs) = timings.of("device-libs", || self.bitcode())?;
        let layout = self.layout(layout);
        let mut compiler = self.compiler(&bitcode)?.lazy(layout.lazy);
        if plan.needs_hip() {
            compiler = compiler.with_hip(self.compiler_sysroot(HIP)?);
        }
        let mut built = timings.of("library", || compiler.build(&self.engine, plan))?;
        name_for_each_gpu(&mut built.files, plan.target())?;
        built.files = timings.of("layout", || self.arrange(&built.files, plan.target(), layout))?;
        if let Some(device_libs) = device_libs {
            built.isolation = built.isolation.min(Some(device_libs.isolation));
            built.receipts.insert(0, device_libs.receipt);
        }
        Ok(built)
    }

    /// The stack's compiler, with the templates and the device libraries in `bitcode`.
    pub fn compiler(&self, bitcode: &Tree) -> Result<Compiler> {
        let templates = self.data.tree(self.engine.store(), "kernels")?;
        let version = self.code_object_version()?;
        Compiler::new(&self.sysroot(TOOLCHAIN)?, &self.llvm_bin(), version, &templates, bitcode)
            .map(|compiler| compiler.called_by(self.loader).lacking(|it| self.compiler_lacks(it)))
    }
}

/// Whether rocBLAS may open the library file `name` on `processor`. AMD's fallback tables are
/// shared by all processors, and every other file has one in its name.
pub(crate) fn belongs(name: &str, processor: &str) -> bool {
    let ends_word = |rest: &str| !rest.starts_with(|next: char| next.is_ascii_alphanumeric());
    crate::folder::is_shared(name) || name.split(processor).skip(1).any(ends_word)
}
