//! One library folder, and what is installed beside it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_formats::tensile::{Format, entry_stems, processor_in_name};
use rocsmith_kernel_check::{Bytes, Files, stored_name};

use super::kernel_packs::packs_near;
use super::root::Root;
use super::search_path::SearchPath;

/// A folder that `ROCBLAS_TENSILE_LIBPATH` could name.
#[derive(Clone, Default)]
pub(crate) struct LibraryFolder {
    /// What messages call it.
    pub name: String,
    pub files: Listing,
    /// What it has under a processor's name, be that an empty folder or no folder at all.
    pub own_folders: BTreeMap<String, Listing>,
    /// The major version in its path, where a distro installs several.
    pub major: Option<u64>,
    /// The folder of the `librocblas` that it belongs to, if it is in its usual place.
    pub libdir: Option<PathBuf>,
    pub beside: SharedLibraries,
    /// Whether it is in a place where rocBLAS finds it only through `ROCBLAS_TENSILE_LIBPATH`.
    pub needs_variable: bool,
    /// Where the `librocblas` beside it looks, if it was found as part of an install.
    pub search_path: Option<SearchPath>,
}

/// Where each file's contents are on the host.
#[derive(Clone, Default)]
pub(crate) struct Listing(pub BTreeMap<String, PathBuf>);

/// The shared libraries next to the folder `rocblas`, oldest first.
#[derive(Clone, Default)]
pub(crate) struct SharedLibraries {
    pub rocblas: Vec<SharedLibrary>,
    pub hip: Vec<SharedLibrary>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SharedLibrary {
    /// The numbers after `.so`.
    pub version: Vec<u64>,
    pub name: String,
    pub path: PathBuf,
    /// The kernel packs that it could name, by their paths from its folder.
    pub packs: Vec<(String, PathBuf)>,
}

/// Whether a file of this name makes its folder a library's.
pub(super) fn is_library_file(name: &str) -> bool {
    let is_table_or_code = Format::of_name(name).is_some() || name.ends_with(".co");
    name.starts_with("TensileLibrary") && is_table_or_code || name.starts_with("Kernels.so")
}

impl LibraryFolder {
    pub(crate) fn read(root: &Root, folder: &Path) -> Self {
        let own = |name: String| {
            let path = folder.join(&name);
            root.resolve(&path)?;
            let listing = root.folder(&path).map(|resolved| Listing::read(root, &resolved));
            Some((name, listing.unwrap_or_default()))
        };
        let named = root.list(folder).into_iter().filter(|name| name.starts_with("gfx"));
        let major = || folder.parent()?.file_name()?.to_str()?.split('.').next()?.parse().ok();
        Self {
            name: root.show(folder),
            files: Listing::read(root, folder),
            own_folders: named.filter_map(own).collect(),
            major: major(),
            libdir: libdir_of(folder).map(Path::to_owned),
            beside: libdir_of(folder)
                .map(|libdir| SharedLibraries::read(root, libdir))
                .unwrap_or_default(),
            needs_variable: !folder.ends_with("library"),
            search_path: None,
        }
    }

    /// Like [`Self::read`], for a folder of an install, which its `librocblas` must be able to find.
    pub(super) fn installed(root: &Root, folder: &Path) -> Self {
        let search_path = match libdir_of(folder) {
            Some(libdir) if folder.ends_with("library") => {
                Some(SearchPath::read(root, libdir, folder))
            }
            _ => None,
        };
        Self { search_path, ..Self::read(root, folder) }
    }

    pub(crate) fn is_library(&self) -> bool {
        self.files.is_library() || self.own_folders.values().any(Listing::is_library)
    }

    /// The folder as rocBLAS sees it on `processor` with this setting of `xnack`. After release 7.2
    /// it first tries a subfolder such as `gfx90a-xnack-`.
    pub(crate) fn with_xnack(&self, processor: &str, xnack: Option<bool>) -> Cow<'_, Self> {
        let mut folder = Cow::Borrowed(self);
        if let Some(files) = xnack.and_then(|on| self.xnack_folder(processor, on)) {
            folder.to_mut().own_folders.insert(processor.to_owned(), files.clone());
        }
        folder
    }

    pub(crate) fn xnack_folder(&self, processor: &str, on: bool) -> Option<&Listing> {
        let is_older = |library: &SharedLibrary| {
            library.version.len() > 1 && library.version[..2] <= [5, 2][..]
        };
        let name = format!("{processor}-xnack{}", if on { '+' } else { '-' });
        self.own_folders.get(&name).filter(|_| !self.beside.rocblas.last().is_some_and(is_older))
    }

    /// If anything here has the processor's name, rocBLAS looks in that and nowhere else.
    pub(crate) fn files_for(&self, processor: &str) -> &Listing {
        self.own_folders.get(processor).unwrap_or(&self.files)
    }

    pub(crate) fn all_files(&self) -> impl Iterator<Item = (&String, &PathBuf)> {
        [&self.files].into_iter().chain(self.own_folders.values()).flat_map(|listing| &listing.0)
    }

    /// The processors that have any of the files which rocBLAS finds by the GPU's name.
    pub(crate) fn processors(&self) -> BTreeSet<&str> {
        self.own_folders.values().chain([&self.files]).flat_map(Listing::processors).collect()
    }

    /// Whether rocBLAS finds an entry file with something for `processor`.
    pub(crate) fn serves(&self, processor: &str) -> bool {
        let files = self.files_for(processor);
        let has =
            |stem: &String| Format::ALL.iter().any(|format| files.has(&format.file_name(stem)));
        entry_stems(processor).iter().any(has) && files.processors().contains(processor)
    }
}

/// The folder that holds the folder `rocblas` which `folder` is in.
fn libdir_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().take(3).find(|ancestor| ancestor.ends_with("rocblas"))?.parent()
}

impl Listing {
    fn read(root: &Root, folder: &Path) -> Self {
        let mut files = BTreeMap::new();
        for name in root.list(folder) {
            if !name.starts_with('.')
                && let Some(path) = root.file(&folder.join(&name))
            {
                files.insert(name, path);
            }
        }
        Self(files)
    }

    fn is_library(&self) -> bool {
        self.0.keys().any(|name| is_library_file(name))
    }

    /// The processors that have any of the files which rocBLAS finds by the GPU's name.
    pub(crate) fn processors(&self) -> BTreeSet<&str> {
        let starts = ["TensileLibrary_lazy_gfx", "TensileLibrary_gfx", "Kernels.so-000-gfx"];
        let names = self.0.keys().filter(|name| starts.iter().any(|start| name.starts_with(start)));
        names.filter_map(|name| processor_in_name(name)).collect()
    }

    pub(crate) fn find(&self, name: &str) -> Option<&PathBuf> {
        self.0.get(&stored_name(name, |stored| self.0.contains_key(stored))?)
    }
}

impl Files for Listing {
    fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn bytes(&self, name: &str) -> Result<Bytes> {
        map(self.find(name).ok_or_else(|| Error::failed(format!("{name} is missing")))?)
    }
}

impl SharedLibraries {
    pub(crate) fn read(root: &Root, folder: &Path) -> Self {
        let names = root.list(folder);
        let all = |stem| SharedLibrary::all_named(root, folder, &names, stem);
        Self { rocblas: all("librocblas"), hip: all("libamdhip64") }
    }
}

impl SharedLibrary {
    /// The files behind those of the `names` in `folder` that start with `stem`, oldest first.
    pub(super) fn all_named(root: &Root, folder: &Path, names: &[String], stem: &str) -> Vec<Self> {
        // A wheel's copy may have a hash after the stem.
        let is_suffix = |rest: &str| rest.starts_with(['.', '-']) && rest.contains(".so");
        let named = names.iter().filter(|name| name.strip_prefix(stem).is_some_and(is_suffix));
        let mut all = Vec::from_iter(named.filter_map(|name| {
            let (real, _) = root.resolve(&folder.join(name))?;
            let name = real.file_name()?.to_str()?.to_owned();
            let numbers = name.split_once(".so")?.1.split(['.', '-']).skip(1);
            let version = numbers.map_while(|number| number.parse().ok()).collect();
            if name.ends_with(".debug") {
                return None;
            }
            let packs = packs_near(root, real.parent()?);
            Some(Self { version, name, path: root.file(&real)?, packs })
        }));
        all.sort();
        all.dedup();
        all
    }
}

/// Only the pages that are looked at are read, which for a code object is a small part.
pub(crate) fn map(path: &Path) -> Result<Bytes> {
    let file = File::open(path).at("open", path)?;
    // SAFETY: The mapping is only read. Nothing is meant to change an install while it is being
    // checked; a package manager replaces files, which leaves the mapped ones as they were.
    Ok(Box::new(unsafe { Mmap::map(&file) }.at("read", path)?))
}
