//! What tests of every subject share.

mod in_process;
mod ran;
mod workspace;

pub(crate) use self::in_process::*;
pub(crate) use self::ran::*;
pub(crate) use self::workspace::*;

/// The checkout.
pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A problem type with one kernel in AMD's tables, from a fallback file.
pub(crate) const ONE_KERNEL: &str = "Cijk_Ailk_Bljk_ZB";

/// The stem of the table and the code object that have that kernel, for gfx1100.
pub(crate) const SHARD: &str =
    "TensileLibrary_Type_ZZ_Contraction_l_Ailk_Bljk_Cijk_Dijk_fallback_gfx1100";

/// The library folder of a build for gfx1100.
pub(crate) const LIBRARY: &str = "dist/gfx1100/lib/rocblas/library";
