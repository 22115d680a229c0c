//! The false clock of a second build.

use rocsmith_diagnostic::Result;
use rocsmith_engine::Action;

use crate::{LibraryFolder, Stack, TOOLCHAIN};

/// Its argument is LLVM's program folder. With no C library, the result loads in any sysroot.
const SCRIPT: &str = r#"for cc in "$1/clang" /usr/bin/gcc-[0-9]*; do [ -x "$cc" ] && break; done
PATH="$1:$PATH" "$cc" -O2 -fPIC -shared -nostdlib clock.c -o clock.so"#;

impl Stack<'_> {
    /// A folder with `clock.so`, which sets the time back for the programs that load it.
    pub fn false_clock(&self) -> Result<LibraryFolder> {
        let line = ["sh", "-ec", SCRIPT, "sh", &self.llvm_bin()];
        let action = Action::new("compile the false clock", &self.sysroot(TOOLCHAIN)?, line);
        let source = self.data.tree(self.engine.store(), "runtime/clock")?;
        self.materialise(&self.engine.run(&action.inputs(source).output("clock.so"))?.outputs)
    }
}
