//! Building the stand-ins for `libamdhip64` and `librocm_smi64`.

use rocsmith_engine::{Action, Sysroot, Tree};

/// An action's output: a folder of shared libraries.
pub(crate) const OUTPUT: &str = "lib";

/// A library that needs a GPU, and is replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StandIn {
    /// `libamdhip64`.
    Hip,
    /// `librocm_smi64`, without which `rocblas-bench` does not start.
    Smi,
}

impl StandIn {
    /// The action that builds it from `sources`, the content of `runtime/`.
    ///
    /// The sysroot needs `clang++`, `ld.lld`, `llvm-nm` and `llvm-objdump` in `llvm_bin`, HIP's
    /// headers, and the library that is replaced.
    pub fn action(self, sysroot: &Sysroot, llvm_bin: &str, sources: &Tree) -> Action {
        let name = match self {
            Self::Hip => "hip",
            Self::Smi => "smi",
        };
        let command = ["sh", "build.sh", name, OUTPUT, "/tmp"];
        Action::new(format!("build the stand-in for {name}"), sysroot, command)
            .env("PATH", format!("{llvm_bin}:/usr/bin"))
            .inputs(sources.clone())
            .output(OUTPUT)
    }
}
