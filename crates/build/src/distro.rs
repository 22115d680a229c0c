//! Cuts a target's library out of one that is already built: the distro's, or anyone's.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Entry, Tree};

use crate::library::belongs;
use crate::stack::ROCBLAS;
use crate::{Part, Stack};

/// An install to take libraries from, in place of the stack's package.
#[derive(Debug, Clone, Default)]
pub struct Donor {
    /// What reports call it.
    pub name: String,
    /// For each target, the files that rocBLAS may open, and where they are on the host.
    pub files: BTreeMap<TargetId, BTreeMap<String, PathBuf>>,
}

impl Stack<'_> {
    pub(crate) fn donated_library(&self, target: &TargetId, donor: &Donor) -> Result<Tree> {
        let missing = || Error::failed(format!("{} has no kernels for {target}", donor.name));
        self.store_files(donor.files.get(target).ok_or_else(missing)?)
    }

    /// Copies files of the host into the store, under these names.
    pub fn store_files(&self, files: &BTreeMap<String, PathBuf>) -> Result<Tree> {
        let mut tree = Tree::new();
        for (name, path) in files {
            tree.insert(name, Entry::file(self.engine.store().put_file(path)?))?;
        }
        Ok(tree)
    }

    /// The files for `target` in the stack's package, unchanged, and that package.
    pub fn distro_library(&self, target: &TargetId) -> Result<(Tree, Part)> {
        let (name, processor) = (self.rocblas_package_name()?, &target.processor().name);
        let package = self.rocblas_package()?;
        let (folder, docs) =
            (format!("lib/{}/rocblas", self.host.multiarch()), format!("share/doc/{name}"));
        let key = format!("the library files for {processor}, and the copyright");
        let wanted = |path: &str| match path.strip_prefix(&folder) {
            Some(below) => belongs(below, processor),
            None => path.strip_prefix(&docs) == Some("/copyright"),
        };
        let all = self.engine.unpack_deb(&package, "usr", &key, wanted)?;
        let cut = all.subtree(&folder);
        let mut files = Tree::new();
        for (path, entry) in cut.iter() {
            files.insert(path.rsplit('/').next().unwrap_or(path), entry.clone())?;
        }
        // A file for every processor is there whether or not it has anything for this one.
        if !files.iter().any(|(name, _)| name.contains(processor.as_str())) {
            return Err(Error::failed(format!("{} has no kernels for {target}", package.name()))
                .hint("drop `--kernels distro` to build them"));
        }
        let license = self.catalog.license(ROCBLAS).map(str::to_owned);
        Ok((files, self.package_part(name, license, all.subtree(&docs))?))
    }
}
