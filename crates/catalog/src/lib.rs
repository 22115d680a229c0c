//! Targets, manifests, the resolver and locks.
//!
//! This crate does no I/O. [`Catalog::load`] and [`Lock::load`] are given the data folders,
//! `manifests/` and `patches/`, as [`Files`]. `docs/manifests.md` describes the formats.

mod catalog;
mod component;
mod evidence;
mod host;
mod lock;
mod matrix;
mod outline;
mod overlay;
mod patch;
mod probe;
mod read;
mod recipe;
mod resolve;
mod schema;
mod stack;
mod suggest;
mod target;
mod version;
mod waiver;

pub use catalog::{Catalog, Files};
pub use evidence::{Evidence, Strength};
pub use host::Host;
pub use lock::{
    IndexDates, Lock, LockedFile, LockedPackage, NewVersion, PackageChange, Unresolved,
};
pub use matrix::{ExpectedFailure, MatrixCell};
pub use outline::Outline;
pub use overlay::Overlay;
pub use patch::{Backport, Patch};
pub use probe::{
    Comparison, Compiler, ProbedCompiler, Probes, Rebuild, Test, TestSuite, Upgrade, toml_list,
};
pub use recipe::{Allowance, Instance, Origin, Recipe, Scope, SmokeTest};
pub use resolve::{
    Answer, Conflict, Fact, Premise, Request, Resolution, SelectedPatch, Supplied, Survey, Verdict,
};
pub use schema::schemas;
pub use semver::Version;
pub use stack::{Defect, Layer, Source, Stack, Supply};
pub use target::{Device, Footprint, Matrix, Processor, Product, Simd, TargetId, Targets, Tuning};
pub use version::upstream_version;
pub use waiver::Waiver;
