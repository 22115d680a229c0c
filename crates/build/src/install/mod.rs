//! Adds Debian packages to a locked layer, for the programs that `exec` and `test` run.

mod choice;
mod overlay;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rocsmith_catalog::{IndexDates, LockedPackage, Stack};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Layer, Sysroot};
use rocsmith_toolchain::{BinaryPackage, PackageFile, alternative_links};

use crate::folder::store_tarball;
use crate::locked::{LockedStack, locked_sysroot_without};
use crate::resolved::Resolved;

/// The name of the layer that an overlay gets. One on top of that is `installed-2`, and so on.
const LAYER: &str = "installed";

/// What to add to a layer.
#[derive(Debug, Clone, Default)]
pub struct InstallRequest {
    /// Packages of the stack's suites, each as `NAME` or `NAME/SUITE`.
    pub names: Vec<String>,
    /// `.deb` files. Each takes the place of a locked package of the same name.
    pub files: Vec<PathBuf>,
    /// The keys that may have signed the indexes. By default the locked copy of Debian's.
    pub keyring: Option<PathBuf>,
}

/// The packages that were added to a layer.
#[derive(Debug, Clone)]
pub struct Installed {
    /// The locked layer below them.
    pub base: String,
    /// Those that come from the stack's suites.
    pub from_archive: Vec<BinaryPackage>,
    /// The date of each index that they were chosen from. Empty if the lock sufficed.
    pub dates: IndexDates,
    /// Those that the user gave as files.
    pub from_files: Vec<BinaryPackage>,
    /// The locked packages whose place the files take.
    pub replaced: Vec<LockedPackage>,
    /// The names that were asked for, less those that the lock has.
    requested: Vec<String>,
    archive_links: BTreeMap<String, String>,
    file_links: BTreeMap<String, String>,
}

impl Resolved<'_> {
    /// Chooses the packages that `request` takes on top of `layer`, and downloads them. The
    /// programs that are run from then on have them in their sysroot.
    pub fn install(
        &mut self,
        engine: &Engine,
        layer: &str,
        request: &InstallRequest,
    ) -> Result<Installed> {
        if self.installed.is_some() {
            return Err(Error::bad_input("`--toolchain` runs programs on this machine's packages")
                .hint("install them there, or drop `--toolchain`"));
        }
        let base = pinned_top(self.stack.manifest, layer);
        let mut files = Vec::new();
        for path in &request.files {
            let file = read_file(engine, path, self.stack.host.name())
                .map_err(|error| error.context(format!("cannot install {}", path.display())))?;
            files.push(file);
        }
        let from_files = Vec::from_iter(files.iter().map(|file| file.package().clone()));
        let is_given = |name: &str| from_files.iter().any(|file| file.name == name);
        let (replaced, kept): (Vec<_>, Vec<_>) =
            self.stack.packages_of(base)?.into_iter().partition(|locked| is_given(&locked.name));

        let asked_of_suites = self.stack.manifest.layer_chain(base)?;
        let is_present = |name: &String| {
            is_given(name)
                || kept.iter().any(|locked| locked.name == *name)
                || asked_of_suites.iter().any(|layer| layer.packages.contains(name))
        };
        let mut requested = request.names.clone();
        requested.retain(|name| !is_present(name));
        requested.sort();
        requested.dedup();

        let question = choice::Question { requested: &requested, files: &files, locked: &kept };
        let choice = choice::choose(engine, self, &question, request.keyring.as_deref())?;
        let links = |packages: &[BinaryPackage]| {
            let files = packages.iter().map(|package| package.file.clone());
            alternative_links(engine, &Vec::from_iter(files))
        };
        let installed = Installed {
            base: base.to_owned(),
            archive_links: links(&choice.packages)?,
            file_links: links(&from_files)?,
            from_archive: choice.packages,
            dates: choice.dates,
            from_files,
            replaced,
            requested,
        };
        self.added = Some(installed.clone());
        Ok(installed)
    }

    /// The sysroot in which the user's programs run: that of `layer`, with what has been installed.
    pub(crate) fn program_sysroot(&self, layer: &str) -> Result<Sysroot> {
        let Some(added) = &self.added else { return Ok(self.toolchain().runtime(layer)?.0) };
        let LockedStack { manifest, lock, host } = &self.stack;
        let mut sysroot =
            locked_sysroot_without(manifest, lock, *host, &added.base, &added.replaced)?;
        // The files change with each build of theirs, and what they depend on does not.
        for (name, packages, links) in [
            ("the added packages", &added.from_archive, &added.archive_links),
            ("the package files", &added.from_files, &added.file_links),
        ] {
            if !packages.is_empty() {
                let files = packages.iter().map(|package| package.file.clone());
                sysroot = sysroot.with_layer(Layer::new(name, files));
            }
            for (path, target) in links {
                sysroot = sysroot.link(path, target);
            }
        }
        Ok(sysroot)
    }
}

/// `layer`, or the topmost of the layers in which an overlay pins what was installed on it.
fn pinned_top<'a>(stack: &'a Stack, layer: &'a str) -> &'a str {
    let mut top = layer;
    // Each layer comes after the one that it extends.
    for layer in &stack.layers {
        if layer.name.starts_with(LAYER) && layer.extends.as_deref() == Some(top) {
            top = &layer.name;
        }
    }
    top
}

fn read_file(engine: &Engine, path: &Path, architecture: &str) -> Result<PackageFile> {
    if !path.is_file() {
        return Err(Error::bad_input("there is no such file"));
    }
    PackageFile::read(engine, store_tarball(engine, path)?, architecture)
}
