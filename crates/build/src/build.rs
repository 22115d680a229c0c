//! The main job.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rocsmith_catalog::{Recipe, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_kernel_check::Selection;

use crate::prefix::{Finished, Prefix};
use crate::recipe::GEMM;
use crate::report::Timings;
use crate::{Data, Kernels, LibraryOptions, Product, Report, Run, Stack, Step, VerifyOptions};

/// Where rocBLAS's library folder is in a prefix.
pub const LIBRARY: &str = "lib/rocblas/library";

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

impl LibraryOptions {
    /// Has the library serve `more` too. The problem types stay in their usual order.
    pub fn add_problem_types(&mut self, more: &BTreeSet<ProblemType>) {
        let mut all = ProblemType::all();
        all.retain(|problem| more.contains(problem) || self.problem_types.contains(problem));
        self.problem_types = all;
    }
}

impl Stack<'_> {
    /// Builds and verifies a library for each target. Only once all have passed does it write
    /// to their prefixes.
    pub fn build(&self, options: &BuildOptions) -> Result<Vec<Report>> {
        self.require_gemm()?;
        self.admit_build(options)?;
        let nodes = self.nodes(None)?;
        let prefixes = Prefix::of_targets(self, &nodes, options);
        prefixes.iter().try_for_each(Prefix::admit)?;
        self.engine.with_repair(|| {
            let (mut reports, mut built) = (Vec::new(), Vec::new());
            for target in self.targets() {
                let (report, product) = self.build_one(target, options)?;
                built.push(vec![Finished { product, report_json: report.to_json() }]);
                reports.push(report);
            }
            Prefix::publish_all(&prefixes, &built)?;
            Ok(reports)
        })
    }

    /// The problem types that the targets' prefixes have, and that building `recipe`, or with none
    /// the GEMM library, would take away. A build is refused unless there are none.
    pub fn types_at_risk(
        &self,
        recipe: Option<&Recipe>,
        options: &BuildOptions,
    ) -> Result<BTreeSet<ProblemType>> {
        let mut all = BTreeSet::new();
        if recipe.is_none_or(|recipe| recipe.per_target) {
            let nodes = self.nodes(recipe)?;
            for prefix in Prefix::of_targets(self, &nodes, options) {
                all.extend(prefix.types_at_risk()?);
            }
        }
        Ok(all)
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
