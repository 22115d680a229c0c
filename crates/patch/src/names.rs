//! File names, as `diff` and git write them.

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::check_relative;

/// The name on a `---`, `+++` or `rename` line, or none for `/dev/null`.
pub(crate) fn on_line(text: &[u8]) -> Result<Option<String>> {
    let name = match unquote(text) {
        Some((name, _)) => name,
        None => without_date(text.trim_ascii()).to_vec(),
    };
    let name = utf8(name)?;
    Ok((name != "/dev/null").then_some(name))
}

/// A date follows a tab, unless an editor or a web page has made spaces of that.
fn without_date(text: &[u8]) -> &[u8] {
    let is_date = |rest: &[u8]| match rest {
        [b' ', year @ .., b'-', _, _, b'-'] => year.iter().all(u8::is_ascii_digit),
        _ => false,
    };
    let tab = text.iter().position(|&byte| byte == b'\t');
    let end = tab.or_else(|| text.windows(" 2024-01-".len()).position(is_date));
    text[..end.unwrap_or(text.len())].trim_ascii_end()
}

/// The second name after `diff --git`. It is needed only where both name one file, which tells
/// the space between them from any inside them.
pub(crate) fn after_diff_git(text: &[u8]) -> Result<String> {
    let text = text.trim_ascii();
    let second = match unquote(text) {
        Some((_, rest)) => rest.trim_ascii(),
        None if text.get(text.len() / 2) == Some(&b' ') => &text[text.len() / 2 + 1..],
        None => text.rsplit(|&byte| byte == b' ').next().unwrap_or(text),
    };
    utf8(unquote(second).map_or_else(|| second.to_vec(), |(name, _)| name))
}

/// A name in C's quotes, and what follows it.
fn unquote(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut name = Vec::new();
    let mut rest = text.strip_prefix(b"\"")?;
    loop {
        let (byte, length) = match *rest {
            [] => return None,
            [b'"', ..] => return Some((name, &rest[1..])),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                (((a - b'0') << 6) | ((b - b'0') << 3) | (c - b'0'), 4)
            }
            [b'\\', letter, ..] => {
                let control = b"abtnvfr".iter().zip(7..).find(|(known, _)| **known == letter);
                (control.map_or(letter, |(_, code)| code), 2)
            }
            [byte, ..] => (byte, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
}

fn utf8(name: Vec<u8>) -> Result<String> {
    String::from_utf8(name).map_err(|_| Error::bad_input("a file's name is not UTF-8"))
}

/// `name` without its first `strip` folders, if that stays inside the source.
pub(crate) fn stripped(name: &str, strip: usize) -> Result<String> {
    let parts = name.split('/').filter(|part| !part.is_empty()).skip(strip);
    let path = parts.filter(|part| *part != ".").collect::<Vec<_>>().join("/");
    if path.is_empty() || name.starts_with('/') {
        return Err(Error::bad_input(format!("{name:?} names no file in the source")).hint(format!(
            "it is applied as by `patch -p{strip}`; a series can give another `-pN` after its name"
        )));
    }
    check_relative(&path)?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_read_without_its_quotes_or_its_date() {
        for (line, name) in [
            ("a/f.c\n", Some("a/f.c")),
            ("a/two words\t2024-01-01 10:00\n", Some("a/two words")),
            ("a/f.c    2024-01-01 10:00\n", Some("a/f.c")),
            ("\"a/caf\\303\\251\\t\\\"\"\n", Some("a/café\t\"")),
            ("/dev/null\t1970-01-01\n", None),
        ] {
            assert_eq!(on_line(line.as_bytes()).unwrap().as_deref(), name);
        }
        assert_eq!(after_diff_git(b"a/x y b/x y\n").unwrap(), "b/x y");
    }
}
