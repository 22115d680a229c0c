//! A recipe that costs nothing, for the tests of what is around a build.

use crate::support::{Ran, Workspace};

/// Writes the recipe `note`, for the host, whose `script` makes `share/note`. Its toolchain is a
/// shell, so that an empty cache fills in a second.
pub(crate) fn note(work: &Workspace, tables: &str, script: &str) {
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
pub(crate) const NOTE: &str = "--overlay own --component note --target gfx1100";

/// Runs `line` on a machine whose cache is `cache` in `work`, and which has no mirror.
pub(crate) fn offline(work: &Workspace, cache: &str, line: &str) -> Ran {
    Ran::of(work.with_cache(cache, line).arg("--offline"))
}
