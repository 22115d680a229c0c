//! `--need`: which components a feature is asked of.

use std::collections::BTreeSet;

use rocsmith_diagnostic::{Error, Result};

use super::request::find_component;
use crate::catalog::Catalog;
use crate::code_object;
use crate::component::Component;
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
            Some((owner, name)) => (vec![find_component(catalog, owner, None)?], name.trim()),
            None if catalog.targets().processor(&text.trim().to_ascii_lowercase()).is_some() => {
                return Err(Error::bad_input("it is a target").hint("pass it with `--target`"));
            }
            None => (catalog.components.values().collect(), text.trim()),
        };
        let names = |component: &'a Component| {
            component.capabilities.keys().chain(component.claims.keys()).map(String::as_str)
        };
        let all: BTreeSet<_> = components.iter().copied().flat_map(names).collect();
        let found = all.get(name).or_else(|| all.iter().find(|known| loose(known) == loose(name)));
        let Some(&capability) = found else {
            let mut hint = "there are `code-object-vN` and".to_owned();
            for component in components {
                // A fork's capabilities repeat those of its original.
                let is_repeat = component.replaces.is_some() && !text.contains('/');
                let declared = Vec::from_iter(component.capabilities.keys().map(String::as_str));
                if !is_repeat && !declared.is_empty() {
                    hint += &format!("\n{}: {}", component.name, declared.join(", "));
                }
            }
            return Err(Error::bad_input(suggest::unknown("feature", name, all)).hint(hint));
        };
        let mut owners = components;
        owners.retain(|owner| names(owner).any(|name| name == capability));
        // A fork answers for its original, so it is not a second owner.
        let originals: Vec<_> = owners.iter().map(|owner| &owner.name).collect();
        owners
            .retain(|owner| owner.replaces.as_ref().is_none_or(|name| !originals.contains(&name)));
        Ok(Self { owners, capability })
    }

    /// The component that it brings into the set, if only one can have it.
    pub(super) fn sole_owner(&self) -> Option<&'a Component> {
        match self.owners[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    pub(super) fn is_asked_of(&self, component: &Component) -> bool {
        self.owners.iter().any(|owner| component.answers_for(&owner.name))
    }

    /// The code object version that it asks the whole set to use.
    pub(super) fn code_object(&self) -> Option<u8> {
        if self.sole_owner().is_some() {
            return None;
        }
        code_object::version_of(self.capability)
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

/// A name without letter case and punctuation. Release notes write `TargetID` and `ldc!=ldd` where
/// a manifest has `target-id` and `ldc-ne-ldd`.
fn loose(name: &str) -> String {
    let name = name.to_lowercase().replace("!=", "ne");
    name.replace(|character: char| !character.is_alphanumeric(), "")
}
