//! The recipe builder: builds a component as its file in `recipes/` says, and tries the result.

mod actions;
mod cmake;
pub(crate) mod debug_symbols;
mod installed;
pub(crate) mod instances;
pub(crate) mod job;
mod product;
mod report;
pub(crate) mod smoke;
mod toolchain;

use rocsmith_diagnostic::Result;
use rocsmith_engine::Tree;

use crate::product::Product;
use crate::recipe::job::Job;

impl Job<'_> {
    /// What the recipe installs, once that has passed its smoke tests.
    ///
    /// It is compiled against `linked`, and tried beside that and the GEMM library in `gemm`.
    pub(crate) fn run(&self, linked: &Tree, gemm: &Tree) -> Result<Product> {
        let component = &self.recipe.component;
        let built = self.build(linked)?;
        let mut files = self.finish(built.outcome.outputs.subtree(actions::PREFIX))?;
        if self.recipe.debug_symbols {
            files = self.split_debug_symbols(files)?;
        }
        let mut all = linked.clone();
        all.merge("", &files).map_err(|error| {
            error.context(format!("{component} installs over what it depends on"))
        })?;
        let tried = self.smoke_tests(&all, gemm)?;
        let report = self.report(&built, &files, tried)?;
        self.product(&built, files, report)
    }
}
