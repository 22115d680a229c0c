//! Targets, manifests, the resolver and locks.
//!
//! This crate does no I/O. [`Catalog::load`] and [`Lock::load`] are given the data folders,
//! `manifests/`, `patches/` and `recipes/`, as [`Files`].
//!
//! Each kind of TOML file is a serde type, such as `StackFile`, whose doc comments become the
//! descriptions in its JSON schema. The code beside that type checks the file against the others,
//! and turns it into the type that the rest of rocsmith uses, such as [`Stack`].

mod agreement;
mod catalog;
mod citation;
mod code_object;
mod component;
mod device;
mod field;
mod files;
mod host;
mod installed;
mod lock;
mod matrix;
mod outline;
mod patch;
mod probe;
mod read;
mod recipe;
mod resolve;
mod schema;
mod shipped;
mod stack;
mod suggest;
mod suite;
mod target;
#[cfg(test)]
mod tests;
mod unlisted;
mod upgrade;
mod version;
mod versioned;
mod waiver;
mod words;

pub use agreement::Comparison;
pub use catalog::Catalog;
pub use citation::{Citation, Strength};
pub use device::{Device, Figure};
pub use files::{Files, Overlay};
pub use host::Host;
pub use lock::changes::PackageChange;
pub use lock::dates::IndexDates;
pub use lock::new_version::NewVersion;
pub use lock::update::Unresolved;
pub use lock::{Lock, LockedFile, LockedPackage};
pub use matrix::{ExpectedFailure, MatrixCell};
pub use outline::Outline;
pub use patch::{Backport, Patch};
pub use probe::{Compiler, ProbedCompiler, Probes, Test, TestSuite, toml_list};
pub use recipe::{Allowance, Instance, Origin, Recipe, Scope, SmokeTest};
pub use resolve::{
    Answer, Conflict, Fact, Move, Premise, Request, Resolution, SelectedPatch, Supplied, Survey,
    Verdict,
};
pub use schema::schemas;
pub use semver::Version;
pub use shipped::ShippedSet;
pub use stack::{Defect, Layer, Source, Stack, Supply};
pub use suite::{AllowedKernels, HarnessKind, KnownBug, RecordFile, UpstreamSuite, matches_any};
pub use target::{
    Footprint, Matrix, Processor, Product, Simd, SimulatedDevice, TargetId, Targets, Tuning,
};
pub use upgrade::{Changes, CompilerUpgrade, Rebuild, SetUpgrade};
pub use version::upstream_version;
pub use versioned::read_versioned_toml;
pub use waiver::Waiver;
