//! The working space of one thread.

use super::matrix::Factors;
use super::traffic::Traffic;
use crate::host::Host;
use crate::state::{Global, Transfer};

/// What executes instructions for one thread, with its working space.
pub(crate) struct Unit<'a> {
    pub global: Global<'a>,
    /// `None` unless it is wanted.
    pub traffic: Option<Traffic>,
    pub(super) host: Host,
    /// The device address of address 0 in the running function's code object.
    pub base: u64,
    pub(super) transfers: [Transfer; 2],
    pub(super) factors: Box<Factors>,
}

impl<'a> Unit<'a> {
    pub(crate) fn new(global: Global<'a>, traffic: Option<Traffic>, host: Host, base: u64) -> Self {
        Self { global, traffic, host, base, transfers: Default::default(), factors: Box::default() }
    }
}
