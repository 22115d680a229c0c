//! What each stack can build, and for which GPUs. It reads only the data files.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rocsmith_catalog::{Catalog, Request, Resolution, Stack, TargetId, Version};
use rocsmith_diagnostic::Result;
use serde::Serialize;

use crate::{BuildOptions, Data, Downloads, GEMM, HIPBLASLT, HipNeeds, Plan, Resolver};

/// A component that a stack can build.
#[derive(Debug, Clone, Serialize)]
pub struct Buildable {
    /// Its name.
    pub component: String,
    /// What it is, in one line.
    #[serde(skip)]
    pub description: String,
    /// The stack's name.
    pub stack: String,
    /// The version of its source.
    pub source_version: Version,
    /// Otherwise it is a program for the host.
    pub per_target: bool,
    /// The components that are built before it.
    pub depends: Vec<String>,
    /// The targets that it can be built for. There is at least one.
    pub gpus: Vec<String>,
}

impl Buildable {
    /// Every component on every stack that can build it for one of `targets`, with `gemm` first.
    pub fn all(data: &Data, catalog: &Catalog, targets: &[TargetId]) -> Vec<Self> {
        let names = Vec::from_iter([GEMM, HIPBLASLT].into_iter().chain(data.recipe_names()));
        let of_each = |name| Self::of_component(data, catalog, name, targets);
        names.into_par_iter().flat_map(of_each).collect()
    }

    /// The same for one component.
    pub fn of_component(
        data: &Data,
        catalog: &Catalog,
        name: &str,
        targets: &[TargetId],
    ) -> Vec<Self> {
        let resolver = Resolver::new(data, catalog);
        let stacks = catalog.stacks().par_iter();
        stacks.filter_map(|stack| Self::new(&resolver, name, stack, targets)).collect()
    }

    fn new(
        resolver: &Resolver<'_>,
        component: &str,
        stack: &Stack,
        targets: &[TargetId],
    ) -> Option<Self> {
        // Planning would fail too, but only after it has searched for hints once for each target.
        if !stack.components.contains_key(component) {
            return None;
        }
        let plan = targets.iter().find_map(|target| {
            let request = Request {
                component: Some(component.to_owned()),
                stack: Some(stack.name.clone()),
                ..Request::new(vec![target.clone()])
            };
            Plan::new(resolver, &[request], BuildOptions::default()).ok()
        })?;
        // The manifest may promise a source or a layer that the stack's lock does not pin.
        Downloads::of_plan(&plan, HipNeeds::default()).ok()?;
        let served = targets.iter().filter(|target| plan.could_build_for(target));
        let gpus = Vec::from_iter(served.map(ToString::to_string));
        if gpus.is_empty() {
            return None;
        }
        let node = plan.root();
        Some(Self {
            component: component.to_owned(),
            description: node.description().to_owned(),
            stack: stack.name.clone(),
            source_version: node.source_version().ok()?,
            per_target: node.is_per_target(),
            depends: node.below.iter().cloned().collect(),
            gpus,
        })
    }
}

/// The versions that `build` takes for `request` in place of those of `set`. With none, it builds
/// exactly that set. The error says why it would refuse.
pub fn versions_unlike(
    data: &Data,
    catalog: &Catalog,
    request: &Request,
    set: &Resolution,
) -> Result<BTreeMap<String, Version>> {
    let mut versions = planned_versions(data, catalog, request)?;
    versions.retain(|name, version| set.versions.get(name) != Some(version));
    Ok(versions)
}

/// The versions that `build` takes for `request`. The error says why it would refuse.
pub fn planned_versions(
    data: &Data,
    catalog: &Catalog,
    request: &Request,
) -> Result<BTreeMap<String, Version>> {
    let resolver = Resolver::new(data, catalog);
    let plan = Plan::new(&resolver, std::slice::from_ref(request), BuildOptions::default())?;
    plan.check()?;
    let root = plan.root();
    let mut versions = root.versions().clone();
    // A stack can have a binary package of one version, and the source of only another.
    if root.name() != GEMM && root.resolved.source_of(root.name()).is_ok() {
        versions.insert(root.name().to_owned(), root.source_version()?);
    }
    Ok(versions)
}
