//! Compares two working sets: what breaks, what is rebuilt, and which patches come and go.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_diagnostic::Result;
use semver::Version;
use serde::Serialize;

use crate::agreement::BITCODE;
use crate::catalog::Catalog;
use crate::component::Support;
use crate::resolve::{Answer, Request, Resolution, SelectedPatch};

const COMPILER: &str = "llvm";

/// The work that an upgrade makes. It is displayed as `check` prints it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Changes {
    /// Whether a set was known to work before.
    pub worked: bool,
    /// What goes wrong, or is unknown, with the new versions and only the old patches.
    pub breaks: Vec<String>,
    /// Whether a set is known to work afterwards. If not, the lists below are empty.
    pub works: bool,
    /// What must be built again, each after what it uses.
    pub rebuilds: Vec<Rebuild>,
    /// The patches that only the new set has.
    pub new_patches: Vec<String>,
    /// The patches that can go.
    pub dropped_patches: Vec<String>,
}

/// A component that must be built again.
#[derive(Debug, Clone, Serialize)]
pub struct Rebuild {
    /// Its name.
    pub component: String,
    /// Why.
    pub reasons: Vec<String>,
}

impl Catalog {
    /// The changes from `old` to `new`, either of which may not work. `breaks` is left empty.
    /// A compiler can be another build of the same version, so `is_new_compiler` says if it is new.
    pub(super) fn changes(
        &self,
        old: Option<&Resolution>,
        new: Option<&Resolution>,
        is_new_compiler: bool,
    ) -> Changes {
        let mut changes = Changes { worked: old.is_some(), ..Changes::default() };
        if let Some(new) = new {
            let old_patches = old.map_or(&[][..], |old| &old.patches);
            changes.works = true;
            changes.rebuilds = self.rebuilds(old, new, is_new_compiler);
            changes.new_patches = difference(&new.patches, old_patches);
            changes.dropped_patches = difference(old_patches, &new.patches);
        }
        changes
    }

    /// What is wrong with the answer to `request`, if it may use only the patches of `old`.
    pub(super) fn breaks(mut self, old: &Resolution, request: &Request) -> Result<Vec<String>> {
        self.patches.retain(|patch| old.patches.iter().any(|selected| selected.id == patch.id));
        Ok(match self.resolve(request)? {
            Answer::Compatible(_) => Vec::new(),
            Answer::Conflict(conflict) => conflict.reasons,
        })
    }

    /// The name and the version of the compiler of `set`, which may be a fork.
    pub(super) fn compiler_of<'a>(&self, set: &'a Resolution) -> Option<(&'a String, &'a Version)> {
        set.versions.iter().find(|(name, _)| self.components[*name].answers_for(COMPILER))
    }

    fn rebuilds(
        &self,
        old: Option<&Resolution>,
        new: &Resolution,
        is_new_compiler: bool,
    ) -> Vec<Rebuild> {
        // A compiler or CMake is the distro's own, and is not built with the rest.
        let is_tool = |name: &String| {
            let manifest = &self.components[name];
            !manifest.follows_rocm && manifest.uses.is_empty()
        };
        let mut names: Vec<_> = new.versions.keys().filter(|name| !is_tool(name)).collect();
        names.sort_by_key(|name| self.used_by(name).len());
        let mut rebuilds = Vec::<Rebuild>::new();
        for name in names {
            let manifest = &self.components[name];
            let version = &new.versions[name];
            let mut reasons = Vec::new();
            let is_compiled = manifest.uses.iter().any(|used| used == COMPILER) && name != BITCODE;
            if is_compiled && is_new_compiler {
                reasons.push(format!("{COMPILER} compiles it"));
            }
            if let Some(old) = old {
                if let Some(was) = old.versions.get(name).filter(|was| *was != version) {
                    reasons.push(format!("it goes from {was} to {version}"));
                } else if patches_of(old, name) != patches_of(new, name) {
                    reasons.push("its patches change".to_owned());
                }
                if let (Some(was), Some(is)) = (old.code_object_version, new.code_object_version)
                    && was != is
                    && is_compiled
                {
                    reasons.push(format!("code objects go from version {was} to {is}"));
                }
                if name == DEVICE_LIBS
                    && let Some((old_name, writer)) = self.compiler_of(old)
                    && let Some((_, reader)) = self.compiler_of(new)
                    && matches!(self.links(COMPILER, reader, writer), Support::No)
                {
                    reasons.push(format!(
                        "the new compiler cannot read {old_name} {writer}'s bitcode"
                    ));
                }
            }
            let used = rebuilds.iter().filter(|rebuild| manifest.uses.contains(&rebuild.component));
            reasons.extend(used.map(|rebuild| format!("it uses {}", rebuild.component)));
            if !reasons.is_empty() {
                rebuilds.push(Rebuild { component: name.clone(), reasons });
            }
        }
        rebuilds
    }
}

/// `request`, for the component of `set` and with exactly `versions`.
pub(super) fn pinned(
    request: &Request,
    set: &Resolution,
    versions: &BTreeMap<String, Version>,
) -> Request {
    Request {
        component: Some(set.component.clone()),
        stack: Some(set.stack.clone()),
        with: versions.iter().map(|(name, version)| format!("{name}={version}")).collect(),
        ..request.clone()
    }
}

/// The component that is built to bitcode.
const DEVICE_LIBS: &str = "device-libs";

/// The IDs of a set's patches for `component`.
fn patches_of<'a>(set: &'a Resolution, component: &str) -> Vec<&'a str> {
    let own = set.patches.iter().filter(|patch| patch.component == component);
    own.map(|patch| patch.id.as_str()).collect()
}

/// The IDs of the `patches` that are not among `others`.
fn difference(patches: &[SelectedPatch], others: &[SelectedPatch]) -> Vec<String> {
    let only_here = patches.iter().filter(|patch| others.iter().all(|other| other.id != patch.id));
    only_here.map(|patch| patch.id.clone()).collect()
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut section = |title: &str, lines: &[String], otherwise: &str| {
            writeln!(f, "{title}:{}", if lines.is_empty() { otherwise } else { "" })?;
            for line in lines {
                writeln!(f, "  {line}")?;
            }
            Ok(())
        };
        let unbroken = if self.worked { " nothing" } else { " nothing; no set worked before" };
        section("breaks", &self.breaks, unbroken)?;
        let rebuilds = self.rebuilds.iter();
        let rebuilds = rebuilds
            .map(|rebuild| format!("{}: {}", rebuild.component, rebuild.reasons.join("; ")));
        let none = if self.works { " none" } else { " unknown until a set works" };
        section("rebuilds", &rebuilds.collect::<Vec<_>>(), none)?;
        section("patches to add", &self.new_patches, none)?;
        section("patches that can go", &self.dropped_patches, none)
    }
}
