//! An answer for one cell of a report, which asks tens of thousands of questions.

use rocsmith_diagnostic::Result;
use semver::Version;

use super::candidate::Candidate;
use super::question::Question;
use super::{Answer, Request, Resolution, explain, search};
use crate::catalog::Catalog;
use crate::component::{Support, Want};

/// An answer, and the capabilities that decide it.
#[derive(Debug, Clone)]
pub struct Survey {
    /// As [`Catalog::resolve`] gives it, but for the hints that take further searches.
    pub answer: Answer,
    /// For a yes, all that the set needs. For a no, what the nearest set lacks.
    pub premises: Vec<Premise>,
}

/// The capabilities that one component has, or lacks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Premise {
    /// The component.
    pub component: String,
    /// Its version.
    pub version: Version,
    /// Whether the set patches it.
    pub is_patched: bool,
    /// The capabilities' names, sorted. There is at least one.
    pub capabilities: Vec<String>,
}

impl Catalog {
    /// Answers a request with one search.
    pub fn survey(&self, request: &Request) -> Result<Survey> {
        let question = Question::new(self, request)?;
        if let Some(conflict) = explain::unlisted_versions(&question) {
            return Ok(Survey { answer: Answer::Conflict(conflict), premises: Vec::new() });
        }
        let set = search::cheapest(&question)?;
        let mut checks = set.checks(&question);
        let works = checks.iter().all(|check| check.passes());
        checks.retain(|check| works || matches!(check.support(), Support::No));
        let premise = |it: &Candidate<'_>| {
            let own =
                checks.iter().filter(|check| check.provider.component.name == it.component.name);
            let mut capabilities = Vec::from_iter(own.filter_map(|check| match &*check.want {
                Want::Capability(name) => Some(name.clone()),
                Want::Version(_) => None,
            }));
            capabilities.sort();
            capabilities.dedup();
            (!capabilities.is_empty()).then(|| Premise {
                component: it.component.name.clone(),
                version: it.version.clone(),
                is_patched: !it.patches.is_empty(),
                capabilities,
            })
        };
        let answer = match works {
            true => Answer::Compatible(Resolution::new(&question, &set)),
            false => Answer::Conflict(explain::conflict(&question, &set)),
        };
        Ok(Survey { answer, premises: set.candidates.iter().filter_map(premise).collect() })
    }
}
