//! `--need`: which components a feature is asked of.

use std::collections::BTreeSet;

use rocsmith_diagnostic::{Error, Result};

use super::named::component;
use crate::catalog::Catalog;
use crate::component::{Component, code_object_of};
use crate::suggest::{self, shown};

/// A capability that the request itself asks for.
#[derive(Clone)]
pub(super) struct Feature<'a> {
    /// The components that can have it. Each that is in the set must.
    owners: Vec<&'a Component>,
    pub(super) capability: &'a str,
}

impl<'a> Feature<'a> {
    /// Reads `CAPABILITY` or `COMPONENT/CAPABILITY`.
    pub(super) fn parse(catalog: &'a Catalog, written: &str) -> Result<Self> {
        Self::find(catalog, written).map_err(|error| {
            error.context(format!("cannot understand `--need {}`", shown(written)))
        })
    }

    fn find(catalog: &'a Catalog, text: &str) -> Result<Self> {
        let (components, name): (Vec<_>, _) = match text.split_once('/') {
            Some((owner, name)) => (vec![component(catalog, owner, None)?], name.trim()),
            None if catalog.targets().processor(&text.trim().to_ascii_lowercase()).is_some() => {
                return Err(Error::bad_input("it is a target").hint("pass it with `--target`"));
            }
            None => (catalog.components.values().collect(), text.trim()),
        };
        let names = |it: &'a Component| it.capabilities.keys().chain(it.claims.keys());
        let all: BTreeSet<_> = components.iter().flat_map(|it| names(it)).map(|it| &**it).collect();
        // Release notes write `TargetID` where a manifest has `target-id`.
        let bare = |name: &str| {
            name.to_lowercase().replace("!=", "ne").replace(|c: char| !c.is_alphanumeric(), "")
        };
        let Some(&capability) = all.get(name).or(all.iter().find(|it| bare(it) == bare(name)))
        else {
            let listed = components.iter().filter(|it| it.replaces.is_none() || text.contains('/'));
            let lines = listed.filter(|it| !it.capabilities.is_empty()).map(|it| {
                let names: Vec<_> = it.capabilities.keys().map(String::as_str).collect();
                format!("\n{}: {}", it.name, names.join(", "))
            });
            return Err(Error::bad_input(suggest::unknown("feature", name, all.iter().copied()))
                .hint(format!("there are `code-object-vN` and{}", lines.collect::<String>())));
        };
        let mut owners = components;
        owners.retain(|it| names(it).any(|name| name == capability));
        // A fork answers for its original, so it is not a second owner.
        let originals: Vec<_> = owners.iter().map(|it| &it.name).collect();
        owners.retain(|it| it.replaces.as_ref().is_none_or(|name| !originals.contains(&name)));
        Ok(Self { owners, capability })
    }

    /// The component that it brings into the set, if only one can have it.
    pub(super) fn sole_owner(&self) -> Option<&'a Component> {
        self.owners.first().copied().filter(|_| self.owners.len() == 1)
    }

    pub(super) fn is_asked_of(&self, component: &Component) -> bool {
        self.owners.iter().any(|owner| component.answers_for(&owner.name))
    }

    /// The code object version that it asks the whole set to use.
    pub(super) fn code_object(&self) -> Option<u8> {
        code_object_of(self.capability).filter(|_| self.sole_owner().is_none())
    }

    /// The error if no component of the set can have it.
    pub(super) fn ownerless(&self) -> Error {
        let name = self.capability;
        let flags: Vec<_> =
            self.owners.iter().map(|owner| format!("--need {}/{name}", owner.name)).collect();
        Error::bad_input(format!("no component of this set can have `{name}`"))
            .hint(format!("say which is meant, with {}", suggest::either(&flags)))
    }
}
