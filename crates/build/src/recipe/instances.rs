//! Which of a recipe's instances a build compiles. Nothing here does I/O.

use std::collections::BTreeSet;

use rocsmith_catalog::{Instance, Recipe, Scope, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::ProblemType;

use crate::types::problem_types;

/// The problem types that `scope` names, if it names any.
pub(crate) fn types_of(recipe: &Recipe, scope: &Scope) -> Result<Option<Vec<ProblemType>>> {
    if scope.types.is_empty() {
        return Ok(None);
    }
    let types = problem_types(&scope.types).map_err(|error| {
        error.context(format!("cannot understand recipes/{}.toml", recipe.component))
    })?;
    Ok(Some(types))
}

/// The instances that are for `target`, and for any of the `wanted` problem types.
pub(crate) fn chosen_instances<'a>(
    recipe: &'a Recipe,
    target: Option<&TargetId>,
    wanted: &[ProblemType],
) -> Result<Vec<&'a Instance>> {
    let Some(target) = target else { return Ok(Vec::new()) };
    let mut chosen = Vec::new();
    let mut offered = BTreeSet::new();
    for instance in &recipe.instances {
        if !instance.scope.covers(target.processor()) {
            continue;
        }
        offered.extend(instance.scope.types.iter().map(String::as_str));
        let types = types_of(recipe, &instance.scope)?;
        if types.is_none_or(|types| types.iter().any(|problem| wanted.contains(problem))) {
            chosen.push(instance);
        }
    }
    if !chosen.is_empty() || recipe.instances.is_empty() {
        return Ok(chosen);
    }
    let error = Error::failed(format!("{} has no instance to build", recipe.component));
    if offered.is_empty() {
        return Err(error.reason(format!("its recipe has none for {target}")));
    }
    Err(error
        .reason(format!("for {target} it has {}", Vec::from_iter(offered).join(", ")))
        .hint("name one of those with `--types`"))
}

/// The problem types of those `earlier` instances that `wanted` now leaves out. An instance that
/// the recipe no longer has does not count.
pub(crate) fn types_of_dropped_instances(
    recipe: &Recipe,
    earlier: &BTreeSet<&str>,
    target: Option<&TargetId>,
    wanted: &[ProblemType],
) -> Result<BTreeSet<ProblemType>> {
    let mut dropped = BTreeSet::new();
    let Some(gpu) = target else { return Ok(dropped) };
    let kept = chosen_instances(recipe, target, wanted)?;
    for instance in &recipe.instances {
        if earlier.contains(instance.name.as_str())
            && kept.iter().all(|kept| kept.name != instance.name)
            && instance.scope.covers(gpu.processor())
        {
            dropped.extend(types_of(recipe, &instance.scope)?.unwrap_or_default());
        }
    }
    Ok(dropped)
}
