//! Lists all that a plan takes from outside. `fetch`, `--dry-run` and `rebuild` share this one list.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::{Backport, Origin, Recipe};
use rocsmith_diagnostic::{IoContext, Result};
use rocsmith_engine::{Config, Digest, Engine, Inputs, Pinned, redact};
use rocsmith_patch::Commit;

use crate::folder::files_below;
use crate::gemm::logic_files::users_logic;
use crate::hardware::find_gpu;
use crate::locked::{DEVICE_LIBS, HIP, TOOLCHAIN};
use crate::options::Kernels;
use crate::plan::{Builder, Node, Plan};
use crate::resolved::Resolved;
use crate::source::{Sources, repository_location};
use crate::toolchain::LLVM;

/// What a plan downloads, unless the cache has it.
#[derive(Debug, Clone, Default)]
pub struct Downloads {
    /// The files of a Debian mirror.
    pub files: BTreeSet<Pinned>,
    /// The tarballs that recipes pin, by their URLs without credentials.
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

impl HipNeeds {
    /// Looks at this machine, and writes nothing. Any kernel's source beside the user's logic files
    /// is taken to be in use.
    pub fn estimate(config: &Config, plan: &Plan<'_>) -> Result<Self> {
        let mut has_custom_kernels = false;
        if let Some(path) = &plan.options.library.logic {
            let metadata = path.metadata().at("read", path)?;
            let names = if metadata.is_dir() {
                files_below(path, |_| true)?
            } else {
                let file = path.canonicalize().at("find", path)?;
                files_below(file.parent().unwrap_or(&file), |name| !name.contains('/'))?
            };
            has_custom_kernels =
                names.iter().any(|name| name.ends_with(".hip") || name.ends_with(".s"));
        }
        Ok(Self { has_gpu: has_gpu(config, plan), has_custom_kernels })
    }
}

fn has_gpu(config: &Config, plan: &Plan<'_>) -> bool {
    plan.targets().iter().any(|target| find_gpu(config, target).is_ok())
}

impl Downloads {
    /// What building and verifying `plan` needs.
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
        let mut layers = vec![TOOLCHAIN];
        match &node.builder {
            Builder::Recipe(recipe) => {
                self.add_recipe_source(resolved, recipe)?;
                layers = vec![&recipe.layer];
            }
            Builder::Gemm if library.kernels == Kernels::Distro => {
                self.files.insert(resolved.stack.rocblas_package()?);
            }
            Builder::Gemm if hip.has_custom_kernels => layers.push(HIP),
            Builder::Gemm => {}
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
            if !node.is_gemm() {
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
            Origin::Package(name) => {
                self.files.insert(resolved.stack.locked_package(name)?);
            }
            Origin::Tarball { location, sha256, size: Some(size) } if location.contains("://") => {
                self.tarballs.insert(redact(location), Digest::from_hex(sha256, *size)?);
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

/// All that building `plan` in another cache needs. A recipe's source that is on this machine or
/// at a URL is brought into the store now.
pub fn gather_inputs(engine: &Engine, plan: &Plan<'_>) -> Result<Inputs<Commit>> {
    let library = &plan.options.library;
    let mut hip = HipNeeds { has_gpu: has_gpu(engine.config(), plan), has_custom_kernels: false };
    let mut blobs = BTreeSet::new();
    for node in plan.nodes() {
        match &node.builder {
            Builder::Recipe(recipe) => {
                blobs.extend(Sources::new(engine, &node.resolved).recipe_blobs(recipe)?)
            }
            Builder::Gemm if library.kernels == Kernels::Native => {
                let logic = users_logic(engine, library)?;
                hip.has_custom_kernels = logic.iter().any(|file| !file.custom_sources.is_empty());
            }
            Builder::Gemm => {}
        }
    }
    let Downloads { files, commits, .. } = Downloads::of_plan(plan, hip)?;
    Ok(Inputs { files, blobs, attachments: commits })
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
