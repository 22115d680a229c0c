//! Building the stand-ins for `libamdhip64`, `libhsa-runtime64` and `librocm_smi64`.

use rocsmith_engine::{Action, Sysroot, Tree};

/// An action's output: a folder of shared libraries.
pub(crate) const OUTPUT: &str = "lib";

/// A library that needs a GPU, and is replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StandIn {
    /// `libamdhip64`.
    Hip,
    /// `libhsa-runtime64`, as far as GCC's libgomp uses it.
    Hsa,
    /// `librocm_smi64`, without which `rocblas-bench` does not start.
    Smi,
}

impl StandIn {
    /// The action that builds it from `sources`, the content of `runtime/`.
    ///
    /// The sysroot needs `llvm-nm` and `llvm-objdump` in `llvm_bin`, either `clang++` and `ld.lld`
    /// there or `g++`, and the library that is replaced, with its headers.
    pub fn action(self, sysroot: &Sysroot, llvm_bin: &str, sources: &Tree) -> Action {
        let name = match self {
            Self::Hip => "hip",
            Self::Hsa => "hsa",
            Self::Smi => "smi",
        };
        let command = ["sh", "build.sh", name, OUTPUT, "/tmp"];
        Action::new(format!("build the stand-in for {name}"), sysroot, command)
            .env("PATH", format!("{llvm_bin}:/usr/bin"))
            .inputs(sources.clone())
            .output(OUTPUT)
    }
}
