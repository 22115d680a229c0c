//! What reports and drafts need to know of a component.

use std::collections::BTreeSet;

use rocsmith_diagnostic::Result;
use semver::Version;

use crate::catalog::Catalog;
use crate::component::{Support, Want};
use crate::resolve::Verdict;

/// A component, without its facts.
#[derive(Debug, Clone)]
pub struct Outline {
    /// What `--with` calls it.
    pub name: String,
    /// What it is, in one line.
    pub description: String,
    /// Its listed versions, oldest first.
    pub versions: Vec<Version>,
    /// Its series of releases, such as `6.4`, oldest first.
    pub series: Vec<String>,
    /// Whether its versions are ROCm releases.
    pub follows_rocm: bool,
    /// Itself, and all the components that it uses, directly or not.
    pub members: BTreeSet<String>,
    /// The components that can take its place.
    pub forks: Vec<String>,
    /// The capabilities that it declares. Processors and code object versions are built in.
    pub capabilities: BTreeSet<String>,
}

impl Catalog {
    /// The component called `name`, in any letter case.
    pub fn outline(&self, name: &str) -> Result<Outline> {
        let component = self.component(name)?;
        let forks = self
            .components
            .values()
            .filter(|other| other.replaces.as_ref() == Some(&component.name));
        Ok(Outline {
            name: component.name.clone(),
            description: component.description.clone(),
            versions: component.versions.clone(),
            series: component.all_series().iter().map(ToString::to_string).collect(),
            follows_rocm: component.follows_rocm,
            members: self.used_by(&component.name).into_iter().map(str::to_owned).collect(),
            forks: forks.map(|fork| fork.name.clone()).collect(),
            capabilities: component.capabilities.keys().cloned().collect(),
        })
    }

    /// Whether an unpatched version has a capability. `None` if the manifests do not say.
    pub fn has(&self, component: &str, version: &Version, capability: &str) -> Option<bool> {
        match self.components.get(component)?.support(version, capability) {
            Support::Yes(_) => Some(true),
            Support::No => Some(false),
            Support::Unknown => None,
        }
    }

    /// Whether an unpatched `version` of `component` has `capability`.
    pub fn provides(&self, component: &str, version: &Version, capability: &str) -> Verdict {
        match self.has(component, version, capability) {
            Some(true) => Verdict::Yes,
            Some(false) => Verdict::No,
            None => Verdict::Unknown,
        }
    }

    /// What a version needs of others whatever the target, as a component and a capability.
    pub fn needs(&self, component: &str, version: &Version) -> BTreeSet<(&str, &str)> {
        let mut needs = BTreeSet::new();
        let Some(component) = self.components.get(component) else { return needs };
        for requirement in component.requirements_of(version) {
            if let Want::Capability(capability) = &requirement.want
                && requirement.targets.is_empty()
                && !requirement.is_for_targets()
            {
                needs.insert((requirement.from.as_str(), capability.as_str()));
            }
        }
        needs
    }
}
