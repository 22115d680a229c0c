//! Building the stand-ins for `libamdhip64` and `librocm_smi64`.

use rocsmith_diagnostic::Result;
use rocsmith_engine::{Action, Store, Sysroot, Tree};

/// The action's output: a folder of shared libraries.
pub(crate) const OUTPUT: &str = "lib";

/// The action that builds the stand-ins against a sysroot's HIP, into the folder `lib`.
///
/// `sources` are the files of `runtime/`, with paths relative to it. The sysroot needs `clang++`,
/// `ld.lld`, `llvm-nm` and `llvm-objdump` in `llvm_bin`, and HIP's headers and library.
pub fn plan_stand_in<'a>(
    store: &Store,
    sysroot: &Sysroot,
    llvm_bin: &str,
    sources: impl IntoIterator<Item = (&'a str, &'a [u8])>,
) -> Result<Action> {
    let mut inputs = Tree::new();
    for (path, bytes) in sources {
        inputs.insert_bytes(store, format!("runtime/{path}"), bytes)?;
    }
    let command = ["sh", "runtime/build.sh", OUTPUT, "/tmp"];
    Ok(Action::new("build the HIP stand-in", sysroot, command)
        .env("PATH", format!("{llvm_bin}:/usr/bin"))
        .inputs(inputs)
        .output(OUTPUT))
}
