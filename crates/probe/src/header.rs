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
        let version = header[IDENT.len()].checked_add(2)?;
        let features = header[E_FLAGS + 1];
        Some(Self {
            version,
            machine: header[E_FLAGS],
            features: (version >= 4).then_some([features & 0x3 != 0, features & 0xc != 0]),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A program with a code object's header some way into it.
    fn program(abi_version: u8) -> Vec<u8> {
        let mut header = [0; HEADER_BYTES];
        header[..8].copy_from_slice(&IDENT);
        header[8] = abi_version;
        header[E_FLAGS..E_FLAGS + 2].copy_from_slice(&[0x41, 0x04]);
        [&b"\x7fELF host"[..], &header].concat()
    }

    #[test]
    fn features_are_read_from_version_4_on() {
        let header = Header::find(&program(3)).unwrap();
        assert_eq!(
            (header.version, header.machine, header.features),
            (5, 0x41, Some([false, true]))
        );
        assert_eq!(Header::find(&program(1)).unwrap().features, None);
        assert!(Header::find(&program(3)[..HEADER_BYTES]).is_none());
    }
}
