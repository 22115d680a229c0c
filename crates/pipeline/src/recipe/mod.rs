//! Builds a component by its recipe, with all that it depends on, and tries the result.

mod actions;
mod graph;
mod installed;
mod product;
mod report;
mod smoke;
mod source;
mod toolchain;

use std::path::{Path, PathBuf};

use rocsmith_catalog::{Recipe, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Tree;

pub use self::graph::GEMM;
pub(crate) use self::graph::Node;
pub use self::report::RecipeReport;
use crate::prefix::{Prefix, REPORT};
use crate::{BuildOptions, Product, Report, Run, Stack};

/// One target's prefix, as a build by recipe left it.
#[derive(Debug, Clone)]
#[non_exhaustive]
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
    /// replace `folder`.
    pub fn build_recipe(&self, recipe: &Recipe, folder: &Path) -> Result<RecipeReport> {
        let job = Job { stack: self, recipe, target: None, options: &BuildOptions::default() };
        self.engine.with_repair(|| {
            let (report, product) = job.run(&Tree::new(), &Tree::new())?;
            let files = product.published(self.engine.store(), REPORT, &report.to_json())?;
            self.engine.publish(&files, folder).map(|()| report)
        })
    }

    /// Builds `recipe` and what it depends on for each target. Only once all have passed does it
    /// add them to the targets' prefixes.
    pub fn build_component(
        &self,
        recipe: &Recipe,
        options: &BuildOptions,
    ) -> Result<Vec<RecipeBuild>> {
        if !recipe.per_target {
            let folder = options.out.join(&recipe.component);
            let report = self.build_recipe(recipe, &folder)?;
            return Ok(vec![RecipeBuild { folder, report, dependencies: Vec::new(), gemm: None }]);
        }
        let nodes = self.graph(recipe)?;
        admit_all(&nodes, options)?;
        let names = Vec::from_iter(nodes.iter().map(Node::name));
        let outputs = nodes.iter().flat_map(|it| &it.recipe).flat_map(|it| &it.outputs);
        let outputs = Vec::from_iter(outputs.map(String::as_str));
        let prefix = |target| Prefix::new(self, &options.out, target, &names);
        self.targets().iter().try_for_each(|target| prefix(target).admit(&outputs))?;
        self.engine.with_repair(|| {
            let built = self.targets().iter().map(|target| build_all(&nodes, target, options));
            let built = built.collect::<Result<Vec<_>>>()?;
            for (target, (build, tree, _)) in self.targets().iter().zip(&built) {
                prefix(target).publish(tree, Some(&build.report.to_json()))?;
            }
            Ok(built.into_iter().map(|(build, ..)| build).collect())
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
                targets().map(|target| Ok(build_all(&nodes, target, options)?.2)).collect()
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

/// `nodes` has each after those that it depends on. The tree is what they add to the prefix.
fn build_all(
    nodes: &[Node<'_>],
    target: &TargetId,
    options: &BuildOptions,
) -> Result<(RecipeBuild, Tree, Vec<Product>)> {
    let (mut prefix, mut reports, mut gemm) = (Tree::new(), Vec::new(), None);
    let mut made = Vec::<Product>::new();
    for Node { stack, recipe, below } in nodes {
        let (product, path, json) = if let Some(recipe) = recipe {
            // Kernels are loaded at run time, so other kernels make nothing compile again.
            let (mut linked, mut kernels) = (Tree::new(), Tree::new());
            for Product { component, files, .. } in
                made.iter().filter(|it| below.contains(&it.component))
            {
                (if component == GEMM { &mut kernels } else { &mut linked }).merge("", files)?;
            }
            let job = Job { stack, recipe, target: Some(target), options };
            let (report, product) = job.run(&linked, &kernels)?;
            (product, Prefix::record_of(&recipe.component), reports.push_mut(report).to_json())
        } else {
            let (report, product) = stack.build_one(target, options)?;
            (product, REPORT.to_owned(), gemm.insert(report).to_json())
        };
        prefix.merge("", &product.published(stack.engine.store(), &path, &json)?)?;
        made.push(product);
    }
    let report = reports.pop().ok_or_else(|| Error::failed("there is nothing to build"))?;
    let folder = options.out.join(target.folder_name());
    Ok((RecipeBuild { folder, report, dependencies: reports, gemm }, prefix, made))
}
