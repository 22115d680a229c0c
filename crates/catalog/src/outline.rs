//! What reports and drafts need to know of a component.

use std::collections::BTreeSet;

use rocsmith_diagnostic::{Error, Result};
use semver::Version;

use crate::catalog::Catalog;
use crate::component::{Component, Support, Want};
use crate::suggest;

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
    /// Whether those are ROCm's.
    pub follows_rocm: bool,
    /// Itself, and all that is in every set that it is in.
    pub members: BTreeSet<String>,
    /// The components that can take its place.
    pub forks: Vec<String>,
    /// The capabilities that it declares. Processors and code object versions are built in.
    pub capabilities: BTreeSet<String>,
}

impl Catalog {
    pub(crate) fn component(&self, name: &str) -> Result<&Component> {
        self.components.get(&name.trim().to_ascii_lowercase()).ok_or_else(|| {
            let names = self.components.keys().map(String::as_str);
            Error::bad_input(suggest::unknown("component", name, names))
        })
    }

    /// The component called `name`, in any letter case.
    pub fn outline(&self, name: &str) -> Result<Outline> {
        let component = self.component(name)?;
        let forks =
            self.components.values().filter(|it| it.replaces.as_ref() == Some(&component.name));
        Ok(Outline {
            name: component.name.clone(),
            description: component.description.clone(),
            versions: component.versions.clone(),
            series: component.all_series().iter().map(ToString::to_string).collect(),
            follows_rocm: component.follows_rocm,
            members: self.used_by(&component.name).into_iter().map(str::to_owned).collect(),
            forks: forks.map(|it| it.name.clone()).collect(),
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

    /// What a version needs of others whatever the target, as a component and a capability.
    pub fn needs(&self, component: &str, version: &Version) -> BTreeSet<(&str, &str)> {
        let all =
            self.components.get(component).into_iter().flat_map(|it| it.requirements_of(version));
        let general = all.filter(|it| it.targets.is_empty() && !it.is_for_targets());
        let named = general.filter_map(|it| match &it.want {
            Want::Capability(name) => Some((it.from.as_str(), name.as_str())),
            Want::Version(_) => None,
        });
        named.collect()
    }

    /// A component, and all that it uses, directly or not.
    pub(crate) fn used_by<'a>(&'a self, name: &'a str) -> BTreeSet<&'a str> {
        let (mut used, mut queue) = (BTreeSet::new(), vec![name]);
        while let Some(name) = queue.pop() {
            if used.insert(name) {
                queue.extend(self.components[name].uses.iter().map(String::as_str));
            }
        }
        used
    }
}
