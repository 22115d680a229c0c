//! Takes a request through to verified files in an output folder.
//!
//! ```text
//! Request --Resolver--> Resolved --Plan::new--> Plan --run--> Product --build--> a prefix
//! ```
//!
//! - [`Resolver`] turns a request into a [`Resolved`]: versions, patches and pinned files.
//! - [`Plan`] orders the components. Each [`Node`] is made by a builder of kernels or by a recipe.
//!   Neither of these two stages does I/O, so `--dry-run` needs no cache and no network.
//! - [`run`] builds and verifies each node, and gives a [`Product`] with its [`Report`].
//! - [`build`] does that, and then publishes the products. `rocsmith-package` packages them instead.

mod buildable;
mod clock;
mod data;
mod device_libs;
mod dispatch;
mod evidence;
mod exec;
mod folder;
mod gemm;
mod hardware;
mod hipblaslt;
mod inputs;
mod install;
mod locked;
mod ninja;
mod options;
mod part;
mod patches;
mod plan;
mod prefix;
mod product;
mod recipe;
mod release;
mod report;
mod resolved;
mod resolver;
mod run;
mod shipped_sources;
mod snapshot;
mod source;
mod suite;
mod timings;
mod toolchain;
mod types;
pub mod update;
mod verify;

pub use buildable::{Buildable, planned_versions, versions_unlike};
pub use clock::false_clock;
pub use data::Data;
pub use device_libs::build_device_libs;
pub use evidence::{Evidence, HardwareResult, Step, Verification};
pub use exec::{exec_on_gpu, hip_setup};
pub use folder::{
    HIPBLASLT_LIBRARY, HIPBLASLT_VARIABLE, LIBRARY, LibraryFolder, ROCBLAS_VARIABLE, is_shared,
    store_files,
};
pub use gemm::distro::distro_library;
pub use gemm::gaps::Gaps;
pub use gemm::host_library::{USE_HIPBLASLT, calls_needing_device_code, prefers_hipblaslt};
pub use gemm::library::{compile_kernel_plan, kernel_compiler, kernel_compiler_identity};
pub use gemm::logic_files::{amd_logic_files, read_target_logic};
pub use gemm::survey::compiled::CompiledTables;
pub use gemm::survey::record::RecordedTuning;
pub use gemm::survey::{compare_logic, tuning_record};
pub use hardware::{find_gpu, find_gpu_with, gpu_client, open_gpu};
pub use hipblaslt::hipblaslt_request;
pub use inputs::gather_inputs;
pub use install::{InstallRequest, Installed};
pub use locked::{
    GEMM, HIPBLASLT, LockedStack, ROCBLAS_TESTS, TOOLCHAIN, locked_sysroot, package_control,
};
pub use options::{
    BuildOptions, Kernels, LayoutOptions, LibraryOptions, PrebuiltLibrary, Run, Tables,
    VerifyOptions,
};
pub use part::{Part, PartOrigin};
pub use patches::{LockedSource, patch_file, refresh_into};
pub use plan::downloads::{Downloads, HipNeeds};
pub use plan::{Node, Plan};
pub use prefix::environment::{PrefixEnvironment, SHARED_HEADERS, SYSTEM_STACK};
pub use prefix::names::is_library_file;
pub use prefix::published::Published;
pub use prefix::types_at_risk;
pub use product::Product;
pub use recipe::debug_symbols::is_debug_file;
pub use recipe::smoke::run_smoke_test;
pub use release::{NOT_SIMULATED, RocblasRelease, can_build, loader_of, may_open};
pub use report::Report;
pub use resolved::Resolved;
pub use resolver::Resolver;
pub use run::{PrefixBuild, build, run, unverified_library};
pub use shipped_sources::{ShippedSource, build_dependencies, buildable_snapshot, shipped_sources};
pub use snapshot::{data_snapshot, logic_snapshot, plan_fingerprint};
pub use source::Sources;
pub use suite::{SuiteRun, Tested};
pub use toolchain::{InstalledCompiler, Toolchain};
pub use types::problem_types;
pub use verify::{
    installed_library, open_library, run_on_gpu, simulator_runner, stack_disassembler,
    verify_library,
};
