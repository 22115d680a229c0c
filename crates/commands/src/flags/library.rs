//! The flags that choose a GEMM library.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use rocsmith_build::{
    Kernels, LayoutOptions, LibraryFolder, LibraryOptions, Plan, Resolved, Tables, problem_types,
    unverified_library,
};
use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_formats::tensile::Format;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum KernelsFlag {
    /// Compiled from rocsmith's templates
    Native,
    /// AMD's own, cut out of the distro's package
    Distro,
}

impl From<KernelsFlag> for Kernels {
    fn from(flag: KernelsFlag) -> Self {
        if flag == KernelsFlag::Native { Self::Native } else { Self::Distro }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum TuningFlag {
    /// AMD's where it measured them on the GPU, and otherwise rocsmith's, which are predicted
    Best,
    /// AMD's alone
    Amd,
}

impl From<TuningFlag> for Tables {
    fn from(flag: TuningFlag) -> Self {
        if flag == TuningFlag::Best { Self::Best } else { Self::Amd }
    }
}

/// Which library to make.
#[derive(Args)]
pub(crate) struct LibraryFlags {
    /// Whose kernels [default: native]
    #[arg(long, value_name = "WHOSE", ignore_case = true)]
    kernels: Option<KernelsFlag>,
    /// Only these problem types, such as `f32`, `HHS_BH` or `Cijk_Ailk_Bljk_SB`; takes a list
    #[arg(long, value_name = "TYPES")]
    pub types: Vec<String>,
    /// Whose size tables
    #[arg(long, value_name = "WHOSE", default_value = "best", ignore_case = true)]
    tuning: TuningFlag,
    /// A logic file, or a folder of them, to use in place of the tables for the same problem types
    #[arg(long, value_name = "PATH")]
    logic: Option<PathBuf>,
    /// Use those of the logic files too that a model ranked, and no GPU timed
    #[arg(long, requires = "logic")]
    modelled: bool,
    /// How the files with solutions are written
    #[arg(long, value_name = "FORMAT", default_value = "msgpack", ignore_case = true)]
    library_format: FormatFlag,
    /// How rocBLAS loads them [default: as the stack's own library does]
    #[arg(long, value_name = "HOW", ignore_case = true)]
    loading: Option<LoadingFlag>,
    /// Compress the code objects
    #[arg(long)]
    compress: bool,
    /// Allow a layout that the stack cannot load, for a rocBLAS or runtime that is built otherwise
    #[arg(long)]
    any_layout: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FormatFlag {
    /// MessagePack, in `.dat` files
    #[value(alias = "messagepack")]
    Msgpack,
    /// YAML
    Yaml,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum LoadingFlag {
    /// A file for each type and transpose, on first use
    Lazy,
    /// One file, at start-up
    SingleFile,
}

impl LibraryFlags {
    pub(crate) fn options(&self) -> Result<LibraryOptions> {
        let layout = LayoutOptions {
            format: match self.library_format {
                FormatFlag::Msgpack => Format::MessagePack,
                FormatFlag::Yaml => Format::Yaml,
            },
            lazy: self.loading.map(|loading| loading == LoadingFlag::Lazy),
            compress: self.compress,
            any: self.any_layout,
        };
        Ok(LibraryOptions {
            kernels: self.kernels.unwrap_or(KernelsFlag::Native).into(),
            from: None,
            log: None,
            problem_types: problem_types(&self.types)?,
            tables: self.tuning.into(),
            logic: self.logic.clone(),
            modelled: self.modelled,
            layout,
        })
    }
}

/// Which library to use.
#[derive(Args)]
pub(crate) struct UseFlags {
    /// A library folder, or a prefix above one [default: built for the target]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["kernels", "tuning", "logic"])]
    #[arg(conflicts_with_all = ["library_format", "loading", "compress"])]
    pub library: Option<PathBuf>,
    /// A prefix that `build` wrote: its GEMM library, and its other libraries before the distro's
    #[arg(long, value_name = "DIR", conflicts_with_all = ["library", "kernels", "tuning", "logic"])]
    #[arg(conflicts_with_all = ["library_format", "loading", "compress"])]
    pub prefix: Option<PathBuf>,
    #[command(flatten)]
    pub make: LibraryFlags,
}

impl UseFlags {
    /// Whether the library is the distro's own.
    pub(crate) fn is_distros(&self) -> bool {
        self.make.kernels == Some(KernelsFlag::Distro)
    }

    /// Whether any flag names a library, or says how to make one.
    pub(crate) fn is_given(&self) -> bool {
        let make = &self.make;
        let is_named = self.library.is_some() || self.prefix.is_some();
        let has_contents = make.kernels.is_some() || make.logic.is_some() || !make.types.is_empty();
        let has_layout =
            make.loading.is_some() || make.compress || make.library_format != FormatFlag::Msgpack;
        is_named || has_contents || has_layout || make.tuning != TuningFlag::Best
    }

    pub(crate) fn folder(
        &self,
        engine: &Engine,
        resolved: &Resolved<'_>,
        target: &TargetId,
    ) -> Result<LibraryFolder> {
        self.folder_for_all(engine, resolved, std::slice::from_ref(target))
    }

    /// The same, for a machine that has GPUs of several targets.
    pub(crate) fn folder_for_all(
        &self,
        engine: &Engine,
        resolved: &Resolved<'_>,
        targets: &[TargetId],
    ) -> Result<LibraryFolder> {
        match (&self.library, &self.prefix) {
            (Some(path), _) => LibraryFolder::existing(path),
            (_, Some(prefix)) => LibraryFolder::with_prefix(prefix),
            _ => built(engine, &Plan::of_library(resolved, self.make.options()?), targets),
        }
    }

    /// The same for hipBLASLt's kernels.
    pub(crate) fn hipblaslt_folder(
        &self,
        engine: &Engine,
        resolved: &Resolved<'_>,
        targets: &[TargetId],
    ) -> Result<LibraryFolder> {
        match (&self.library, &self.prefix) {
            (Some(path), _) => LibraryFolder::existing_of_hipblaslt(path),
            (_, Some(prefix)) => LibraryFolder::with_prefix(prefix),
            _ if targets.len() > 1 && self.make.kernels != Some(KernelsFlag::Distro) => {
                Err(Error::bad_input("a folder of rocsmith's kernels for hipBLASLt is for one GPU")
                    .hint("name one target"))
            }
            _ => built(engine, &Plan::of_hipblaslt(resolved, self.make.options()?), targets)
                .map(LibraryFolder::for_hipblaslt),
        }
    }
}

fn built(engine: &Engine, plan: &Plan<'_>, targets: &[TargetId]) -> Result<LibraryFolder> {
    let mut files = Tree::new();
    for target in targets {
        files.merge("", &unverified_library(engine, plan, target)?)?;
    }
    LibraryFolder::temporary(engine.store(), &files)
}
