//! What a recipe built, from what, and what was tried.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_catalog::{TargetId, Version};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Isolation, Tree};
use serde::Serialize;

use super::actions::Built;
use super::smoke::{Place, Tried};
use crate::evidence::Evidence;
use crate::hardware::read_machine;
use crate::recipe::job::Job;

/// What a recipe built, from what, and what was tried.
#[derive(Debug, Clone, Serialize)]
pub(super) struct RecipeReport {
    schema: u32,
    component: String,
    description: String,
    version: Version,
    target: Option<TargetId>,
    stack: String,
    /// Of the set that it was built with.
    versions: BTreeMap<String, Version>,
    depends: Vec<String>,
    patches: Vec<String>,
    instances: Vec<String>,
    instances_compiled_now: usize,
    files: usize,
    bytes: u64,
    /// Of the list of the files' names and digests.
    sha256: String,
    pub evidence: Evidence,
    smoke_tests: Vec<Tried>,
    smoke_tests_passed: Vec<String>,
    /// Why they did not run on this machine's GPU for the target, though it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    hardware_skipped: Option<String>,
    /// The user's variables that steered the runtime, if they ran on a GPU.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    environment: BTreeMap<String, String>,
    isolation: Isolation,
    cached: bool,
    /// Of its instances and of the run that finished the build, without those that it resumed.
    seconds: u64,
    /// Of their largest process.
    peak_memory_bytes: Option<u64>,
    /// What it installed, and a later build of it replaces.
    paths: Vec<String>,
}

impl RecipeReport {
    pub(super) fn new(
        job: &Job<'_>,
        built: &Built,
        files: &Tree,
        tried: Vec<Tried>,
    ) -> Result<Self> {
        let Job { engine, resolved, recipe, target, .. } = *job;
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
        Ok(Self {
            schema: 1,
            component: recipe.component.clone(),
            description: recipe.description.clone(),
            version: recipe.version_in(resolved.stack.manifest)?.clone(),
            target: target.cloned(),
            stack: resolved.stack.manifest.name.clone(),
            versions,
            depends: recipe.depends.clone(),
            patches: resolved.patches_for(recipe),
            instances: built.instances.iter().map(|(name, _)| name.clone()).collect(),
            instances_compiled_now: built
                .instances
                .iter()
                .filter(|(_, outcome)| !outcome.cached)
                .count(),
            files: files.len(),
            bytes: files.iter().filter_map(|(_, entry)| Some(entry.digest()?.size())).sum(),
            sha256: files.digest().hex(),
            evidence: match places.into_iter().max() {
                Some(Place::Hardware) => Evidence::Hardware,
                Some(Place::Simulated) => Evidence::Simulated,
                Some(Place::Host) | None => Evidence::Compiled,
            },
            smoke_tests: tried,
            smoke_tests_passed: names,
            hardware_skipped: job.why_not_on_hardware(),
            environment,
            isolation: built.outcome.isolation,
            cached: built.outcome.cached,
            seconds: built.time().as_secs(),
            peak_memory_bytes: built.peak_memory(),
            paths: files.iter().map(|(path, _)| path.to_owned()).collect(),
        })
    }
}

impl fmt::Display for RecipeReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  recipe     {}", self.description)?;
        if self.versions.get(&self.component) != Some(&self.version) {
            write!(f, " (version {})", self.version)?;
        }
        let mut versions = Vec::from_iter(&self.versions);
        versions.sort_by_key(|(name, _)| **name != self.component);
        let versions =
            Vec::from_iter(versions.iter().map(|(name, version)| format!("{name} {version}")));
        writeln!(f, "\n  stack      {}: {}", self.stack, versions.join(", "))?;
        for id in &self.patches {
            writeln!(f, "  patch      {id}")?;
        }
        if !self.instances.is_empty() {
            let all = self.instances.len();
            let now = self.instances_compiled_now;
            writeln!(f, "  instances  {all}, of which {now} were compiled now")?;
        }
        writeln!(f, "  prefix     {} files, {:.1} MB", self.files, self.bytes as f64 / 1e6)?;
        write!(f, "  build      {} s", self.seconds)?;
        if let Some(bytes) = self.peak_memory_bytes {
            write!(f, ", {} MB in its largest process", bytes / 1_000_000)?;
        }
        writeln!(f, "{}", if self.cached { "; taken from the cache" } else { "" })?;
        writeln!(f, "  sandbox    {}", self.isolation)?;
        for test in &self.smoke_tests {
            match test {
                Tried::Skipped { name, reason } => writeln!(f, "  skipped    {name}: {reason}"),
                Tried::Passed { name, .. } if self.target.is_none() => {
                    writeln!(f, "  passed     {name}")
                }
                Tried::Passed { name, evidence, launches, kernels, .. } => {
                    let place = match evidence {
                        Place::Host => "on the host".to_owned(),
                        Place::Simulated => {
                            format!("simulated: {launches} launches of {kernels} kernels")
                        }
                        Place::Hardware => "on hardware".to_owned(),
                    };
                    writeln!(f, "  passed     {name} ({place})")
                }
            }?;
        }
        if let Some(reason) = &self.hardware_skipped {
            writeln!(f, "  hardware   skipped: {reason}")?;
        }
        match (&self.target, self.evidence) {
            (Some(target), Evidence::Compiled) => {
                writeln!(f, "  evidence   compiled only: no code for {target} has run")
            }
            (Some(_), Evidence::Simulated) => {
                writeln!(f, "  evidence   simulated: nothing has run on a GPU")
            }
            _ => Ok(()),
        }
    }
}
