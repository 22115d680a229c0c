//! One component of a plan. Its methods answer for every builder, so that the later stages need
//! not tell them apart.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::{Origin, Recipe, Request, TargetId, Version};
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::ProblemType;

use crate::data::is_recipe_file;
use crate::gemm::shipped::shipped_path;
use crate::hipblaslt;
use crate::locked::{DEVICE_LIBS, GEMM, GEMM_SOURCES, HIPBLASLT, ROCBLAS, TOOLCHAIN};
use crate::options::{Kernels, LibraryOptions};
use crate::recipe::instances::{chosen_instances, types_of_dropped_instances};
use crate::release::can_build;
use crate::resolved::{Resolved, check_library_options};
use crate::toolchain::LLVM;

/// What makes a node.
#[derive(Debug, Clone)]
pub(crate) enum Builder {
    /// rocsmith's own builder of rocBLAS's GEMM library.
    Gemm,
    /// Its builder of hipBLASLt's kernels.
    Hipblaslt,
    /// A file in `recipes/`.
    Recipe(Box<Recipe>),
}

/// One component of a plan. It is built once for each target, unless it is a program for the host.
pub struct Node<'a> {
    /// The versions and patches that it is built with.
    pub resolved: Resolved<'a>,
    /// Outside the plan, only `dispatch` reads this.
    pub(crate) builder: Builder,
    /// All that it depends on, directly or not.
    pub below: BTreeSet<String>,
    /// Whether the user named it. Otherwise it is only a dependency.
    pub is_requested: bool,
}

/// How much of a component one build of it holds.
pub(crate) enum Coverage {
    /// A library has kernels for these.
    ProblemTypes(Vec<ProblemType>),
    /// These instances of its templates were compiled.
    Instances(BTreeSet<String>),
}

impl<'a> Node<'a> {
    pub(super) fn new(resolved: Resolved<'a>, builder: Builder) -> Self {
        Self { resolved, builder, below: BTreeSet::new(), is_requested: false }
    }

    /// The component.
    pub fn name(&self) -> &str {
        match &self.builder {
            Builder::Gemm => GEMM,
            Builder::Hipblaslt => HIPBLASLT,
            Builder::Recipe(recipe) => &recipe.component,
        }
    }

    /// What it is, in a line.
    pub fn description(&self) -> &str {
        match &self.builder {
            Builder::Gemm => "The GEMM kernels and size tables that rocBLAS loads",
            Builder::Hipblaslt => "The GEMM kernels and size tables that hipBLASLt loads",
            Builder::Recipe(recipe) => &recipe.description,
        }
    }

    /// Whether it is taken from the distro's binary packages, and so is made from no source.
    pub fn is_prebuilt(&self, library: &LibraryOptions) -> bool {
        match &self.builder {
            Builder::Gemm | Builder::Hipblaslt => library.kernels == Kernels::Distro,
            Builder::Recipe(recipe) => recipe.prebuilt,
        }
    }

    /// Whether it has device code. Otherwise it is a program for the host.
    pub fn is_per_target(&self) -> bool {
        match &self.builder {
            Builder::Gemm | Builder::Hipblaslt => true,
            Builder::Recipe(recipe) => recipe.per_target,
        }
    }

    /// Whether programs on a GPU may load shared libraries of its.
    pub fn has_libraries(&self) -> bool {
        match &self.builder {
            Builder::Gemm | Builder::Hipblaslt => false,
            Builder::Recipe(recipe) => recipe.per_target && !recipe.headers_only,
        }
    }

    /// Its version. The GEMM library has that of the rocBLAS that it is for.
    pub fn version(&self) -> Result<Version> {
        match &self.builder {
            Builder::Gemm => {
                let rocblas = self.versions().get(ROCBLAS);
                Ok(rocblas.cloned().unwrap_or(Version::new(0, 0, 0)))
            }
            Builder::Hipblaslt => Ok(hipblaslt::version(&self.resolved)),
            Builder::Recipe(recipe) => recipe.version_in(self.resolved.manifest()).cloned(),
        }
    }

    /// The version of the source that it is made from, which need not be its own.
    pub fn source_version(&self) -> Result<Version> {
        match &self.builder {
            Builder::Gemm => Ok(self.resolved.source_of(ROCBLAS)?.version.clone()),
            Builder::Hipblaslt | Builder::Recipe(_) => self.version(),
        }
    }

    /// Whether the same component could be built on the same stack for `target`.
    pub(super) fn could_build_for(&self, target: &TargetId) -> bool {
        let request = Request { targets: vec![target.clone()], ..self.resolved.request.clone() };
        let Ok(supplied) = self.resolved.catalog.supply(&request) else { return false };
        if self.is_per_target()
            && supplied.resolution.patches.iter().any(|patch| patch.component == LLVM)
        {
            return false;
        }
        match &self.builder {
            Builder::Gemm => can_build(target.processor()),
            Builder::Hipblaslt => hipblaslt::can_compile(&self.resolved, target),
            Builder::Recipe(recipe) => {
                chosen_instances(recipe, Some(target), &ProblemType::all()).is_ok()
            }
        }
    }

    /// The version of each component that it is built with.
    pub fn versions(&self) -> &BTreeMap<String, Version> {
        &self.resolved.resolution.versions
    }

    /// The component whose source it is made from, if that is not rocsmith itself.
    pub fn source_component(&self) -> Option<&str> {
        match &self.builder {
            Builder::Gemm => Some(ROCBLAS),
            Builder::Hipblaslt => None,
            Builder::Recipe(recipe) => Some(&recipe.component),
        }
    }

    /// The components whose sources it reads from a stack, apart from a recipe's own.
    pub(crate) fn stack_sources(&self, library: &LibraryOptions) -> &'static [&'static str] {
        match &self.builder {
            Builder::Gemm if library.kernels == Kernels::Native => &GEMM_SOURCES,
            Builder::Hipblaslt if library.kernels == Kernels::Native => &[DEVICE_LIBS],
            Builder::Recipe(recipe)
                if recipe.per_target && self.versions().contains_key(DEVICE_LIBS) =>
            {
                &[DEVICE_LIBS]
            }
            _ => &[],
        }
    }

    /// The IDs of the patches that building it applies.
    pub fn patches(&self, library: &LibraryOptions) -> Vec<String> {
        let mut patches = match &self.builder {
            Builder::Gemm | Builder::Hipblaslt => Vec::new(),
            Builder::Recipe(recipe) => self.resolved.patches_for(recipe),
        };
        for component in self.stack_sources(library) {
            patches.extend(self.resolved.patches_of(component));
        }
        patches
    }

    /// The layer of the stack that it is built in.
    pub(crate) fn layer(&self) -> &str {
        match &self.builder {
            Builder::Gemm | Builder::Hipblaslt => TOOLCHAIN,
            Builder::Recipe(recipe) => &recipe.layer,
        }
    }

    /// The distro's binary packages that it is made from.
    pub(crate) fn source_packages(&self, library: &LibraryOptions) -> Result<Vec<&str>> {
        Ok(match &self.builder {
            Builder::Gemm if self.is_prebuilt(library) => {
                vec![self.resolved.stack.package_name(ROCBLAS)?]
            }
            Builder::Hipblaslt if self.is_prebuilt(library) => {
                vec![self.resolved.stack.package_name(HIPBLASLT)?]
            }
            Builder::Gemm | Builder::Hipblaslt => Vec::new(),
            Builder::Recipe(recipe) => match &recipe.origin {
                Origin::Packages(names) => names.iter().map(String::as_str).collect(),
                _ => Vec::new(),
            },
        })
    }

    /// Whether building it reads the data file at `path`, which is no manifest and no patch.
    pub(crate) fn reads(&self, path: &str) -> bool {
        match &self.builder {
            Builder::Gemm | Builder::Hipblaslt => {
                let Resolved { data, catalog, .. } = self.resolved;
                let is_tuning_of = |target: &TargetId| {
                    shipped_path(data, catalog, target.processor()).is_some_and(|own| own == path)
                };
                path.starts_with("kernels/")
                    || path.starts_with("tuning/")
                        && self.resolved.targets().iter().any(is_tuning_of)
            }
            Builder::Recipe(recipe) => is_recipe_file(&recipe.component, path),
        }
    }

    /// The data folder with the sources of what verifies it.
    pub(crate) fn verifier_folder(&self) -> &'static str {
        match &self.builder {
            Builder::Gemm | Builder::Hipblaslt => "client/",
            Builder::Recipe(_) => "runtime/",
        }
    }

    /// The paths in a prefix that it is known to install before it is built.
    pub(crate) fn declared_outputs(&self) -> &[String] {
        match &self.builder {
            Builder::Gemm | Builder::Hipblaslt => &[],
            Builder::Recipe(recipe) => &recipe.outputs,
        }
    }

    /// What it holds for `target`, once `library` has chosen the problem types.
    pub(crate) fn coverage(
        &self,
        target: Option<&TargetId>,
        library: &LibraryOptions,
    ) -> Result<Coverage> {
        match &self.builder {
            Builder::Gemm | Builder::Hipblaslt => {
                Ok(Coverage::ProblemTypes(library_types(library)))
            }
            Builder::Recipe(recipe) => {
                let instances = chosen_instances(recipe, target, &library.problem_types)?;
                Ok(Coverage::Instances(
                    instances.iter().map(|instance| instance.name.clone()).collect(),
                ))
            }
        }
    }

    /// The problem types that an earlier build had and this one leaves out. `earlier` has the names
    /// in that build's [`Coverage`].
    pub(crate) fn types_left_out(
        &self,
        earlier: &BTreeSet<&str>,
        target: Option<&TargetId>,
        library: &LibraryOptions,
    ) -> Result<BTreeSet<ProblemType>> {
        match &self.builder {
            Builder::Gemm | Builder::Hipblaslt => {
                let wanted = library_types(library);
                let is_left_out = |problem: &ProblemType| {
                    earlier.contains(&*problem.to_string()) && !wanted.contains(problem)
                };
                Ok(ProblemType::all().into_iter().filter(is_left_out).collect())
            }
            Builder::Recipe(recipe) => {
                types_of_dropped_instances(recipe, earlier, target, &library.problem_types)
            }
        }
    }

    /// Fails if two of its targets would install different files under one name.
    pub fn require_distinct_targets(&self) -> Result<()> {
        match &self.builder {
            Builder::Gemm => self.resolved.rocblas.require_distinct_names(self.resolved.targets()),
            Builder::Hipblaslt | Builder::Recipe(_) => Ok(()),
        }
    }

    pub(super) fn check(&self, library: &LibraryOptions) -> Result<()> {
        let resolved = &self.resolved;
        match &self.builder {
            Builder::Gemm => {
                self.require_distinct_targets()?;
                for target in resolved.targets() {
                    check_library_options(resolved, target, library)?;
                }
            }
            Builder::Hipblaslt => {
                for target in resolved.targets() {
                    hipblaslt::check_options(resolved, target, library)?;
                }
            }
            Builder::Recipe(recipe) if recipe.per_target => {
                resolved.require_unpatched_compiler()?;
                resolved.toolchain().compiler_sysroot(&recipe.layer).map_err(|error| {
                    error.context(format!("cannot build {} with this compiler", recipe.component))
                })?;
                for target in resolved.targets() {
                    chosen_instances(recipe, Some(target), &library.problem_types)?;
                }
            }
            // A program for the host may be the patched compiler itself.
            Builder::Recipe(_) => {}
        }
        Ok(())
    }
}

/// A distro's library is never cut down to the types that were asked for.
fn library_types(library: &LibraryOptions) -> Vec<ProblemType> {
    match library.kernels {
        Kernels::Native => library.problem_types.clone(),
        Kernels::Distro => ProblemType::all(),
    }
}
