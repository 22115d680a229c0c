//! Whether `build` can make a set that is compatible. Only locked sources and tools are built with.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_build::{BuildOptions, GEMM, Plan, Resolver};
use rocsmith_catalog::{Request, Resolution, Version};
use rocsmith_diagnostic::Result;
use serde::Serialize;

use crate::Context;

#[derive(Serialize)]
pub(super) struct BuildAnswer {
    /// Whether `build` makes exactly this set.
    possible: bool,
    /// Why it does not.
    reasons: Vec<String>,
    /// What builds this set, or else the nearest one.
    command: Option<String>,
    /// The versions that the command takes in place of the set's.
    other_versions: BTreeMap<String, Version>,
}

impl BuildAnswer {
    pub(super) fn of(context: &Context, request: &Request, set: &Resolution) -> Self {
        let asked = Request { component: Some(set.component.clone()), ..request.clone() };
        let usual = Request { with: Vec::new(), stack: None, no_patches: false, ..asked.clone() };
        let mut buildable = Self {
            possible: false,
            reasons: Vec::new(),
            command: None,
            other_versions: BTreeMap::new(),
        };
        for request in [asked, usual] {
            match planned_versions(context, &request) {
                Ok(mut versions) => {
                    versions.retain(|name, version| set.versions.get(name) != Some(version));
                    buildable.possible = versions.is_empty() && buildable.reasons.is_empty();
                    buildable.command = Some(request.command("build"));
                    buildable.other_versions = versions;
                    break;
                }
                Err(error) if buildable.reasons.is_empty() => {
                    buildable.reasons.push(error.headline().to_owned());
                    buildable.reasons.extend_from_slice(error.reasons());
                }
                Err(_) => {}
            }
        }
        buildable
    }
}

fn planned_versions(context: &Context, request: &Request) -> Result<BTreeMap<String, Version>> {
    let resolver = Resolver::new(&context.data, &context.catalog);
    let plan = Plan::new(&resolver, std::slice::from_ref(request), BuildOptions::default())?;
    plan.check()?;
    let root = plan.root();
    let mut versions = root.versions().clone();
    // A stack can have a binary package of one version, and the source of only another.
    if root.name() != GEMM {
        versions.insert(root.name().to_owned(), root.source_version()?);
    }
    Ok(versions)
}

impl fmt::Display for BuildAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (true, Some(command)) = (self.possible, &self.command) {
            return writeln!(f, "build: `{command}` builds this set");
        }
        let exactly = if self.reasons.is_empty() { " exactly" } else { "" };
        writeln!(f, "build: rocsmith cannot build{exactly} this set")?;
        for reason in &self.reasons {
            writeln!(f, "  {reason}")?;
        }
        let Some(command) = &self.command else { return Ok(()) };
        let versions =
            self.other_versions.iter().map(|(name, version)| format!("{name} {version}"));
        match Vec::from_iter(versions).join(", ").as_str() {
            "" => writeln!(f, "  `{command}` builds the same versions from a locked stack"),
            others => writeln!(f, "  `{command}` builds one with {others}"),
        }
    }
}
