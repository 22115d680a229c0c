//! What the stack's rocBLAS loads: its loader, the layouts that it reads, and its names for GPUs.

use std::fs;

use rocsmith_catalog::{Catalog, Defect, Processor, Supply, TargetId};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Entry, Tree};
use rocsmith_formats::tensile::{
    DataType, Folder, Format, Layout, Loader, ProblemType, entry_file_name,
};
use rocsmith_gemm::LogicFile;

use crate::folder::{LibraryFolder, is_shared};
use crate::locked::ROCBLAS;
use crate::options::{Kernels, LayoutOptions, LibraryOptions};

/// The problem types that `loader` asks for on `processor`, when called with those in `wanted`.
pub(crate) fn problem_types_on(
    processor: &Processor,
    loader: Loader,
    wanted: &[ProblemType],
) -> Vec<ProblemType> {
    let mut all = loader.problem_types(wanted);
    // The code of a generic target also runs on CDNA 4, which has other 8-bit floats and no xf32.
    if processor.architecture == "cdna3" && processor.members.is_empty() {
        all.extend(loader.cdna3_problem_types(wanted));
    }
    all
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
    let generics = all
        .filter(|generic| generic.members.contains(&own.name))
        .map(|generic| generic.name.as_str());
    own.gpus().chain(generics).chain([&own.name, taken_for]).any(|owner| belongs(name, owner))
}

/// What a stack's manifest knows of its rocBLAS.
#[derive(Clone, Copy)]
pub struct RocblasRelease<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) manifest: &'a rocsmith_catalog::Stack,
    /// How it reads a library and calls its kernels.
    pub loader: Loader,
}

impl RocblasRelease<'_> {
    /// The defects of the distro's library, for every processor.
    pub fn known_defects(&self) -> &[Defect] {
        self.manifest.components.get(ROCBLAS).map_or(&[], |rocblas| &rocblas.defects)
    }

    /// Whether `files` are the very ones whose kernels the manifest records as all having run.
    pub fn is_fully_simulated(&self, target: &TargetId, files: &Tree) -> Result<bool> {
        let rocblas = self.manifest.components.get(ROCBLAS);
        let recorded =
            rocblas.and_then(|rocblas| rocblas.fully_simulated.get(self.loader_name(target)));
        Ok(recorded == Some(&self.digest_for(target, files)?))
    }

    /// What rocBLAS selects from in `library`.
    pub fn tables(&self, target: &TargetId, library: &LibraryFolder) -> Result<Folder> {
        let processor = self.loader_name(target);
        let folder = library.for_processor(processor);
        let read = |name: &str| fs::read(folder.join(name)).at("read", folder.join(name));
        Folder::open(self.loader, processor, |name| folder.join(name).exists(), read)
            .map(|tables| tables.with_compute_units(target.processor().multiprocessors()))
            .map_err(|error| error.context(format!("rocBLAS cannot load the library for {target}")))
    }

    /// Refuses targets whose outputs would have different files under one name.
    pub fn require_distinct_names(&self, targets: &[TargetId]) -> Result<()> {
        for (position, a) in targets.iter().enumerate() {
            for b in &targets[position + 1..] {
                if let Some((reason, hint)) = self.clash(a, b) {
                    let error = Error::failed(format!("rocBLAS cannot tell {a} from {b}"));
                    return Err(error.reason(reason).hint(hint));
                }
            }
        }
        Ok(())
    }

    /// Why, and what to do.
    fn clash(&self, a: &TargetId, b: &TargetId) -> Option<(String, &'static str)> {
        if a.processor() == b.processor() {
            let reason = "the names of the files that it opens carry xnack, and not sramecc";
            let hint = "leave out `sramecc`: code built without it runs with either setting";
            return (a.sramecc() != b.sramecc()).then(|| (reason.to_owned(), hint));
        }
        let reason = match a
            .processor()
            .gpus()
            .find(|&served| b.processor().gpus().any(|gpu| gpu == served))
        {
            Some(gpu) => {
                format!("both serve {gpu}, where rocBLAS opens {}", entry_file_name(gpu))
            }
            None if self.loader_name(a) == self.loader_name(b) => {
                let stack = &self.manifest.name;
                let name = self.loader_name(a);
                format!("{stack}'s takes both for {name}, and opens the same files")
            }
            None => return None,
        };
        Some((reason, "keep one, or build each in a command of its own and install one"))
    }

    /// The processor that the stack's rocBLAS takes a GPU of `target` for, and names files after.
    pub(crate) fn loader_name<'t>(&'t self, target: &'t TargetId) -> &'t str {
        let name = &target.processor().name;
        self.manifest
            .components
            .get(ROCBLAS)
            .and_then(|supply| supply.aliases.get(name))
            .unwrap_or(name)
    }

    /// Whether the stack's rocBLAS may open the library file `name` on `target`.
    pub(crate) fn may_open(&self, target: &TargetId, name: &str) -> bool {
        may_open(self.catalog, target, self.loader_name(target), name)
    }

    /// The problem types that it asks of a library for `processor`, when called with those in `wanted`.
    pub fn problem_types(&self, processor: &Processor, wanted: &[ProblemType]) -> Vec<ProblemType> {
        problem_types_on(processor, self.loader, wanted)
    }

    /// Takes out of the tuning what the stack's rocBLAS could not launch.
    pub(crate) fn fit_to_loader(&self, files: &mut [LogicFile]) {
        for file in files.iter_mut().filter(|file| !self.can_split_k(file.logic.problem)) {
            for tuning in &mut file.logic.tunings {
                tuning.split_k = 1;
            }
        }
    }

    /// rocBLAS 5 names the kernel that adds up a split K after D's type alone, so for f16 the one
    /// kernel of that name is for sums in f32.
    pub fn can_split_k(&self, problem: ProblemType) -> bool {
        self.loader != Loader::V5_5 || problem.types.compute() != DataType::Half
    }

    /// In the manifest's words, the preferred ones first.
    fn loads(&self) -> Vec<&str> {
        match self.manifest.components.get(ROCBLAS).filter(|supply| !supply.loads.is_empty()) {
            Some(supply) => supply.loads.iter().map(String::as_str).collect(),
            None => vec!["msgpack", "lazy", "single-file"],
        }
    }

    /// `options`, with the stack's choice wherever they leave one.
    pub(crate) fn layout(&self, options: LayoutOptions) -> Layout {
        let loads = self.loads();
        let usual = loads.iter().find(|word| ["lazy", "single-file"].contains(word));
        let version = if loads.contains(&"compressed-v3") { 3 } else { 2 };
        let lazy = options.lazy.unwrap_or(usual != Some(&"single-file"));
        Layout::new(options.format, lazy, options.compress.then_some(version))
    }

    /// Refuses a layout that cannot be made, or that the stack could not load.
    pub(crate) fn check_layout(&self, options: &LibraryOptions) -> Result<()> {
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

    /// The SHA-256 of the names and digests of the `files` that rocBLAS may open on `target`. It is
    /// the same whether they were just built, or installed among other GPUs' in any mode.
    pub fn digest_for(&self, target: &TargetId, files: &Tree) -> Result<String> {
        let mut opened = Tree::new();
        for (name, entry) in files.iter().filter(|(name, _)| self.may_open(target, name)) {
            opened.insert(name, entry.digest().copied().map_or(entry.clone(), Entry::file))?;
        }
        Ok(opened.digest().hex())
    }
}

/// Why no library can be made for a processor that [`can_build`] turns down.
pub const NOT_SIMULATED: &str = "the simulator does not model it, so no kernel could be verified";

/// Whether a library can be made for `processor`. The resolver knows many more.
pub fn can_build(processor: &Processor) -> bool {
    rocsmith_sim::models(processor.elf_machine)
}

/// Whether rocBLAS may open the library file `name` on `processor`. AMD's fallback tables are
/// shared by all processors, and every other file has one in its name.
pub(crate) fn belongs(name: &str, processor: &str) -> bool {
    let ends_word = |rest: &str| !rest.starts_with(|next: char| next.is_ascii_alphanumeric());
    is_shared(name) || name.split(processor).skip(1).any(ends_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_belongs_to_the_gpu_in_its_name_or_to_all() {
        for (name, expected) in [
            ("TensileLibrary_lazy_gfx90a.dat", true),
            ("Kernels.so-000-gfx90a-xnack-.hsaco", true),
            ("TensileLibrary_Type_SS_fallback.dat", true),
            ("TensileLibrary_lazy_gfx90a1.dat", false),
            ("TensileLibrary_lazy_gfx908.dat", false),
        ] {
            assert_eq!(belongs(name, "gfx90a"), expected, "{name}");
        }
    }
}
