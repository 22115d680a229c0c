//! Digests of contents, and cache keys made of several parts.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use rocsmith_diagnostic::{Error, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

const DIGITS: &[u8; 16] = b"0123456789abcdef";

/// Names some bytes by their SHA-256 and size. Serialised as `{ sha256, size }`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest {
    sha256: [u8; 32],
    size: u64,
}

#[derive(Serialize, Deserialize)]
struct Written<'a> {
    #[serde(borrow)]
    sha256: Cow<'a, str>,
    size: u64,
}

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        let mut hasher = Hasher::default();
        hasher.update(bytes);
        hasher.digest()
    }

    /// The digest of all that `from` gives.
    pub fn of_stream(mut from: impl std::io::Read) -> std::io::Result<Self> {
        let mut sha256 = Sha256::new();
        let size = std::io::copy(&mut from, &mut sha256)?;
        Ok(Self { sha256: sha256.finalize().into(), size })
    }

    /// Reads a digest as an index or a lock gives it.
    pub fn from_hex(sha256: &str, size: u64) -> Result<Self> {
        let malformed = || {
            Error::bad_input(format!("`{sha256}` is not a SHA-256: expected 64 hexadecimal digits"))
        };
        let digits: &[u8; 64] = sha256.as_bytes().try_into().map_err(|_| malformed())?;
        // With no branch for each digit, all are converted at once.
        let mut values = [0; 64];
        for (value, digit) in values.iter_mut().zip(digits) {
            let number = digit.wrapping_sub(b'0');
            let letter = (digit | 0x20).wrapping_sub(b'a');
            let otherwise = if letter < 6 { letter + 10 } else { u8::MAX };
            *value = if number < 10 { number } else { otherwise };
        }
        if values.contains(&u8::MAX) {
            return Err(malformed());
        }
        let sha256 = std::array::from_fn(|i| values[2 * i] << 4 | values[2 * i + 1]);
        Ok(Self { sha256, size })
    }

    /// The SHA-256.
    pub fn sha256(&self) -> &[u8; 32] {
        &self.sha256
    }

    /// The SHA-256 in lower-case hexadecimal.
    pub fn hex(&self) -> String {
        self.with_hex(str::to_owned)
    }

    /// Passes the hexadecimal SHA-256 to `read`, with nothing allocated.
    pub(crate) fn with_hex<T>(&self, read: impl FnOnce(&str) -> T) -> T {
        let mut pairs = [[0; 2]; 32];
        for (pair, byte) in pairs.iter_mut().zip(&self.sha256) {
            *pair = [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]];
        }
        read(str::from_utf8(pairs.as_flattened()).expect("digits are ASCII"))
    }

    /// Whether it is of no bytes. That blob need not be in a store to be read.
    pub fn is_empty(&self) -> bool {
        *self == Self::empty()
    }

    pub(crate) fn empty() -> Self {
        static EMPTY: LazyLock<Digest> = LazyLock::new(|| Digest::of(b""));
        *EMPTY
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }
}

/// `HASH/SIZE`, as the Remote Execution API writes it.
impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.hex(), self.size)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_hex(|hex| Written { sha256: hex.into(), size: self.size }.serialize(serializer))
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Written { sha256, size } = Written::deserialize(deserializer)?;
        Self::from_hex(&sha256, size).map_err(serde::de::Error::custom)
    }
}

/// Computes a digest piece by piece.
#[derive(Default, Clone)]
pub struct Hasher {
    sha256: Sha256,
    size: u64,
}

impl Hasher {
    /// Starts a cache key. `kind` keeps the keys of different producers apart.
    pub fn key(kind: &str) -> Self {
        let mut hasher = Self::default();
        hasher.part(kind);
        hasher
    }

    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.sha256.update(bytes);
        self.size += bytes.len() as u64;
    }

    /// Adds a part with its length, so that `ab`, `c` and `a`, `bc` give different keys.
    pub fn part(&mut self, part: impl AsRef<[u8]>) -> &mut Self {
        self.update(&(part.as_ref().len() as u64).to_le_bytes());
        self.update(part.as_ref());
        self
    }

    /// Adds a list of parts as one part.
    pub(crate) fn list(&mut self, parts: impl IntoIterator<Item: AsRef<[u8]>>) -> &mut Self {
        let mut list = Self::default();
        for part in parts {
            list.part(part);
        }
        self.part(list.sha256.finalize())
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    /// The digest of all that was added.
    pub fn digest(&self) -> Digest {
        Digest { sha256: self.sha256.clone().finalize().into(), size: self.size }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digit_is_read_as_the_standard_library_reads_it() {
        for digit in (0..128).map(char::from) {
            let read = Digest::from_hex(&digit.to_string().repeat(64), 0).ok();
            let expected = digit.to_digit(16).map(|value| format!("{value:x}").repeat(64));
            assert_eq!(read.map(|digest| digest.hex()), expected, "{digit:?}");
        }
    }
}
