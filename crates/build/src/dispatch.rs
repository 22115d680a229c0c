//! Hands a node to its builder. After the plan, only this file knows which that is.

use std::collections::BTreeSet;
use std::sync::Arc;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Engine, Tree};

use crate::gemm::build_gemm;
use crate::gemm::library::make_library;
use crate::gemm::logic_files::users_logic;
use crate::hipblaslt::{self, build_hipblaslt};
use crate::locked::GEMM;
use crate::options::{BuildOptions, Kernels, LibraryOptions, Run};
use crate::plan::{Builder, Node};
use crate::product::Product;
use crate::recipe::job::Job;
use crate::resolved::check_library_options;
use crate::source::Sources;
use crate::timings::Timings;

/// What a node takes from outside that no lock lists.
#[derive(Default)]
pub(crate) struct LocalInputs {
    /// Its source, in the store, if that is on this machine or at a URL.
    pub blobs: BTreeSet<Digest>,
    /// Whether the user's logic files give it custom kernels.
    pub has_custom_kernels: bool,
}

/// Reads those inputs of `node`.
pub(crate) fn local_inputs(
    engine: &Engine,
    node: &Node<'_>,
    library: &LibraryOptions,
) -> Result<LocalInputs> {
    let mut inputs = LocalInputs::default();
    match &node.builder {
        Builder::Gemm if library.kernels == Kernels::Distro => {}
        Builder::Hipblaslt => {}
        Builder::Gemm => {
            let logic = users_logic(engine, library)?;
            inputs.has_custom_kernels = logic.iter().any(|file| !file.custom_sources.is_empty());
        }
        Builder::Recipe(recipe) => {
            inputs.blobs.extend(Sources::new(engine, &node.resolved).recipe_blobs(recipe)?);
        }
    }
    Ok(inputs)
}

/// Refuses a node that this machine cannot build for `target`. It downloads nothing.
pub(crate) fn check_node(
    engine: &Arc<Engine>,
    node: &Node<'_>,
    target: &TargetId,
    options: &BuildOptions,
) -> Result<()> {
    let resolved = &node.resolved;
    match &node.builder {
        Builder::Hipblaslt if options.verify.run == Run::Gpu => {
            Err(Error::bad_input("a build runs hipBLASLt's kernels only on the simulator")
                .hint("drop `--run gpu`, and run `hipblaslt-bench -v` with `exec --device gpu`"))
        }
        Builder::Gemm | Builder::Hipblaslt => Ok(()),
        Builder::Recipe(recipe) => {
            Job { engine, resolved, recipe, target: Some(target), options }.check()
        }
    }
}

/// Fetches and patches the source of `node`, so that a bad one is found before anything slow starts.
pub(crate) fn check_source(engine: &Engine, node: &Node<'_>) -> Result<()> {
    match &node.builder {
        // Which logic files it reads depends on the target, so it does this as its first step.
        Builder::Gemm => Ok(()),
        Builder::Hipblaslt => Ok(()),
        Builder::Recipe(recipe) => {
            Sources::new(engine, &node.resolved).recipe_source(recipe).map(drop)
        }
    }
}

/// `earlier` has the products of all that `node` depends on.
pub(crate) fn build_node(
    engine: &Arc<Engine>,
    node: &Node<'_>,
    target: Option<&TargetId>,
    options: &BuildOptions,
    earlier: &[Product],
) -> Result<Product> {
    let resolved = &node.resolved;
    match &node.builder {
        Builder::Gemm => build_gemm(
            engine,
            resolved,
            target.expect("the GEMM library is built for a target"),
            options,
        ),
        Builder::Hipblaslt => {
            let target = target.expect("hipBLASLt's kernels are built for a target");
            build_hipblaslt(engine, resolved, target, options)
        }
        Builder::Recipe(recipe) => {
            // Kernels are loaded at run time, so other kernels make nothing compile again.
            let mut linked = Tree::new();
            let mut kernels = Tree::new();
            for product in earlier.iter().filter(|product| node.below.contains(&product.component))
            {
                let files = if product.component == GEMM { &mut kernels } else { &mut linked };
                files.merge("", &product.files)?;
            }
            Job { engine, resolved, recipe, target, options }.run(&linked, &kernels)
        }
    }
}

/// The folder of kernels that `node` is, unverified.
pub(crate) fn unverified_kernels(
    engine: &Engine,
    node: &Node<'_>,
    target: &TargetId,
    library: &LibraryOptions,
) -> Result<Tree> {
    let resolved = &node.resolved;
    let timings = &mut Timings::default();
    match &node.builder {
        Builder::Gemm => {
            check_library_options(resolved, target, library)?;
            Ok(make_library(engine, resolved, target, library, timings)?.files)
        }
        Builder::Hipblaslt => {
            hipblaslt::check_options(resolved, target, library)?;
            Ok(hipblaslt::make_library(engine, resolved, target, library, timings)?.files)
        }
        Builder::Recipe(_) => Err(Error::failed("this build has no GEMM library")),
    }
}
