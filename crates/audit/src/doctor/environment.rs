//! The environment variables that `doctor` checks.

use std::path::PathBuf;

use rocsmith_kernel_check::RuntimeSettings;

/// The variables that steer ROCm. Their paths are absolute, and below the root.
#[derive(Debug, Clone, Default)]
pub struct Environment {
    /// `ROCM_PATH`.
    pub rocm_path: Option<PathBuf>,
    /// The folders in `LD_LIBRARY_PATH`.
    pub loader_path: Vec<PathBuf>,
    /// `ROCBLAS_TENSILE_LIBPATH`.
    pub library_path: Option<PathBuf>,
    /// `HIPBLASLT_TENSILE_LIBPATH`.
    pub hipblaslt_path: Option<PathBuf>,
    /// `ROCBLAS_USE_HIPBLASLT`.
    pub use_hipblaslt: Option<String>,
    /// Those that choose GPUs, and say what the runtime takes them for.
    pub runtime: RuntimeSettings,
}
