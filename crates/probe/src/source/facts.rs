//! What a source tree provides and needs, as read from its files.

use std::collections::BTreeSet;

use rocsmith_catalog::Version;

/// A component, and one of its capabilities.
pub(super) type Need = (String, String);

#[derive(Debug, Clone, Default)]
pub(super) struct Facts {
    pub provides: BTreeSet<String>,
    pub lacks: BTreeSet<String>,
    pub needs: BTreeSet<Need>,
    /// What it was searched for, and does not need.
    pub does_without: BTreeSet<Need>,
    /// What only some targets need.
    pub needs_for_targets: BTreeSet<Need>,
    pub least_cmake: Option<Version>,
    pub tensile: Option<Version>,
    pub notes: Vec<String>,
}
