use std::path::PathBuf;

use clap::Args;
use rocsmith_audit::{Audit, Install, Options};
use rocsmith_build::{GEMM, LIBRARY, LibraryFolder, Published};
use rocsmith_diagnostic::Result;
use rocsmith_engine::Engine;
use rocsmith_package::{Installation, Installed, Replaced};
use serde_json::json;

use crate::Context;
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// The folder that `build` wrote, or one target's folder in it
    #[arg(long, value_name = "DIR", default_value = "dist")]
    from: PathBuf,
    /// Only these GPUs' builds; repeatable, and takes a list [default: all that are there]
    #[arg(long, value_name = "T")]
    target: Vec<String>,
    /// The folder that stands for the root. `/` installs on this machine
    #[arg(long, value_name = "DIR")]
    destdir: PathBuf,
    /// The prefix on the system that gets the files
    #[arg(long, value_name = "DIR", default_value = "/usr/local")]
    prefix: PathBuf,
    /// Its folder of libraries: absolute, or below the prefix
    #[arg(long, value_name = "DIR", default_value = "lib")]
    libdir: PathBuf,
    /// The folder that its rocBLAS loads kernels from [default: Debian's in a multiarch libdir,
    /// else LIBDIR/rocblas/library]
    #[arg(long, value_name = "DIR")]
    library_dir: Option<PathBuf>,
    /// Give each target's components a prefix of their own, in LIBDIR/rocsmith/TARGET
    #[arg(long)]
    side_by_side: bool,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let targets =
            if self.target.is_empty() { Vec::new() } else { context.targets(&self.target)? };
        let installation = Installation {
            from: self.from,
            targets,
            destdir: self.destdir,
            prefix: self.prefix,
            libdir: self.libdir,
            library_dir: self.library_dir,
            side_by_side: self.side_by_side,
        };
        let engine = context.engine()?;
        let verify = |built: &Published| check_library(context, &engine, built);
        let (installed, replaced) = installation.run(&engine, &context.catalog, verify)?;
        let line = |Installed { component, target, folder, variable, files, .. }: &Installed| {
            let whose = target.as_ref().map_or(String::new(), |target| format!(" for {target}"));
            let mut line = format!("{component}{whose}: {} files, in {folder}\n", files.len());
            if let Some(variable) = variable {
                line += &format!(
                    "  it could hide or replace AMD's kernels, so it is loaded only if {variable} \
                     names that folder\n"
                );
            }
            line
        };
        let Replaced { removed, dropped_types } = replaced;
        let mut text = String::from_iter(installed.iter().map(line));
        if !removed.is_empty() {
            text += &format!("removed {} files of an earlier install\n", removed.len());
        }
        if let Some(example) = dropped_types.first() {
            let count = dropped_types.len();
            text += &format!("that had {count} problem types that this lacks, such as {example}\n");
        }
        let json = json!({
            "destdir": installation.destdir,
            "installed": installed,
            "removed": removed,
            "dropped_types": dropped_types,
        });
        Ok(Reply::new(text, json))
    }
}

/// Makes the static checks of `verify` on a GEMM library. The rocsmith that built it may have
/// known of fewer faults than this one does.
fn check_library(context: &Context, engine: &Engine, built: &Published) -> Result<()> {
    let target = match &built.target {
        Some(target) if built.component == GEMM => target,
        _ => return Ok(()),
    };
    let options = Options {
        targets: vec![context.catalog.targets().parse_one(target)?],
        stack: Some(context.catalog.stack(Some(&built.stack))?),
        problem_types: built.problem_types.clone(),
        // Whoever built it with another layout has said that their rocBLAS loads that.
        any_layout: true,
        ..Options::default()
    };
    // The build's own folder can also hold files of the user's, which are not installed.
    let copy = LibraryFolder::temporary(engine.store(), &built.files.subtree(LIBRARY))?;
    let install = Install::open(copy.path(), || context.engine())?;
    match Audit::new(&context.catalog, &install, &options)?.error() {
        Some(error) => Err(error.context(format!("the build for {target} does not verify"))),
        None => Ok(()),
    }
}
