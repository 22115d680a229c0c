//! Checks the words that end up in paths, URLs and command lines. Each check returns the word, or
//! a message that says what is wrong with it.

use crate::suggest::shown;

fn made_of(text: &str, punctuation: &str) -> bool {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || punctuation.contains(character);
    !text.is_empty() && text.chars().all(is_allowed)
}

fn checked(text: &str, valid: bool, kind: &str) -> Result<String, String> {
    if valid { Ok(text.to_owned()) } else { Err(format!("`{}` is not {kind}", shown(text))) }
}

/// The name of a component, stack, layer, suite or package. It cannot pass for an option.
pub(crate) fn name(text: &str) -> Result<String, String> {
    let valid = made_of(text, "+-.")
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && !text.contains(|letter: char| letter.is_ascii_uppercase());
    checked(text, valid, "a name: use lower-case letters and digits, with `+`, `-` or `.` inside")
}

/// The name of a patch, as distros and `git format-patch` give them.
pub(crate) fn patch_name(text: &str) -> Result<String, String> {
    let valid =
        made_of(text, "+-._") && text.starts_with(|first: char| first.is_ascii_alphanumeric());
    checked(text, valid, "a name: use letters and digits, with `+`, `-`, `.` or `_` inside")
}

/// A package's name, or `NAME/SUITE` for the version in a suite that apt would pass over.
pub(crate) fn package(text: &str) -> Result<String, String> {
    for part in text.splitn(2, '/') {
        name(part)?;
    }
    Ok(text.to_owned())
}

/// A path that stays below the folder, or the mirror, that it is joined to.
pub(crate) fn relative_path(text: &str) -> Result<String, String> {
    let valid = text.split('/').all(|part| made_of(part, "+-._~") && part != "." && part != "..");
    checked(text, valid, "a relative path of letters, digits and `+-._~`, with no `.` or `..` part")
}

/// A path in a sysroot.
pub(crate) fn absolute_path(text: &str) -> Result<String, String> {
    let Some(below_root) = text.strip_prefix('/') else {
        return Err(format!("`{}` must start with `/`", shown(text)));
    };
    relative_path(below_root)?;
    Ok(text.to_owned())
}

pub(crate) fn package_version(text: &str) -> Result<String, String> {
    let valid = made_of(text, "+-.:~") && text.starts_with(|first: char| first.is_ascii_digit());
    checked(text, valid, "a Debian version")
}

/// An SPDX licence expression, with single spaces.
pub(crate) fn license(text: &str) -> Result<String, String> {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    let valid = text.len() <= 1000 && spdx::Expression::parse(&text).is_ok();
    checked(&text, valid, "an SPDX licence expression, such as `MIT` or `MIT OR Apache-2.0`")
}

pub(crate) fn sha256(text: &str) -> Result<String, String> {
    let valid =
        text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    checked(text, valid, "a SHA-256 digest: 64 lower-case hexadecimal digits")
}

/// Whether `text` is a git commit's full hash, in either letter case.
pub(crate) fn is_commit_hash(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
