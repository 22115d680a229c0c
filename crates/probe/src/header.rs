//! The header of a code object that is not linked, or that lies inside a program.

/// `\x7fELF`, 64 bits, little-endian, version 1, `ELFOSABI_AMDGPU_HSA`.
const IDENT: [u8; 8] = [0x7f, b'E', b'L', b'F', 2, 1, 1, 64];
const HEADER_BYTES: usize = 64;
const E_FLAGS: usize = 48;

pub(crate) struct Header {
    pub(crate) version: u8,
    pub(crate) machine: u8,
    /// Whether the processor has `xnack` and `sramecc`. Before version 4 the flags do not say.
    pub(crate) features: Option<[bool; 2]>,
}

impl Header {
    /// The first in `bytes`.
    pub(crate) fn find(bytes: &[u8]) -> Option<Self> {
        let header = bytes.windows(HEADER_BYTES).find(|window| window.starts_with(&IDENT))?;
        let (version, features) = (header[IDENT.len()].checked_add(2)?, header[E_FLAGS + 1]);
        Some(Self {
            version,
            machine: header[E_FLAGS],
            features: (version >= 4).then_some([features & 0x3 != 0, features & 0xc != 0]),
        })
    }
}
