//! One component as it was built for one target, with all that a package says of it.

use rocsmith_catalog::{LockedPackage, Recipe, TargetId, Version};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Digest, Receipt, Tree};

use crate::compiler::LLVM;
use crate::library::Made;
use crate::stack::ROCBLAS;
use crate::{GEMM, Kernels, LIBRARY, LibraryOptions, Part, Report, Stack, TOOLCHAIN, patch_file};

/// What was built, from what and with what. None of it depends on the cache or on the time.
#[derive(Debug, Clone)]
pub struct Product {
    /// The component.
    pub component: String,
    /// Its version; for the GEMM library, that of the rocBLAS that it is for.
    pub version: Version,
    /// What its recipe says that it is; for the GEMM library, whose tuning it has.
    pub description: String,
    /// The calls that fail with it, or do not reach it, each in a few sentences.
    pub caveats: Vec<String>,
    /// `None` for a program for the host.
    pub target: Option<TargetId>,
    /// What it installs, as a prefix.
    pub files: Tree,
    /// The components that it needs beside it.
    pub depends: Vec<String>,
    /// Whether it was cut out of a binary package, and not built from source.
    pub prebuilt: bool,
    /// The most that is known of its device code: `compiled`, `simulated` or `hardware`.
    pub evidence: String,
    /// What it is derived from.
    pub parts: Vec<Part>,
    /// The IDs of the patches that were applied to those, and their digests.
    pub patches: Vec<(String, Digest)>,
    /// The locked packages that built it. There are none with an installed compiler.
    pub tools: Vec<LockedPackage>,
    /// Of the actions that built it, each after those that it needed.
    pub receipts: Vec<Receipt>,
}

impl Product {
    /// The licence files of its parts, each in a folder named for its part.
    pub fn licences(&self) -> Result<Tree> {
        let mut all = Tree::new();
        self.parts.iter().try_for_each(|part| all.merge(&part.name, &part.texts)).map(|()| all)
    }
}

impl Stack<'_> {
    /// The version of what `recipe` builds or, with none, of the rocBLAS that the library is for.
    pub fn version_of(&self, recipe: Option<&Recipe>) -> Result<Version> {
        match recipe {
            Some(recipe) => recipe.version_in(self.manifest).cloned(),
            None => {
                let rocblas = self.resolution.versions.get(ROCBLAS);
                Ok(rocblas.cloned().unwrap_or(Version::new(0, 0, 0)))
            }
        }
    }

    pub(crate) fn gemm_product(
        &self,
        target: &TargetId,
        options: &LibraryOptions,
        made: Made,
        report: &Report,
    ) -> Result<Product> {
        let (mut files, prebuilt) = (Tree::new(), options.kernels == Kernels::Distro);
        files.merge(LIBRARY, &made.files)?;
        let patches = self.resolution.patches.iter().filter(|_| !prebuilt).map(|it| it.id.clone());
        Ok(Product {
            component: GEMM.to_owned(),
            version: self.version_of(None)?,
            description: report.tuning().to_owned(),
            caveats: report.caveats(),
            target: Some(target.clone()),
            files,
            depends: Vec::new(),
            prebuilt,
            evidence: report.evidence().to_owned(),
            patches: self.digests_of(patches, &made.parts)?,
            parts: made.parts,
            tools: if prebuilt { Vec::new() } else { self.tools(TOOLCHAIN)? },
            receipts: made.receipts,
        })
    }

    /// Of those of `patches` that are for one of `parts`.
    pub(crate) fn digests_of(
        &self,
        patches: impl IntoIterator<Item = String>,
        parts: &[Part],
    ) -> Result<Vec<(String, Digest)>> {
        let mut digests = Vec::new();
        for id in patches {
            let patch = self.catalog.patch(&id)?;
            let is_applied = patch.component == self.resolution.component
                || parts.iter().any(|part| part.name == patch.component);
            if is_applied && digests.iter().all(|(known, _)| *known != id) {
                digests.push((
                    id,
                    Digest::of(
                        &patch_file(&self.engine, self.data, patch)?.bytes[patch.header.len()..],
                    ),
                ));
            }
        }
        Ok(digests)
    }

    pub(crate) fn tools(&self, layer: &str) -> Result<Vec<LockedPackage>> {
        match self.installed {
            Some(_) => Ok(Vec::new()),
            None => self.packages_of(self.supplier(LLVM), layer),
        }
    }
}
