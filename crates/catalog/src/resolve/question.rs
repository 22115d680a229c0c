//! A request, checked and turned into the choices that the search has.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_diagnostic::{Error, Result};
use semver::Version;

use super::{ROCM, Request};
use crate::catalog::Catalog;
use crate::component::Component;
use crate::patch::Patch;
use crate::stack::Stack;
use crate::suggest::{self, shown};
use crate::target::TargetId;
use crate::version::Prefix;

const DEFAULT_COMPONENT: &str = "gemm";

#[derive(Clone)]
pub(super) struct Question<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) request: &'a Request,
    pub(super) root: &'a Component,
    pub(super) stack: &'a Stack,
    /// The components of the set, by name.
    pub(super) members: Vec<Member<'a>>,
    /// The patches that may be used, each after its prerequisites.
    pub(super) patches: Vec<&'a Patch>,
}

#[derive(Clone)]
pub(super) struct Member<'a> {
    pub(super) component: &'a Component,
    pub(super) pin: Pin,
    /// The version to stay near. `None` is the newest.
    pub(super) preferred: Option<Version>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Pin {
    Free,
    Stack(Version),
    Named(Prefix),
}

impl<'a> Question<'a> {
    pub(super) fn new(catalog: &'a Catalog, request: &'a Request) -> Result<Self> {
        if request.targets.is_empty() {
            return Err(Error::bad_input("no target is named").hint("name one with `--target`"));
        }
        let root =
            component(catalog, request.component.as_deref().unwrap_or(DEFAULT_COMPONENT), None)?;
        let supplier =
            catalog.stacks().iter().find(|stack| stack.components.contains_key(&root.name));
        let stack =
            catalog.stack(request.stack.as_deref().or(supplier.map(|stack| &*stack.name)))?;
        let named = named_versions(catalog, &request.with)?;

        let mut names = BTreeSet::new();
        let mut queue: Vec<&str> = named.keys().copied().filter(|name| *name != ROCM).collect();
        queue.push(&root.name);
        while let Some(name) = queue.pop() {
            if names.insert(name) {
                queue.extend(catalog.components[name].uses.iter().map(String::as_str));
            }
        }
        let members = names.into_iter().map(|name| {
            let component = &catalog.components[name];
            let supplied = stack.components.get(name).map(|supply| supply.version.clone());
            let prefix = named.get(name).or(named.get(ROCM).filter(|_| component.follows_rocm));
            let pin = match (prefix, &supplied) {
                (Some(prefix), _) => Pin::Named(prefix.clone()),
                (None, Some(version)) if named.is_empty() || request.keep_stack => {
                    Pin::Stack(version.clone())
                }
                _ => Pin::Free,
            };
            Member { component, pin, preferred: supplied }
        });
        let patches = catalog.patches().iter().filter(|_| !request.no_patches).collect();
        Ok(Self { catalog, request, root, stack, members: members.collect(), patches })
    }

    /// The target that needs the highest code object version, and that version.
    pub(super) fn code_object_floor(&self) -> Option<(&'a TargetId, u8)> {
        let floors =
            self.request.targets.iter().filter_map(|t| Some((t, t.processor().min_code_object?)));
        floors.max_by_key(|(_, floor)| *floor)
    }

    /// The code object versions to choose from, the highest first. Empty if no member deals in them.
    pub(super) fn code_objects(&self) -> Vec<u8> {
        let mut versions: BTreeSet<_> =
            self.members.iter().flat_map(|m| m.component.code_objects()).collect();
        if let Some((_, floor)) = self.code_object_floor().filter(|_| !versions.is_empty()) {
            versions.retain(|version| *version > floor);
            versions.insert(floor);
        }
        versions.into_iter().rev().collect()
    }
}

impl Member<'_> {
    /// The versions that its pin allows, in ascending order.
    pub(super) fn versions(&self) -> Vec<Version> {
        let Component { versions: listed, series, .. } = self.component;
        let prefix = match &self.pin {
            Pin::Free => return listed.clone(),
            Pin::Stack(version) => return vec![version.clone()],
            Pin::Named(prefix) => prefix,
        };
        let mut versions: Vec<_> = listed.iter().filter(|v| prefix.matches(v)).cloned().collect();
        // A release that is not listed is taken to be like the rest of its series.
        let its_series = self.component.series_of(&prefix.padded());
        if versions.is_empty()
            && prefix.len() > *series
            && listed.iter().any(|v| its_series.matches(v))
        {
            versions.push(prefix.padded());
        }
        versions
    }

    /// How many listed versions lie between this one and the preferred one.
    pub(super) fn distance(&self, version: &Version) -> usize {
        let listed = &self.component.versions;
        let place = |version: &Version| listed.partition_point(|other| other < version);
        match &self.preferred {
            // Within what was named, the newest is meant unless the stack has one.
            Some(preferred) if !matches!(&self.pin, Pin::Named(p) if !p.matches(preferred)) => {
                place(version).abs_diff(place(preferred))
            }
            _ => listed.len() - place(version),
        }
    }
}

fn component<'a>(catalog: &'a Catalog, name: &str, also: Option<&'a str>) -> Result<&'a Component> {
    catalog.components.get(&name.trim().to_ascii_lowercase()).ok_or_else(|| {
        let names = catalog.components.keys().map(String::as_str).chain(also);
        Error::bad_input(suggest::unknown("component", name, names))
    })
}

fn named_versions<'a>(catalog: &'a Catalog, with: &[String]) -> Result<BTreeMap<&'a str, Prefix>> {
    let mut named = BTreeMap::new();
    for text in with {
        let context =
            |error: Error| error.context(format!("cannot understand `--with {}`", shown(text)));
        let (name, version) = text.split_once('=').ok_or_else(|| {
            context(Error::bad_input("it has no `=`").hint("write it like `--with llvm=17`"))
        })?;
        let name = match name.trim().eq_ignore_ascii_case(ROCM) {
            true => ROCM,
            false => &component(catalog, name, Some(ROCM)).map_err(context)?.name,
        };
        let prefix = Prefix::parse(version).map_err(context)?;
        if let Some(other) = named.insert(name, prefix.clone()).filter(|other| *other != prefix) {
            return Err(Error::bad_input(format!(
                "`--with` names both {name} {other} and {name} {prefix}"
            ))
            .hint("a set has one version of each component: check them one at a time"));
        }
    }
    Ok(named)
}
