//! Turns the bytes of a user's file into text.

/// Why some bytes are not text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "it is not UTF-8 text; it may be binary, in a code page, or UTF-16 with no byte-order mark"
)]
pub struct NotText {
    /// The first line that shows it, counted from 1.
    pub line: usize,
}

/// The text in `bytes`, which are UTF-8 unless they start with UTF-16's byte-order mark. The text
/// has no such mark.
pub fn decode_text(bytes: &[u8]) -> Result<String, NotText> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let is_stray = |character| character == '\0' || is_malformed && character == '\u{fffd}';
    match text.find(is_stray) {
        Some(position) => Err(NotText { line: text[..position].matches('\n').count() + 1 }),
        None => Ok(text.into_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_says_how_to_read_the_text_and_is_dropped() {
        for bytes in [&b"a\n"[..], b"\xef\xbb\xbfa\n", b"\xff\xfea\0\n\0", b"\xfe\xff\0a\0\n"] {
            assert_eq!(decode_text(bytes).as_deref(), Ok("a\n"));
        }
    }

    #[test]
    fn other_bytes_are_refused_with_their_line() {
        assert_eq!(decode_text(b"a\nb\xe9\n"), Err(NotText { line: 2 }));
        assert_eq!(decode_text(b"a\0b\0"), Err(NotText { line: 1 }));
    }
}
