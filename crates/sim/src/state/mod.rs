//! What instructions work on: a wave's registers, a workgroup's LDS, and global memory.

mod counters;
mod direct;
mod file;
mod global;
mod lanes;
mod lds;
mod scratch;
mod stop;
mod transfer;
mod transpose;
mod waiting;
mod wave;

pub(crate) use counters::{Counter, Outstanding};
pub(crate) use direct::{DirectMemory, Places};
pub(crate) use file::{File, Slot};
pub(crate) use global::{Global, Pass};
pub(crate) use lanes::{LANES, Lanes, each_lane};
pub(crate) use lds::Lds;
pub(crate) use stop::{Step, Stop};
pub(crate) use transfer::{PRIVATE_APERTURE, SCRATCH_RESOURCE, SHARED_APERTURE, Transfer, Update};
pub(crate) use transpose::{Row, differences, to_registers, to_rows};
pub(crate) use wave::{Mode, Wave};
