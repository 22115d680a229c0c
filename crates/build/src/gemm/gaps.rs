//! What a built library lacks of all that a stock rocBLAS serves on its GPUs.

use std::fmt;
use std::sync::Arc;

use rocsmith_catalog::{Catalog, TargetId};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Store, Tree};
use rocsmith_formats::tensile::{Call, Folder, Format, Parsed, ProblemType};
use rocsmith_kernel_check::stored_name;

use crate::folder::LIBRARY;
use crate::locked::ROCBLAS;
use crate::release::{loader_of, problem_types_on};

/// The GEMMs that AMD's library has kernels for, and this one does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gaps {
    /// How many problem types it does not serve.
    unserved: usize,
    /// How many rocBLAS asks for.
    asked_for: usize,
}

impl Gaps {
    /// Those of the library in `prefix`, which is built on `stack`. `None` if it has no gap.
    pub fn of(
        store: &Store,
        catalog: &Catalog,
        stack: &rocsmith_catalog::Stack,
        target: &TargetId,
        prefix: &Tree,
    ) -> Result<Option<Self>> {
        let loader = loader_of(stack)?;
        let files = prefix.subtree(LIBRARY);
        let find = |name: &str| stored_name(name, |stored| files.get(stored).is_some());
        let parse = |stem: &str, format: Format| {
            let name = format.file_name(stem);
            let bytes = files.read(store, &find(&name).unwrap_or(name))?;
            Parsed::read(stem, format, &bytes).map(Arc::new)
        };
        // All members of a generic target have the same tables.
        let gpu = target.processor().gpus().next().unwrap_or(&target.processor().name);
        let alias = stack.components.get(ROCBLAS).and_then(|rocblas| rocblas.aliases.get(gpu));
        let gpu = alias.map_or(gpu, String::as_str);
        let (folder, flaws) = Folder::open_partly(loader, gpu, |name| find(name).is_some(), parse)
            .map_err(|flaw| flaw.error)?;
        if let Some(flaw) = flaws.into_iter().next() {
            return Err(flaw.error);
        }

        let member = &catalog.targets().members(target)[0];
        let asked_for = problem_types_on(member.processor(), loader, &ProblemType::all());
        let is_unserved = |problem: &&ProblemType| folder.select(&small_call(**problem)).is_none();
        let unserved = asked_for.iter().filter(is_unserved).count();
        Ok((unserved > 0).then_some(Self { unserved, asked_for: asked_for.len() }))
    }
}

/// A small call of type `problem` that AMD's library serves. Its kernels in 8-bit floats and
/// xf32 turn small and odd sizes down.
fn small_call(problem: ProblemType) -> Call {
    let side = if problem.types.input.needs_cdna3() { 260 } else { 1 };
    Call::new(problem, [side; 3], 1)
}

/// Completes "it has no kernels for".
impl fmt::Display for Gaps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of the {} problem types", self.unserved, self.asked_for)
    }
}
