//! The works that a product is derived from, and their licences.

use rocsmith_catalog::LockedPackage;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Pinned, Store, Tree};

use crate::Stack;
use crate::device_libs::DEVICE_LIBS;
use crate::locked::pinned;

/// What is asked of a tarball that is not unpacked whole.
pub(crate) const USUAL_LICENCE_FILES: [&str; 3] = ["LICENSE", "LICENSE.md", "LICENSE.txt"];
/// How the names of licence files start, in any letter case.
const LICENCE_NAMES: [&str; 5] = ["license", "licence", "copying", "copyright", "notice"];

/// A work whose code or data is in a product.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// What it is called.
    pub name: String,
    /// Its version, if that is known.
    pub version: Option<String>,
    /// An SPDX expression, if one is stated.
    pub license: Option<String>,
    /// Its licence files, by name.
    pub texts: Tree,
    /// Where it is from.
    pub pedigree: Pedigree,
}

/// Where a part is from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pedigree {
    /// A Debian source package, or a binary package that was built from one.
    Debian {
        /// The source package.
        package: String,
        /// Its Debian version.
        version: String,
        /// What was downloaded.
        files: Vec<Pinned>,
    },
    /// A tarball or a folder that a recipe pins, or files that were read from this machine.
    Files {
        /// Its URL, if it has one.
        url: Option<String>,
        /// Of the tarball, or of the list of the files.
        sha256: String,
    },
    /// A commit.
    Git {
        /// Its repository's URL, if that has one.
        url: Option<String>,
        /// Its hash.
        commit: String,
    },
    /// rocsmith itself.
    Rocsmith,
}

impl Part {
    /// The kernel templates, and what else rocsmith writes into a package.
    pub fn rocsmith(store: &Store) -> Result<Self> {
        let mut texts = Tree::new();
        texts.insert_bytes(store, "LICENSE-MIT", include_bytes!("../LICENSE-MIT"))?;
        texts.insert_bytes(store, "LICENSE-APACHE", include_bytes!("../LICENSE-APACHE"))?;
        Ok(Self {
            name: "rocsmith".into(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            license: Some(env!("CARGO_PKG_LICENSE").into()),
            texts,
            pedigree: Pedigree::Rocsmith,
        })
    }
}

impl Pedigree {
    pub(crate) fn of_files(files: &Tree) -> Self {
        Self::Files { url: None, sha256: files.digest().hex() }
    }
}

/// The licence files of `source` that are nearest to its top, by name.
pub(crate) fn licence_files(source: &Tree) -> Result<Tree> {
    let all = Vec::from_iter(source.iter().filter_map(|(path, entry)| {
        let name = path.rsplit('/').next()?;
        (is_licence_file(name) && entry.digest().is_some())
            .then(|| (path.matches('/').count(), name, entry))
    }));
    let (top, mut texts) = (all.iter().map(|it| it.0).min(), Tree::new());
    for (_, name, entry) in all.into_iter().filter(|it| Some(it.0) == top) {
        texts.insert(
            name,
            entry.digest().copied().map_or(entry.clone(), rocsmith_engine::Entry::file),
        )?;
    }
    Ok(texts)
}

pub(crate) fn is_licence_file(name: &str) -> bool {
    LICENCE_NAMES.iter().any(|start| name.to_ascii_lowercase().starts_with(start))
}

impl Stack<'_> {
    /// The stack's source of `component`, of which the files in `read` were used.
    pub(crate) fn source_part(&self, component: &str, texts: Tree, read: &Tree) -> Result<Part> {
        let locked = self.supplier(component).1.source_package(component);
        let pedigree = match locked.filter(|_| !self.local_sources.contains_key(component)) {
            Some((package, version)) => {
                let (package, version) = (package.to_owned(), version.to_owned());
                Pedigree::Debian { package, version, files: self.tarballs(component)? }
            }
            None => Pedigree::of_files(read),
        };
        Ok(Part {
            name: component.to_owned(),
            version: Some(self.source_of(component)?.version.to_string()),
            license: self.catalog.license(component).map(str::to_owned),
            texts,
            pedigree,
        })
    }

    /// This reads their source, and so finds a patch that does not fit.
    pub(crate) fn device_libs_part(&self) -> Result<Part> {
        if self.installed_bitcode().is_some() {
            return Ok(Part {
                name: DEVICE_LIBS.into(),
                version: None,
                license: self.catalog.license(DEVICE_LIBS).map(str::to_owned),
                texts: Tree::new(),
                pedigree: Pedigree::of_files(&self.bitcode()?.0),
            });
        }
        let is_left_out =
            !self.local_sources.is_empty() && !self.local_sources.contains_key(DEVICE_LIBS);
        let source = self.source(DEVICE_LIBS, &[]).map_err(|error| match is_left_out {
            true => error.hint(
                "pass `--source device-libs=DIR`; with `--toolchain`, installing the distro's \
                 rocm-device-libs serves too",
            ),
            false => error,
        })?;
        self.source_part(DEVICE_LIBS, licence_files(&source)?, &source)
    }

    /// The control files of a binary package.
    pub fn package_control(&self, package: &LockedPackage) -> Result<Tree> {
        self.engine.unpack_deb_control(&pinned(&package.file)?)
    }

    /// The binary package `name`, as a part of what has its files.
    pub(crate) fn package_part(
        &self,
        name: &str,
        license: Option<String>,
        texts: Tree,
    ) -> Result<Part> {
        let locked = self.find_package(name)?.1;
        let file = pinned(&locked.file)?;
        let control = self.package_control(locked)?.read(self.engine.store(), "control")?;
        let control = String::from_utf8_lossy(&control);
        // `Source: NAME (VERSION)` has each only where it is not the binary's own.
        let source = control.lines().find_map(|line| line.strip_prefix("Source:")).unwrap_or(name);
        let mut words = source.split([' ', '(', ')']).filter(|word| !word.is_empty());
        let [package, version] =
            [name, &locked.version].map(|own| words.next().unwrap_or(own).to_owned());
        Ok(Part {
            name: name.to_owned(),
            version: Some(locked.version.clone()),
            license,
            texts,
            pedigree: Pedigree::Debian { package, version, files: vec![file] },
        })
    }
}
