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
mod source_rpm;
mod stack;
mod strangers;
mod takeover;

use crate::note::{NOTE, note, offline};
use crate::support::{ONE_KERNEL, Ran, Workspace};

/// What the names of the GEMM library's packages start with.
const NAME: &str = "rocblas-override-kernels";
const VERSION: &str = concat!("6.4.4+rocsmith", env!("CARGO_PKG_VERSION"));

/// Packages one kernel.
fn package(work: &Workspace, flags: &str) -> Ran {
    work.run(&format!("package --types {ONE_KERNEL} {flags}"))
}

/// A workspace in which `--data data` makes Debian's rocBLAS serve no gfx11 GPU. A package of one
/// kernel then has nothing to hide, and takes over as a full one does.
fn without_debians_gfx11() -> Workspace {
    let work = Workspace::new().with_data();
    work.edit(
        "data/manifests/stacks/forky.toml",
        r#""gfx1100", "gfx1101", "gfx1102", "gfx803""#,
        r#""gfx803""#,
    );
    work
}

/// The file of the package `name`, from what `package --json` printed.
#[track_caller]
fn file_of(ran: &Ran, name: &str, format: &str) -> String {
    let json = ran.json();
    let mut all = json["packages"].as_array().unwrap().iter();
    let found = all.find(|package| package["name"] == name && package["format"] == format);
    found.expect("it was written")["file"].as_str().unwrap().to_owned()
}
