//! Divides a plan's kernels among runs of the compiler.

use std::collections::BTreeSet;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Store, Tree};
use rocsmith_formats::tensile::{Loader, helper_file_name};

use crate::custom::CustomSource;
use crate::helper::Helper;
use crate::kernel::Kernel;
use crate::kernel::definition::{DESIGNED_MARK, Definition};
use crate::plan::LibraryPlan;

/// Large enough to make starting clang cheap, small enough to spread over many cores.
const KERNELS_PER_UNIT: usize = 16;
/// Parsing HIP's headers takes about as long as a full unit of small kernels.
const CUSTOM_COST: u64 = 1024;
const ROCBLAS_PRELUDE: &str = "#include \"gemm.hpp\"\nusing namespace rocsmith;\n";

/// Some kernels of one code object, compiled together.
pub(crate) struct Unit<'a> {
    pub target: TargetId,
    pub code_object: String,
    pub object: String,
    pub content: Content<'a>,
}

pub(crate) enum Content<'a> {
    /// What the source file starts with, and its kernels.
    Templates(&'a str, Vec<Definition>),
    Custom(&'a CustomSource),
}

impl<'a> Content<'a> {
    /// The fewest units that hold `kernels`, of nearly equal size.
    pub(crate) fn divided(prelude: &'a str, kernels: &[Definition]) -> Vec<Self> {
        let count = kernels.len().div_ceil(KERNELS_PER_UNIT).max(1);
        let size = kernels.len().div_ceil(count).max(1);
        kernels.chunks(size).map(|kernels| Self::Templates(prelude, kernels.to_vec())).collect()
    }
}

/// The units of each code object, together and in order. They depend on the set of kernels alone.
pub(crate) fn units(plan: &LibraryPlan, loader: Loader) -> Result<Vec<Unit<'_>>> {
    let processor = &plan.target.processor().name;
    // rocBLAS opens the helper file whether or not a solution splits K.
    let helpers = Helper::all_for(loader, plan.shards.values().flat_map(|shard| &shard.kernels))?;
    let mut units = vec![Unit {
        target: plan.target.clone(),
        code_object: helper_file_name(processor),
        object: "helpers.o".into(),
        content: Content::Templates(
            ROCBLAS_PRELUDE,
            helpers.iter().map(Helper::definition).collect(),
        ),
    }];
    let portable = plan.portable_kernels();
    units.extend(portable.chunks(KERNELS_PER_UNIT).enumerate().map(|(part, kernels)| Unit {
        target: plan.target.clone(),
        code_object: helper_file_name(processor),
        object: format!("portable.{part}.o"),
        content: Content::Templates(
            ROCBLAS_PRELUDE,
            kernels.iter().map(Kernel::definition).collect(),
        ),
    }));
    for (key, shard) in &plan.shards {
        let stem = key.stem(processor);
        let mut kernels: Vec<_> = shard.kernels.iter().map(Kernel::code).collect();
        kernels.dedup();
        let definitions = Vec::from_iter(kernels.iter().map(Kernel::definition));
        let mut contents = Content::divided(ROCBLAS_PRELUDE, &definitions);
        let custom = BTreeSet::from_iter(shard.custom.iter().map(|kernel| &kernel.name));
        contents.extend(custom.into_iter().map(|name| Content::Custom(&plan.sources[name])));
        // As in AMD's library, so that the outputs for both settings can share these files.
        let target = plan.target.with_any_xnack();
        units.extend(Unit::all_of(&target, &format!("{stem}.co"), contents));
    }
    Ok(units)
}

impl<'a> Unit<'a> {
    /// One for each of the `contents` of the file `code_object`.
    pub(crate) fn all_of(
        target: &TargetId,
        code_object: &str,
        contents: Vec<Content<'a>>,
    ) -> Vec<Self> {
        let stem = code_object.rsplit_once('.').map_or(code_object, |(stem, _)| stem);
        let unit = |(part, content)| Self {
            target: target.clone(),
            code_object: code_object.to_owned(),
            object: format!("{stem}.{part}.o"),
            content,
        };
        contents.into_iter().enumerate().map(unit).collect()
    }

    pub(crate) fn kernels(&self) -> usize {
        match &self.content {
            Content::Templates(_, kernels) => kernels.len(),
            Content::Custom(_) => 1,
        }
    }

    pub(crate) fn cost(&self) -> u64 {
        match &self.content {
            Content::Templates(_, kernels) => kernels.iter().map(|kernel| kernel.cost).sum(),
            Content::Custom(_) => CUSTOM_COST,
        }
    }

    pub(crate) fn has_designed_kernel(&self) -> bool {
        let is_designed = |kernel: &Definition| kernel.line.contains(DESIGNED_MARK);
        matches!(&self.content, Content::Templates(_, kernels) if kernels.iter().any(is_designed))
    }

    /// The file that the compiler is given.
    pub(crate) fn source(&self) -> String {
        match self.content {
            Content::Templates(..) => format!("{}.hip", self.object.trim_end_matches(".o")),
            Content::Custom(source) => format!("custom/{}", source.main),
        }
    }

    pub(crate) fn write(&self, store: &Store, tree: &mut Tree) -> Result<()> {
        match &self.content {
            Content::Templates(prelude, kernels) => {
                let mut text = (*prelude).to_owned();
                text.extend(kernels.iter().map(|kernel| kernel.line.as_str()));
                tree.insert_bytes(store, self.source(), text.as_bytes())
            }
            Content::Custom(source) => tree.merge("custom", &source.files),
        }
    }
}
