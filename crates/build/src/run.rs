//! The third stage: builds and verifies the nodes of a plan, and publishes what they made.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Engine, Tree};

use crate::dispatch::{build_node, check_node, check_source, unverified_kernels};
use crate::hardware::{find_gpu, gpus_of};
use crate::locked::{GEMM, ROCBLAS};
use crate::options::Run;
use crate::plan::{Destination, Plan};
use crate::prefix::Prefix;
use crate::product::Product;

/// The products in one folder of the output.
#[derive(Debug, Clone)]
pub struct PrefixBuild {
    /// Where they are.
    pub folder: PathBuf,
    /// Each after those that it depends on.
    pub products: Vec<Product>,
}

/// Each product's summary, for the terminal.
impl fmt::Display for PrefixBuild {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_rocblas = self.products.iter().any(|product| product.component == ROCBLAS);
        for product in &self.products {
            let mut report = product.report.clone();
            if has_rocblas {
                report.leave_out_distros_rocblas();
            }
            write!(f, "{}: built in {}\n{report}", report.title(), self.folder.display())?;
        }
        Ok(())
    }
}

/// Builds and verifies `plan`, and writes nothing outside the cache. The products are by target,
/// each after those that it depends on.
pub fn run(engine: &Arc<Engine>, plan: &Plan<'_>) -> Result<Vec<Product>> {
    check_machine(engine, plan)?;
    let builds = engine.with_repair(|| build_all(engine, plan))?;
    Ok(builds.into_iter().flat_map(|build| build.products).collect())
}

/// Runs `plan`. Only once every product has passed does it write them to the output folder.
pub fn build(engine: &Arc<Engine>, plan: &Plan<'_>) -> Result<Vec<PrefixBuild>> {
    check_machine(engine, plan)?;
    let prefixes = Prefix::of_plan(plan);
    for prefix in &prefixes {
        prefix.check()?;
    }
    engine.with_repair(|| {
        let builds = build_all(engine, plan)?;
        let products = Vec::from_iter(builds.iter().map(|build| build.products.as_slice()));
        Prefix::publish_all(engine.store(), &prefixes, &products)?;
        Ok(builds)
    })
}

/// The plan's folder of kernels, unverified, for the verbs that test a library themselves.
pub fn unverified_library(engine: &Engine, plan: &Plan<'_>, target: &TargetId) -> Result<Tree> {
    let gemm = plan.nodes().iter().find(|node| node.name() == GEMM);
    unverified_kernels(engine, gemm.unwrap_or(plan.root()), target, &plan.options.library)
}

/// Refuses what cannot be made, or cannot be run on this machine, before anything is downloaded.
fn check_machine(engine: &Arc<Engine>, plan: &Plan<'_>) -> Result<()> {
    plan.check()?;
    let options = &plan.options;
    for node in plan.nodes().iter().filter(|node| node.is_per_target()) {
        let resolved = &node.resolved;
        for target in plan.targets() {
            check_node(engine, node, target, options)?;
            if options.verify.run == Run::Gpu {
                find_gpu(engine.config(), &gpus_of(engine, resolved, target)[0])?;
            }
        }
    }
    Ok(())
}

fn build_all(engine: &Arc<Engine>, plan: &Plan<'_>) -> Result<Vec<PrefixBuild>> {
    for node in plan.nodes() {
        check_source(engine, node)?;
    }
    let mut builds = Vec::new();
    for Destination { folder, target, nodes } in plan.destinations() {
        let mut products = Vec::new();
        // Merging fails if two components have different files under one name.
        let mut all_files = Tree::new();
        for node in nodes {
            let product = build_node(engine, node, target, &plan.options, &products)?;
            all_files.merge("", &product.files)?;
            products.push(product);
        }
        builds.push(PrefixBuild { folder, products });
    }
    Ok(builds)
}
