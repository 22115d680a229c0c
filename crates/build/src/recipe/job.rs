//! What every step of a recipe's build is given.

use std::sync::Arc;

use rocsmith_catalog::{Recipe, TargetId};
use rocsmith_engine::Engine;

use crate::options::BuildOptions;
use crate::resolved::Resolved;

/// One recipe for one target, on the set that was resolved for it.
pub(crate) struct Job<'a> {
    pub engine: &'a Arc<Engine>,
    pub resolved: &'a Resolved<'a>,
    pub recipe: &'a Recipe,
    /// `None` for a program for the host.
    pub target: Option<&'a TargetId>,
    pub options: &'a BuildOptions,
}
