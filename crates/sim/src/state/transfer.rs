//! The addresses and data of one memory instruction, for all its lanes.

/// Flat addresses with this high word are in LDS.
pub(crate) const SHARED_APERTURE: u64 = 1 << 48;
/// Flat addresses with this high word are in the work-item's scratch memory.
pub(crate) const PRIVATE_APERTURE: u64 = 2 << 48;

/// The last word of the buffer resource for scratch memory: it adds each lane's number.
pub(crate) const SCRATCH_RESOURCE: u32 = 1 << 23;

/// What an atomic operation makes of the old value, its operand and its comparand.
pub(crate) type Update = fn(u64, u64, u64) -> u64;

#[derive(Clone)]
#[repr(align(64))]
pub(crate) struct Transfer {
    /// For an atomic operation, the operand and the comparand; afterwards, the old value.
    pub data: [[u8; 16]; 64],
    pub addresses: [u64; 64],
    /// The lanes that take part.
    pub lanes: u64,
    /// The bytes for each lane.
    pub bytes: usize,
    /// How many of those, at the end, a buffer's range check has cut from each lane.
    pub cut: [u8; 64],
}

impl Default for Transfer {
    fn default() -> Self {
        Self { data: [[0; 16]; 64], addresses: [0; 64], lanes: 0, bytes: 0, cut: [0; 64] }
    }
}

impl Transfer {
    #[inline(always)]
    pub(crate) fn length(&self, lane: usize) -> usize {
        self.bytes - usize::from(self.cut[lane])
    }

    #[inline(always)]
    pub(crate) fn word(&self, lane: usize, word: usize) -> u32 {
        u32::from_le_bytes(self.data[lane].as_chunks().0[word])
    }

    #[inline(always)]
    pub(crate) fn set_word(&mut self, lane: usize, word: usize, value: u32) {
        self.data[lane].as_chunks_mut().0[word] = value.to_le_bytes();
    }

    /// Applies a lane's atomic operation to `memory`, and leaves the old value in its data.
    pub(crate) fn update(&mut self, lane: usize, memory: &mut [u8], update: Update) {
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low));
        let data = &mut self.data[lane];
        let bytes = memory.len();
        let new = update(number(memory), number(&data[..bytes]), number(&data[8..][..bytes]));
        data[..bytes].copy_from_slice(memory);
        memory.copy_from_slice(&new.to_le_bytes()[..bytes]);
    }
}

/// Evaluates `$body` with the constant `$n` set to a transfer's size, so that copies are inlined.
macro_rules! with_size {
    ($bytes:expr, $n:ident => $body:expr) => {
        with_size!($bytes, $n => $body, 1 2 4 8 12)
    };
    ($bytes:expr, $n:ident => $body:expr, $($size:literal)*) => {
        match $bytes {
            $($size => {
                const $n: usize = $size;
                $body
            })*
            _ => {
                const $n: usize = 16;
                $body
            }
        }
    };
}
pub(super) use with_size;
