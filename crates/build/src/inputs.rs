//! Lists all that a build takes from outside.

use rocsmith_catalog::{Backport, Recipe};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Inputs, Pinned};
use rocsmith_patch::Commit;

use crate::compiler::LLVM;
use crate::device_libs::DEVICE_LIBS;
use crate::recipe::Node;
use crate::stack::{GEMM_SOURCES, HIP, ROCBLAS};
use crate::{Kernels, LibraryOptions, Stack, TOOLCHAIN, patch_file};

impl Stack<'_> {
    /// What building and verifying `recipe` needs, or with none the GEMM library. A source that is
    /// on this machine or at a URL is brought into the store now.
    pub fn inputs(
        &self,
        recipe: Option<&Recipe>,
        library: &LibraryOptions,
    ) -> Result<Inputs<Commit>> {
        let mut inputs = Inputs::default();
        for Node { stack, recipe, .. } in self.nodes(recipe)? {
            let (mut layers, mut sources) = (vec![TOOLCHAIN], Vec::new());
            let mut patches = Vec::new();
            match &recipe {
                Some(recipe) => {
                    stack.add_source_inputs(recipe, &mut inputs)?;
                    patches = stack.patches_for(recipe);
                    let is_hip =
                        recipe.per_target && stack.resolution.versions.contains_key(DEVICE_LIBS);
                    sources.extend(is_hip.then_some(DEVICE_LIBS));
                    layers = vec![&recipe.layer];
                }
                None if library.kernels == Kernels::Distro => {
                    inputs.files.insert(stack.rocblas_package()?);
                }
                None => {
                    sources.extend(GEMM_SOURCES);
                    let logic = stack.users_logic(library)?;
                    layers.extend(
                        logic.iter().any(|it| !it.custom_sources.is_empty()).then_some(HIP),
                    );
                }
            }
            for name in sources {
                patches.extend(stack.patches_of(name));
                let is_installed = name == DEVICE_LIBS && stack.installed_bitcode().is_some();
                if !is_installed && !stack.local_sources.contains_key(name) {
                    inputs.files.extend(stack.tarballs(name)?);
                }
            }
            for id in patches {
                inputs.attachments.extend(stack.backport(&id)?);
            }
            if stack.installed.is_none() {
                stack.add_layers(&layers, recipe.is_some(), &mut inputs)?;
            }
        }
        Ok(inputs)
    }

    fn add_layers(
        &self,
        layers: &[&str],
        runs_programs: bool,
        inputs: &mut Inputs<Commit>,
    ) -> Result<()> {
        for layer in layers {
            inputs.files.extend(self.files_of(self.supplier(LLVM), layer)?);
            // Programs run on the stack's own runtime, even when the compiler is another's.
            if runs_programs {
                inputs.files.extend(self.layer_files(layer)?);
            }
        }
        if self.targets().iter().any(|target| self.find_gpu(target).is_ok()) {
            inputs.files.extend(self.layer_files(HIP).unwrap_or_default());
        }
        Ok(())
    }

    /// The commit that a patch takes its diff from, if it has none of its own.
    fn backport(&self, id: &str) -> Result<Option<Commit>> {
        let patch = self.catalog.patch(id)?;
        Ok(match patch.backport.clone().filter(|_| patch.diff.is_empty()) {
            Some(Backport { repository: Some(repository), commit: Some(hash), .. }) => {
                let repository = self.data.reachable(&repository).map(str::to_owned);
                Some(Commit { repository, hash, with_parent: true })
            }
            _ => None,
        })
    }

    /// Every file that building `kernels` downloads, and those of the further `layers`.
    pub fn downloads(&self, kernels: Kernels, layers: &[String]) -> Result<Vec<Pinned>> {
        let mut files = match kernels {
            Kernels::Native => [self.tarballs(DEVICE_LIBS)?, self.tarballs(ROCBLAS)?].concat(),
            Kernels::Distro => vec![self.rocblas_package()?],
        };
        let has_gpu = self.targets().iter().any(|target| self.find_gpu(target).is_ok());
        for layer in layers.iter().map(String::as_str).chain(has_gpu.then_some(HIP)) {
            files.extend(self.layer_files(layer)?);
        }
        files.extend(self.files_of(self.supplier(LLVM), TOOLCHAIN)?);
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup();
        Ok(files)
    }

    /// Fetches the commits that a build's patches name, so that it can be done offline.
    pub fn fetch_backports(&self) -> Result<()> {
        let chosen = self.resolution.patches.iter();
        chosen.filter(|patch| self.source_of(&patch.component).is_ok()).try_for_each(|patch| {
            patch_file(&self.engine, self.data, self.catalog.patch(&patch.id)?).map(drop)
        })
    }

    /// Every file of the mirror's that building `recipe` downloads. What has another home, such as
    /// a commit, is fetched now.
    pub fn recipe_downloads(&self, recipe: &Recipe, kernels: Kernels) -> Result<Vec<Pinned>> {
        let inputs =
            self.inputs(Some(recipe), &LibraryOptions { kernels, ..Default::default() })?;
        self.engine.fetch_attachments(&inputs).map(|()| inputs.files.into_iter().collect())
    }
}
