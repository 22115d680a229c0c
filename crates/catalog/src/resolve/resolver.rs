//! Answers a request: in full for `check`, or with one search for a cell of a report.

use rocsmith_diagnostic::Result;
use semver::Version;

use super::answer::{Answer, Verdict};
use super::question::Question;
use super::request::Request;
use super::set::Check;
use super::{explain, hints, search};
use crate::catalog::Catalog;
use crate::component::{Support, Want};
use crate::stack::Stack;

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
    /// Answers a request. The error is for a request that cannot be understood.
    pub fn resolve(&self, request: &Request) -> Result<Answer> {
        answer(&Question::new(self, request)?)
    }

    /// The stack that a request names, or else the first that supplies what it asks about.
    pub(crate) fn stack_for(&self, request: &Request) -> Result<&Stack> {
        self.stack(Some(&Question::new(self, request)?.stack.name))
    }

    /// Answers a request with one search, for a report, which asks tens of thousands of questions.
    pub fn survey(&self, request: &Request) -> Result<Survey> {
        let question = Question::new(self, request)?;
        if let Some(conflict) = explain::unlisted_versions(&question) {
            return Ok(Survey { answer: Answer::Conflict(conflict), premises: Vec::new() });
        }
        let (question, set) = search::best(question)?;
        let mut checks = set.checks(&question);
        let works = checks.iter().all(Check::passes);
        checks.retain(|check| works || matches!(check.support(), Support::No));
        let mut premises = Vec::new();
        for candidate in &set.candidates {
            let mut capabilities = Vec::new();
            for check in &checks {
                if let Want::Capability(name) = &*check.want
                    && check.provider.component.name == candidate.component.name
                {
                    capabilities.push(name.clone());
                }
            }
            capabilities.sort();
            capabilities.dedup();
            if !capabilities.is_empty() {
                premises.push(Premise {
                    component: candidate.component.name.clone(),
                    version: candidate.version.clone(),
                    is_patched: !candidate.patches.is_empty(),
                    capabilities,
                });
            }
        }
        let answer = if works {
            Answer::Compatible(explain::resolution(&question, &set))
        } else {
            Answer::Conflict(explain::conflict(&question, &set))
        };
        Ok(Survey { answer, premises })
    }
}

/// The cheapest set that works, or else the conflict with all of its hints.
pub(super) fn answer(question: &Question<'_>) -> Result<Answer> {
    if let Some(conflict) = explain::unlisted_versions(question) {
        return Ok(Answer::Conflict(conflict));
    }
    let (question, set) = &search::best(question.clone())?;
    if set.works(question) {
        return Ok(Answer::Compatible(explain::resolution(question, set)));
    }
    let mut conflict = explain::conflict(question, set);
    // An unknown names versions that nobody asked for, if those that were meant are a no.
    if conflict.verdict == Verdict::Unknown {
        conflict.reasons.splice(..0, explain::why_not_the_stacks(question, set));
    }
    let searched = [
        hints::other_stack(question),
        hints::ways_out(question, set),
        hints::fork(question, set),
        hints::fewer_targets(question, set),
    ];
    conflict.hints.splice(..0, searched.into_iter().flatten());
    if conflict.hints.is_empty() {
        let hint = "if a newer release or a patch mends that, describe it in an `--overlay` folder";
        conflict.hints.push(hint.to_owned());
    }
    Ok(Answer::Conflict(conflict))
}
