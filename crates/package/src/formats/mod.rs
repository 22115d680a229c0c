//! The formats of packages, and what all of their writers start from.

mod conda;
mod copyright;
mod deb;
mod licence;
mod rpm;
mod run_path;
mod shlibs;
mod source;

use crate::Format;
use crate::archive;
use rocsmith_build::{Part, Product};
use rocsmith_catalog::{Host, Stack};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Engine, Entry, Store, Tree};

use crate::layout::Folders;
use crate::linked::{Linked, linked};
use crate::prefix::SYSTEM_NAME;
use crate::split::{Package, Role, Split};
use crate::{Label, Record, record};

pub(crate) use self::licence::UNKNOWN as UNKNOWN_LICENCE;
use self::run_path::with_run_path;
pub(crate) use self::source::SourcePackage;

impl Format {
    /// The name of a package's file, up to its architecture or its extension.
    pub(crate) fn file_start(self, name: &str, version: &str, label: &Label) -> String {
        let revision = &label.revision;
        match self {
            Self::Deb => format!("{name}_{version}-{revision}_"),
            Self::Conda => format!("{name}-{version}-{}.", conda::build_string(label)),
            Self::Rpm | Self::TarZst | Self::TarGz => format!("{name}-{version}-{revision}."),
        }
    }

    pub(crate) fn is_archive(self) -> bool {
        matches!(self, Self::TarZst | Self::TarGz)
    }

    /// Whether its packages are installed into `/usr`.
    pub(crate) fn is_for_system(self) -> bool {
        matches!(self, Self::Deb | Self::Rpm)
    }

    /// Where its system has things. An archive is for none.
    pub(crate) fn folders(self, stack: &Stack) -> Result<Option<Folders>> {
        let host = Host::current()?;
        let (prefix, libdir) = match self {
            Self::TarZst | Self::TarGz => return Ok(None),
            Self::Deb => ("usr", format!("usr/lib/{}", host.multiarch())),
            Self::Rpm => ("usr", "usr/lib64".into()),
            Self::Conda => ("", "lib".into()),
        };
        Ok(Some(Folders::new(prefix, &libdir, stack, host)))
    }
}

/// A package with all that its format's writer needs.
pub(crate) struct PackageFile<'a> {
    pub record: &'a Record,
    pub package: &'a Package<'a>,
    pub version: String,
    /// What its files are derived from.
    pub parts: Vec<Part>,
    pub store: &'a Store,
    engine: &'a Engine,
    stack: &'a Stack,
    /// What the names of its siblings start with.
    base: String,
    host: Host,
    /// The package's, with its record.
    files: Tree,
    /// Empty for an archive, which states no dependencies.
    linked: Linked,
}

impl<'a> PackageFile<'a> {
    /// `products` are all that were built with it.
    pub(crate) fn new(
        engine: &'a Engine,
        split: &Split<'a>,
        package: &'a Package<'a>,
        products: &[Product],
        enclosures: &Tree,
    ) -> Result<Self> {
        let record = split.record;
        let store = engine.store();
        let mut parts = Vec::<Part>::new();
        for part in package.products.iter().flat_map(|product| &product.parts) {
            push_new(&mut parts, part.clone());
        }
        // Its record holds rocsmith's manifests.
        push_new(&mut parts, Part::rocsmith(store)?);

        let folders = record.kind.folders(split.stack)?;
        let mut files = match &folders {
            Some(folders) if record.kind == Format::Conda => {
                with_run_path(store, &package.files, &folders.libdir)?
            }
            _ => package.files.clone(),
        };
        let path = format!("{}/{}.tar.zst", record::FOLDER, package.name);
        let path = folders.map_or(format!("share/{path}"), |folders| folders.share(&path));
        // Debian allows nothing else beside debug symbols.
        if package.role != Role::DebugSymbols {
            files.insert(path, Entry::file(store.put(&record.pack(store, enclosures)?)?))?;
        }
        let linked = match record.kind.is_archive() || package.role == Role::DebugSymbols {
            true => Linked::new(),
            false => linked(store, &package.files, products)?,
        };
        let (base, version) = match package.role {
            Role::System => (SYSTEM_NAME.to_owned(), record.rocsmith.replace('-', "~")),
            _ => (split.base(), split.version()),
        };
        let host = Host::current()?;
        Ok(Self {
            record,
            package,
            version,
            parts,
            store,
            engine,
            stack: split.stack,
            base,
            host,
            files,
            linked,
        })
    }

    pub(crate) fn file_name(&self) -> String {
        let format = self.record.kind;
        let start = format.file_start(&self.package.name, &self.version, &self.record.label);
        match format {
            Format::Deb => format!("{start}{}.deb", self.debian_architecture()),
            Format::Rpm => format!("{start}{}.rpm", self.rpm_architecture()),
            Format::Conda => format!("{start}conda"),
            Format::TarZst | Format::TarGz => format!("{start}{}.{format}", self.host.name()),
        }
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        let store = self.store;
        let epoch = self.record.label.epoch;
        match self.record.kind {
            Format::TarZst => archive::zstd(store, &self.in_top_folder()?, epoch),
            Format::TarGz => {
                archive::gzip(&archive::tar(store, &self.in_top_folder()?, "", epoch, Vec::new())?)
            }
            Format::Deb => self.deb(),
            Format::Rpm => self.rpm(),
            Format::Conda => self.conda(),
        }
        .map_err(|error| error.context(format!("cannot write {}", self.file_name())))
    }

    /// The host's architecture, as RPM and conda name most.
    fn machine(&self) -> &str {
        match self.host.multiarch().split('-').next().unwrap_or_default() {
            "powerpc64le" => "ppc64le",
            machine => machine,
        }
    }

    /// Whether it is the same on every architecture.
    fn is_portable(&self) -> bool {
        self.package.files.iter().all(|(path, _)| path.starts_with("usr/share/"))
    }

    /// Whether the loader's cache must be made again when it is installed or removed.
    fn changes_loader_cache(&self) -> bool {
        let is_loaded = |path: &str| is_library(path) && path.contains("/rocsmith/gfx");
        match self.package.role {
            Role::System => true,
            // The prefix may have been made the system's.
            Role::Runtime => self.package.files.iter().any(|(path, _)| is_loaded(path)),
            _ => false,
        }
    }

    /// The licence files of each part, below `folder`.
    fn licences(&self, folder: &str) -> Result<Tree> {
        let mut tree = Tree::new();
        for part in &self.parts {
            tree.merge(&format!("{folder}/{}", part.name), &part.texts)?;
        }
        Ok(tree)
    }

    fn top_folder(&self) -> String {
        let name = &self.package.name;
        let revision = &self.record.label.revision;
        format!("{name}-{}-{revision}.{}", self.version, self.host.name())
    }

    fn in_top_folder(&self) -> Result<Tree> {
        let mut tree = Tree::new();
        let top = self.top_folder();
        let name = &self.package.name;
        tree.merge(&top, &self.files)?;
        tree.merge(&top, &self.licences(&format!("share/licenses/{name}"))?)?;
        let crate::describe::Description { summary, lines } = &self.package.description;
        let text = format!("{summary}\n\n{}\n", lines.join("\n"));
        tree.insert_bytes(self.store, format!("{top}/share/doc/{name}/README"), text.as_bytes())?;
        Ok(tree)
    }
}

/// Adds `item` at the end, unless `list` has it.
fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

pub(crate) fn is_library(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with("lib") && name.contains(".so"))
}
