//! What the resolver answers.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_diagnostic::{Error, Result};
use semver::Version;
use serde::Serialize;

use crate::citation::{Citation, Strength};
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
    pub(super) verdict: Verdict,
    /// What is to be built.
    pub component: String,
    /// The targets that the set serves.
    pub targets: Vec<TargetId>,
    /// The version of each component.
    pub versions: BTreeMap<String, Version>,
    /// The patches, in the order in which they are applied.
    pub patches: Vec<SelectedPatch>,
    /// The components that nobody named, and that cannot stay at the stack's versions.
    pub moved: Vec<Move>,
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
    /// Where its diff is, if rocsmith does not have it.
    pub elsewhere: Option<String>,
}

/// A component of a set that is not the stack's.
#[derive(Debug, Clone, Serialize)]
pub struct Move {
    /// The stack's, such as `cmake 4.3.4`.
    pub from: String,
    /// The set's.
    pub to: String,
    /// What goes wrong with the stack's.
    pub reasons: Vec<String>,
}

/// A statement from the manifests.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Fact {
    /// The statement.
    pub claim: String,
    /// Its grounds.
    #[serde(flatten)]
    pub citation: Citation,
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
    /// The set, if one works.
    pub fn resolution(&self) -> Option<&Resolution> {
        match self {
            Self::Compatible(resolution) => Some(resolution),
            Self::Conflict(_) => None,
        }
    }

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
        let mut error = Self::failed(match conflict.verdict {
            Verdict::Unknown => {
                format!("it is unknown whether there is a compatible set for {targets}")
            }
            Verdict::Yes | Verdict::No => format!("no compatible set for {targets}"),
        });
        for reason in conflict.reasons {
            error = error.reason(reason);
        }
        for hint in conflict.hints {
            error = error.hint(hint);
        }
        error
    }
}

fn list(targets: &[TargetId]) -> String {
    targets.iter().map(TargetId::to_string).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Resolution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "compatible: {} for {}", self.component, list(&self.targets))?;
        let width = self.versions.keys().map(String::len).max().unwrap_or(0);
        for (component, version) in &self.versions {
            writeln!(f, "  {component:width$}  {version}")?;
        }
        for Move { from, to, reasons } in &self.moved {
            writeln!(f, "moved from {}'s {from} to {to}", self.stack)?;
            for reason in reasons {
                writeln!(f, "  {reason}")?;
            }
        }
        if self.patches.is_empty() {
            writeln!(f, "patches: none")?;
        }
        for patch in &self.patches {
            writeln!(f, "patch {}: {}", patch.id, patch.subject)?;
            for reason in &patch.reasons {
                writeln!(f, "  {reason}")?;
            }
            if let Some(place) = &patch.elsewhere {
                writeln!(f, "  rocsmith does not have its diff: see {place}")?;
            }
        }
        if let Some(version) = self.code_object_version {
            writeln!(f, "code object version: {version}")?;
        }
        let supplies = if self.supplied_by_stack { "supplies" } else { "does not supply" };
        write!(f, "stack: {} {supplies} this set\nweakest fact: {}", self.stack, self.strength)?;
        let weakest = self.facts.iter().find(|fact| fact.citation.strength == self.strength);
        match weakest {
            Some(fact) if self.strength < Strength::Documented => write!(f, " ({})", fact.claim),
            _ => Ok(()),
        }
    }
}
