//! What rocsmith can build from each distribution's packages.

use rocsmith_build::Buildable;
use rocsmith_catalog::{Catalog, Version};
use serde::{Deserialize, Serialize};

use crate::axes::{COMPILER, GEMM};

/// A stack that can build the GEMM library.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Distro {
    pub stack: String,
    pub description: String,
    /// Its compiler's column in the grid.
    #[serde(default)]
    pub compiler: String,
    pub components: Vec<Offer>,
}

/// A component that the stack can build.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub name: String,
    pub description: String,
    pub version: Version,
    /// The groups that it is in, which `--component` takes too.
    pub groups: Vec<String>,
    pub gpus: Vec<String>,
}

impl Distro {
    /// The most preferred is first.
    pub(crate) fn all(catalog: &Catalog, buildable: &[Buildable]) -> Vec<Self> {
        let groups = catalog.groups();
        let offer = |build: &Buildable| {
            let own = groups.iter().filter(|(_, members)| members.contains(&&*build.component));
            Offer {
                name: build.component.clone(),
                description: build.description.clone(),
                version: build.source_version.clone(),
                groups: own.map(|(group, _)| (*group).to_owned()).collect(),
                gpus: build.gpus.clone(),
            }
        };
        let mut all = Vec::new();
        for stack in catalog.stacks() {
            let own =
                buildable.iter().filter(|build| build.stack == stack.name && build.per_target);
            // Those are there only for `test`, whose results are shown with the library.
            let libraries = own.filter(|build| !build.component.ends_with("-tests"));
            let components = Vec::from_iter(libraries.map(offer));
            if components.iter().any(|offer| offer.name == GEMM) {
                let description = stack.description.clone();
                let compiler = stack.components.get(COMPILER).map(|supply| supply.version.major);
                let compiler = compiler.map(|major| major.to_string()).unwrap_or_default();
                all.push(Self { stack: stack.name.clone(), description, compiler, components });
            }
        }
        all
    }
}
