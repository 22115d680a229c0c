//! What changes when an installed compiler takes the place of the stack's.

use std::fmt;

use rocsmith_diagnostic::{Error, Result};
use semver::Version;
use serde::Serialize;

use super::ProbedCompiler;
use crate::catalog::Catalog;
use crate::component::Support;
use crate::resolve::{Answer, Request, Resolution};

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

        let had = |it: &str| {
            supply.also_provides(it)
                || matches!(manifest.support(&supply.version, it), Support::Yes(_))
        };
        let changed = |has: bool| {
            let all = compiler.capabilities.iter();
            all.filter(|(it, now)| **now == has && had(it) != has).map(|it| it.0.clone()).collect()
        };
        let only_in = |set: &Option<Resolution>, other: &Option<Resolution>| {
            let (set, other) = (patches(set.as_ref(), None), patches(other.as_ref(), None));
            set.into_iter().filter(|id| after.is_some() && !other.contains(id)).collect()
        };
        let breaks = before.as_ref().map(|set| installed.clone().breaks(set, compiler, request));
        let rebuilds = after.as_ref().map(|it| self.rebuilds(compiler, before.as_ref(), it));
        let upgrade = Upgrade {
            stack: stack.name.clone(),
            from: supply.version.clone(),
            to: compiler.clone(),
            unlike_its_version: self.compare(std::slice::from_ref(compiler)).disagreements,
            gains: changed(true),
            loses: changed(false),
            worked: before.is_some(),
            breaks: breaks.transpose()?.unwrap_or_default(),
            works: after.is_some(),
            rebuilds: rebuilds.unwrap_or_default(),
            new_patches: only_in(&after, &before),
            dropped_patches: only_in(&before, &after),
        };
        Ok((answer, upgrade))
    }

    /// Asks for the old set again, with the new compiler and no patch that it did not have.
    fn breaks(
        mut self,
        old: &Resolution,
        compiler: &ProbedCompiler,
        request: &Request,
    ) -> Result<Vec<String>> {
        self.patches.retain(|patch| old.patches.iter().any(|it| it.id == patch.id));
        let mut request = request.clone();
        request.component = Some(old.component.clone());
        let pins = old.versions.iter().map(|(name, version)| match *name == compiler.component {
            true => format!("{name}={}", compiler.version),
            false => format!("{name}={version}"),
        });
        request.with = pins.collect();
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
            let (manifest, version, mut reasons) =
                (&self.components[name], &new.versions[name], Vec::new());
            let is_compiled = manifest.uses.contains(llvm) && name != super::BITCODE;
            if is_compiled {
                reasons.push(format!("{llvm} compiles it"));
            }
            if let Some(old) = old {
                if let Some(was) = old.versions.get(name).filter(|was| *was != version) {
                    reasons.push(format!("it goes from {was} to {version}"));
                } else if patches(Some(old), Some(name)) != patches(Some(new), Some(name)) {
                    reasons.push("its patches change".to_owned());
                }
                if let (Some(was), Some(is)) = (old.code_object_version, new.code_object_version)
                    && was != is
                    && is_compiled
                {
                    reasons.push(format!("code objects go from version {was} to {is}"));
                }
                if let Some(writer) = old.versions.get(llvm).filter(|_| name == DEVICE_LIBS)
                    && matches!(self.links(llvm, &compiler.version, writer), Support::No)
                {
                    reasons.push(format!("the new compiler cannot read {llvm} {writer}'s bitcode"));
                }
            }
            let used = rebuilds.iter().filter(|it| manifest.uses.contains(&it.component));
            reasons.extend(used.map(|it| format!("it uses {}", it.component)));
            if !reasons.is_empty() {
                rebuilds.push(Rebuild { component: name.clone(), reasons });
            }
        }
        rebuilds
    }
}

/// The component that is built to bitcode.
const DEVICE_LIBS: &str = "device-libs";

/// The IDs of a set's patches, for one component or for all.
fn patches(set: Option<&Resolution>, component: Option<&str>) -> Vec<String> {
    let all = set.into_iter().flat_map(|set| &set.patches);
    let own = all.filter(|patch| component.is_none_or(|name| patch.component == name));
    own.map(|patch| patch.id.clone()).collect()
}

impl fmt::Display for Upgrade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stack, from, to, .. } = self;
        let ProbedCompiler { name, component, version, .. } = to;
        writeln!(f, "from {stack}'s {component} {from} to {version}, as probed in {name}")?;
        self.unlike_its_version.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        for (title, names) in [("gains", &self.gains), ("loses", &self.loses)] {
            if !names.is_empty() {
                writeln!(f, "  {title}: {}", names.join(", "))?;
            }
        }
        let mut section = |title: &str, lines: &[String], otherwise: &str| {
            writeln!(f, "{title}:{}", if lines.is_empty() { otherwise } else { "" })?;
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))
        };
        let unbroken = if self.worked { " nothing" } else { " nothing; no set worked before" };
        section("breaks", &self.breaks, unbroken)?;
        let rebuilds = self.rebuilds.iter();
        let rebuilds = rebuilds.map(|it| format!("{}: {}", it.component, it.reasons.join("; ")));
        let none = if self.works { " none" } else { " unknown until a set works" };
        section("rebuilds", &rebuilds.collect::<Vec<_>>(), none)?;
        section("patches to add", &self.new_patches, none)?;
        section("patches that can go", &self.dropped_patches, none)
    }
}
