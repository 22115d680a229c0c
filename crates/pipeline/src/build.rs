//! The main job.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_verify::Selection;

use crate::prefix::{Prefix, REPORT};
use crate::recipe::GEMM;
use crate::report::Timings;
use crate::{Data, Kernels, LibraryOptions, Product, Report, Run, Stack, Step, VerifyOptions};

/// Where rocBLAS's library folder is in a prefix.
pub const LIBRARY: &str = "lib/rocblas/library";

/// What to build, and where to put it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct BuildOptions {
    /// The folder that gets a folder for each target.
    pub out: PathBuf,
    /// Which library.
    pub library: LibraryOptions,
    /// How far to verify it.
    pub verify: VerifyOptions,
}

impl Stack<'_> {
    /// Builds and verifies a library for each target. Only once all have passed does it replace
    /// their output folders.
    pub fn build(&self, options: &BuildOptions) -> Result<Vec<Report>> {
        self.require_gemm()?;
        self.admit_build(options)?;
        let prefix = |target| Prefix::new(self, &options.out, target, &[GEMM]);
        self.targets().iter().try_for_each(|target| prefix(target).admit(&[]))?;
        self.engine.with_repair(|| {
            let built = self.targets().iter().map(|target| self.build_one(target, options));
            let built = built.collect::<Result<Vec<_>>>()?;
            for (target, (report, product)) in self.targets().iter().zip(&built) {
                let tree = product.published(self.engine.store(), REPORT, &report.to_json())?;
                prefix(target).publish(&tree, None)?;
            }
            Ok(built.into_iter().map(|(report, _)| report).collect())
        })
    }

    /// Only that can be built with no recipe.
    pub(crate) fn require_gemm(&self) -> Result<()> {
        let component = &self.resolution.component;
        if component == GEMM {
            return Ok(());
        }
        let recipes = self.data.within(Data::RECIPES).filter(|(name, _)| !name.contains('/'));
        let names = Vec::from_iter(recipes.filter_map(|(name, _)| name.strip_suffix(".toml")));
        Err(Error::failed(format!("there is no recipe for {component}"))
            .hint(format!("`gemm`, the default, can be built, and so can {}", names.join(", "))))
    }

    /// Refuses what cannot be made or run, before anything is downloaded.
    pub(crate) fn admit_build(&self, options: &BuildOptions) -> Result<()> {
        self.require_distinct_names()?;
        for target in self.targets() {
            self.admit(target, &options.library)?;
            if options.verify.run == Run::Gpu {
                self.find_gpu(&self.gpus(target)[0])?;
            }
        }
        Ok(())
    }

    pub(crate) fn build_one(
        &self,
        target: &TargetId,
        options: &BuildOptions,
    ) -> Result<(Report, Product)> {
        let BuildOptions { library, verify, .. } = options;
        let mut timings = Timings::default();
        let made = self.make(target, library, &mut timings)?;
        let types = &library.problem_types;
        let verify = VerifyOptions {
            selection: verify.selection.or_sample_if(made.is_fully_simulated),
            any_layout: verify.any_layout || library.layout.any,
            ..*verify
        };
        let gpus = self.gpus(target);
        let verification = self.verify_timed(&gpus[0], &made.files, types, verify, &mut timings)?;
        // AMD's code objects hold kernels that no solution names. Ours must not, as none would run.
        if let (Step::Passed(held), Step::Passed(run)) =
            (&verification.checks, &verification.simulated)
            && (library.kernels, verify.selection) == (Kernels::Native, Selection::All)
            && let (gemms, ran) = (held.kernels - held.helper_kernels, run.kernels_run)
            && gemms != ran
        {
            return Err(Error::failed(format!(
                "the library for {target} has kernels that no solution names"
            ))
            .reason(format!("its code objects hold {gemms}, and {ran} could be run")));
        }

        let mut members = BTreeMap::new();
        if target.processor().is_generic() {
            members = timings
                .of("members", || self.verify_members(&gpus[1..], &made.files, types, verify))?;
            members.insert(gpus[0].to_string(), verification.clone());
        }

        let report = Report::new(self, target, &made, verification, members, timings)?;
        let product = self.gemm_product(target, library, made, &report)?;
        Ok((report, product))
    }
}
