//! Builds the ROCm device libraries from source.

use rocsmith_catalog::Version;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Action, Engine, Outcome, Tree};

use crate::folder::read_folder;
use crate::locked::{DEVICE_LIBS, TOOLCHAIN};
use crate::part::{Part, PartOrigin, licence_files};
use crate::resolved::Resolved;
use crate::source::Sources;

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

/// The bitcode files that kernels are linked with, and their build unless they are installed.
pub(crate) fn device_bitcode(
    engine: &Engine,
    resolved: &Resolved<'_>,
) -> Result<(Tree, Option<Outcome>)> {
    match resolved.toolchain().installed_bitcode() {
        Some(folder) => Ok((read_folder(engine, folder, |name| name.ends_with(".bc"))?, None)),
        None => {
            build_device_libs(engine, resolved).map(|built| (built.outputs.clone(), Some(built)))
        }
    }
}

/// The build of the patched source. Its outputs are the bitcode files, with no folder.
pub fn build_device_libs(engine: &Engine, resolved: &Resolved<'_>) -> Result<Outcome> {
    let mut inputs = Tree::new();
    inputs.merge("source", &Sources::new(engine, resolved).source(DEVICE_LIBS, &[])?)?;
    inputs.insert_bytes(engine.store(), "import-clang.cmake", IMPORT_CLANG.as_bytes())?;
    inputs.insert_bytes(engine.store(), "clang", CLANG.as_bytes())?;
    inputs.insert_bytes(engine.store(), "clang.cl", b"")?;
    let is_old = resolved.source_of(DEVICE_LIBS)?.version < Version::new(6, 1, 0);
    let script = [crate::ninja::BUILD, SCRIPT, if is_old { COPY } else { INSTALL }].concat();
    let line = [
        "sh",
        "-ec",
        &script,
        "sh",
        &resolved.toolchain().llvm_prefix(),
        &resolved.toolchain().llvm_cmake_package(),
    ];
    let action = Action::new("build device-libs", &resolved.toolchain().sysroot(TOOLCHAIN)?, line);
    let mut outcome = engine.run(&action.inputs(inputs).output(BITCODE).with_jobs())?;
    outcome.outputs = outcome.outputs.subtree(BITCODE);
    Ok(outcome)
}

/// This reads their source, and so finds a patch that does not fit.
pub(crate) fn device_libs_part(engine: &Engine, resolved: &Resolved<'_>) -> Result<Part> {
    if resolved.toolchain().installed_bitcode().is_some() {
        return Ok(Part {
            name: DEVICE_LIBS.into(),
            version: None,
            license: resolved.catalog.license(DEVICE_LIBS).map(str::to_owned),
            texts: Tree::new(),
            origin: PartOrigin::of_files(&device_bitcode(engine, resolved)?.0),
        });
    }
    let is_left_out =
        !resolved.local_sources.is_empty() && !resolved.local_sources.contains_key(DEVICE_LIBS);
    let source =
        Sources::new(engine, resolved).source(DEVICE_LIBS, &[]).map_err(
            |error| match is_left_out {
                true => error.hint(
                    "pass `--source device-libs=DIR`; with `--toolchain`, installing the distro's \
             rocm-device-libs serves too",
                ),
                false => error,
            },
        )?;
    Sources::new(engine, resolved).source_part(DEVICE_LIBS, licence_files(&source)?, &source)
}
