//! `list`: what can be built, for which GPUs, and from which source. It reads only the data files.

use std::collections::BTreeMap;

use clap::Subcommand;
use rayon::prelude::*;
use rocsmith_build::{BuildOptions, Downloads, GEMM, HipNeeds, Plan, Resolver};
use rocsmith_catalog::{Request, Stack, TargetId, Version};
use rocsmith_diagnostic::Result;
use serde::Serialize;
use serde_json::json;

use crate::Context;
use crate::output::Reply;

#[derive(Subcommand)]
pub(crate) enum Verb {
    /// List what `--component` can name, with the stacks that build it and their GPUs
    Components,
    /// List what `--stack` can name, with its versions and what it can build
    Stacks,
}

/// A component that a stack can build.
#[derive(Serialize)]
struct Buildable<'a> {
    component: &'a str,
    #[serde(skip)]
    description: String,
    stack: &'a str,
    source_version: Version,
    /// Otherwise it is a program for the host.
    per_target: bool,
    depends: Vec<String>,
    gpus: Vec<String>,
}

impl Verb {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut targets = Vec::new();
        for processor in context.catalog.targets().processors() {
            targets.push(context.catalog.targets().parse_one(&processor.name)?);
        }
        let mut names = vec![GEMM];
        names.extend(context.data.recipe_names());
        let resolver = context.resolver();
        let mut pairs = Vec::new();
        let mut broken = None;
        for &name in &names {
            // The rest are listed all the same.
            if let Err(error) = context.data.recipe(&context.catalog, name) {
                broken.get_or_insert(error);
            }
            pairs.extend(context.catalog.stacks().iter().map(|stack| (name, stack)));
        }
        let all: Vec<_> = pairs
            .into_par_iter()
            .filter_map(|(name, stack)| buildable(&resolver, name, stack, &targets))
            .collect();
        let reply = match self {
            Self::Components => by_component(&names, &all, &context.catalog.groups()),
            Self::Stacks => by_stack(context.catalog.stacks(), &all),
        };
        Ok(reply.failing(broken))
    }
}

/// `None` if `stack` can build `component` for none of `targets`.
fn buildable<'a>(
    resolver: &Resolver<'_>,
    component: &'a str,
    stack: &'a Stack,
    targets: &[TargetId],
) -> Option<Buildable<'a>> {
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
    Some(Buildable {
        component,
        description: node.description().to_owned(),
        stack: &stack.name,
        source_version: node.source_version().ok()?,
        per_target: node.is_per_target(),
        depends: node.below.iter().cloned().collect(),
        gpus,
    })
}

fn by_component(
    names: &[&str],
    all: &[Buildable<'_>],
    groups: &BTreeMap<&str, Vec<&str>>,
) -> Reply {
    let mut text = String::new();
    let mut components = Vec::new();
    for &name in names {
        let builds = Vec::from_iter(all.iter().filter(|build| build.component == name));
        let description = builds.first().map(|build| build.description.as_str());
        text += &format!("{name}: {}\n", description.unwrap_or("no stack can build it"));
        for build in &builds {
            text += &build.line(build.stack);
        }
        components.push(json!({ "name": name, "description": description, "builds": builds }));
    }
    for (group, members) in groups {
        text += &format!("{group}: the group of {}\n", members.join(", "));
    }
    Reply::new(text, json!({ "components": components, "groups": groups }))
}

fn by_stack(stacks: &[Stack], all: &[Buildable<'_>]) -> Reply {
    let mut text = String::new();
    let mut rows = Vec::new();
    for Stack { name, description, components, .. } in stacks {
        let mut versions = serde_json::Map::new();
        let mut words = Vec::new();
        for (component, supply) in components {
            versions.insert(component.clone(), json!(supply.version));
            words.push(format!("{component} {}", supply.version));
        }
        text += &format!("{name}: {description}\n  has {}\n", words.join(", "));
        let builds = Vec::from_iter(all.iter().filter(|build| build.stack == name));
        for build in &builds {
            text += &build.line(build.component);
        }
        rows.push(json!({ "name": name, "description": description, "versions": versions, "builds": builds }));
    }
    Reply::new(text, json!({ "stacks": rows }))
}

impl Buildable<'_> {
    fn line(&self, label: &str) -> String {
        let version = self.source_version.to_string();
        let kind = if self.per_target { "" } else { "a program for the host, for " };
        format!("  {label:<18} source {version:<9} {kind}{}\n", self.gpus.join(" "))
    }
}
