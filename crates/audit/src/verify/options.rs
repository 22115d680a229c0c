//! The requirements that `verify` checks an install against.

use rocsmith_catalog::{Stack, TargetId, Version, Waiver};
use rocsmith_formats::tensile::ProblemType;

/// What an install is held to.
#[derive(Clone)]
pub struct Options<'a> {
    /// The GPUs that it must serve. With none, each that it names.
    pub targets: Vec<TargetId>,
    /// The problem types that it must serve.
    pub problem_types: Vec<ProblemType>,
    /// The stack whose rocBLAS and runtime must load it. With none, those that are beside it.
    pub stack: Option<&'a Stack>,
    /// The version of the HIP runtime, in place of either.
    pub runtime: Option<Version>,
    /// Whether to allow a layout that they cannot load.
    pub any_layout: bool,
    /// The findings that are accepted.
    pub waivers: Vec<Waiver>,
    /// Whether to compute the SHA-256 of each GPU's files, which reads every byte.
    pub digests: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            targets: Vec::new(),
            problem_types: ProblemType::all(),
            stack: None,
            runtime: None,
            any_layout: false,
            waivers: Vec::new(),
            digests: false,
        }
    }
}
