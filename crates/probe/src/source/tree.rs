//! Reads the text of a source tree. A link that a folder lists is not followed.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use rocsmith_catalog::{Version, upstream_version};
use rocsmith_diagnostic::{Error, IoContext, Result};

const MAX_DEPTH: usize = 16;
const MAX_FILES: usize = 100_000;
const MAX_BYTES: u64 = 16 << 20;

/// The files below `folder`, sorted. It has none if it is not there.
pub(super) fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut found, mut queue) = (Vec::new(), vec![(folder.to_owned(), 0)]);
    while let Some((place, depth)) = queue.pop().filter(|_| folder.is_dir()) {
        for entry in fs::read_dir(&place).at("list", &place)? {
            let entry = entry.at("list", &place)?;
            let kind = entry.file_type().at("read", entry.path())?;
            if kind.is_dir() && entry.file_name() != ".git" {
                queue.push((entry.path(), depth + 1));
            } else if kind.is_file() {
                found.push(entry.path());
            }
        }
        if depth > MAX_DEPTH || found.len() > MAX_FILES {
            return Err(Error::bad_input(format!(
                "{} is over the limit of {MAX_FILES} files, or of {MAX_DEPTH} folders deep",
                folder.display()
            )));
        }
    }
    found.sort();
    Ok(found)
}

/// A tree in which nothing was found must not pass for one that needs nothing.
pub(super) fn incomplete(folder: &Path, why: &str) -> Error {
    Error::bad_input(format!("cannot tell what {} needs", folder.display()))
        .reason(why)
        .hint("name a whole source tree; symbolic links in it are not followed")
}

/// The first `bytes` of a file.
pub(super) fn head(path: &Path, bytes: u64) -> Result<String> {
    let mut text = Vec::new();
    File::open(path).and_then(|file| file.take(bytes).read_to_end(&mut text)).at("read", path)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// The lines of the files that `wanted` picks by name, each cut off at `comment`.
pub(super) fn code(files: &[PathBuf], wanted: &[&str], comment: &str) -> Result<String> {
    let mut code = String::new();
    for path in files.iter().filter(|path| wanted.iter().any(|end| name(path).ends_with(end))) {
        let text = head(path, MAX_BYTES + 1)?;
        if (code.len() + text.len()) as u64 > MAX_BYTES {
            return Err(Error::bad_input(format!(
                "with {}, the code is over the limit of {} MiB",
                path.display(),
                MAX_BYTES >> 20
            )));
        }
        code.extend(
            text.lines().flat_map(|line| [line.split(comment).next().unwrap_or(line), "\n"]),
        );
    }
    Ok(code)
}

pub(super) fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The names and numbers in `text`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    let is_part = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    text.split(move |c| !is_part(c)).filter(|word| !word.is_empty())
}

/// The highest version that follows the words `start` in CMake's `code`.
pub(super) fn version_after(code: &str, start: [&str; 2]) -> Option<Version> {
    let words = Vec::from_iter(words(code));
    let follows = |three: &&[&str]| three.iter().zip(start).all(|(a, b)| a.eq_ignore_ascii_case(b));
    // `3.20...3.31` is a least version, and the newest whose policies are wanted.
    let version = |three: &[&str]| upstream_version(three[2].split("...").next()?).ok();
    words.windows(3).filter(follows).filter_map(version).max()
}

pub(super) fn least_cmake(code: &str) -> Option<Version> {
    version_after(code, ["cmake_minimum_required", "VERSION"])
}
