//! What changes when an installed compiler takes the place of the stack's.

use std::fmt;

use rocsmith_diagnostic::{Error, Result};
use semver::Version;
use serde::Serialize;

use super::changes::{Changes, pinned};
use crate::catalog::Catalog;
use crate::component::Support;
use crate::probe::ProbedCompiler;
use crate::resolve::{Answer, Request, named_component};

/// The difference that a compiler makes to one request. It is displayed as `check` prints it.
#[derive(Debug, Clone, Serialize)]
pub struct CompilerUpgrade {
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
    /// The work that it makes.
    #[serde(flatten)]
    pub changes: Changes,
}

impl ProbedCompiler {
    /// `request`, with this compiler's version as one more `--with`.
    pub fn named_in(&self, request: &Request) -> Result<Request> {
        // A fork's name ends in its original's.
        let is_compiler = |with: &&String| named_component(with).ends_with(&self.component);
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
    ) -> Result<(Answer, CompilerUpgrade)> {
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

        let mut upgrade = CompilerUpgrade {
            stack: stack.name.clone(),
            from: supply.version.clone(),
            to: compiler.clone(),
            unlike_its_version: self.compare(std::slice::from_ref(compiler)).disagreements,
            gains: Vec::new(),
            loses: Vec::new(),
            changes: self.changes(before.as_ref(), after.as_ref(), true),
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
            let mut versions = before.versions.clone();
            versions.entry(name.clone()).and_modify(|version| *version = compiler.version.clone());
            upgrade.changes.breaks =
                installed.breaks(before, &pinned(request, before, &versions))?;
        }
        Ok((answer, upgrade))
    }
}

impl fmt::Display for CompilerUpgrade {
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
        self.changes.fmt(f)
    }
}
