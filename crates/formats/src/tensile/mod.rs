//! Tensile's files: AMD's tuning results, the library that rocBLAS loads, and what rocBLAS
//! does with that library when it selects and launches a kernel.

mod call;
mod data_type;
mod demands;
mod file;
mod folder;
mod launch;
mod layout;
mod library;
mod loader;
mod logic;
mod portable;
mod predicate;
mod problem;
mod yaml;

pub use call::{Call, Matrix};
pub use data_type::DataType;
pub use demands::Demands;
pub use file::{
    COMPRESSED_SUFFIXES, Format, InstalledTile, Parsed, with_placeholders_renamed,
    with_solutions_edited,
};
pub use folder::{Flaw, FlawKind, Folder, Shard};
pub use launch::{KernelLaunch, MAX_SIZE, launches, workspace_bytes};
pub use layout::{
    Layout, entry_file_name, entry_stems, helper_file_name, processor_in_name,
    single_code_object_name, xnack_file_name,
};
pub use library::{
    Decision, Library, LibraryFile, Property, Row, SizeMapping, Solution, SolutionProblem, TableRow,
};
pub use loader::Loader;
pub use logic::{
    Assertion, Contribution, CustomKernel, Document, Logic, MainLoop, MatrixTile, MergeOptions,
    Metric, OwnParameters, Scope, SpeedTable, TunedSize, Tuning, Variant,
};
pub use portable::{GpuConditions, PORTABLE_SUFFIX};
pub use predicate::{LoadLimits, Predicate, ScalarValue, SizeRange};
pub use problem::{Alternate, Batching, Op, ProblemType, Types};
