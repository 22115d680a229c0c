//! Reads a patch file into the changes that it makes, and where in the file each one stands.

use std::collections::BTreeSet;
use std::ops::Range;

use rocsmith_diagnostic::{Error, Result};

use crate::hunk::{Hunk, lines};
use crate::names;

pub(crate) const MAX_PATCH_BYTES: usize = 16 << 20;

/// A patch in quilt's or git's style, below a DEP-3 or mail header, and how to apply it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PatchFile {
    /// What reports and messages call it.
    pub name: String,
    /// The whole file.
    pub bytes: Vec<u8>,
    /// How many leading folders its file names have, as in `patch -pN`.
    pub strip: usize,
    /// Whether it is applied in reverse, as by `patch -R`.
    pub reverse: bool,
}

impl PatchFile {
    /// A patch that is applied as by `patch -p1`.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), strip: 1, reverse: false }
    }

    /// Every file that it reads or writes, sorted.
    pub fn paths(&self) -> Result<Vec<String>> {
        Ok(self.parse()?.paths().into_iter().map(str::to_owned).collect())
    }

    /// The first line of its `Description` or `Subject`, without `[PATCH n/m]`.
    pub fn subject(&self) -> Result<String> {
        Ok(self.parse()?.subject())
    }

    pub(crate) fn parse(&self) -> Result<Parsed> {
        let unreadable =
            |error: Error| error.context(format!("cannot read the patch {}", self.name));
        let lines = normalise(&self.bytes).map_err(unreadable)?;
        let reader = Reader { lines: &lines, at: 0, strip: self.strip };
        let changes = reader.changes().map_err(unreadable)?;
        Ok(Parsed { changes: if self.reverse { reversed(&changes) } else { changes }, lines })
    }
}

pub(crate) struct Parsed {
    /// The file's lines, each with its line feed.
    pub(crate) lines: Vec<Vec<u8>>,
    /// In the direction and order in which they are applied. There is at least one.
    pub(crate) changes: Vec<Change>,
}

/// The change that a patch makes to one file.
#[derive(Clone, Default)]
pub(crate) struct Change {
    /// The file before, unless it is new.
    pub(crate) from: Option<String>,
    /// The file after, unless it is deleted.
    pub(crate) to: Option<String>,
    /// Tried if there is no `from`: of `--- f` and `+++ f.new`, either may be the real file.
    pub(crate) other_name: Option<String>,
    /// Whether it is a program, before and after, where the patch says.
    pub(crate) executable: [Option<bool>; 2],
    pub(crate) hunks: Vec<Hunk>,
    /// The lines before its first hunk.
    pub(crate) head: Range<usize>,
    /// The line after its last.
    pub(crate) end: usize,
}

impl Change {
    pub(crate) fn reversed(&self) -> Self {
        Self {
            from: self.to.clone(),
            to: self.from.clone(),
            other_name: self.other_name.clone(),
            executable: [self.executable[1], self.executable[0]],
            hunks: self.hunks.iter().map(Hunk::reversed).collect(),
            head: self.head.clone(),
            end: self.end,
        }
    }

    pub(crate) fn name(&self) -> &str {
        self.from.as_ref().or(self.to.as_ref()).map_or("", String::as_str)
    }
}

/// What undoes `changes`.
pub(crate) fn reversed(changes: &[Change]) -> Vec<Change> {
    changes.iter().rev().map(Change::reversed).collect()
}

impl Parsed {
    pub(crate) fn paths(&self) -> BTreeSet<&str> {
        let names =
            self.changes.iter().flat_map(|change| [&change.from, &change.to, &change.other_name]);
        names.filter_map(Option::as_deref).collect()
    }

    pub(crate) fn subject(&self) -> String {
        let end = self.changes.iter().map(|change| change.head.start).min().unwrap_or(0);
        let header = String::from_utf8_lossy(&self.lines[..end].concat()).into_owned();
        let mut lines = header.lines();
        let field = lines.by_ref().filter_map(|line| line.split_once(':')).find(|(name, _)| {
            name.eq_ignore_ascii_case("description") || name.eq_ignore_ascii_case("subject")
        });
        let first = field.map_or("", |(_, value)| value.trim());
        match first.strip_prefix("[PATCH").and_then(|rest| rest.split_once(']')) {
            // A mail folds a long subject, where DEP-3 would go on to the long description.
            Some((_, first)) => (lines.take_while(|line| line.starts_with([' ', '\t'])))
                .fold(first.trim().to_owned(), |subject, line| subject + " " + line.trim()),
            None => first.to_owned(),
        }
    }
}

/// Undoes what editors and checkouts do to a patch: a byte-order mark, CRLF, no final newline.
fn normalise(patch: &[u8]) -> Result<Vec<Vec<u8>>> {
    if patch.len() > MAX_PATCH_BYTES {
        return Err(Error::bad_input(format!(
            "it is larger than the limit of {MAX_PATCH_BYTES} bytes"
        )));
    }
    if patch.iter().take(4).any(|&byte| byte == 0) {
        return Err(Error::bad_input("it is UTF-16, compressed, or not text")
            .hint("save it as plain UTF-8"));
    }
    if patch.contains(&b'\r') && !patch.contains(&b'\n') {
        return Err(Error::bad_input("its lines end in a carriage return alone")
            .hint("save it with LF or CRLF"));
    }
    let lines = lines(patch.strip_prefix(b"\xef\xbb\xbf").unwrap_or(patch));
    // A patch to a file with CRLF has them in its hunks alone. In a header, they were added later.
    let converted = lines.iter().any(|line| {
        line.ends_with(b"\r\n") && (line.starts_with(b"+++ ") || line.starts_with(b"diff --git "))
    });
    let normal = |line: &[u8]| {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = if converted { line.strip_suffix(b"\r").unwrap_or(line) } else { line };
        [line, b"\n"].concat()
    };
    Ok(lines.into_iter().map(normal).collect())
}

struct Reader<'a> {
    lines: &'a [Vec<u8>],
    at: usize,
    strip: usize,
}

impl<'a> Reader<'a> {
    fn peek(&self, ahead: usize, prefix: &str) -> Option<&'a [u8]> {
        self.lines.get(self.at + ahead)?.strip_prefix(prefix.as_bytes())
    }

    fn take(&mut self, prefix: &str) -> Option<&'a [u8]> {
        self.peek(0, prefix).inspect(|_| self.at += 1)
    }

    fn at_names(&self) -> bool {
        self.peek(0, "--- ").is_some() && self.peek(1, "+++ ").is_some()
    }

    /// GNU patch would apply one, so it must not be taken for text between the changes.
    fn at_context_diff(&self) -> bool {
        self.peek(0, "--- ").is_some() && self.peek(1, "***************").is_some()
    }

    /// Text around the changes, such as a mail's, is passed over.
    fn changes(mut self) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        while let Some(line) = self.lines.get(self.at) {
            let start = self.at;
            let is_binary = line.starts_with(b"GIT binary patch")
                || line.starts_with(b"Binary files ") && line.ends_with(b" differ\n");
            let result = if is_binary {
                Err(Error::bad_input("it changes a binary file, which is not supported"))
            } else if self.at_context_diff() {
                Err(Error::bad_input("it has a context diff, which is not supported")
                    .hint("make it again with `diff -u` or git"))
            } else if Hunk::is_header(line) {
                Err(Error::bad_input("a hunk follows neither `---` and `+++` lines nor a hunk"))
            } else if line.starts_with(b"diff --git ") || self.at_names() {
                self.change().map(|change| changes.push(change))
            } else {
                self.at += 1;
                Ok(())
            };
            result.map_err(|error| error.reason(format!("in the change at line {}", start + 1)))?;
        }
        if changes.is_empty() {
            return Err(
                Error::bad_input("it holds no unified diff").hint("make it with `diff -u` or git")
            );
        }
        Ok(changes)
    }

    fn change(&mut self) -> Result<Change> {
        let leads_in = |line: &&Vec<u8>| {
            line.starts_with(b"Index: ")
                || line.starts_with(b"diff -") && !line.starts_with(b"diff --git ")
                || line.trim_ascii() == [b'='; 67]
        };
        let start = self.at - self.lines[..self.at].iter().rev().take_while(leads_in).count();
        let git = self.take("diff --git ");
        let mut change = Change::default();
        let mut creates = false;
        let mut deletes = false;
        let mut renamed = [None, None];
        while git.is_some() {
            if let Some(mode) = self.take("old mode ") {
                change.executable[0] = Some(is_executable(mode)?);
            } else if let Some(mode) = self.take("new mode ") {
                change.executable[1] = Some(is_executable(mode)?);
            } else if let Some(mode) = self.take("deleted file mode ") {
                deletes = true;
                change.executable[0] = Some(is_executable(mode)?);
            } else if let Some(mode) = self.take("new file mode ") {
                creates = true;
                change.executable[1] = Some(is_executable(mode)?);
            } else if let Some(name) = self.take("rename from ") {
                renamed[0] = names::on_line(name)?;
            } else if let Some(name) = self.take("rename to ") {
                renamed[1] = names::on_line(name)?;
            } else if self.take("copy from ").is_some() {
                return Err(Error::bad_input("it copies a file")
                    .hint("make it again without `--find-copies`"));
            } else if !["index ", "similarity index ", "dissimilarity index "]
                .iter()
                .any(|prefix| self.take(prefix).is_some())
            {
                break;
            }
        }
        let named = match (self.at_names(), git) {
            (false, Some(both)) => [None, Some(names::after_diff_git(both)?)],
            _ => {
                let mut name = |prefix| names::on_line(self.take(prefix).unwrap_or_default());
                let old = name("--- ")?;
                let new = name("+++ ")?;
                creates |= old.is_none();
                deletes |= new.is_none();
                [old, new]
            }
        };
        change.head = start..self.at;
        while self.peek(0, "@@ ").is_some() {
            change.hunks.push(Hunk::read(self.lines, &mut self.at)?);
        }
        change.end = self.at;

        if let [Some(from), Some(to)] = &renamed {
            // These two lines lack the `a/` and `b/` of the others.
            let path = |name| names::stripped(name, self.strip.saturating_sub(1)).map(Some);
            return Ok(Change { from: path(from)?, to: path(to)?, ..change });
        }
        let says_more = change.executable != [None, None];
        let binary_follows = self.peek(0, "GIT binary").or(self.peek(0, "Binary files")).is_some();
        if change.hunks.is_empty() && !says_more && !binary_follows {
            return Err(Error::bad_input("a file's header is followed by no hunk"));
        }
        // `diff -N` marks a new or deleted file only by a hunk that starts at line 0.
        if let [hunk] = &change.hunks[..] {
            creates |= hunk.is_from_nothing() && (git.is_none() || named[0].is_none());
            deletes |= hunk.reversed().is_from_nothing() && git.is_none();
        }
        let [old, new] = named.map(|name| name.map(|name| names::stripped(&name, self.strip)));
        let (path, other) = match (old, new) {
            (Some(old), Some(_)) if deletes => (old?, None),
            (old, Some(new)) => (new?, old.and_then(Result::ok)),
            (Some(old), None) => (old?, None),
            (None, None) => return Err(Error::bad_input("both names are `/dev/null`")),
        };
        if creates && deletes {
            return Err(Error::bad_input("it both creates and deletes a file"));
        }
        change.other_name = other.filter(|other| *other != path && !creates);
        change.from = (!creates).then(|| path.clone());
        change.to = (!deletes).then_some(path);
        Ok(change)
    }
}

fn is_executable(mode: &[u8]) -> Result<bool> {
    match u32::from_str_radix(String::from_utf8_lossy(mode).trim(), 8) {
        Ok(mode) if mode & 0o170_000 == 0o100_000 => Ok(mode & 0o100 != 0),
        Ok(_) => Err(Error::bad_input("it makes a link or a submodule, which is not supported")),
        Err(_) => Err(Error::bad_input("a file's mode is not an octal number")),
    }
}
