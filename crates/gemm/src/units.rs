//! Divides a plan's kernels among runs of the compiler.

use std::collections::BTreeSet;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Store, Tree};
use rocsmith_formats::tensile::{Loader, helper_file_name};

use crate::custom::CustomSource;
use crate::helper::Helper;
use crate::kernel::Kernel;
use crate::kernel::definition::DESIGNED_MARK;
use crate::plan::LibraryPlan;

/// Large enough to make starting clang cheap, small enough to spread over many cores.
const KERNELS_PER_UNIT: usize = 16;
/// Parsing HIP's headers takes about as long as a full unit of small kernels.
const CUSTOM_COST: u64 = 1024;

/// Some kernels of one code object, compiled together.
pub(crate) struct Unit<'a> {
    pub target: TargetId,
    pub code_object: String,
    pub object: String,
    pub content: Content<'a>,
    pub cost: u64,
}

pub(crate) enum Content<'a> {
    /// A line of C++ for each kernel.
    Templates(Vec<String>),
    Custom(&'a CustomSource),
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
        content: Content::Templates(helpers.iter().map(Helper::definition).collect()),
        cost: 8 * helpers.len() as u64,
    }];
    let portable = plan.portable_kernels();
    units.extend(portable.chunks(KERNELS_PER_UNIT).enumerate().map(|(part, kernels)| Unit {
        target: plan.target.clone(),
        code_object: helper_file_name(processor),
        object: format!("portable.{part}.o"),
        content: Content::Templates(kernels.iter().map(Kernel::definition).collect()),
        cost: kernels.iter().map(Kernel::cost).sum(),
    }));
    for (key, shard) in &plan.shards {
        let stem = key.stem(processor);
        let mut kernels: Vec<_> = shard.kernels.iter().map(Kernel::code).collect();
        kernels.dedup();
        // The fewest units that hold them, of nearly equal size.
        let count = kernels.len().div_ceil(KERNELS_PER_UNIT).max(1);
        let size = kernels.len().div_ceil(count);
        let templates = kernels.chunks(size.max(1)).map(|kernels| {
            let lines = kernels.iter().map(Kernel::definition).collect();
            (Content::Templates(lines), kernels.iter().map(Kernel::cost).sum())
        });
        let custom = BTreeSet::from_iter(shard.custom.iter().map(|kernel| &kernel.name));
        let custom =
            custom.into_iter().map(|name| (Content::Custom(&plan.sources[name]), CUSTOM_COST));
        units.extend(templates.chain(custom).enumerate().map(|(part, (content, cost))| Unit {
            // As in AMD's library, so that the outputs for both settings can share these files.
            target: plan.target.with_any_xnack(),
            code_object: format!("{stem}.co"),
            object: format!("{stem}.{part}.o"),
            content,
            cost,
        }));
    }
    Ok(units)
}

impl Unit<'_> {
    pub(crate) fn kernels(&self) -> usize {
        match &self.content {
            Content::Templates(lines) => lines.len(),
            Content::Custom(_) => 1,
        }
    }

    pub(crate) fn has_designed_kernel(&self) -> bool {
        let is_designed = |line: &String| line.contains(DESIGNED_MARK);
        matches!(&self.content, Content::Templates(lines) if lines.iter().any(is_designed))
    }

    /// The file that the compiler is given.
    pub(crate) fn source(&self) -> String {
        match self.content {
            Content::Templates(_) => format!("{}.hip", self.object.trim_end_matches(".o")),
            Content::Custom(source) => format!("custom/{}", source.main),
        }
    }

    pub(crate) fn write(&self, store: &Store, tree: &mut Tree) -> Result<()> {
        match &self.content {
            Content::Templates(lines) => {
                let start = "#include \"gemm.hpp\"\nusing namespace rocsmith;\n";
                let text = start.to_owned() + &lines.concat();
                tree.insert_bytes(store, self.source(), text.as_bytes())
            }
            Content::Custom(source) => tree.merge("custom", &source.files),
        }
    }
}
