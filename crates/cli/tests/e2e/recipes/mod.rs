//! Components that are built by recipe.

pub(crate) mod again;
mod faults;
mod manual;
mod math_stack;
mod matrix;
mod prefix;
mod sources;

use crate::support::{Ran, Workspace};

/// Writes `own/recipes/NAME.toml`, whose script installs `share/NAME`. `top` goes before its
/// tables, and `tables` among them.
fn recipe(work: &Workspace, name: &str, top: &str, tables: &str, script: &str) {
    let text = format!(
        "format = 2\ndescription = \"A file\"\nversion = \"1.0.0\"\nlayer = \"hip\"\n{top}\n{tables}\n\
         [build]\nsystem = \"script\"\noutputs = [\"share/{name}\"]\n\
         script = '''\nmkdir -p prefix/share\n{script}\n'''\n\
         [[smoke]]\nname = \"it is there\"\nrun = \"cat prefix/share/{name}\"\nsays = \"hello\"\n"
    );
    work.write(&format!("own/recipes/{name}.toml"), text);
}

/// A recipe that needs no source.
pub(crate) fn plain(work: &Workspace, name: &str, top: &str) {
    recipe(work, name, top, "", &format!("echo hello >prefix/share/{name}"));
}

fn build(work: &Workspace, name: &str, flags: &str) -> Ran {
    work.run(&format!("build --overlay own --component {name} --target gfx1100 {flags}"))
}

/// The line that an error says would pin a source.
fn pin_in(ran: &Ran) -> &str {
    let start = ran.stderr.find("sha256 = ").expect("the error has a pin");
    ran.stderr[start..].lines().next().unwrap()
}
