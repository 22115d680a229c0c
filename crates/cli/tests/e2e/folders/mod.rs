//! No verb deletes or replaces what it did not write.

mod files;
mod install;
mod prefix;
mod released;

use std::fs;

use crate::note::note;
use crate::support::{ONE_KERNEL, Ran, Workspace};

/// A second problem type that has one kernel.
const OTHER_KERNEL: &str = "Cijk_Ailk_Bljk_ZB_GB";

/// Builds a GEMM library for gfx1100, and runs none of it.
fn build_library(work: &Workspace, types: &str, flags: &str) -> Ran {
    work.build(types, &format!("--run none {flags}"))
}

fn both_kernels() -> String {
    format!("{ONE_KERNEL},{OTHER_KERNEL}")
}

/// Writes the recipe `name` for a target, which installs `share/NAME` and what `script` adds.
fn recipe(work: &Workspace, name: &str, script: &str) {
    note(work, "", &format!("echo hello >prefix/share/note\n{script}"));
    let text = work.read("own/recipes/note.toml");
    let text = text.replace("per-target = false\nlayer = \"sandbox\"", "layer = \"hip\"");
    work.write(&format!("own/recipes/{name}.toml"), text.replace("/note", &format!("/{name}")));
}

fn build_line(name: &str, flags: &str) -> String {
    format!("build --overlay own --component {name} --target gfx1100 {flags}")
}

fn has(work: &Workspace, path: &str) -> bool {
    work.path(path).symlink_metadata().is_ok()
}

fn remove(work: &Workspace, path: &str) {
    let path = work.path(path);
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
}
