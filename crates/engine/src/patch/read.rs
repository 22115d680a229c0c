//! Reads a patch file into the changes that it makes.

use flickzeug::{Diff, FileChangeKind, ParserConfig};
use rocsmith_diagnostic::{Error, Result};

use crate::files;

const MAX_PATCH_BYTES: usize = 16 << 20;

/// The change that a patch makes to one file.
pub(super) struct Change<'a> {
    /// The file before, unless it is new.
    pub(super) from: Option<String>,
    /// The file after, unless it is deleted.
    pub(super) to: Option<String>,
    pub(super) diff: Diff<'a, [u8]>,
}

/// Undoes what editors and checkouts do to a patch: a byte-order mark, CRLF, no final newline.
pub(super) fn normalise(patch: &[u8]) -> Result<Vec<u8>> {
    if patch.len() > MAX_PATCH_BYTES {
        return Err(Error::bad_input(format!(
            "it is larger than the limit of {MAX_PATCH_BYTES} bytes"
        )));
    }
    if patch.iter().take(4).any(|&byte| byte == 0) {
        return Err(Error::bad_input("it is UTF-16, or not text").hint("save it as UTF-8"));
    }
    let patch = patch.strip_prefix(b"\xef\xbb\xbf").unwrap_or(patch);
    let lines = || patch.split_inclusive(|&byte| byte == b'\n');
    if lines()
        .any(|line| line.starts_with(b"GIT binary patch") || line.starts_with(b"Binary files "))
    {
        return Err(Error::bad_input("it changes a binary file, which is not supported"));
    }
    if lines().any(|line| line.starts_with(b"copy from "))
        && lines().any(|line| line.starts_with(b"copy to "))
    {
        return Err(
            Error::bad_input("it copies a file").hint("make it again without `--find-copies`")
        );
    }
    // A patch to a file with CRLF has them in its hunks alone. In a header, they were added later.
    let converted = lines().any(|line| line.starts_with(b"+++ ") && line.ends_with(b"\r\n"));
    let mut text = Vec::with_capacity(patch.len() + 1);
    for line in lines() {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        text.extend(line.strip_suffix(b"\r").filter(|_| converted).unwrap_or(line));
        text.push(b'\n');
    }
    Ok(text)
}

pub(super) fn parse(text: &[u8]) -> Result<Vec<Change<'_>>> {
    let config = ParserConfig { strip_ab_prefix: false, ..ParserConfig::default() };
    let patch = flickzeug::patch_from_bytes_with_config(text, config)
        .map_err(|error| Error::bad_input(error.to_string()))?;
    let changes = patch.into_diffs().into_iter().map(Change::new).collect::<Result<Vec<_>>>()?;
    if changes.is_empty() {
        return Err(
            Error::bad_input("it holds no unified diff").hint("make it with `diff -u` or git")
        );
    }
    Ok(changes)
}

impl<'a> Change<'a> {
    fn new(diff: Diff<'a, [u8]>) -> Result<Self> {
        let kind = diff.metadata().kind;
        let path = |name: Option<&[u8]>| {
            let name =
                name.ok_or_else(|| Error::bad_input("a hunk has no `---` and `+++` lines"))?;
            let name = String::from_utf8_lossy(name);
            // With no hunk, the names come from git's own header lines, and these have no prefix.
            let bare = diff.hunks().is_empty()
                && matches!(kind, FileChangeKind::Rename | FileChangeKind::Create);
            let path = if bare { Some(&*name) } else { name.split_once('/').map(|(_, rest)| rest) };
            let path = path.filter(|_| !name.starts_with('/')).ok_or_else(|| {
                Error::bad_input(format!("`{name}` does not start with a folder such as `a/`"))
                    .hint("patches are applied as by `patch -p1`")
            })?;
            files::check_relative(path).map(|()| Some(path.to_owned()))
        };
        // `diff -N` marks a new or deleted file only by a hunk that starts at line 0.
        let to_nothing = matches!(diff.hunks(), [hunk] if hunk.new_range().end() == 0);
        let from_nothing = matches!(diff.hunks(), [hunk] if hunk.old_range().end() == 0);
        let (from, to) = match kind {
            FileChangeKind::Delete => (path(diff.original())?, None),
            FileChangeKind::Rename => (path(diff.original())?, path(diff.modified())?),
            FileChangeKind::Create => (None, path(diff.modified())?),
            FileChangeKind::Modify if to_nothing => (path(diff.original())?, None),
            FileChangeKind::Modify if from_nothing => (None, path(diff.modified())?),
            FileChangeKind::Modify if diff.hunks().is_empty() => {
                if diff.metadata().new_mode.is_none() {
                    return Err(Error::bad_input("a file's header is followed by no hunk"));
                }
                (path(diff.original())?, path(diff.original())?)
            }
            // The old name may be that of a backup, such as `file.orig`.
            FileChangeKind::Modify => (path(diff.modified())?, path(diff.modified())?),
        };
        if diff.metadata().new_mode.is_some_and(|mode| mode & 0o170_000 != 0o100_000) {
            return Err(Error::bad_input("it makes a link or a submodule, which is not supported"));
        }
        Ok(Self { from, to, diff })
    }
}
