//! An answer for one cell of a report, which asks tens of thousands of questions.

use rocsmith_diagnostic::Result;
use semver::Version;

use super::question::Question;
use super::{Answer, Request, Resolution, explain, search};
use crate::catalog::Catalog;
use crate::component::{Support, Want};

/// An answer, and the capabilities that decide it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Survey {
    /// As [`Catalog::resolve`] gives it, but for the hints that take further searches.
    pub answer: Answer,
    /// For a yes, all that the set needs. For a no, what the nearest set lacks.
    pub premises: Vec<Premise>,
}

/// A capability that a component has, or lacks.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Premise {
    /// The component.
    pub component: String,
    /// Its version.
    pub version: Version,
    /// Whether the set patches it.
    pub is_patched: bool,
    /// The capability's name.
    pub capability: String,
}

impl Catalog {
    /// Answers a request with one search.
    pub fn survey(&self, request: &Request) -> Result<Survey> {
        let question = Question::new(self, request)?;
        if let Some(conflict) = explain::unlisted_versions(&question) {
            return Ok(Survey { answer: Answer::Conflict(conflict), premises: Vec::new() });
        }
        let set = search::cheapest(&question);
        let checks = set.checks(&question);
        let works = checks.iter().all(|check| check.passes());
        let deciding = checks.iter().filter(|it| works || matches!(it.support(), Support::No));
        let premises = deciding.filter_map(|check| {
            let Want::Capability(capability) = &*check.want else { return None };
            Some(Premise {
                component: check.provider.component.name.clone(),
                version: check.provider.version.clone(),
                is_patched: !check.provider.patches.is_empty(),
                capability: capability.clone(),
            })
        });
        let answer = match works {
            true => Answer::Compatible(Resolution::new(&question, &set)),
            false => Answer::Conflict(explain::conflict(&question, &set, Vec::new())),
        };
        Ok(Survey { answer, premises: premises.collect() })
    }
}
