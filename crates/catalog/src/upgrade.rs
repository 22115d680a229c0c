//! What changes when an installed compiler takes the place of the stack's.

use std::fmt;

use rocsmith_diagnostic::{Error, Result};
use semver::Version;
use serde::Serialize;

use crate::agreement::BITCODE;
use crate::catalog::Catalog;
use crate::component::Support;
use crate::probe::ProbedCompiler;
use crate::resolve::{Answer, Request, Resolution, SelectedPatch};

/// The difference that a compiler makes to one request. It is displayed as `check` prints it.
#[derive(Debug, Clone, Serialize)]
pub struct Upgrade {
    /// The stack whose compiler is replaced.
    pub stack: String,
    /// That compiler's version.
    pub from: Version,
    /// The new compiler.
    pub to: ProbedCompiler,
    /// Where it is not what the manifests say of its version, as with a patched compiler.
    pub unlike_its_version: Vec<String>,
    /// The capabilities that only the new compiler is known to have.
    pub gains: Vec<String>,
    /// Those that the old one has and the new one lacks.
    pub loses: Vec<String>,
    /// Whether a set was known to work with the old compiler.
    pub worked: bool,
    /// What goes wrong, or is unknown, if that set and its patches are kept.
    pub breaks: Vec<String>,
    /// Whether a set is known to work with the new compiler. If not, the lists below are empty.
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

impl ProbedCompiler {
    /// `request`, with this compiler's version as one more `--with`.
    pub fn named_in(&self, request: &Request) -> Result<Request> {
        let is_compiler = |with: &&String| {
            let named = with.split('=').next().unwrap_or_default().trim().to_ascii_lowercase();
            // A fork's name ends in its original's.
            named.ends_with(&self.component)
        };
        if let Some(with) = request.with.iter().find(is_compiler) {
            return Err(Error::bad_input(format!("`--with {with}` names a second compiler"))
                .hint("drop it, or drop `--toolchain`"));
        }
        let mut request = request.clone();
        request.with.push(format!("{}={}", self.component, self.version));
        Ok(request)
    }
}

impl Catalog {
    /// Answers `request` with `compiler`, and compares that with the answer for the stack's own.
    pub fn resolve_with(
        &self,
        compiler: &ProbedCompiler,
        request: &Request,
    ) -> Result<(Answer, Upgrade)> {
        let name = &compiler.component;
        // This refuses a request that names a second compiler.
        compiler.named_in(request)?;
        let stack = self.stack_for(request)?;
        let (Some(supply), Some(manifest)) =
            (stack.components.get(name), self.components.get(name))
        else {
            return Err(Error::failed(format!(
                "the stack {} has no {name} to replace",
                stack.name
            )));
        };
        // Any `--with` frees the components that it does not name, and the compiler is not free.
        let holding = |version: &Version| {
            let mut request = request.clone();
            if !request.with.is_empty() {
                request.with.push(format!("{name}={version}"));
            }
            request
        };
        let installed = self.with_compiler(compiler);
        let before = self.resolve(&holding(&supply.version))?.into_result().ok();
        let answer = installed.resolve(&holding(&compiler.version))?;
        let after = answer.clone().into_result().ok();

        let mut upgrade = Upgrade {
            stack: stack.name.clone(),
            from: supply.version.clone(),
            to: compiler.clone(),
            unlike_its_version: self.compare(std::slice::from_ref(compiler)).disagreements,
            gains: Vec::new(),
            loses: Vec::new(),
            worked: before.is_some(),
            breaks: Vec::new(),
            works: after.is_some(),
            rebuilds: Vec::new(),
            new_patches: Vec::new(),
            dropped_patches: Vec::new(),
        };
        for (capability, &has) in &compiler.capabilities {
            let had = supply.also_provides(capability)
                || matches!(manifest.support(&supply.version, capability), Support::Yes(_));
            if has && !had {
                upgrade.gains.push(capability.clone());
            } else if had && !has {
                upgrade.loses.push(capability.clone());
            }
        }
        if let Some(before) = &before {
            upgrade.breaks = installed.breaks(before, compiler, request)?;
        }
        if let Some(after) = &after {
            let old_patches = before.as_ref().map_or(&[][..], |before| &before.patches);
            upgrade.rebuilds = self.rebuilds(compiler, before.as_ref(), after);
            upgrade.new_patches = difference(&after.patches, old_patches);
            upgrade.dropped_patches = difference(old_patches, &after.patches);
        }
        Ok((answer, upgrade))
    }

    /// Asks for the old set again, with the new compiler and no patch that it did not have.
    fn breaks(
        mut self,
        old: &Resolution,
        compiler: &ProbedCompiler,
        request: &Request,
    ) -> Result<Vec<String>> {
        self.patches.retain(|patch| old.patches.iter().any(|selected| selected.id == patch.id));
        let mut request = request.clone();
        request.component = Some(old.component.clone());
        request.with.clear();
        for (name, version) in &old.versions {
            let version = if *name == compiler.component { &compiler.version } else { version };
            request.with.push(format!("{name}={version}"));
        }
        Ok(match self.resolve(&request)? {
            Answer::Compatible(_) => Vec::new(),
            Answer::Conflict(conflict) => conflict.reasons,
        })
    }

    fn rebuilds(
        &self,
        compiler: &ProbedCompiler,
        old: Option<&Resolution>,
        new: &Resolution,
    ) -> Vec<Rebuild> {
        let llvm = &compiler.component;
        let mut names: Vec<_> = new.versions.keys().filter(|name| *name != llvm).collect();
        names.sort_by_key(|name| self.used_by(name).len());
        let mut rebuilds = Vec::<Rebuild>::new();
        for name in names {
            let manifest = &self.components[name];
            let version = &new.versions[name];
            let mut reasons = Vec::new();
            let is_compiled = manifest.uses.contains(llvm) && name != BITCODE;
            if is_compiled {
                reasons.push(format!("{llvm} compiles it"));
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
                    && let Some(writer) = old.versions.get(llvm)
                    && matches!(self.links(llvm, &compiler.version, writer), Support::No)
                {
                    reasons.push(format!("the new compiler cannot read {llvm} {writer}'s bitcode"));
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

impl fmt::Display for Upgrade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stack, from, to, .. } = self;
        let ProbedCompiler { name, component, version, .. } = to;
        writeln!(f, "from {stack}'s {component} {from} to {version}, as probed in {name}")?;
        for line in &self.unlike_its_version {
            writeln!(f, "  {line}")?;
        }
        for (title, names) in [("gains", &self.gains), ("loses", &self.loses)] {
            if !names.is_empty() {
                writeln!(f, "  {title}: {}", names.join(", "))?;
            }
        }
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
