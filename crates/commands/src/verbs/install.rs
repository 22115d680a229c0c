use std::path::PathBuf;

use clap::Args;
use rocsmith_diagnostic::Result;
use rocsmith_package::{Installation, Installed};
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
        let mut installation = Installation::default();
        if !self.target.is_empty() {
            installation.targets = context.targets(&self.target)?;
        }
        (installation.from, installation.destdir) = (self.from, self.destdir);
        (installation.prefix, installation.libdir) = (self.prefix, self.libdir);
        (installation.library_dir, installation.side_by_side) =
            (self.library_dir, self.side_by_side);
        let installed = installation.run(context.engine()?.store(), &context.catalog)?;
        let line = |Installed { component, target, folder, files, .. }: &Installed| {
            let whose = target.as_ref().map_or(String::new(), |it| format!(" for {it}"));
            format!("{component}{whose}: {} files, in {folder}\n", files.len())
        };
        let json = json!({ "destdir": installation.destdir, "installed": installed });
        Ok(Reply::new(String::from_iter(installed.iter().map(line)), json))
    }
}
