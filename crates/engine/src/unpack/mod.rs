//! Unpacks pinned archives: chosen parts into trees, and whole packages into sysroots.

mod sysroot;
mod tree;
