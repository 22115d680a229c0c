//! Which of a recipe's instances a build has, for comparing it with an earlier one.

use std::collections::BTreeSet;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::ProblemType;

use super::{Job, Node};
use crate::BuildOptions;

impl Node<'_> {
    /// The names of the instances that building this compiles.
    pub(crate) fn instance_names(
        &self,
        target: Option<&TargetId>,
        options: &BuildOptions,
    ) -> Result<BTreeSet<String>> {
        let Some(recipe) = &self.recipe else { return Ok(BTreeSet::new()) };
        let job = Job { stack: &self.stack, recipe, target, options };
        Ok(job.instances()?.iter().map(|instance| instance.name.clone()).collect())
    }

    /// The problem types of those `earlier` instances that `--types` now leaves out. An instance
    /// that the recipe no longer has does not count.
    pub(crate) fn types_of_dropped_instances(
        &self,
        earlier: &BTreeSet<&str>,
        target: Option<&TargetId>,
        options: &BuildOptions,
    ) -> Result<BTreeSet<ProblemType>> {
        let mut dropped = BTreeSet::new();
        let (Some(recipe), Some(gpu)) = (&self.recipe, target) else { return Ok(dropped) };
        let job = Job { stack: &self.stack, recipe, target, options };
        let kept = self.instance_names(target, options)?;
        for instance in &recipe.instances {
            if earlier.contains(instance.name.as_str())
                && !kept.contains(&instance.name)
                && instance.scope.covers(gpu.processor())
            {
                dropped.extend(job.types_of(&instance.scope)?.unwrap_or_default());
            }
        }
        Ok(dropped)
    }
}
