//! The usual access to memory moves whole words, and is one that no check has anything to say about.
//! One test of all lanes shows that, and the data then moves straight between memory and registers.
//! Any other access goes lane by lane, through a [`Transfer`](super::Transfer).

use super::lanes::Lanes;
use crate::host::Host;
use crate::scattered::Pattern;

/// Where the lanes of one half of a wave go: each to `base` and its own offset.
pub(crate) struct Places {
    pub base: u64,
    /// Lanes that are off have the offset of one that is on.
    pub offsets: Lanes,
    pub pattern: Pattern,
    /// Those that are on. There is at least one.
    pub lanes: u32,
    /// The wave's number in its workgroup.
    pub wave: usize,
}

/// `load` and `store` are for places that have been accepted. They are safe with any others too.
pub(crate) trait DirectMemory {
    fn accepts_load<const WORDS: usize>(&mut self, places: &Places, host: Host) -> bool;

    fn accepts_store<const WORDS: usize>(&mut self, places: &Places, host: Host) -> bool;

    /// Fills every lane, even those that are off.
    fn load<const WORDS: usize>(&mut self, places: &Places, to: &mut [Lanes; WORDS], host: Host);

    fn store<const WORDS: usize>(&mut self, places: &Places, from: &[Lanes; WORDS], host: Host);
}
