//! What the stack's rocBLAS loads: its loader, the layouts that it reads, and its names for GPUs.

use rocsmith_catalog::{Catalog, Supply, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{DataType, Format, Layout, Loader};
use rocsmith_gemm::LogicFile;

use crate::library::belongs;
use crate::stack::ROCBLAS;
use crate::{Kernels, LibraryOptions, Stack};

/// How a library is to be stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LayoutOptions {
    /// Of the files with solutions.
    pub format: Format,
    /// Whether rocBLAS loads them on first use, or has one file. By default, as the distro's does.
    pub lazy: Option<bool>,
    /// Whether code objects are compressed.
    pub compress: bool,
    /// Whether to allow what the stack's own rocBLAS and HIP runtime cannot load.
    pub any: bool,
}

/// The loader that `manifest` names.
pub fn loader_of(manifest: &rocsmith_catalog::Stack) -> Result<Loader> {
    let Some(Supply { version, loader, .. }) = manifest.components.get(ROCBLAS) else {
        return Ok(Loader::default());
    };
    let series = format!("{}.{}", version.major, version.minor);
    // A manifest need not name one. The releases between two that agree are taken to be like them.
    let between = loader.is_none() && ((6, 0)..(7, 2)).contains(&(version.major, version.minor));
    let name = loader.as_ref().unwrap_or(&series);
    Loader::named(name).or(between.then_some(Loader::V6_4)).ok_or_else(|| {
        let known = Vec::from_iter(Loader::ALL.iter().map(Loader::to_string)).join(", ");
        let stack = &manifest.name;
        Error::failed(format!("the stack {stack} has an unknown rocBLAS loader, {name:?}"))
            .reason(
                "each release passes its kernels other arguments, and a guess gives wrong results",
            )
            .hint(format!(
                "if it works as one of {known} does, set `loader` to that in \
                 manifests/stacks/{stack}.toml, and confirm it with `test --bench`"
            ))
    })
}

/// Whether a rocBLAS that takes `target` for `taken_for` may open the library file `name`.
pub fn may_open(catalog: &Catalog, target: &TargetId, taken_for: &str, name: &str) -> bool {
    let own = target.processor();
    let all = catalog.targets().processors();
    let generics = all.filter(|it| it.members.contains(&own.name)).map(|it| it.name.as_str());
    own.gpus().chain(generics).chain([&own.name, taken_for]).any(|owner| belongs(name, owner))
}

impl Stack<'_> {
    /// How the stack's rocBLAS reads a library and calls its kernels.
    pub fn loader(&self) -> Loader {
        self.loader
    }

    /// The processor that the stack's rocBLAS takes a GPU of `target` for, and names files after.
    pub(crate) fn loader_name<'t>(&'t self, target: &'t TargetId) -> &'t str {
        let name = &target.processor().name;
        self.manifest.components.get(ROCBLAS).and_then(|it| it.aliases.get(name)).unwrap_or(name)
    }

    /// Whether the stack's rocBLAS may open the library file `name` on `target`.
    pub(crate) fn may_open(&self, target: &TargetId, name: &str) -> bool {
        may_open(self.catalog, target, self.loader_name(target), name)
    }

    /// Takes out of the tuning what the stack's rocBLAS could not launch.
    pub(crate) fn fit_to_loader(&self, files: &mut [LogicFile]) {
        // rocBLAS 5 names the kernel that adds up a split K after D's type alone, so for f16 the
        // one kernel of that name is for sums in f32.
        let sums_in_f16 =
            |file: &&mut LogicFile| file.logic.problem.types.compute() == DataType::Half;
        for file in files.iter_mut().filter(sums_in_f16).filter(|_| self.loader == Loader::V5_5) {
            file.logic.tunings.iter_mut().for_each(|tuning| tuning.split_k = 1);
        }
    }

    /// In the manifest's words, the preferred ones first.
    fn loads(&self) -> Vec<&str> {
        match self.manifest.components.get(ROCBLAS).filter(|it| !it.loads.is_empty()) {
            Some(supply) => supply.loads.iter().map(String::as_str).collect(),
            None => vec!["msgpack", "lazy", "single-file"],
        }
    }

    /// `options`, with the stack's choice wherever they leave one.
    pub(crate) fn layout(&self, options: LayoutOptions) -> Layout {
        let loads = self.loads();
        let usual = loads.iter().find(|it| ["lazy", "single-file"].contains(it));
        let version = if loads.contains(&"compressed-v3") { 3 } else { 2 };
        let lazy = options.lazy.unwrap_or(usual != Some(&"single-file"));
        Layout::new(options.format, lazy, options.compress.then_some(version))
    }

    /// Refuses a layout that cannot be made, or that the stack could not load.
    pub(crate) fn admit_layout(&self, options: &LibraryOptions) -> Result<()> {
        let layout = options.layout;
        let is_chosen = LayoutOptions { any: false, ..layout } != LayoutOptions::default();
        if options.kernels == Kernels::Distro && is_chosen {
            return Err(Error::bad_input("the layout of `--kernels distro` cannot be chosen")
                .reason("its files are the distro's, byte for byte"));
        }
        if layout.any { Ok(()) } else { self.require_loadable(self.layout(layout)) }
    }

    /// Fails unless the stack's rocBLAS and HIP runtime can load a library with `layout`.
    pub(crate) fn require_loadable(&self, layout: Layout) -> Result<()> {
        let format = if layout.format == Format::Yaml { "yaml" } else { "msgpack" };
        let mut needs = vec![
            (format.to_owned(), format!("its rocBLAS is not built to read {format} files")),
            match layout.lazy {
                true => ("lazy".into(), "its rocBLAS does not load libraries lazily".into()),
                false => ("single-file".into(), "its rocBLAS loads only lazy libraries".into()),
            },
        ];
        needs.extend(layout.compression.map(|version| {
            let why =
                format!("its HIP runtime does not read compressed bundles of version {version}");
            (format!("compressed-v{version}"), why)
        }));
        if layout.compressed_tables {
            let why = "its rocBLAS does not read compressed tables";
            needs.push(("compressed-tables".into(), why.into()));
        }
        let loads = self.loads();
        needs.retain(|(need, _)| !loads.contains(&need.as_str()));
        if needs.is_empty() {
            return Ok(());
        }
        let error =
            Error::failed(format!("the stack {} cannot load such a library", self.manifest.name));
        Err(needs
            .into_iter()
            .fold(error, |error, (_, why)| error.reason(why))
            .hint("if it is for a rocBLAS or runtime that is built otherwise, pass `--any-layout`"))
    }
}
