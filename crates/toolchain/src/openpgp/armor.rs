//! OpenPGP's text forms: armored packets, and messages that are signed in the clear.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

const CLEARTEXT_START: &str = "-----BEGIN PGP SIGNED MESSAGE-----";
const SIGNATURE_START: &str = "-----BEGIN PGP SIGNATURE-----";

/// The packets in a file, which has either those or armored blocks of them.
pub(super) fn packet_bytes(file: &[u8]) -> Option<Vec<u8>> {
    // A packet's first byte has its top bit set.
    if file.first()? & 0x80 != 0 {
        return Some(file.to_vec());
    }
    let text = String::from_utf8_lossy(file);
    let mut lines = text.lines().map(str::trim);
    let mut bytes = Vec::new();
    while lines.any(|line| line.starts_with("-----BEGIN PGP ")) {
        let block = lines.by_ref().take_while(|line| !line.starts_with("-----END PGP "));
        // Headers have a colon, and the checksum, which adds nothing to a signature, starts with `=`.
        let base64 =
            String::from_iter(block.filter(|line| !line.contains(':') && !is_checksum(line)));
        STANDARD.decode_vec(base64, &mut bytes).ok()?;
    }
    Some(bytes)
}

fn is_checksum(line: &str) -> bool {
    line.starts_with('=') && line.len() == 5
}

/// Splits a message that is signed in the clear into the text that was signed, and the armored
/// signatures. Nothing outside the signed text is returned as part of it.
pub(super) fn split_cleartext(message: &str) -> Option<(String, String)> {
    let mut lines = message.lines().map(|line| line.trim_end_matches([' ', '\t', '\r']));
    if lines.next()? != CLEARTEXT_START {
        return None;
    }
    // The headers end at an empty line.
    lines.find(|line| line.is_empty())?;
    let signed = lines.by_ref().take_while(|line| *line != SIGNATURE_START);
    let signed = Vec::from_iter(signed.map(|line| line.strip_prefix("- ").unwrap_or(line)));
    let signatures = Vec::from_iter([SIGNATURE_START].into_iter().chain(lines));
    Some((signed.join("\n"), signatures.join("\n")))
}
