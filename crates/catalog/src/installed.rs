//! A catalog in which one version of a compiler is what an installed one was seen to be.

use semver::Version;

use crate::catalog::Catalog;
use crate::citation::{Citation, Strength};
use crate::component::{Claim, HIP};
use crate::probe::ProbedCompiler;
use crate::version::Range;

impl Catalog {
    /// The same catalog, with `compiler` as the compiler of every stack.
    ///
    /// Its version has the capabilities that were probed and no others: what the manifests say of
    /// that version is dropped, and so are the patches for it, since it is built already.
    pub fn with_compiler(&self, compiler: &ProbedCompiler) -> Self {
        let ProbedCompiler { name, component, version, capabilities, .. } = compiler;
        let mut catalog = self.clone();
        let Some(manifest) = catalog.components.get_mut(component) else { return catalog };

        if !manifest.versions.contains(version) {
            manifest.versions.push(version.clone());
            manifest.versions.sort();
        }
        let others = Vec::from_iter(manifest.versions.iter().filter(|other| *other != version));
        for claim in manifest.claims.values_mut().flatten() {
            for range in [&mut claim.present, &mut claim.absent] {
                *range =
                    Range::exactly(others.iter().copied().filter(|other| range.contains(other)));
            }
        }
        let citation = Citation { strength: Strength::Measured, source: format!("Probing {name}") };
        for (capability, &has) in capabilities {
            let claim = Claim {
                present: if has { Range::exactly([version]) } else { Range::default() },
                absent: if has { Range::default() } else { Range::exactly([version]) },
                citation: citation.clone(),
                file_index: 0,
            };
            manifest.claims.entry(capability.clone()).or_default().push(claim);
        }

        // An installed compiler comes with the host's HIP, and not with a stack's.
        if let Some(hip) = catalog.components.get_mut(HIP) {
            hip.requirements.retain(|requirement| requirement.from != *component);
        }
        catalog.patches.retain(|patch| patch.component != *component || !patch.is_for(version));
        // What a stack's package has beyond its release says nothing of another build.
        for supply in
            catalog.stacks.iter_mut().filter_map(|stack| stack.components.get_mut(component))
        {
            supply.extras.clear();
        }
        catalog.with_installed(component, version)
    }

    /// The same catalog, in which every stack has this version of a program on the host.
    #[must_use]
    pub fn with_installed(mut self, component: &str, version: &Version) -> Self {
        for supply in self.stacks.iter_mut().filter_map(|stack| stack.components.get_mut(component))
        {
            // With no package to agree with, the stack's lock stays valid.
            supply.package = None;
            supply.source = None;
            supply.version = version.clone();
        }
        self
    }

    /// The same catalog, in which `component` is built already: it asks nothing of its tools, and
    /// takes no patch.
    #[must_use]
    pub fn with_prebuilt(mut self, component: &str) -> Self {
        self.components
            .entry(component.to_owned())
            .and_modify(|manifest| manifest.requirements.clear());
        self.patches.retain(|patch| patch.component != component);
        self
    }
}
