//! Versions of the code object format, which manifests treat as capabilities.

use std::ops::RangeInclusive;

/// The versions that a manifest can name.
pub(crate) const VERSIONS: RangeInclusive<u8> = 2..=15;

const PREFIX: &str = "code-object-v";

/// The capability of writing, linking or loading one version.
pub(crate) fn capability(version: u8) -> String {
    format!("{PREFIX}{version}")
}

/// The version that `capability` is about, if it is such a capability.
pub(crate) fn version_of(capability: &str) -> Option<u8> {
    capability.strip_prefix(PREFIX)?.parse().ok()
}
