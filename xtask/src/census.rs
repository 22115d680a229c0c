//! `cargo xtask census`: runs every kernel of a stack's rocBLAS package on the simulator, and prints
//! what the stack's manifest should record.

use std::collections::BTreeMap;
use std::sync::Arc;

use clap::Args;
use rocsmith_build::{Resolved, distro_library, simulator_runner};
use rocsmith_catalog::{Request, TargetId};
use rocsmith_commands::Context;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_formats::tensile::Solution;
use rocsmith_kernel_check::{Failure, Library, Selection, fingerprint};

#[derive(Args)]
pub(crate) struct Flags {
    /// The stack whose package is run
    #[arg(long, value_name = "NAME")]
    stack: String,
    /// The processors to run it for
    #[arg(long, value_name = "GPU", required = true, value_delimiter = ',')]
    target: Vec<String>,
}

impl Flags {
    pub(crate) fn run(&self, context: &Context) -> Result<()> {
        for name in &self.target {
            let target = context.catalog().targets().parse_one(name)?;
            let request =
                Request { stack: Some(self.stack.clone()), ..Request::new(vec![target.clone()]) };
            print!("{}", census(&context.engine()?.into(), &context.resolve(&request)?, &target)?);
        }
        Ok(())
    }
}

/// The manifest's text for one processor: its defects, and its line of `fully-simulated`.
fn census(engine: &Arc<Engine>, resolved: &Resolved<'_>, target: &TargetId) -> Result<String> {
    let processor = &target.processor().name;
    let (files, _) = distro_library(engine, resolved, target)?;
    // The defects that are listed already are not passed on, so that they run too.
    let library = Library::open_as(engine, target, &files, resolved.rocblas.loader, processor)?;
    let failures =
        library.smoke_test_all(&simulator_runner(engine, resolved)?, Selection::Census).err();
    let failures = failures.unwrap_or_default();

    let mut by_file_and_reason = BTreeMap::<_, Vec<&Failure>>::new();
    for failure in &failures {
        if failure.kernel.is_none() {
            return Err(failure.error.clone());
        }
        by_file_and_reason
            .entry((&failure.file, reason(&failure.error)))
            .or_default()
            .push(failure);
    }

    let mut text = String::new();
    for ((file, reason), failures) in by_file_and_reason {
        let mut solutions = Vec::new();
        for shard in library.folder().shards().filter(|shard| shard.file_name() == *file) {
            solutions.extend(shard.file.solutions.iter().filter(|solution| {
                failures.iter().any(|failure| failure.kernel.as_ref() == Some(&solution.name))
            }));
        }
        text += &defect(processor, &solutions, &reason);
    }
    for failure in &failures {
        eprintln!("{processor} {}: {}", failure.file, failure.error);
    }
    // A kernel that cannot be tested is listed with the defects, so it is not shipped either.
    let digest = resolved.rocblas.digest_for(target, &files)?;
    text += &format!("# For `fully-simulated`:\n# {processor} = \"{digest}\"\n\n");
    Ok(text)
}

/// The kind of a failure, without its addresses and values.
fn reason(error: &Error) -> String {
    let cause = error.reasons().first().map_or(error.headline(), String::as_str);
    cause.split([':', '\n']).next().unwrap_or(cause).to_owned()
}

fn defect(processor: &str, solutions: &[&Solution], reason: &str) -> String {
    let mut indexes: Vec<u32> = solutions.iter().map(|solution| solution.index).collect();
    indexes.sort_unstable();
    format!(
        "[[components.rocblas.defects]]\n\
         processor = \"{processor}\"\n\
         solutions = {indexes:?}\n\
         fingerprint = \"{}\"\n\
         reason = {reason:?}\n\n",
        fingerprint(solutions)
    )
}
