//! Gathers the report of a recipe's build.

use std::collections::BTreeMap;

use rocsmith_catalog::Origin;
use rocsmith_diagnostic::Result;
use rocsmith_engine::Tree;

use super::actions::Built;
use crate::evidence::Evidence;
use crate::hardware::read_machine;
use crate::recipe::job::Job;
use crate::report::files::FileTotals;
use crate::report::recipe::{Place, RecipeDetails, Tried};
use crate::report::{Details, Report};

impl Job<'_> {
    pub(super) fn report(&self, built: &Built, files: &Tree, tried: Vec<Tried>) -> Result<Report> {
        let Job { engine, resolved, recipe, target, .. } = *self;
        let passed = tried.iter().filter_map(|test| match test {
            Tried::Passed { name, evidence, .. } => Some((name.clone(), *evidence)),
            Tried::Skipped { .. } => None,
        });
        let (mut names, places): (Vec<_>, Vec<_>) = passed.unzip();
        names.dedup();
        let mut environment = BTreeMap::new();
        if places.contains(&Place::Hardware) {
            environment.clone_from(read_machine(engine.config()).settings().variables());
        }
        // A library of the recipe's own is not the release that it is resolved as. A compiler is.
        let mut versions = resolved.resolution.versions.clone();
        if recipe.version.is_some() && recipe.component != recipe.toolchain {
            versions.remove(&recipe.component);
        }
        let details = RecipeDetails {
            component: recipe.component.clone(),
            description: recipe.description.clone(),
            version: recipe.version_in(resolved.stack.manifest)?.clone(),
            stack: resolved.stack.manifest.name.clone(),
            versions,
            depends: recipe.depends.clone(),
            prebuilt_from: self.prebuilt_from()?,
            patches: resolved.patches_for(recipe),
            instances: built.instances.iter().map(|(name, _)| name.clone()).collect(),
            instances_compiled_now: built
                .instances
                .iter()
                .filter(|(_, outcome)| !outcome.cached)
                .count(),
            totals: FileTotals::of(files),
            evidence: match places.into_iter().max() {
                Some(Place::Hardware) => Evidence::Hardware,
                Some(Place::Simulated) => Evidence::Simulated,
                Some(Place::Host) | None => Evidence::Compiled,
            },
            smoke_tests: tried,
            smoke_tests_passed: names,
            hardware_skipped: self.why_not_on_hardware(),
            environment,
            cached: built.outcome.cached,
            seconds: built.time().as_secs(),
            peak_memory_bytes: built.peak_memory(),
            paths: files.iter().map(|(path, _)| path.to_owned()).collect(),
        };
        Ok(Report::new(target, Some(built.outcome.isolation), Details::Recipe(Box::new(details))))
    }

    fn prebuilt_from(&self) -> Result<Vec<String>> {
        let mut packages = Vec::new();
        if let Origin::Packages(names) = &self.recipe.origin
            && self.recipe.prebuilt
        {
            for name in names {
                let (_, package) = self.resolved.stack.find_package(name)?;
                packages.push(format!("{name} {}", package.version));
            }
        }
        Ok(packages)
    }
}
