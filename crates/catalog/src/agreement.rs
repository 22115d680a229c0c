//! Compares the manifests with what real compilers were seen to do.

use semver::Version;
use serde::Serialize;

use crate::catalog::Catalog;
use crate::component::{Component, Support, Want};
use crate::probe::ProbedCompiler;

/// The component that stands for prebuilt bitcode, under the version of the LLVM that wrote it.
pub(crate) const BITCODE: &str = "bitcode";

/// How the manifests fare against some results.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Comparison {
    /// How many results the manifests predicted.
    pub agreements: usize,
    /// The results that contradict them, a sentence each.
    pub disagreements: Vec<String>,
    /// The results of which they say nothing.
    pub gaps: Vec<String>,
}

impl Comparison {
    fn add(&mut self, claim: Support<'_>, seen: bool, result: String, component: &str) {
        let file = Component::path(component);
        match (claim, seen) {
            (Support::Unknown, _) => self.gaps.push(format!("{result}; {file} does not say")),
            (Support::Yes(_), true) | (Support::No, false) => self.agreements += 1,
            _ => self.disagreements.push(format!("{result}; {file} says otherwise")),
        }
    }
}

impl Catalog {
    /// Compares each result with the manifests' claim about that version.
    pub fn compare(&self, results: &[ProbedCompiler]) -> Comparison {
        let mut comparison = Comparison::default();
        for ProbedCompiler { name, component, version, capabilities, bitcode, .. } in results {
            let manifest = self.components.get(component);
            for (capability, &seen) in capabilities {
                let claim = manifest
                    .map_or(Support::Unknown, |manifest| manifest.support(version, capability));
                let verb = if seen { "has" } else { "lacks" };
                let result = format!("{name} ({version}) {verb} `{capability}`");
                comparison.add(claim, seen, result, component);
            }
            for writer in results {
                let Some(&seen) = bitcode.get(&writer.name) else { continue };
                let verb = if seen { "links" } else { "refuses" };
                let result = format!("{name} ({version}) {verb} the bitcode of {}", writer.name);
                let claim = self.links(component, version, &writer.version);
                comparison.add(claim, seen, result, BITCODE);
            }
        }
        comparison
    }

    /// The capabilities that the manifest of a probed compiler speaks of, and that it has no
    /// result for.
    pub fn unprobed<'a>(&'a self, compiler: &ProbedCompiler) -> Vec<&'a str> {
        let Some(manifest) = self.components.get(&compiler.component) else { return Vec::new() };
        let claimed = manifest.claims.keys().map(String::as_str);
        claimed.filter(|name| compiler.has(name).is_none()).collect()
    }

    /// What the manifests say of a compiler linking the bitcode that version `writer` wrote.
    pub(crate) fn links(&self, component: &str, reader: &Version, writer: &Version) -> Support<'_> {
        let Some(bitcode) = self.components.get(BITCODE) else { return Support::Unknown };
        let mut answers = Vec::new();
        for requirement in &bitcode.requirements {
            if let Want::Version(claims) = &requirement.want
                && requirement.from == component
                && requirement.versions.contains(writer)
            {
                answers.push(Support::of(claims, reader));
            }
        }
        // Every requirement must be met, so the worst decides.
        let rank = |support: &Support<'_>| match support {
            Support::No => 0,
            Support::Unknown => 1,
            Support::Yes(_) => 2,
        };
        answers.into_iter().min_by_key(rank).unwrap_or(Support::Unknown)
    }
}
