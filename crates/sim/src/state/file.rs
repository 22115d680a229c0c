//! The vector registers of one half of a wave.

use super::lanes::Lanes;
use crate::registers::VGPRS;

/// The registers, and some spare ones in which instructions stage values.
pub(crate) type File = [Lanes; SLOTS];

const SLOTS: usize = VGPRS + 16;

/// A place in a [`File`], checked once. It counts in words of 8 bytes, which the host's addressing
/// can scale for nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Slot(u16);

impl Slot {
    #[inline(always)]
    pub(crate) fn new(register: usize) -> Self {
        assert!(register < SLOTS);
        Self((register * size_of::<Lanes>() / size_of::<u64>()) as u16)
    }

    #[inline(always)]
    pub(crate) fn of(self, file: &File) -> &Lanes {
        // SAFETY: `new` has checked that it is one of the file's registers.
        unsafe { &*file.as_ptr().cast::<u64>().add(self.0.into()).cast() }
    }

    #[inline(always)]
    pub(crate) fn of_mut(self, file: &mut File) -> &mut Lanes {
        // SAFETY: as above.
        unsafe { &mut *file.as_mut_ptr().cast::<u64>().add(self.0.into()).cast() }
    }
}
