//! Builds a component by its recipe, with all that it depends on, and tries the result.

mod actions;
mod graph;
mod installed;
mod instances;
mod product;
mod report;
mod smoke;
mod source;
mod toolchain;

use std::path::PathBuf;

use rocsmith_catalog::{Recipe, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Tree;

pub use self::graph::GEMM;
pub(crate) use self::graph::Node;
pub use self::report::RecipeReport;
use crate::prefix::{Finished, Prefix};
use crate::{BuildOptions, Product, Report, Run, Stack};

/// One target's prefix, as a build by recipe left it.
#[derive(Debug, Clone)]
pub struct RecipeBuild {
    /// Where it is.
    pub folder: PathBuf,
    /// Of the component that was asked for.
    pub report: RecipeReport,
    /// Of the recipes that it depends on, each after those that it needs.
    pub dependencies: Vec<RecipeReport>,
    /// Of the GEMM library, if it depends on that.
    pub gemm: Option<Report>,
}

/// One recipe, on the stack that was resolved for it.
struct Job<'a> {
    stack: &'a Stack<'a>,
    recipe: &'a Recipe,
    /// `None` for a program for the host.
    target: Option<&'a TargetId>,
    options: &'a BuildOptions,
}

impl Job<'_> {
    /// What the recipe installs, once that has passed its smoke tests.
    ///
    /// It is compiled against `linked`, and tried beside that and the GEMM library in `gemm`.
    fn run(&self, linked: &Tree, gemm: &Tree) -> Result<(RecipeReport, Product)> {
        let built = self.build(linked)?;
        let files = self.finish(built.outcome.outputs.subtree(actions::PREFIX))?;
        let mut all = linked.clone();
        all.merge("", &files).map_err(|error| {
            error.context(format!("{} installs over what it depends on", self.recipe.component))
        })?;
        let tried = self.smoke_tests(&all, gemm)?;
        let report = RecipeReport::new(self, &built, &files, tried)?;
        let product = self.product(&built, files, report.evidence())?;
        Ok((report, product))
    }
}

impl Stack<'_> {
    /// Builds a recipe that is not `per-target`. Only once its smoke tests have passed does it
    /// write to its folder.
    fn build_for_host(&self, recipe: &Recipe, options: &BuildOptions) -> Result<RecipeBuild> {
        let folder = options.out.join(&recipe.component);
        let nodes = self.graph(recipe)?;
        let prefixes = [Prefix::of_host(self, &nodes, options, &folder)];
        prefixes[0].admit()?;
        let job = Job { stack: self, recipe, target: None, options: &BuildOptions::default() };
        let report = self.engine.with_repair(|| {
            let (report, product) = job.run(&Tree::new(), &Tree::new())?;
            let finished = Finished { product, report_json: report.to_json() };
            Prefix::publish_all(&prefixes, &[vec![finished]])?;
            Ok(report)
        })?;
        Ok(RecipeBuild { folder, report, dependencies: Vec::new(), gemm: None })
    }

    /// Builds `recipe` and what it depends on for each target. Only once all have passed does it
    /// add them to the targets' prefixes.
    pub fn build_component(
        &self,
        recipe: &Recipe,
        options: &BuildOptions,
    ) -> Result<Vec<RecipeBuild>> {
        if !recipe.per_target {
            return Ok(vec![self.build_for_host(recipe, options)?]);
        }
        let nodes = self.graph(recipe)?;
        let prefixes = Prefix::of_targets(self, &nodes, options);
        prefixes.iter().try_for_each(Prefix::admit)?;
        admit_all(&nodes, options)?;
        self.engine.with_repair(|| {
            let built = self.targets().iter().map(|target| build_all(&nodes, target, options));
            let (builds, finished): (Vec<_>, Vec<_>) = built.collect::<Result<_>>()?;
            Prefix::publish_all(&prefixes, &finished)?;
            Ok(builds)
        })
    }

    /// Builds and verifies `recipe`, or with none the GEMM library, and publishes nothing.
    ///
    /// For each target it gives every component that was built, the one that was asked for last.
    /// A recipe for the host is built once.
    pub fn products(
        &self,
        recipe: Option<&Recipe>,
        options: &BuildOptions,
    ) -> Result<Vec<Vec<Product>>> {
        let targets = || self.targets().iter();
        self.engine.with_repair(|| match recipe {
            None => {
                self.require_gemm().and_then(|()| self.admit_build(options))?;
                targets().map(|target| Ok(vec![self.build_one(target, options)?.1])).collect()
            }
            Some(recipe) if recipe.per_target => {
                let nodes = self.graph(recipe)?;
                admit_all(&nodes, options)?;
                let products = |target| {
                    let (_, finished) = build_all(&nodes, target, options)?;
                    Ok(finished.into_iter().map(|each| each.product).collect())
                };
                targets().map(products).collect()
            }
            Some(recipe) => {
                let job = Job { stack: self, recipe, target: None, options };
                Ok(vec![vec![job.run(&Tree::new(), &Tree::new())?.1]])
            }
        })
    }

    /// Refuses what cannot be made, and finds a bad source or patch, before anything slow starts.
    fn admit_recipe(&self, recipe: &Recipe, options: &BuildOptions) -> Result<()> {
        self.require_unpatched_compiler()?;
        self.compiler_sysroot(&recipe.layer).map_err(|error| {
            error.context(format!("cannot build {} with this compiler", recipe.component))
        })?;
        for target in self.targets() {
            Job { stack: self, recipe, target: Some(target), options }.admit()?;
            if options.verify.run == Run::Gpu {
                self.find_gpu(&self.gpus(target)[0])?;
            }
        }
        self.recipe_source(recipe).map(drop)
    }
}

fn admit_all(nodes: &[Node<'_>], options: &BuildOptions) -> Result<()> {
    nodes.iter().try_for_each(|node| match &node.recipe {
        Some(recipe) => node.stack.admit_recipe(recipe, options),
        None => node.stack.admit_build(options),
    })
}

/// `nodes` has each after those that it depends on, and the components come in that order.
fn build_all(
    nodes: &[Node<'_>],
    target: &TargetId,
    options: &BuildOptions,
) -> Result<(RecipeBuild, Vec<Finished>)> {
    let (mut prefix, mut reports, mut gemm) = (Tree::new(), Vec::new(), None);
    let mut made = Vec::<Finished>::new();
    for Node { stack, recipe, below } in nodes {
        let (product, report_json) = if let Some(recipe) = recipe {
            // Kernels are loaded at run time, so other kernels make nothing compile again.
            let (mut linked, mut kernels) = (Tree::new(), Tree::new());
            let products = made.iter().map(|each| &each.product);
            for Product { component, files, .. } in
                products.filter(|product| below.contains(&product.component))
            {
                (if component == GEMM { &mut kernels } else { &mut linked }).merge("", files)?;
            }
            let job = Job { stack, recipe, target: Some(target), options };
            let (report, product) = job.run(&linked, &kernels)?;
            (product, reports.push_mut(report).to_json())
        } else {
            let (report, product) = stack.build_one(target, options)?;
            (product, gemm.insert(report).to_json())
        };
        // Two components must not have different files under one name.
        prefix.merge("", &product.files)?;
        made.push(Finished { product, report_json });
    }
    let report = reports.pop().ok_or_else(|| Error::failed("there is nothing to build"))?;
    let folder = options.out.join(target.folder_name());
    Ok((RecipeBuild { folder, report, dependencies: reports, gemm }, made))
}
