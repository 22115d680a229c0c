//! How the C and C++ in each folder is compiled, for clang-tidy.

use rocsmith_build::Sources;
use rocsmith_catalog::Request;
use rocsmith_commands::Context;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Tree;

/// A folder, and the stack and name of a package whose headers it includes. They go in `packages/`.
/// Unpacking only those spares the libraries that the packages depend on.
const PACKAGES: &[(&str, &str, &str)] = &[
    ("recipes/rocprim", "forky", "librocprim-dev"),
    ("recipes/hipcub", "forky", "libhipcub-dev"),
    ("recipes/hipcub", "forky", "librocprim-dev"),
    ("recipes/rocthrust", "forky", "librocthrust-dev"),
    ("recipes/rocthrust", "forky", "librocprim-dev"),
    ("recipes/rocsparse", "forky", "librocsparse-dev"),
    ("recipes/rocsolver", "forky", "librocsolver-dev"),
    ("recipes/hipsparse", "forky", "libhipsparse-dev"),
    ("recipes/hipsolver", "forky", "libhipsolver-dev"),
    ("recipes/hipfft", "forky", "libhipfft-dev"),
    ("recipes/ggml", "forky", "libggml-dev"),
    ("recipes/llama-example", "forky", "libggml-dev"),
    ("recipes/hipblas", "trixie", "libhipblas-dev"),
    ("recipes/rocrand", "trixie", "librocrand-dev"),
    ("recipes/rocfft", "trixie", "librocfft-dev"),
    ("recipes/composable-kernel", "experimental", "libcomposable-kernel-dev"),
    ("recipes/hiptensor/instances", "experimental", "libcomposable-kernel-dev"),
];
/// It includes rocBLAS's own headers, which go in `source/`.
const IN_ROCBLAS: &str = "recipes/rocblas/loader/host.cpp";

const HOST: &str = "-std=c++17 -D__HIP_PLATFORM_AMD__ -Irecipes/_smoke -isystem packages";
const HIP: &str = "-x hip --offload-host-only -nogpulib -isystem packages";

/// The first whose path starts a source's is the one for it.
const FLAGS: &[(&str, &[&str])] = &[
    ("client", &["-std=c++17 -D__HIP_PLATFORM_AMD__"]),
    ("runtime/clock", &[]),
    ("runtime", &["-std=c++17 -D__HIP_PLATFORM_AMD__ -Iruntime"]),
    ("crates/hip-sim/tests/programs", &["-x hip -std=c++17 --offload-host-only -nogpulib"]),
    ("crates/cli/tests/e2e/simulator/arithmetic", &["-std=c++17"]),
    (
        "crates/cli/tests/e2e/simulator",
        &["-x hip -std=c++17 --offload-device-only --offload-arch=gfx942 -nogpulib"],
    ),
    (
        "xtask/lint/cdna3",
        &[
            "-x hip -std=c++17 --offload-device-only --offload-arch=gfx942 -nogpuinc -nogpulib -Ikernels",
        ],
    ),
    (
        "xtask/lint",
        &[
            "-x hip -std=c++17 --offload-device-only --offload-arch=gfx1100 -nogpuinc -nogpulib -Ikernels",
        ],
    ),
    (
        "recipes/rocblas",
        &[
            HOST,
            "-DROCM_USE_FLOAT16 -DROCBLAS_INTERNAL_API -isystem /usr/include/rocblas -isystem source",
        ],
    ),
    ("recipes/hipblas", &[HOST]),
    ("recipes/rocrand", &[HOST]),
    ("recipes/rocfft", &[HOST]),
    ("recipes/rocsparse", &[HOST]),
    ("recipes/rocsolver", &[HOST]),
    ("recipes/hipsparse", &[HOST]),
    ("recipes/hipsolver", &[HOST]),
    ("recipes/hipfft", &[HOST]),
    ("recipes/ggml", &[HOST]),
    ("recipes/llama-example", &[HOST]),
    ("recipes/rocprim", &[HIP, "-std=c++17 -Irecipes/_smoke"]),
    ("recipes/hipcub", &[HIP, "-std=c++17 -D__HIP_PLATFORM_AMD__ -Irecipes/_smoke"]),
    ("recipes/rocthrust", &[HIP, "-std=c++17 -Irecipes/_smoke"]),
    (
        "recipes/composable-kernel",
        &[HIP, "-std=c++20 -Irecipes/_smoke -I. -DELEMENT=F32 -DLAYOUT=RC -DSIZES=Even"],
    ),
    ("recipes/hiptensor/instances", &[HIP, "-std=c++20 -DELEMENT=float -DFORM=Scale -DLAYOUT=any"]),
    ("recipes/hiptensor/samples", &["-D__HIP_PLATFORM_AMD__ -Irecipes/hiptensor/include"]),
    (
        "recipes/hiptensor",
        &[
            HOST,
            "-std=c++20 -Irecipes/hiptensor/include -Irecipes/hiptensor/instances",
            r#"-DROCSMITH_TENSOR_PROCESSOR='"gfx90a"'"#,
        ],
    ),
    // `omp.h` and `openacc.h` are GCC's, and so are the pragmas.
    ("crates/hip-sim/tests/offload", &["-idirafter /usr/lib/gcc/*/*/include -Wno-unknown-pragmas"]),
    (
        "recipes/gcc",
        &[
            "-I. -idirafter /usr/lib/gcc/*/*/include -Wno-unknown-pragmas",
            "-DGEMM=rocsmith_openacc_sgemm",
        ],
    ),
];

/// Headers that are installed as `rocsmith/NAME`, and included so.
const INSTALLED: [&str; 2] =
    ["recipes/composable-kernel/instances/ck_gemm.hpp", "recipes/gcc/offload_gemm.h"];

/// The compiler's flags for `source`.
pub(super) fn flags(source: &str) -> Result<String> {
    let hip = if source == IN_ROCBLAS { HIP } else { "" };
    Ok(format!("{hip} {}", entry(source)?.1.join(" ")))
}

/// Whether `source` may include the project's `header`.
pub(super) fn may_include(source: &str, header: &str) -> bool {
    let own = entry(source).map_or("", |(folder, _)| folder);
    let shared = if source.starts_with("recipes/") { "recipes/_smoke/" } else { "kernels/" };
    let recipe = own
        .rsplit_once('/')
        .map(|(parent, _)| parent)
        .filter(|parent| parent.starts_with("recipes/"));
    header.starts_with(recipe.unwrap_or(own)) || header.starts_with(shared)
}

/// Adds the headers that `source` finds elsewhere than in the checkout and the sysroot.
pub(super) fn add_headers(context: &Context, source: &str, inputs: &mut Tree) -> Result<()> {
    for path in INSTALLED {
        if let Some((entry, (_, name))) = inputs.get(path).cloned().zip(path.rsplit_once('/')) {
            inputs.insert(format!("rocsmith/{name}"), entry)?;
        }
    }
    let mut request = Request::new(vec![context.catalog().targets().parse_one(crate::TARGET)?]);
    if source == IN_ROCBLAS {
        request.component = Some("rocblas".to_owned());
        let recipe =
            context.recipe(&request)?.ok_or_else(|| Error::failed("rocblas has no recipe"))?;
        let whole =
            Sources::new(&context.engine()?, &context.resolve(&request)?).recipe_source(&recipe)?;
        return inputs.merge("source", &whole.subtree("library/src/include"));
    }
    for (_, stack, name) in PACKAGES.iter().filter(|(folder, ..)| source.starts_with(folder)) {
        request.stack = Some((*stack).to_owned());
        let package = context.resolve(&request)?.stack.locked_package(name)?;
        let headers = context.engine()?.unpack_deb(&package, "usr/include", "", |_| true)?;
        inputs.merge("packages", &headers)?;
    }
    Ok(())
}

fn entry(source: &str) -> Result<(&'static str, &'static [&'static str])> {
    FLAGS.iter().copied().find(|(folder, _)| source.starts_with(folder)).ok_or_else(|| {
        Error::failed(format!("it is not known how {source} is compiled"))
            .hint("add its folder to `FLAGS` in xtask/src/lint/folders.rs")
    })
}
