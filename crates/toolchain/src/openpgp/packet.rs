//! Reads version 4 keys and signatures, as RFC 9580 lays them out. `None` is for what is malformed,
//! or of another version.

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

pub(super) const SIGNATURE: u8 = 2;
pub(super) const PUBLIC_KEY: u8 = 6;
pub(super) const PUBLIC_SUBKEY: u8 = 14;

/// The object identifier of the curve Ed25519.
const ED25519: &[u8] = &[0x2b, 0x06, 0x01, 0x04, 0x01, 0xda, 0x47, 0x0f, 0x01];

/// The bytes that are still to be read.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// A big-endian number of up to four bytes.
    fn number(&mut self, bytes: usize) -> Option<usize> {
        Some(self.take(bytes)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    /// As many bytes as the number before them says.
    fn counted(&mut self, length_bytes: usize) -> Option<&'a [u8]> {
        let length = self.number(length_bytes)?;
        self.take(length)
    }

    /// The same, for a length that takes one, two or five bytes.
    fn variably_counted(&mut self) -> Option<&'a [u8]> {
        let length = match self.number(1)? {
            short @ 0..192 => short,
            255 => self.number(4)?,
            first => ((first - 192) << 8) + self.number(1)? + 192,
        };
        self.take(length)
    }

    /// A big integer, which comes after its length in bits.
    fn integer(&mut self) -> Option<&'a [u8]> {
        let bits = self.number(2)?;
        self.take(bits.div_ceil(8))
    }
}

/// The type and the body of each packet.
pub(super) fn split(bytes: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    let mut reader = Reader(bytes);
    let mut packets = Vec::new();
    while let Some(header) = reader.byte() {
        packets.push(match header {
            0xc0.. => (header & 0x3f, reader.variably_counted()?),
            // The legacy header has the size of the length in its two lowest bits.
            0x80.. if header & 3 != 3 => (header >> 2 & 0xf, reader.counted(1 << (header & 3))?),
            _ => return None,
        });
    }
    Some(packets)
}

#[derive(Debug, Clone)]
pub(super) struct PublicKey {
    pub(super) id: u64,
    /// In seconds since 1970.
    pub(super) created: u64,
    pub(super) material: Material,
}

#[derive(Debug, Clone)]
pub(super) enum Material {
    Rsa { modulus: Vec<u8>, exponent: Vec<u8> },
    Ed25519(Vec<u8>),
    Unsupported,
}

impl PublicKey {
    pub(super) fn read(body: &[u8]) -> Option<Self> {
        let mut reader = Reader(body);
        if reader.byte()? != 4 {
            return None;
        }
        let created = reader.number(4)? as u64;
        let material = match reader.byte()? {
            1 | 3 => {
                let modulus = reader.integer()?.to_vec();
                Material::Rsa { modulus, exponent: reader.integer()?.to_vec() }
            }
            22 if reader.counted(1)? == ED25519 => {
                Material::Ed25519(reader.integer()?.strip_prefix(&[0x40])?.to_vec())
            }
            _ => Material::Unsupported,
        };
        // The ID only says which key to try, so it does not matter that it is made with SHA-1.
        let length = u16::try_from(body.len()).ok()?.to_be_bytes();
        let fingerprint = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[&[0x99], &length[..], body].concat());
        Some(Self { id: key_id(fingerprint.as_ref())?, created, material })
    }
}

/// The last eight bytes of a fingerprint.
fn key_id(fingerprint: &[u8]) -> Option<u64> {
    Some(u64::from_be_bytes(*fingerprint.last_chunk()?))
}

#[derive(Default)]
pub(super) struct Signature<'a> {
    /// What it is a signature of, such as a text or a subkey.
    pub(super) kind: u8,
    pub(super) hash_algorithm: u8,
    /// The part of the packet that is signed along with the document.
    pub(super) hashed: &'a [u8],
    /// The ID of the key that made it.
    pub(super) issuer: Option<u64>,
    /// In seconds since 1970.
    pub(super) created: u64,
    /// For how many seconds it is valid; 0 for ever.
    pub(super) lifetime: u64,
    /// The same for the key that it certifies.
    pub(super) key_lifetime: u64,
    /// Whether it says that the key which it certifies is not for signing documents.
    pub(super) forbids_signing: bool,
    /// Whether it has a subpacket that a reader must understand, and this one does not.
    pub(super) has_unknown_condition: bool,
    /// One for RSA, and two for Ed25519.
    pub(super) integers: Vec<&'a [u8]>,
}

impl<'a> Signature<'a> {
    pub(super) fn read(body: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(body);
        let &[4, kind, _key_algorithm, hash_algorithm] = reader.take(4)? else { return None };
        let signed_subpackets = reader.counted(2)?;
        let hashed = &body[..body.len() - reader.0.len()];
        let mut signature = Self { kind, hash_algorithm, hashed, ..Self::default() };
        signature.read_subpackets(signed_subpackets)?;

        // Anyone can change the other subpackets, so they may only suggest a key.
        let mut unsigned = Self::default();
        unsigned.read_subpackets(reader.counted(2)?)?;
        signature.issuer = signature.issuer.or(unsigned.issuer);

        let _start_of_hash = reader.take(2)?;
        signature.integers = std::iter::from_fn(|| reader.integer()).collect();
        Some(signature)
    }

    fn read_subpackets(&mut self, bytes: &[u8]) -> Option<()> {
        const CRITICAL: u8 = 0x80;
        const MAY_SIGN: u8 = 0x02;
        let mut subpackets = Reader(bytes);
        while !subpackets.0.is_empty() {
            let mut subpacket = Reader(subpackets.variably_counted()?);
            let kind = subpacket.byte()?;
            match kind & !CRITICAL {
                2 => self.created = subpacket.number(4)? as u64,
                3 => self.lifetime = subpacket.number(4)? as u64,
                9 => self.key_lifetime = subpacket.number(4)? as u64,
                // The issuer's ID, and its fingerprint.
                16 | 33 => self.issuer = key_id(subpacket.0),
                27 => self.forbids_signing = subpacket.byte().unwrap_or(0) & MAY_SIGN == 0,
                _ => self.has_unknown_condition |= kind & CRITICAL != 0,
            }
        }
        Some(())
    }
}
