//! `list`: what can be built, for which GPUs, and from which source. It reads only the data files.

use std::collections::BTreeMap;

use clap::Subcommand;
use rocsmith_build::{Buildable, GEMM};
use rocsmith_catalog::Stack;
use rocsmith_diagnostic::Result;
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

impl Verb {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut names = vec![GEMM, rocsmith_build::HIPBLASLT];
        names.extend(context.data.recipe_names());
        // The rest are listed all the same.
        let broken =
            names.iter().find_map(|name| context.data.recipe(&context.catalog, name).err());
        let targets = Vec::from_iter(context.catalog.targets().all());
        let all = Buildable::all(&context.data, &context.catalog, &targets);
        let reply = match self {
            Self::Components => by_component(&names, &all, &context.catalog.groups()),
            Self::Stacks => by_stack(context.catalog.stacks(), &all),
        };
        Ok(reply.failing(broken))
    }
}

fn by_component(names: &[&str], all: &[Buildable], groups: &BTreeMap<&str, Vec<&str>>) -> Reply {
    let mut text = String::new();
    let mut components = Vec::new();
    for &name in names {
        let builds = Vec::from_iter(all.iter().filter(|build| build.component == name));
        let description = builds.first().map(|build| build.description.as_str());
        text += &format!("{name}: {}\n", description.unwrap_or("no stack can build it"));
        for build in &builds {
            text += &line(build, &build.stack);
        }
        components.push(json!({ "name": name, "description": description, "builds": builds }));
    }
    for (group, members) in groups {
        text += &format!("{group}: the group of {}\n", members.join(", "));
    }
    Reply::new(text, json!({ "components": components, "groups": groups }))
}

fn by_stack(stacks: &[Stack], all: &[Buildable]) -> Reply {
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
        let builds = Vec::from_iter(all.iter().filter(|build| build.stack == *name));
        for build in &builds {
            text += &line(build, &build.component);
        }
        rows.push(json!({ "name": name, "description": description, "versions": versions, "builds": builds }));
    }
    Reply::new(text, json!({ "stacks": rows }))
}

fn line(build: &Buildable, label: &str) -> String {
    let version = build.source_version.to_string();
    let kind = if build.per_target { "" } else { "a program for the host, for " };
    format!("  {label:<18} source {version:<9} {kind}{}\n", build.gpus.join(" "))
}
