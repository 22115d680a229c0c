//! Picks a component's patches by version.

use rocsmith_diagnostic::Result;
use semver::Version;

use super::Patch;
use crate::Catalog;
use crate::version::Prefix;

impl Patch {
    /// Whether it is for this version of its component.
    pub fn is_for(&self, version: &Version) -> bool {
        self.versions.contains(version)
    }

    /// Whether it does away with the need for a capability of the component `from`.
    pub fn lifts(&self, from: &str, capability: &str) -> bool {
        self.no_longer_requires.iter().any(|it| it.0 == from && it.1 == capability)
    }

    /// The range of versions that it is for, as a manifest writes one.
    pub fn version_range(&self) -> String {
        self.versions.to_string()
    }
}

impl Catalog {
    /// The patches of `component`, each after its prerequisites. With a `version`, as people write
    /// it, only those for that.
    pub fn patches_of(&self, component: &str, version: Option<&str>) -> Result<Vec<&Patch>> {
        let known = self.component(component)?;
        // `16` stands for the newest 16.x that is listed.
        let version = version.map(Prefix::parse).transpose()?.map(|prefix| {
            let listed = known.versions.iter().filter(|version| prefix.matches(version)).max();
            listed.cloned().unwrap_or_else(|| prefix.padded())
        });
        let patches = self.patches().iter().filter(|patch| patch.component == known.name);
        Ok(patches.filter(|patch| version.as_ref().is_none_or(|it| patch.is_for(it))).collect())
    }
}
