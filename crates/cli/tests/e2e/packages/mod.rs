//! `package`, `rebuild` and `install`, judged by the distros' own tools.

mod builder;
mod bundles;
mod contents;
mod distro;
mod extras;
mod install;
mod installing;
mod managers;
mod rebuild;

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

/// Writes the recipe `note`, for the host, whose `script` makes `share/note`. Its toolchain is a
/// shell, so that an empty cache fills in a second.
fn note(work: &Workspace, tables: &str, script: &str) {
    let text = format!(
        "format = 2\ndescription = \"A note\"\nlicense = \"MIT\"\nversion = \"1.0.0\"\n\
         per-target = false\nlayer = \"sandbox\"\n{tables}\n\
         [build]\nsystem = \"script\"\noutputs = [\"share/note\"]\n\
         script = '''\nmkdir -p prefix/share\n{script}\n'''\n\
         [[smoke]]\nname = \"it is there\"\nrun = \"cat prefix/share/note\"\nsays = \"hello\"\n"
    );
    work.write("own/recipes/note.toml", text);
}

/// The flags that name that recipe.
const NOTE: &str = "--overlay own --component note --target gfx1100";

/// Runs `line` on a machine whose cache is `cache` in `work`, and which has no mirror.
fn offline(work: &Workspace, cache: &str, line: &str) -> Ran {
    Ran::of(work.command(line).arg("--offline").env("ROCSMITH_CACHE", work.path(cache)))
}
