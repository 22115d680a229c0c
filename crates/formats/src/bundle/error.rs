//! Why a bundle is refused.

use rocsmith_diagnostic::{Error, Result};

/// The most bytes that a code object, or a bundle once decompressed, may have. One of rocPRIM 7.2's
/// test programs has a bundle of 3.4 GB.
pub(super) const MAX_BYTES: u64 = 8 << 30;

pub(crate) fn in_bundle(error: Error, offset: usize) -> Error {
    error.context(format!("cannot read the bundle at offset {offset:#x}"))
}

pub(super) fn malformed(reason: impl std::fmt::Display) -> Error {
    Error::failed("not a valid offload bundle or code object").reason(reason)
}

pub(super) fn check_size(what: &str, size: u64) -> Result<()> {
    if size > MAX_BYTES {
        return Err(malformed(format!("{what} has {size} bytes; the limit is {MAX_BYTES}")));
    }
    Ok(())
}
