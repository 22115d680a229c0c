//! Which rocBLAS and which HIP runtime a library folder is judged against.

use memchr::memmem;
use rocsmith_build::loader_of;
use rocsmith_catalog::{Catalog, Defect, Stack, Supply, Verdict, Version};
use rocsmith_diagnostic::Result;
use rocsmith_formats::embedded::sections;
use rocsmith_formats::tensile::{Folder, Format, Loader};
use serde::Serialize;

use super::options::Options;
use super::tables::Tables;
use crate::install::{LibraryFolder, SharedLibrary, map};

pub(crate) struct Release<'a> {
    catalog: &'a Catalog,
    /// The one that was named, or else the first with this loader.
    pub stack: &'a Stack,
    pub is_named: bool,
    pub loader: Loader,
    /// What shows that it is this loader.
    pub grounds: String,
    pub librocblas: Option<&'a SharedLibrary>,
    pub runtime: Option<Runtime>,
    has_aliases: bool,
}

/// The HIP runtime that a library is held to.
#[derive(Debug, Clone, Serialize)]
pub struct Runtime {
    /// Its version.
    pub version: Version,
    /// Where that was read.
    pub grounds: String,
}

impl<'a> Release<'a> {
    pub(crate) fn of(
        catalog: &'a Catalog,
        folder: &'a LibraryFolder,
        options: &Options<'a>,
    ) -> Result<Self> {
        Self::with_tables(catalog, folder, options, &Tables::default())
    }

    pub(super) fn with_tables(
        catalog: &'a Catalog,
        folder: &'a LibraryFolder,
        options: &Options<'a>,
        tables: &Tables,
    ) -> Result<Self> {
        let is_legacy = is_legacy(folder, tables);
        let major = |library: &SharedLibrary| library.version.first().copied();
        // Of several, the one that the folder is named after, or that reads such files.
        let librocblas = (folder.beside.rocblas.iter()).max_by_key(|library| {
            (major(library) == folder.major, (major(library) < Some(4)) == is_legacy)
        });
        // The number after `.so` is not the release's: 5.5 has 0, 6.4 has 4 and 7.2 has 5.
        let by_soname = librocblas.and_then(|library| match major(library)? {
            0 => Some((Loader::V5_5, library.name.clone())),
            4 if !is_legacy => Some((Loader::V6_4, library.name.clone())),
            5.. => Some((Loader::V7_2, library.name.clone())),
            _ => None,
        });
        let (loader, grounds) = match options.stack {
            Some(stack) => (loader_of(stack)?, format!("the stack {}", stack.name)),
            None => by_soname
                .unwrap_or_else(|| (by_files(folder, tables, is_legacy), "its files".into())),
        };
        let has_loader =
            |stack: &&Stack| rocblas(stack).is_some() && loader_of(stack) == Ok(loader);
        let stack = options.stack.or_else(|| catalog.stacks().iter().find(has_loader));
        Ok(Self {
            catalog,
            stack: stack.map_or_else(|| catalog.stack(None), Ok)?,
            is_named: options.stack.is_some(),
            loader,
            grounds,
            librocblas,
            runtime: runtime(folder, librocblas, options),
            // They come from a patch of Debian's, whose installs have a multiarch folder.
            has_aliases: options.stack.is_some() || folder.name.contains("-linux-gnu/rocblas/"),
        })
    }

    /// Its `librocblas`, if that is of a release between those whose launches are modelled.
    pub(super) fn unmodelled(&self) -> Option<&str> {
        let is_later =
            |library: &&SharedLibrary| library.version.first().is_some_and(|major| *major > 0);
        let library = self.librocblas.filter(is_later)?;
        (self.loader == Loader::V5_5 && !self.is_named).then_some(&library.name)
    }

    /// The processor that this rocBLAS takes the GPU `name` for.
    pub(crate) fn taken_for<'n>(&'n self, name: &'n str) -> &'n str {
        if !self.has_aliases {
            return name;
        }
        rocblas(self.stack).and_then(|supply| supply.aliases.get(name)).map_or(name, String::as_str)
    }

    pub(super) fn defects(&self) -> &'a [Defect] {
        rocblas(self.stack).map_or(&[], |supply| &supply.defects)
    }

    /// Whether its stack's rocBLAS and runtime load `what`, if the manifest says.
    pub(super) fn stack_loads(&self, what: &str) -> Option<bool> {
        loads(self.stack, what)
    }

    pub(super) fn runtime_has(&self, capability: &str) -> Verdict {
        let has = |runtime: &Runtime| self.catalog.provides("hip", &runtime.version, capability);
        self.runtime.as_ref().map_or(Verdict::Unknown, has)
    }

    pub(super) fn newest_code_object(&self) -> u8 {
        newest_code_object(self.catalog, self.runtime.as_ref())
    }

    /// What a stack's runtime reads, a later one reads too; what it refuses, so does an earlier one.
    pub(super) fn runtime_reads_compression(&self, version: u16) -> Verdict {
        let Some(runtime) = &self.runtime else { return Verdict::Unknown };
        let series = |version: &Version| (version.major, version.minor);
        let verdict = self.catalog.stacks().iter().find_map(|stack| {
            let theirs = series(&stack.components.get("hip")?.version);
            match loads(stack, &format!("compressed-v{}", version.max(2)))? {
                true => (theirs <= series(&runtime.version)).then_some(Verdict::Yes),
                false => (theirs >= series(&runtime.version)).then_some(Verdict::No),
            }
        });
        verdict.unwrap_or(Verdict::Unknown)
    }

    /// The command that builds a library which this rocBLAS loads on `target`.
    pub(crate) fn build_command(&self, target: &str) -> String {
        let is_first = self.catalog.stack(None).is_ok_and(|first| first.name == self.stack.name);
        let stack = if is_first { String::new() } else { format!(" --stack {}", self.stack.name) };
        format!("rocsmith build --target {target}{stack}")
    }
}

fn rocblas(stack: &Stack) -> Option<&Supply> {
    stack.components.get("rocblas")
}

/// The newest code object version that `runtime` is not known to refuse.
pub(super) fn newest_code_object(catalog: &Catalog, runtime: Option<&Runtime>) -> u8 {
    let refuses = |version: &u8| {
        let capability = format!("code-object-v{version}");
        runtime
            .is_some_and(|runtime| catalog.has("hip", &runtime.version, &capability) == Some(false))
    };
    (4..=6).find(refuses).map_or(u8::MAX, |version| version - 1)
}

fn loads(stack: &Stack, what: &str) -> Option<bool> {
    let all = &rocblas(stack)?.loads;
    (!all.is_empty()).then(|| all.iter().any(|loaded| loaded == what))
}

/// The first of the files with solutions that can be read decides.
fn is_legacy(folder: &LibraryFolder, tables: &Tables) -> bool {
    let listings = [&folder.files].into_iter().chain(folder.own_folders.values());
    let mut named = Vec::from_iter(listings.flat_map(|files| {
        let names = files.0.keys().filter(|name| name.starts_with("TensileLibrary"));
        names
            .filter_map(|name| Format::of_name(name))
            .map(move |(stem, format)| (files, stem, format))
    }));
    // A fallback's is small, and is needed anyway.
    named.sort_by_key(|(_, stem, _)| !stem.contains("fallback"));
    let mut tried = named.into_iter().take(8);
    tried.find_map(|(files, stem, format)| tables.parse(files, stem, format).ok()?.legacy)
        == Some(true)
}

/// 6.4 and 7.2 have tables of the same form. But only 7 has version 3 of compressed bundles, and
/// only 7 loads an entry file that names the newest GPUs.
fn by_files(folder: &LibraryFolder, tables: &Tables, is_legacy: bool) -> Loader {
    if is_legacy {
        return Loader::V5_5;
    }
    let code = folder.all_files().find(|(name, _)| name.ends_with(".co"));
    let code = code.and_then(|(_, path)| map(path).ok());
    let has_new_bundles = code.is_some_and(|bytes| bytes.starts_with(b"CCOB\x03\0"));
    let names_new_gpus = |processor: &str| {
        let files = folder.files_for(processor);
        let (stem, format) = Folder::entry_of(processor, |name| files.find(name).is_some());
        let entry = tables.parse(files, &stem, format);
        entry.is_ok_and(|entry| !entry.file.names_unknown_to(Loader::V6_4).is_empty())
    };
    if has_new_bundles || folder.processors().into_iter().any(names_new_gpus) {
        Loader::V7_2
    } else {
        Loader::V6_4
    }
}

pub(super) fn runtime(
    folder: &LibraryFolder,
    librocblas: Option<&SharedLibrary>,
    options: &Options<'_>,
) -> Option<Runtime> {
    if let Some(version) = &options.runtime {
        return Some(Runtime { version: version.clone(), grounds: "`--with`".into() });
    } else if let Some(stack) = options.stack {
        let version = stack.components.get("hip")?.version.clone();
        return Some(Runtime { version, grounds: format!("the stack {}", stack.name) });
    }
    // Of several, the one that librocblas asks for.
    let bytes = librocblas.and_then(|library| map(&library.path).ok());
    let names = bytes.as_ref().and_then(|bytes| sections(bytes, |name| name == b".dynstr").ok());
    let is_needed = |major: u64| {
        let soname = format!("libamdhip64.so.{major}\0");
        names.iter().flatten().any(|names| memmem::find(names, soname.as_bytes()).is_some())
    };
    let versioned = folder.beside.hip.iter().filter(|library| library.version.len() >= 2);
    let SharedLibrary { version, name, .. } =
        versioned.max_by_key(|library| is_needed(library.version[0]))?;
    Some(Runtime { version: Version::new(version[0], version[1], 0), grounds: name.clone() })
}
