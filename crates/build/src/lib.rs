//! Joins the stages of a build, from manifests to a verified library.
//!
//! [`Data`] is what the project knows. A [`Stack`] is a resolved set of components from it, with
//! its lock and an engine, and each further stage is a method on that.

mod build;
mod clock;
mod compiler;
mod data;
mod defects;
mod device_libs;
mod distro;
mod exec;
mod folder;
mod gaps;
mod hardware;
mod host_library;
mod inputs;
mod layout;
mod library;
mod local;
mod locked;
mod logic_files;
mod members;
mod narrowing;
mod ninja;
mod part;
mod patches;
mod prefix;
mod product;
mod recipe;
mod release;
mod report;
mod site;
mod snapshot;
mod source;
mod stack;
mod survey;
mod types;
pub mod update;
mod verify;

pub use build::{BuildOptions, LIBRARY};
pub use compiler::InstalledCompiler;
pub use data::Data;
pub use distro::Donor;
pub use folder::{LibraryFolder, is_shared};
pub use gaps::Gaps;
pub use hardware::HardwareResult;
pub use host_library::{USE_HIPBLASLT, calls_needing_device_code, prefers_hipblaslt};
pub use library::{Kernels, LibraryOptions, can_build};
pub use locked::locked_sysroot;
pub use part::{Part, Pedigree};
pub use patches::{LockedSource, patch_file, refresh_into};
pub use prefix::{Published, is_library_file};
pub use product::Product;
pub use recipe::{GEMM, RecipeBuild, RecipeReport};
pub use release::{LayoutOptions, loader_of, may_open};
pub use report::Report;
pub use site::Site;
pub use stack::{ROCBLAS_TESTS, Stack, TOOLCHAIN};
pub use survey::{CompiledTables, RecordedTuning};
pub use types::problem_types;
pub use verify::{Run, Step, Verification, VerifyOptions};
