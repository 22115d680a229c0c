//! Lists what a plan downloads. `fetch`, `--dry-run`, `list` and `rebuild` share this one list.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::{Backport, Origin, Recipe};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Digest, Pinned, redact};
use rocsmith_patch::Commit;

use super::{Builder, Node, Plan};
use crate::locked::{DEVICE_LIBS, HIP};
use crate::resolved::Resolved;
use crate::source::repository_location;
use crate::toolchain::LLVM;

/// What a plan downloads, unless the cache has it.
#[derive(Debug, Clone, Default)]
pub struct Downloads {
    /// The files of a Debian mirror.
    pub files: BTreeSet<Pinned>,
    /// The tarballs and other files that recipes pin, by their URLs without credentials.
    pub tarballs: BTreeMap<String, Digest>,
    /// The commits of sources and of backports. Their sizes are not known in advance.
    pub commits: BTreeSet<Commit>,
}

/// The reasons for needing the HIP runtime that a plan cannot see, as they are found by I/O.
#[derive(Debug, Clone, Copy, Default)]
pub struct HipNeeds {
    /// This machine has a GPU for a target, so kernels will run on it.
    pub has_gpu: bool,
    /// The user's logic files have custom kernels, which include HIP's headers.
    pub has_custom_kernels: bool,
}

impl Downloads {
    /// What building and verifying `plan` needs. It fails if a lock lacks any of that.
    pub fn of_plan(plan: &Plan<'_>, hip: HipNeeds) -> Result<Self> {
        let mut downloads = Self::default();
        for node in plan.nodes() {
            downloads.add(plan, node, hip)?;
        }
        Ok(downloads)
    }

    /// The same for one of its nodes.
    pub fn of_node(plan: &Plan<'_>, node: &Node<'_>, hip: HipNeeds) -> Result<Self> {
        let mut downloads = Self::default();
        downloads.add(plan, node, hip)?;
        Ok(downloads)
    }

    fn add(&mut self, plan: &Plan<'_>, node: &Node<'_>, hip: HipNeeds) -> Result<()> {
        let resolved = &node.resolved;
        let library = &plan.options.library;
        let mut layers = vec![node.layer()];
        match &node.builder {
            Builder::Recipe(recipe) => self.add_recipe_source(resolved, recipe)?,
            _ if node.is_prebuilt(library) => {
                for name in node.source_packages(library)? {
                    self.files.insert(resolved.stack.locked_package(name)?);
                }
            }
            Builder::Gemm if hip.has_custom_kernels => layers.push(HIP),
            Builder::Gemm | Builder::Hipblaslt => {}
        }
        for &component in node.stack_sources(library) {
            let is_installed =
                component == DEVICE_LIBS && resolved.toolchain().installed_bitcode().is_some();
            if !is_installed && !resolved.local_sources.contains_key(component) {
                self.files.extend(resolved.tarballs(component)?);
            }
        }
        for id in node.patches(library) {
            self.commits.extend(backport(resolved, &id)?);
        }
        if resolved.installed.is_some() {
            return Ok(());
        }
        for layer in layers {
            self.files.extend(resolved.supplier(LLVM).layer_files(layer)?);
            // A recipe's programs run on the stack's own runtime, even when the compiler is
            // another's.
            if matches!(node.builder, Builder::Recipe(_)) {
                self.files.extend(resolved.stack.layer_files(layer)?);
            }
        }
        if hip.has_gpu {
            self.files.extend(resolved.stack.layer_files(HIP).unwrap_or_default());
        }
        Ok(())
    }

    fn add_recipe_source(&mut self, resolved: &Resolved<'_>, recipe: &Recipe) -> Result<()> {
        if resolved.local_sources.contains_key(&recipe.component) {
            return Ok(());
        }
        match &recipe.origin {
            Origin::Stack => self.files.extend(resolved.tarballs(&recipe.component)?),
            Origin::Packages(names) => {
                for name in names {
                    self.files.insert(resolved.stack.locked_package(name)?);
                }
            }
            Origin::Tarball { location, sha256, size: Some(size) } if location.contains("://") => {
                self.tarballs.insert(redact(location), Digest::from_hex(sha256, *size)?);
            }
            Origin::Files(files) => {
                for file in files.iter().filter(|file| file.url.contains("://")) {
                    let digest = Digest::from_hex(&file.sha256, file.size)?;
                    self.tarballs.insert(redact(&file.url), digest);
                }
            }
            Origin::Git { repository, commit } => {
                let repository = repository_location(resolved, recipe, repository)?;
                self.commits.insert(Commit {
                    repository,
                    hash: commit.clone(),
                    with_parent: false,
                });
            }
            _ => {}
        }
        Ok(())
    }
}

/// The commit that a patch takes its diff from, if it has none of its own.
fn backport(resolved: &Resolved<'_>, id: &str) -> Result<Option<Commit>> {
    let patch = resolved.catalog.patch(id)?;
    if !patch.diff.is_empty() {
        return Ok(None);
    }
    Ok(match patch.backport.clone() {
        Some(Backport { repository: Some(repository), commit: Some(hash), .. }) => {
            let repository = resolved.data.reachable(&repository).map(str::to_owned);
            Some(Commit { repository, hash, with_parent: true })
        }
        _ => None,
    })
}
