//! Builds the ROCm device libraries from source.

use rocsmith_catalog::Version;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Action, Outcome, Tree};

use crate::{Stack, TOOLCHAIN};

const BITCODE: &str = "prefix/amdgcn/bitcode";

/// The project wants only the path of `clang` from Clang's CMake package, which does not load
/// without hundreds of megabytes of static libraries.
const IMPORT_CLANG: &str = "add_executable(clang IMPORTED GLOBAL)
set_target_properties(clang PROPERTIES IMPORTED_LOCATION \"${CMAKE_CURRENT_LIST_DIR}/clang\")
";
const CLANG: &str = include_str!("device_libs/clang.sh");

/// Its arguments are LLVM's prefix, and the folder of its CMake package.
const SCRIPT: &str = r#"
export CLANG="$1/bin/clang"
chmod +x clang
cmake -G Ninja -S source -B work -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PWD/prefix" \
  -DCMAKE_C_COMPILER="$1/bin/clang" -DCMAKE_CXX_COMPILER="$1/bin/clang++" \
  -DLLVM_DIR="$2" -DCMAKE_DISABLE_FIND_PACKAGE_Clang=ON \
  -DCMAKE_PROJECT_INCLUDE="$PWD/import-clang.cmake"
build -C work "#;
const INSTALL: &str = "install\n";
/// Before 6.1 they may install into clang's own folder. The build folder has the same layout.
const COPY: &str = "&& mkdir -p prefix && cp -r work/amdgcn prefix\n";

pub(crate) const DEVICE_LIBS: &str = "device-libs";

impl Stack<'_> {
    /// The bitcode files that kernels are linked with, and their build unless they are installed.
    pub(crate) fn bitcode(&self) -> Result<(Tree, Option<Outcome>)> {
        match self.installed_bitcode() {
            Some(folder) => Ok((self.read_folder(folder, |name| name.ends_with(".bc"))?, None)),
            None => self.device_libs().map(|built| (built.outputs.clone(), Some(built))),
        }
    }

    /// The build of the patched source. Its outputs are the bitcode files, with no folder.
    pub fn device_libs(&self) -> Result<Outcome> {
        let mut inputs = Tree::new();
        inputs.merge("source", &self.source(DEVICE_LIBS, &[])?)?;
        inputs.insert_bytes(self.engine.store(), "import-clang.cmake", IMPORT_CLANG.as_bytes())?;
        inputs.insert_bytes(self.engine.store(), "clang", CLANG.as_bytes())?;
        inputs.insert_bytes(self.engine.store(), "clang.cl", b"")?;
        let is_old = self.source_of(DEVICE_LIBS)?.version < Version::new(6, 1, 0);
        let script = [crate::ninja::BUILD, SCRIPT, if is_old { COPY } else { INSTALL }].concat();
        let line = ["sh", "-ec", &script, "sh", &self.llvm_prefix(), &self.llvm_cmake_package()];
        let action = Action::new("build device-libs", &self.sysroot(TOOLCHAIN)?, line);
        let mut outcome = self.engine.run(&action.inputs(inputs).output(BITCODE).with_jobs())?;
        outcome.outputs = outcome.outputs.subtree(BITCODE);
        Ok(outcome)
    }
}
