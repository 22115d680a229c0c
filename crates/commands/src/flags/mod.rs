//! Flags that several verbs share.

mod farm;
mod library;
mod local;
mod run;
mod set;
mod values;

pub(crate) use self::farm::FarmFlags;
pub(crate) use self::library::{KernelsFlag, LibraryFlags, UseFlags};
pub(crate) use self::local::{BundleFlags, LocalFlags, for_running};
pub(crate) use self::run::{DeviceFlag, RunFlag, Sample, VerificationFlags, chosen_gpu, runner};
pub(crate) use self::set::SetFlags;
pub(crate) use self::values::{memory, read_toml, size};
