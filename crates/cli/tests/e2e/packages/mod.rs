//! `package`, `rebuild` and `install`, judged by the distros' own tools.

mod builder;
mod bundles;
mod contents;
mod distro;
mod extras;
mod install;
mod itself;
mod managers;
mod rebuild;
mod strangers;

use crate::note::{NOTE, note, offline};
use crate::support::{ONE_KERNEL, Ran, Workspace};

/// What the names of the GEMM library's packages start with.
const NAME: &str = "rocblas-override-kernels";
const VERSION: &str = concat!("6.4.4+rocsmith", env!("CARGO_PKG_VERSION"));

/// Packages one kernel.
fn package(work: &Workspace, flags: &str) -> Ran {
    work.run(&format!("package --types {ONE_KERNEL} {flags}"))
}

/// The file of the package `name`, from what `package --json` printed.
#[track_caller]
fn file_of(ran: &Ran, name: &str, format: &str) -> String {
    let json = ran.json();
    let mut all = json["packages"].as_array().unwrap().iter();
    let found = all.find(|it| it["name"] == name && it["format"] == format);
    found.expect("it was written")["file"].as_str().unwrap().to_owned()
}
