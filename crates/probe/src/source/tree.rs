//! Reads the text of a source tree. A link that a folder lists is not followed.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rocsmith_catalog::{Version, upstream_version};
use rocsmith_diagnostic::{Error, IoContext, Result};
use walkdir::WalkDir;

const MAX_DEPTH: usize = 16;
const MAX_FILES: usize = 100_000;
const MAX_BYTES: u64 = 16 << 20;

/// The files below `folder`, sorted. It has none if it is not there.
pub(super) fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    if !folder.is_dir() {
        return Ok(found);
    }
    let entries = WalkDir::new(folder).min_depth(1).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(|error| {
            let place = error.path().unwrap_or(folder).to_owned();
            Error::io("list", &place, &error.into())
        })?;
        let is_too_deep = entry.file_type().is_dir() && entry.depth() > MAX_DEPTH;
        if entry.file_type().is_file() {
            found.push(entry.into_path());
        }
        if is_too_deep || found.len() > MAX_FILES {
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

/// The first `bytes` of a file. Only ASCII names are looked for in it, so a comment in another
/// encoding, or a character that is cut in two, is no error.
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
    let is_separator =
        |character: char| !character.is_ascii_alphanumeric() && !"-_.".contains(character);
    text.split(is_separator).filter(|word| !word.is_empty())
}

/// The highest version that follows the words `start` in CMake's `code`.
pub(super) fn version_after(code: &str, start: [&str; 2]) -> Option<Version> {
    let words = Vec::from_iter(words(code));
    let follows = |three: &&[&str]| {
        three.iter().zip(start).all(|(word, wanted)| word.eq_ignore_ascii_case(wanted))
    };
    // `3.20...3.31` is a least version, and the newest whose policies are wanted.
    let version = |three: &[&str]| upstream_version(three[2].split("...").next()?).ok();
    words.windows(3).filter(follows).filter_map(version).max()
}

pub(super) fn least_cmake(code: &str) -> Option<Version> {
    version_after(code, ["cmake_minimum_required", "VERSION"])
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_highest_least_version_counts_and_not_a_ranges_end() {
        let code =
            "CMAKE_MINIMUM_REQUIRED( VERSION 3.16.8 )\ncmake_minimum_required(VERSION 3.20...3.31)";
        assert_eq!(least_cmake(code), Some(Version::new(3, 20, 0)));
        assert_eq!(least_cmake("project(a VERSION 1.0)"), None);
    }

    #[test]
    fn code_leaves_out_comments_links_and_gits_folder() {
        let top = tempfile::tempdir().unwrap();
        let path = |name: &str| top.path().join(name);
        fs::create_dir(path(".git")).unwrap();
        fs::write(path(".git/old.cmake"), "old").unwrap();
        fs::write(path("a.cmake"), b"kept# caf\xe9\r\n").unwrap();
        std::os::unix::fs::symlink("a.cmake", path("b.cmake")).unwrap();
        assert_eq!(code(&files(top.path()).unwrap(), &[".cmake"], "#").unwrap(), "kept\n");
        assert!(files(&path("absent")).unwrap().is_empty());
    }

    #[test]
    fn a_tree_over_the_depth_limit_is_refused() {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir_all(top.path().join("a/".repeat(MAX_DEPTH))).unwrap();
        assert!(files(top.path()).is_ok());
        fs::create_dir(top.path().join("a/".repeat(MAX_DEPTH + 1))).unwrap();
        assert_eq!(files(top.path()).unwrap_err().exit_code(), 2);
    }
}
