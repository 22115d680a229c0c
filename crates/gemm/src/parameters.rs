//! What becomes of each parameter that AMD tuned.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_formats::tensile::Logic;
use serde::Serialize;

/// These give a kernel its shape. The rest of this list is the same facts under other names.
const HONOURED: &str = "MacroTile0 MacroTile1 DepthU WorkGroup ThreadTile MatrixInstruction \
    MIWaveGroup MIWaveTile WorkGroupMapping GlobalSplitU \
    EnableMatrixInstruction LocalSplitU MacroTileA MacroTileB MatrixInstB MatrixInstBM \
    MatrixInstBN MatrixInstK MatrixInstM MatrixInstN MIBlock MIWaveTileA MIWaveTileB \
    NumElementsPerThread NumThreads SubGroup0 SubGroup1 SubGroupA SubGroupB ThreadTile0 \
    ThreadTile1 ThreadTileA ThreadTileB RocsmithLoop RocsmithCuMode RocsmithPadding";

/// Not parameters of a kernel.
const BOOKKEEPING: &str = "AssignedDerivedParameters AssignedProblemIndependentDerivedParameters \
    CustomKernelName NoReject ProblemType SolutionIndex SolutionNameMin Valid";

/// Families of parameters that decide which workgroup does what. No compiler makes up for them.
const NOT_APPLIED: [(&str, &str); 5] = [
    ("WorkGroupMapping", "bands of tiles are walked in one way"),
    ("GlobalSplitU", "the parts of K go through a workspace, and are added up in order"),
    ("StreamK", "each tile has a workgroup of its own"),
    ("StaggerU", "every workgroup starts at the beginning of K"),
    ("PersistentKernel", "each tile has a workgroup of its own"),
];

/// The parameters in the logic files, by what became of them.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Parameters {
    /// Every kernel has the value that the logic file gives.
    pub honoured: BTreeSet<String>,
    /// Scheduling, vector widths and the layout of LDS, which the compiler and the templates
    /// decide for themselves.
    pub left_to_compiler: BTreeSet<String>,
    /// Those that nothing stands in for, each with what happens instead.
    pub not_applied: BTreeMap<String, &'static str>,
    /// How many solutions ask for a workgroup mapping.
    pub solutions_with_workgroup_mapping: usize,
    /// How many solutions ask to split K.
    pub solutions_with_split_k: usize,
}

impl Parameters {
    pub(crate) fn of<'a>(files: impl Iterator<Item = &'a Logic>) -> Self {
        let mut parameters = Self::default();
        let mut names = BTreeSet::new();
        for logic in files {
            names.extend(&logic.parameters);
            for tuning in &logic.tunings {
                parameters.solutions_with_workgroup_mapping +=
                    usize::from(tuning.workgroup_mapping.unsigned_abs() > 1);
                parameters.solutions_with_split_k += usize::from(tuning.split_k > 1);
            }
        }
        for name in names {
            let listed = |list: &str| list.split(' ').any(|each| each == name);
            if listed(HONOURED) {
                parameters.honoured.insert(name.clone());
            } else if let Some((_, why)) =
                NOT_APPLIED.iter().find(|(family, _)| name.starts_with(family))
            {
                parameters.not_applied.insert(name.clone(), why);
            } else if !listed(BOOKKEEPING) {
                parameters.left_to_compiler.insert(name.clone());
            }
        }
        parameters
    }
}
