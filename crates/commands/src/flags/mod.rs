//! Flags that several verbs share.

mod allow;
mod install;
mod judge;
mod library;
mod local;
mod model;
mod run;
mod set;
mod size;

pub(crate) use self::allow::AllowFlags;
pub(crate) use self::install::InstallFlags;
pub(crate) use self::judge::JudgeFlags;
pub(crate) use self::library::{KernelsFlag, LibraryFlags, TuningFlag, UseFlags};
pub(crate) use self::local::{BundleFlags, LocalFlags, for_running};
pub(crate) use self::model::{ModelFlags, named_device, read_small_file};
pub(crate) use self::run::{DeviceFlag, RunFlag, Sample, VerificationFlags, chosen_gpu, runner};
pub(crate) use self::set::SetFlags;
pub(crate) use self::size::Size;
