//! Whether `build` can make a set that is compatible. Only locked sources and tools are built with.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_build::{HIPBLASLT, planned_versions, versions_unlike};
use rocsmith_catalog::{Request, Resolution, Version};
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
            match versions_unlike(&context.data, &context.catalog, &request, set) {
                Ok(versions) => {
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

/// For a set that is not known to work: says so if `build` would not use it anyway. rocsmith's
/// kernels for hipBLASLt need nothing of AMD's own build.
pub(super) fn hint_of_own_build(
    context: &Context,
    request: &Request,
    component: &str,
) -> Option<String> {
    let request = Request { component: Some(component.to_owned()), ..request.clone() };
    let is_built = component == HIPBLASLT
        && planned_versions(&context.data, &context.catalog, &request).is_ok();
    let command = request.command("build");
    is_built.then(|| {
        format!("that is of AMD's own build; `{command}` builds rocsmith's kernels for it")
    })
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
            others => writeln!(f, "  `{command}` builds the nearest, from {others}"),
        }
    }
}
