//! Code objects, offload bundles and Tensile's library files.

pub mod bundle;
pub mod code_object;
pub mod tensile;
