//! Code objects, offload bundles, bitcode and Tensile's library files.

pub mod bitcode;
pub mod bundle;
pub mod code_object;
pub mod embedded;
pub mod kernel_pack;
pub mod tensile;
