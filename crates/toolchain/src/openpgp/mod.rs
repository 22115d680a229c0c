//! Checks an index's OpenPGP signatures against a keyring, as `gpgv` does.
//!
//! The cryptography is `ring`'s. A whole OpenPGP library would add a hundred crates to every first
//! build, for ciphers and key formats that no archive uses.

mod armor;
mod packet;

use std::time::SystemTime;

use ring::digest::{SHA256, SHA384, SHA512, digest};
use ring::signature::{
    ED25519, RSA_PKCS1_2048_8192_SHA256, RSA_PKCS1_2048_8192_SHA384, RSA_PKCS1_2048_8192_SHA512,
    RsaPublicKeyComponents, UnparsedPublicKey,
};
use rocsmith_diagnostic::{Error, Result};

use self::packet::{Material, PublicKey, Signature};

// The kinds of signature.
const OF_BYTES: u8 = 0x00;
const OF_TEXT: u8 = 0x01;
const OF_USER_ID: std::ops::RangeInclusive<u8> = 0x10..=0x13;
const OF_SUBKEY: u8 = 0x18;
const KEY_REVOCATION: u8 = 0x20;
const SUBKEY_REVOCATION: u8 = 0x28;

/// The keys that may sign an archive's indexes.
///
/// The file is trusted as a whole. The signatures in it are therefore read for what they say of a
/// key's expiry, use and revocation, and are not checked.
#[derive(Debug, Clone)]
pub struct Keyring {
    /// Where it is from, for messages.
    name: String,
    keys: Vec<Key>,
}

#[derive(Debug, Clone)]
struct Key {
    public: PublicKey,
    /// For a subkey, the index of its primary key.
    primary: Option<usize>,
    /// When its newest self-signature was made. That one has the say on expiry and use.
    certified: u64,
    lifetime: u64,
    may_sign: bool,
    is_revoked: bool,
}

impl Keyring {
    /// Reads public keys as `gpg --export` writes them, with or without `--armor`.
    pub fn parse(name: impl Into<String>, file: &[u8]) -> Result<Self> {
        let name = name.into();
        match armor::packet_bytes(file).and_then(|bytes| read_keys(&bytes)) {
            Some(keys) if !keys.is_empty() => Ok(Self { name, keys }),
            _ => Err(Error::bad_input(format!("{name} is not a keyring"))
                .reason("it has no OpenPGP public key of version 4, or is damaged")
                .hint("`gpg --export KEY` writes one")),
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The text of a message that is signed in the clear. The error says why it is not trusted.
    pub(super) fn verify_cleartext(&self, message: &[u8]) -> Result<String, String> {
        let parts = str::from_utf8(message).ok().and_then(armor::split_cleartext);
        let (text, signatures) = parts.ok_or("it is not an OpenPGP signed message")?;
        self.verify(&text, signatures.as_bytes())?;
        Ok(text)
    }

    /// Passes if one of `signatures` is a good one of `text`. Debian signs with old and new keys
    /// alike, so that a keyring needs only one of them.
    pub(super) fn verify(&self, text: &str, signatures: &[u8]) -> Result<(), String> {
        let bytes = armor::packet_bytes(signatures).unwrap_or_default();
        let packets = packet::split(&bytes).unwrap_or_default();
        let bodies = packets.iter().filter(|(kind, _)| *kind == packet::SIGNATURE);
        let mut faults = Vec::new();
        for signature in bodies.filter_map(|(_, body)| Signature::read(body)) {
            let Some(issuer) = signature.issuer else { continue };
            match self.check(text, &signature, issuer) {
                Ok(()) => return Ok(()),
                Err(fault) => faults.push(format!("the key {issuer:016X} {fault}")),
            }
        }
        if faults.is_empty() {
            return Err("it has no signature that can be read".into());
        }
        Err(faults.join("; "))
    }

    /// The error continues "the key ID".
    fn check(
        &self,
        text: &str,
        signature: &Signature<'_>,
        issuer: u64,
    ) -> Result<(), &'static str> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let has_expired = |start: u64, lifetime: u64| lifetime != 0 && start + lifetime <= now;
        let key = self.keys.iter().find(|key| key.public.id == issuer);
        let key = key.ok_or("is not in the keyring")?;
        let primary = key.primary.map_or(key, |index| &self.keys[index]);
        if key.is_revoked || primary.is_revoked {
            return Err("is revoked");
        }
        if [key, primary].iter().any(|key| has_expired(key.public.created, key.lifetime)) {
            return Err("has expired");
        }
        if !key.may_sign {
            return Err("is not for signing");
        }
        if has_expired(signature.created, signature.lifetime) {
            return Err("made a signature that has expired");
        }
        if signature.has_unknown_condition {
            return Err("made a signature with a condition that is not understood");
        }
        check_cryptography(text, signature, &key.public.material)
    }
}

fn read_keys(bytes: &[u8]) -> Option<Vec<Key>> {
    let mut keys = Vec::<Key>::new();
    // The indexes of the keys that the next signatures are about. `None` after one that is unread.
    let mut primary = None;
    let mut current = None;
    for (kind, body) in packet::split(bytes)? {
        match kind {
            packet::PUBLIC_KEY => {
                primary = add_key(&mut keys, body, None);
                current = primary;
            }
            packet::PUBLIC_SUBKEY if primary.is_some() => {
                current = add_key(&mut keys, body, primary)
            }
            packet::SIGNATURE => {
                if let (Some(signature), Some(primary), Some(current)) =
                    (Signature::read(body), primary, current)
                {
                    let is_self_signature = signature.issuer == Some(keys[primary].public.id);
                    keys[current].note(&signature, is_self_signature);
                }
            }
            _ => {}
        }
    }
    Some(keys)
}

fn add_key(keys: &mut Vec<Key>, body: &[u8], primary: Option<usize>) -> Option<usize> {
    let public = PublicKey::read(body)?;
    keys.push(Key {
        public,
        primary,
        certified: 0,
        lifetime: 0,
        may_sign: true,
        is_revoked: false,
    });
    Some(keys.len() - 1)
}

impl Key {
    /// Takes in a signature that follows the key in the keyring.
    fn note(&mut self, signature: &Signature<'_>, is_self_signature: bool) {
        self.is_revoked |= matches!(signature.kind, KEY_REVOCATION | SUBKEY_REVOCATION);
        let certifies = signature.kind == OF_SUBKEY || OF_USER_ID.contains(&signature.kind);
        if certifies && is_self_signature && signature.created >= self.certified {
            self.certified = signature.created;
            self.lifetime = signature.key_lifetime;
            self.may_sign = !signature.forbids_signing;
        }
    }
}

fn check_cryptography(
    text: &str,
    signature: &Signature<'_>,
    key: &Material,
) -> Result<(), &'static str> {
    let mut message = match signature.kind {
        OF_BYTES => text.as_bytes().to_vec(),
        OF_TEXT => text.replace("\r\n", "\n").replace('\n', "\r\n").into_bytes(),
        _ => return Err("made a signature that is not of a document"),
    };
    message.extend(signature.hashed);
    message.extend([4, 0xff]);
    message.extend((signature.hashed.len() as u32).to_be_bytes());

    let (hash, rsa) = match signature.hash_algorithm {
        8 => (&SHA256, &RSA_PKCS1_2048_8192_SHA256),
        9 => (&SHA384, &RSA_PKCS1_2048_8192_SHA384),
        10 => (&SHA512, &RSA_PKCS1_2048_8192_SHA512),
        _ => return Err("signed with a hash other than SHA-256, SHA-384 and SHA-512"),
    };
    let verdict = match (key, &signature.integers[..]) {
        (Material::Rsa { modulus, .. }, _) if modulus.len() < 2048 / 8 => {
            return Err("has fewer than 2,048 bits");
        }
        (Material::Rsa { modulus, exponent }, [value]) => {
            let key = RsaPublicKeyComponents { n: modulus, e: exponent };
            key.verify(rsa, &message, &padded(value, modulus.len()))
        }
        (Material::Ed25519(point), [r, s]) => {
            let value = [padded(r, 32), padded(s, 32)].concat();
            UnparsedPublicKey::new(&ED25519, point).verify(digest(hash, &message).as_ref(), &value)
        }
        (Material::Unsupported, _) => return Err("is neither an RSA nor an Ed25519 key"),
        _ => Err(ring::error::Unspecified),
    };
    verdict.map_err(|_| "did not sign this text")
}

/// OpenPGP drops an integer's leading zeros, and `ring` needs them.
fn padded(integer: &[u8], length: usize) -> Vec<u8> {
    [&vec![0; length.saturating_sub(integer.len())], integer].concat()
}

#[cfg(test)]
mod tests;
