//! The resolver: picks versions, patches and a code object version together.
//!
//! It is a plain search for the cheapest set, in which a broken requirement is the highest cost.
//! A set with none is the answer. Otherwise the cheapest set is the nearest miss, and what it
//! breaks is the explanation. A solver that knows only yes and no could not tell a conflict from
//! a gap in the manifests, nor promise the fewest patches.

mod answer;
mod candidate;
mod explain;
mod feature;
mod hints;
mod named;
mod question;
mod search;
mod set;
mod solve;
mod supply;
mod survey;

use rocsmith_diagnostic::Result;

pub use answer::{Answer, Conflict, Fact, Resolution, SelectedPatch, Verdict};
use question::Question;
pub use supply::Supplied;
pub use survey::{Premise, Survey};

use crate::catalog::Catalog;
use crate::stack::Stack;
use crate::target::TargetId;

/// In `--with`, stands for every component that follows ROCm's releases.
pub(crate) const ROCM: &str = "rocm";

/// What `check` or `build` asks.
#[derive(Debug, Clone)]
pub struct Request {
    /// The targets, all of which one set must serve.
    pub targets: Vec<TargetId>,
    /// `--component`: what is to be built. `None` is `gemm`, unless `with` names one that leads.
    pub component: Option<String>,
    /// `--stack`. `None` is the first stack that supplies the component.
    pub stack: Option<String>,
    /// Each `--with COMPONENT=VERSION`, as written.
    pub with: Vec<String>,
    /// Each `--need FEATURE`, as written.
    pub need: Vec<String>,
    /// `--no-patches`.
    pub no_patches: bool,
    /// Holds the components that `with` does not name at the stack's versions. Otherwise any
    /// `with` frees them all.
    pub keep_stack: bool,
}

impl Request {
    /// Asks for the GEMM library from the preferred stack, with patches allowed.
    pub fn new(targets: Vec<TargetId>) -> Self {
        Self {
            targets,
            component: None,
            stack: None,
            with: Vec::new(),
            need: Vec::new(),
            no_patches: false,
            keep_stack: false,
        }
    }
}

impl Catalog {
    /// Answers a request. The error is for a request that cannot be understood.
    pub fn resolve(&self, request: &Request) -> Result<Answer> {
        Question::new(self, request)?.answer()
    }

    /// The stack that a request names, or else the first that supplies what it asks about.
    pub(crate) fn stack_for(&self, request: &Request) -> Result<&Stack> {
        self.stack(Some(&Question::new(self, request)?.stack.name))
    }
}

impl Question<'_> {
    fn answer(&self) -> Result<Answer> {
        if let Some(conflict) = explain::unlisted_versions(self) {
            return Ok(Answer::Conflict(conflict));
        }
        let set = search::cheapest(self)?;
        if set.works(self) {
            return Ok(Answer::Compatible(Resolution::new(self, &set)));
        }
        let mut conflict = explain::conflict(self, &set);
        let searched = [hints::ways_out(self, &set), hints::fewer_targets(self, &set)];
        conflict.hints.splice(..0, searched.into_iter().flatten());
        Ok(Answer::Conflict(conflict))
    }
}
