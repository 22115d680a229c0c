//! What a user can choose about a build, apart from its targets and versions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rocsmith_catalog::TargetId;
use rocsmith_formats::tensile::{Format, ProblemType};
use rocsmith_kernel_check::Selection;
use serde::{Deserialize, Serialize};

/// What to build, and where to put it.
#[derive(Debug, Clone, Default)]
pub struct BuildOptions {
    /// The folder that gets a folder for each target.
    pub out: PathBuf,
    /// Which library.
    pub library: LibraryOptions,
    /// How far to verify it.
    pub verify: VerifyOptions,
}

/// Whose kernels a library has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kernels {
    /// Compiled from the templates in `kernels/`.
    #[default]
    Native,
    /// AMD's, as the distro built them.
    Distro,
}

/// Whose size tables a library has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tables {
    /// AMD's where it measured them on the GPU, and otherwise rocsmith's.
    #[default]
    Best,
    /// AMD's alone.
    Amd,
}

/// Which library to make.
#[derive(Debug, Clone)]
pub struct LibraryOptions {
    /// Whose kernels.
    pub kernels: Kernels,
    /// Where [`Kernels::Distro`] takes them from, if not from the stack's package.
    pub from: Option<PrebuiltLibrary>,
    /// A log of hipBLASLt's calls, to which [`Kernels::Distro`] cuts its kernels down.
    pub log: Option<PathBuf>,
    /// What it must serve. A distro's library is never cut down to these.
    pub problem_types: Vec<ProblemType>,
    /// Whose size tables, for [`Kernels::Native`].
    pub tables: Tables,
    /// A logic file, or a folder of them, to use in place of AMD's for the same problem types.
    pub logic: Option<PathBuf>,
    /// Whether to use those of them that a model ranked. Otherwise they are left out.
    pub modelled: bool,
    /// How it is stored.
    pub layout: LayoutOptions,
}

impl Default for LibraryOptions {
    fn default() -> Self {
        Self {
            kernels: Kernels::Native,
            from: None,
            log: None,
            problem_types: ProblemType::all(),
            tables: Tables::Best,
            logic: None,
            modelled: false,
            layout: LayoutOptions::default(),
        }
    }
}

impl LibraryOptions {
    /// Has the library serve `more` too. The problem types stay in their usual order.
    pub fn add_problem_types(&mut self, more: &BTreeSet<ProblemType>) {
        let mut all = ProblemType::all();
        all.retain(|problem| more.contains(problem) || self.problem_types.contains(problem));
        self.problem_types = all;
    }
}

/// An install to take libraries from, in place of the stack's package.
#[derive(Debug, Clone, Default)]
pub struct PrebuiltLibrary {
    /// What reports call it.
    pub name: String,
    /// For each target, the files that the host library may open, and where they are on the host.
    pub files: BTreeMap<TargetId, BTreeMap<String, PathBuf>>,
}

/// How a library is to be stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LayoutOptions {
    /// Of the files with solutions.
    pub format: Format,
    /// Whether rocBLAS loads them on first use, or has one file. By default, as the distro's does.
    pub lazy: Option<bool>,
    /// Whether code objects are compressed.
    pub compress: bool,
    /// Whether to allow what the stack's own rocBLAS and HIP runtime cannot load.
    pub any: bool,
}

/// Where kernels are run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Run {
    /// Nowhere.
    None,
    /// On the simulator.
    Simulator,
    /// On a GPU, which must be there.
    Gpu,
    /// On the simulator, and on a GPU if there is one.
    Available,
}

/// How far to verify.
#[derive(Debug, Clone, Copy)]
pub struct VerifyOptions {
    /// Where kernels are run.
    pub run: Run,
    /// Which kernels.
    pub selection: Selection,
    /// Which sample of them.
    pub seed: u64,
    /// Whether to allow a layout that the stack's own rocBLAS and HIP runtime cannot load.
    pub any_layout: bool,
}

impl Default for VerifyOptions {
    fn default() -> Self {
        Self { run: Run::Available, selection: Selection::All, seed: 0, any_layout: false }
    }
}
