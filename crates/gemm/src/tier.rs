//! The two kinds of kernel in a library.

/// In the order in which rocBLAS tries them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tier {
    /// Chosen by a size table for this processor or a relative. It may turn a call down.
    Tuned,
    /// From AMD's files for any GPU. It takes every call.
    Fallback,
}
