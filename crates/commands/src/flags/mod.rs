//! Flags that several verbs share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, ValueEnum};
use rocsmith_audit::{Install, Options};
use rocsmith_catalog::{Request, TargetId, upstream_version};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::Format;
use rocsmith_pipeline::{
    Kernels, LibraryFolder, LibraryOptions, Run, Stack, VerifyOptions, problem_types,
};
use rocsmith_verify::Selection;

use crate::Context;

/// Which set of components.
#[derive(Args)]
pub(crate) struct SetFlags {
    /// GPUs: gfx names, target IDs, families, products or `native`; repeatable, and takes a list
    #[arg(long, value_name = "T")]
    pub target: Vec<String>,
    /// The locked stack [default: the first that supplies the component]
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// Ask for a version of a component; repeatable
    #[arg(long, value_name = "COMPONENT=VERSION")]
    with: Vec<String>,
    /// What is to be built [default: gemm]
    #[arg(long, value_name = "NAME")]
    component: Option<String>,
    /// Refuse a set that needs patches
    #[arg(long)]
    no_patches: bool,
}

impl SetFlags {
    pub(crate) fn request(&self, context: &Context) -> Result<Request> {
        if self.target.is_empty() {
            return Err(Error::bad_input("no GPU is named")
                .hint("pass one, as in `--target gfx1100`; `targets` lists them"));
        }
        self.request_for(context, &self.target)
    }

    /// The request for `targets`, in place of those of `--target`.
    pub(crate) fn request_for(&self, context: &Context, targets: &[String]) -> Result<Request> {
        let mut request = Request::new(context.targets(targets)?);
        request.stack.clone_from(&self.stack);
        request.with.clone_from(&self.with);
        request.component.clone_from(&self.component);
        request.no_patches = self.no_patches;
        Ok(request)
    }

    /// What an install is held to. A runtime may be one that no stack has.
    pub(crate) fn audit_options<'a>(
        &self,
        context: &'a Context,
        install: &Install,
    ) -> Result<Options<'a>> {
        let mut options = Options::default();
        if !self.target.is_empty() {
            options.targets = context.targets(&self.target)?;
        }
        let named =
            install.processors().into_iter().flat_map(|it| context.catalog.targets().parse_one(it));
        let mut request = Request::new(if self.target.is_empty() {
            named.collect()
        } else {
            options.targets.clone()
        });
        request.stack.clone_from(&self.stack);
        for setting in &self.with {
            match setting.to_lowercase().split_once('=').map(|(name, it)| (name.trim(), it)) {
                Some(("hip" | "rocm", version)) => {
                    options.runtime = Some(upstream_version(version)?)
                }
                _ => request.with.push(setting.clone()),
            }
        }
        options.stack = match (&self.stack, request.with.is_empty()) {
            (None, true) => None,
            (name, true) => Some(context.catalog.stack(name.as_deref())?),
            (_, false) => Some(context.catalog.supply(&request)?.stack),
        };
        Ok(options)
    }

    /// For a verb that works on one target.
    pub(crate) fn single<'a>(&self, context: &'a Context) -> Result<(Stack<'a>, TargetId)> {
        let (request, target) = self.single_request(context)?;
        Ok((context.stack(&request)?, target))
    }

    pub(crate) fn single_request(&self, context: &Context) -> Result<(Request, TargetId)> {
        let request = self.request(context)?;
        match request.targets.as_slice() {
            [target] => Ok((request.clone(), target.clone())),
            all => Err(Error::bad_input(format!("this verb takes one target, not {all:?}"))),
        }
    }
}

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

/// Which library to make.
#[derive(Args)]
pub(crate) struct LibraryFlags {
    /// Whose kernels
    #[arg(long, value_name = "WHOSE", default_value = "native", ignore_case = true)]
    kernels: KernelsFlag,
    /// Only these problem types, such as `f32`, `HHS_BH` or `Cijk_Ailk_Bljk_SB`; takes a list
    #[arg(long, value_name = "TYPES")]
    pub types: Vec<String>,
    /// A logic file, or a folder of them, to use in place of AMD's for the same problem types
    #[arg(long, value_name = "PATH")]
    logic: Option<PathBuf>,
    /// Use those of the logic files too that the simulator ranked, and no GPU timed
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
        let mut options = LibraryOptions::default();
        options.kernels = self.kernels.into();
        options.problem_types = problem_types(&self.types)?;
        options.logic.clone_from(&self.logic);
        options.modelled = self.modelled;
        let is_yaml = self.library_format == FormatFlag::Yaml;
        options.layout.format = if is_yaml { Format::Yaml } else { Format::MessagePack };
        options.layout.lazy = self.loading.map(|loading| loading == LoadingFlag::Lazy);
        (options.layout.compress, options.layout.any) = (self.compress, self.any_layout);
        Ok(options)
    }
}

/// Which library to use.
#[derive(Args)]
pub(crate) struct UseFlags {
    /// A library folder, or a prefix above one [default: built for the target]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["kernels", "logic"])]
    #[arg(conflicts_with_all = ["library_format", "loading", "compress"])]
    pub library: Option<PathBuf>,
    /// A prefix that `build` wrote: its GEMM library, and its other libraries before the distro's
    #[arg(long, value_name = "DIR", conflicts_with_all = ["library", "kernels", "logic"])]
    #[arg(conflicts_with_all = ["library_format", "loading", "compress"])]
    pub prefix: Option<PathBuf>,
    #[command(flatten)]
    pub make: LibraryFlags,
}

impl UseFlags {
    pub(crate) fn folder(&self, stack: &Stack<'_>, target: &TargetId) -> Result<LibraryFolder> {
        match (&self.library, &self.prefix) {
            (Some(path), _) => LibraryFolder::existing(path),
            (_, Some(prefix)) => LibraryFolder::with_prefix(prefix),
            _ => stack.materialise(&stack.library(target, &self.make.options()?)?),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum RunFlag {
    /// Run no kernel
    None,
    /// On the simulator
    Sim,
    /// On this machine's GPU
    Gpu,
}

impl From<RunFlag> for Run {
    fn from(flag: RunFlag) -> Self {
        match flag {
            RunFlag::None => Self::None,
            RunFlag::Sim => Self::Simulator,
            RunFlag::Gpu => Self::Gpu,
        }
    }
}

/// How far a build is verified.
#[derive(Args)]
pub(crate) struct ProofFlags {
    /// Where to run the kernels [default: the simulator; for `build`, a matching GPU too]
    #[arg(long, value_name = "WHERE", ignore_case = true)]
    run: Option<RunFlag>,
    /// Run this many kernels of each library file, or `all` [default: all; 4 of the distro's]
    #[arg(long, value_name = "N")]
    sample: Option<Sample>,
}

impl ProofFlags {
    pub(crate) fn options(&self, usual: Run, kernels: Kernels) -> VerifyOptions {
        let mut options = VerifyOptions::default();
        options.run = self.run.map_or(usual, Run::from);
        options.selection = match (self.sample, kernels) {
            (Some(Sample(selection)), _) => selection,
            (None, Kernels::Native) => Selection::All,
            (None, Kernels::Distro) => Sample::DEFAULT,
        };
        options
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum DeviceFlag {
    /// The simulator
    Sim,
    /// This machine's GPU
    Gpu,
}

/// `all`, or a number of kernels for each library file.
#[derive(Clone, Copy)]
pub(crate) struct Sample(pub Selection);

impl Sample {
    /// For libraries of AMD's, which have nine times as many kernels as ours.
    pub(crate) const DEFAULT: Selection = Selection::Sample(4);
}

impl FromStr for Sample {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse::<NonZeroUsize>() {
            Ok(size) => Ok(Self(Selection::Sample(size.get()))),
            Err(_) if text.eq_ignore_ascii_case("all") => Ok(Self(Selection::All)),
            Err(_) => Err("expected `all` or a number from 1"),
        }
    }
}

/// Bytes, from text such as `2G` (10^9) or `1.5 GiB`.
pub(crate) fn size(text: &str) -> Result<u64, &'static str> {
    let parsed = text.trim().parse::<bytesize::ByteSize>();
    parsed.map(|size| size.as_u64()).map_err(|_| "expected a size, such as 500M, 2G or 1.5GiB")
}

pub(crate) fn memory(text: &str) -> Result<u64, &'static str> {
    let bytes = size(text)?;
    (bytes >= 100_000_000)
        .then_some(bytes)
        .ok_or("nothing builds in under 100M; a number with no unit is bytes")
}
