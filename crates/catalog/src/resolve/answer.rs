//! What the resolver answers.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_diagnostic::{Error, Result};
use semver::Version;
use serde::Serialize;

use super::candidate::Candidate;
use super::explain;
use super::question::Question;
use super::set::{Cause, Check, Set};
use crate::component::{Support, Want};
use crate::evidence::{Evidence, Strength};
use crate::patch::Patch;
use crate::target::TargetId;

/// The answer to a request. It is serialised as its content, in which `verdict` tells which it is.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Answer {
    /// A set that works.
    Compatible(Resolution),
    /// No set works, or none is known to.
    Conflict(Conflict),
}

/// An answer in one word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every requirement is met.
    Yes,
    /// Every set breaks a requirement.
    No,
    /// Some set might work, but the manifests do not say.
    Unknown,
}

/// A set that works. It is displayed as `check` prints it.
#[derive(Debug, Clone, Serialize)]
pub struct Resolution {
    verdict: Verdict,
    /// What is to be built.
    pub component: String,
    /// The targets that the set serves.
    pub targets: Vec<TargetId>,
    /// The version of each component.
    pub versions: BTreeMap<String, Version>,
    /// The patches, in the order in which they are applied.
    pub patches: Vec<SelectedPatch>,
    /// The highest version that all of the set supports. `None` if no component deals in them.
    pub code_object_version: Option<u8>,
    /// The stack that was consulted.
    pub stack: String,
    /// Whether that stack has exactly these versions, and the source of all that is patched.
    pub supplied_by_stack: bool,
    /// The strength of the weakest fact.
    pub strength: Strength,
    /// The facts that the answer rests on.
    pub facts: Vec<Fact>,
}

/// A patch that the set needs. [`Catalog::patch`](crate::Catalog::patch) gives its diff.
#[derive(Debug, Clone, Serialize)]
pub struct SelectedPatch {
    /// `COMPONENT/NAME`.
    pub id: String,
    /// The component that it changes.
    pub component: String,
    /// What it does, in one line.
    pub subject: String,
    /// What goes wrong without it.
    pub reasons: Vec<String>,
}

/// A statement from the manifests.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Fact {
    /// The statement.
    pub claim: String,
    /// Its grounds.
    #[serde(flatten)]
    pub evidence: Evidence,
}

/// Why there is no set that is known to work. As an [`Error`] it has exit code 1.
#[derive(Debug, Clone, Serialize)]
pub struct Conflict {
    /// No or unknown.
    pub verdict: Verdict,
    /// What was to be built.
    pub component: String,
    /// The targets that were asked for.
    pub targets: Vec<TargetId>,
    /// What stands in the way, a sentence each.
    pub reasons: Vec<String>,
    /// Changes to the request that would help.
    pub hints: Vec<String>,
}

impl Answer {
    /// The set, or the conflict as an error.
    pub fn into_result(self) -> Result<Resolution> {
        match self {
            Self::Compatible(resolution) => Ok(resolution),
            Self::Conflict(conflict) => Err(conflict.into()),
        }
    }
}

impl From<Conflict> for Error {
    fn from(conflict: Conflict) -> Self {
        let targets = list(&conflict.targets);
        let error = Self::failed(match conflict.verdict {
            Verdict::Unknown => {
                format!("it is unknown whether there is a compatible set for {targets}")
            }
            Verdict::Yes | Verdict::No => format!("no compatible set for {targets}"),
        });
        conflict.hints.iter().fold(conflict.reasons.iter().fold(error, Self::reason), Self::hint)
    }
}

fn list(targets: &[TargetId]) -> String {
    targets.iter().map(TargetId::to_string).collect::<Vec<_>>().join(", ")
}

impl Resolution {
    pub(super) fn new(question: &Question<'_>, set: &Set<'_>) -> Self {
        let supplied = |candidate: &Candidate<'_>| {
            question.stack.components.get(&candidate.component.name).is_some_and(|supply| {
                supply.version == candidate.version
                    && (candidate.patches.is_empty() || supply.source.is_some())
            })
        };
        let patches = set.candidates.iter().enumerate().flat_map(|(index, candidate)| {
            candidate.patches.iter().map(move |patch| selected(question, set, index, patch))
        });
        let facts = facts(question, set);
        Self {
            verdict: Verdict::Yes,
            component: question.root.name.clone(),
            targets: question.request.targets.clone(),
            versions: set
                .candidates
                .iter()
                .map(|c| (c.component.name.clone(), c.version.clone()))
                .collect(),
            patches: patches.collect(),
            code_object_version: set.code_object,
            stack: question.stack.name.clone(),
            supplied_by_stack: set.candidates.iter().all(supplied),
            strength: facts.iter().map(|fact| fact.evidence.strength).min().unwrap_or_default(),
            facts,
        }
    }
}

fn selected<'a>(
    question: &Question<'a>,
    set: &Set<'a>,
    index: usize,
    patch: &Patch,
) -> SelectedPatch {
    let Candidate { component, version, patches, .. } = &set.candidates[index];
    let others: Vec<_> = patches.iter().copied().filter(|other| other.id != patch.id).collect();
    let dependants = others.iter().filter(|other| other.prerequisites.contains(&patch.id));
    let mut reasons: Vec<_> =
        dependants.map(|other| format!("{} needs it first", other.id)).collect();
    let mut without = set.clone();
    without.candidates[index] = Candidate::new(question, component, version.clone(), others);
    let checks = without.checks(question);
    reasons.extend(explain::sentences(question, checks.iter().filter(|check| !check.passes())));
    SelectedPatch {
        id: patch.id.clone(),
        component: patch.component.clone(),
        subject: patch.subject.clone(),
        reasons,
    }
}

fn facts(question: &Question<'_>, set: &Set<'_>) -> Vec<Fact> {
    let mut facts = Vec::new();
    let mut add = |claim: String, evidence: &Evidence| {
        let fact = Fact { claim, evidence: evidence.clone() };
        if !facts.contains(&fact) {
            facts.push(fact);
        }
    };
    for check in set.checks(question) {
        let Check { cause, provider, want } = &check;
        let Support::Yes(evidence) = check.support() else { continue };
        if let (Cause::Need(needer, need), Want::Version(_)) = (cause, &**want) {
            let mut evidence = evidence.clone();
            // What was seen with the original is only a guess about its fork.
            if need.requirement.from != provider.component.name {
                evidence.strength = evidence.strength.min(Strength::Inferred);
            }
            add(format!("{} works with {}", needer.label(), provider.label()), &evidence);
            continue;
        }
        if let Cause::Need(_, need) = cause {
            add(check.demand(question), &need.requirement.evidence);
        }
        add(format!("{} has {}", provider.label(), check.wanted()), evidence);
    }
    for candidate @ Candidate { component, version, patches, .. } in &set.candidates {
        for patch in patches {
            add(format!("{} works on {}", patch.id, candidate.label()), &patch.evidence);
        }
        if component.added.contains(version) {
            let source = format!("the ranges in manifests/components/{}.toml", component.name);
            let claim = format!("{} is like the versions around it", candidate.label());
            add(claim, &Evidence { strength: Strength::Inferred, source });
        }
        if !component.versions.contains(version) {
            let source = format!("`series` in manifests/components/{}.toml", component.name);
            let claim = format!(
                "{} is like the rest of {}",
                candidate.label(),
                component.series_of(version)
            );
            add(claim, &Evidence { strength: Strength::Inferred, source });
        }
    }
    facts
}

impl fmt::Display for Resolution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "compatible: {} for {}", self.component, list(&self.targets))?;
        let width = self.versions.keys().map(String::len).max().unwrap_or(0);
        for (component, version) in &self.versions {
            writeln!(f, "  {component:width$}  {version}")?;
        }
        if self.patches.is_empty() {
            writeln!(f, "patches: none")?;
        }
        for patch in &self.patches {
            writeln!(f, "patch {}: {}", patch.id, patch.subject)?;
            patch.reasons.iter().try_for_each(|reason| writeln!(f, "  {reason}"))?;
        }
        if let Some(version) = self.code_object_version {
            writeln!(f, "code object version: {version}")?;
        }
        let supplies = if self.supplied_by_stack { "supplies" } else { "does not supply" };
        write!(f, "stack: {} {supplies} this set\nweakest fact: {}", self.stack, self.strength)?;
        let weakest = self.facts.iter().find(|fact| fact.evidence.strength == self.strength);
        match weakest.filter(|_| self.strength < Strength::Documented) {
            Some(fact) => write!(f, " ({})", fact.claim),
            None => Ok(()),
        }
    }
}
