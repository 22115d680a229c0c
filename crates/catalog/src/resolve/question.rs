//! A request, checked and turned into the choices that the search has.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_diagnostic::{Error, Result};
use semver::Version;

use super::feature::Feature;
use super::release::further_parts;
use super::request::{DEFAULT_COMPONENT, Request, find_component, named_versions};
use crate::catalog::Catalog;
use crate::component::{Component, ROCM};
use crate::patch::Patch;
use crate::stack::Stack;
use crate::target::TargetId;
use crate::version::Prefix;

#[derive(Clone)]
pub(super) struct Question<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) request: &'a Request,
    /// The component that is to be built.
    pub(super) root: &'a Component,
    pub(super) stack: &'a Stack,
    /// The components of the set, by name.
    pub(super) members: Vec<Member<'a>>,
    pub(super) features: Vec<Feature<'a>>,
    /// The patches that may be used, each after its prerequisites.
    pub(super) patches: Vec<&'a Patch>,
}

/// A component of the set, with the versions that it may have.
#[derive(Clone)]
pub(super) struct Member<'a> {
    pub(super) component: &'a Component,
    pub(super) pin: Pin,
    /// The version to stay near. `None` is the newest.
    pub(super) preferred: Option<Version>,
    /// Whether staying near it comes before keeping the others near theirs.
    pub(super) anchored: bool,
    /// Whether its pin is from `--with rocm=`.
    pub(super) by_release: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Pin {
    /// Any listed version.
    Free,
    /// Only the version that the stack has.
    Stack(Version),
    /// The versions that `--with` names.
    Named(Prefix),
}

impl Pin {
    /// Whether `version` agrees with what `--with` names, if it names anything.
    pub(super) fn allows_by_name(&self, version: &Version) -> bool {
        match self {
            Self::Named(prefix) => prefix.matches(version),
            Self::Free | Self::Stack(_) => true,
        }
    }
}

impl<'a> Question<'a> {
    pub(super) fn new(catalog: &'a Catalog, request: &'a Request) -> Result<Self> {
        Self::on(catalog, request, None)
    }

    /// With `stack` in place of the one that the request leads to.
    pub(super) fn on(
        catalog: &'a Catalog,
        request: &'a Request,
        stack: Option<&'a Stack>,
    ) -> Result<Self> {
        if request.targets.is_empty() {
            return Err(Error::bad_input("no target is named").hint("name one with `--target`"));
        }
        let named = named_versions(catalog, &request.with)?;
        let given = || named.keys().filter_map(|name| catalog.components.get(*name));
        let features = request.need.iter().map(|text| Feature::parse(catalog, text));
        let features = features.collect::<Result<Vec<_>>>()?;
        let asked = || given().chain(features.iter().filter_map(Feature::sole_owner));
        // A build is of what the stack has, whatever else is named.
        let leader = asked()
            .find(|component| component.leads && !request.keep_stack)
            .map(|leader| &*leader.name);
        let root = request.component.as_deref().or(leader).unwrap_or(DEFAULT_COMPONENT);
        let root = find_component(catalog, root, None)?;
        let supplier = catalog.suppliers(&root.name).into_iter().next();
        let name = request.stack.as_deref().or(supplier.map(|stack| &*stack.name));
        let stack = match stack {
            Some(stack) => stack,
            None => catalog.stack(name)?,
        };

        let mut wanted = Vec::from_iter(asked().chain([root]));
        if let Some(release) = named.get(ROCM).filter(|_| !request.keep_stack) {
            wanted.extend(further_parts(catalog, root, release));
        }
        let names =
            in_the_set(catalog, wanted, |name| named.contains_key(name) || root.name == name)?;
        let members = names.into_iter().map(|name| {
            let component = &catalog.components[name];
            let supplied = stack.components.get(name).map(|supply| supply.version.clone());
            let release = if component.follows_rocm { named.get(ROCM) } else { None };
            let prefix = named.get(name).or(release);
            let pin = match (prefix, &supplied) {
                (Some(prefix), _) => Pin::Named(prefix.clone()),
                (None, Some(version)) if named.is_empty() || request.keep_stack => {
                    Pin::Stack(version.clone())
                }
                _ => Pin::Free,
            };
            let by_release = prefix.is_some() && !named.contains_key(name);
            Member { component, pin, preferred: supplied, anchored: false, by_release }
        });
        let patches = if request.no_patches { Vec::new() } else { catalog.useful_patches() };
        let members = members.collect();
        let question = Self { catalog, request, root, stack, members, features, patches };
        question.check_features()?;
        Ok(question)
    }

    /// The same question, with a fork of the member at `index` in its place, for each such fork.
    pub(super) fn with_forks(&self, index: usize) -> impl Iterator<Item = Self> {
        let original = &self.members[index].component.name;
        let forks = self.catalog.components.values().filter(move |fork| {
            fork.replaces.as_ref() == Some(original) && *original != self.root.name
        });
        forks.map(move |component| {
            let mut question = self.clone();
            let pin = Pin::Free;
            question.members[index] =
                Member { component, pin, preferred: None, anchored: false, by_release: false };
            question
        })
    }

    fn check_features(&self) -> Result<()> {
        for feature in &self.features {
            if !self.members.iter().any(|member| feature.is_asked_of(member.component)) {
                return Err(feature.ownerless());
            }
            if let Some(version) = feature.code_object()
                && let Some((target, floor)) = self.code_object_floor()
                && version < floor
            {
                let message =
                    format!("{target} cannot be written in code object version {version}");
                return Err(Error::bad_input(message).reason(format!("it needs version {floor}")));
            }
        }
        Ok(())
    }

    /// The target that needs the highest code object version, and that version.
    pub(super) fn code_object_floor(&self) -> Option<(&'a TargetId, u8)> {
        let floors = self
            .request
            .targets
            .iter()
            .filter_map(|target| Some((target, target.processor().min_code_object?)));
        floors.max_by_key(|(_, floor)| *floor)
    }

    /// The code object versions to choose from, the highest first. Empty if no member deals in them.
    pub(super) fn code_objects(&self) -> Vec<u8> {
        if let Some(version) = self.features.iter().filter_map(Feature::code_object).max() {
            return vec![version];
        }
        let mut versions: BTreeSet<_> =
            self.members.iter().flat_map(|member| member.component.code_objects()).collect();
        if !versions.is_empty()
            && let Some((_, floor)) = self.code_object_floor()
        {
            versions.retain(|version| *version > floor);
            versions.insert(floor);
        }
        versions.into_iter().rev().collect()
    }
}

/// The `asked` components and all that they use, with each fork in its original's place.
fn in_the_set<'a>(
    catalog: &'a Catalog,
    asked: Vec<&'a Component>,
    is_named: impl Fn(&str) -> bool,
) -> Result<BTreeSet<&'a str>> {
    let mut forks = BTreeMap::new();
    for fork in &asked {
        let Some(original) = fork.replaces.as_deref() else { continue };
        let other = forks.insert(original, fork.name.as_str()).filter(|other| *other != fork.name);
        if let Some(rival) = other.or(is_named(original).then_some(original)) {
            return Err(Error::bad_input(format!("both {rival} and {} are named", fork.name))
                .hint("one takes the other's place: check them one at a time"));
        }
    }
    let mut names = BTreeSet::new();
    let mut queue: Vec<&str> = asked.iter().map(|component| &*component.name).collect();
    while let Some(name) = queue.pop() {
        let name = forks.get(name).copied().unwrap_or(name);
        if names.insert(name) {
            queue.extend(catalog.components[name].uses.iter().map(String::as_str));
        }
    }
    Ok(names)
}

impl Catalog {
    /// The patches that can mend something, and their prerequisites. No other is ever chosen.
    pub(super) fn useful_patches(&self) -> Vec<&Patch> {
        let mut useful: Vec<&Patch> = Vec::new();
        for patch in self.patches().iter().rev() {
            if !patch.provides.is_empty()
                || !patch.no_longer_requires.is_empty()
                || patch.works_with.is_some()
                || patch.is_unconditional
                || useful.iter().any(|later| later.prerequisites.contains(&patch.id))
            {
                useful.insert(0, patch);
            }
        }
        useful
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
        let mut versions: Vec<_> =
            listed.iter().filter(|version| prefix.matches(version)).cloned().collect();
        // A release that is not listed is taken to be like the rest of its series.
        let its_series = self.component.series_of(&prefix.padded());
        if versions.is_empty()
            && prefix.len() > *series
            && listed.iter().any(|version| its_series.matches(version))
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
            Some(preferred) if self.pin.allows_by_name(preferred) => {
                place(version).abs_diff(place(preferred))
            }
            _ => listed.len() - place(version),
        }
    }
}
