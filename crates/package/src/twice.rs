//! Builds a second time in other surroundings, and compares the two builds.

use std::num::NonZeroUsize;
use std::sync::Arc;

use rocsmith_build::{Plan, Product, Run, TOOLCHAIN, false_clock, gather_inputs};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Isolation, Receipt, Tree, Variation};
use serde::Serialize;

use crate::Differences;
use crate::compare::Side;

/// What came of a second build.
#[derive(Debug, Clone, Serialize)]
pub struct SecondBuild {
    /// What was not as in the first.
    pub varied: Vec<&'static str>,
    /// What should have been varied too, and could not be.
    pub skipped: Vec<&'static str>,
    /// The job counts of the two.
    pub jobs: [usize; 2],
    /// How many files were compared.
    pub files: usize,
    /// Where they differ.
    pub differences: Differences,
}

impl SecondBuild {
    /// Why the answer is no, if it is.
    pub fn error(&self) -> Option<Error> {
        let error = || self.differences.explain(Error::failed("two builds gave different bytes"));
        (!self.differences.is_empty()).then(error)
    }
}

/// Runs `plan` with `engine`, and then in a cache that has only its inputs. No kernel is run, and
/// nothing is published.
pub fn build_twice(engine: &Arc<Engine>, mut plan: Plan<'_>) -> Result<SecondBuild> {
    plan.options.verify.run = Run::None;
    let resolved = &plan.root().resolved;
    let first = flatten(rocsmith_build::run(engine, &plan)?)?;

    let jobs = [engine.config().jobs, engine.config().jobs.saturating_add(1)];
    let clock = false_clock(engine, resolved)?;
    let other = Arc::new(engine.afresh(&gather_inputs(engine, &plan)?, |config| {
        config.cache.push("second-build");
        config.jobs = jobs[1];
        config.variation = Some(Variation::new(clock.path().join("clock.so")));
    })?);
    engine.progress().message("building a second time, in an empty cache");
    let threads =
        rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads() + 1).build();
    let threads = threads.map_err(|error| Error::failed("cannot start threads").reason(error))?;
    let second = threads.install(|| flatten(rocsmith_build::run(&other, &plan)?));
    let second = second.map_err(|error| {
        // Its logs go with its cache.
        let headline = Error::failed("the second build failed, though the first did not")
            .reason(error.headline());
        error.reasons().iter().fold(headline, Error::reason)
    })?;

    let has_users = engine.isolation(&resolved.toolchain().sysroot(TOOLCHAIN)?)? != Isolation::None;
    let mut varied = vec!["paths", "clock", "job count"];
    let mut skipped = Vec::new();
    (if has_users { &mut varied } else { &mut skipped }).push("user");
    let sides = [(engine, &first), (&other, &second)];
    let sides =
        sides.map(|(engine, (files, receipts))| Side { store: engine.store(), files, receipts });
    let jobs = jobs.map(NonZeroUsize::get);
    let files = first.0.len();
    Ok(SecondBuild { varied, skipped, jobs, files, differences: Differences::between(sides)? })
}

/// All the files as the output folder would have them, and all the receipts.
fn flatten(products: Vec<Product>) -> Result<(Tree, Vec<Receipt>)> {
    let mut tree = Tree::new();
    let mut all = Vec::new();
    for Product { component, target, files, receipts, .. } in products {
        tree.merge(&target.map_or(component, |target| target.folder_name()), &files)?;
        all.extend(receipts);
    }
    Ok((tree, all))
}
