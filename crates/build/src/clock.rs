//! The false clock of a second build.

use rocsmith_diagnostic::Result;
use rocsmith_engine::{Action, Engine};

use crate::folder::LibraryFolder;
use crate::locked::TOOLCHAIN;
use crate::resolved::Resolved;

/// Its argument is LLVM's program folder. With no C library, the result loads in any sysroot.
const SCRIPT: &str = r#"for cc in "$1/clang" /usr/bin/gcc-[0-9]*; do [ -x "$cc" ] && break; done
PATH="$1:$PATH" "$cc" -O2 -fPIC -shared -nostdlib clock.c -o clock.so"#;

/// A folder with `clock.so`, which sets the time back for the programs that load it.
pub fn false_clock(engine: &Engine, resolved: &Resolved<'_>) -> Result<LibraryFolder> {
    let line = ["sh", "-ec", SCRIPT, "sh", &resolved.toolchain().llvm_bin()];
    let action =
        Action::new("compile the false clock", &resolved.toolchain().sysroot(TOOLCHAIN)?, line);
    let source = resolved.data.tree(engine.store(), "runtime/clock")?;
    LibraryFolder::temporary(
        engine.store(),
        &engine.run(&action.inputs(source).output("clock.so"))?.outputs,
    )
}
